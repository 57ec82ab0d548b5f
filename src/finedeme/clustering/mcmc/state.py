"""A partition with every term of its score cached, so that trying a move costs O(K).

The log likelihood is a term for each population plus a term for each pair of populations.
Populations live in numbered slots. An empty slot has no counts, so its terms vanish by
themselves. The first slots hold what never moves: donor groups, then continents.
A *unit* is what moves: an individual, or a super-individual.
"""

import math
import random
from typing import Any, NamedTuple

import numpy as np

from finedeme.clustering.mcmc.special import LARGE, large_lgamma_sum, lgamma, lgamma_sum
from finedeme.data.arrays import Array, Floats, Ints
from finedeme.execution.jit import VECTOR_MATH, compiled

# These kernels allocate nothing, so they can skip counting references to the state's arrays.
_INNER: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True}
entry = compiled(_nrt=False)
inner = compiled(**_INNER)
_summing = compiled(**_INNER, fastmath=VECTOR_MATH)
_inlined = compiled(**_INNER, fastmath=VECTOR_MATH, forceinline=True)

# Numba compiles a callee anew for each literal and each width of integer; these give it one type.
integer: Any = np.int64
boolean: Any = np.bool_

WIDTH_STEP = 8  # loops over slots run to a multiple of this, which leaves no scalar tail
_EMPTY_BETA = 10.0  # any will do that keeps to the quick form of lgamma
_FORBIDDEN = -1e18  # a log prior of zero that can still be subtracted
_ROW_OVERHEAD = 24  # the fixed work of scoring a row, in terms


def record(**kinds: str) -> np.dtype[Any]:
    fields = [(name, kind) for kind, names in kinds.items() for name in names.split()]
    return np.dtype(fields, align=True)


UNIT = record(f8="size received donated within")
SLOT = record(f8="size received donated", i8="units", b1="stale marked")
BY_SIZE = record(f8="log prior")
MEMBER = record(i8="unit old new", f8="lead")
"""`lead` is by how many nats the unit preferred its slot to the next, when last it chose."""
SCALARS = record(
    f8="total concentration log_alpha f delta scale likelihood size_prior "
    "f_shape f_scale f_mass low_f high_f delta_shape delta_scale",
    i8="k fixed_k width groups continents trial work",
    b1="sample_f sample_delta small",
)


class OutOfSlotsError(Exception):
    """The caller must discard the state, and start again with more slots."""


class State(NamedTuple):
    now: Any
    """SCALARS. `work` counts terms evaluated, as a clock that is the same on every machine."""
    flows: Floats
    """[j, 2i] is what i copies from j, and [j, 2i + 1] what j copies from i."""
    units: Array
    by_size: Array
    labels: Ints
    slots: Array
    links: Floats
    """`flows`, summed over the units j of each slot."""
    blocks: Floats
    """x_ab."""
    transposed: Floats
    pairs: Floats
    """The term of each pair of slots, and on the diagonal that of each slot alone."""
    beta: Floats
    lgamma_beta: Floats
    copied: Floats
    """What the unit in hand copies from each slot."""
    given: Floats
    """What each slot copies from it."""
    changes: Floats
    """To one row of `pairs`."""
    choices: Ints
    """The slots that are open to the unit in hand."""
    weights: Floats
    """Of each choice, as logarithms."""
    members: Array
    """The units that a move of several is about."""


@inner
def below(n: int) -> int:
    return int(random.random() * n)


@inner
def log_uniform() -> float:
    return math.log(1.0 - random.random())


@inner
def f_prior(now: Any) -> float:
    return (now.f_shape - 1) * math.log(now.f) - now.f / now.f_scale - now.f_mass


@inner
def has_pseudo_prior(now: Any, k: int) -> bool:
    return k == 1 and now.sample_f and not now.groups


@inner
def count_prior(now: Any, k: int) -> float:
    """The part of the log prior that depends on K.

    With one population F has no bearing on the data, and its prior would hold it far above
    any value at which a subtle split could be accepted. It then follows a log-uniform
    pseudo-prior, which leaves the posterior of the partition as it is.
    """
    if now.fixed_k and k != now.fixed_k:
        return _FORBIDDEN
    prior = k * now.log_alpha
    if has_pseudo_prior(now, k):
        if not now.low_f <= now.f <= now.high_f:
            return _FORBIDDEN
        prior -= math.log(now.f * math.log(now.high_f / now.low_f)) + f_prior(now)
    return prior


@inner
def log_target(now: Any) -> float:
    """The log posterior of the partition, given F and delta."""
    return now.likelihood + now.size_prior + count_prior(now, now.k)


@inner
def _beta_of(now: Any, size: float, received: float) -> float:
    return now.scale * received if size > 0 else _EMPTY_BETA


