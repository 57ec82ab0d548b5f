import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reporting.results import clustering_of, matrix, result

from finedeme.errors import InputError
from finedeme.reporting import scenes
from finedeme.reporting.layout import Layout, abridge


def balanced(order=()):
    """((A, B), (C, D)), where D has one stray sample labelled A."""
    coancestry, labels = matrix([3, 3, 3, 3])
    known = {name: "ABCD"[a] for name, a in zip(coancestry.names, labels, strict=True)}
    known[coancestry.names[np.flatnonzero(labels == 3)[0]]] = "A"
    clustering = clustering_of(coancestry, labels, merges=[[0, 1], [2, 3], [4, 5]])
    return Layout(clustering, known, order)


def test_nodes_are_named_after_their_labels():
    assert balanced().names == ["3A", "3B", "3C", "2D;1A", "3A;3B", "3C;2D;1A", "4A;3B;3C;2D"]


def test_a_numeric_label_does_not_run_into_its_count():
    _, clustering = result([3])
    names = Layout(clustering, {"s0": "007", "s1": "007"}).names
    assert names == ["2\N{MULTIPLICATION SIGN}007;1(no label)"]


def test_an_abridged_name_shows_that_labels_were_left_out():
    assert abridge("12French;3Basque;1Sardinian", 20) == "12French;3Basque;…"
    assert abridge("12Northwestern Europeans;1Basque", 14) == "12Northw…ans;…"


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ((), [0, 1, 2, 3]),
        (["D", "C", "B", "A"], [3, 2, 1, 0]),
        (["D"], [3, 2, 0, 1]),
        (["A"], [0, 1, 3, 2]),
        (["P2", "P4", "P3"], [1, 0, 3, 2]),
        (["P1", "P3", "P2", "P4"], [0, 1, 2, 3]),  # the tree keeps P2 beside P1
    ],
)
def test_order_is_followed_as_far_as_the_tree_allows(order, expected):
    assert balanced(order).leaves.tolist() == expected


def test_a_sample_can_be_put_first():
    layout = balanced(["s5"])
    assert layout.clustering.names[layout.samples[0]] == "s5"


def test_an_unknown_name_in_the_order_is_refused():
    with pytest.raises(InputError, match=r"'Basque'.*no label, population or sample"):
        balanced(["A", "Basque"])


@given(st.lists(st.integers(1, 3), min_size=1, max_size=9), st.randoms(use_true_random=False))
def test_cuts_match_the_tree_and_are_unbroken_in_any_order(sizes, random):
    coancestry, clustering = result(sizes)
    layout = Layout(clustering, order=random.sample(coancestry.names, len(sizes)))
    for k in range(1, len(sizes) + 1):
        groups, expected = layout.groups(k), clustering.tree.cut(k)[clustering.labels]
        assert ((groups[:, None] == groups) == (expected[:, None] == expected)).all()
        assert (np.diff(groups[layout.samples]) >= 0).all()


def test_continents_stay_last_and_apart():
    coancestry, labels = matrix([2, 2, 2, 2])
    clustering = clustering_of(coancestry, labels, merges=[[0, 2], [4, 3]], outside=(1,))
    layout = Layout(clustering, order=["P2"])
    assert layout.leaves.tolist() == [0, 2, 3, 1]
    assert layout.groups(2).tolist() == (labels == 1).tolist()
    for k in (1, 5):
        with pytest.raises(InputError, match="from 2 to 4, counting each continent"):
            layout.cut(k)


def test_no_two_labels_look_alike_and_none_is_lost():
    values = [f"L{i}" for i in range(70)]
    found = scenes.categories(values, values)
    assert len({(group.colour, group.shape) for group in found}) == len(found) == 61
    assert found[-1].name == "(10 others)"
    assert sorted(np.concatenate([group.members for group in found])) == list(range(70))
