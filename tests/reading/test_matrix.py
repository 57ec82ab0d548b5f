import gzip
from contextlib import suppress

import numpy as np
import pytest
import strategies
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import mmread
from scipy.sparse import csr_array

from finedeme.data.coancestry import Coancestry
from finedeme.errors import InputError
from finedeme.io.text.matrix import (
    check_matrix,
    read_matrix,
    round_for_text,
    write_matrix,
    write_matrix_market,
)
from finedeme.io.text.short import shorten

COUNTS = [[0, 1.5, 2], [3, 0, 4], [5, 6, 0]]
CLEAN = "#Cfactor 0.25\nRecipient a b c\na 0 1.5 2\nb 3 0 4\nc 5 6 0\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("matrix") / "m.out"

    def read(content, **more):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_matrix(path, **more)

    read.path = path
    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.strip(),
        gzip.compress(CLEAN.encode()),
        "Table 1\n\n" + CLEAN + "\n\n",
        CLEAN.replace(" ", "\t").replace("\n", "\t\r\n"),
        CLEAN.replace(" ", ";").replace(".", ","),
        CLEAN.replace(" ", "\t").replace(".", ","),
        "#Cfactor 0.25,,,\nRecipient,c,a,b\na,2,0,1.5\nb,4,3,0\nc,0,5,6\n",
    ],
)
def test_saved_another_way(read, text):
    matrix = read(text)
    assert (matrix.names, matrix.c, matrix.donors) == (("a", "b", "c"), 0.25, None)
    assert matrix.counts.tolist() == COUNTS


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("NAME, a, b, c\na, 0, 1.5, 2\nb, 3, 0, 4\nc, 5, 6, 0\n", "a b c"),
        ('"a" "b" "c"\n"a" 0 1.5 2\n"b" 3 0 4\n"c" 5 6 0\n', "a b c"),
        ('"","X1a","b.x","c"\n"1a",0,1.5,2\n"b-x",3,0,4\n"c",5,6,0\n', "1a b-x c"),
        (",007,2,3\n007,0,1.5,2\n2,3,0,4\n3,5,6,0\n", "007 2 3"),
        ("ID 007 2 3\n007 0 1.5 2\n2 3 0 4\n3 5 6 0\n", "007 2 3"),
        ("007 2 3\n007 0 1.5 2\n2 3 0 4\n3 5 6 0\n", "007 2 3"),
        ("7 0 1.5 2\n8 3 0 4\n9 5 6 0\n", "7 8 9"),
        ("a 0 1.5 2\nb 3 0 4\nc 5 6 0\n", "a b c"),
        ("a,b,c\n0,1.5,2\n3,0,4\n5,6,0\n", "a b c"),
        ("7,8,9\n0,1.5,2\n3,0,4\n5,6,0\n", "7 8 9"),
        (",0,1,2\na,0,1.5,2\nb,3,0,4\nc,5,6,0\n", "a b c"),
        ("0,1.5,2\n3,0,4\n5,6,0\n", "IND1 IND2 IND3"),
    ],
)
def test_with_or_without_names(read, text, names):
    matrix = read(text)
    assert (matrix.names, matrix.c, matrix.donors) == (tuple(names.split()), None, None)
    assert matrix.counts.tolist() == COUNTS


@pytest.mark.parametrize("c", ["0", "nan", "-nan", "NA", ""])
def test_an_unusable_c_is_unknown(read, c):
    assert read(CLEAN.replace("0.25", c)).c is None


