"""Local ancestry, from the likelihoods to calls, profiles and the curves for dating."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from finedeme.admixture import jackknife
from finedeme.admixture.local import dating
from finedeme.admixture.local.calibration import Calibration, Segments, calibrate
from finedeme.admixture.local.calls import Calls, by_chromosome, join_tracts
from finedeme.admixture.local.likelihoods import Likelihoods, Pairs, pair_up
from finedeme.admixture.local.tract_kernels import RATE, SWITCH
from finedeme.admixture.local.tracts import Chains
from finedeme.admixture.local.windows import Bins
from finedeme.admixture.profiles.residuals import Residuals
from finedeme.admixture.sources import Sources
from finedeme.data.ancestry import ChromosomeAncestry, Date, Estimates, LocalAncestry, Tracts
from finedeme.data.arrays import Array, Floats, Ints
from finedeme.data.coancestry import CopyingModel
from finedeme.execution.resources import check_room
from finedeme.execution.runtime import Runtime, Shared
from finedeme.painting.linked.plan import Plan
from finedeme.painting.linked.vectors import BATCH

TESTED_DONORS = 16
"""Of each source, painted as targets are, to show what no admixture looks like."""


class _Genome(NamedTuple):
    """What every batch shares. The lists have an item for each stretch."""

    bins: list[Bins]
    blocks: list[Ints]
    """Each bin's."""
    grids: list[dating.Grid]
    ploidy: list[Ints]
    calibration: Calibration


class _Task(NamedTuple):
    genome: _Genome
    pairs: Pairs
    logs: list[Shared]

    def chains(self) -> Chains:
        return Chains([each.get() for each in self.logs], self.genome.bins, self.genome.calibration)


class _Fitted(NamedTuple):
    """The last axis of each array is the pairs."""

    parameters: Floats
    shares: Floats
    """Sources: the posterior mean over the sites."""
    unlike: Floats
    """Blocks x 2: the diploid sites whose two ancestries differ, and all of them."""
    calls: list[Calls]


class Inferred(NamedTuple):
    local: LocalAncestry
    copying_model: CopyingModel
    residuals: Residuals
    shares: Floats
    """Targets x sources: the posterior mean over the sites."""
    recovered: Floats
    """Sources x sources: the mean profile of each one's donors."""
    heterozygosity: Estimates
    products: Floats
    """Blocks x lags x targets, for dating."""
    background: list[Floats]
    """The same for each source's donors."""
    grids: list[dating.Grid]

    def dates(self, groups: Sequence[str], group_of: Ints, shares: Floats) -> tuple[Date, ...]:
        """`shares` is groups x sources."""
        counts = dating.count_pairs(self.grids)
        lengths = np.concatenate([grid.lengths for grid in self.grids])
        each = (
            dating.Products.of(self.products[..., group_of == n], self.background, shares[n])
            for n in range(len(groups))
        )
        return tuple(
            dating.fit_date(*pair, counts, lengths) for pair in zip(groups, each, strict=True)
        )


def infer(plan: Plan, sources: Sources, probabilities: bool, runtime: Runtime) -> Inferred:
    stretches, targets = plan.genome.stretches, sources.targets
    ploidy = [stretch.ploidy for stretch in stretches]
    tested = sources.some_donors(TESTED_DONORS)
    of_donors = pair_up(tested, np.max(ploidy, axis=0), donors=True)
    batches = [*of_donors, *pair_up(targets, np.max(ploidy, axis=0), donors=False)]
    likelihoods = Likelihoods(plan, sources, batches, runtime.within("likelihoods"))
    bins = likelihoods.bins
    check_room(_memory(plan, sources, bins, probabilities, runtime.threads))
    likelihoods.compute()

    calibration = calibrate(
        [
            Segments.of(logs, each, sources.of_sample[pairs.samples])
            for number, pairs in enumerate(of_donors)
            for logs, each in zip(likelihoods.of_batch(number), bins, strict=True)
        ]
    )
    edges = np.cumsum([0, *(stretch.sites for stretch in stretches)])
    blocks = [
        jackknife.blocks_of(at + b.starts[:-1], edges[-1])
        for at, b in zip(edges, bins, strict=False)
    ]
    grids = [dating.Grid(*pair) for pair in zip(bins, blocks, strict=True)]
    genome = _Genome(bins, blocks, grids, ploidy, calibration)

    def tasks(first: int = 0) -> Iterator[_Task]:
        for number, pairs in enumerate(batches[first:], first):
            logs = [runtime.share("logs", each) for each in likelihoods.of_batch(number)]
            yield _Task(genome, pairs, logs)

    def by_sample(parts: Sequence[Floats], samples: Ints) -> Floats:
        """The mean over each sample's pairs, from the values of the last batches."""
        owners = np.concatenate([pairs.samples for pairs in batches[-len(parts) :]])
        return _means(np.concatenate(parts, axis=-1), owners)[..., samples]

    fits = list(runtime.map(_fit, ((task, probabilities) for task in tasks(len(of_donors)))))
    parameters = by_sample([fit.parameters for fit in fits], targets)
    rate, switch = np.median(parameters[[RATE, SWITCH]], axis=1).tolist()
    compared = runtime.map(_compare, ((task, rate, switch) for task in tasks()))
    profiles, products = zip(*compared, strict=True)
    sizes = np.bincount(
        np.concatenate(blocks), np.concatenate([b.sites for b in bins]), jackknife.BLOCKS
    )
    each = (by_sample(profiles, who).swapaxes(1, 2) for who in (targets, tested))
    shares, donors = (sums / np.maximum(sizes, 1)[:, None, None] for sums in each)

    painted: list[tuple[ChromosomeAncestry, Tracts]] = []
    for number, stretch in enumerate(stretches):
        calls = [fit.calls[number] for fit in fits]
        painted += by_chromosome(stretch, bins[number], calls, targets, len(painted))
    chromosomes, tracts = zip(*painted, strict=True)
    assumed = "assumed_cm_per_mb" in plan.details
    own = sources.of_sample[tested]
    return Inferred(
        local=LocalAncestry(chromosomes, join_tracts(tracts), parameters[SWITCH], assumed),
        copying_model=CopyingModel("linked", likelihoods.model.ne, likelihoods.model.mu),
        residuals=Residuals.of(shares, donors, own, sizes),
        shares=by_sample([fit.shares for fit in fits], targets).T,
        recovered=_means(np.average(donors, axis=0, weights=sizes).T, own).T,
        heterozygosity=_heterozygosity(
            *by_sample([f.unlike for f in fits], targets).swapaxes(0, 1)
        ),
        products=by_sample(products, targets),
        background=[by_sample(products, tested[own == k]) for k in range(len(sources.names))],
        grids=grids,
    )


