"""What reading gives: the genotypes, their maps and donor panel, and the model that suits them."""

from collections.abc import Sequence
from typing import NamedTuple

from finedeme.data.arrays import Bools, Floats
from finedeme.io.genotypes.store import Genotypes
from finedeme.io.loci import Loci, indices
from finedeme.io.sites import Sites
from finedeme.io.text.donors import DonorPanel
from finedeme.io.text.maps import Track


class Study(NamedTuple):
    model: str
    """"linked", "unlinked" or "rad"."""
    reason: str
    source: Genotypes | Loci
    """`Genotypes` if the data are phased along chromosomes."""
    tracks: Sequence[Track] = ()
    panel: DonorPanel | None = None
    left_out: tuple[str, ...] = ()
    """What reading dropped, as phrases that follow "left out"."""
    depths: Floats | None = None
    """Each sample's mean read depth, where the files give depths."""
    unread: tuple[str, ...] = ()
    """The chromosomes of the input that were not asked for."""

    @property
    def names(self) -> tuple[str, ...]:
        return self.source.names

    @property
    def sites(self) -> Sites:
        """A row for each site or RAD locus, in the order of `loci`."""
        sites = self.source.sites
        return Sites.unplaced(len(self.source)) if sites is None else sites

    @property
    def genotypes(self) -> Genotypes | None:
        return self.source if isinstance(self.source, Genotypes) else None

    def loci(self) -> Loci:
        return self.source if isinstance(self.source, Loci) else self.source.as_loci()

    def with_samples(self, names: Sequence[str]) -> "Study":
        depths = None if self.depths is None else self.depths[indices(self.names, names)]
        return self._replace(source=self.source.select(names), depths=depths)

    def with_sites(self, kept: Bools) -> "Study":
        """Only the `sites` that are marked. No genotypes are copied, except those of RAD loci."""
        if len(kept) != len(self.source):
            raise ValueError(f"{len(kept)} marks for {len(self.source)} sites")
        return self if kept.all() else self._replace(source=self.source.with_sites(kept))
