"""Which of a source's columns are used, and why the others are not."""
from __future__ import annotations

import math
import re
import shlex
from collections import Counter
from itertools import groupby, islice, pairwise
from typing import Any, Iterable, NamedTuple, Sequence

from ..command import span
from ..terminal import Failure, Status, some
from .cells import Notation, filled, kind
from .source import Source

LEAST_RISES = 7
UNIX_TIME = 1e9  # in 2001
MOST_TURNS = 40  # of a clock, in a sample
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
TIME = rf"(?i)\d[-/.:]\d|\d{{4}}\W?[QW]\d|\b({'|'.join(MONTHS)})\w*[- ]\d"


class Needs(NamedTuple):
    """What the learner and the session can take."""

    is_complex: bool = False
    fewest_columns: int = 2
    gaps: bool = False         # a missing value is given as NaN
    all_gaps: bool = False     # even if all of its row's are missing
    open_target: bool = False  # a missing label is given as None
    in_order: bool = False     # the oldest row must come first
    gap_flag: str = ""         # the flag that would allow gaps, for advice
    key: str | None = None     # a column that names each row
    known: list[str] | None = None        # an existing session's features; [] if it has no names
    whole_lines_after: int | None = None  # past this line, one with no line end is held back


def is_text(cells: Sequence[Any], notation: Notation) -> bool:
    """Whether under a tenth of a column's filled cells are numbers."""
    try:  # the usual case, quickly
        tenth = cells[:len(cells) // 10 + 1]
        if math.isfinite(sum(map(float, tenth))) and "_" not in str(cells[0]):
            return False
    except (ValueError, TypeError, OverflowError):
        pass
    kinds = Counter(kind(cell) for cell in cells if str(cell).strip().lower() not in notation.words)
    return kinds["text"] > 9 * (kinds.total() - kinds["text"] - kinds["missing"])


def only_rises(cells: Iterable[Any], notation: Notation) -> bool:
    """Whole numbers may fall instead. Even steps, or large whole numbers, tell sooner.

    Numbers as large as a Unix time may fall too, and one step in fifty may go back, as a clock's.
    """
    values: list[float] = []
    turns = 0
    for cell, _ in groupby(cells):
        if isinstance(value := notation.read(cell), float) and (not values or value != values[-1]):
            turns += len(values) > 1 and (value > values[-1]) != (values[-1] > values[-2])
            if turns and (values[0] < UNIX_TIME or turns > MOST_TURNS):
                return False
            values.append(value)
    steps = [after - before for before, after in pairwise(values)]
    rises = sum(step > 0 for step in steps)
    if 50 * min(rises, len(steps) - rises) > len(values):
        return False
    if any(value % 1 for value in values):
        return len(steps) >= LEAST_RISES and (rises > 0 or values[0] > UNIX_TIME)
    return len(steps) >= (3 if len(set(steps)) == 1 or values[:1] > [1e4] else LEAST_RISES)


def consecutive(numbers: Iterable[int]) -> list[list[int]]:
    return [[number for _, number in run]
            for _, run in groupby(enumerate(sorted(numbers)), lambda at: at[1] - at[0])]


class Columns:
    """They are counted from 0 here, and from 1 wherever the user sees them."""

    def __init__(self, source: Source, needs: Needs, notation: Notation, sample: Any) -> None:
        self._source, flags = source, source.file.flags
        self.names = source.names or [""] * source.width
        ignored = self._find("--ignore", flags.ignore)
        self.chosen = self._find("--columns", flags.columns)
        self.key = self._find("--key", [needs.key], only_one=True)
        target = self._find("--target", [flags.target or source.default_target], only_one=True)
        self.target = [column for column in target if flags.target or column not in ignored]
        given = (dict.fromkeys(ignored, "--ignore") | dict.fromkeys(self.key, "key")
                 | dict.fromkeys(self.target, "target"))
        self.left_out: dict[int, str] = {}
        self.dates: list[int] = []
        known = set(needs.known or [])
        for column, cells in enumerate(zip(*sample) if isinstance(sample, list) else []):
            why = self._judge(column, cells, notation)
            self.dates += [column] * (why == "dates or times")
            if why and not (self.chosen or column in given or self.label(column) in known):
                self.left_out[column] = why
        self.left_out |= given
        self.used = [column for column in self.chosen or range(source.width)
                     if column not in self.left_out]
        self.times = self.dates[:2] or [column for column in ignored if only_rises(
            (cells[column] for cells in sample), notation)][:1]

    def _judge(self, column: int, cells: Sequence[Any], notation: Notation) -> str:
        """Why the column is no measurement, if it is not."""
        name, is_named = self.names[column], self._source.names is not None
        if is_text(cells, notation):
            return "dates or times" if re.search(TIME, "".join(filled(cells)[:1])) else "text"
        if is_named and not name and not any(cells):
            return "empty"
        is_first = is_named and not any(islice(self.names, column + 1))
        return "unnamed index" if is_first or name.startswith("Unnamed: 0") else ""

    def label(self, column: int) -> str:
        return self.names[column] or f"#{column + 1}"

    def by_name(self) -> dict[str, int]:
        """The columns in use. A name that is taken gets its column's place, as in a#3."""
        found: dict[str, int] = {}
        for column in sorted(self.used):
            name = self.label(column)
            found[f"{name}#{column + 1}" if name in found else name] = column
        return found

    def _find(self, flag: str, wanted: Sequence[str | None], only_one: bool = False) -> list[int]:
        """An exact name wins over one in another letter case."""
        source = self._source
        found: list[int] = []
        for name in filter(None, wanted):
            numbers = span(name.replace("#", "")) or range(1)
            fits = 0 < numbers[0] and numbers[-1] <= source.width
            placed = [number - 1 for number in numbers] if fits else []
            named = [] if placed and name[0] == "#" else list(source.arrays.get(name, [])) or [
                column for column, each in enumerate(self.names) if each == name] or [
                column for column, each in enumerate(self.names) if each.lower() == name.lower()]
            if named and placed and named != placed:
                raise Failure(Status.USAGE, f"{flag}: {name} is one column's name and another's "
                              f"place; write '#{named[0] + 1}' for that name, or '#{name}'")
            if not (named or placed):
                raise Failure(Status.USAGE, f"{flag}: {source.file.name} has no column {name}; " + (
                    f"it has {some(source.names, 20)}" if source.names else
                    f"it has no header, so give a number from 1 to {source.width}"))
            found += named or placed
            if only_one and len(found) > 1:
                raise Failure(Status.USAGE, f"{flag} {name} is more than one column")
        return list(dict.fromkeys(found))

    def spelled(self, columns: Iterable[int]) -> str:
        """The columns as a flag takes them, ready to paste into a shell."""
        def word(column: int) -> str:
            name = self.names[column]
            is_plain = name.isprintable() and re.fullmatch(r'[^\W\d][^,"]*', name)
            return name if is_plain and self.names.count(name) == 1 else f"#{column + 1}"

        return shlex.quote(",".join(f"#{run[0] + 1}-{run[-1] + 1}" if len(run) > 4 else
                                    ",".join(map(word, run)) for run in consecutive(columns)))
