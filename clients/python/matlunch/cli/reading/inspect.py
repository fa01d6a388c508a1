"""matlunch inspect: how a file would be read, and what each column holds."""
from __future__ import annotations

import contextlib
from argparse import Namespace
from collections import Counter
from typing import Any, Iterator

from ..terminal import Failure, printable
from .cells import Notation
from .columns import Needs
from .formats import open_source
from .source import Chunk, Input, Source
from .table import Table

MOST_TALLIED = 1_000_000  # distinct cells, over all columns
HEADINGS = ["", "column", "use", "least", "greatest", "gaps", "words", "most repeated"]


class Tally:
    """A column's range and counts. Rare cells are forgotten when there are too many to keep."""

    def __init__(self, capacity: int) -> None:
        self._cells: Counter[Any] = Counter()
        self._capacity, self._exact = capacity, True
        self._ends: list[float] = []
        self._gaps = self._words = 0

    def add(self, cells: Any, notation: Notation) -> None:
        values = self._ends
        for cell, count in Counter(str(cell) if type(cell) is list else cell
                                   for cell in cells).items():
            if (value := notation.read(cell)) is None:
                self._gaps += count
                continue
            if isinstance(value, str):
                self._words += count
            else:
                values.append(value.real)
            self._cells[value] += count
        self._ends = [min(values), max(values)] if values else []
        if len(self._cells) > self._capacity:
            self._cells = Counter(dict(self._cells.most_common(self._capacity // 2)))
            self._exact = False

    def described(self) -> list[str]:
        ends = [f"{value:.10g}" for value in self._ends] or ["", ""]
        repeated = [f"{cell[:24] if isinstance(cell, str) else format(cell, '.10g')} "
                    f"({'' if self._exact else 'at least '}{count:,} times)"
                    for cell, count in self._cells.most_common(1) if count > 1]
        return [*ends, f"{self._gaps:,}", f"{self._words:,}", *(repeated or [""])]


class Survey:
    """Tallies the rows of a source as a Table reads them."""

    def __init__(self, source: Source) -> None:
        self.rows, self._source = 0, source
        self.tallies = [Tally(max(100, MOST_TALLIED // source.width)) for _ in range(source.width)]
        flags = source.file.flags
        self.notation = Notation(flags.decimal, flags.missing, source.delimiter)
        source.chunks = self._tallied(source.chunks)

    def _tallied(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        for lines, rows in chunks:
            self.rows += len(lines)
            whole = [cells for cells in (rows if isinstance(rows, list) else rows.tolist())
                     if len(cells) == self._source.width]
            if not self.notation.mark:
                self.notation.settle([cell for cells in whole for cell in cells])
            for tally, cells in zip(self.tallies, zip(*whole)):
                tally.add(cells, self.notation)
            yield lines, rows


def run(flags: Namespace) -> None:
    source = open_source(Input(flags))
    survey = Survey(source)
    table = Table(flags, Needs(fewest_columns=1), source)
    verdict = "every row can be read"
    try:
        table.look_over()
        for _ in table.rows():
            pass
    except Failure as failure:
        verdict = f"most learners would stop: {failure}"
    with contextlib.suppress(Failure):
        for _ in source.chunks:
            pass

    columns, used = table.columns, set(table.columns.used)
    lines = [HEADINGS] + [
        [f"#{column + 1}", printable(columns.names[column]),
         "used" if column in used else f"no: {columns.left_out.get(column, 'not chosen')}",
         *map(printable, tally.described())] for column, tally in enumerate(survey.tallies)]
    widths = [max(map(len, cells)) for cells in zip(*lines)]
    mark = ", with decimal commas" * (survey.notation.mark == ",")
    print(printable(f"{table.file.name}: {source.layout}{mark}"))
    print(f"{survey.rows:,} rows" + f", and {source.empty_rows:,} of empty cells" * (
        source.empty_rows > 0), end="\n\n")
    for cells in lines:
        print("  ".join(cell.rjust(width) if 3 <= index <= 6 else cell.ljust(width)
                        for index, (cell, width) in enumerate(zip(cells, widths))).rstrip())
    print(f"\n{printable(verdict)}")
