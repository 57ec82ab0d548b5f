import itertools

import numpy as np
import pytest
from clustering.exact import log_posterior, planted
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from finedeme.clustering import coincidence, tree
from finedeme.clustering.convergence import assess, rhat, rhat_by_chain
from finedeme.clustering.fit import summarise
from finedeme.clustering.model import Model
from finedeme.clustering.posterior import block_sums
from finedeme.clustering.result import Draws, renumber
from finedeme.data.coancestry import Coancestry
from finedeme.io.text.matrix import read_matrix
from finedeme.io.text.newick import parse_merges
from finedeme.io.text.xml import read_xml


@given(st.integers(2, 150), st.integers(1, 6), st.integers(0, 1000))
def test_summaries_match_their_definitions(n, k, seed):
    rng = np.random.default_rng(seed)
    labels = renumber(rng.integers(k, size=n)).astype(int)
    draws = np.where(rng.random((12, n)) < 0.4, rng.integers(k + 1, size=(12, n)), labels)
    together = draws[:, :, None] == draws[:, None]
    shares, same = together.mean(axis=0), labels[:, None] == labels
    assert coincidence.coincidence(draws) == pytest.approx(shares)
    by_chain = together.reshape(3, 4, n, n).mean(axis=1)
    gap = coincidence.largest_gap(draws.reshape(3, 4, n))
    assert gap == pytest.approx(abs(by_chain - shares).max())

    sums = coincidence.population_sums(draws, labels)
    for i, value in enumerate(coincidence.certainty(draws, labels, sums)):
        mates = same[i] & (np.arange(n) != i)
        alone = (together[:, i].sum(axis=1) == 1).mean()
        assert value == pytest.approx(shares[i, mates].mean() if mates.any() else alone)

    def distance(partition):
        return abs((partition[:, None] == partition) - shares).sum()

    closest = coincidence.concordant(draws, labels, sums)
    assert distance(closest) <= distance(labels) + 1e-9
    for i, a in itertools.product(range(min(n, 5)), range(closest.max() + 2)):
        assert distance(np.where(np.arange(n) == i, a, closest)) >= distance(closest) - 1e-6


def one_draw(labels):
    return Draws(labels[None, None], *np.full((3, 1, 1), 0.01))


