import csv

import numpy as np
import pytest
from clustering.exact import planted, posterior, small_matrix, total_variation

from finedeme.clustering import problem as problems
from finedeme.clustering.convergence import assess
from finedeme.clustering.fit import cluster
from finedeme.clustering.mcmc import chain, plan, sampler
from finedeme.clustering.model import Forced, Model, Sampling
from finedeme.clustering.problem import prepare
from finedeme.clustering.result import renumber
from finedeme.clustering.search import best_partition
from finedeme.clustering.search.findings import Search, with_optima
from finedeme.clustering.search.grafting import Optima
from finedeme.clustering.search.walks import ascend
from finedeme.clustering.stability import under_inflation
from finedeme.data.coancestry import Coancestry
from finedeme.errors import InputError
from finedeme.execution.runtime import Runtime
from finedeme.io.text.matrix import read_matrix
from finedeme.io.text.samples import read_assignments


def run(matrix, model=None, seed=1, runtime=None, **sampling):
    return cluster(matrix, model or Model(), Sampling(**sampling), seed=seed, runtime=runtime)


def named(counts, c=1.0):
    return Coancestry(tuple(f"s{i}" for i in range(len(counts))), np.array(counts, float), c)


def assert_same(first, second):
    for ours, theirs in zip(first.draws, second.draws, strict=True):
        assert np.array_equal(ours, theirs)
    assert np.array_equal(first.labels, second.labels)
    assert np.array_equal(first.tree.merges, second.tree.merges)


@pytest.mark.parametrize("sizes", [[60], [30, 20, 9, 2], [4] * 15])
def test_planted_populations_are_found(sizes):
    matrix, truth = planted(sizes, chunks=20_000)
    result = run(matrix)
    assert result.converged
    assert (renumber(result.labels) == truth).all()
    assert (result.concordant == result.labels).all()
    assert result.certainty.min() > 0.95


def test_weak_structure_is_found_although_single_splits_do_not_pay():
    matrix, truth = planted([25] * 4, contrast=0.036, chunks=20_000, seed=4)
    result = run(matrix)
    assert (result.converged, result.k, result.draws.k.min()) == (True, 4, 4)
    assert result.coincidence[truth[:, None] == truth].mean() > 0.8


EDGES = {
    "two": (named([[0, 5], [7, 0]]), 1),
    "identical rows": (named(np.full((9, 9), 50)), 1),
    "all apart": (named(np.random.default_rng(0).gamma(1, 1e4, (10, 10))), 10),
    "zero cells": (named(np.kron(np.eye(3), np.full((4, 4), 40))), 3),
    "nobody copies one": (named(np.full((8, 8), 90) * (np.arange(8) > 0)), 2),
    "huge diagonal": (named(np.full((9, 9), 50) + 1e9 * np.eye(9)), 1),
}


@pytest.mark.parametrize("name", EDGES)
def test_edge_cases(name):
    matrix, k = EDGES[name]
    result = run(matrix)
    assert (result.converged, result.k, len(result.tree.merges)) == (True, k, k - 1)
    for values in (*result.draws, result.certainty, result.tree.support, result.profile_score):
        assert np.isfinite(values).all()


def test_continents_stay_whole_and_out_of_the_tree():
    matrix, _ = planted([6, 6, 6])
    result = run(matrix, Model(forced=(Forced("far", ("s0", "s1", "s2"), continent=True),)))
    assert renumber(result.labels).tolist() == [0] * 3 + [1] * 3 + [2] * 6 + [3] * 6
    assert result.tree.outside == (result.labels[0],)
    assert result.labels[0] not in result.tree.merges


def test_a_fixed_k_above_the_truth_converges():
    result = run(planted([4, 4, 4])[0], Model(k=5), start=np.arange(12) % 5)
    assert result.converged
    assert (result.draws.k == 5).all()
    with pytest.raises(InputError, match="has 2 populations, but K is 5"):
        run(planted([4, 4, 4])[0], Model(k=5), start=np.arange(12) % 2)


def test_threads_do_not_change_the_result():
    matrix = small_matrix(30)
    assert_same(run(matrix, runtime=Runtime(threads=1)), run(matrix, runtime=Runtime(threads=3)))


