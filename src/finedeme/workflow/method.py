"""Choosing between the nested analysis and the published procedure with one c."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from finedeme.clustering.checks import c_of
from finedeme.clustering.model import Model, Sampling
from finedeme.clustering.result import Clustering
from finedeme.data.coancestry import Coancestry
from finedeme.execution.runtime import Runtime
from finedeme.options.commands import Cluster
from finedeme.workflow import settings, sizes

if TYPE_CHECKING:
    from finedeme.io.study import Study


class Method(NamedTuple):
    model: Model
    sampling: Sampling
    seed: int
    nested: bool = False
    c_raised_from: float | None = None

    @classmethod
    def of(cls, matrix: Coancestry, options: Cluster, seed: int, runtime: Runtime) -> "Method":
        model = settings.model_for(options, matrix.names, list(matrix.set_aside))
        method = cls(model, settings.sampling_for(options, matrix.names), seed)
        if options.one_c or options.c is not None:
            if matrix.quality.held_out:
                runtime.say(
                    "At one c, relatives are clustered with the rest after all, so a population may"
                    " be a family. Painting with --drop-related leaves them out."
                )
            return method
        if matrix.blocks is not None or matrix.origin is not None:
            return method._replace(nested=True)

        from finedeme.evidence.scatter import raised_c

        own = c_of(matrix, model)
        runtime.say("A bare matrix is clustered at one c, and its divisions are not tested.")
        if (c := raised_c(matrix)) <= own:
            return method
        runtime.say(
            f"The matrix's c of {own:.3g} is too small for the scatter of its cells, and would"
            f" invent populations, so {c:.3g} is used. --one-c keeps the matrix's own."
        )
        return method._replace(model=replace(model, c=c), c_raised_from=own)

    def cluster(
        self,
        matrix: Coancestry,
        study: Callable[[], "Study"],
        runtime: Runtime,
        provisional: Callable[[Clustering], None] | None,
    ) -> Clustering:
        def noted(found: Clustering) -> Clustering:
            if self.c_raised_from is not None:
                found.diagnostics["c_raised_from"] = self.c_raised_from
            return found

        model, sampling, seed = self.model, self.sampling, self.seed
        show = None if provisional is None else lambda found: provisional(noted(found))
        if self.nested:
            from finedeme.evidence import nested

            return nested.cluster(
                matrix, model, sampling, seed=seed, runtime=runtime, study=study, provisional=show
            )
        from finedeme.clustering import fit

        if matrix.sparse:
            sizes.check_painting(len(matrix.names), None)
        dense = matrix.dense()
        return noted(
            fit.cluster(dense, model, sampling, seed=seed, runtime=runtime, provisional=show)
        )