@_inlined
def _row_loop(s: State, a: int, sign: float, row: Any, large: bool) -> float:
    beta, constant, own_y, own_z, other, other_y, other_z = row
    total, small = 0.0, 0
    for c in range(s.now.width):
        y = s.beta[c] + s.blocks[a, c] + sign * s.copied[c]
        z = beta + s.transposed[a, c] + sign * s.given[c]
        y = own_y if c == a else other_y if c == other else y
        z = own_z if c == a else other_z if c == other else z
        term = large_lgamma_sum(y, z) if large else lgamma_sum(y, z)
        change = term - s.lgamma_beta[c] - constant - s.pairs[a, c]
        s.changes[c] = change
        total += change
        small += (y < LARGE) | (z < LARGE)
    s.now.small = small > 0
    return total


@_inlined
def _row_change(
    s: State, a: int, i: int, sign: float, other: int, other_beta: float
) -> tuple[float, float, float]:
    """How slot a's terms change with `sign` times unit i, which has left slot `other`, if any.

    Also returns the slot's new beta, and its lgamma.
    """
    now, slot, unit = s.now, s.slots[a], s.units[i]
    size, received = slot.size + sign * unit.size, slot.received + sign * unit.received
    donated = slot.donated + sign * unit.donated
    within = s.blocks[a, a] + sign * (s.copied[a] + s.given[a] + unit.within)
    beta = _beta_of(now, size, received)
    constant = lgamma(beta)

    total, itself = now.scale * now.total, 0.0
    if not now.groups and size > 0:
        itself = beta * (1 + now.delta) * (size - 1) / size
        total += itself - beta
    if now.groups or size <= 1:
        itself, within = _EMPTY_BETA, 0.0
    if size == 0:
        received = 0.0
    # The loop takes the slot's own two positive terms in the place of a pair with itself.
    own = s.lgamma_beta[a] + constant - lgamma(total + received) - lgamma(itself)
    if not now.groups and size > 1:
        own -= (donated - within) * s.by_size[int(size)].log
        own -= within * s.by_size[int(size) - 1].log
    other_y = other_beta + s.blocks[a, other] - s.given[a] + s.copied[other]
    other_z = beta + s.transposed[a, other] - s.copied[a] + s.given[other]
    row = beta, constant, itself + within, total, other, other_y, other_z

    change = 0.0
    if not now.small:
        change = _row_loop(s, a, sign, row, boolean(True))
    if now.small:
        change = _row_loop(s, a, sign, row, boolean(False))
        now.work += now.width
    now.work += now.width + _ROW_OVERHEAD
    s.changes[a] += own
    return change + own, beta, constant


@_inlined
def _load(s: State, i: int) -> None:
    for c in range(s.now.width):
        s.copied[c] = s.links[c, 2 * i]
        s.given[c] = s.links[c, 2 * i + 1]


@_summing
def weigh(s: State, i: int, count: int, with_prior: bool) -> None:
    """The change in `log_target` if unit i went to each of the first `count` choices.

    `count_prior` is part of it only `with_prior`.
    """
    now, a, size = s.now, integer(s.labels[i]), s.units[i].size
    _load(s, i)
    left_beta, others = 0.0, now.k - (s.slots[a].units == 1)
    for m in range(-1, count):  # the first turn takes the unit out
        b, sign = (a, -1.0) if m < 0 else (s.choices[m], 1.0)
        if m >= 0 and b == a:
            s.weights[m] = 0.0
            continue
        change, beta, constant = _row_change(s, b, i, sign, a, left_beta)
        before = s.slots[b].size
        change += s.by_size[int(before + sign * size)].prior - s.by_size[int(before)].prior
        if m < 0:
            left_beta = beta
            for n in range(count):
                s.weights[n] = change + s.lgamma_beta[a] - constant - s.changes[s.choices[n]]
        else:
            s.weights[m] += change
            k = others + (before == 0)
            if with_prior and k != now.k:
                s.weights[m] += count_prior(now, k) - count_prior(now, now.k)


@_summing
def rescore(s: State) -> None:
    """Bring the terms of the stale slots up to date."""
    now = s.now
    for a in range(now.width):
        if s.slots[a].stale:
            s.beta[a] = _beta_of(now, s.slots[a].size, s.slots[a].received)
            s.lgamma_beta[a] = lgamma(s.beta[a])
    for a in range(now.width):
        if s.slots[a].stale and a >= now.groups:
            now.likelihood += _row_change(s, a, integer(0), 0.0, a, 0.0)[0]
            for c in range(now.width):
                s.pairs[c, a] = s.pairs[a, c] = s.pairs[a, c] + s.changes[c]
        s.slots[a].stale = False


@_summing
def retotal(s: State) -> None:
    """Add the terms up anew, since rounding errors gather in a running total."""
    total = 0.0
    for a in range(s.now.width):
        row = s.pairs[a, a]
        for c in range(s.now.width):
            row += s.pairs[a, c]
        total += row / 2
    s.now.likelihood = total


