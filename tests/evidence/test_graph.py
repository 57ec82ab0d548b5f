"""Large groups, in which each sample copies from few of the others."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import finedeme
from finedeme.data.blocks import Blocks
from finedeme.evidence import finder, graph
from finedeme.evidence.likeness import Painted
from finedeme.simulation import simulate

N, DEMES = 3000, 30


def painted(own_share, rng):
    """Ten blocks of eight donors a sample. Sample i is in deme i % DEMES."""
    shape = (10, N, 8)
    own = rng.integers(N // DEMES, size=shape) * DEMES + np.arange(N)[:, None] % DEMES
    popular = rng.choice(N, shape, p=rng.dirichlet(np.full(N, 5)))
    columns = np.where(rng.random(shape) < own_share, own, popular)
    values = rng.exponential(size=shape).astype(np.float32)
    return Painted(Blocks(tuple("abcdefghij"), values, columns=columns, width=N))


def test_many_demes_with_few_links_are_found():
    rng = np.random.default_rng(1)
    p_value, labels = graph.divide(painted(0.45, rng), np.arange(N), 0.01, rng)
    assert p_value < 0.001
    assert adjusted_rand_score(np.arange(N) % DEMES, labels) > 0.9


@pytest.mark.parametrize("seed", range(5))
def test_one_population_is_left_whole(seed):
    rng = np.random.default_rng(seed)
    assert graph.divide(painted(0, rng), np.arange(N), 0.01, rng)[1] is None


def test_a_run_divides_a_large_group_on_its_graph(monkeypatch):
    monkeypatch.setattr(finder, "MOST_TESTED", 150)
    monkeypatch.setattr("finedeme.painting.linked.blocks.MOST_CELLS", 1)
    monkeypatch.setattr("finedeme.painting.linked.blocks.FEWEST_KEPT", 40)
    made = simulate(3, 80, 4, 1500, megabases=50, drift=0.9)
    found = finedeme.run(made.chromosomes, seed=1, threads=1, quiet=True)
    assert found.evidence.groups[0].basis == "graph"
    assert adjusted_rand_score([made.labels[name] for name in found.names], found.labels) == 1
