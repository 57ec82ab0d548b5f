"""A partition with every term of its score cached, so that trying a move costs O(K).

The log likelihood is a term for each population plus a term for each pair of populations.
Populations live in numbered slots. An empty slot has no counts, so its terms vanish by
themselves. The first slots hold what never moves: donor groups, then continents.
A *unit* is what moves: an individual, or a super-individual.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from finedeme.clustering.mcmc.special import LARGE, large_lgamma_sum, lgamma, lgamma_sum
from finedeme.data.arrays import Floats, Ints
from finedeme.execution.jit import VECTOR_MATH, compiled

# These kernels allocate nothing, so they can skip counting references to the state's arrays.
_INNER: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inner = compiled(**_INNER)
summing = compiled(**_INNER, fastmath=VECTOR_MATH)
hot = compiled(**_INNER, fastmath=VECTOR_MATH, forceinline=True)  # a State is costly to pass

# Numba compiles a callee anew for each literal and each width of integer; these give it one type.
integer: Any = np.int64
boolean: Any = np.bool_

LANES = 8  # loops over slots run to a multiple of this, which leaves no scalar tail
_EMPTY_BETA = 10.0  # any will do that keeps to the quick form of lgamma
_CROWDING = 10.0  # nats


# Columns of `units`, and rows of `slots`, which hold their sums. A slot whose COUNT is 1 has
# its only unit's number as its INDEX.
SIZE, COUNT, INDEX, RECEIVED, DONATED, WITHIN = range(6)
BETA, LGAMMA_BETA, OWN, STALE = range(WITHIN, WITHIN + 4)
# Columns of `by_size`.
LOG, SIZE_PRIOR = range(2)
# Rows of `scratch`.
FROM, TO, LEAVING, JOINING, WEIGHTS = range(5)
# Rows of `plan`, which lists the units that a move of several is about.
MEMBERS, OLD, NEW, GROUPS = range(4)

SCALARS = np.dtype(
    [(name, "f8") for name in ("total", "concentration", "log_alpha", "f", "delta", "scale")]
    + [(name, "f8") for name in ("f_shape", "f_scale", "f_mass", "delta_shape", "delta_scale")]
    + [(name, "f8") for name in ("low_f", "high_f")]
    + [(name, "f8") for name in ("heat", "likelihood", "size_prior", "left", "left_beta")]
    + [(name, "i8") for name in ("k", "fixed_k", "width", "groups", "continents", "most_k")]
    + [(name, "?") for name in ("sample_f", "sample_delta", "overflow")],
    align=True,
)


class State(NamedTuple):
    """All but the first three fields have a leading axis of replicas until `replica` picks one."""

    flows: Floats  # [j, 2i] is what i copies from j, and [j, 2i + 1] what j copies from i
    units: Floats
    by_size: Floats
    now: Any  # a record of SCALARS
    labels: Ints
    links: Floats  # `flows`, summed over the units j of each slot
    blocks: Floats  # x_ab, and its transpose
    pairs: Floats  # the term of each pair of slots
    slots: Floats
    scratch: Floats
    plan: Ints


@compiled(inline="always")  # Numba cannot return a record
def replica(s: State, r: int) -> State:
    return State(
        s.flows, s.units, s.by_size, s.now[r], s.labels[r], s.links[r], s.blocks[r],
        s.pairs[r], s.slots[r], s.scratch[r], s.plan[r],
    )  # fmt: skip


@hot
def own_term(s: State, size: float, received: float, donated: float, within: float) -> float:
    """What depends on one population alone."""
    if size == 0:
        return 0.0
    now = s.now
    row = now.scale * now.total
    if now.groups:
        return lgamma(row) - lgamma(row + received)
    beta = now.scale * received
    itself = beta * (1 + now.delta) * (size - 1) / size
    row += itself - beta
    term = lgamma(row) - lgamma(row + received) - (donated - within) * s.by_size[int(size), LOG]
    if size > 1:
        term += lgamma(itself + within) - lgamma(itself) - within * s.by_size[int(size) - 1, LOG]
    return term


@inner
def beta_of(now: Any, size: float, received: float) -> float:
    return now.scale * received if size > 0 else _EMPTY_BETA


@hot
def size_term(s: State, size: float) -> float:
    return s.by_size[int(size), SIZE_PRIOR]


@inner
def f_prior(now: Any) -> float:
    return (now.f_shape - 1) * math.log(now.f) - now.f / now.f_scale - now.f_mass


@inner
def stands_in(now: Any, k: int) -> bool:
    return k == 1 and now.sample_f and not now.groups and now.heat <= 1


@inner
def count_prior(now: Any, k: int) -> float:
    """The tempered part of the log prior that depends on K.

    Heat would melt weak structure into costly crowds of populations, so a hot replica pays
    for each one past `most_k`.

    With one population F has no bearing on the data, and its prior would hold it far above
    any value at which a subtle split could be accepted. It then follows a log-uniform stand-in
    prior, which leaves the posterior of the partition as it is, and is drawn anew for output.
    """
    if now.fixed_k and k != now.fixed_k:
        return -math.inf
    prior = now.heat * k * now.log_alpha
    if stands_in(now, k):
        if not now.low_f <= now.f <= now.high_f:
            return -math.inf
        prior -= math.log(now.f * math.log(now.high_f / now.low_f)) + now.heat * f_prior(now)
    return prior - (_CROWDING * max(0, k - now.most_k) if now.heat < 1 else 0.0)


@inner
def log_target(now: Any) -> float:
    """The tempered log posterior of the partition, given F and delta."""
    return now.heat * (now.likelihood + now.size_prior) + count_prior(now, now.k)


@hot
def _pair_loop(
    s: State, a: int, sign: float, beta: float, skip: int, row: int, large: bool
) -> tuple[float, int]:
    constant = lgamma(beta)
    blocks, slots, scratch, pairs = s.blocks, s.slots, s.scratch, s.pairs
    total, small = 0.0, 0
    for c in range(s.now.width):
        y = slots[BETA, c] + blocks[0, a, c] + sign * scratch[FROM, c]
        z = beta + blocks[1, a, c] + sign * scratch[TO, c]
        term = large_lgamma_sum(y, z) if large else lgamma_sum(y, z)
        change = term - slots[LGAMMA_BETA, c] - constant - pairs[a, c]
        change = 0.0 if (c == a) | (c == skip) else change
        scratch[row, c] = change
        total += change
        small += (y < LARGE) | (z < LARGE)
    return total, small


@summing
def _small_pair_changes(s: State, a: int, sign: float, beta: float, skip: int, row: int) -> float:
    return _pair_loop(s, a, sign, beta, skip, row, boolean(False))[0]


@hot
def _pair_changes(s: State, a: int, sign: float, beta: float, skip: int, row: int) -> float:
    """How slot a's pair terms change if it gains `sign` times the loaded unit."""
    total, small = _pair_loop(s, a, sign, beta, skip, row, boolean(True))
    return _small_pair_changes(s, a, sign, beta, skip, row) if small else total


