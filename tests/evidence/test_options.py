"""The posterior's options, resuming and stopping, over the whole nested result."""

from dataclasses import replace

import numpy as np
import pytest
from evidence.made_up import cluster, mixed, painted, same

import finedeme
from finedeme import limits
from finedeme.clustering.model import Forced, Model, Sampling
from finedeme.clustering.posterior import score
from finedeme.errors import InputError
from finedeme.evidence import finder, groups, nested
from finedeme.execution.runtime import Runtime
from finedeme.simulation import simulate

SHARES = np.repeat([0, 0.1, 1], 20)


@pytest.fixture(scope="module")
def data():
    """Two close populations, between which some samples are in doubt, and a distant one."""
    return painted(mixed(SHARES, 0.15, 4000))


@pytest.fixture(scope="module")
def found(data):
    return cluster(data)


def test_the_whole_is_summarised(data, found):
    assert found.k == 3
    assert found.diagnostics["agreement"] == "independent"
    assert found.diagnostics["sampled_groups"] == 1
    assert found.draws.labels.shape == (4, 500, 60)
    assert found.certainty[:40].min() < found.certainty[40:].min() == 1
    assert found.profile_score == pytest.approx(score(data[0], found.labels, Model()), abs=0.01)


@pytest.mark.parametrize("k", [1, 2, 4])
def test_a_fixed_k_holds_in_every_draw(data, k):
    fixed = cluster(data, Model(k=k), Sampling(max_time=0))
    assert fixed.k == k
    assert (fixed.draws.k == k).all()
    assert k != 2 or same(fixed.labels, SHARES == 1)


def test_forced_groups_and_continents(data):
    forced = Forced("pair", ("s0", "s59")), Forced("far", ("s40", "s41", "s42"), True)
    found = cluster(data, Model(forced=forced))
    labels = np.vstack([found.labels, *found.draws.labels])
    assert (labels[:, 0] == labels[:, 59]).all()
    assert ((labels == labels[:, [40]]) == np.isin(range(60), [40, 41, 42])).all()
    assert found.tree.outside == (found.labels[40],)


def test_a_start_is_only_a_start(data, found):
    assert cluster(data, sampling=Sampling(start=np.arange(60) % 2)).k == found.k


def test_threads_and_resuming_change_nothing(data, found, tmp_path):
    runtime = Runtime(threads=2, work=tmp_path)
    stopped = cluster(data, sampling=Sampling(max_time=0), runtime=runtime)
    assert not stopped.converged
    assert stopped.diagnostics["agreement"] == "none"
    assert (cluster(data, runtime=runtime).draws.labels == found.draws.labels).all()
    assert cluster(data, sampling=Sampling(draws=600), runtime=runtime).draws.f.shape == (4, 600)


def test_ctrl_c_gives_the_divisions_so_far(data, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(nested.fit, "cluster", interrupt)
    found = cluster(data)
    assert found.diagnostics["stopped"] == "interrupted"
    assert not found.converged
    assert same(found.labels, SHARES == 1)


def test_without_the_genotypes(data):
    def gone():
        raise InputError("the file is gone")

    found = cluster(data, study=gone)
    assert found.evidence.summary == "counts"
    assert len(set(found.labels[40:])) == 1 and found.labels[40] not in found.labels[:40]
    with pytest.raises(InputError, match="gone"):
        cluster((replace(data[0], blocks=None), None), study=gone)


def test_a_large_group_is_divided_on_some_of_it(monkeypatch):
    monkeypatch.setattr(finder, "MOST_TESTED", 40)
    monkeypatch.setattr(groups.Tester.some, "__defaults__", (40,))
    shares = np.repeat([0, 0.5, 1], 40)
    assert same(cluster(mixed(shares, 0.1)).labels, shares)


def test_a_sparse_painting(monkeypatch):
    monkeypatch.setattr(limits, "MAX_DENSE", 0)
    made = simulate(3, 16, 4, 1500, megabases=50, drift=0.9)
    found = finedeme.run(made.chromosomes, seed=1, threads=1, quiet=True)
    assert found.coancestry.sparse
    assert same(found.labels, [made.labels[name] for name in found.names])
