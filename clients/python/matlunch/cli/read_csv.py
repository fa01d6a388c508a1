"""Delimited text."""
from __future__ import annotations

import csv
import itertools
import re
from typing import Iterator

from .cells import kind
from .source import Input, Rows, Source

TOTALS = {"total", "totals", "total:", "grand total", "sum", "summe", "gesamt"}
LONGEST_TITLE = 100


class Strict(csv.excel):
    skipinitialspace = True
    strict = True


def trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def is_title(line: str) -> bool:
    """Whether a line that does not split is safe to pass over, rather than a damaged row."""
    has_words = re.search(r"[^\W\d]{2}", line) and not re.match(r'[\s"]*[-+]?[\d.]+[\t;,]', line)
    return bool(has_words) or not re.search(r"\d", line)


def spaced_cells(line: str) -> list[str]:
    return trimmed(next(csv.reader([line.removeprefix("# ")], delimiter=" ",
                                   skipinitialspace=True), []))


def heads(line: str, row: list[str]) -> bool:
    """Whether words belong to the table above this row. Row numbers may have no name."""
    lacking = len(row) - len(spaced_cells(line))
    return lacking == 0 or (lacking == 1 and row[0] in ("0", "1") and len(row) > 2)


class CsvSource(Source):
    """Looks no further ahead than it must, so that a pipe is answered row by row."""

    def __init__(self, file: Input) -> None:
        super().__init__(file)
        lines, self.delimiter, skipped = self._find_table(file.lines())
        self.rows = self._records(lines, skipped)
        self._first_line, first = next(self.rows)
        if self._is_header(first):
            if self.delimiter == " " and first[0] == "#":  # as numpy.savetxt marks a header
                del first[0]
            first[0] = first[0].removeprefix("# ")
            self.names = [" ".join(cell.split()) for cell in trimmed(first)]
        else:
            self.rows = itertools.chain([(self._first_line, first)], self.rows)
        self.width = len(trimmed(first))
        self.rows = self._checked(self.rows)

    def _find_table(self, lines: Iterator[str]) -> tuple[Iterator[str], str, int]:
        """Passes over blank lines and titles to the first line that a delimiter splits."""
        skipped = 0
        titles: dict[int, str] = {}
        for line in lines:
            ahead = [line]
            while "".join(ahead).count('"') % 2 and len(ahead) < LONGEST_TITLE:
                ahead.append(next(lines, ""))  # a quoted cell may span lines
            if delimiter := self._delimiter_of(ahead):
                # Between spaces, column names look like a title until a row gives the width.
                start, row = skipped, spaced_cells(line) if delimiter == " " else []
                for index, title in reversed(titles.items()):
                    if not (row and heads(title, row)):
                        break
                    start = index
                above = (titles.get(index, "\n") for index in range(start, skipped))
                return itertools.chain(above, ahead, lines), delimiter, start
            if line.strip():
                titles[skipped] = line
            if len(ahead) > 1 or len(titles) > LONGEST_TITLE or not is_title(line):
                raise self.failure(skipped + 1, "cannot split this into two or more columns; "
                                   "check its quotes, name the separator with --delimiter, or "
                                   f"leave it out with --drop-lines {skipped + 1}")
            skipped += 1
        raise self.file.failure("no line has two or more columns; name the separator with "
                                "--delimiter, or the format with --format"
                                if titles else "has no rows")

    def _delimiter_of(self, record: list[str]) -> str | None:
        given: str | None = self.file.flags.delimiter
        for delimiter in given or "\t;, ":
            try:
                cells = next(csv.reader(record, Strict, delimiter=delimiter))
            except csv.Error:
                continue
            kinds = [kind(cell) for cell in cells if cell.strip()]
            if delimiter == " " and not given and "text" in kinds:
                continue
            if len(cells) > 1 and (len(kinds) > 1 or "number" in kinds):
                return delimiter
        return None

    def _records(self, lines: Iterator[str], skipped: int) -> Rows:
        reader = csv.reader(lines, Strict, delimiter=self.delimiter)
        line = skipped + 1
        try:
            for cells in reader:
                if cells and (cells[0].strip() or trimmed(cells)):
                    yield line, cells
                line = skipped + reader.line_num + 1
        except csv.Error as error:
            raise self.failure(line, f"a quote is misplaced or never closed ({error})") from None

    def _is_header(self, cells: list[str]) -> bool:
        flags = self.file.flags
        if flags.header is not None:
            return bool(flags.header)
        kinds = [kind(cell) for cell in cells]
        if "number" not in kinds:
            return "text" in kinds
        if "text" in kinds:
            named = set(map(str.casefold, [*flags.columns, *flags.ignore, flags.target or ""]))
            if any(is_ == "text" and cell.strip().casefold() in named
                   for cell, is_ in zip(cells, kinds)):
                return True
        elif not self._counts_columns(cells):
            return False
        raise self.failure(self._first_line, "this could be column names or data; pass --header "
                           f"or --no-header, or --drop-lines {self._first_line} if it is neither")

    def _counts_columns(self, cells: list[str]) -> bool:
        """Whether this is a run of years, or 0,1,2,... as pandas heads unnamed columns."""
        counted = trimmed(cells)[not cells[0]:]
        start = int(counted[0]) if re.fullmatch(r"(19|20)\d\d", counted[0]) else 0
        if counted != [str(start + index) for index in range(max(2, len(counted)))]:
            return False
        if len(trimmed(cells)) > 2:
            return True
        # A pair is likelier to be data, unless fractions follow. A pipe is not kept waiting.
        second = [] if self.file.live else list(itertools.islice(self.rows, 1))
        self.rows = itertools.chain(second, self.rows)
        return any(all("." in cell for cell in row) for _, row in second)

    def _checked(self, rows: Rows) -> Rows:
        held, totals_seen = None, False
        for line, cells in rows:
            if held:
                yield held
                held = None
            if len(cells) > self.width:
                if len(trimmed(cells)) > self.width:
                    raise self._too_wide(line, len(trimmed(cells)))
                del cells[self.width:]
            if not totals_seen and cells[0].strip().lower() in TOTALS:
                held, totals_seen = (line, cells), True
            else:
                yield line, cells
        if held:
            raise self.failure(held[0], "the last row holds totals, not a trial; leave it out "
                                        f"with --drop-lines {held[0]}")

    def _too_wide(self, line: int, count: int) -> Exception:
        advice = ("Leave out a title or a stray line with --drop-lines, or name the separator "
                  "with --delimiter")
        if self.names and (line, count) == (self._first_line + 1, self.width + 1):
            advice += (". If each row begins with an unnamed index, as R and pandas may write, "
                       f"pass --drop-lines {self._first_line} --no-header --ignore 1")
        return self.failure(
            line, f"{count} cells, where line {self._first_line} has {self.width}. {advice}")
