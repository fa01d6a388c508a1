"""Splits a sheet of a workbook into cells of text."""
from __future__ import annotations

import contextlib
import io
import warnings
from itertools import chain, islice
from typing import Any, Iterator

import openpyxl

from ..terminal import Failure, Status, some
from .cells import has_either_mark
from .grid import Grid, has_number
from .source import SAMPLE_CELLS, SAMPLE_ROWS, Input, Record


def load(data: bytes, data_only: bool) -> Any:
    return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=data_only)


def as_text(cell: Any) -> str:
    """A stored 1.234 gains a zero, so that its point cannot be taken to group thousands."""
    text = "" if cell is None else str(cell).removesuffix(" 00:00:00")
    return text + "0" * bool(isinstance(cell, float) and has_either_mark(text))


def first_cells(sheet: Any) -> Iterator[Any]:
    return islice(chain.from_iterable(sheet.iter_rows(max_row=SAMPLE_ROWS)), SAMPLE_CELLS)


def uncalculated_formula(file: Input, data: bytes, sheet: Any) -> Any:
    """The first with no stored value. One whose value is "" has the type of a text."""
    blank = {(cell.row, cell.column) for cell in first_cells(sheet) if hasattr(cell, "row")
             and cell.value is None and cell.data_type == "n" and not file.dropped(cell.row)}
    cells = first_cells(load(data, data_only=False)[sheet.title]) if blank else ()
    return next((cell for cell in cells
                 if cell.data_type == "f" and (cell.row, cell.column) in blank), None)


def read_xlsx(file: Input) -> Grid:
    """The sheet that --sheet names, or else the first that has numbers on two rows."""
    @contextlib.contextmanager
    def parsing() -> Iterator[None]:
        try:
            yield
        except Exception as error:  # openpyxl passes on whatever zipfile and its parsers raise
            raise file.failure(f"not a readable .xlsx workbook ({error}); save its table as "
                               "CSV") from None

    def records(sheet: Any) -> Iterator[Record]:
        width = min(sheet.max_column or 0, 100)
        sheet.reset_dimensions()  # some programs state too few rows
        with parsing():
            for line, row in enumerate(sheet.iter_rows(values_only=True), 1):
                width = max(width, len(row))
                if not file.dropped(line):
                    yield line, [*map(as_text, row), *[""] * (width - len(row))]

    warnings.filterwarnings("ignore", module="openpyxl")
    with parsing():
        data = file.bytes.read()
        book = load(data, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
    name = file.flags.sheet or next((
        name for name, sheet in sheets.items() if sheet.sheet_state == "visible"
        and sum(has_number(cells) for _, cells in islice(records(book[name]), 100)) > 1
    ), book.sheetnames[0])
    if name not in sheets:
        raise Failure(Status.USAGE, f"--sheet: {file.name} has only {some(sheets, 20)}")
    with parsing():
        is_chosen = file.flags.columns or file.flags.ignore
        formula = None if is_chosen else uncalculated_formula(file, data, sheets[name])
    if formula:
        raise file.failure("this formula has no stored value; open the workbook in a spreadsheet "
                           "and save it, or choose other columns with --columns or --ignore",
                           f"sheet {name}, cell {formula.coordinate}")
    grid = Grid(file, f"sheet {name}" + f" of {some(sheets)}" * (len(sheets) > 1),
                records(sheets[name]), "\t")
    grid.sheet = name
    return grid
