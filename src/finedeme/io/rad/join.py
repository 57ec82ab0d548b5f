"""The RAD loci of several files as one study."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from finedeme.errors import InputError
from finedeme.io.genotypes.haplotypes import Losses
from finedeme.io.loci import Loci, indices
from finedeme.io.sites import Sites
from finedeme.storage.files import FilePath


def join(
    parts: Sequence[tuple[FilePath, Loci, Losses]], names: Sequence[str]
) -> tuple[Loci, Losses]:
    """These samples of every file. Two files that hold the same are refused."""
    chosen = [loci.select(names) for _, loci, _ in parts]
    seen: dict[bytes, int] = {}
    for number, loci in enumerate(chosen if len(chosen) > 1 else ()):
        digest = hashlib.sha256()
        for piece in loci.pieces:
            digest.update(piece.read().tobytes() + piece.bases.tobytes())
        if (first := seen.setdefault(digest.digest(), number)) != number:
            cause = f"the same loci are given twice, here and in {parts[first][0]}"
            raise InputError(cause, parts[number][0])
    pieces = tuple(piece for loci in chosen for piece in loci.pieces)
    sites = Sites.join([loci.sites for loci in chosen if loci.sites is not None])
    losses = (lost.select(indices(loci.names, names)) for _, loci, lost in parts)
    return Loci(tuple(names), pieces, sites=sites), sum(losses, Losses())


def without_distances(loci: Loci) -> Loci:
    """With each haplotype an allele, as far from one as from another."""
    pieces = (piece._replace(widths=np.zeros_like(piece.widths)) for piece in loci.pieces)
    return replace(loci, pieces=tuple(pieces))
