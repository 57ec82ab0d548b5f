"""Draws against the posterior of every partition."""

from dataclasses import replace

import numpy as np
import pytest
from clustering.exact import posterior, small_matrix, total_variation

from finedeme.clustering.fit import cluster
from finedeme.clustering.mcmc import atlas
from finedeme.clustering.mcmc.chain import Chain, survey, tune
from finedeme.clustering.mcmc.sweep import Mix
from finedeme.clustering.model import Forced, Gamma, Model, Sampling
from finedeme.clustering.problem import prepare
from finedeme.clustering.result import renumber

FIXED = Model(f=0.05, delta=0.3)
PAIR, CONTINENT = Forced("pair", ("s1", "s4")), Forced("far", ("s0", "s3"), continent=True)
MODELS = {
    "fixed": (6, 0, FIXED),
    "sampled": (6, 0, Model()),
    "seven, fixed": (7, 0, FIXED),
    "seven, sampled": (7, 0, Model()),
    "priors": (6, 0, Model(alpha=0.3, f_prior=Gamma(3, 0.02), delta_prior=Gamma(1.5, 0.4))),
    "uniform": (6, 0, Model(uniform_prior=True)),
    "fixed K": (6, 0, Model(k=3)),
    "super-individual": (7, 0, Model(forced=(PAIR,))),
    "continent": (8, 0, Model(forced=(CONTINENT, PAIR))),
    "continent, fixed K": (7, 0, Model(forced=(CONTINENT,), k=3)),
    "reference": (6, 3, Model()),
    "reference, forced": (8, 4, Model(f=0.1, forced=(CONTINENT, PAIR))),
    "two": (2, 0, Model()),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_default_run_draws_from_the_posterior(name):
    n, groups, model = MODELS[name]
    matrix = small_matrix(n, groups=groups, depth=1.5 if model.k else 6.0)
    result = cluster(matrix, model, Sampling(draws=10_000), seed=1)
    probabilities, mean_log_f = posterior(matrix, model)
    assert result.converged
    assert result.draws.labels.shape == (4, 10_000, n)
    assert max(probabilities.values()) < 0.9  # or the test would show little
    assert total_variation(result.draws.labels, probabilities) < 0.035
    assert np.log(result.draws.f).mean() == pytest.approx(mean_log_f, abs=0.03)


DOMINANT = {
    "gibbs": (1, Mix(gibbs=0.6)),
    "hop": (1, Mix(hop=2.0, gibbs=0.01)),
    "reallocate": (1, Mix(reallocate=0.8)),
    "eject or absorb": (1, Mix(loners=30.0, gibbs=0.01)),
    "swap": (3, Mix(gibbs=0.3)),
    "trade": (3, Mix(gibbs=0.2, trade=1.0)),
    "jump": (1, Mix(jump=6.0, gibbs=0.02)),
}


@pytest.mark.parametrize("model", [FIXED, Model()], ids=["fixed", "sampled"])
@pytest.mark.parametrize("move", DOMINANT)
def test_each_move_keeps_the_posterior(move, model):
    levels, mix = DOMINANT[move]
    matrix, rng = small_matrix(), np.random.default_rng(2)
    problem, _ = prepare(matrix, model)
    one = Chain.at(problem, np.arange(6) % 3, *problem.hyperparameters, rng)
    one = tune(problem, one, levels, rng)
    if mix.jump:
        one, seeds = one.run(problem, Mix(gibbs=1.0, hyperparameters=1.0), np.ones(20), rng, thin=1)
        charts = survey(problem, one, seeds, 20, seeds.labels, rng)
        for labels in ([0, 1, 0, 1, 2, 2], [0, 0, 1, 1, 2, 3]):
            nearby = np.array([labels, *rng.integers(max(labels) + 1, size=(3, 6))])
            charts.append(atlas.chart(nearby, 0, seeds.labels, 0))
        one = replace(one, aids=one.aids._replace(atlas=atlas.bind(charts)))
    _, draws = one.run(problem, mix._replace(hyperparameters=1.0), np.ones(40_000), rng, thin=1)
    assert total_variation(renumber(draws.labels), posterior(matrix, model)[0]) < 0.035
