"""One clustering of the whole study, from the runs of its groups."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from finedeme.clustering import fit
from finedeme.clustering.convergence import disputes, rhat_by_chain
from finedeme.clustering.model import Model, Sampling
from finedeme.clustering.posterior import Partition
from finedeme.clustering.result import Clustering, Draws, renumber
from finedeme.data.arrays import Ints
from finedeme.data.coancestry import Coancestry
from finedeme.evidence.nesting import Nesting

_AGREEMENTS = ("none", "one-chain", "pooled", "independent")
_STOPS = ("interrupted", "running", "max-time", "agreed")


class Whole:
    def __init__(self, coancestry: Coancestry, model: Model, sampling: Sampling, seed: int) -> None:
        self.coancestry, self.model, self.sampling, self.seed = coancestry, model, sampling, seed
        self.runs: list[Clustering] = []

    @staticmethod
    def stopped(runs: list[Clustering]) -> str:
        return min((run.diagnostics["stopped"] for run in runs), key=_STOPS.index, default="agreed")

    def _fit(self, labels: Ints, draws: Draws) -> Clustering:
        model = replace(self.model, k=None)  # an unfinished run has other numbers of populations
        found = fit.summarise(self.coancestry, model, draws, seed=self.seed, labels=labels)
        return replace(found, model=replace(found.model, k=self.model.k))

    def merge_into(self, k: int, nesting: Nesting) -> None:
        """As the tree would."""
        if len(nesting.groups) > k:
            numbers = nesting.compose(len(self.coancestry.names), 1, 0)[0]
            nothing = np.zeros((1, 1))
            found = self._fit(numbers, Draws(renumber(numbers)[None, None], *[nothing] * 3))
            cut = found.tree.cut(k)[found.labels]
            for label in range(k):
                nesting.join(np.unique(numbers[cut == label]).tolist())

    def summarise(
        self, nesting: Nesting, runs: list[Clustering], interrupted: bool = False
    ) -> Clustering:
        chains = self.sampling.chains
        count = min((run.draws.f.shape[1] for run in runs), default=self.sampling.draws)
        numbers, drawn = nesting.compose(len(self.coancestry.names), chains, count)
        if self.model.k is not None:
            _keep_every_population(numbers, drawn)
        heights = sum(
            (run.draws.log_posterior[:, :count] for run in runs), np.zeros((chains, count))
        )
        f, delta = (
            (values[:, :count] for values in runs[0].draws[2:]) if runs else (heights, heights)
        )
        found = self._fit(numbers, Draws(renumber(drawn), heights, f, delta))
        if not runs:
            partition = Partition.of(self.coancestry, found.labels, found.model, found.model.c or 1)
            values = partition.log_posterior(found.f, found.delta), found.f, found.delta
            found = replace(found, draws=Draws(found.draws.labels, *(heights + v for v in values)))
        diagnostics = self._diagnostics(runs, interrupted)
        diagnostics["rhat_by_chain"] = rhat_by_chain(found.draws.log_posterior)
        if diagnostics["stopped"] != "agreed":
            diagnostics |= disputes(found.draws, found.labels, found.names)
        return replace(found, converged=diagnostics["stopped"] == "agreed", diagnostics=diagnostics)

    def _diagnostics(self, runs: list[Clustering], interrupted: bool) -> dict[str, Any]:
        """The worst of any group. Where nothing was divided, there was nothing to disagree on."""
        each = [run.diagnostics for run in runs]

        def worst(key: str, choose: Callable[..., Any]) -> dict[str, float | None]:
            return {
                name: choose(
                    (v for one in each if (v := one[key].get(name)) is not None), default=None
                )
                for name in ("log_posterior", "k", "f", "delta")
            }

        best = "none" if not runs else "independent" if self.sampling.chains > 1 else "one-chain"
        agreements = [best, *(one["agreement"] for one in each), *["none"] * interrupted]
        return {
            "rhat": worst("rhat", max),
            "ess": worst("ess", min),
            "coincidence_gap": max((one["coincidence_gap"] or 0.0 for one in each), default=0.0),
            "agreement": min(agreements, key=_AGREEMENTS.index),
            "stopped": "interrupted" if interrupted else self.stopped(runs),
            "sweeps": sum(one["sweeps"] for one in each),
            "sampled_groups": len(runs),
        }


def _keep_every_population(numbers: Ints, drawn: Ints) -> None:
    """Under a fixed K, a population that a draw lacks gets its members back."""
    populations = np.unique(numbers)
    for row in drawn.reshape(-1, len(numbers)):
        while len(lost := np.setdiff1d(populations, row)):
            members = np.isin(numbers, lost)
            row[members] = numbers[members]
