"""How likely each bin of each haplotype is under each source: the long work, in pieces."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from finedeme.admixture.local import source_kernels as kernels
from finedeme.admixture.local.matches import Matches, Search
from finedeme.admixture.local.source_kernels import Copying
from finedeme.admixture.local.windows import (
    MOST_SITES,
    MOST_STRINGS,
    Bins,
    Windows,
    cut_windows,
    places_of,
)
from finedeme.admixture.sources import Sources
from finedeme.data.arrays import Array, Bools, Floats, Ints
from finedeme.execution.runtime import Runtime, Shared
from finedeme.painting.donors import evenly, left_out
from finedeme.painting.linked.fitting import MU_RANGE
from finedeme.painting.linked.genome import Stretch
from finedeme.painting.linked.pieces import IMPUTING_DONORS
from finedeme.painting.linked.plan import Plan
from finedeme.painting.linked.vectors import BATCH, batch_rows
from finedeme.painting.sparse.pbwt import index_of, window_for

POOL_WORK, LEAST_POOL = 768, 128
"""The pool's haplotypes x sources, since it is copied under each, and its least size. It stands
for common haplotypes only, and takes as many from every source."""
SAMPLED = 512
"""Haplotypes of each source that a sparse painting copies from everywhere."""
FITTED_WINDOWS = 1500
_PROBE, _LONGEST_STEP, _ROUNDS = 0.3, 3.0, 2


class Pairs(NamedTuple):
    """At most BATCH pairs of haplotypes. A haploid's is paired with itself."""

    samples: Ints
    firsts: Ints
    """Which of its sample's haplotypes each pair starts with."""
    donors: bool

    def copies(self, ploidy: Ints) -> Ints:
        """2 x pairs: each haplotype's number in its sample, where all samples have `ploidy`."""
        return np.minimum(self.firsts + np.arange(2)[:, None], ploidy[self.samples] - 1)


