"""One task of painting locus by locus: building the two factors, and multiplying them."""

from typing import NamedTuple

import numpy as np

from finedeme.data.arrays import Bools, Floats, Ints
from finedeme.io.loci import Piece
from finedeme.painting.locuswise import kernels as locus_kernels

FACTOR_ROWS = 3072
SINGLE_PRECISION_FROM = 129
"""Samples. Sums are handed over to double precision every `FACTOR_ROWS` terms."""
SPARSE_FROM = 500
"""Recipients. With fewer, sorting the rows costs more than it saves."""
SPARSE_SHARE = 0.05
"""A row is sparse if no more donors than this carry its allele, or its gap."""


class Task(NamedTuple):
    pieces: list[Piece]
    rows: Ints
    """For each locus of the pieces, a bound on its rows in the factors; 0 if it is not used."""
    mu: float
    samples: int
    recipients: Ints
    donors: Ints


def precision(samples: int) -> type[np.floating]:
    return np.float32 if samples >= SINGLE_PRECISION_FROM else np.float64


def paint_task(task: Task) -> tuple[Floats, Ints]:
    """Shares that the recipients copy from the donors, and the loci typed in both."""
    factors = _Factors(task)
    start = 0
    for piece in task.pieces:
        factors.add(piece, task.rows[start : start + len(piece.calls)])
        start += len(piece.calls)
    factors.multiply()
    factors.sums += factors.constant
    factors.both += np.count_nonzero(task.rows)
    return factors.sums.T, factors.both.T


class _Factors:
    """Rows gather over several pieces, so that each product is worth its cost."""

    def __init__(self, task: Task) -> None:
        self.task = task
        dtype, recipients, donors = precision(task.samples), len(task.recipients), len(task.donors)
        self.capacity = min(int(task.rows.sum()), FACTOR_ROWS + int(task.rows.max(initial=0))) + 1
        self.taking = np.zeros((self.capacity, recipients), dtype)
        self.giving = np.zeros((self.capacity, donors), dtype)
        self.absent = np.empty((self.capacity, recipients), dtype)
        self.gap_rows = np.empty(self.capacity, np.int64)
        self.filled = self.gappy = 0
        # Donors by recipients, since a sparse row is added to the few donors that it names.
        self.product = np.empty((donors, recipients), dtype)
        self.sums = np.zeros((donors, recipients))
        self.both = np.zeros((donors, recipients), np.int32)
        self.constant = np.zeros(recipients)

    def add(self, piece: Piece, rows: Ints) -> None:
        task, calls, used = self.task, piece.read(), np.flatnonzero(rows)
        alleles = int(calls.max(initial=0)) + 1
        while len(used):
            fit = np.searchsorted(np.cumsum(rows[used]), self.capacity - self.filled)
            self.filled, self.gappy = locus_kernels.factorise(
                calls, used[:fit], alleles, piece.widths, piece.starts, piece.bases,
                task.mu, task.recipients, task.donors,
                self.taking, self.giving, self.absent, self.gap_rows, self.constant,
                self.filled, self.gappy,
            )  # fmt: skip
            used = used[fit:]
            if self.filled >= FACTOR_ROWS or not fit:
                self.multiply()

    def multiply(self) -> None:
        """Add the gathered rows to the sums, and clear them."""
        giving = self.giving[: self.filled]
        sparse = np.zeros(self.filled, bool)
        if len(self.task.recipients) >= SPARSE_FROM:
            sparse = np.einsum("ij->i", giving) * 2 < SPARSE_SHARE * giving.shape[1]
        self.sums += self._times(np.arange(self.filled), self.taking[: self.filled], sparse)
        if self.gappy:
            rows, absent = self.gap_rows[: self.gappy], self.absent[: self.gappy]
            overlap = self._times(rows, absent, sparse[rows])  # absent from both
            overlap -= absent.sum(axis=0)
            overlap -= (np.bincount(rows, minlength=self.filled).astype(giving.dtype) @ giving)[
                :, None
            ]
            np.add(self.both, overlap, out=self.both, dtype=np.int32, casting="unsafe")
        self.taking[: self.filled + 1] = self.giving[: self.filled + 1] = 0
        self.filled = self.gappy = 0

    def _times(self, rows: Ints, right: Floats, sparse: Bools) -> Floats:
        """giving[rows].T @ right. The result lasts until the next call."""
        if not sparse.any():
            left = self.giving[rows] if len(rows) < self.filled else self.giving[: self.filled]
            return np.matmul(left.T, right, out=self.product)
        np.matmul(self.giving[rows[~sparse]].T, right[~sparse], out=self.product)
        few = np.flatnonzero(sparse)
        locus_kernels.add_sparse_product(self.giving, rows[few], right, few, self.product)
        return self.product
