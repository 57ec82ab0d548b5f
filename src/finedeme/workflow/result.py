"""What `cluster`, `run` and `load` return."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from finedeme.clustering.result import Clustering, Draws, Tree
from finedeme.data.arrays import Floats, Ints
from finedeme.data.coancestry import Coancestry
from finedeme.data.diversity import Diversity
from finedeme.data.evidence import Evidence
from finedeme.io.text.newick import format_newick
from finedeme.io.text.samples import population_id
from finedeme.quality.technical import Followed, followed


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The populations, with the coancestry that they were found in."""

    coancestry: Coancestry
    clustering: Clustering
    groups: dict[str, str] = field(default_factory=dict)
    """The known groups that were given as `labels`, by sample."""
    provenance: dict[str, Any] = field(default_factory=dict)
    """`inputs`, `versions` and `timings`, as in summary.json."""
    folder: Path | None = None
    coordinates: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The latitude and longitude that were given as `coordinates`, by sample."""
    diversity: Diversity | None = None
    """Fst, heterozygosity and Fis; None where the genotypes were not at hand."""

    def __repr__(self) -> str:
        return f"Result(n={len(self.names)}, k={self.k}, converged={self.converged})"

    @property
    def names(self) -> tuple[str, ...]:
        return self.clustering.names

    @property
    def labels(self) -> Ints:
        """Each sample's population, numbered from 0."""
        return self.clustering.labels

    @property
    def assignments(self) -> dict[str, str]:
        """Each sample's population, as assignments.tsv calls it."""
        return dict(zip(self.names, map(population_id, self.labels.tolist()), strict=True))

    @property
    def k(self) -> int:
        return self.clustering.k

    @property
    def converged(self) -> bool:
        return self.clustering.converged

    @property
    def interrupted(self) -> bool:
        """Whether Ctrl-C ended the sampling."""
        return self.clustering.diagnostics.get("stopped") == "interrupted"

    @property
    def running(self) -> bool:
        """Whether this is the provisional result of a run that had not yet ended."""
        return self.clustering.diagnostics.get("stopped") == "running"

    @property
    def profile_score(self) -> float:
        return self.clustering.profile_score

    @property
    def certainty(self) -> Floats:
        return self.clustering.certainty

    @property
    def coincidence(self) -> Floats:
        return self.clustering.coincidence

    @property
    def draws(self) -> Draws:
        return self.clustering.draws

    @property
    def tree(self) -> Tree:
        return self.clustering.tree

    @property
    def evidence(self) -> Evidence | None:
        """The test behind each fork of the tree; None where one c was used."""
        return self.clustering.evidence

    @cached_property
    def followed(self) -> tuple[Followed, ...]:
        """The populations that follow a technical measure, and so may be batches."""
        totals = {"total_chunks": self.coancestry.counts.sum(axis=1)}
        return followed(self.labels, self.coancestry.quality, totals)

    def newick(self, *, individuals: bool = False) -> str:
        """The tree with its support, over populations or over individuals."""
        members = [[] if individuals else [population_id(a)] for a in range(self.k)]
        if individuals:
            for name, population in zip(self.names, self.labels, strict=True):
                members[population].append(name)
        return format_newick(members, self.tree.merges, self.tree.support, self.tree.outside)
