"""A file as people save it gives the clean file's numbers, at once or by a message's advice."""
import argparse
import datetime
import gzip
import io
import json
import os
import shlex
import subprocess
import threading
import tracemalloc
import zlib

import numpy as np
import pytest
from matlunch.cli.reading import inspect
from matlunch.cli.reading.flags import add_file_flags
from matlunch.cli.reading.table import Needs, Table
from matlunch.cli.terminal import Failure

pytestmark = pytest.mark.plain

CLEAN = "a,b,c\n1.5,-2,3\n4,5.25,6\n"
R_TABLE = '"a" "b" "c"\n"7" 1.5 -2 3\n"12" 4 5.25 6\n'
NAMES, VALUES = ["a", "b", "c"], [[1.5, -2, 3], [4, 5.25, 6]]
ROWS = np.random.default_rng(0).normal(20, 5, (30, 2)).round(2).tolist()
GAPS = Needs(fewest_columns=1, gaps=True, all_gaps=True)


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def text(head, row, *inserts):
    """`row` is a format for i, from 1, and a and b of ROWS. An insert is a line and its text."""
    lines = [head] * bool(head) + [
        row.format(i=i, a=a, b=b, time=1700000000 + i * i) for i, (a, b) in enumerate(ROWS, 1)]
    for line, inserted in inserts:
        lines.insert(line - 1, inserted)
    return "\n".join(lines) + "\n"


def dated(*inserts):
    return text("day,a,b", "2024-01-{i:02},{a},{b}", *inserts)


def parse(path, flags=""):
    add_file_flags(parser := argparse.ArgumentParser())
    parser.add_argument("--space")
    parser.add_argument("--absent-experts", action="store_true")
    return parser.parse_args([str(path), *shlex.split(flags)])


def values_of(table):
    table.look_over()
    return [list(row.values) for row in table.rows()]


def advice(table, *arguments):
    with pytest.raises(Failure) as caught:
        values_of(table(*arguments))
    return str(caught.value).partition("add: ")[2]


@pytest.fixture
def table(tmp_path):
    def opened(content, flags="", needs=Needs()):
        (tmp_path / "data").write_bytes(content if isinstance(content, bytes) else content.encode())
        parsed = parse(tmp_path / "data", flags)
        return Table(parsed, needs._replace(is_complex=parsed.space == "complex",
                                            gaps=needs.gaps or parsed.absent_experts))
    return opened


@pytest.fixture
def pipe():
    source, sink = os.pipe()
    with open(source, "rb"), open(sink, "wb", buffering=0) as writer:
        yield writer, lambda: Table(parse(f"/dev/fd/{source}"), Needs())


