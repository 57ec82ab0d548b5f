"""`run` on a small simulation, whose truth is known."""

from pathlib import Path
from typing import Unpack

from finedeme.simulation import simulate, write_vcf
from finedeme.storage.files import FilePath, atomic_write
from finedeme.workflow import keywords
from finedeme.workflow.api import run
from finedeme.workflow.folder import Folder, Stage
from finedeme.workflow.result import Result

INPUTS = ("demo.vcf", "demo-labels.tsv")


def demo(out: FilePath, **options: Unpack[keywords.Running]) -> Result:
    """Four demes of 25 diploids. Their VCF and labels stay in `out`, for trying other commands."""
    genotypes, labels = (Path(out, name) for name in INPUTS)
    folder = Folder(out, job="demo")
    with folder.locked():
        folder.claim([Stage("inputs", {}, INPUTS)], [], bool(options.get("overwrite")))
        if not (genotypes.exists() and labels.exists()):
            simulation = simulate(drift=0.7)
            write_vcf(genotypes, simulation.chromosomes)
            with atomic_write(labels) as file:
                file.write("sample\tpopulation\n")
                file.writelines(f"{name}\t{deme}\n" for name, deme in simulation.labels.items())
    return run(genotypes, out, labels=labels, **options)
