"""The copying model by dense matrices of forward and backward values, as an independent answer."""

import numpy as np


def posterior(recipient, donors, morgans, ne, mu):
    """For sites x donors: the chance of copying each, the chunks begun, and the log likelihood."""
    emit = np.where(donors == recipient[:, None], 1 - mu, mu).astype(np.longdouble)
    emit[recipient < 0] = 1
    stay = np.exp(-ne * np.append(np.inf, morgans))
    jump = -np.expm1(-ne * np.append(np.inf, morgans)) / donors.shape[1]
    forward, backward = np.zeros_like(emit), np.ones_like(emit)
    scale = np.ones(len(emit), np.longdouble)
    for site in range(len(emit)):
        forward[site] = emit[site] * (stay[site] * forward[site - 1] + jump[site])
        scale[site] = forward[site].sum()
        forward[site] /= scale[site]
    for site in range(len(emit) - 1, 0, -1):
        ahead = emit[site] * backward[site] / scale[site]
        backward[site - 1] = stay[site] * ahead + jump[site] * ahead.sum()
    begun = emit * backward * (jump / scale)[:, None]
    return (forward * backward).astype(float), begun.astype(float), float(np.log(scale).sum())


def paint(alleles, morgans, owners, ne, mu, region=np.inf, columns=None):
    """Counts, lengths, region sums, region squares and regions, from sites x haplotypes.

    `columns` has each haplotype's column, or -1 for one that is no donor.
    """
    columns = owners if columns is None else columns
    rows, width = owners.max() + 1, columns.max() + 1
    counts, lengths, sums, squares = np.zeros((4, rows, width))
    regions = np.zeros(rows)
    gaps = 100 * np.where(np.isinf(morgans), 0, morgans)
    for recipient, row in zip(alleles.T, owners, strict=True):
        used = (owners != row) & (columns >= 0)
        member = np.eye(width)[columns[used]]
        copying, begun, _ = posterior(recipient, alleles[:, used], morgans, ne, mu)
        counts[row] += begun.sum(axis=0) @ member
        lengths[row] += gaps @ (copying[1:] + copying[:-1]) / 2 @ member
        gathered = np.zeros(width)
        for site in begun[:0:-1] @ member:
            gathered += site
            if gathered.sum() >= region - 1e-7:
                sums[row] += gathered
                squares[row] += gathered**2
                regions[row] += 1
                gathered[:] = 0
    return counts, lengths, sums, squares, regions