@pytest.mark.parametrize("content, flags, names", [
    *[(CLEAN.replace(",", delimiter), "", NAMES) for delimiter in (",", ";", "\t", ", ", "|", " ")],
    *[(CLEAN.replace("\n", end), "", NAMES) for end in ("\r\n", "\r", ",\n", "\n\n  \n,,\n")],
    *[(above + CLEAN, "", NAMES) for above in (
        "\ufeff", "# ", "Pump 7 readings\n\n", "Readings,,\n,,\n", "sep=,\n", "Site,Leeds\n",
        "# made in 2020, 5, 7\n#\n", "left,,right\n")],
    (CLEAN.replace(",", ":"), "--delimiter :", NAMES),
    (CLEAN.replace(",", ";").replace(".", ","), "", NAMES),
    (CLEAN.replace(",", " ").replace(".", ","), "", NAMES),
    (CLEAN.replace("-", "\N{MINUS SIGN}"), "", NAMES),
    (CLEAN.strip(), "", NAMES),
    ("a,b,c\n1.5,-2,3,\n4,5.25,6,\n", "", NAMES),
    ("t,a,b,c,note\n[1:00],1.5,-2,3,hm\n[2:00],4,5.25,6\n", "", NAMES),
    ("a,b,c,note\n1.5,-2,3\n4,5.25,6\n", "--ignore note", NAMES),
    ('"a","b","c"\n"1,5","-2","3"\n"4","5,25","6"\n', "", NAMES),
    ('"a\n(m)",b,c' + CLEAN[5:], "", ["a (m)", "b", "c"]),
    ("a;b;c\n1,500;-2;3\n4;5,250;6\n", "--decimal comma", NAMES),
    ("a;b;c\n1.500;-2;3\n4;5.250;6\n", "--decimal point", NAMES),
    (CLEAN.encode("utf-16"), "--encoding utf-16", NAMES),
    (gzip.compress(CLEAN[:9].encode()) + gzip.compress(CLEAN[9:].encode()) + bytes(9), "", NAMES),
    ("a,b,c\n0.5,1.5,-2,3\n0.5,4,5.25,6\n", "--header", NAMES),
    ("a,b,c,site\n1.5,-2,3,x\nE1,E2,E2,x\n4,5.25,6,y\n", "--missing E1,E2 --skip-incomplete",
     NAMES),
    ("Report 7\n" + CLEAN[6:].strip().replace(",", "\t"), "", None),
    ("5%,50%,95%" + CLEAN[5:], "", ["5%", "50%", "95%"]),
    ("inf,im,j" + CLEAN[5:], "", ["inf", "im", "j"]),
    ("a,b,a" + CLEAN[5:], "", ["a", "b", "a#3"]),
    ("Pump readings\n\n# " + CLEAN.replace(",", " ").replace("\n", "\n\n"), "", NAMES),
    ("Pump readings\n" + CLEAN[6:].replace(",", " "), "", None),
    (R_TABLE, "", NAMES),
    (R_TABLE.replace(" ", "\t").replace('"', ""), "", NAMES),
    (R_TABLE, "--drop-lines 1 --no-header --ignore 1", None),
    ("     a     b  c\n0  1.5 -2.00  3\n1  4.0  5.25  6\n", "", NAMES),
    (",a,b,c\n0.7,1.5,-2,3\n0.1,4,5.25,6\n", "", NAMES),
    (",Unnamed: 0,a,b,c\n0,9,1.5,-2,3\n1,8,4,5.25,6\n", "", NAMES),
    (CLEAN[6:], "", None),
    (CLEAN[6:].replace(",", "  "), "", None),
    ("0,1,2" + CLEAN[5:], "--header", ["0", "1", "2"]),
    ("Day,a,b,c\nMon,1.5,-2,3\nTue,1,N/A,1\nWed,4,5.25,6\n", "--skip-incomplete", NAMES),
    ("Tag;Zeit;a;b;c\n01.03.2004;18.00.00;1,5;-2;3\n02.03.2004;19.00.00;4;5,25;6\n", "", NAMES),
    ("c,z,a,b\n3,,1.5,-2\n6,,4,5.25\n", "--columns 3-4,c", NAMES),
    ("c,z,a,b\n3,,1.5,-2\n6,,4,5.25\n", "--columns '#3-4,#1'", NAMES),
    ("Mon,1.5,-2,3\nTue,4,5.25,6\n", "", None),
    ("[1.5, -2, 3]\n\n[4, 5.25, 6]\n", "", None),
    ('{"a": 1.5, "b": -2, "c": 3}\n{"c": 6, "a": 4, "b": "5.25", "note": "new"}\n', "", NAMES),
    ('{"x": {"a": 1.5, "b": -2, "c": 3}}\n{"x": {"c": 6, "a": 4, "b": 5.25}}\n', "", NAMES),
    ('{"id": "p", "v": [1.5, -2, 3]}\n{"v": [4, 5.25, 6], "new": 1}\n', "--columns v", None),
    ('{"m": "2024_01", "v": [1.5, -2, 3]}\n{"m": "2024_02", "v": [4, 5.25, 6]}\n', "", None),
    ('{"v": [1.5, -2], "c": 3}\n{"c": 6, "v": [4, 5.25]}\n', "", ["v.1", "v.2", "c"]),
    (npy(VALUES), "", None),
    (npy(np.asfortranarray(VALUES, ">f4")), "", None),
    (npy(np.array([VALUES[0], [0, 0, np.nan], VALUES[1]], np.longdouble)), "--drop-lines 2", None),
    (gzip.compress(npy(VALUES)), "", None),
], ids=lambda _: "")
def test_same_numbers_as_the_clean_file(table, content, flags, names):
    opened = table(content, flags)
    assert values_of(opened) == VALUES
    assert opened.features() == names


