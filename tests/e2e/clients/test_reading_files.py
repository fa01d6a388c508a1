"""A file as people save it gives the clean file's numbers, or a message that names the cause."""
import gzip
import io
import tracemalloc

import numpy as np
import pytest
from matlunch.cli import options
from matlunch.cli.table import Table, open_source
from matlunch.cli.terminal import Failure

pytestmark = pytest.mark.plain

CLEAN = "a,b,c\n1.5,-2,3\n4,5.25,6\n"
R_TABLE = '"a" "b" "c"\n"1" 1.5 -2 3\n"2" 4 5.25 6\n'
NAMES, VALUES = ["a", "b", "c"], [[1.5, -2, 3], [4, 5.25, 6]]


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.fixture
def table(tmp_path):
    def opened(content, flags=""):
        path = tmp_path / "data"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        parsed = options.parse(["stream", str(path), *flags.split()])
        return Table(open_source(parsed), parsed, parsed.space == "complex")
    return opened


@pytest.mark.parametrize("content, flags, names", [
    (CLEAN, "", NAMES),
    (CLEAN.replace(",", ";"), "", NAMES),
    (CLEAN.replace(",", "\t"), "", NAMES),
    (CLEAN.replace(",", ", "), "", NAMES),
    (CLEAN.replace(",", "|"), "--delimiter |", NAMES),
    (CLEAN.replace(",", ";").replace(".", ","), "", NAMES),
    (CLEAN.replace("\n", "\r\n"), "", NAMES),
    (CLEAN.replace("\n", "\r"), "", NAMES),
    (CLEAN.replace("\n", ",\n"), "", NAMES),
    (CLEAN.replace("\n", "\n\n  \n,,\n"), "", NAMES),
    (CLEAN.replace("-", "\N{MINUS SIGN}"), "", NAMES),
    (CLEAN.strip(), "", NAMES),
    ("\ufeff" + CLEAN, "", NAMES),
    ("# " + CLEAN, "", NAMES),
    ("Pump 7 readings\n\n" + CLEAN, "", NAMES),
    ("Readings,,\n,,\n" + CLEAN, "", NAMES),
    ("sep=,\n" + CLEAN, "", NAMES),
    ("Site,Leeds\n" + CLEAN + "Total,3,9\n", "--drop-lines 1,5", NAMES),
    ('"a","b","c"\n"1,5","-2","3"\n"4","5,25","6"\n', "", NAMES),
    ('"a\n(m)",b,c' + CLEAN[5:], "", ["a (m)", "b", "c"]),
    ("a;b;c\n1,500;-2;3\n4;5,250;6\n", "--decimal comma", NAMES),
    (CLEAN.encode("utf-16"), "--encoding utf-16", NAMES),
    (gzip.compress(CLEAN.encode()), "", NAMES),
    ("re,im,j" + CLEAN[5:], "", ["re", "im", "j"]),
    (CLEAN.replace(",", " "), "", NAMES),
    ("Pump readings\n\n# " + CLEAN.replace(",", " ").replace("\n", "\n\n"), "", NAMES),
    ("Pump readings\n" + CLEAN[6:].replace(",", " "), "", None),
    (R_TABLE, "--drop-lines 1 --no-header --ignore 1", None),
    (CLEAN[6:], "", None),
    (CLEAN[6:].replace(",", "  "), "", None),
    ("0,1,2" + CLEAN[5:], "--header", ["0", "1", "2"]),
    ("Day,a,b,c\nMon,1.5,-2,3\nTue,1,N/A,1\nWed,4,5.25,6\n",
     "--ignore day --skip-incomplete", NAMES),
    ("a;b;c\n1.500;-2;3\n4;5.250;6\n", "--decimal point", NAMES),
    ("c,z,a,b\n3,,1.5,-2\n6,,4,5.25\n", "--columns 3-4,c", NAMES),
    ("Mon,1.5,-2,3\nTue,4,5.25,6\n", "--no-header --ignore 1", None),
    ("[1.5, -2, 3]\n\n[4, 5.25, 6]\n", "", None),
    ('{"a": 1.5, "b": -2, "c": 3}\n{"c": 6, "a": 4, "b": 5.25}\n', "", NAMES),
    ('{"x": {"a": 1.5, "b": -2, "c": 3}}\n{"x": {"c": 6, "a": 4, "b": 5.25}}\n', "", NAMES),
    ('{"id": "p", "v": [1.5, -2, 3]}\n{"v": [4, 5.25, 6], "new": 1}\n', "--columns v", None),
    ('{"v": [1.5, -2], "c": 3}\n{"c": 6, "v": [4, 5.25]}\n', "", ["v.1", "v.2", "c"]),
    (npy(VALUES), "", None),
    (npy(np.asfortranarray(VALUES, ">f4")), "", None),
    (gzip.compress(npy(VALUES)), "", None),
], ids=lambda _: "")
def test_same_numbers_as_the_clean_file(table, content, flags, names):
    opened = table(content, flags)
    assert [list(row.values) for row in opened.rows()] == VALUES
    assert opened.features() == names