def _memory(
    plan: Plan, sources: Sources, bins: list[Bins], probabilities: bool, threads: int
) -> int:
    """About how many bytes are needed at the peak."""
    count, rows = len(sources.names), [len(each.places) for each in bins]
    alleles = 4 * max(s.sites * int(s.ploidy.sum()) for s in plan.genome.stretches)
    chains = 4 * BATCH * (max(rows) * count**2 + 8 * sum(rows) * count)
    calls = 2 * len(sources.targets) * sum(rows) * (4 + 2 * count * probabilities)
    return max(alleles, threads * chains + calls)


def _means(values: Floats, groups: Ints) -> Floats:
    """Along the last axis. A group with no member gets 0."""
    sums = np.zeros((groups.max() + 1, *values.shape[:-1]))
    np.add.at(sums, groups, np.moveaxis(values, -1, 0))
    return np.moveaxis(sums, 0, -1) / np.maximum(np.bincount(groups), 1)


def _add_blocks(sums: Floats, values: Array, bins: Bins, blocks: Ints) -> None:
    """Add up bins x anything, weighted by their sites."""
    numbers, starts = np.unique(blocks, return_index=True)
    sites = bins.sites.astype(np.float32)
    for number, rows in zip(numbers, map(slice, starts, [*starts[1:], None]), strict=True):
        sums[number] += np.tensordot(sites[rows], values[rows], 1)


def _fit(item: tuple[_Task, bool]) -> _Fitted:
    task, probabilities = item
    genome, pairs, chains = task.genome, task.pairs, task.chains()
    used = slice(len(pairs.samples))
    parameters = chains.fit()
    unlike, calls = np.zeros((jackknife.BLOCKS, 2, len(pairs.samples))), []
    sums = np.zeros((jackknife.BLOCKS, 2, chains.count, BATCH))
    for number, posterior in enumerate(chains.posteriors(parameters)):
        ploidy = genome.ploidy[number]
        calls.append(Calls.of(posterior.ancestries, pairs, ploidy, probabilities))
        both = np.stack(np.broadcast_arrays(posterior.unlike[:, used], np.float32(1)), axis=1)
        diploid = ploidy[pairs.samples] > 1
        _add_blocks(unlike, both * diploid, genome.bins[number], genome.blocks[number])
        _add_blocks(sums, posterior.ancestries, genome.bins[number], genome.blocks[number])
    shares = sums.sum(axis=(0, 1)) / (2 * sum(bins.starts[-1] for bins in genome.bins))
    return _Fitted(parameters[:, used], shares[:, used], unlike, calls)


def _compare(item: tuple[_Task, float, float]) -> tuple[Floats, Floats]:
    """Each block's sites of each ancestry, and its sums for dating, under one prior for everyone.

    A sample's own fitted shares would feed back into its calls, and hide their errors.
    """
    task, rate, switch = item
    genome, chains = task.genome, task.chains()
    sums = np.zeros((jackknife.BLOCKS, 2, chains.count, BATCH))
    even, used = chains.even(rate, switch), slice(len(task.pairs.samples))
    for number, posterior in enumerate(chains.posteriors(even)):
        _add_blocks(sums, posterior.ancestries, genome.bins[number], genome.blocks[number])
    products = dating.sum_products(genome.grids, list(chains.one_sided(even)))
    return sums.mean(axis=1)[..., used], products[..., used]


def _heterozygosity(unlike: Floats, sites: Floats) -> Estimates:
    value, errors = jackknife.ratio(unlike, sites)
    half = jackknife.margin(np.square(errors).sum(axis=0), np.count_nonzero(sites, axis=0))
    return jackknife.shares(np.where(sites.any(axis=0), value, np.nan), half)