@pytest.mark.parametrize("content, flags", [
    *[(dated((5, f"2024-02-01,{gap},20")), "--skip-incomplete")
      for gap in ("", "NaN", ".", "---", "#DIV/0!", "?")],
    (dated((2, "2024-02-01,-9999,20")), "--missing=-9999 --skip-incomplete"),
    (dated((2, "x,-999.0,20"), (9, "y,1,-99.99")), "--missing=-999,-99.99 --skip-incomplete"),
    (dated((2, "2024-02-01,oops,20")), "--drop-lines 2"),
    (dated((3, "x,1e999,20"), (4, "x,1_2,20")), "--drop-lines 3-4"),
    (dated((3, "x,no link,2"), (9, "y,3,no link"), (11, "z,no link,no link")),
     "--missing='no link' --skip-incomplete"),
    (dated((3, '"two\nlines",oops,2')), "--drop-lines 3-4"),
    (dated((2, "date,m,kg")), "--drop-lines 2"),
    (dated((9, "day,a,b")), "--drop-lines 9"),
    (dated((9, "restarted")), "--drop-lines 9"),
    (dated((9, "x,1"), (12, "x,1,2,3")), "--skip-incomplete --drop-lines 12"),
    (dated((9, 'x,"1"1,2')), "--drop-lines 9"),
    (dated((1, "Lat,53.8"), (2, "")), "--drop-lines 1"),
    (dated((1, "Site,Leeds,"), (2, "Lat,53.8,")), "--drop-lines 2"),
    (text("a,b,site", "{a},{b},x", (5, "ERR,ERR,x")), "--drop-lines 5"),
    (dated() + "Total,600,600\n", "--drop-lines 32"),
    (text("a,b,day", "{a},{b},Mon") + "600,600,Total\n20,20,Average\n", "--drop-lines 32-33"),
    (dated() + "\nAnnual\nday,a,b\n2020,31,-12\n", "--drop-lines 33-"),
    (dated() + "Annual\nday,a,b\n2020,31,-12\n", "--drop-lines 32-"),
    (dated() + "\nAnnual\n2020,31,-12\n", "--drop-lines 33-"),
    (dated() + "year,low,high\n" + "2020,31,-12\n" * 99, "--drop-lines 32-"),
    (dated() + "\n" + "2020,31,-12,7\n" * 99, "--drop-lines 33-"),
    (dated() + "\n" + "2020,31,12\n" * 9, "--drop-lines 33-"),
    (text("a,b", "{a},{b}") + "\n" + "4000,0.5e4\n" * 9, "--drop-lines 33-"),
    (text("a,time,b", "{a},{time},{b}"), "--ignore time"),
    (text("a,b,age", "{a},{b},-{i}"), "--ignore age"),
    (text("", "{i}.5,{a},{b}"), "--ignore '#1'"),
    (text("a,b,empty", "{a},{b},"), "--ignore empty"),
    (text("a,b,ticket", "{a},{b},A{i}").replace("A1", "1"), "--ignore ticket"),
    *[(text(names, "{a},{b}"), "--header") for names in ("900.5,903.2", "0,1", "2019,2020")],
    (text("day,1,2", "2024-01-{i:02},{a},{b}"), "--header"),
    (text(",0,1", "{i},{a},{b}"), "--header"),
    (text("a,b", "{a},{b},note"), "--drop-lines 1"),
    (text("a b", "{i}7 {a} {b}"), "--header"),
    ("lat,lon,height,zone\n52.5,13.4,38,0\n\n" + dated(), "--drop-lines 2"),
    (text("30,2,setosa", "{a},{b}"), "--drop-lines 1"),
    (text("30,setosa", "{a},{b}"), "--drop-lines 1"),
    (text("// made today", '{{"a": {a}, "b": {b}}}'), "--drop-lines 1"),
    (text("Export", "[{a}, {b}]"), "--drop-lines 1"),
    (text("", "[{a}, {b}]", (4, "[1, 2"), (6, "[1, 2, 3]")), "--drop-lines 4,6"),
    (npy(np.array([[-999.9, 1], *ROWS])), "--missing=-999.9 --skip-incomplete"),
    (npy([[i, *row] for i, row in enumerate(ROWS)]), "--ignore '#1'"),
    (text("id,a,b", "{i},{a},{b}", (2, "-,m,kg"), (5, "3,,1"), (7, "4,-9999,1"))
     + "\nNotes\nid,a,b\n1,2,3\n",
     "--ignore id --missing=-9999 --skip-incomplete --drop-lines 2,36-"),
], ids=lambda _: "")
def test_one_message_gives_the_flags_for_the_right_result(table, content, flags):
    assert advice(table, content) == flags
    assert values_of(table(content, flags)) == ROWS


