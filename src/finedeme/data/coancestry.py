"""The coancestry matrix: what every painter gives and the clustering takes."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

from finedeme.data.arrays import Floats, MaybeSparse
from finedeme.data.blocks import Blocks
from finedeme.data.quality import Quality, RelatedPair


class CopyingModel(NamedTuple):
    """The model that painted, with its parameters as fitted or given."""

    kind: str  # "linked", "unlinked" or "rad"
    ne: float | None = None
    mu: float | None = None


@dataclass(frozen=True)
class Origin:
    """The files and options that a painting came from, so that its genotypes can be read again."""

    inputs: tuple[str, ...]
    options: dict[str, Any]
    hashes: dict[str, str]
    """The SHA-256 of every file that was read, by its absolute path."""


@dataclass(frozen=True, eq=False)
class Coancestry:
    """Expected chunks that each recipient (row) copies from each donor (column)."""

    names: tuple[str, ...]
    counts: MaybeSparse
    """A NumPy array; or, where `sparse`, a `scipy.sparse.csr_array`, as `lengths` then is."""
    c: float | None = None
    """How much more the counts vary than a multinomial would; None where unknown."""
    donors: tuple[str, ...] | None = None
    """The columns' names where they are fixed donor groups; None where they are `names`."""
    lengths: MaybeSparse | None = None
    """Expected cM copied, from the linked model."""
    details: dict[str, Any] = field(default_factory=dict)
    """How the matrix was made (`model`, `ne`, `mu`, `sites` ...), as JSON values."""
    copying_model: CopyingModel | None = None
    quality: Quality = field(default_factory=Quality)
    blocks: Blocks | None = None
    """None for a matrix that was read from text."""
    origin: Origin | None = None
    """None unless it was painted from files."""

    @property
    def sparse(self) -> bool:
        """Whether each row holds its strong donors and only a sample of its weak ones."""
        return hasattr(self.counts, "indptr")

    def dense(self) -> "Coancestry":
        """The same with NumPy arrays, which take 8 bytes a cell."""
        if not self.sparse:
            return self
        both: list[Any] = [self.counts, self.lengths]
        counts, lengths = (None if part is None else part.astype(float).toarray() for part in both)
        return replace(self, counts=cast(Floats, counts), lengths=lengths)

    @property
    def missingness(self) -> Floats | None:
        """Each sample's share of missing calls."""
        return self.quality.measures.get("missingness")

    @property
    def set_aside(self) -> dict[str, str]:
        """Samples left out, each with the reason."""
        return self.quality.set_aside

    @property
    def related(self) -> tuple[RelatedPair, ...]:
        return self.quality.related