@pytest.mark.parametrize("content, flags, expected", [
    ("", "", ["no rows"]),
    ("day,a,b,note\nMon,1,2,x y\n", "", ["line 2, column 1 (day)", '"Mon"', "--ignore day,note"]),
    (CLEAN + "7,,9\n", "", ["line 4, column 2 (b)", "missing", "--skip-incomplete"]),
    (CLEAN + "7,NaN,9\n", "", ["line 4, column 2 (b)", "missing"]),
    (CLEAN + "7,#DIV/0!,9\n", "--skip-incomplete", ["line 4, column 2 (b)", "#DIV/0!"]),
    (CLEAN + "7,1e999,9\n", "", ["line 4, column 2 (b)", "infinite"]),
    (CLEAN + "7,1_2,9\n", "", ["line 4, column 2 (b)", "not a number"]),
    (CLEAN + "7,1+2i,9\n", "", ["line 4, column 2 (b)", "--space complex"]),
    (CLEAN + "7,8\n", "", ["line 4", "2 of 3 cells", "--skip-incomplete"]),
    (CLEAN + "7,8,9,10\n", "", ["line 4", "4 cells, where line 1 has 3"]),
    (CLEAN + '7,"8,9\n', "", ["line 4", "quote"]),
    (CLEAN + CLEAN, "", ["line 4", "--drop-lines 4"]),
    ('1,"2,3\n4,5,6\n', "", ["line 1", "quotes"]),
    ("1\n2\n", "", ["line 1", "two or more columns"]),
    ("a;b\n1,234;5\n", "", ["line 2, column 1 (a)", "--decimal comma"]),
    ("a;b\n1,5;2\n1.234;2\n", "", ["line 3, column 1 (a)", "decimal commas"]),
    ("a;b\n7;2\n1.234;2\n", "", ["line 3", "--decimal point"]),
    (CLEAN + "7,(8),9\n", "", ["line 4, column 2 (b)", "not a number"]),
    ("a;b\n1.25;2\n1,5;2\n", "", ["line 3, column 1 (a)", "--decimal comma"]),
    ("Mon,1,2\nTue,3,4\n", "--ignore 1", ["line 1", "--header or --no-header"]),
    ("0,1,2" + CLEAN[5:], "", ["line 1", "--header or --no-header"]),
    ("0,1,2\n7,8,9\n", "", ["line 1", "--header or --no-header"]),
    ("0,1\n7.5,8.0\n", "", ["line 1", "--header or --no-header"]),
    (",0,1\n0,7,8\n", "--ignore 1", ["line 1", "--header or --no-header"]),
    ("2019,2020,2021" + CLEAN[5:], "", ["line 1", "--header or --no-header"]),
    (R_TABLE, "", ["line 2", "--drop-lines 1 --no-header --ignore 1"]),
    (R_TABLE.replace('"', ""), "", ["line 2", "--drop-lines 1 --no-header --ignore 1"]),
    (" a b\n0 1.5 2\n", "", ["line 2", "unnamed index"]),
    ("a b c\n1 oops 3\n4 5 6\n", "", ["line 2, column 2 (b)", "not a number"]),
    ("Unnamed: 0,a,b\n0,1,2\n", "", ["column 1 has no name", "--ignore 1"]),
    ('{"a":{"0":1,"1":2},"b":{"0":3,"1":5}}', "", ["whole table", "lines=True"]),
    ("Site,Leeds\n" + CLEAN, "", ["line 2", "--drop-lines"]),
    ("day,a,b\nMon,1,2\nTotal,1,2\n", "--ignore day", ["line 3", "--drop-lines 3"]),
    (",a,b\n0,1,2\n", "", ["column 1 has no name", "--ignore 1"]),
    ("a,b,a\n0,1,2\n", "", ["column 3 has the name of column 1"]),
    (CLEAN, "--ignore d", ["no column d", "a, b, c"]),
    ("é,b\n1,2\n".encode("cp1252"), "", ["--encoding"]),
    (gzip.compress(CLEAN.encode())[:-9], "", ["cut short"]),
    (b"PK\3\4", "", ["save its table as CSV"]),
    ("[1, 2]\n[1, 2, 3]\n", "", ["line 2", "3 entries"]),
    ("[1, 2]\n[1, null]\n", "", ["line 2, column 2", "missing"]),
    ('{"a": 1, "b": 2}\n{"a": 1, "c": 2}\n', "", ["line 2", "member c"]),
    ('{"a": 1, "b": 2, "a": 3}\n', "", ["line 1", "twice"]),
    ('[\n  [1, 2]\n]\n', "", ["line 1", "jq -c"]),
    (npy(VALUES)[:-1], "", ["row 2", "cut short"]),
    (npy([1, 2]), "", ["shape (2,)"]),
    (npy(np.array([[None, 1]])), "", ["holds object"]),
    (npy([[1, np.nan]]), "", ["row 1, column 2", "missing"]),
], ids=lambda _: "")
def test_a_message_names_the_cause(table, content, flags, expected):
    with pytest.raises(Failure) as caught:
        opened = table(content, flags)
        opened.features()
        list(opened.rows())
    assert all(part in str(caught.value) for part in expected), caught.value