def test_advice_for_random_faults_gives_the_right_result(table):
    rng = np.random.default_rng(5)
    faults = ["x,,1", "x,-9999,1", "x,1,ERR", "x,1", "x,1,2,3", "day,a,b", "x,#REF!,1", "x,inf,1"]
    for _ in range(60):
        lines = sorted(rng.choice(np.arange(2, 32), rng.integers(1, 6), replace=False))
        content = dated(*((line, rng.choice(faults)) for line in lines))
        assert values_of(table(content, advice(table, content))) == ROWS, content


@pytest.mark.parametrize("content, flags, expected", [
    ("", "", ["no rows"]),
    ("a,b\n", "", ["no rows"]),
    (CLEAN + "7,,9\n", "", ["line 4, column 2 (b)", "missing"]),
    (CLEAN + "7,1e999,9\n", "", ["line 4, column 2 (b)", "infinite"]),
    (CLEAN + "7,1+2i,9\n", "", ["line 4, column 2 (b)", "add: --space complex"]),
    (CLEAN + "7,8\n", "", ["line 4", "2 of 3 cells", "--skip-incomplete"]),
    (CLEAN + '7,"8,9\n', "", ["line 4", "quote"]),
    ('1,"2,3\n4,5,6\n', "", ["line 1", "quote"]),
    ("1\n2\n", "", ["2 or more columns"]),
    ("temp\n12,5\n13,75\n", "", ["decimal commas", "--delimiter ';'"]),
    ("a;b\n1,234;5\n", "", ["line 2, column 1 (a)", "add: --decimal comma"]),
    ("a;b\n7;2\n1.234;2\n", "", ["line 3", "add: --decimal point"]),
    ('a,b\n"1,234",2.5\n', "", ["line 2", "add: --decimal point"]),
    ("a;b\n1,5;2\n1.234;2\n", "", ["line 3, column 1 (a)", "add: --decimal comma"]),
    ("a;b\n1.25;2\n1,5;2\n", "", ["line 3, column 1 (a)", "decimal point"]),
    (CLEAN + "7,(8),9\n", "", ["line 4, column 2 (b)", "plain number"]),
    *[(f"a,b,c\n1,2,{cell}\n", "", ["column 3 (c)", "plain number"])
      for cell in ("12%", "$5", "1.5 kg", "21°C")],
    ("1,2,3\n7,8,9\n", "", ["line 1", "--header", "--no-header"]),
    ("1,2,4,8,9,12,13\n" + "9,1,8,2,7,3,4\n" * 3, "", ["line 1", "add: --header"]),
    *[("400,410,430,470\n" + rows, "", ["line 1", "add: --header"])
      for rows in ("0.1,0.2,0.4,0.5\n", "512,380,455,401\n120,730,415,300\n" * 9)],
    ("0,1\n7.5,8.0\n", "", ["line 1", "--header", "--no-header"]),
    ("a b c\n1 oops 3\n4 5 6\n", "", ["line 2, column 2 (b)", "not a number"]),
    ("id,1,2\n5,6,7\n", "--header --ignore 1", ["'#1'", "'#2'"]),
    (CLEAN, "--ignore d", ["no column d", "a, b, c"]),
    ("a,b\n1,\n,2\n", "--skip-incomplete", ["no row is complete", "a (1)"]),
    ("é,b\n1,2\n".encode("cp1252"), "", ["--encoding"]),
    (gzip.compress(CLEAN.encode())[:-9], "", ["cut short"]),
    (b"PAR1", "", ["save its table as CSV"]),
    ('{"a":{"0":1,"1":2},"b":{"0":3,"1":5}}', "", ["whole table", "lines=True"]),
    ("[1, 2]\n[1, 2, 3]\n", "", ["line 2", "2 entries"]),
    ("[1, 2]\n[1, null]\n", "", ["line 2, column 2", "missing"]),
    ('{"a": 1, "b": 2}\n' * 1100 + '{"a": 1, "b": 2, "c": 2}\n', "", ["line 1101", "member c"]),
    ('{"a": 1, "b": 2}\n{"a": 1, "b": "2024_01"}\n', "", ["line 2", "not a number"]),
    ('{"a": 1, "b": 2, "a": 3}\n', "", ["line 1", "twice"]),
    ('[\n  [1, 2]\n]\n', "", ["line 1", "jq -c"]),
    ('[{"a": 1, "b": 2}, {"a": 3, "b": 4}]', "", ["jq -c"]),
    (npy(VALUES)[:-1], "", ["cut short"]),
    (gzip.compress(npy(VALUES)[:-1]), "", ["cut short"]),
    (npy(VALUES).replace(b"(2, 3)", b"(2, 3 "), "", ["not a valid .npy"]),
    (npy(np.asfortranarray(VALUES)) * 2, "", ["one array a file"]),
    (gzip.compress(npy(VALUES) * 2), "", ["one array a file"]),
    (npy(VALUES).replace(b"(2, 3), }" + b" " * 7, b"(3, 10000000), }"), "", ["transpose"]),
    (npy(np.array([[1j, 2]], np.clongdouble)), "", ["--space complex"]),
    (npy(np.array([[None, 1]])), "", ["holds object"]),
    (npy([[1, np.nan]]), "", ["row 1, column 2", "missing"]),
], ids=lambda _: "")
def test_a_message_names_the_cause(table, content, flags, expected):
    with pytest.raises(Failure) as caught:
        values_of(table(content, flags))
    assert all(part in str(caught.value) for part in expected), caught.value


