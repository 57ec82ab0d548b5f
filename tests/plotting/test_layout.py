from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reporting.results import clustering_of, matrix, nested, result

from finedeme.errors import InputError
from finedeme.plotting import styles
from finedeme.plotting.layout import Layout, caption


def balanced(order=()):
    """((A, B), (C, D)), where D has one stray sample labelled A."""
    coancestry, labels = matrix([3, 3, 3, 3])
    known = {name: "ABCD"[a] for name, a in zip(coancestry.names, labels, strict=True)}
    known[coancestry.names[np.flatnonzero(labels == 3)[0]]] = "A"
    clustering = clustering_of(coancestry, labels, merges=[[0, 1], [2, 3], [4, 5]])
    return Layout(clustering, known, order)


def test_nodes_are_named_after_their_labels():
    assert balanced().names == ["3A", "3B", "3C", "2D;1A"]
    assert balanced().caption(5, 40) == "C (3), D (2), A (1)"


def test_a_numeric_label_does_not_run_into_its_count():
    layout = Layout(result([3])[1], {"s0": "44GR", "s1": "44GR"})
    assert layout.names == ["2 of 44GR;1(no label)"]
    assert layout.titles == ["P1 44GR (2), no label (1)"]


def test_a_short_caption_shows_that_labels_were_left_out():
    assert caption(Counter(French=12, Basque=3, Sardinian=1), 25) == "French (12), Basque (3), …"
    assert caption(Counter({"Northwestern Europeans": 12, "x": 1}), 18) == "Northwes…ans (12), …"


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


def test_no_label_is_lost_among_many():
    coancestry, clustering = result([70])
    found = styles.label_categories(Layout(clustering, {name: name for name in coancestry.names}))
    assert len(found) == 61 and found[-1].name == "(10 others)"
    assert sorted(np.concatenate([group.members for group in found])) == list(range(70))


@pytest.mark.parametrize("count", [1, 8, 9, 40, 300])
def test_no_two_populations_share_a_colour(count):
    assert len(set(styles.distinct_colours(count))) == count


@pytest.mark.parametrize("order", [(), ["P2"]])
def test_a_gradient_is_shaded_smoothly_from_end_to_end(order):
    layout = Layout(nested()[1], order=order)
    colours = styles.sample_colours(layout)[layout.samples[:26]]
    steps = np.diff([sum(bytes.fromhex(colour[1:])) for colour in colours])
    assert len(set(colours)) > 10 and ((steps <= 0) if order else (steps >= 0)).all()


def test_forks_are_judged_on_their_evidence():
    layout = Layout(nested()[1])
    assert layout.verdicts == ["gradient", "weak", "firm", "firm"]
    assert layout.fork_notes[:3] == ["gradient", "p = 0.004, 12/20", "p < 0.0001, 20/20"]
