"""Coancestry in each of several nearly independent parts of the genome."""

from dataclasses import dataclass

import numpy as np

from finedeme.data.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Blocks:
    names: tuple[str, ...]
    """What each block covers, such as "chr2" or "loci 1 to 60"."""
    values: Floats
    """Blocks x recipients x donors: cM from the linked model, and chunks from the others."""

    def among(self, samples: Ints) -> Floats:
        """Blocks x samples x samples, as a new array of single precision."""
        return np.array([block[samples][:, samples] for block in self.values], np.float32)
