"""Reading files as a run does, and spelling out what was read."""

from finedeme.execution.runtime import Runtime
from finedeme.io.inputs import read_study, recognise_inputs
from finedeme.options.painting import PaintOptions


def study_of(*inputs, threads=1, **options):
    chosen = PaintOptions(**options)
    return read_study(recognise_inputs(inputs, chosen), chosen, Runtime(threads))


def spelled(study):
    """Sites x samples: the known alleles, sorted, such as `A/G`; their numbers if unspelled."""
    calls = [site for piece in study.loci().pieces for site in piece.read().tolist()]
    rows = []
    for site, alleles in zip(calls, study.sites.alleles.tolist(), strict=True):
        spell = alleles.split(",").__getitem__ if alleles else str
        rows.append(["/".join(sorted(spell(a) for a in call if a >= 0)) for call in site])
    return rows
