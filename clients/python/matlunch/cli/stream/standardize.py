"""--standardize: the columns' standard deviations, over the rows that the session will learn.

Which those are depends on the scale, by the daemon's outlier rule. At first the units are not
known, so the rule is applied to each column by itself: -9999 in a column of pressures may be small
beside a column of revolutions. If that finds any outlier, the rows are read again in the scale just
found, with the rule as the daemon has it, until the same rows are left out twice.
"""
from __future__ import annotations

from typing import Any, Callable, Iterable, NamedTuple

import numpy as np

from ... import Error
from ...pipeline import MOST_SKIPS_IN_A_ROW
from ..reading.table import Block, Table

TRUSTED_ROWS = 10
FACTOR = 100
STEP = 256  # rows tested at once. After an outlier, the rest of them are tested again.
MOST_READINGS = 6


class Moments:
    """Of rows less the first one, so that a constant column is exactly 0."""

    def __init__(self, width: int, scale: Any) -> None:
        self.count, self.scale = 0, scale
        self.mean: Any = np.zeros(width)
        self.scatter = np.zeros(width)
        # The farthest that a value, or with a scale a row, has been from the mean before it.
        self.reach = np.zeros(width if scale is None else 1)

    def add_until_outlier(self, rows: Any, is_trusted: bool) -> int:
        """Returns how many it added."""
        counts = self.count + np.arange(len(rows))[:, None]
        offsets = rows - self.mean
        sums = offsets.cumsum(axis=0)
        before = np.vstack([np.zeros_like(sums[:1]), sums[:-1]])
        distances = abs(offsets - before / np.maximum(counts, 1))
        sizes = distances if self.scale is None else np.linalg.norm(
            distances / self.scale, axis=1, keepdims=True)
        reaches = np.maximum.accumulate(np.vstack([self.reach, sizes]))
        is_outlier = ((counts >= TRUSTED_ROWS) & (reaches[:-1] > 0)
                      & (sizes > FACTOR * reaches[:-1])).any(axis=1)
        added = int(is_outlier.argmax()) if is_outlier.any() and not is_trusted else len(rows)
        if added:
            weights = counts[:added] / (counts[:added] + 1)  # as in Welford's update
            self.scatter += (weights * distances[:added] ** 2).sum(axis=0)
            self.count += added
            self.mean = self.mean + sums[added - 1] / self.count
            self.reach = reaches[added]
        return added

    def deviations(self) -> Any:
        """1 for a constant column."""
        spreads = np.sqrt(self.scatter / max(self.count, 1))
        return np.where(spreads == 0, 1.0, spreads)


class Reading(NamedTuple):
    deviations: Any
    outliers: list[tuple[int, int]]  # each one's line, and the feature that strays most in it
    is_cut_short: bool = False       # by too many of them in a row


@np.errstate(over="ignore", invalid="ignore")
def read_once(blocks: Iterable[Block], width: int, scale: Any, is_trusted: bool) -> Reading:
    moments, origin, in_a_row = Moments(width, scale), None, 0
    outliers: list[tuple[int, int]] = []
    for block in blocks:
        origin = block.values[0] if origin is None else origin
        start = 0
        while start < len(block.values):
            rows = block.values[start:start + STEP] - origin
            added = moments.add_until_outlier(rows, is_trusted)
            in_a_row = (added < len(rows)) + (0 if added else in_a_row)
            if added < len(rows):
                strays = abs(rows[added] - moments.mean) / moments.deviations()
                outliers.append((block.lines[start + added], int(strays.argmax())))
            if in_a_row == MOST_SKIPS_IN_A_ROW:
                return Reading(moments.deviations(), outliers, True)
            start += min(added + 1, len(rows))
    return Reading(moments.deviations(), outliers)


def settle(blocks: Callable[[], Iterable[Block]], width: int, is_trusted: bool) -> Reading:
    reading = read_once(blocks(), width, None, is_trusted)
    for _ in range(MOST_READINGS - 1 if reading.outliers else 0):
        before, reading = reading, read_once(blocks(), width, reading.deviations, False)
        if reading.outliers == before.outliers:
            break
    return reading


def scale_for(table: Table, on_outliers: str) -> list[float]:
    """A run that would stop at an outlier stops here. A scale cannot be changed, so it would be
    wrong for a session that went on to learn such rows."""
    reading = settle(table.preview, len(table.used), on_outliers == "learn")
    if reading.is_cut_short or reading.outliers and on_outliers == "stop":
        line, feature = reading.outliers[-MOST_SKIPS_IN_A_ROW if reading.is_cut_short else 0]
        advice = (f"So are the next {MOST_SKIPS_IN_A_ROW - 1}, as when a machine starts after "
                  "idling; if they are real, pass --outliers learn" if reading.is_cut_short else
                  "Pass --outliers skip to leave out such rows, or --outliers learn if they are "
                  "real")
        raise Error("outlier", f"{table.file.name}, {table.where(line)}: this row is over {FACTOR} "
                    f"times as far from the mean as any before it, most of all in "
                    f"{table.label(table.used[feature])}. {advice}")
    return [float(each) for each in reading.deviations]
