"""A run's rows, thinned to what a picture can show, so that memory does not grow with them."""
from __future__ import annotations

from typing import NamedTuple

MOST_POINTS = 4000


class Point(NamedTuple):
    interest: float
    row: int  # from 0
    moment: str
    values: list[float]


class Trace:
    """Keeps one row of each stretch: the one of most interest, or else the last."""

    def __init__(self) -> None:
        self.points: list[Point] = []
        self.stretch = 1
        self._rows = 0

    def add(self, moment: str, values: list[float], interest: float = 0) -> None:
        point = Point(interest, self._rows, moment, values)
        if self._rows == MOST_POINTS * self.stretch:
            self.points = [max(pair) for pair in zip(self.points[::2], self.points[1::2])]
            self.stretch *= 2
        if self._rows % self.stretch:
            self.points[-1] = max(self.points[-1], point)
        else:
            self.points.append(point)
        self._rows += 1