def pair_up(samples: Ints, ploidy: Ints, donors: bool) -> list[Pairs]:
    owners = np.repeat(np.arange(len(samples)), (ploidy[samples] + 1) // 2)
    firsts = 2 * (np.arange(len(owners)) - np.searchsorted(owners, owners))
    spans = (slice(start, start + BATCH) for start in range(0, len(owners), BATCH))
    return [Pairs(samples[owners[span]], firsts[span], donors) for span in spans]


class _Recipients(NamedTuple):
    """BATCH pairs."""

    haplotypes: Ints
    """2 x BATCH."""
    alleles: Ints
    """2 x sites x BATCH."""
    barred: Bools
    """Donors x BATCH."""


class _Piece(NamedTuple):
    windows: tuple[Shared, ...]
    edges: Ints
    search: Search | None
    model: Copying
    recipients: _Recipients


class _Panel:
    """One stretch, with its donors in order of source, and then the pool."""

    def __init__(
        self, plan: Plan, stretch: Stretch, bins: Bins, sources: Sources, runtime: Runtime
    ) -> None:
        self.ploidy, self.sources = stretch.ploidy, sources
        self.alleles, owners = plan.genome.haplotypes(stretch), stretch.owners
        count, source_of = len(sources.names), sources.of_sample[owners]
        each = [np.flatnonzero(source_of == source) for source in range(count)]
        pool = [own[evenly(len(own), max(POOL_WORK // count, LEAST_POOL) // count)] for own in each]
        if plan.sparse:
            each = [own[evenly(len(own), SAMPLED)] for own in each]
        columns = np.concatenate([*each, *pool])
        self.owners, self.edges = owners[columns], np.cumsum([0, *map(len, each)])
        searched = np.setdiff1d(np.flatnonzero(source_of >= 0), columns[: self.edges[-1]])

        # A target's gaps stay: to fill them from the donors would only make up evidence. They are
        # filled just for the search, which they would throw off.
        gappy = (self.alleles.min(axis=0) < 0) & (source_of < 0)
        kept = self.alleles[:, gappy]
        if not len(searched):
            self.alleles[:, gappy] = 0
        if self.alleles.min() < 0:
            self._fill_gaps(plan, stretch, runtime)
        self.search, cuts = None, None
        if len(searched):
            index = index_of(self.alleles, searched, (), window_for(plan.fit, stretch))
            self.search, cuts = Search.of(index, owners, source_of, runtime), index.starts
        self.alleles[:, gappy] = kept
        donors, places = self.alleles.take(columns, axis=1), places_of(stretch.morgans)
        self.windows = cut_windows(donors, places, bins, plan.fit.ne, cuts)

    def _fill_gaps(self, plan: Plan, stretch: Stretch, runtime: Runtime) -> None:
        from finedeme.painting.linked.imputing import fill_gaps  # compiled only if needed

        genome = plan.genome
        if plan.sparse:
            genome = replace(genome, design=genome.design.thinned(IMPUTING_DONORS))
        fill_gaps(genome, self.alleles, stretch.owners, stretch.morgans, plan.fit, runtime)

    def recipients(self, pairs: Pairs) -> _Recipients:
        """Spare lanes repeat the last pair."""
        lanes = np.minimum(np.arange(BATCH), len(pairs.samples) - 1)
        samples, sources = pairs.samples[lanes], self.sources
        firsts = (np.cumsum(self.ploidy) - self.ploidy)[samples]
        haplotypes = np.ascontiguousarray(firsts + pairs.copies(self.ploidy)[:, lanes])
        alleles = np.stack([self.alleles.take(copy, axis=1) for copy in haplotypes])
        barred = np.zeros((len(self.owners), BATCH), bool)
        if pairs.donors:
            donors = sources.donors
            out = left_out(samples, donors, sources.of_sample[donors], len(sources.names))
            barred = (out[:, sources.of_sample[self.owners]] == self.owners).T
        return _Recipients(haplotypes, alleles, barred)


class Likelihoods:
    """Bins x 2 haplotypes x sources x BATCH logs, for each stretch and batch of pairs.

    They stay on the disk where there is a folder for resumable work, and else in memory.
    """

    def __init__(
        self, plan: Plan, sources: Sources, batches: list[Pairs], runtime: Runtime
    ) -> None:
        self._plan, self._sources, self._batches, self._runtime = plan, sources, batches, runtime
        self._held: dict[str, Array] = {}
        self.bins = [Bins.of(places_of(s.morgans), plan.fit.ne) for s in plan.genome.stretches]
        self._model = runtime.restore("copying", Copying)

    @property
    def model(self) -> Copying:
        assert self._model is not None, "it is fitted by `compute`"
        return self._model

    def of_batch(self, batch: int) -> list[Array]:
        found = (self._find(stretch, batch) for stretch in range(len(self.bins)))
        return [logs for logs in found if logs is not None]

    def _find(self, stretch: int, batch: int) -> Array | None:
        name = f"likelihoods.{stretch}.{batch}"
        return self._held[name] if name in self._held else self._runtime.restore(name, np.ndarray)

    def compute(self) -> None:
        runtime, stretches = self._runtime, self._plan.genome.stretches
        longest_first = sorted(range(len(stretches)), key=lambda s: -len(self.bins[s].places))
        order = [(s, batch) for s in longest_first for batch in range(len(self._batches))]
        work = [stretches[stretch].sites for stretch, _ in order]
        done = next((n for n, piece in enumerate(order) if self._find(*piece) is None), len(order))
        if done:
            runtime.say(f"Resuming after {done} of {len(order)} pieces of painting.")
        bar = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
        with runtime.progress(
            "Painting", sum(work), initial=sum(work[:done]), bar_format=bar
        ) as shown:
            for number, logs in enumerate(runtime.map(_paint, self._pieces(order[done:])), done):
                name = "likelihoods.{}.{}".format(*order[number])
                runtime.save(name, logs)
                if runtime.work is None:
                    self._held[name] = logs
                shown.update(work[number])

    def _pieces(self, order: list[tuple[int, int]]) -> Iterator[_Piece]:
        plan, runtime, loaded = self._plan, self._runtime, None
        for stretch, batch in order:
            if stretch != loaded:
                loaded, bins = stretch, self.bins[stretch]
                panel = _Panel(plan, plan.genome.stretches[stretch], bins, self._sources, runtime)
                windows = tuple(runtime.share("windows", array) for array in panel.windows)
            if self._model is None:
                self._model = _fit(panel, next(p for p in self._batches if p.donors), plan)
                runtime.save("copying", self.model)
            recipients = panel.recipients(self._batches[batch])
            yield _Piece(windows, panel.edges, panel.search, self.model, recipients)


def _sweep(
    windows: Windows, edges: Ints, model: Copying, alleles: Ints, barred: Bools, step: int,
    matches: Matches | None = None,
) -> tuple[Floats, Floats]:  # fmt: skip
    """The kernel's `totals`, and its `ratios` as bins x sources x BATCH."""
    count = len(edges) - 1
    matches = matches or Matches.none(len(alleles), count)
    batch = kernels.Batch(
        alleles=alleles,
        barred=np.packbits(barred, bitorder="little").view(f"<u{BATCH // 8}"),
        priors=batch_rows(count + 1, np.float32),
        forward=batch_rows(edges[-1] + count * (len(barred) - edges[-1]), np.float32),
        emissions=batch_rows(MOST_STRINGS, np.float32),
        recipient=batch_rows(2 * MOST_SITES, np.float32),
        sums=batch_rows(3 * count, np.float32),
        matched=batch_rows((count + 1) * matches.slots, np.float32),
    )
    batch.priors[:] = 1 / np.add.reduceat(~barred, edges, dtype=np.int64)
    totals = batch_rows(len(windows.bins), np.float32)
    ratios = batch_rows((windows.bins[-1] + 1) * count, np.float32)
    kernels.sweep(windows, matches, edges, model, batch, step, totals, ratios)
    return totals, ratios.reshape(-1, count, BATCH)


def _paint(piece: _Piece) -> Array:
    """A bin's likelihood is the geometric mean of those given what lies to its left and right."""
    windows = Windows(*(array.get() for array in piece.windows))
    logs, (both, copies, barred) = [], piece.recipients
    for haplotypes, alleles in zip(both, copies, strict=True):
        matches = piece.search.find(haplotypes) if piece.search else None
        ways = [
            _sweep(windows, piece.edges, piece.model, alleles, barred, step, matches)[1]
            for step in (1, -1)
        ]
        logs.append(np.log(ways[0] * ways[1]) / 2)
    return np.stack(logs, axis=1).astype(np.float16)


def _fit(panel: _Panel, donors: Pairs, plan: Plan) -> Copying:
    """By maximum likelihood on some donors, one parameter at a time. Given values are kept."""
    windows = panel.windows.middle(FITTED_WINDOWS)
    (haplotypes, _), (alleles, _), barred = panel.recipients(donors)
    matches = panel.search.find(haplotypes) if panel.search else None
    typed = np.count_nonzero(alleles[windows.starts[0] : windows.starts[-1]] >= 0)
    ne, mu, fitted = plan.fit.ne, plan.fit.mu, plan.details["fitted"]
    at = np.log([ne, max(mu, 1e-3) if "mu" in fitted else mu, 0.1, 4 * ne])
    lowest, highest = np.log(
        [[ne / 10, MU_RANGE[0], 1e-3, ne], [10 * ne, MU_RANGE[1], 0.5, 100 * ne]]
    )

    def score(logs: Floats) -> float:
        model = Copying(*np.exp(logs).tolist())
        totals, _ = _sweep(windows, panel.edges, model, alleles, barred, 1, matches)
        return float(np.log(totals).sum(dtype=float) + typed * np.log1p(-model.mu))

    free = [axis for axis, name in enumerate(Copying._fields) if axis > 1 or name in fitted]
    for axis in free * _ROUNDS:
        probe = _PROBE * (np.arange(len(at)) == axis)
        below, centre, above = score(at - probe), score(at), score(at + probe)
        step = (above - below) / 2 / max(2 * centre - above - below, 1e-9)
        step = _PROBE * np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)
        at[axis] = np.clip(at[axis] + step, lowest[axis], highest[axis])
    # Rounded, so that processors whose last digits differ agree on the model.
    return Copying(*(float(f"{value:.3g}") for value in np.exp(at)))
