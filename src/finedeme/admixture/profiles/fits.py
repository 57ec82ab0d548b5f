"""The mixture of sources, or the one source, that explains a profile; and whether it does."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, ndtr

from finedeme.admixture import jackknife
from finedeme.admixture.profiles.residuals import Profile, Scatter
from finedeme.data.arrays import Floats


class Mixture(NamedTuple):
    shares: Floats
    margins: Floats
    """Half the width of each one's 95% interval."""


class Membership(NamedTuple):
    p_value: float
    """Of "the profile lies no further from the source's than its members' do"."""
    odds: float
    """The Bayes factor for a stranger, who lies up to halfway to the nearest other source."""


def fit_mixture(profile: Profile, scatter: Scatter, members: int = 1) -> Mixture:
    """The shares at which the residuals cancel, or come closest to it.

    The intervals ignore the bounds at 0, so an absent source's interval says how much could hide.
    """
    count, blocks = len(profile.residuals), len(profile.errors)
    contrasts = slice(count - 1)
    gaps = profile.residuals[:, contrasts].T
    try:
        inverse = np.linalg.inv(gaps[:, :-1] - gaps[:, -1:])
    except np.linalg.LinAlgError:  # its calls cannot tell two of the sources apart
        return Mixture(np.full(count, 1 / count), np.full(count, np.inf))
    shares = -inverse @ gaps[:, -1]
    shares = np.append(shares, 1 - shares.sum())
    if shares.min() < 0:
        from finedeme.analysis.simplex import closest_to_zero  # slow to load

        root = np.linalg.cholesky(scatter.sampling.mean(axis=0)[contrasts, contrasts])
        shares = closest_to_zero(np.linalg.solve(root, gaps))
    errors, between = shares @ profile.errors, scatter.mixed(shares, members)[1]
    covariance = (errors.T @ errors + between)[contrasts, contrasts]
    moves = np.vstack([inverse, inverse.sum(axis=0)])
    variances = np.maximum(np.sum(moves @ covariance * moves, axis=1), 0)
    return Mixture(shares, jackknife.margin(variances, blocks))


def mixture_p_value(profile: Profile, scatter: Scatter) -> float:
    """Whether what the best mixture leaves over is more than the donors' own scatter."""
    if len(profile.errors) < 2:
        return np.nan
    shares = fit_mixture(profile, scatter).shares
    used = profile.residuals[shares > 0]
    residual, errors = shares @ profile.residuals, shares @ profile.errors
    return _p_value(residual, errors, *scatter.mixed(shares), used[1:] - used[0])


def log_likelihoods(profile: Profile, scatter: Scatter) -> Floats:
    """Of the profile as that of a member of each source; -inf where they share no site."""
    errors = profile.errors.transpose(1, 0, 2)
    covariances = _covariance(errors, *scatter.of_source())
    known = errors.any(axis=(1, 2)) | profile.residuals.any(axis=1)
    covariances[~known] = scatter.sampling[~known]
    solved = np.linalg.solve(covariances, profile.residuals[..., None])[..., 0]
    distances = np.sum(profile.residuals * solved, axis=1)
    return np.where(known, -0.5 * (distances + np.linalg.slogdet(covariances)[1]), -np.inf)


def membership(profile: Profile, scatter: Scatter, source: int) -> Membership:
    """To resemble the source more than its members do, as a relative of one does, is no fault."""
    residual, errors = profile.residuals[source], profile.errors[:, source]
    count, columns = profile.residuals.shape
    parts = scatter.mixed(np.eye(count)[source])
    own = np.zeros(columns)
    own[: count - 1] = (np.arange(count - 1) == source) - 1 / count
    if count == 1:
        return Membership(_p_value(residual, errors, *parts, own[None][:0]), 0.0)
    weights = np.linalg.solve(_covariance(errors, *parts), own)
    places = profile.residuals @ weights / np.sqrt(own @ weights)  # in standard errors
    excess = places[source]
    p_value = _p_value(residual, errors, *parts, own[None][: int(excess > 0)])
    reach = max(np.delete(places, source).min() - excess, 1e-3) / 2
    short = np.clip(excess, -30, 0)  # further out, the normal density underflows
    density = (ndtr(short + reach) - ndtr(short)) / reach
    return Membership(p_value, density * np.sqrt(2 * np.pi) * np.exp(short**2 / 2))


def _covariance(errors: Floats, sampling: Floats, between: Floats) -> Floats:
    """The donors' covariance, with its sampling part scaled to this sample's own blocks.

    That allows for few calls, pseudo-haploid calls and inbreeding alike.
    """
    own = errors.swapaxes(-1, -2) @ errors
    scale = np.linalg.solve(sampling, own).trace(axis1=-2, axis2=-1) / sampling.shape[-1]
    return np.maximum(scale, 1e-6)[..., None, None] * sampling + between


def _p_value(
    residual: Floats, errors: Floats, sampling: Floats, between: Floats, free: Floats
) -> float:
    """An F test of the residual, but for its parts along the rows of `free`."""
    basis = np.linalg.qr(free.T, "complete")[0][:, len(free) :]
    if not (left := basis.shape[1]):
        return 1.0
    residual = residual @ basis
    covariance = _covariance(errors @ basis, basis.T @ sampling @ basis, basis.T @ between @ basis)
    distance = residual @ np.linalg.solve(covariance, residual)
    return float(fdtrc(left, left * (len(errors) - 1), distance / left))
