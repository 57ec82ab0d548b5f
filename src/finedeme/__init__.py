"""Fine-scale population structure: chromosome painting and the fineSTRUCTURE model.

Each name loads on first use, so that importing the package costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from finedeme.version import __version__ as __version__

if TYPE_CHECKING:
    from finedeme.analysis.mixtures import Mixtures as Mixtures
    from finedeme.analysis.mixtures import mixtures as mixtures
    from finedeme.analysis.pca import Components as Components
    from finedeme.analysis.pca import pca as pca
    from finedeme.analysis.profiles import Distances as Distances
    from finedeme.analysis.profiles import distances as distances
    from finedeme.api import ancestry as ancestry
    from finedeme.api import assign as assign
    from finedeme.api import cluster as cluster
    from finedeme.api import merge as merge
    from finedeme.api import paint as paint
    from finedeme.api import paint_shard as paint_shard
    from finedeme.api import report as report
    from finedeme.api import run as run
    from finedeme.api import score as score
    from finedeme.clustering.result import Clustering as Clustering
    from finedeme.data.ancestry import Ancestry as Ancestry
    from finedeme.data.ancestry import Assignment as Assignment
    from finedeme.data.blocks import Blocks as Blocks
    from finedeme.data.coancestry import Coancestry as Coancestry
    from finedeme.data.coancestry import CopyingModel as CopyingModel
    from finedeme.data.diversity import Diversity as Diversity
    from finedeme.data.evidence import Evidence as Evidence
    from finedeme.data.quality import Quality as Quality
    from finedeme.errors import InputError as InputError
    from finedeme.io.genotypes.haplotypes import Haplotypes as Haplotypes
    from finedeme.io.text.matrix import read_matrix as read_matrix
    from finedeme.plotting.plots import plot_coancestry as plot_coancestry
    from finedeme.plotting.plots import plot_coincidence as plot_coincidence
    from finedeme.plotting.plots import plot_distances as plot_distances
    from finedeme.plotting.plots import plot_map as plot_map
    from finedeme.plotting.plots import plot_pca as plot_pca
    from finedeme.plotting.plots import plot_tree as plot_tree
    from finedeme.workflow.result import Result as Result
    from finedeme.workflow.store import load as load
    from finedeme.workflow.store import load_matrix as load_matrix

_EXPORTS = {
    "analysis.mixtures": "Mixtures mixtures",
    "analysis.pca": "Components pca",
    "analysis.profiles": "Distances distances",
    "api": "ancestry assign cluster merge paint paint_shard report run score",
    "clustering.result": "Clustering",
    "data.ancestry": "Ancestry Assignment",
    "data.blocks": "Blocks",
    "data.coancestry": "Coancestry CopyingModel",
    "data.diversity": "Diversity",
    "data.evidence": "Evidence",
    "data.quality": "Quality",
    "errors": "InputError",
    "io.genotypes.haplotypes": "Haplotypes",
    "io.text.matrix": "read_matrix",
    "plotting.plots": "plot_coancestry plot_coincidence plot_distances plot_map plot_pca plot_tree",
    "workflow.result": "Result",
    "workflow.store": "load load_matrix",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'finedeme' has no attribute {name!r}")
    return getattr(import_module(f"finedeme.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
