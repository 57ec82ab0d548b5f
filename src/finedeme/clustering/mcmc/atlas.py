"""Charts the modes that the chains have visited, for `jump` to cross between them."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from finedeme.clustering.mcmc.jump import Atlas
from finedeme.data.arrays import Floats, Ints

_UNSEEN = 0.02  # the chance that a proposal puts some unit where it has never been seen
_ELSEWHERE = 0.004  # the weight of where a unit has been in other modes


EMPTY = Atlas(
    np.zeros(0, np.int64),
    np.zeros((0, 0), np.int64),
    np.zeros((0, 0), np.int16),
    np.zeros((0, 0)),
    np.zeros((0, 0, 0)),
)


class Chart(NamedTuple):
    anchors: Ints
    chances: Floats
    """Of each unit's joining each anchor."""
    log_mass: float
    """Roughly: the mode's mean log posterior plus the chart's entropy."""


def chart(nearby: Ints, height: float, pooled: Ints, continents: int) -> Chart:
    """From a short run within one mode, its mean log posterior, and partitions from others."""
    n = nearby.shape[1]
    shares = np.zeros((n, nearby.max() + 1))
    np.add.at(shares, (np.arange(n), nearby), 1 / len(nearby))
    homes = shares.argmax(axis=1)
    slots = np.unique(homes)
    anchors = (shares * (homes[:, None] == np.arange(shares.shape[1])))[:, slots].argmax(axis=0)
    elsewhere = np.array([(pooled == pooled[:, [i]]).mean(axis=0) for i in anchors]).T
    chances = shares[:, slots] + _ELSEWHERE * elsewhere
    chances += _UNSEEN / chances.size * (anchors < n - continents)
    chances[anchors] = np.eye(len(anchors))
    chances /= chances.sum(axis=1, keepdims=True)
    return Chart(anchors, chances, height + entr(chances).sum())


def unbind(atlas: Atlas) -> list[Chart]:
    return [
        Chart(anchors[:k], np.exp(anywhere[:, :k]), np.nan)
        for k, anchors, anywhere in zip(atlas.k, atlas.anchors, atlas.anywhere, strict=True)
    ]


def bind(charts: list[Chart]) -> Atlas:
    k = np.array([len(one.anchors) for one in charts])
    anchors = np.zeros((len(charts), k.max()), np.int64)
    anywhere = np.full((len(charts), len(charts[0].chances), k.max()), -np.inf)
    for number, (own, chances, _) in enumerate(charts):
        anchors[number, : len(own)] = own
        np.log(chances, out=anywhere[number, :, : len(own)], where=chances > 0)
    return Atlas(
        k, anchors, anywhere.argmax(axis=2).astype(np.int16), anywhere.max(axis=2), anywhere
    )
