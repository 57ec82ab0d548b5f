"""Fine-scale population structure: chromosome painting and the fineSTRUCTURE model.

Each name loads on first use, so that importing the package costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from finedeme.version import __version__ as __version__

if TYPE_CHECKING:
    from finedeme.clustering.result import Clustering as Clustering
    from finedeme.data.coancestry import Coancestry as Coancestry
    from finedeme.errors import InputError as InputError
    from finedeme.io.genotypes.haplotypes import Haplotypes as Haplotypes
    from finedeme.io.text.matrix import read_matrix as read_matrix
    from finedeme.reporting.plots import plot_coancestry as plot_coancestry
    from finedeme.reporting.plots import plot_coincidence as plot_coincidence
    from finedeme.reporting.plots import plot_distances as plot_distances
    from finedeme.reporting.plots import plot_pca as plot_pca
    from finedeme.reporting.plots import plot_tree as plot_tree
    from finedeme.workflow.api import cluster as cluster
    from finedeme.workflow.api import paint as paint
    from finedeme.workflow.api import run as run
    from finedeme.workflow.api import score as score
    from finedeme.workflow.reports import report as report
    from finedeme.workflow.result import Result as Result
    from finedeme.workflow.shards import merge as merge
    from finedeme.workflow.shards import paint_shard as paint_shard
    from finedeme.workflow.store import load as load
    from finedeme.workflow.store import load_matrix as load_matrix

_EXPORTS = {
    "clustering.result": "Clustering",
    "data.coancestry": "Coancestry",
    "errors": "InputError",
    "io.genotypes.haplotypes": "Haplotypes",
    "io.text.matrix": "read_matrix",
    "workflow.api": "cluster paint run score",
    "workflow.reports": "report",
    "workflow.result": "Result",
    "workflow.shards": "merge paint_shard",
    "workflow.store": "load load_matrix",
    "reporting.plots": "plot_coancestry plot_coincidence plot_distances plot_pca plot_tree",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'finedeme' has no attribute {name!r}")
    return getattr(import_module(f"finedeme.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
