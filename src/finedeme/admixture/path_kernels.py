"""The copying model for one recipient haplotype, site by site and donor by donor.

The painter folds its donors, and never holds one donor's value at one site. These kernels do.
"""

import numpy as np

from finedeme.data.arrays import Array
from finedeme.execution.jit import kernel, vector_kernel


@vector_kernel
def _emit(values: Array, donors: Array, allele: int, mu: float) -> None:
    """Multiply by the emissions, and scale to a sum of 1."""
    miss, total = 1.0 if allele < 0 else mu / (1 - mu), 0.0
    for donor in range(len(values)):
        values[donor] *= 1.0 if donors[donor] == allele else miss
        total += values[donor]
    for donor in range(len(values)):
        values[donor] /= total


@kernel
def forward(
    donors: Array, alleles: Array, jumps: Array, prior: Array, mu: float, rows: Array
) -> None:
    """Fill a row for each site after the first, which holds the values before these sites."""
    for site in range(len(alleles)):
        before, after, jump = rows[site], rows[site + 1], jumps[site]
        for donor in range(len(prior)):
            after[donor] = (1 - jump) * before[donor] + jump * prior[donor]
        _emit(after, donors[site], alleles[site], mu)


@kernel
def sample(rows: Array, jumps: Array, prior: Array, paths: Array, rng: np.random.Generator) -> None:
    """Draw sites + 1 x paintings backwards, given the last row. `rows` are from `forward`."""
    for site in range(len(jumps) - 1, -1, -1):
        before, jump = rows[site], jumps[site]
        for path in range(paths.shape[1]):
            donor = paths[site + 1, path]
            jumped = jump * prior[donor]
            if rng.random() * (jumped + (1 - jump) * before[donor]) < jumped:
                left = rng.random()
                for other in range(len(before)):
                    if before[other] > 0:
                        donor, left = other, left - before[other]
                        if left < 0:
                            break
            paths[site, path] = donor


@kernel
def backward(
    donors: Array, alleles: Array, jumps: Array, prior: Array, mu: float,
    rows: Array, values: Array, columns: Array, posterior: Array,
) -> None:  # fmt: skip
    """Carry the backward `values` across the sites, adding to sites x columns of `posterior`."""
    for site in range(len(alleles) - 1, -1, -1):
        after, out, jump = rows[site + 1], posterior[site], jumps[site]
        for donor in range(len(values)):
            out[columns[donor]] += after[donor] * values[donor]
            values[donor] *= prior[donor] > 0
        _emit(values, donors[site], alleles[site], mu)
        jumped = 0.0
        for donor in range(len(values)):
            jumped += jump * prior[donor] * values[donor]
        for donor in range(len(values)):
            values[donor] = (1 - jump) * values[donor] + jumped