@pytest.mark.parametrize("uniform", [False, True])
def test_running_out_of_slots_changes_nothing(uniform, monkeypatch):
    matrix, model = planted([5] * 7, chunks=20_000)[0], Model(uniform_prior=uniform)
    roomy = run(matrix, model)
    monkeypatch.setattr(problems, "_SPARE_SLOTS", 0)
    assert_same(run(matrix, model), roomy)


def test_too_many_populations_are_refused(monkeypatch):
    monkeypatch.setattr(problems, "MAX_POPULATIONS", 50)
    with pytest.raises(InputError, match="more than 50 populations"):
        run(named(np.random.default_rng(0).gamma(1, 1e4, (90, 90))))


def fail_the_first_rounds(monkeypatch, rounds):
    after = plan.Plan.after

    def strict(self, agreement, *more):
        if self.round < rounds:
            agreement = agreement._replace(rhat={"k": 1e6})
        return after(self, agreement, *more)

    monkeypatch.setattr(plan.Plan, "after", strict)
    monkeypatch.setattr(plan, "_LEAST_EFFORT", 1e6)


def test_chains_that_pool_their_modes_say_so_resume_and_stay_exact(tmp_path, monkeypatch):
    matrix = small_matrix()
    fail_the_first_rounds(monkeypatch, 1)
    monkeypatch.setattr(plan, "_POOL_ROUNDS", 1)
    monkeypatch.setattr(plan, "_POOL_EFFORT", 0)
    run(matrix, runtime=Runtime(work=tmp_path))
    resumed = run(matrix, runtime=Runtime(work=tmp_path), draws=2500)
    assert resumed.diagnostics["agreement"] == "pooled"
    assert resumed.diagnostics["shared_modes"]
    assert_same(resumed, run(matrix, draws=2500))
    assert total_variation(resumed.draws.labels, posterior(matrix, Model())[0]) < 0.05


@pytest.mark.parametrize("steps", [0, 3, 5, 7, 8])
def test_an_interrupted_run_resumes_to_the_same_end(steps, tmp_path, monkeypatch):
    matrix, runtime, step = small_matrix(10), Runtime(work=tmp_path), sampler.Run._step
    fail_the_first_rounds(monkeypatch, 1)

    def interrupting(self):
        if self.state.plan.step > steps:
            raise KeyboardInterrupt
        step(self)

    with monkeypatch.context() as patch:
        patch.setattr(sampler.Run, "_step", interrupting)
        broken = run(matrix, runtime=runtime, draws=600)
    assert not broken.converged
    assert [broken.diagnostics[key] for key in ("stopped", "agreement")] == ["interrupted", "none"]
    assert broken.draws.labels.shape[1] in ((250, 500) if steps else (1,))
    assert_same(run(matrix, runtime=runtime, draws=600), run(matrix, draws=600))


def test_the_reported_draws_are_made_after_the_chains_first_agree(monkeypatch):
    looks = []

    def noting(draws):
        looks.append((draws, assess(draws)))
        return looks[-1][1]

    monkeypatch.setattr(sampler, "assess", noting)
    result = run(small_matrix(12))
    pilot = next(draws for draws, agreement in looks if agreement.agreed)
    assert not np.isin(result.draws.delta, pilot.delta).any()
    assert result.diagnostics["rhat"] == assess(result.draws).rhat
    assert result.diagnostics["agreement"] == "independent"
    assert "disputed" not in result.diagnostics


def test_provisional_results_change_no_draw(monkeypatch):
    matrix, shown = planted([9, 7, 4])[0], []
    monkeypatch.setattr(sampler, "_FIRST_SHOWN", 0)
    result = cluster(matrix, Model(), Sampling(), seed=1, provisional=shown.append)
    assert_same(result, run(matrix))
    first = shown[0].diagnostics
    assert (shown[0].converged, first["stopped"], first["agreement"]) == (False, "running", "none")
    assert (first["settled"], first["disputed"]) == ([0, 1, 2], [])


