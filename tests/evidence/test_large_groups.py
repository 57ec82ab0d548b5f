"""Groups that are tested and divided on their whole graph."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import finedeme
from finedeme.data.blocks import Blocks
from finedeme.evidence import finder
from finedeme.evidence.alleles import Alleles
from finedeme.evidence.large.division import divide
from finedeme.evidence.likeness import Painted
from finedeme.evidence.shuffle import Pairs
from finedeme.simulation import simulate

N = 3000
EVERYONE = np.arange(N)
SHAPE = (10, N, 8)
rng = np.random.default_rng


def donors(random, demes, own_share):
    """Ten blocks of eight donors a sample. Sample i is in deme i % demes."""
    own = random.integers(N // demes, size=SHAPE) * demes + EVERYONE[:, None] % demes
    popular = random.choice(N, SHAPE, p=random.dirichlet(np.full(N, 5)))
    inside = random.random(SHAPE) < own_share
    return np.where(inside, own, popular), inside


def painted(columns, lengths):
    return Painted(Blocks(tuple("abcdefghij"), lengths.astype("f"), columns=columns, width=N))


def demes(random, count, own_share):
    return painted(donors(random, count, own_share)[0], random.exponential(size=SHAPE))


def divided(likeness, start=None):
    return divide(likeness.graphs(EVERYONE), 0.01, rng(0), start)


def index(found, count):
    return adjusted_rand_score(EVERYONE % count, found.chances.argmax(axis=1))


def snps(random, fst, sites=2000):
    """Two demes, with a fifth of the calls missing in the first half of the samples."""
    p = random.uniform(0.2, 0.8, sites)
    own = p + random.standard_normal((2, sites)) * np.sqrt(fst * p * (1 - p))
    counts = (32 + random.binomial(2, own[EVERYONE % 2])).astype(np.uint8)
    counts[: N // 2] *= random.random((N // 2, sites)) > 0.2
    return Alleles(counts, np.linspace(0, sites, 21).astype(int))


def test_many_demes_with_few_links_are_found():
    found = divided(demes(rng(1), 30, 0.45))
    assert found.p_value < 0.001
    assert index(found, 30) > 0.99


def test_faint_demes_are_found_that_a_sample_hides_and_their_chances_are_honest():
    likeness = demes(rng(2), 3, 0.17)
    assert Pairs(likeness.among(EVERYONE[:1000]), rng(0)).test(0.01)[0] > 0.01
    found = divided(likeness)
    labels = found.chances.argmax(axis=1)
    right = sum(np.bincount(EVERYONE[labels == part] % 3).max() for part in range(3)) / N
    assert found.chances.shape[1] == 3 and right > 0.75
    assert found.chances.max(axis=1).mean() == pytest.approx(right, abs=0.04)
    assert found.apart[np.triu_indices(3, 1)].max() < 0.01


@pytest.mark.parametrize(("own_share", "own_length"), [(0.06, 4), (0.3, 0.3)])
def test_a_few_long_links_or_many_short_ones_both_tell(own_share, own_length):
    columns, inside = donors(random := rng(3), 3, own_share)
    lengths = np.where(inside, own_length, random.exponential(size=SHAPE))
    assert index(divided(painted(columns, lengths)), 3) > 0.5


@pytest.mark.parametrize("seed", range(5))
def test_one_population_is_left_whole(seed):
    assert divided(demes(rng(seed), 1, 0)) is None


@pytest.mark.parametrize("seed", range(3))
def test_cousins_do_not_divide_one_population(seed):
    """A sample has two families of four, and shares long segments with both in every block."""
    random = rng(seed)
    columns, lengths = donors(random, 1, 0)[0], random.exponential(size=SHAPE)
    for side in range(2):
        place = random.permutation(N)
        cousins = place ^ random.integers(1, 4, SHAPE[:2])
        columns[..., side], lengths[..., side] = np.argsort(place)[cousins], 6
    assert divided(painted(columns, lengths)) is None


def test_a_start_replaces_the_first_parts():
    found = divided(demes(rng(1), 6, 0.45), start=EVERYONE % 2)
    assert index(found, 2) > 0.99


def test_unphased_samples_are_divided_by_population_and_not_by_gaps():
    assert index(divided(snps(rng(1), 0.002)), 2) > 0.6
    assert divided(snps(rng(2), 0)) is None


@pytest.mark.parametrize("how", [{}, {"sparse": True}, {"unlinked": True}], ids=str)
def test_a_run_divides_a_large_group_on_its_graph(monkeypatch, how):
    monkeypatch.setattr(finder, "MOST_TESTED", 150)
    made = simulate(3, 80, 4, 1500, megabases=50, drift=0.9)
    found = finedeme.run(made.chromosomes, seed=1, threads=1, quiet=True, **how)
    assert found.evidence.groups[0].basis == "graph"
    assert adjusted_rand_score([made.labels[name] for name in found.names], found.labels) == 1