@inner
def rescore(s: State) -> None:
    """Bring the terms of the slots marked stale up to date."""
    now, slots = s.now, s.slots
    for a in range(now.width):
        if slots[STALE, a]:
            slots[BETA, a] = beta_of(now, slots[SIZE, a], slots[RECEIVED, a])
            slots[LGAMMA_BETA, a] = lgamma(slots[BETA, a])
    for a in range(now.groups, now.width):
        if slots[STALE, a]:
            slots[STALE, a] = 0
            own = own_term(
                s, slots[SIZE, a], slots[RECEIVED, a], slots[DONATED, a], s.blocks[0, a, a]
            )
            pairs = _pair_changes(s, a, 0.0, slots[BETA, a], a, integer(JOINING))
            now.likelihood += pairs + (own - slots[OWN, a])
            slots[OWN, a] = own
            for c in range(now.width):
                s.pairs[a, c] += s.scratch[JOINING, c]
                s.pairs[c, a] = s.pairs[a, c]
    for a in range(now.groups):
        slots[STALE, a] = 0


@summing
def retotal(s: State) -> None:
    """Add the terms up anew, since rounding errors gather in a running total."""
    total = 0.0
    for a in range(s.now.width):
        row = 0.0
        for c in range(s.now.width):
            row += s.pairs[a, c]
        total += row / 2 + s.slots[OWN, a]
    s.now.likelihood = total


