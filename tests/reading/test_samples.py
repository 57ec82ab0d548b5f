from contextlib import suppress

import pytest
import strategies
from hypothesis import given, settings

from finedeme.errors import InputError
from finedeme.io.text.matrix import read_matrix
from finedeme.io.text.samples import choose, read_assignments, read_force, read_ids, read_labels
from finedeme.io.text.table import quote

NAMES = ["007", "a b", "c"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("samples") / "file"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        "007\tNorth Sea\na b\t_A\nc\t_A\n",
        "007 \tNorth Sea  \na b\t_A \nc\t_A\nextra\tB\n",
        "My samples\n\nSample ID;Population;\nc;_A;\n007;North Sea;\na b;_A;\n",
        '"","sample","pop"\n"1","007","North Sea"\n"2","a b","_A"\n"3","c","_A"\n',
        '"sample" "pop"\n"1" "007" "North Sea"\n"2" "a b" "_A"\n"3" "c" "_A"\n',
        "id,sex,PopID,site\n007,M,North Sea,x\na b,F,_A,y\nc,F,_A,z\n",
        "population,sample\nNorth Sea,007\n_A,a b\n_A,c\n",
        "007 North Sea\na b _A\nc _A\n",
        "007\tNorth Sea\t1\na b\t_A\t1\nc\t_A\t1\n",
    ],
)
def test_labels_saved_another_way(saved, text):
    assert read_labels(saved(text), NAMES) == {"007": "North Sea", "a b": "_A", "c": "_A"}
    assert read_assignments(saved(text), NAMES).tolist() == [0, 1, 1]


def test_accents_match_however_they_are_composed(saved):
    typed = "A\u030asa"
    assert read_labels(saved(f"{typed},x\n"), ["Åsa"]) == {"Åsa": "x"}
    assert choose(saved(f"{typed}\n"), ["b", "Åsa"]) == [1]
    assert read_force(saved(f"A({typed})\n"), ["Åsa"])[0].members == ("Åsa",)


def test_labels_that_do_not_match_show_both_sides(saved):
    names = [f"{i}_HG0009{i}" for i in range(1, 9)]
    text = "".join(f"HG0009{i} GBR\n" for i in range(8, 0, -1))
    with pytest.raises(InputError, match=r"'HG00091'.*'1_HG00091'"):
        read_labels(saved(text), names)
    with pytest.raises(InputError, match=r"only 1 of 8.*'HG00091'.*'1_HG00091'"):
        read_labels(saved(text + "8_HG00098 GBR\n"), names)


def test_the_published_tuna_labels_do_not_match(shared):
    names = read_matrix(shared / "data/matrices/tuna.chunkcounts.out").names
    with pytest.raises(InputError, match=r"BRZ_1261.*BRZ1261"):
        read_labels(shared / "data/rad/real/tuna.popmap", names)


def test_some_samples_may_lack_a_label_but_not_an_assignment(saved):
    said = []
    assert read_labels(saved("007,x\nc,y\n"), NAMES, said.append) == {"007": "x", "c": "y"}
    assert "2 of 3" in said[0]
    with pytest.raises(InputError, match="'a b'"):
        read_assignments(saved("007,x\nc,y\n"), NAMES)
    with pytest.raises(InputError, match="line 3: 'c' is in both"):
        read_labels(saved("007,x\nc,y\nc,z\n"), NAMES)


@pytest.mark.parametrize(
    "text",
    [
        "007 x 1\nb x 0\nc y 1\n",
        "The samples of 2024\n007 x 1\nb x 0\nc y 1\n",
        "Title\nsample,pop,include\n007,x,TRUE\nb,x,FALSE\nc,y,TRUE\n",
        '"","V1","V2","V3"\n"1","007","x",1\n"2","b","x",0\n"3","c","y",1\n',
    ],
)
def test_ids_saved_another_way(saved, text):
    found = [entry[:3] for entry in read_ids(saved(text))]
    assert found == [("007", "x", True), ("b", "x", False), ("c", "y", True)]


