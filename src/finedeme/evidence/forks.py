"""How neighbouring populations differ: in which blocks, and by a step or along a gradient."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtrc

from finedeme.clustering.result import Tree
from finedeme.data.arrays import Floats, Ints
from finedeme.data.evidence import Fork
from finedeme.evidence import neighbours
from finedeme.evidence.groups import LEVEL, Tester
from finedeme.evidence.placement import Space
from finedeme.evidence.rejoining import Comparer
from finedeme.evidence.shuffle import SMALLEST


class Forks:
    """`populations` are in the order of their labels, and without the relatives placed in them."""

    def __init__(self, comparer: Comparer, populations: Sequence[Ints], tree: Tree) -> None:
        self.comparer, self.populations = comparer, populations
        self._apart = apart = neighbours.distances(comparer.coancestry, populations)
        under, self._closest = [[a] for a in range(tree.k)], []
        for left, right in tree.merges:
            a, b = min(product(under[left], under[right]), key=lambda pair: apart[pair])
            self._closest.append((min(a, b), max(a, b)))
            under.append(under[left] + under[right])
        nearby = neighbours.pairs(comparer.coancestry, populations)
        pairs = self._closest + [pair for pair in nearby if not set(pair) & set(tree.outside)]
        self._between = {pair: self._measure(*pair) for pair in dict.fromkeys(pairs)}

    def of_tree(self) -> tuple[Fork, ...]:
        """Each is as weak as the closest two populations across it."""
        return tuple(self._between[pair] for pair in self._closest)

    def _measure(self, a: int, b: int) -> Fork:
        found = self.comparer.compare(self.populations, a, b)
        if found.small is not None and not found.distinct:
            # Two small groups can be too few to compare. Each stands apart from its own nearest.
            few = min((a, b), key=lambda n: len(self.populations[n]))
            found = self.comparer.compare(self.populations, few, int(self._apart[few].argmin()))
        if found.small is not None:
            return _fork(found.p_value, found.small.by_block)
        others = (group for n, group in enumerate(self.populations) if n not in (a, b))
        references = [group for group in others if len(group) >= SMALLEST]
        space = Space(self.comparer.tester, [self.populations[a], self.populations[b]], references)
        steps = space.centres[:, 1] - space.centres[:, 0]
        distance = float(np.linalg.norm(steps.sum(axis=0)))
        axis = steps.sum(axis=0) / max(distance, 1e-30)
        scatter = space.residuals.sum(axis=0) @ axis
        # In a population, a sample's place on the axis is noise, on which its blocks do not agree.
        spread = chdtrc(len(scatter) - 2, scatter @ scatter / found.linkage) <= LEVEL
        # An even spread has a quarter of the samples in the middle half of the way; a step, none.
        middle = np.abs(scatter + distance * (space.labels - 0.5)) < distance / 4
        return _fork(found.p_value, steps @ axis, bool(spread and middle.mean() > 1 / 8))

    def gradients(self, labels: Ints) -> tuple[tuple[tuple[int, ...], ...], Floats]:
        """The populations of each cline in their order, and every sample's place along its own."""
        linked = np.zeros((len(self.populations),) * 2, bool)
        for pair, fork in self._between.items():
            linked[pair] = fork.gradient
        cline_of = connected_components(linked, directed=False)[1]
        clines, places = [], np.full(len(labels), np.nan)
        for cline in np.flatnonzero(np.bincount(cline_of) > 1):
            own = np.flatnonzero(cline_of == cline).tolist()
            samples = np.flatnonzero(cline_of[labels] == cline)
            parts = [self.populations[a] for a in own]
            places[samples] = _along(self.comparer.tester, parts, samples)
            clines.append(tuple(sorted(own, key=lambda a: places[labels == a].mean())))
        return tuple(clines), places


def _fork(p_value: float, by_block: Floats, gradient: bool = False) -> Fork:
    total = by_block.sum()
    share = min(1.0, float(by_block.max() / total)) if total > 0 else 1.0
    return Fork(float(p_value), int((by_block > 0).sum()), share, gradient)


def _along(tester: Tester, parts: Sequence[Ints], samples: Ints) -> Floats:
    """Places from 0 to 1 on the main axis of a cline's parts."""
    space = Space(tester, parts, ())
    centres = space.centres.sum(axis=0)
    axis = np.linalg.svd(centres - centres.mean(axis=0), full_matrices=False)[2][0]
    places = space.locate(samples) @ axis * np.sign((centres[-1] - centres[0]) @ axis)
    return np.asarray((places - places.min()) / max(np.ptp(places), 1e-30))