def test_the_estimate_lies_in_a_mode_of_the_draws():
    """Chains that never leave a lower mode must not report the higher one that a search saw."""
    matrix, truth = planted([10] * 4, chunks=20_000)
    problem, rng = prepare(matrix, Model(k=3))[0], np.random.default_rng(0)
    for merged in range(3):
        labels = np.where(truth == 3, merged, truth)
        optimum = ascend(problem, labels, 0.01, 0.5, np.full(4, 100.0), rng)
        peak = chain.polish(problem, optimum.partners, chain.first_draw(problem, optimum, rng), rng)
        assert (renumber(peak) == renumber(labels)).all()


def test_the_search_alone_finds_planted_populations_and_honours_the_model():
    matrix, truth = planted([30, 20, 9, 2], chunks=20_000)
    assert (best_partition(matrix, Model(), seed=1) == truth).all()
    assert (best_partition(matrix, Model(), seed=1, start=np.zeros(61, int)) == truth).all()
    assert best_partition(matrix, Model(k=2), seed=1).max() == 1
    assert not best_partition(matrix, Model(c=1e4), seed=1).any()


def test_the_best_regions_of_poor_optima_are_put_together():
    matrix, truth = planted([8] * 6, chunks=20_000)
    problem, rng = prepare(matrix, Model())[0], np.random.default_rng(0)
    start, *others = (
        ascend(problem, np.array(merged)[truth], 0.01, 0.5, np.full(4, 100.0), rng)
        for merged in (
            [0, 0, 2, 2, 4, 4],
            [0, 1, 2, 2, 4, 4],
            [0, 0, 2, 3, 4, 4],
            [0, 0, 2, 2, 4, 5],
        )
    )
    assert all(len(np.unique(one.labels)) < 6 for one in others)
    found = with_optima(
        problem, Search.at(start), Optima.joined(*(o.as_row() for o in others)), rng
    )
    assert (renumber(found.best.labels) == truth).all()


def test_the_first_search_stops_when_time_is_up(monkeypatch):
    matrix, steps = planted([8] * 6, chunks=20_000)[0], []
    monkeypatch.setattr(sampler, "_STEP_WORK", 1)
    monkeypatch.setattr(sampler.Run, "_save", lambda self: steps.append(self.state.walks))
    assert run(matrix, max_time=0).diagnostics["stopped"] == "max-time"
    assert [walk.ended for walk in steps[0]] == [False] * 4
    assert run(matrix).k == 6


def test_draws_are_added_to_a_finished_run(tmp_path):
    matrix, runtime = small_matrix(), Runtime(work=tmp_path)
    first, more = run(matrix, runtime=runtime), run(matrix, runtime=runtime, draws=900)
    assert more.draws.labels.shape == (4, 900, 6)
    for before, after in zip(first.draws, more.draws, strict=True):
        assert np.array_equal(before, after[:, :500])


def test_running_out_of_time_is_marked():
    result = run(planted([8, 8])[0], max_time=0)
    assert (result.converged, result.diagnostics["stopped"], result.k) == (False, "max-time", 2)


def test_one_chain_and_few_draws():
    result = run(small_matrix(), chains=1, draws=7)
    assert result.converged
    assert result.diagnostics["agreement"] == "one-chain"
    assert result.draws.labels.shape == (1, 7, 6)


def test_a_larger_c_loses_weak_populations_first():
    matrix, truth = planted([20, 20], contrast=0.2)
    found = under_inflation(matrix, run(matrix), (1.1, 1000))
    assert (found[1.1] == truth).all()
    assert not found[1000].any()


@pytest.mark.parametrize("name", ["olm", "kestrel", "eastasia"])
def test_published_matrices_reach_the_best_known_partition(name, shared):
    folder = shared / "data/matrices"
    matrix = read_matrix(folder / f"{name}.chunkcounts.out")
    result = run(matrix)
    assert result.converged
    best = read_assignments(folder / f"{name}.best.tsv", matrix.names)
    assert (renumber(result.labels) == renumber(best)).all()
    if name == "eastasia":
        with (folder / "eastasia.meancoincidence.csv").open() as file:
            published = np.array([row[1:141] for row in csv.reader(file)][1:], float)
        assert abs(result.coincidence - published).mean() < 0.002
