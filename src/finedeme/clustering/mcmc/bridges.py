"""Builds the bridges that `jump` crosses, between the modes around a search's optima."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from finedeme.clustering.mcmc.jump import ABSENT, OPTIONS, POPULATION, ROUTE, Bridges
from finedeme.clustering.mcmc.state import OutOfSlotsError, State
from finedeme.clustering.mcmc.survey import Mode, survey
from finedeme.clustering.search.grafting import Optima
from finedeme.data.arrays import Array, Floats, Ints

_LEAST_CHANCE = 1e-4
_TYPICAL = 1.5  # standard deviations of surprise above its mean
_NOTABLE = 0.02  # a change in a unit's chances that is worth a route
_LIGHTEST = 8.0  # nats of weight below its rivals, beyond which a mode gets no bridge


class Bridge(NamedTuple):
    populations: Array
    routes: Array
    limits: Floats
    length: int
    """The units that it more likely moves than not."""


class _Variant(NamedTuple):
    """A variant's mode, and the best partition's over the same units."""

    row: int
    mode: Mode
    base: Mode
    slots: frozenset[int]

    @property
    def gain(self) -> float:
        return self.mode.log_weight - self.base.log_weight


def _aligned(first: Floats, second: Floats) -> Floats:
    """Two modes x units x populations, paired by overlap. Only those that are some unit's home."""
    first, second = (one[:, np.unique(one.argmax(axis=1))] for one in (first, second))
    rows, columns = linear_sum_assignment(first.T @ second, maximize=True)
    places = np.full(second.shape[1], -1)
    places[columns] = rows
    places[places < 0] = first.shape[1] + np.arange(second.shape[1] - len(rows))
    both = np.zeros((2, len(first), max(first.shape[1], second.shape[1])))
    both[0][:, : first.shape[1]], both[1][:, places] = first, second
    return both


def bridge(units: Ints, first: Floats, second: Floats) -> Bridge:
    """Between two sets of chances of the same units. Any chances give a valid bridge."""
    chances = _aligned(first, second)
    numbers = np.arange(chances.shape[2])
    at_home = chances.argmax(axis=2)[..., None] == numbers
    present = at_home.any(axis=1)
    anchors = np.where(at_home, chances + chances[::-1] / 100, -1).argmax(axis=1)
    chances = np.maximum(chances, _LEAST_CHANCE) * present[:, None]
    modes, held = np.nonzero(present)
    chances[modes, anchors[modes, held]] = held[:, None] == numbers

    options = np.argsort(-(chances + at_home).max(axis=0), axis=1, kind="stable")[:, :OPTIONS]
    chances = np.take_along_axis(chances, options[None], axis=2)
    chances /= chances.sum(axis=2, keepdims=True)
    change = np.abs(chances[0] - chances[1]).sum(axis=1) / 2
    # A unit with no route could not leave a population that one mode lacks.
    lodged = (chances.max(axis=0) * ~present.all(axis=0)[options]).sum(axis=1)
    listed = np.flatnonzero((change > _NOTABLE) | (lodged > _NOTABLE / 10))
    listed = listed[np.argsort(-change[listed], kind="stable")]

    routes, populations = np.zeros(len(listed), ROUTE), np.zeros(len(numbers), POPULATION)
    routes["unit"], width = units[listed], options.shape[1]
    routes["options"][:, :width] = options[listed]  # with fewer, the rest repeat one at no chance
    routes["chances"][..., :width] = chances[:, listed].swapaxes(0, 1)
    populations["anchors"] = np.where(present, units[anchors], ABSENT).T
    chances = routes["chances"]
    surprises = -np.log(np.maximum(chances, 1e-300))
    routes["surprises"][..., :OPTIONS] = surprises
    routes["surprises"][..., OPTIONS] = -np.log(_LEAST_CHANCE) * change[listed, None]
    means = (chances * surprises).sum(axis=2)
    variances = (chances * (surprises - means[..., None]) ** 2).sum(axis=2)
    limits = means.sum(axis=0) + _TYPICAL * np.sqrt(variances.sum(axis=0)) + 1
    return Bridge(populations, routes, limits, int(np.count_nonzero(change > 0.5)))


