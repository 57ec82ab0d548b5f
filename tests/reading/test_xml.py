from contextlib import suppress
from urllib.parse import unquote
from xml.etree import ElementTree

import dendropy
import numpy as np
import pytest
import strategies
from hypothesis import given, settings
from hypothesis import strategies as st

from finedeme.errors import InputError
from finedeme.io.text.matrix import read_matrix
from finedeme.io.text.newick import format_newick, parse_merges
from finedeme.io.text.xml import State, read_xml, write_xml

SMALL = b"""<?xml version = '1.0' encoding = 'UTF-8'?>
<outputFile><Iteration><Pop>(a,b)(c)</Pop><F>0.1</F></Iteration>
<Tree>((a:1e-5,b:1e-5)1.0:1,c:1);</Tree></outputFile>"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("xml") / "run.xml"


def random_merges(k, rng):
    nodes, merges = list(range(k)), []
    for number in range(k - 1):
        merges.append([nodes.pop(rng.integers(len(nodes))) for _ in range(2)])
        nodes.append(k + number)
    return np.array(merges, dtype=int).reshape(-1, 2)


@given(strategies.names, st.integers(0, 99))
def test_round_trip(path, names, seed):
    rng = np.random.default_rng(seed)
    labels = np.unique(rng.integers(5, size=len(names)), return_inverse=True)[1]
    k = labels.max() + 1
    members = [[n for n, a in zip(names, labels, strict=True) if a == b] for b in range(k)]
    merges = random_merges(k, rng)
    newick = format_newick(members, merges, np.full(2 * k, 0.5))
    write_xml(
        path, names, [State(labels, -1e9, 1e-7, 0.2)], c=0.3, alpha=2, data="<&", newick=newick
    )

    old = read_xml(path, names)
    assert old.labels.tolist() == [labels.tolist()]
    assert (old.log_posterior[0], old.f[0], old.delta[0], old.c, old.alpha) == (
        -1e9,
        1e-7,
        0.2,
        0.3,
        2,
    )
    population = dict(zip(names, labels.tolist(), strict=True))
    assert parse_merges(old.newick, population).tolist() == merges.tolist()

    root = ElementTree.parse(path).getroot()
    groups = root.findtext("Iteration/Pop")[1:-1].split(")(")
    assert [[unquote(name) for name in group.split(",")] for group in groups] == members
    tree = dendropy.Tree.get(
        data=root.findtext("Tree"),
        schema="newick",
        preserve_underscores=True,
        case_sensitive_taxon_labels=True,
    )
    assert sorted(leaf.taxon.label for leaf in tree.leaf_node_iter()) == sorted(names)


def test_a_deep_tree_needs_no_recursion():
    k = 3000
    merges = np.array([[0, 1]] + [[k + m, m + 2] for m in range(k - 2)])
    text = format_newick([[f"s{a}"] for a in range(k)], merges, np.ones(2 * k))
    assert np.array_equal(parse_merges(text, {f"s{a}": a for a in range(k)}), merges)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"</outputFile>", b"", "line 3: the XML is damaged or cut off"),
        (b"(c)", b"", "lacks the sample 'c'"),
        (b"(c)", b"(c,a)", "twice"),
        (b"(c)", b"(c1)", "'c1'.*'c'"),
        (b"<F>0.1</F>", b"<x>" * 20, "deeper than the limit"),
        (b"<outputFile>", b'<!DOCTYPE x [<!ENTITY e "x">]><outputFile>', "entity"),
        (b"Pop>", b"Other>", "no <Pop>"),
    ],
)
def test_refusals(path, old, new, cause):
    path.write_bytes(SMALL.replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_xml(path, ["a", "b", "c"])


def test_a_forced_group_stands_for_its_members(path):
    path.write_bytes(SMALL)
    assert read_xml(path, ["x", "a", "b", "y"], {"c": ["x", "y"]}).labels.tolist() == [[1, 0, 0, 1]]


@settings(max_examples=300)
@given(strategies.damaged(SMALL))
def test_damage_gives_every_sample_or_an_input_error(path, data):
    path.write_bytes(data)
    with suppress(InputError):
        old = read_xml(path, ["a", "b", "c"])
        assert old.labels.shape == (1, 3)
        assert len(parse_merges(old.newick or "", {"a": 0, "b": 0, "c": 1})) <= 1


@pytest.mark.parametrize(("name", "draws", "k"), [("eastasia", 1000, 17), ("kestrel", 101, 28)])
def test_published_runs(shared, name, draws, k):
    root = shared / "data" / "matrices" / name
    names = read_matrix(f"{root}.chunkcounts.out").names
    assert read_xml(f"{root}.mcmc.xml", names).labels.shape == (draws, len(names))
    tree = read_xml(f"{root}.tree.xml", names)
    merges = parse_merges(tree.newick, dict(zip(names, tree.labels[0].tolist(), strict=True)))
    assert sorted(merges.ravel()) == list(range(2 * k - 2))


def test_the_older_programs_leave_an_ampersand_raw(tmp_path):
    text = "<outputFile><comment>R&D</comment><Pop>(a&b,c&amp;d)(e)</Pop></outputFile>"
    (tmp_path / "old.xml").write_text(text)
    assert read_xml(tmp_path / "old.xml", ["e", "a&b", "c&d"]).labels.tolist() == [[1, 0, 0]]


def test_an_underscore_survives_a_strict_reader_of_newick():
    text = format_newick([["pop_1"], ["b"]], np.array([[0, 1]]), np.ones(3))
    tree = dendropy.Tree.get(data=text, schema="newick")
    assert [leaf.taxon.label for leaf in tree.leaf_nodes()] == ["pop_1", "b"]
