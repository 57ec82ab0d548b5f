"""The posterior written out term by term, and small problems that can be enumerated."""

import math

import numpy as np
from scipy.special import gammaln, logsumexp
from scipy.stats import gamma

from finedeme.data.coancestry import Coancestry


def small_matrix(n=6, seed=0, groups=0, depth=6.0):
    """Two loose populations, weak enough to spread the posterior over many partitions."""
    rng = np.random.default_rng(seed)
    side = np.arange(n) % 2
    columns = np.arange(groups) % 2 if groups else side
    counts = rng.gamma(depth * (1 + 0.8 * (side[:, None] == columns)))
    donors = tuple(f"g{j}" for j in range(groups)) or None
    return Coancestry(tuple(f"s{i}" for i in range(n)), counts, c=0.7, donors=donors)


def planted(sizes, seed=0, contrast=0.5, chunks=3000):
    """A matrix drawn from the model, and its true labels."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    weights = 1 + contrast * (labels[:, None] == labels)
    np.fill_diagonal(weights, 0)
    counts = rng.multinomial(chunks, weights / weights.sum(axis=1, keepdims=True)).astype(float)
    return Coancestry(tuple(f"s{i}" for i in range(len(labels))), counts, c=1.0), labels


def partitions(n):
    found = [(0,)]
    for _ in range(n - 1):
        found = [(*start, label) for start in found for label in range(max(start) + 2)]
    return found


def log_posterior(coancestry, labels, model, f, delta, lgamma=gammaln, log=np.log):
    """F and delta may be arrays that broadcast, or mpmath numbers."""
    x = coancestry.counts / (model.c or coancestry.c)
    labels, total = np.asarray(labels), len(labels)
    members = [np.flatnonzero(labels == a) for a in np.unique(labels)]
    reference = coancestry.donors is not None
    if not reference:
        x = x - np.diag(np.diag(x))
    columns = [[j] for j in range(x.shape[1])] if reference else members
    value = 0
    for a, rows in enumerate(members):
        if not model.uniform_prior:
            value = value + math.log(model.alpha) + math.lgamma(len(rows))
        row_beta = row_x = 0
        for b, donors in enumerate(columns):
            cell, open_donors = math.fsum(x[np.ix_(rows, donors)].flat), len(donors)
            share = x[:, b].sum() if reference else x[donors].sum() * total / (total - 1)
            beta = (1 - f) / f * share / x.sum()
            if a == b and not reference:
                open_donors -= 1
                beta = beta * (1 + delta) * open_donors / len(rows)
            if open_donors:
                value = value + lgamma(beta + cell) - lgamma(beta) - cell * log(open_donors)
                row_beta, row_x = row_beta + beta, row_x + cell
        value = value + lgamma(row_beta) - lgamma(row_beta + row_x)
    return value


def allowed(labels, names, model):
    if model.k not in (None, max(labels) + 1):
        return False
    for group in model.forced:
        homes = {labels[names.index(member)] for member in group.members}
        if len(homes) > 1 or (group.continent and labels.count(*homes) > len(group.members)):
            return False
    return True


def _grid(fixed, prior, top):
    """Points and log weights that integrate over a hyperparameter."""
    if fixed is not None:
        return np.array([fixed]), np.zeros(1)
    points = np.geomspace(prior.scale * 1e-3, min(top, prior.scale * 30), 40)
    return points, gamma.logpdf(points, prior.shape, scale=prior.scale) + np.log(points)


def posterior(coancestry, model):
    """Every allowed partition's probability, and the posterior mean of log F."""
    f, f_weights = _grid(model.f, model.f_prior, 0.999)
    delta, delta_weights = _grid(model.delta, model.delta_prior, np.inf)
    states = [p for p in partitions(len(coancestry.names)) if allowed(p, coancestry.names, model)]
    weights = f_weights[:, None] + delta_weights
    joint = np.array(
        [log_posterior(coancestry, p, model, f[:, None], delta) + weights for p in states]
    )
    joint = np.exp(joint - logsumexp(joint))
    return dict(zip(states, joint.sum(axis=(1, 2)), strict=True)), joint.sum(axis=(0, 2)) @ np.log(
        f
    )


def total_variation(labels, probabilities):
    rows, counts = np.unique(labels.reshape(-1, labels.shape[-1]), axis=0, return_counts=True)
    seen = dict(zip(map(tuple, rows.tolist()), counts / counts.sum(), strict=True))
    assert seen.keys() <= probabilities.keys()
    return sum(abs(seen.get(state, 0) - probabilities[state]) for state in probabilities) / 2