@pytest.mark.parametrize("text", ["c\na b\n", "Samples to keep\nc\na b\n", "ID\nc\na b\n"])
def test_ids_of_one_column(saved, text):
    assert choose(saved(text), NAMES) == [1, 2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("c\n07\n", "line 2: no such sample.*'07'.*'007'"),
        ("07\nc\n", "line 1: no such sample"),
        ("c x 1\n007 x 2\n", "line 2: the third column"),
        ("c\nc\n", "repeated"),
        ("c x 0\n", "no sample is included"),
        ("\n", "empty"),
    ],
)
def test_bad_ids(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        choose(saved(text), NAMES)


@pytest.mark.parametrize(
    "text",
    [
        "A(007,a b)\n*B(c)\n",
        "#Cfactor 0.3\nA (007, a%20b)\r\n\r\n* B( c )",
        'Groups (2024)\n"A(007;a b)";\n"*B(c)";\n',
        "A(007\ta b)\t\n*B(c)\t\n",
    ],
)
def test_force_files(saved, text):
    assert read_force(saved(text), NAMES) == [("A", ("007", "a b"), False), ("B", ("c",), True)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A(007,d)\n", "line 1: no such sample"),
        ("A(d,e)\nB(c)\n", "line 1: no such sample"),
        ("A(007,c)\nB(c)\n", "line 2: 'c' is already in 'A'"),
        ("A(007)\nB(c", "line 2: expected"),
        ("007 A\n", "no group"),
    ],
)
def test_bad_force_files(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_force(saved(text), NAMES)


@settings(max_examples=100)
@given(strategies.names)
def test_round_trip(saved, names):
    labels = dict(zip(names, reversed(names), strict=True))
    rows = "".join(f"{quote(name)}\t{quote(label)}\n" for name, label in labels.items())
    assert read_labels(saved("sample\tpopulation\n" + rows), names) == labels


@settings(max_examples=200)
@given(
    strategies.damaged(b"007,x,1\na b,x,0\nc,y,1\n") | strategies.damaged(b"A(007,a b)\n*B(c)\n")
)
def test_damage_gives_known_samples_or_an_input_error(saved, data):
    with suppress(InputError):
        assert set(read_labels(saved(data), NAMES)) <= set(NAMES)
    with suppress(InputError):
        assert set(choose(saved(data), NAMES)) <= {0, 1, 2}
    with suppress(InputError):
        assert all(set(group.members) <= set(NAMES) for group in read_force(saved(data), NAMES))


@pytest.mark.parametrize("known", [(), ("a", "b", "c", "d")])
@pytest.mark.parametrize(
    "text",
    [
        "pop sample include\nx a 1\nx b 0\ny c 1\ny d 1\n",
        "x a 1\nx b 0\ny c 1\ny d 1\n",
        "a 1 x\nb 0 x\nc 1 y\nd 1 y\n",
        "keep,latitude,id,population\n1,5.5,a,x\n0,5.5,b,x\n1,7.25,c,y\n1,7.25,d,y\n",
    ],
)
def test_the_columns_of_ids_in_another_order(tmp_path, text, known):
    (tmp_path / "ids").write_text(text)
    found = [entry[:3] for entry in read_ids(tmp_path / "ids", known)]
    assert found == [("a", "x", True), ("b", "x", False), ("c", "y", True), ("d", "y", True)]


@pytest.mark.parametrize(
    "text",
    [
        "a a x\nb b x\nc c y\n",
        "x a 0 0 1 -9\nx b 0 0 2 -9\ny c 0 0 1 -9\n",
        "sample,latitude,longitude,lake\na,51,4,x\nb,51,4,x\nc,53,7,y\n",
        "a 51.5 4.25 x\nb 51.5 4.25 x\nc 53.1 7.5 y\n",
    ],
)
def test_groups_in_plink_files_and_metadata(tmp_path, text):
    (tmp_path / "labels").write_text(text)
    assert read_labels(tmp_path / "labels", "abc") == {"a": "x", "b": "x", "c": "y"}


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("sample,lat,lon\na,51.5,4\nb,51.5,4\nc,53.1,7\n", "'sample', 'lat', 'lon'"),
        ("id,lat,lake,year\na,51.5,x,1999\nb,51.5,x,2001\nc,53.1,y,2001\n", "'lake', 'year'"),
        ("a a 0 0 1 -9\nb b 0 0 2 -9\nc c 0 0 1 -9\n", "'a', 'a', '0'"),
    ],
)
def test_labels_with_no_sure_column_of_groups_name_their_columns(tmp_path, text, columns):
    (tmp_path / "labels").write_text(text)
    with pytest.raises(InputError, match=f"which of its columns .*{columns}"):
        read_labels(tmp_path / "labels", "abc")
