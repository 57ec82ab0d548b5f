"""Every real population and no invented one, with default options."""

import numpy as np
import pytest
from evidence.made_up import cluster, demes, mixed, painted, same

import finedeme
from benchmarks.rad_simulation import Design, simulate
from finedeme.clustering import fit
from finedeme.evidence import counts
from finedeme.evidence.division import Divider
from finedeme.simulation import simulate as simulate_genomes


@pytest.mark.parametrize(
    ("sizes", "fst"),
    [
        ([40], 0.1),
        ([30, 30], 0.3),
        ([50, 20, 10], 0.6),
        ([80, 8], 0.05),
        ([5] * 10, 0.1),
        ([3] * 6, 0.3),
        ([40, 6, 4, 2, 1], 0.3),
    ],
)
def test_true_populations(sizes, fst):
    calls, truth = demes(sizes, fst, 4000)
    found = cluster(calls)
    assert found.converged
    assert same(found.labels, truth)
    assert len(found.evidence.forks) == len(sizes) - 1
    for fork in found.evidence.forks:
        assert fork.p_value < 0.01
        assert fork.supporting >= 17
        assert fork.strongest_share < 0.25
        assert not fork.gradient


def test_poor_samples_and_an_inversion_are_no_populations():
    calls, rng = demes([48], 0.1, 4000)[0], np.random.default_rng(2)
    calls[:, 0] ^= rng.random((4000, 2)) < 0.05
    calls[:, 1:4, 1] = calls[:, 1:4, 0]
    calls[100:200] = rng.random((48, 2)) < 0.5
    calls[rng.random(4000) < 0.6, 4] = -1
    calls[rng.random(4000) < 0.3, 24:] = -1
    assert cluster(calls).k == 1


@pytest.mark.parametrize("held", [(), ("s1", "s2")])
def test_a_family_is_placed_in_its_population(held):
    (calls, truth), rng = demes([20, 20], 0.1, 4000), np.random.default_rng(3)
    parents = calls[:, :2].copy()
    for child in range(3):
        calls[:, child] = np.take_along_axis(parents, rng.integers(2, size=(4000, 2, 1)), 2)[..., 0]
    found = cluster(painted(calls, held_out=held))
    assert same(found.labels, truth)
    assert found.certainty.min() > 0.99


@pytest.mark.parametrize("seed", [2, 3])
def test_linked_loci_in_random_order(seed, tmp_path):
    simulate(Design(linked=5), seed).write(tmp_path / "loci.txt")
    assert finedeme.run(tmp_path / "loci.txt", seed=1, threads=1, quiet=True).k == 1


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("donors", [False, True])
def test_one_chromosome(count, donors):
    made = simulate_genomes(count, 16, 1, 5000, megabases=200, drift=0.9)
    options = {
        "donors": {name: f"{made.labels[name]}.{i % 2}" for i, name in enumerate(made.names[::2])}
    }
    found = finedeme.run(
        made.chromosomes, seed=1, threads=1, quiet=True, **options if donors else {}
    )
    assert same(found.labels, [made.labels[name] for name in found.names])
    assert found.clustering.evidence.summary == ("donors" if donors else "lengths")


def test_neighbours_that_differ_only_in_a_third():
    shares = np.repeat([0, 0.06, 1], 25)
    found = cluster(mixed(shares, 0.15, 14_000))
    assert same(found.labels, shares)
    assert "outside" in [group.basis for group in found.evidence.groups]


def test_a_lone_hybrid_stands_apart():
    shares = np.repeat([0, 1, 0.5], [20, 20, 1])
    assert same(cluster(mixed(shares, 0.3)).labels, shares)


def test_one_inbred_sample_does_not_make_its_cousin_a_population():
    calls = demes([60], 0.01, sites=6000)[0]
    calls[::8, 0, 0] = calls[::8, 1, 0]  # a kinship of 1/32, too low to be held out
    calls[::6, 0, 1] = calls[::6, 0, 0]
    data = painted(calls, held_out=())
    assert cluster(data).k == 1


def test_a_cline_is_named():
    shares = np.linspace(0, 1, 80)
    found = cluster(mixed(shares, 0.05))
    (cline,) = found.evidence.gradients
    means = np.diff([shares[found.labels == a].mean() for a in cline])
    assert len(cline) == found.k
    assert (means > 0).all() or (means < 0).all()
    assert abs(np.corrcoef(found.evidence.positions, shares)[0, 1]) > 0.95
    assert all(fork.gradient for fork in found.evidence.forks)


def test_a_badly_phased_batch_is_no_population():
    made, rng = simulate_genomes(3, 40, 8, 1500, megabases=25, drift=0.9), np.random.default_rng(1)
    for chromosome in made.chromosomes:
        batch = chromosome.alleles.reshape(120, 2, -1)[::2]
        switched = (rng.random(batch[:, :1].shape) < 1 / 60).cumsum(axis=2) % 2
        batch[:] = np.where(switched, batch[:, ::-1], batch)
    found = finedeme.run(made.chromosomes, seed=1, threads=1, quiet=True)
    assert same(found.labels, list(made.labels.values()))
    assert max(fork.supporting for fork in found.clustering.evidence.forks) == 8


def test_no_chains_run_on_parts_that_will_be_rejoined(monkeypatch):
    """A search that finds chance parts, and with fewer parts finds only an outlier."""
    calls, truth = demes([40, 20], 0.01, sites=6000)
    asked, sample = [], fit.cluster

    def search(_, matrix, k, start=None):
        rows = np.array([int(name[1:]) for name in matrix.names])
        return (rows == rows[0]) * 1 if k else np.where(truth[rows], 4, rows % 4)

    def recorded(matrix, model, *more, **keywords):
        asked.append(model.k)
        return sample(matrix, model, *more, **keywords)

    monkeypatch.setattr(Divider, "_search", search)
    monkeypatch.setattr(counts, "certain_sides", lambda _, labels: 0 * labels)
    monkeypatch.setattr(fit, "cluster", recorded)
    assert (cluster(calls).k, asked) == (2, [2])
