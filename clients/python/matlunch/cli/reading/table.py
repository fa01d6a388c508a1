"""A file as a learner takes it: rows or blocks of numbers, and what stood beside them."""
from __future__ import annotations

import json
from argparse import Namespace
from array import array
from itertools import chain, repeat
from operator import itemgetter
from typing import Any, Iterator, NamedTuple, Sequence
from zlib import crc32

from ..terminal import Failure, some
from .cells import filled
from .columns import Needs as Needs
from .convert import Batch, Converter
from .formats import open_source
from .source import SAMPLE_ROWS, Input, Source


class Row(NamedTuple):
    line: int
    values: Any  # array("d"), or a list of complex numbers
    label: float | None
    cells: Any   # for Table.copied_cells, key and time
    digest: int  # of the numbers and times up to here, however the numbers are written


class Block(NamedTuple):
    lines: Sequence[int]
    values: Any  # a NumPy array, with a row for each line
    labels: Any
    cells: Any
    digest: int


def last_first(batches: Iterator[Batch], stride: int) -> Iterator[Batch]:
    for lines, cells, numbers in reversed(list(batches)):
        rows = (numbers[end - stride:end] for end in range(len(numbers), 0, -stride))
        yield lines[::-1], cells[::-1], array("d", chain.from_iterable(rows))


