"""What reading gives: the genotypes, their maps and donor panel, and the model that suits them."""

from collections.abc import Sequence
from typing import NamedTuple

from finedeme.io.genotypes.store import Genotypes
from finedeme.io.loci import Loci
from finedeme.io.text.donors import DonorPanel
from finedeme.io.text.maps import Track


class Study(NamedTuple):
    model: str
    """"linked", "unlinked" or "rad"."""
    reason: str
    source: Genotypes | Loci
    tracks: Sequence[Track] = ()
    panel: DonorPanel | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return self.source.names

    @property
    def genotypes(self) -> Genotypes | None:
        return self.source if isinstance(self.source, Genotypes) else None

    def loci(self) -> Loci:
        return self.source if isinstance(self.source, Loci) else self.source.as_loci()

    def with_samples(self, names: Sequence[str]) -> "Study":
        return self._replace(source=self.source.select(names))