@pytest.mark.parametrize("content", [
    "1+2i,-3.5e-1i,4\n", "(1+2j),-.35J,4+0j\n", "1 + 2im;0-0,35i;4\n", npy([[1 + 2j, -0.35j, 4]]),
    '{"x": {"re": [1, 0, 4], "im": [2, -0.35, 0]}}\n',
    npy(np.array([[1 + 2j, -0.35j, 4]], np.clongdouble)),
], ids=lambda _: "")
def test_complex_cells(table, content):
    assert values_of(table(content, "--space complex")) == [[1 + 2j, -0.35j, 4]]


@pytest.mark.parametrize("content", [
    "a;b\n1.630,4;2.000\n", "a;b\n1 630,4;2\N{NO-BREAK SPACE}000\n", 'a,b\n"1,630.4","2,000"\n'])
def test_thousands(table, content):
    assert values_of(table(content)) == [[1630.4, 2000]]


def test_one_series(table):
    for content in text("", "{a}"), text("a", "{a}"), text(",a", "{i},{a}"), npy(
            [a for a, _ in ROWS]), text("day;a", "1.{i}.2024;{a}").replace(".", ","):
        assert values_of(table(content, "", GAPS)) == [[a] for a, _ in ROWS]


def test_a_row_of_units_is_not_called_a_gap(table):
    with pytest.raises(Failure, match="not a number. To read it, add: --drop-lines 2$"):
        values_of(table(dated((2, ",-,kg"))))


def test_two_tables_are_joined_by_dropping_the_line_between(table):
    content = text("a,b", "{a},{b}") + "\n4000,5000\n"
    assert values_of(table(content, "--drop-lines 32")) == [*ROWS, [4000, 5000]]


def test_a_clock_that_is_set_back_is_still_a_time(table):
    times = 1700000000 + 60 * np.arange(200) - 3600 * (np.arange(200) > 99)
    rows = (f"{time},{a},{b}\n" for time, (a, b) in zip(times, ROWS * 7))
    assert advice(table, "time,a,b\n" + "".join(rows)) == "--ignore time"


