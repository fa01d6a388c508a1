"""Tells a file's format, and splits delimited text into cells."""
from __future__ import annotations

import csv
import re
from typing import Iterator

from .grid import Grid, has_number
from .source import BadLine, Input, Record, Source, is_json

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
        from .xlsx import read_xlsx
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
