"""How two neighbouring populations differ: in which blocks, and by a step or along a gradient."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from finedeme.data.arrays import Floats, Ints
from finedeme.data.evidence import Fork
from finedeme.evidence.groups import LEVEL, Tester
from finedeme.evidence.placement import Space


def fork(p_value: float, by_block: Floats, gradient: bool = False) -> Fork:
    total = by_block.sum()
    share = min(1.0, float(by_block.max() / total)) if total > 0 else 1.0
    return Fork(float(p_value), int((by_block > 0).sum()), share, gradient)


def between(space: Space, p_value: float, linkage: float) -> Fork:
    """For the two parts of `space`, along the line that joins their centres."""
    steps = space.centres[:, 1] - space.centres[:, 0]
    distance = float(np.linalg.norm(steps.sum(axis=0)))
    axis = steps.sum(axis=0) / max(distance, 1e-30)
    scatter = space.residuals.sum(axis=0) @ axis
    # In a population, a sample's place on the line is noise, on which its blocks do not agree.
    agreed = chdtrc(len(scatter) - 2, scatter @ scatter / linkage) <= LEVEL
    # An even spread has a quarter of the samples in the middle half of the line; a step has none.
    middle = np.abs(scatter + distance * (space.labels - 0.5)) < distance / 4
    return fork(p_value, steps @ axis, bool(agreed and middle.mean() > 1 / 8))


def along(tester: Tester, parts: Sequence[Ints], samples: Ints) -> Floats:
    """Places from 0 to 1 on the main axis of a gradient's parts."""
    space = Space(tester, parts, ())
    centres = space.centres.sum(axis=0)
    axis = np.linalg.svd(centres - centres.mean(axis=0), full_matrices=False)[2][0]
    places = space.locate(samples) @ axis * np.sign((centres[-1] - centres[0]) @ axis)
    return np.asarray((places - places.min()) / max(np.ptp(places), 1e-30))
