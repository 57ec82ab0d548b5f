"""The demo's inputs: a small simulation, whose truth is known."""

from pathlib import Path

from finedeme.simulation import simulate, write_vcf
from finedeme.storage.files import FilePath, atomic_write
from finedeme.storage.folder import Folder
from finedeme.storage.stages import Stage, claimed

INPUTS = ("demo.vcf", "demo-labels.tsv")


def demo_inputs(out: FilePath, *, overwrite: bool) -> tuple[Path, Path]:
    """Four demes of 25 diploids. Their VCF and labels stay in `out`, for trying other commands."""
    genotypes, labels = (Path(out, name) for name in INPUTS)
    stages = [Stage("inputs", {}, INPUTS)]
    with claimed(Folder(out, job="demo"), stages, [], overwrite=overwrite, say=print) as claim:
        if not (claim.done("inputs") and genotypes.exists() and labels.exists()):
            simulation = simulate(drift=0.7)
            with claim.staging("inputs") as place:
                write_vcf(place / genotypes.name, simulation.chromosomes)
                with atomic_write(place / labels.name) as file:
                    file.write("sample\tpopulation\n")
                    file.writelines(f"{n}\t{deme}\n" for n, deme in simulation.labels.items())
            claim.publish()
    return genotypes, labels
