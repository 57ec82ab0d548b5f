"""Everything that a run needs in order to go on, and its stored form."""

from typing import Any, NamedTuple

import numpy as np

from finedeme.clustering.mcmc.chain import Chain
from finedeme.clustering.mcmc.jump import Atlas
from finedeme.clustering.mcmc.plan import Plan
from finedeme.clustering.mcmc.replicas import Aids, Replicas, Trace
from finedeme.data.arrays import Array
from finedeme.execution.runtime import Runtime

_NAME = "chains"


class Checkpoint(NamedTuple):
    plan: Plan
    chains: list[Chain]
    kept: list[Trace]

    def save(self, runtime: Runtime) -> None:
        groups: dict[str, dict[str, Any]] = {"plan": self.plan._asdict()}
        for number, (chain, kept) in enumerate(zip(self.chains, self.kept, strict=True)):
            groups[f"replicas{number}"] = vars(chain.replicas)
            groups[f"aids{number}"] = aids = chain.aids._asdict()
            groups[f"atlas{number}"] = aids.pop("atlas")._asdict()
            groups[f"best{number}"], groups[f"kept{number}"] = chain.best._asdict(), kept._asdict()
        arrays = {
            f"{of}.{key}": np.asarray(part)
            for of, group in groups.items()
            for key, part in group.items()
        }
        runtime.save(_NAME, arrays)

    @classmethod
    def restore(cls, runtime: Runtime, count: int) -> "Checkpoint | None":
        if (arrays := runtime.restore(_NAME, dict[str, Array])) is None:
            return None
        groups: dict[str, dict[str, Any]] = {}
        for name, part in arrays.items():
            of, key = name.split(".")
            groups.setdefault(of, {})[key] = part if part.ndim else part.item()
        chains = [
            Chain(
                Replicas(**groups[f"replicas{number}"]),
                Aids(**groups[f"aids{number}"], atlas=Atlas(**groups[f"atlas{number}"])),
                Trace(**groups[f"best{number}"]),
            )
            for number in range(count)
        ]
        kept = [Trace(**groups[f"kept{number}"]) for number in range(count)]
        return cls(Plan(**groups["plan"]), chains, kept)