def test_a_code_or_a_rising_column_can_be_data(table):
    assert values_of(table("a,b\n-9999,1\n", "--missing none")) == [[-9999, 1]]
    assert values_of(table("a,b\n-999,1\n-1200,2\n-800,3\n"))[0] == [-999, 1]
    rising = text("day,id,a", "Mon,{i},{a}")
    with pytest.raises(Failure, match="pass --columns id,a"):
        table(rising).look_over()
    for opened in table(rising, "--columns id,a"), table(rising, "", Needs(known=["id", "a"])):
        assert values_of(opened) == [[i, a] for i, (a, _) in enumerate(ROWS, 1)]


def test_advice_keeps_the_most_values_when_no_row_is_complete(table):
    rows = np.random.default_rng(1).normal(size=(3000, 6))
    rows[:1500, 1] = rows[1400:, 4] = rows[::50, 2] = np.nan
    content = "a,old,b,c,new,d\n" + "\n".join(",".join(map(repr, row)) for row in rows.tolist())
    assert (flags := advice(table, content)) == "--ignore old,new --skip-incomplete"
    assert values_of(table(content, flags)) == np.delete(
        rows[:, [0, 2, 3, 5]], np.s_[::50], axis=0).tolist()


def test_a_bad_row_past_the_sample_comes_after_the_good_ones(table):
    opened = table("a,b\n" + "1,2\n" * 2500 + "1,x\n1,2\n,2\n")
    opened.look_over()
    sizes = []
    with pytest.raises(Failure, match="add: --skip-incomplete --drop-lines 2502$"):
        sizes.extend(len(block.lines) for block in opened.blocks(1200))
    assert sizes == [1200, 1200, 100]


def test_gaps_labels_keys_and_times(table):
    content = "day,hour,y,a,b\n1/2/24,9:00,5,,2\n1/2/24,10:00,,3,4\n"
    opened = table(content, "--target y", Needs(gaps=True, open_target=True, key="hour"))
    first, second = opened.rows()
    assert np.array_equal(first.values, [np.nan, 2], equal_nan=True)
    assert (first.label, second.label) == (5, None)
    assert (opened.key(first.cells), opened.time(first.cells)) == ("9:00", "1/2/24 9:00")
    assert opened.copied_cells(second.cells) == ["1/2/24", "10:00", ""]
    assert advice(table, content, "--target y", Needs(gap_flag="--absent-experts")) == (
        "--absent-experts --skip-incomplete")
    assert len(values_of(table("day,a,b\nMon,,\nTue,1,2\n", "", GAPS))) == 2


def test_the_summary(table):
    opened = table("day,a,b,c\nMon,1,2,3\n,,,\nTue,,2,3\nWed,1,2,3", "--ignore c --skip-incomplete",
                   Needs(whole_lines_after=0))
    assert values_of(opened) == [[1, 2]]
    summary = dict(opened.summary())
    assert (summary["columns"], summary["left out"]) == ("a, b", "day (text), c (--ignore)")
    assert (summary["empty rows"], summary["rows skipped"]) == (1, "1, missing a (1)")
    assert "line 5" in summary["unfinished"]
    assert len(values_of(table("1,2\n3,4", "", Needs(whole_lines_after=2)))) == 2


def test_an_array_of_any_length_is_copied(table):
    lines = [{"tags": tags, "a": 1, "b": 2} for tags in ([], ["x"], ["y", "z"])]
    opened = table("\n".join(map(json.dumps, lines)))
    assert [opened.copied_cells(row.cells) for row in opened.rows()] == [
        ["[]"], ['["x"]'], ['["y", "z"]']]
    opened = table('{"v": [1, 2], "a": 1, "b": 2}\n{"v": [3], "a": 1, "b": 2}\n', "--ignore v")
    assert [opened.copied_cells(row.cells) for row in opened.rows()] == [[1, 2], ["[3]", None]]


def test_only_the_member_in_use_makes_a_row_a_matrix(table):
    line = '{"box": [[1, 2], [2, 1]], "v": [1, 2, 2, 4]}\n'
    assert table(line, "--columns box").holds_matrices() and table(line).holds_matrices()
    assert not table(line, "--columns v").holds_matrices()


