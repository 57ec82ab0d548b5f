"""Placing new samples in known populations, or in none."""

from collections.abc import Collection, Mapping

import numpy as np
from scipy.special import softmax

from finedeme.admixture.profiles import fits
from finedeme.admixture.profiles.alleles import allele_residuals
from finedeme.admixture.profiles.residuals import Residuals, Scatter
from finedeme.admixture.sources import ALIKE, Sources, usable_donors
from finedeme.data.ancestry import Assignment
from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.data.quality import Quality
from finedeme.execution.runtime import Runtime
from finedeme.io.genotypes.haplotypes import heterozygous, split_copies
from finedeme.io.loci import Loci, indices
from finedeme.io.study import Study
from finedeme.io.text.donors import DonorPanel
from finedeme.options.painting import PaintOptions

PAINTED_MEMBERS = 100
"""Of each population, to show how its members' paintings vary."""
STRANGER_ODDS = 5
"""The Bayes factor at which a sample that lies toward other populations is a stranger. It costs
about 2% of true members where populations barely differ, and fewer the more they do."""
FAR_OFF = 0.002
"""The p-value below which a sample is a stranger, in whatever direction it lies."""
_NOTHING = 1e-12


def assign_samples(
    study: Study,
    members: Mapping[str, str],
    unphased: Collection[str],
    options: PaintOptions,
    runtime: Runtime,
) -> Assignment:
    """Every sample that is not among `members` is new. Those in `unphased` are not painted."""
    options.check_model(study.model, study.reason)
    study, sources, notes = usable_donors(study, Sources.of(study.names, members), runtime)
    targets, loci = sources.targets, study.loci()
    alleles = allele_residuals(loci, sources, runtime)
    typed, unlike = _count_calls(loci)
    rate = unlike / np.maximum(typed, 1)
    painted: Bools = np.zeros(len(targets), bool)
    if study.model == "linked" and len(sources.names) > 1:
        painted = ~np.isin([study.names[target] for target in targets], list(unphased))
        for measure in (typed, rate):
            painted &= measure[targets] >= ALIKE * np.median(measure[sources.donors])

    tests = [(alleles, Scatter.of(alleles))]
    if painted.any():
        haplotypes = _painted_residuals(study, members, sources, painted, options, runtime)
        tests.append((haplotypes, Scatter.of(haplotypes)))
    probabilities = np.full((len(targets), len(sources.names)), 1 / len(sources.names))
    p_values, fitting = np.full(len(targets), np.nan), np.zeros(len(targets), bool)
    for target, rank in enumerate(np.cumsum(painted) - 1):
        numbers = (target, rank) if painted[target] else (target,)
        each = [
            (found.of_target(n), scatter)
            for (found, scatter), n in zip(tests, numbers, strict=False)
        ]
        if len(each[0][0].errors) > 1:
            probabilities[target] = softmax(fits.log_likelihoods(*each[-1]))
            best = int(probabilities[target].argmax())
            tested = [fits.membership(*test, best) for test in each]
            p_values[target] = min(len(tested) * min(test.p_value for test in tested), 1)
            fitting[target] = p_values[target] >= FAR_OFF and tested[-1].odds < STRANGER_ODDS
    return Assignment(
        names=tuple(study.names[target] for target in targets),
        populations=sources.names,
        members=tuple(sources.sizes.tolist()),
        probabilities=probabilities,
        p_values=p_values,
        fits=fitting,
        typed=typed[targets],
        by_haplotypes=painted,
        sites=len(loci),
        notes=notes,
    )


def _count_calls(loci: Loci) -> Ints:
    """Each sample's typed loci, and its heterozygous ones."""
    counts = np.zeros((2, len(loci.names)), np.int64)
    for piece in loci.pieces:
        calls = piece.read()
        counts[0] += np.count_nonzero(np.maximum.reduce(split_copies(calls)) >= 0, axis=0)
        counts[1] += np.count_nonzero(heterozygous(calls), axis=0)
    return counts


def _painted_residuals(
    study: Study,
    members: Mapping[str, str],
    sources: Sources,
    painted: Bools,
    options: PaintOptions,
    runtime: Runtime,
) -> Residuals:
    """From the length that is copied from each population, in each of the painter's blocks."""
    from finedeme.painting.paint import paint

    new, old = sources.targets[painted], sources.some_donors(PAINTED_MEMBERS)
    recipients = frozenset(study.names[sample] for sample in (*new, *old))
    used = [name for name in study.names if name in members or name in recipients]
    chosen = study.with_samples(used)._replace(panel=DonorPanel(members, recipients))
    matrix = paint(chosen, Quality(), options, runtime)
    assert matrix.blocks is not None and matrix.donors is not None
    columns = indices(matrix.donors, sources.names)
    rows = (indices(matrix.names, [study.names[sample] for sample in who]) for who in (new, old))
    lengths = [matrix.blocks.rows(each, columns).astype(float) for each in rows]
    sizes = lengths[1].sum(axis=2).mean(axis=1)
    on_logs = [_as_logs(each, sizes) for each in lengths]
    return Residuals.of(on_logs[0], on_logs[1], sources.of_sample[old], sizes)


def _as_logs(lengths: Floats, sizes: Floats) -> Floats:
    """Blocks' values whose mean is the log of the whole share, and whose scatter is its error.

    A few long shared haplotypes skew the shares themselves.
    """
    shares = lengths / lengths.sum(axis=2, keepdims=True).clip(_NOTHING)
    whole = np.average(shares, axis=0, weights=sizes).clip(_NOTHING)
    return np.log(whole) + shares / whole - 1
