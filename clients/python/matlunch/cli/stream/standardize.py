"""--standardize: the columns' standard deviations, without the rows that are glitches.

A glitch is found by the daemon's outlier rule, applied to each column by itself because the units
are not known yet: -9999 in a column of pressures may be small beside a column of revolutions.
"""
from __future__ import annotations

from typing import Any, Iterable

import numpy as np

TRUSTED_ROWS = 10
FACTOR = 100
STEP = 256  # rows tested at once. After a glitch, the rest of them are tested again.


class Moments:
    """Of rows less the first one, so that a constant column is exactly 0."""

    def __init__(self, width: int) -> None:
        self.count = 0
        self.mean: Any = np.zeros(width)
        self.scatter = np.zeros(width)
        self.reach = np.zeros(width)  # the farthest that a value has been from the mean before it

    def add_until_glitch(self, rows: Any, is_trusted: bool = False) -> int:
        """Returns how many it added."""
        counts = self.count + np.arange(len(rows))[:, None]
        offsets = rows - self.mean
        sums = offsets.cumsum(axis=0)
        before = np.vstack([np.zeros_like(sums[:1]), sums[:-1]])
        distances = abs(offsets - before / np.maximum(counts, 1))
        reaches = np.maximum.accumulate(np.vstack([self.reach, distances]))
        is_glitch = ((counts >= TRUSTED_ROWS) & (reaches[:-1] > 0)
                     & (distances > FACTOR * reaches[:-1])).any(axis=1)
        added = int(is_glitch.argmax()) if is_glitch.any() and not is_trusted else len(rows)
        if added:
            weights = counts[:added] / (counts[:added] + 1)  # as in Welford's update
            self.scatter += (weights * distances[:added] ** 2).sum(axis=0)
            self.count += added
            self.mean = self.mean + sums[added - 1] / self.count
            self.reach = reaches[added]
        return added


@np.errstate(over="ignore", invalid="ignore")
def deviations(blocks: Iterable[Any], width: int, keeps_outliers: bool) -> list[float]:
    """1 for a constant column."""
    moments, origin, held = Moments(width), None, []
    for block in blocks:
        block = block.astype(np.result_type(block, float), copy=False)
        origin = block[0] if origin is None else origin
        start = 0
        while start < len(block):
            rows = block[start:start + STEP] - origin
            added = moments.add_until_glitch(rows, keeps_outliers)
            if added < len(rows):
                held.append(rows[added:added + 1].copy())
            start += min(added + 1, len(rows))
    for row in held:  # one that the later rows have shown to be in range counts after all
        moments.add_until_glitch(row)
    spreads = np.sqrt(moments.scatter / max(moments.count, 1))
    return [spread or 1.0 for spread in spreads.tolist()]