def end_to_end(parts: list[Bridge]) -> Bridges:
    populations = [np.zeros(0, POPULATION), *(part.populations for part in parts)]
    routes = [np.zeros(0, ROUTE), *(part.routes for part in parts)]
    return Bridges(
        np.concatenate(populations),
        np.cumsum([len(part) for part in populations]),
        np.concatenate(routes),
        np.cumsum([len(part) for part in routes]),
        np.array([part.limits for part in parts]).reshape(-1, 2),
    )


def _between(one: _Variant, other: _Variant) -> Bridge:
    """Each is like the best partition where it was not surveyed."""
    units = np.union1d(one.mode.units, other.mode.units)
    chances = np.zeros((2, len(units), one.mode.chances.shape[1]))
    for side, modes in enumerate([(other.base, one.mode), (one.base, other.mode)]):
        for mode in modes:
            chances[side, np.searchsorted(units, mode.units)] = mode.chances
    return bridge(units, *chances)


def _surveyed(s: State, partners: Ints, variants: Optima, work: float) -> list[_Variant]:
    """As many as this much work allows, the heaviest first."""
    if variants.labels.max(initial=0) >= len(s.slots):
        raise OutOfSlotsError
    best, until = s.labels.astype(np.int16), s.now["work"] + work
    bases: dict[bytes, Mode] = {}
    found = []
    for row, (labels, values) in enumerate(zip(*variants, strict=True)):
        if s.now["work"] > until:
            break
        moved = labels != best
        slots = np.union1d(best[moved], labels[moved])
        key = slots[s.slots["units"][slots] > 0].tobytes()
        if key not in bases:
            bases[key] = survey(s, partners, slots, best, s.now["f"], s.now["delta"])
        mode = survey(s, partners, slots, labels, values["f"], values["delta"])
        found.append(_Variant(row, mode, bases[key], frozenset(np.frombuffer(key, np.int16))))
    return sorted(found, key=lambda one: -one.gain)


def build_bridges(
    s: State, partners: Ints, variants: Optima, work: float
) -> tuple[Bridges, Floats, Ints]:
    """Bridges for the variants of the state, the worth of each, and the variants that got none.

    A mode is joined to the state's, and to the nearest and the heaviest of its *rivals*: the
    heavier modes that change some of the same populations.
    """
    parts: list[Bridge] = []
    worths, useless = [], []
    kept: list[tuple[_Variant, Floats]] = []
    for one in _surveyed(s, partners, variants, work):
        rivals = [pair for pair in kept if pair[0].slots & one.slots]
        top = max(0.0, one.gain, *(other.gain for other, _ in rivals[:1]))
        if one.gain < top - _LIGHTEST:
            useless.append(one.row)
            continue
        change = np.zeros(len(s.labels))
        change[one.mode.units] = np.abs(one.mode.chances - one.base.chances).sum(axis=1)
        ways = [(bridge(one.mode.units, one.base.chances, one.mode.chances), min(0.0, one.gain))]
        if rivals and ways[0][0].length > 1:
            distances = [np.abs(change - theirs).sum() for _, theirs in rivals]
            ends = {int(np.argmin(distances))} if min(distances) < change.sum() else set()
            ends |= {0} if rivals[0][0].gain > 0 else set()
            ways += [(_between(rivals[end][0], one), one.gain) for end in sorted(ends)]
        if min(way.length for way, _ in ways) < 2:  # a known mode again, but for a Gibbs step
            useless.append(one.row)
            continue
        kept.append((one, change))
        parts += [way for way, _ in ways]
        worths += [way.length * np.exp((lighter - top) / 2) for way, lighter in ways]
    return end_to_end(parts), np.array(worths), np.array(useless, int)
