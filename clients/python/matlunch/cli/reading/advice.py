"""Gathers a file's faults into one message, with the flags that get past them all."""
from __future__ import annotations

import math
import shlex
from collections import Counter, defaultdict
from itertools import accumulate

from ..terminal import Failure, Status
from .columns import Columns, Needs, consecutive
from .source import Source

MOST_DROPPED = 200


def excerpt(text: str) -> str:
    return f'"{text[:40]}{"..." * (len(text) > 40)}"'


class Advice:
    def __init__(self, source: Source, columns: Columns, needs: Needs) -> None:
        self._source, self._columns, self._needs = source, columns, needs
        self.causes: dict[str, str] = {}  # the first fault of each sort
        self.flags: dict[str, dict[str, None]] = defaultdict(dict)
        self.dropped: set[int] = set()
        self.last_lines: dict[int, int] = {}  # of rows that span several
        self.ignored: set[int] = set()
        self.words: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        self.uneven: dict[range, list[int]] = defaultdict(list)  # an array's lines of other lengths
        self.incomplete: dict[int, list[int]] = defaultdict(list)  # the columns that a line lacks

    def add(self, sort: str, line: int, column: int | None, cause: str, flag: str = "",
            value: str = "") -> None:
        place = f"{self._source.unit} {line}"
        if column is not None:
            name = self._columns.names[column]
            place += f", column {column + 1}" + f" ({name})" * bool(name)
        self.causes.setdefault(sort, f"{place}: {cause}")
        if flag:
            self.flags[flag][value] = None

    def allows(self, missing: list[int], needs: Needs) -> bool:
        """Whether a row that lacks these columns can be given to the learner."""
        no_label = any(column in missing for column in self._columns.target)
        count = len(missing) - no_label
        return (needs.open_target or not no_label) and (not count or needs.gaps and (
            count < len(self._columns.used) or needs.all_gaps))

    def _place_words(self, rows: int) -> None:
        """A column of many words is left out. A word that recurs is a code for a gap. Unless its
        row is all words, so is one in a log, where it will recur, and any if gaps are allowed."""
        is_log = self._source.file.live or self._needs.whole_lines_after is not None
        on_line = Counter(line for words in self.words.values() for lines in words.values()
                          for line in lines)
        for column, words in self.words.items():
            count = sum(map(len, words.values()))
            if len(words) > 3 and 10 * count > rows or count == rows > 3:
                self.ignored.add(column)
                continue
            takes_gaps = self._needs.gaps and column not in self._columns.target
            for word, lines in words.items():
                is_gap = len(lines) > 1 or (takes_gaps or is_log and word.isalpha()) and (
                    on_line[lines[0]] < max(len(self._columns.used), 2))
                if is_gap and word.isprintable() and not {",", '"'} & set(word):
                    self.flags["--missing"][word] = None
                    for line in lines:
                        self.incomplete[line].append(column)
                else:
                    self.dropped.update(lines)

    def _place_arrays(self, rows: int) -> None:
        """One whose length often changes is a list, not a vector, unless there is nothing else."""
        for columns, lines in self.uneven.items():
            if 1 < len(lines) > rows / 10 and set(self._columns.used) - set(columns):
                self.ignored.update(columns)
            else:
                self.dropped.update(lines)

    def _sparse_columns(self, gaps: list[list[int]], rows: int) -> list[int]:
        """Of those that lack over a tenth, the ones without which the most values are kept."""
        used = set(self._columns.used) - self.ignored
        counts = Counter(column for missing in gaps for column in missing if column in used)
        order = [column for column, count in counts.most_common(
            max(0, len(used) - self._needs.fewest_columns)) if 10 * count > rows]
        rank = {column: index for index, column in enumerate(order, 1)}
        regained = Counter(max(rank.get(column, math.inf) for column in each) for each in gaps)
        complete = accumulate(map(regained.__getitem__, rank.values()), initial=rows - len(gaps))
        kept = [whole * (len(used) - count) for count, whole in enumerate(complete)]
        return order[:kept.index(max(kept))]

    def failure(self, rows: int) -> Failure:
        def gaps() -> list[list[int]]:
            lacking = ([column for column in missing if column not in self.ignored]
                       for line, missing in self.incomplete.items() if line not in self.dropped)
            return [missing for missing in lacking if not self.allows(missing, needs)]

        flags, needs = self.flags, self._needs
        self._place_words(rows)
        self._place_arrays(rows)
        if needs.gap_flag and not needs.gaps and gaps():
            flags[needs.gap_flag], needs = {}, needs._replace(gaps=True)
        if not needs.gaps and 2 * len(gaps()) > rows > 3:
            self.ignored.update(self._sparse_columns(gaps(), rows))
        if (skipped := len(gaps())) and not self._source.file.flags.skip_incomplete:
            flags["--skip-incomplete"] = {}
        end = flags.pop("--drop-lines", {})
        lines = {each for line in self.dropped if not end or line < int(min(end)[:-1])
                 for each in range(line, self.last_lines.get(line, line) + 1)}
        spans = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in consecutive(lines)]
        if spans or end:
            flags["--drop-lines"] = dict.fromkeys(spans[:MOST_DROPPED]) | end
        words = [f"--ignore {self._columns.spelled(self.ignored)}"] * bool(self.ignored)
        for flag, values in flags.items():
            value = ",".join(values)
            words.append(flag + f"{' ='[flag == '--missing']}{shlex.quote(value)}" * bool(value))
        cost = f", less {skipped:,} incomplete rows of the {rows:,} seen" * (skipped > 1)
        return Failure(Status.FILE, f"{self._source.file.name}, {'; '.join(self.causes.values())}"
                       + f". To read it{cost}, add: {' '.join(words)}" * bool(words))