def test_rows_blocks_and_skip_agree_in_every_format(table):
    rng = np.random.default_rng(3)
    rows = (rng.normal(size=(2500, 3)) * 10.0 ** rng.integers(-30, 30, (2500, 3))).tolist()
    contents = [npy(rows), "\n".join(map(json.dumps, rows))] + [
        "\n".join(delimiter.join(repr(v).replace(".", mark) for v in row) for row in rows)
        for delimiter, mark in (",.", ";.", ";,", "\t,", " .")]
    for content in contents:
        assert values_of(table(content)) == rows
        assert list(table(content).rows())[-1].digest == zlib.crc32(np.array(rows))
        opened = table(content, "--target 2")
        assert np.vstack([block.values for block in opened.preview()]).shape == (2500, 2)
        assert opened.skip(1234)[:2] == (1234, 1234)
        *_, last = opened.blocks(700)
        assert np.c_[last.values, last.labels][:, [0, 2, 1]].tolist() == rows[1934:]
        assert last.digest == zlib.crc32(np.array(rows)[:, [0, 2, 1]].copy())


def test_the_digest_of_the_first_rows_stays_as_a_log_grows(table):
    lines = text("time,a,b", "{time},{a},{b}").splitlines(keepends=True)
    assert len({table("".join(lines[:end]), "--ignore time").skip(2) for end in (3, 31)}) == 1


def test_the_sample_begins_after_dropped_lines(table):
    content = "a;b;c\n" + "?\n" * 100_000 + CLEAN[6:].replace(",", ";")
    assert values_of(table(content, "--drop-lines 2-100001")) == VALUES


def test_a_code_is_found_in_single_precision(table):
    content = npy(np.array([[-200.1, 1], [2, 3]], "f4"))
    assert values_of(table(content, "--missing=-200.1 --skip-incomplete")) == [[2, 3]]


def test_the_digest_tells_two_days_of_the_same_readings_apart(table):
    one, other = (table(f"day,a,b\n2024-01-0{day},1,2\n").skip(1) for day in (1, 2))
    assert one[:2] == other[:2] and one[2] != other[2]


@pytest.mark.parametrize("form", ["plain", "flushed", "members"])
def test_a_pipe_is_answered_row_by_row(pipe, form):
    zipper = zlib.compressobj(wbits=31)
    encode = {"plain": bytes, "members": gzip.compress,
              "flushed": lambda data: zipper.compress(data) + zipper.flush(zlib.Z_SYNC_FLUSH)}[form]
    writer, opened = pipe
    header, *lines = map(encode, dated().encode().splitlines(keepends=True))
    writer.write(header + lines[0])
    rows = opened().rows()
    for expected, line in zip(ROWS, lines[1:]):
        assert list(next(rows).values) == expected
        writer.write(line)


def test_a_pipe_may_pause_after_its_header(pipe):
    writer, opened = pipe
    writer.write(b"model 1;model 2\n")
    (timer := threading.Timer(0.3, writer.write, [b"1.5;2\n"])).start()
    assert opened().features() == ["model 1", "model 2"]
    timer.join()


@pytest.mark.parametrize("first, later, cause", [
    ("oops,1,2", "5,1,2", "holds numbers"), ("0,1,2", "{},1,2", "--ignore a")])
def test_a_slow_pipe_is_judged_again(pipe, first, later, cause):
    writer, opened = pipe
    writer.write(f"a,b,c\n{first}\n".encode())
    table = opened()
    writer.write("".join(later.format(i) + "\n" for i in range(1, 200)).encode())
    writer.close()
    with pytest.raises(Failure, match=cause):
        values_of(table)


@pytest.mark.full
def test_workbooks(table):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.append(["Notes", 2024])
    for name, rows in ("data", ROWS), ("other", VALUES):
        sheet = book.create_sheet(name)
        for row in ["Pump 7"], [], [None, "day", *NAMES[:len(rows[0])]]:
            sheet.append(row)
        for row in rows:
            sheet.append([None, datetime.date(2024, 1, 2), *row])
    book.save(file := io.BytesIO())
    opened = table(file.getvalue())
    assert opened.time(next(opened.rows()).cells) == "2024-01-02"
    assert values_of(table(file.getvalue())) == ROWS
    assert values_of(table(file.getvalue(), "--sheet other")) == VALUES
    for content, flags, cause in [(file.getvalue(), "--sheet x", "Sheet, data, other"),
                                  (file.getvalue()[:999], "", "not a readable .xlsx")]:
        with pytest.raises(Failure, match=cause):
            table(content, flags)


