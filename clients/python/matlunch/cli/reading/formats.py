"""Tells a file's format, and splits delimited text and workbooks into cells."""
from __future__ import annotations

import contextlib
import csv
import io
import re
import warnings
from itertools import chain, islice
from typing import Any, Iterator

from ..terminal import Failure, Status, some
from .cells import has_either_mark
from .grid import Grid, has_number
from .source import SAMPLE_CELLS, SAMPLE_ROWS, BadLine, Input, Record, Source, is_json

DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
LIKE_DATA = re.compile(r'(^|[\t;,|]|^[^\t;,|]* (?=\S+\s*$))[ "]*[-+(]?\.?\d')


def open_source(file: Input) -> Source:
    given = file.flags.format
    with file.reading():
        start = b"" if given else file.bytes.peek(8)
    if given == "npy" or start.startswith(b"\x93NUMPY"):
        from .npy import Npy
        return Npy(file)
    if given == "xlsx" or start.startswith(b"PK\3\4"):
        return read_xlsx(file)
    if start.startswith((b"\xd0\xcf\x11\xe0", b"PAR1")):
        raise file.failure("an .xls or Parquet file; save its table as CSV, .xlsx or .npy")
    first, lines = file.lines(lambda line: is_json(line) or LIKE_DATA.search(line[:999]))
    first = [line for line in first if line.strip() and not line.startswith(("# ", "//"))]
    clues = first[:1] + [line for line in first[-2:] if line.rstrip().endswith(("]", "}"))]
    if given == "jsonl" or not given and any(map(is_json, clues)):
        from .jsonl import JsonLines
        return JsonLines(file, lines)
    delimiter = file.flags.delimiter or find_delimiter(file, first)
    like_prose = delimiter == " " and not any(line.startswith('"') for line in first)
    return Grid(file, f"text split by {DELIMITERS.get(delimiter, delimiter)}",
                split(lines, delimiter), delimiter, like_prose)


def split(lines: Iterator[str], delimiter: str) -> Iterator[Record]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=delimiter != " ")
    line = 1
    while True:
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
            return
        except csv.Error as error:
            yield line, BadLine(f"a quote is misplaced or never closed ({error})")
            line = reader.line_num + 1


def find_delimiter(file: Input, lines: list[str]) -> str:
    """The first that parts a number from other cells on most of the lines where any does."""
    last = lines[-1] if lines else ""
    if " " in last and re.fullmatch(r"\s*(-?\d+(,\d+)? +)+-?\d+(,\d+)?\s*", last):
        return " "  # any commas are decimal marks
    count = 5 if len(last) > 1000 else 25
    lines = lines[:count] + lines[count:][-count:]
    votes = {each: sum(bool(row[1:]) and has_number(row) for _, row in split(iter(lines), each))
             for each in DELIMITERS if any(each in line for line in lines)}
    if votes.get(",") and "," not in lines[0] and re.fullmatch(
            r".*[^\d\s].*\n(-?\d+(,\d+)?\s*\n)+", "".join(lines)):
        raise file.failure("this could be one series with decimal commas (--delimiter ';') or two "
                           "columns under a title (--delimiter ,)")
    return next((each for each in votes if 2 * votes[each] >= max(votes.values())
                 and (votes[each] or each != " ")), ",")


def read_xlsx(file: Input) -> Grid:
    """The sheet that --sheet names, or else the first that has numbers on two rows."""
    import openpyxl

    @contextlib.contextmanager
    def parsing() -> Iterator[None]:
        try:
            yield
        except Exception as error:  # openpyxl passes on whatever zipfile and its parsers raise
            raise file.failure(f"not a readable .xlsx workbook ({error}); save its table as "
                               "CSV") from None

    def as_text(cell: Any) -> str:
        """A stored 1.234 gains a zero, so that its point cannot be taken to group thousands."""
        text = "" if cell is None else str(cell).removesuffix(" 00:00:00")
        return text + "0" * bool(isinstance(cell, float) and has_either_mark(text))

    def records(sheet: Any) -> Iterator[Record]:
        width = min(sheet.max_column or 0, 100)
        sheet.reset_dimensions()  # some programs state too few rows
        with parsing():
            for line, row in enumerate(sheet.iter_rows(values_only=True), 1):
                width = max(width, len(row))
                if not file.dropped(line):
                    yield line, [*map(as_text, row), *[""] * (width - len(row))]

    def load(data_only: bool) -> Any:
        return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=data_only)

    def first_cells(sheet: Any) -> Iterator[Any]:
        return islice(chain.from_iterable(sheet.iter_rows(max_row=SAMPLE_ROWS)), SAMPLE_CELLS)

    def uncalculated(name: str) -> Any:
        """A formula with no stored value. One whose value is "" has the type of a text."""
        blank = {(cell.row, cell.column) for cell in first_cells(book[name]) if hasattr(cell, "row")
                 and cell.value is None and cell.data_type == "n" and not file.dropped(cell.row)}
        cells = first_cells(load(data_only=False)[name]) if blank else ()
        return next((cell for cell in cells
                     if cell.data_type == "f" and (cell.row, cell.column) in blank), None)

    warnings.filterwarnings("ignore", module="openpyxl")
    with parsing():
        data = file.bytes.read()
        book = load(data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
    name = file.flags.sheet or next((
        name for name, sheet in sheets.items() if sheet.sheet_state == "visible"
        and sum(has_number(cells) for _, cells in islice(records(book[name]), 100)) > 1
    ), book.sheetnames[0])
    if name not in sheets:
        raise Failure(Status.USAGE, f"--sheet: {file.name} has only {some(sheets, 20)}")
    with parsing():
        formula = not (file.flags.columns or file.flags.ignore) and uncalculated(name)
    if formula:
        raise file.failure("this formula has no stored value; open the workbook in a spreadsheet "
                           "and save it, or choose other columns with --columns or --ignore",
                           f"sheet {name}, cell {formula.coordinate}")
    grid = Grid(file, f"sheet {name}" + f" of {some(sheets)}" * (len(sheets) > 1),
                records(sheets[name]), "\t")
    grid.sheet = name
    return grid