@inner
def set_f(s: State, f: float) -> None:
    s.now.f = f
    s.now.scale = (1 - f) / f * s.now.concentration
    for a in range(s.now.width):
        s.slots[STALE, a] = s.slots[SIZE, a] > 0
    rescore(s)


@inner
def set_delta(s: State, delta: float) -> None:
    now, slots = s.now, s.slots
    now.delta = delta
    for a in range(now.groups, now.width):
        own = own_term(s, slots[SIZE, a], slots[RECEIVED, a], slots[DONATED, a], s.blocks[0, a, a])
        now.likelihood += own - slots[OWN, a]
        slots[OWN, a] = own


@inner
def free_slot(s: State, after: int) -> int:
    """The first empty slot past `after`. With none left, the caller must discard the state."""
    now = s.now
    slot = max(after + 1, now.groups + now.continents)
    while slot < now.width and s.slots[SIZE, slot] > 0:
        slot += 1
    if slot >= s.slots.shape[1]:
        now.overflow = True
        return s.slots.shape[1] - 1
    now.width = max(now.width, (slot // LANES + 1) * LANES)
    return slot


@hot
def trim(s: State) -> None:
    """Stop looping over empty slots at the end."""
    last = s.now.width - 1
    while s.slots[SIZE, last] == 0:
        last -= 1
    s.now.width = (last // LANES + 1) * LANES


@hot
def _load(s: State, i: int) -> None:
    for c in range(s.now.width):
        s.scratch[FROM, c] = s.links[c, 2 * i]
        s.scratch[TO, c] = s.links[c, 2 * i + 1]


@hot
def _side(s: State, i: int, a: int, sign: float, skip: int, row: int) -> tuple[float, float]:
    """The tempered change in slot a's terms as unit i joins (1) or leaves (-1), and its beta."""
    now, slots, units = s.now, s.slots, s.units
    size = slots[SIZE, a] + sign * units[i, SIZE]
    received = slots[RECEIVED, a] + sign * units[i, RECEIVED]
    donated = slots[DONATED, a] + sign * units[i, DONATED]
    within = s.blocks[0, a, a] + sign * (s.scratch[FROM, a] + s.scratch[TO, a] + units[i, WITHIN])
    beta = beta_of(now, size, received)
    likelihood = own_term(s, size, received, donated, within) - slots[OWN, a]
    likelihood += _pair_changes(s, a, sign, beta, skip, row)
    prior = size_term(s, size) - size_term(s, slots[SIZE, a])
    return now.heat * (likelihood + prior), beta


@hot
def lift(s: State, i: int) -> None:
    """Prepare `gain` for unit i, wherever it may go."""
    _load(s, i)
    a = integer(s.labels[i])
    s.now.left, s.now.left_beta = _side(s, i, a, -1.0, a, integer(LEAVING))


@hot
def gain(s: State, i: int, b: int) -> float:
    """The change in `log_target`, less `count_prior`, if the lifted unit i went to slot b."""
    now, scratch = s.now, s.scratch
    a = integer(s.labels[i])
    if a == b:
        return 0.0
    joined, beta = _side(s, i, b, 1.0, a, integer(JOINING))
    between = lgamma_sum(
        beta + s.blocks[0, a, b] - scratch[FROM, b] + scratch[TO, a],
        now.left_beta + s.blocks[0, b, a] + scratch[FROM, a] - scratch[TO, b],
    )
    between -= lgamma_sum(beta, now.left_beta) + s.pairs[a, b] + scratch[LEAVING, b]
    return now.left + joined + now.heat * between


@hot
def _add(s: State, i: int, a: int, sign: float, scope: int) -> None:
    now, slots, blocks = s.now, s.slots, s.blocks
    before = slots[SIZE, a]
    for column in range(WITHIN):
        slots[column, a] += sign * s.units[i, column]
    now.k += (before == 0) - (slots[SIZE, a] == 0)
    now.size_prior += size_term(s, slots[SIZE, a]) - size_term(s, before)
    slots[STALE, a] = 1
    for c in range(now.width):
        copied, given = sign * s.scratch[FROM, c], sign * s.scratch[TO, c]
        blocks[0, a, c] += copied
        blocks[1, c, a] += copied
        blocks[0, c, a] += given
        blocks[1, a, c] += given
    blocks[0, a, a] += sign * s.units[i, WITHIN]
    if now.groups:
        return
    if 0 < scope < len(s.labels) // 8:
        for m in range(scope):
            j = 2 * s.plan[MEMBERS, m]
            s.links[a, j] += sign * s.flows[i, j]
            s.links[a, j + 1] += sign * s.flows[i, j + 1]
    else:
        for j in range(s.links.shape[1]):
            s.links[a, j] += sign * s.flows[i, j]


@inner
def shift(s: State, i: int, b: int, scope: int) -> None:
    """Move unit i to slot b, leaving both slots stale.

    With a `scope` the move is a trial: only the links of that many MEMBERS need follow it, which
    saves O(N), and it must be taken back with the same scope.
    """
    a = integer(s.labels[i])
    if a != b:
        _load(s, i)
        _add(s, i, a, -1.0, scope)
        _add(s, i, b, 1.0, scope)
        s.labels[i] = b


@inner
def arrange(s: State, count: int, row: int, scope: int) -> None:
    """Move the first `count` MEMBERS to the slots in `row` of the plan."""
    for m in range(count):
        shift(s, s.plan[MEMBERS, m], s.plan[row, m], scope)
    rescore(s)


@inner
def settle(s: State, count: int, accept: bool) -> None:
    """End a trial of `count` MEMBERS: back to OLD, and on to NEW for good if accepted."""
    arrange(s, count, integer(OLD), count)
    if accept:
        arrange(s, count, integer(NEW), integer(0))
    trim(s)


@inner
def build(s: State) -> None:
    """Fill a state that is all zeros but for its labels, scalars and donor groups."""
    now, slots = s.now, s.slots
    for i in range(len(s.labels)):
        a = s.labels[i]
        now.width = max(now.width, (a // LANES + 1) * LANES)
        for column in range(WITHIN):
            slots[column, a] += s.units[i, column]
        s.blocks[0, a, a] += s.units[i, WITHIN]
    for j in range(len(s.flows)):
        a = j if now.groups else integer(s.labels[j])
        for i in range(s.links.shape[1]):
            s.links[a, i] += s.flows[j, i]
    for c in range(now.width):
        for i in range(len(s.labels)):
            s.blocks[0, s.labels[i], c] += s.links[c, 2 * i]
        for a in range(now.width):
            s.blocks[1, c, a] = s.blocks[0, a, c]
        if c >= now.groups and slots[SIZE, c] > 0:
            now.k += 1
            now.size_prior += size_term(s, slots[SIZE, c])
    for c in range(slots.shape[1]):
        slots[BETA, c] = _EMPTY_BETA
        slots[LGAMMA_BETA, c] = lgamma(_EMPTY_BETA)
    set_f(s, now.f)
