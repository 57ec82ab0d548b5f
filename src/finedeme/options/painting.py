"""The copying model's parameters."""

from dataclasses import dataclass

from finedeme.errors import InputError
from finedeme.options.checking import Checking
from finedeme.options.declare import Options, option
from finedeme.options.reading import Reading, Samples


@dataclass(frozen=True, kw_only=True, eq=False)
class Copying(Options):
    ne: float | None = option(
        None, "The rate of switching donors, per Morgan.  [default: fitted]", above=0
    )
    mu: float | None = option(
        None, "The chance that a copied allele differs.  [default: fitted]", least=1e-15, below=0.5
    )
    sparse: bool = option(
        False, "Paint from each haplotype's likely donors only.  [default: above 10,000 donors]"
    )
    exact: bool = option(False, "Paint from every donor, however many there are.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sparse and self.exact:
            raise InputError("--sparse cannot be given with --exact")

    def check_model(self, model: str, reason: str) -> None:
        if self.sparse and model != "linked":
            raise InputError(f"--sparse needs the linked model, but {reason}")


@dataclass(frozen=True, kw_only=True, eq=False)
class Painting(Copying):
    region_chunks: float | None = option(
        None,
        "Estimate c as ChromoPainter does, from regions of this many chunks."
        "  [default: 100, where the data suit that]",
        above=0,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sparse and self.region_chunks:
            raise InputError("--sparse cannot be given with --region-chunks")


@dataclass(frozen=True, kw_only=True, eq=False)
class PaintOptions(Painting, Checking, Reading, Samples):
    """All that a painting depends on, besides its inputs."""