@pytest.mark.parametrize("content", [
    "1+2i,-3.5e-1i,4\n", "(1+2j),-.35J,4+0j\n", "1 + 2im;0-0,35i;4\n",
    '{"x": {"re": [1, 0, 4], "im": [2, -0.35, 0]}}\n', npy([[1 + 2j, -0.35j, 4]]),
], ids=lambda _: "")
def test_complex_cells(table, content):
    assert [row.values for row in table(content, "--space complex").rows()] == [[1 + 2j, -0.35j, 4]]


def test_only_the_member_in_use_makes_a_row_a_matrix(table):
    line = '{"box": [[1, 2], [2, 1]], "v": [1, 2, 2, 4]}\n'
    assert table(line, "--columns box").holds_matrices() and table(line).holds_matrices()
    assert not table(line, "--columns v").holds_matrices()


def test_row_numbers_are_not_learned_unasked(table):
    numbered = "".join(f"{day},{day / 7},0.5\n" for day in range(736389, 736401))
    with pytest.raises(Failure, match="--ignore 1, or keep it with --columns 1-3"):
        next(table(numbered).unnumbered_rows())
    for content, flags in [(numbered, "--ignore 1"), (numbered, "--columns 1-3"),
                           (numbered.replace("736392,", "5,"), "")]:
        assert [row.line for row in table(content, flags).unnumbered_rows()] == list(range(1, 13))
    rows = table("1,0.5\n2,0.5\n3,x\n").unnumbered_rows()
    assert [next(rows).line, next(rows).line] == [1, 2]
    with pytest.raises(Failure, match="line 3"):
        next(rows)


def test_random_numbers_survive_every_delimiter_and_mark(table):
    rng = np.random.default_rng(3)
    for delimiter, mark in [(",", "."), (";", "."), (";", ","), ("\t", ","), (" ", ".")]:
        values = (rng.normal(size=(50, 5)) * 10.0 ** rng.integers(-30, 30, (50, 5))).tolist()
        text = "\n".join(delimiter.join(repr(v).replace(".", mark) for v in row) for row in values)
        assert [list(row.values) for row in table(text).rows()] == values


def test_memory_does_not_grow_with_the_file(table):
    rows = table(gzip.compress((CLEAN + ("1." + "0" * 400 + ",2,3\n") * 10_000).encode())).rows()
    tracemalloc.start()
    count = sum(1 for _ in rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 10_002 and peak < 400_000