class Table:
    """The rows before a bad one are given, and then a Failure is raised."""

    def __init__(self, flags: Namespace, needs: Needs, source: Source | None = None) -> None:
        self.source = source = source or open_source(Input(flags, needs.whole_lines_after))
        self.needs, self.file, self.unit = needs, source.file, source.unit
        self._converter = Converter(source, needs)
        self.columns = columns = self._converter.columns
        self.used, self.target, self.copied = columns.used, columns.target, list(columns.left_out)
        self.label = columns.label
        self._stride = len(self.used + self.target) * (1 + needs.is_complex)
        self._batches = self._converter.batches()
        if flags.reverse:
            self._batches = last_first(self._batches, self._stride)
        self._ahead: tuple[list[int], list[Any], array[float]] = [], [], array("d")
        self._failure: Failure | None = None
        self._sums = 0, 0

    def where(self, line: int) -> str:
        return f"{self.unit} {line}"

    def name(self, column: int) -> str:
        return self.columns.names[column] or str(column + 1)

    def features(self) -> list[str] | None:
        """The names of the columns in use, if they have names of their own."""
        if not self.source.names or any(all(column in columns for column in self.used)
                                        for columns in self.source.arrays.values()):
            return None
        names = {column: name for name, column in self.columns.by_name().items()}
        return [names[column] for column in self.used]

    def arrange(self, features: list[str]) -> None:
        """Puts the columns in the order of a session's features."""
        self.used[:] = map(self.columns.by_name().__getitem__, features)

    def holds_matrices(self) -> bool:
        return any(column in matrix for matrix in self.source.matrices for column in self.used)

    def ignoring(self, columns: list[int]) -> str:
        return f"--ignore {self.columns.spelled(columns)}"

    def copied_cells(self, cells: Any) -> list[Any]:
        return [json.dumps(cell, default=str, ensure_ascii=False) if type(cell) is list else cell
                for cell in map(cells.__getitem__, self.copied)]

    def key(self, cells: Any) -> str:
        return "".join(filled(cells[column] for column in self.columns.key))

    def time(self, cells: Any) -> str | None:
        return " ".join(filled(cells[column] for column in self.columns.times)) or None

    def is_newest_first(self) -> bool:
        return self._converter.time_order()[0] == "reversed"

    def summary(self) -> list[tuple[str, Any]]:
        used, skipped, held = set(self.used), self._converter.skipped, self.file.unfinished
        gaps, blanks = (some(f"{self.label(column)} ({rows:,})"
                             for column, rows in counts.most_common())
                        for counts in (self._converter.gaps, self._converter.blanks))
        left_out = some((f"{self.label(column)} ({self.columns.left_out.get(column, 'not chosen')})"
                         for column in range(self.source.width)
                         if column not in used and column not in self.target), 20)
        is_plain = not (self.source.names or left_out or self.target)
        columns = f"all {len(used):,}" if is_plain else some(map(self.label, self.used), 20)
        return [pair for pair in [
            ("sheet", self.source.sheet), ("columns", columns),
            ("target", some(map(self.label, self.target))), ("left out", left_out),
            ("rows skipped", skipped and f"{skipped:,}, missing {gaps or 'cells'}"),
            ("gaps", blanks), ("empty rows", self.source.empty_rows),
            ("unfinished", held and f"line {held} has no line end, and is left for the next run"),
        ] if pair[1]]

    def look_over(self) -> None:
        """Raises one Failure for all that is wrong with the sample, or if there is no row."""
        if len(self.used) < self.needs.fewest_columns:
            raise self.file.failure(
                f"needs {self.needs.fewest_columns} or more columns of numbers, and has "
                f"{len(self.used)} ({self.source.layout}); left out: "
                f"{dict(self.summary()).get('left out', 'none')}")
        if not self._fill():
            raise self.file.failure("no row is complete; choose columns with --columns or --ignore."
                                    f" Skipped: {dict(self.summary()).get('rows skipped')}")

    def rows(self) -> Iterator[Row]:
        return chain.from_iterable(map(self._as_rows, map(self._take, iter(self._fill, 0))))

    def _as_rows(self, batch: Batch) -> Iterator[Row]:
        (lines, cells, numbers), stride = batch, self._stride
        rows: list[Any] = [numbers[at:at + stride] for at in range(0, len(numbers), stride)]
        digests = self._digests(rows, self._times(cells))
        if self.needs.is_complex:
            rows = [list(map(complex, parts[::2], parts[1::2])) for parts in rows]
        labels = [label if (label := row.pop().real) == label else None
                  for row in rows] if self.target else repeat(None)
        return map(tuple.__new__, repeat(Row), zip(lines, rows, labels, cells, digests))

    def blocks(self, size: int) -> Iterator[Block]:
        """Only the last is short."""
        while self._fill(size):
            lines, cells, numbers = batch = self._take(size)
            yield self._block(batch, self._digest(cells, numbers))

    def skip(self, count: int) -> tuple[int, int, int]:
        """The rows passed, which are fewer if the file ends, the last one's line and its digest."""
        passed = line = digest = 0
        while passed < count and self._fill():
            lines, cells, numbers = self._take(count - passed)
            passed, line, digest = passed + len(lines), lines[-1], self._digest(cells, numbers)
        return passed, line, digest

    def preview(self) -> Iterator[Block]:
        """The whole of a file, or the first rows of a pipe. They are all given again later."""
        if not self.file.can_reopen:
            self._fill(SAMPLE_ROWS)
            return iter([self._block(self._take(SAMPLE_ROWS, keep=True), 0)])
        return self.again().blocks(self.source.chunk_rows)

    def again(self) -> Table:
        """A second reading of a file that is no pipe."""
        table = Table(self.file.flags, self.needs)
        table.used[:] = self.used
        return table

    def _fill(self, count: int = 1) -> int:
        """Reads until `count` rows are ready, or no more can be. Gives the number that are."""
        lines, cells, numbers = self._ahead
        try:
            while len(lines) < count and (batch := next(self._batches, None)):
                lines.extend(batch[0])
                cells.extend(batch[1])
                numbers.extend(batch[2])
        except Failure as failure:
            self._failure = failure
        if self._failure and not lines:
            raise self._failure
        return len(lines)

    def _take(self, count: int, keep: bool = False) -> Batch:
        lines, cells, numbers = self._ahead
        batch = lines[:count], cells[:count], numbers[:count * self._stride]
        if not keep:
            del lines[:count], cells[:count], numbers[:count * self._stride]
        return batch

    def _block(self, batch: Batch, digest: int) -> Block:
        import numpy as np

        lines, cells, numbers = batch
        rows = np.frombuffer(numbers, "D" if self.needs.is_complex else "d").reshape(len(lines), -1)
        return Block(lines, rows[:, :len(self.used)], rows[:, -1].real if self.target else None,
                     cells, digest)

    def _times(self, rows: Any) -> list[bytes]:
        times = map(itemgetter(*self.columns.dates), rows) if self.columns.dates else ()
        return [str(time).encode(errors="replace") for time in times]

    def _digest(self, rows: Any, numbers: array[float]) -> int:
        return self._digests([numbers], [b"".join(self._times(rows))])[0]

    def _digests(self, numbers: list[Any], times: list[bytes]) -> list[int]:
        """After each part. Two running sums, so that how the rows are grouped does not matter."""
        one, other = self._sums
        digests = [one := crc32(part, one) for part in numbers]
        if self.columns.dates:
            digests = [each ^ (other := crc32(time, other)) for each, time in zip(digests, times)]
        self._sums = one, other
        return digests