def test_columns_that_name_no_row_are_donor_groups(read):
    matrix = read("Recipient X Y\n" + "".join(f"s{i} {i} 1\n" for i in range(30)))
    assert matrix.donors == ("X", "Y")
    assert matrix.counts[:, 0].tolist() == list(range(30))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("b 3 0 4", "b -nan -nan -nan", "row of 'b' holds nan.*--ids"),
        ("b 3 0 4", "b 3 0 inf", "row of 'b' holds inf"),
        ("b 3 0 4", "b 3 0 -4", "row of 'b' holds -4 .column 'c'"),
        ("b 3 0 4", "b 0 9 0", "row of 'b' is all zeros"),
        ("b 3 0 4", "b 3 0 4 7", "line 4: 'b' has 4 values"),
        ("a 0 1.5 2", "a 0 1.5 2 7", "line 3: 'a' has 4 values"),
        ("a 0 1.5 2", "a x y 2", "line 3"),
        ("b 3 0 4", "b 3 0 4x", "line 4: '4x'"),
        ("a 0 1.5 2", "a 0 1.5 2,000", "line 3.*thousands"),
        ("b 3 0 4", "a 3 0 4", "'a' is repeated"),
        ("b 3 0 4", "z 3 0 4", "'z' has no column"),
        ("c 5 6 0\n", "c 5", "line 5.*cut off"),
        ("c 5 6 0\n", "", "none for 'c'.*cut off"),
        ("Recipient a b c", "Recipient a b", "line 2: the header"),
        (CLEAN, "", "not a coancestry matrix"),
    ],
)
def test_refusals(read, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read(CLEAN.replace(old, new))


def test_a_failed_sample_is_named_and_can_be_dropped(read, tmp_path):
    text = "Recipient a b c\na 0 1 nan\nb 3 0 nan\nc nan nan nan\n"
    with pytest.raises(InputError, match="row of 'c'"):
        read(text)
    (tmp_path / "ids").write_text("b\na\n")
    assert read(text, ids=tmp_path / "ids").counts.tolist() == [[0, 1], [3, 0]]


def test_no_cut_gives_fewer_samples(read):
    for end in range(len(CLEAN) - 1):
        with pytest.raises(InputError):
            read(CLEAN[:end])


@settings(max_examples=200)
@given(strategies.names, st.integers(0, 99))
def test_round_trip(read, names, seed):
    counts = np.random.default_rng(seed).lognormal(0, 6, (len(names), len(names)))
    write_matrix(read.path, names, counts, c=0.1)
    matrix = read_matrix(read.path)
    assert (matrix.names, matrix.c, matrix.donors) == (tuple(names), 0.1, None)
    assert np.array_equal(matrix.counts, counts)


@given(st.integers(0, 99), st.sampled_from(["abcdefgh", ["a b", *"cdefghi"]]))
def test_three_digits_read_back_exactly(read, seed, names):
    given = 10 ** np.random.default_rng(seed).uniform(-29, 37, (8, 8)) * (1 - np.eye(8))
    counts = given.astype(np.float32)
    shorten(counts)
    np.testing.assert_allclose(counts, given, rtol=0.0055)
    assert list(counts.ravel()) == [np.float32(f"{x:.3g}") for x in counts.ravel()]
    counts[3, 4] = np.pi  # this row needs all its digits
    write_matrix(read.path, names, counts)
    assert np.array_equal(read_matrix(read.path).counts.astype(np.float32), counts)


def test_every_number_of_three_digits_is_kept():
    values = np.array([[float(f"{m}e{e}") for m in range(100, 1000)] for e in range(-32, 36)])
    values = values.astype(np.float32)
    rounded = values.copy()
    shorten(rounded)
    assert np.array_equal(rounded, values)


@pytest.mark.parametrize("size", [1, 9, 10, 300])
def test_scipy_reads_a_sparse_matrix(tmp_path, size):
    rng = np.random.default_rng(size)
    values = rng.lognormal(0, 6, (size, size)) * (rng.random((size, size)) < 0.5)
    values[::4] = 0
    write_matrix_market(tmp_path / "m.mtx", csr_array(values.astype(np.float32)))
    np.testing.assert_allclose(mmread(tmp_path / "m.mtx").toarray(), values, rtol=0.0055)


def test_rounding_keeps_nine_digits():
    values = np.random.default_rng(1).lognormal(0, 4, (9, 9))
    assert round_for_text(values).ravel().tolist() == [float(f"{x:.9g}") for x in values.ravel()]


@settings(max_examples=300)
@given(
    strategies.damaged(CLEAN.encode()) | strategies.damaged(gzip.compress(CLEAN.encode(), mtime=0))
)
def test_damage_gives_a_sound_matrix_or_an_input_error(read, data):
    with suppress(InputError):
        matrix = read(data)
        assert matrix.counts.shape[0] == len(matrix.names)
        assert (matrix.counts >= 0).all()


@pytest.mark.parametrize("name", ["eastasia", "kestrel", "tuna"])
def test_published_matrices(shared, reference, name):
    path = shared / "data" / "matrices" / f"{name}.chunkcounts.out"
    names, counts, c = reference("posterior").read_matrix(path)
    matrix = read_matrix(path)
    assert (list(matrix.names), matrix.c) == (names, c)
    assert np.array_equal(matrix.counts, counts)


@pytest.mark.parametrize(
    "text",
    [
        "Recipient a b c\na NA 1 2\nb 3 NA 4\nc 5 6 NA\n",
        ",a,b,c\na,,1,2\nb,3,,4\nc,5,6,\n",
        "Recipient pop a b c\na x 0 1 2\nb x 3 0 4\nc y 5 6 0\n",
        "#Cfactor 1\nRecipient,a,b,c,note\na,0,1,2,good\nb,3,0,4,poor\nc,5,6,0,good\n",
    ],
)
def test_a_blank_diagonal_and_columns_of_words(tmp_path, text):
    (tmp_path / "m").write_text(text)
    matrix = read_matrix(tmp_path / "m")
    assert matrix.names == ("a", "b", "c")
    assert matrix.counts.tolist() == [[0, 1, 2], [3, 0, 4], [5, 6, 0]]


def test_chunk_lengths_are_not_taken_for_counts(tmp_path):
    shares = np.random.default_rng(1).random((6, 6)) * (1 - np.eye(6))
    shares /= shares.sum(axis=1, keepdims=True)
    for name, total in (("x.chunklengths.out", 300), ("renamed.txt", 938.7955)):
        write_matrix(tmp_path / name, "abcdef", shares * total, c=0.3)
        with pytest.raises(InputError, match="chunk lengths"):
            read_matrix(tmp_path / name)
    write_matrix(tmp_path / "rad.txt", "abcdef", (shares * 1618).round(3))
    assert read_matrix(tmp_path / "rad.txt").counts.sum() == pytest.approx(6 * 1618, rel=1e-5)


@pytest.mark.parametrize("form", [np.array, csr_array])
@pytest.mark.parametrize(("value", "cause"), [(-1, "holds -1"), (np.nan, "nan"), (0, "all zeros")])
def test_sparse_counts_are_checked_like_dense_ones(form, value, cause):
    counts = np.array([[0, 1, 2], [3, 0, 0], [5, 6, 0]], float)
    check_matrix(Coancestry(("a", "b", "c"), form(counts)))
    counts[1, 0] = value
    with pytest.raises(InputError, match=f"the row of 'b'.*{cause}"):
        check_matrix(Coancestry(("a", "b", "c"), form(counts)))


def test_a_narrow_matrix_may_have_more_rows_than_a_square_one(tmp_path, monkeypatch):
    monkeypatch.setattr("finedeme.io.text.grid.MAX_TEXT_MATRIX", 20)
    path = tmp_path / "donors.out"
    path.write_text("Recipient A B\n" + "".join(f"s{n} {n + 1} 2\n" for n in range(100)))
    assert read_matrix(path).counts.shape == (100, 2)
    path.write_text("Recipient A B\n" + "".join(f"s{n} {n + 1} 2\n" for n in range(400)))
    with pytest.raises(InputError, match="more rows than the limit of 133"):
        read_matrix(path)