def test_inspect_shows_a_code(tmp_path, capsys):
    (tmp_path / "data").write_text(dated((3, "x,-200,"), (6, "x,-200,1"), (9, "x,-200,1")))
    inspect.run(parse(tmp_path / "data"))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert f"#2 a used -200 {max(a for a, _ in ROWS)} 0 0 -200 (3 times)" in lines
    assert "commas" in lines[0] and lines[-1].endswith("add: --skip-incomplete")
    assert any(line.startswith("#1 day no: dates") for line in lines)


def test_advice_can_be_pasted_into_a_shell(run, client, environment, tmp_path):
    content = text("site,$id,a,b", "x,{i},{a},{b}", (4, "x,2,it's off,1"), (9, "x,6,it's off,1"))
    (tmp_path / "data").write_text(content)
    flags = run("inspect", "data").stdout.rpartition("add: ")[2]
    assert flags in run("stream", "data", "--learner", "pca", status=3).stderr
    subprocess.run(f"matlunch stream data --learner pca --session s {flags}", shell=True,
                   check=True, env=environment, cwd=tmp_path, capture_output=True)
    assert np.allclose(client.open("s").predict(["mean"])["mean"], np.mean(ROWS, axis=0))


def test_memory_does_not_grow_with_the_file(table):
    def peak(count):
        rows = table(gzip.compress((CLEAN + ("1." + "0" * 400 + ",2,3\n") * count).encode())).rows()
        tracemalloc.start()
        assert sum(1 for _ in rows) == count + 2
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most
    assert peak(9000) < 1.2 * peak(3500)


@pytest.mark.parametrize("cells, flags", [
    (["", "pump swapped", ""], None), (["", "1.5 hours", ""], "--missing='1.5 hours'"),
    (["bank holiday"], "--missing='bank holiday'"), (["900 kPa"] * 3, "--missing='900 kPa'"),
    (["1", "fault", "3"], "--missing=fault")])
def test_text_is_a_gap_unasked_only_as_a_note_in_a_column_that_starts_empty(table, cells, flags):
    content = "a,b,c\n" + "".join(f"{a},{b},{c}\n" for (a, b), c in zip(ROWS, cells))
    needs = GAPS._replace(known=NAMES)
    assert not flags or advice(table, content, "", needs) == flags
    assert [row[:2] for row in values_of(table(content, flags or "", needs))] == ROWS[:len(cells)]


@pytest.mark.parametrize("margin, label", [(",", "Total"), ("", "Total 2024:")])
def test_totals_are_found_beside_a_margin_or_a_year(table, margin, label):
    lines = dated((32, f"{label},600,600")).splitlines(keepends=True)
    assert advice(table, "".join(margin + line for line in lines)) == "--drop-lines 32"


def test_names_that_repeat_win_over_merged_titles(table):
    content = ",North,,South,\n" + text("day,t,p,t,p", "2024-01-{i:02},{a},{b},{b},{a}")
    assert table(content).features() == ["t", "p", "t#4", "p#5"]


def test_a_list_of_changing_length_is_left_out_and_no_row_is(table, tmp_path, capsys):
    content = "".join(json.dumps({"ids": [7] * (1 + i % 2), "tags": ["a"], "v": row}) + "\n"
                      for i, row in enumerate(ROWS))
    assert values_of(table(content, advice(table, content))) == ROWS
    inspect.run(parse(tmp_path / "data"))
    assert "--ignore" in capsys.readouterr().out


@pytest.mark.full
def test_a_formula_with_no_stored_value_is_not_called_a_gap(table):
    import openpyxl

    book = openpyxl.Workbook()
    for row in NAMES, *([*row, "=A2*2"] for row in ROWS):
        book.active.append(row)
    book.save(file := io.BytesIO())
    with pytest.raises(Failure, match="cell C2: this formula has no stored value"):
        table(file.getvalue(), "", GAPS)
    assert values_of(table(file.getvalue(), "--ignore c")) == ROWS