@inner
def set_hyperparameters(s: State, f: float, delta: float) -> None:
    now = s.now
    now.f, now.delta, now.scale = f, delta, (1 - f) / f * now.concentration
    for a in range(now.width):
        s.slots[a].stale = s.slots[a].size > 0
    rescore(s)


@inner
def free_slot(now: Any, slots: Array, after: int) -> int:
    """The first empty slot past `after`."""
    slot = max(after + 1, now.groups + now.continents)
    while slot < now.width and slots[slot].size > 0:
        slot += 1
    if slot >= len(slots):
        raise OutOfSlotsError
    now.width = max(now.width, (slot // WIDTH_STEP + 1) * WIDTH_STEP)
    return slot


@inner
def trim(now: Any, slots: Array) -> None:
    """Stop looping over empty slots at the end."""
    last = now.width - 1
    while slots[last].size == 0:
        last -= 1
    now.width = (last // WIDTH_STEP + 1) * WIDTH_STEP


@inner
def _tally(now: Any, slot: Any, unit: Any, by_size: Array, sign: int) -> None:
    before = slot.size
    slot.size += sign * unit.size
    slot.received += sign * unit.received
    slot.donated += sign * unit.donated
    slot.units += sign
    slot.stale = True
    now.k += (before == 0) - (slot.size == 0)
    now.size_prior += by_size[int(slot.size)].prior - by_size[int(before)].prior


@inner
def shift(s: State, i: int, b: int) -> None:
    """Move unit i to slot b, leaving both slots stale."""
    now, a = s.now, integer(s.labels[i])
    if a == b:
        return
    _load(s, i)
    s.labels[i] = b
    for slot, sign in ((a, -1), (b, 1)):
        _tally(now, s.slots[slot], s.units[i], s.by_size, sign)
        for c in range(now.width):
            copied, given = sign * s.copied[c], sign * s.given[c]
            s.blocks[slot, c] += copied
            s.transposed[c, slot] += copied
            s.blocks[c, slot] += given
            s.transposed[slot, c] += given
        s.blocks[slot, slot] += sign * s.units[i].within
    now.work += 2 * now.width + _ROW_OVERHEAD
    if now.groups:
        return
    old, new, flows = s.links[a], s.links[b], s.flows[i]
    if now.trial:
        for m in range(now.trial):
            j = np.uint64(2 * s.members[m].unit)
            for side in (j, j + np.uint64(1)):
                old[side] -= flows[side]
                new[side] += flows[side]
        now.work += 2 * now.trial
    else:
        for column in range(len(flows)):
            old[column] -= flows[column]
            new[column] += flows[column]
        now.work += len(flows) // 6


@inner
def begin_trial(s: State, count: int) -> None:
    """Until `end_trial`, only the first `count` members may move.

    If they are few, only their links follow the moves, which saves O(N) on each.
    """
    for m in range(count):
        s.members[m].old = s.labels[s.members[m].unit]
    s.now.trial = count if count < len(s.labels) // 6 else 0


@inner
def end_trial(s: State, count: int, accept: bool) -> None:
    """Keep the members where they are, or take them back."""
    if s.now.trial or not accept:
        for m in range(count):
            member = s.members[m]
            member.new = s.labels[member.unit]
            if member.new != member.old:
                shift(s, member.unit, member.old)
        s.now.trial = 0
        for m in range(count if accept else 0):
            shift(s, s.members[m].unit, s.members[m].new)
        rescore(s)
    trim(s.now, s.slots)


@entry
def build(s: State, seed: int) -> None:
    """Fill a state that is all zeros but for its labels, scalars and donor groups.

    Also seeds the generator that Numba keeps for this thread.
    """
    random.seed(seed)
    now = s.now
    for i in range(len(s.labels)):
        a = s.labels[i]
        now.width = max(now.width, (a // WIDTH_STEP + 1) * WIDTH_STEP)
        _tally(now, s.slots[a], s.units[i], s.by_size, integer(1))
        s.blocks[a, a] += s.units[i].within
    for j in range(len(s.flows)):
        links, flows = s.links[j if now.groups else integer(s.labels[j])], s.flows[j]
        for column in range(len(flows)):
            links[column] += flows[column]
    for c in range(now.width):
        for i in range(len(s.labels)):
            s.blocks[s.labels[i], c] += s.links[c, 2 * i]
        for a in range(now.width):
            s.transposed[c, a] = s.blocks[a, c]
    for c in range(len(s.slots)):
        s.beta[c], s.lgamma_beta[c] = _EMPTY_BETA, lgamma(_EMPTY_BETA)
    set_hyperparameters(s, now.f, now.delta)
