import gzip

import pytest

from finedeme.errors import InputError
from finedeme.io.text import table
from finedeme.io.text.table import read_rows

CELLS = [["007", "a", "1"], ["x-2", "b", "0"], ["Åsa", "b", "1"]]


@pytest.mark.parametrize("separator", ["\t", ",", ";", " ", "   ", ", ", " \t "])
@pytest.mark.parametrize("quote", ["", '"'])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\n\n"])
def test_any_separator_quote_and_line_ending(tmp_path, separator, quote, ending):
    text = ending.join(separator.join(f"{quote}{c}{quote}" for c in row) for row in CELLS)
    (tmp_path / "t").write_bytes(text.encode("utf-8-sig"))
    assert [row.cells for row in read_rows(tmp_path / "t")] == CELLS


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("a;1,5;2,5\nb;3,5;4,5\n", ["b", "3,5", "4,5"]),
        ("a 1,5 2,5\nb 3,5 4,5\n", ["b", "3,5", "4,5"]),
        ("1 rs1\t0.5 100\n1 rs2\t0.6 200\n", ["1", "rs2", "0.6", "200"]),
        ("A title, with a comma\na b\tx y\nc d\tz\n", ["c d", "z"]),
        ("sample,group\na,1x;2y\nb,1x;2y\n", ["b", "1x;2y"]),
        ("s0\ts1\ts2\nA/C\tA\tA\nA/T\t\t\n", ["A/T", "", ""]),
        ('a,b\nc,"two\nlines"\n', ["c", "two lines"]),
    ],
)
def test_marks_inside_cells_are_not_separators(tmp_path, text, last):
    (tmp_path / "t").write_text(text)
    assert list(read_rows(tmp_path / "t"))[-1].cells == last


def test_line_numbers_count_blank_lines(tmp_path):
    (tmp_path / "t").write_text("\na,b\n,\nc,d\n")
    assert [row.line for row in read_rows(tmp_path / "t")] == [2, 4]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'a,b\n"c,d\ne,f\n', "line 2: a quote"),
        (gzip.compress(b"a,b\n" * 99)[:-12], "cut off"),
        ("a,b".encode("utf-16"), "UTF-8"),
        (b"a\n" + b"x" * 200, "line 2: longer than the limit"),
    ],
)
def test_refusals(tmp_path, monkeypatch, data, cause):
    monkeypatch.setattr(table, "MAX_LINE", 100)
    (tmp_path / "t").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        list(read_rows(tmp_path / "t"))


@pytest.mark.parametrize("name", ["=1+1", "+x", "-x", "@x", "'=x", '="a"'])
def test_text_that_a_spreadsheet_would_run_gets_an_apostrophe(tmp_path, name):
    assert table.quote(name).lstrip('"').startswith("'")
    cells = [name, "-1.5", "'tis", "a=b"]
    assert list(map(table.quote, cells[1:])) == cells[1:]
    (tmp_path / "t.tsv").write_text("\t".join(map(table.quote, cells)) + "\n")
    assert [row.cells for row in table.read_rows(tmp_path / "t.tsv")] == [cells]
