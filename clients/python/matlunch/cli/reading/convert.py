"""Turns chunks of cells into numbers: plain ones all at once, and others a cell at a time."""
from __future__ import annotations

import cmath
import contextlib
import math
import struct
from array import array
from collections import Counter
from functools import reduce
from itertools import chain
from operator import iconcat, itemgetter
from typing import Any, Iterator, Sequence

from ..terminal import Failure, some
from .advice import Advice, excerpt
from .cells import Notation, filled, has_either_mark, in_both_precisions, is_numeric, kind
from .columns import Columns, Needs, is_text, only_rises
from .source import BadLine, Source

# Lines, their cells, and row after row their values and label. A complex number takes two places.
Batch = tuple[Sequence[int], Any, "array[float]"]

CODES = [-99, -99.9, -99.99, -999, -999.25, -999.9, -999.99, -9999, -9999.9, -9999.99, -99999,
         -999999, -9999999]
ADVICE_CELLS = 1_000_000  # how far past a fault a file is read, to make the advice complete
PIPE_ROWS = 100           # a pipe that begins slowly is judged again up to this row


class Converter:
    def __init__(self, source: Source, needs: Needs) -> None:
        self._source, self._needs, self._flags = source, needs, source.file.flags
        if not (first := next(source.chunks, None)):
            raise source.file.failure("has no rows of data")
        self._first, self._sample = first, self._whole(first[1])
        self.notation = Notation(self._flags.decimal, self._flags.missing, source.delimiter)
        self.columns = Columns(source, needs, self.notation, self._sample)
        self._advice = Advice(source, self.columns, needs)
        self._suspects = in_both_precisions([] if "none" in self.notation.words else CODES)
        self._is_code: dict[tuple[int, complex], bool] = {}
        self._is_for_notes: dict[tuple[int, int], bool] = {}  # by column and size of the sample
        self._all = list(range(source.width))
        self._rows = self.skipped = 0
        self.gaps: Counter[int] = Counter()    # in the rows skipped
        self.blanks: Counter[int] = Counter()  # in those given to the learner

    def batches(self) -> Iterator[Batch]:
        """A fault in a file's sample comes before any row, and a later one in its turn."""
        source, faults, live = self._source, self._advice.causes, self._source.file.live
        self._settle(self._sample if source.delimiter else [])
        top = next((line for line, cells in zip(*self._first) if len(cells)), 1)
        self._check_rising(top)
        self._check_order(top)
        for chunk in chain([self._first], source.chunks):
            if live and chunk is not self._first and len(self._sample) < PIPE_ROWS:
                self._judge_again(*chunk)
            batch = self._convert(*chunk)
            if batch[0] and not (faults and chunk is self._first and not live):
                yield batch
            if faults:
                limit = 0 if live else self._rows + ADVICE_CELLS // source.width
                with contextlib.suppress(Failure, StopIteration):
                    while self._rows < limit:
                        self._convert(*next(source.chunks))
                raise self._advice.failure(self._rows)

    def _whole(self, rows: Any) -> Any:
        width = self._source.width
        return [cells for cells in rows if len(cells) == width] if isinstance(rows, list) else rows

    def _settle(self, rows: Any) -> None:
        if isinstance(rows, list) and not self.notation.mark:
            self.notation.settle(self._picked(self._whole(rows)))

    def _picked(self, rows: list[list[Any]]) -> list[Any]:
        """The cells in use, row after row."""
        columns = self.columns.used + self.columns.target
        if len(columns) == 1:
            return [cells[columns[0]] for cells in rows]
        parts = rows if columns == self._all else map(itemgetter(*columns), rows)
        return reduce(iconcat, parts, [])

    def _check_rising(self, line: int) -> None:
        used, sample = self.columns.used, self._sample
        if len(sample) < 4 or self.columns.chosen or self._needs.known is not None:
            return
        rising = [at for at in used if only_rises(map(itemgetter(at), sample), self.notation)
                  and not self._forecasts_target(at)]
        if rising and (len(rising) < len(used) or len(sample) > 7):
            if len(used) - len(rising) >= self._needs.fewest_columns:
                self._advice.ignored.update(rising)
            others = f", and so do {some(map(self.columns.label, rising[1:]))}" * (len(rising) > 1)
            self._advice.add("rising", line, rising[0], "this only rises or only falls, as an id, "
                             f"a counter or a time does{others} (to keep a measurement, pass "
                             f"--columns {self.columns.spelled(used)})")

    def _forecasts_target(self, column: int) -> bool:
        """Whether it is nearer to the target than the target's own mean is, as no id would be."""
        read = ((self.notation.read(cells[column]), self.notation.read(cells[at]))
                for cells in self._sample for at in self.columns.target)
        pairs: list[Any] = [pair for pair in read if set(map(type, pair)) == {float}]
        mean = sum(y for _, y in pairs) / max(len(pairs), 1)
        return bool(sum(abs(x - y) - abs(mean - y) for x, y in pairs) < 0)

    def time_order(self) -> tuple[str, int]:
        """The sample's backwardness, and the column that shows it."""
        columns = self.columns.times or self.columns.key or sorted(self._advice.ignored)[:1]
        if not columns or self._flags.reverse is not None:
            return "", 0
        from .order import backwardness
        return backwardness([" ".join(filled(cells[at] for at in columns))
                             for cells in self._sample]), columns[0]

    def _check_order(self, line: int) -> None:
        found, column = self.time_order() if self._needs.in_order else ("", 0)
        if found:
            self._advice.add("order", line, column, "time runs backwards, and the oldest row must "
                             f"come first{'; sort the file by time' * (found == 'unsorted')} (to "
                             "take the rows as they stand, pass --no-reverse)",
                             "--reverse" * (found == "reversed"))

    def _judge_again(self, lines: Sequence[int], rows: Any) -> None:
        self._sample = sample = [*self._sample, *self._whole(rows)]
        for column, why in self.columns.left_out.items():
            if why == "text" and not is_text([cells[column] for cells in sample], self.notation):
                self._advice.add("text", lines[0], column, "this was left out for the text above, "
                                 "but holds numbers; name the columns to use with --columns")
        if len(sample) >= PIPE_ROWS:
            self._check_rising(lines[0])
            self._check_order(lines[0])

    def _convert(self, lines: Sequence[int], rows: Any) -> Batch:
        """The rows up to the first fault, less those that are skipped."""
        self._rows += len(lines)
        if numbers := self._quickly(rows):
            is_wanted = self.columns.left_out or self.columns.dates
            return ([] if self._advice.causes else lines,
                    rows if is_wanted else [()] * len(lines), numbers)
        self._settle(rows)
        kept_lines, kept, numbers = [], [], array("d")
        for line, cells in zip(lines, rows if isinstance(rows, list) else rows.tolist()):
            values = self._quickly([cells]) or self._carefully(line, cells)
            if values and not self._advice.causes:
                kept_lines.append(line)
                kept.append(cells)
                numbers.extend(values)
            elif self._advice.causes and self._source.delimiter and not self._source.sheet:
                self._advice.last_lines[line] = line + "".join(cells).count("\n")
        return kept_lines, kept, numbers

    def _quickly(self, rows: Any) -> array[float] | None:
        """The numbers of plain rows, with no Python work for a cell. None if any needs care."""
        codes, is_complex = self._suspects | self.notation.codes, self._needs.is_complex
        if not isinstance(rows, list):
            values = rows.take(self.columns.used + self.columns.target, axis=1)
            low, high = values.real.min(), values.real.max()
            if (not math.isfinite(abs(values).max())
                    or values.dtype.kind == "c" and (self.columns.target or not is_complex)
                    or any(low <= code <= high and (values == code).any() for code in codes)):
                return None
            return array("d", values.astype("D" if is_complex else "d", copy=False).tobytes())
        if is_complex or set(map(len, rows)) != {self._source.width}:
            return None
        cells, has_minus = self._picked(rows), True
        with contextlib.suppress(ValueError, OverflowError, struct.error):
            if self._source.delimiter:
                text, mark = "".join(cells), self.notation.mark
                if "_" in text or mark != "." and "." in text:
                    return None
                has_minus = "-" in text
                cells = list(map(float, [cell.replace(",", ".") for cell in cells]
                                 if mark == "," else cells))
            numbers = array("d", struct.pack(f"{len(cells)}d", *cells))
            may_be_coded = self.notation.codes or has_minus and min(cells) <= max(CODES)
            if math.isfinite(sum(cells)) and not (may_be_coded and codes.intersection(cells)):
                return numbers
        return None

    def _carefully(self, line: int, cells: list[Any]) -> list[float] | None:
        advice, width, skips = self._advice, self._source.width, self._flags.skip_incomplete
        if isinstance(cells, BadLine):
            advice.add(cells.cause[:12], line, None, cells.cause, cells.flag, cells.value)
            advice.dropped.update([] if cells.flag else [line])
        elif len(cells) > width or len(cells) < width and not skips:
            is_short_row = len(cells) < width and any(map(is_numeric, cells))
            advice.dropped.update([] if is_short_row else [line])
            advice.add("width", line, None, f"this has {len(cells)} of {width} cells",
                       "--skip-incomplete" * is_short_row)
        elif len(cells) < width:
            self.skipped += 1
        else:
            values = {column: self._value(line, column, cells[column])
                      for column in self.columns.used + self.columns.target}
            missing = [column for column, value in values.items() if value != value]
            if advice.allows(missing, self._needs):
                self.blanks.update(at for at in missing if at not in self.columns.target)
                parts = [(value.real, value.imag) for value in values.values()]
                return [x for pair in parts for x in pair[:1 + self._needs.is_complex]]
            self.skipped += 1
            self.gaps.update(missing)
            if advice.causes or not skips:
                advice.incomplete[line] = missing
            read = {type(self.notation.read(cells[at])) for at in values} if not skips else set()
            if type(None) in read and str not in read:  # as a row of units has both
                if self._needs.gaps and set(missing) >= set(self.columns.used):
                    advice.add("gap", line, None, "every forecast is missing")
                else:
                    advice.add("gap", line, missing[-1 if self._needs.gaps else 0],
                               "the value is missing")
        return None

    def _value(self, line: int, column: int, cell: Any) -> complex:
        """NaN for a gap. A fault is noted, and what is then returned is never used."""
        value, advice = self.notation.read(cell), self._advice
        if value is None:
            return math.nan
        if isinstance(value, str) and value[0].isalpha() and self._holds_notes(column):
            return math.nan  # but 900 kPa may be a reading
        if isinstance(value, str) or cmath.isinf(value):
            self._not_a_number(line, column, str(cell).strip())
            return 0
        if value in self._suspects and self._stands_apart(column, value):
            advice.add("code", line, column, f"{value:.7g} looks like a code for a missing "
                       "value (if it is data, pass --missing none)", "--missing", f"{value:.7g}")
            return math.nan
        if column in self.columns.target:
            if value.imag:
                advice.add("label", line, column, "a label cannot be complex")
        elif isinstance(value, complex) and not self._needs.is_complex:
            advice.add("complex", line, column, f"{excerpt(str(cell))} is complex", "--space",
                       "complex")
        return value

    def _holds_notes(self, column: int) -> bool:
        """Where gaps are allowed, a column that starts empty is used, in case it is a sensor that
        will wake. If the sample has no number in it, it may as well be for notes."""
        if not self._needs.gaps or column in self.columns.target:
            return False
        if (place := (column, len(self._sample))) not in self._is_for_notes:
            kinds = [kind(cells[column]) for cells in self._sample]
            self._is_for_notes[place] = kinds[:1] == ["missing"] and "number" not in kinds
        return self._is_for_notes[place]

    def _stands_apart(self, column: int, code: complex) -> bool:
        """It does not if the column's sample has more values of its size than copies of it."""
        if (column, code) not in self._is_code:
            values = [self.notation.read(cells[column]) for cells in self._sample]
            self._is_code[column, code] = values.count(code) >= sum(
                isinstance(value, float) and 0.5 < value / code.real < 2
                and value not in self._suspects for value in values)
        return self._is_code[column, code]

    def _not_a_number(self, line: int, column: int, text: str) -> None:
        advice, mark, found = self._advice, self.notation.mark, kind(text)
        member = next((each for each in self._source.arrays.values() if column in each), None)
        if member and text.startswith("["):
            advice.uneven[member].append(line)
            advice.add("length", line, column, f"{excerpt(text)} should have {len(member)} entries")
        elif has_either_mark(text):
            is_comma = mark == "," or not mark and "," in text and self._source.delimiter != ","
            advice.add("mark", line, column, f"the mark in {excerpt(text)} may group thousands or "
                       "begin a fraction, so say which is the decimal mark, point or comma",
                       "--decimal", "comma" if is_comma else "point")
        elif found == "styled" and not self._holds_notes(column) or found == "number" and (
                "." if mark == "," else ",") in text:
            advice.add("styled", line, column, f"{excerpt(text)} is not written as a plain number "
                       f"with a decimal {'comma' if mark == ',' else 'point'}; save it as one, or "
                       f"leave out the column (--ignore {self.columns.spelled([column])})")
        else:
            advice.words[column][text].append(line)
            advice.add("word", line, column,
                       f"{excerpt(text)} is {'infinite' if found == 'number' else 'not a number'}")