def varied(k, seed):
    """Populations of three, each with a profile of its own."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(k), 3)
    means = rng.gamma(20, 5, (k, k)) * (1 + np.eye(k))
    counts = rng.poisson(means[np.ix_(labels, labels)]) * (1 - np.eye(3 * k))
    return Coancestry(tuple(map(str, range(3 * k))), counts, 1.0), labels


@pytest.mark.parametrize("seed", range(5))
def test_each_merge_leaves_the_highest_posterior_of_the_flattened_matrix(seed):
    matrix, labels = varied(7, seed)
    result = summarise(matrix, Model(), one_draw(labels), labels=labels)
    counts = matrix.counts.astype(float)
    for k in range(7, 2, -1):
        groups = result.tree.cut(k)[result.labels]
        for inside in groups == np.arange(k)[:, None]:
            own = np.ix_(inside, inside)
            counts[own] = np.minimum(counts[own], counts[np.ix_(inside, ~inside)].max())
        flat = Coancestry(matrix.names, counts, 1.0)
        options = [np.where(groups == a, b, groups) for a, b in itertools.combinations(range(k), 2)]
        best = max(options, key=lambda p: log_posterior(flat, p, Model(), result.f, result.delta))
        assert (renumber(best) == renumber(result.tree.cut(k - 1)[result.labels])).all()
    assert result.tree.leaves().tolist() == list(range(7))


def clades(merges, labels):
    members = [frozenset(np.flatnonzero(labels == a)) for a in range(len(merges) + 1)]
    for left, right in merges:
        members.append(members[left] | members[right])
    return set(members[len(merges) + 1 :])


@pytest.mark.parametrize(("name", "count"), [("eastasia", 16), ("kestrel", 27), ("olm", 20)])
def test_published_trees_are_found_clade_for_clade(name, count, shared):
    matrix = read_matrix(shared / f"data/matrices/{name}.chunkcounts.out")
    path = shared / f"data/matrices/{name}.tree.xml"
    old = read_xml(path, matrix.names, {})
    labels = old.labels[-1]
    published = parse_merges(old.newick, dict(zip(matrix.names, labels, strict=True)), path)
    result = summarise(matrix, Model(), one_draw(labels), labels=labels)
    assert len(clades(result.tree.merges, result.labels) & clades(published, labels)) == count


def test_rescoring_only_the_likely_pairs_gives_the_same_tree(monkeypatch):
    matrix, labels = varied(25, 1)
    full = summarise(matrix, Model(), one_draw(labels), labels=labels)
    monkeypatch.setattr(tree, "_RESCORED_PAIRS", 60)
    lazy = summarise(matrix, Model(), one_draw(labels), labels=labels)
    assert (lazy.tree.merges == full.tree.merges).all()


def test_support_is_the_share_of_coincidence_inside_a_node():
    matrix, labels = planted([2, 2, 2])
    draws = np.array([[[0, 0, 1, 1, 2, 2], [0, 0, 0, 0, 1, 1], [0, 0, 1, 1, 1, 2]]])
    draws = Draws(draws, *np.full((3, 1, 3), 0.01))
    result = summarise(matrix, Model(), draws, labels=labels, merges=np.array([[0, 1], [3, 2]]))
    assert result.tree.support == pytest.approx([12 / 16, 12 / 18, 10 / 12, 32 / 34, 1])


def test_agreement_sees_each_kind_of_disagreement():
    rng = np.random.default_rng(0)
    labels, noise = np.tile([0, 0, 1, 1], (4, 500, 1)), rng.random((3, 4, 500))
    assert assess(Draws(labels, *noise)).agreed
    assert assess(Draws(labels, *np.ones_like(noise))).agreed
    shifted = noise + (np.arange(4) == 0)[:, None] * np.array([0, 0, 0.3])[:, None, None]
    assert not assess(Draws(labels, *shifted)).agreed
    assert not assess(Draws(labels, *np.repeat(noise[..., :25], 20, axis=2))).agreed
    for other in ([0, 1, 0, 1], [0, 0, 1, 2]):  # only the second changes K
        for stuck in (1, 2):
            apart = labels.copy()
            apart[:stuck] = other
            assert not assess(Draws(apart, *noise)).agreed


def test_r_hat_by_chain_finds_the_chain_that_drifts():
    trace = np.random.default_rng(0).normal(size=(3, 1000))
    trace[1], trace[2] = trace[1] + np.linspace(0, 3, 1000), 4
    steady, drifting, constant = rhat_by_chain(trace)
    assert (steady < 1.01, drifting > 1.1, constant) == (True, True, None)
    assert rhat(trace) > 1.5


def test_imported_draws_say_how_they_agree_and_what_they_dispute():
    (matrix, truth), noise = planted([5, 5, 5]), np.random.default_rng(0).random((3, 4, 500))
    labels = np.tile(truth, (4, 500, 1))
    agreed = summarise(matrix, Model(), Draws(labels, *noise))
    assert (agreed.converged, agreed.diagnostics["agreement"]) == (True, "independent")
    alone = summarise(matrix, Model(), Draws(labels.reshape(1, 2000, 15), *noise.reshape(3, 1, -1)))
    assert (alone.converged, alone.diagnostics["agreement"]) == (False, "one-chain")

    labels[0, :, 9] = 2
    apart = summarise(matrix, Model(), Draws(labels, *noise), labels=truth)
    assert (apart.converged, apart.diagnostics["agreement"]) == (False, "none")
    assert apart.diagnostics["disputed"] == ["s9"]
    assert apart.diagnostics["settled"] == [apart.labels[0]]


def test_sparse_counts_are_summarised_as_dense_ones_are():
    dense, labels = varied(7, 2)
    counts = dense.counts * (np.random.default_rng(0).random((21, 21)) < 0.6) + 500 * np.eye(21)
    dense, sparse = (Coancestry(dense.names, x, 1.0) for x in (counts, csr_array(counts)))
    assert block_sums(sparse, labels) == pytest.approx(block_sums(dense, labels))
    expected, found = (summarise(x, Model(), one_draw(labels)) for x in (dense, sparse))
    assert found.profile_score == pytest.approx(expected.profile_score, abs=1e-3, rel=0)
    assert (found.labels == expected.labels).all()
    assert (found.tree.merges == expected.tree.merges).all()
