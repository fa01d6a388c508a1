"""Chooses a source's columns and turns its rows into numbers, or says exactly why it cannot."""
from __future__ import annotations

import array
import cmath
import itertools
import math
import shlex
from argparse import Namespace
from collections import Counter
from typing import Any, Iterator, NamedTuple

from . import cells as cell_text
from .options import span
from .source import Input, Source
from .terminal import Failure, Status, some

COUNTED_ROWS = 10  # after which a column that rises by one is taken for an index


class Row(NamedTuple):
    line: int
    values: Any
    label: float | None
    copied: list[Any]  # the cells of Table.copied, as they stand in the file


def open_source(flags: Namespace) -> Source:
    file = Input(flags)
    kind = file.format()
    if kind == "npy":
        from .read_npy import NpySource
        return NpySource(file)
    if kind == "jsonl":
        from .read_jsonl import JsonSource
        return JsonSource(file)
    from .read_csv import CsvSource
    return CsvSource(file)


def excerpt(cell: Any) -> str:
    text = str(cell).strip()
    return f'"{text[:40]}{"..." * (len(text) > 40)}"'


class Table:
    """Columns are counted from 0 here, and from 1 wherever the user sees them."""

    def __init__(self, source: Source, flags: Namespace, is_complex: bool) -> None:
        self.source, self._flags, self._is_complex = source, flags, is_complex
        self._decimal_comma: bool = flags.decimal == "comma"
        self._mark_known = bool(flags.decimal or not source.delimiter)
        self._started = False
        self.incomplete = 0
        self._gaps: Counter[int] = Counter()

        ignored = self._find("--ignore", flags.ignore)
        target = flags.target or source.default_target
        self.target = self._find("--target", [target]) if target else []
        if not flags.target:
            self.target = [column for column in self.target if column not in ignored]
        if len(self.target) > 1:
            raise Failure(Status.USAGE, f"--target {target} is more than one column")
        left_out = dict.fromkeys(ignored + self.target)
        self.copied = list(left_out)
        chosen = self._find("--columns", flags.columns) or range(source.width)
        self.used = [column for column in chosen if column not in left_out]
        if len(self.used) < 2:
            raise source.file.failure(f"a trial needs two or more columns, and "
                                      f"{len(self.used)} of its {source.width} are in use")

    def name(self, column: int) -> str:
        return (self.source.names[column] if self.source.names else "") or str(column + 1)

    def features(self) -> list[str] | None:
        """The names of the columns in use, if they have names of their own."""
        names = self.source.names
        if not names or any(all(column in columns for column in self.used)
                            for columns in self.source.arrays.values()):
            return None
        seen: dict[str, int] = {}
        for column in self.used:
            first = seen.setdefault(names[column], column)
            named = names[column] not in ("", "Unnamed: 0")  # pandas's index, once read back
            if not named or first != column:
                fault = f"has the name of column {first + 1}" if named else "has no name"
                raise self.source.file.failure(
                    f"column {column + 1} {fault}; name it, or leave it out with --ignore "
                    f"{column + 1}. If a title stands above the names, use --drop-lines")
        return list(seen)

    def holds_matrices(self) -> bool:
        return any(column in matrix for matrix in self.source.matrices for column in self.used)

    def arrange(self, features: list[str]) -> None:
        """Puts the columns in the order of a session's features."""
        columns = {self.name(column): column for column in self.used}
        self.used = [columns[name] for name in features]

    def worst_gaps(self) -> str:
        return some(f"{self.name(column)} ({rows:,})" for column, rows in self._gaps.most_common())

    def rows(self) -> Iterator[Row]:
        columns, width = self.used + self.target, self.source.width
        whole = columns == list(range(width))
        for line, cells in self.source.rows:
            values = None
            if len(cells) == width:
                if not self._mark_known:
                    self._find_mark(line, [cells[column] for column in columns])
                values = self._quickly(cells if whole else [cells[column] for column in columns])
            if values is None:
                values = self._carefully(line, cells, columns)
            if values is not None:
                self._started = True
                label = values.pop().real if self.target else None
                yield Row(line, values, label, [cells[column] for column in self.copied])

    def unnumbered_rows(self) -> Iterator[Row]:
        """As `rows`, but refuses a first column that counts the rows beside measurements."""
        rows = self.rows()
        ahead: list[Row] = []
        counts = self.used[0] == 0 and not (self._flags.columns or self.source.file.live)
        try:
            while counts and len(ahead) < COUNTED_ROWS and (row := next(rows, None)):
                ahead.append(row)
                counts = row.values[0] == ahead[0].values[0].real // 1 + len(ahead) - 1
        except Failure:
            yield from ahead
            raise
        if counts and len(ahead) == COUNTED_ROWS and any(
                value.real % 1 > 0 for value in ahead[-1].values):
            raise self._failure(ahead[0].line, 0, "this rises by one a row, as an index does; "
                                f"leave it out with {self.ignoring([0])}, or keep it with "
                                f"--columns 1-{self.source.width}")
        yield from itertools.chain(ahead, rows)

    def _find(self, flag: str, wanted: list[str]) -> list[int]:
        """A name wins over a number, and an exact name over one in another letter case."""
        exact: dict[str, list[int]] = {name: list(columns)
                                       for name, columns in self.source.arrays.items()}
        loose: dict[str, list[int]] = {}
        for column, name in enumerate(self.source.names or [] if wanted else []):
            exact.setdefault(name, []).append(column)
            loose.setdefault(name.casefold(), []).append(column)
        found: list[int] = []
        for name in wanted:
            numbers = span(name)
            if name in exact or name.casefold() in loose:
                found += exact.get(name) or loose[name.casefold()]
            elif numbers and numbers[0] > 0 and numbers[-1] <= self.source.width:
                found += [number - 1 for number in numbers]
            else:
                known = (f"it has {some(self.source.names, 20)}. If those are not its column "
                         "names, leave out the lines above them with --drop-lines"
                         if self.source.names else
                         f"it has no header, so give a number from 1 to {self.source.width}")
                raise Failure(Status.USAGE,
                              f"{flag}: {self.source.file.name} has no column {name}; {known}")
        return list(dict.fromkeys(found))

    def _find_mark(self, line: int, cells: list[str]) -> None:
        """The first row with a point or a comma decides the decimal mark for the whole file."""
        text = "".join(cells)
        self._mark_known = "." in text or "," in text
        self._decimal_comma = "," in text and cell_text.proves_decimal_comma(cells)
        if self.source.delimiter == ";" and cell_text.may_group_thousands(cells):
            cell = next(cell for cell in cells if "." in cell)
            raise self.source.failure(
                line, f"between semicolons, the point in {excerpt(cell)} may group thousands. If "
                "so, save the file without it; if it is the decimal mark, pass --decimal point")

    def _quickly(self, cells: list[Any]) -> Any:
        """The numbers of a plain row, or None if it needs a closer look."""
        if self._is_complex:
            return None
        if self.source.delimiter:
            joined = "".join(cells)
            if "_" in joined or (self._decimal_comma and "." in joined):
                return None
            if self._decimal_comma:
                cells = [cell.replace(",", ".") for cell in cells]
        try:
            values = list(map(float, cells))
        except (ValueError, TypeError, OverflowError):
            return None
        return array.array("d", values) if math.isfinite(sum(values)) else None

    def _carefully(self, line: int, cells: list[Any], columns: list[int]) -> Any:
        """The row's numbers, or None if it is incomplete and to be skipped."""
        if len(cells) < self.source.width:
            return self._skip(line, list(range(len(cells), self.source.width)),
                              f"has {len(cells)} of {self.source.width} cells; pass "
                              f"--skip-incomplete, or --drop-lines {line}")
        values, unreadable, missing = [], [], []
        for column in columns:
            try:
                value = cell_text.number(cells[column], self._decimal_comma)
            except ValueError:
                unreadable.append(column)
                continue
            if value is None:
                missing.append(column)
            else:
                self._check(line, column, cells[column], value)
            values.append(math.nan if value is None else value)
        if unreadable:
            raise self._not_a_number(line, cells, unreadable)
        if missing and not (self._flags.absent_experts and missing[-1] not in self.target
                            and len(missing) < len(self.used)):
            return self._skip(line, missing)
        return values if self._is_complex else array.array("d", [value.real for value in values])

    def _check(self, line: int, column: int, cell: Any, value: complex) -> None:
        if cmath.isinf(value):
            raise self._failure(line, column, f"{excerpt(cell)} is infinite; correct it, or leave "
                                              f"the row out with --drop-lines {line}")
        if column in self.target:
            if value.imag:
                raise self._failure(line, column, f"{excerpt(cell)} is complex; a label is real")
        elif not self._is_complex and {"i", "j"} & set(str(cell).lower()):
            raise self._failure(line, column, f"{excerpt(cell)} is complex; pass --space complex")

    def _skip(self, line: int, missing: list[int], message: str = "") -> Any:
        if self._flags.skip_incomplete:
            self.incomplete += 1
            self._gaps.update(missing)
            return None
        if message:
            raise self.source.failure(line, message)
        advice = "pass --skip-incomplete to leave out such rows"
        if not self._started and missing[0] not in self.target and len(missing) < len(self.used):
            advice += f", or leave out the columns with {self.ignoring(missing)}"
        if self._flags.space == "classical" and not self._flags.absent_experts:
            advice += "; for eg, --absent-experts learns from the experts present"
        raise self._failure(line, missing[0], f"the value is missing; {advice}")

    def _not_a_number(self, line: int, cells: list[Any], columns: list[int]) -> Failure:
        column = columns[0]
        text = str(cells[column]).strip()
        if self._decimal_comma and "." in text and cell_text.kind(text) == "number":
            advice = "has a point, but the file has decimal commas; save it with one kind of mark"
        elif "," in text and cell_text.kind(text) == "number":
            advice = ("has a comma. If that is the decimal mark, pass --decimal comma; if it "
                      "groups thousands, save the file without it")
        elif all(cell_text.kind(str(cells[each])) != "number" for each in self.used):
            advice = ("is not a number, nor is the rest of the row; leave it out with "
                      f"--drop-lines {line}. If it holds the column names, drop the lines above it")
        elif self._started or column in self.target:
            advice = ("is not a number; correct it, or leave out the row with --drop-lines "
                      f"{line} or the column with {self.ignoring(columns)}")
        else:
            advice = ("is not a number; correct it, or leave out columns of text and dates with "
                      + self.ignoring(columns))
        return self._failure(line, column, f"{excerpt(text)} {advice}")

    def ignoring(self, columns: list[int]) -> str:
        """The flag that leaves out these columns as well, ready to paste into a shell."""
        def word(column: int) -> str:
            name = self.name(column)
            plain = name.isprintable() and name[0] != "-" and not {",", '"'} & set(name)
            return name if plain else str(column + 1)

        words = itertools.chain(self._flags.ignore, map(word, columns[:50]))
        return f"--ignore {shlex.quote(','.join(words))}"

    def _failure(self, line: int, column: int, message: str) -> Failure:
        named = f" ({self.name(column)})" if self.source.names else ""
        return self.source.file.failure(
            message, f"{self.source.where(line)}, column {column + 1}{named}")
