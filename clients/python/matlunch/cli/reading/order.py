"""Whether a file's rows go back in time."""
from __future__ import annotations

import re
from itertools import permutations
from operator import gt, lt

from .columns import MONTHS

YEAR = re.compile(r"(1[6-9]|2[01])\d\d")


def fields(time: str) -> list[float]:
    """Its numbers, a month's name among them, with any year first."""
    if re.fullmatch(r"-?\d+([.,]\d+)?", time):
        return [float(time.replace(",", "."))]
    words = re.findall(r"\d+|" + "|".join(MONTHS), time.lower())
    if year := next(filter(YEAR.fullmatch, words[:3] + words[-1:]), None):
        words.insert(0, words.pop(words.index(year)))
    return [MONTHS.index(word) + 1 if word in MONTHS else float(word) for word in words]


def backwardness(times: list[str]) -> str:
    """"reversed" if they fall, "unsorted" if only their trend does, and otherwise "".

    The order of day, month and year is taken to be the one in which they change most steadily.
    """
    rows = list(filter(None, map(fields, times)))
    is_dated = all(len(row) > 1 and row[0] > 999 for row in rows)
    count = min(3, min(map(len, rows), default=0))
    readings = []
    for order in permutations(range(count)):
        if not (is_dated and order and order[0]):
            keys = [[row[at] for at in order] + row[count:] for row in rows]
            rises, falls = (sum(map(step, keys, keys[1:])) for step in (lt, gt))
            readings.append((max(rises, falls), rises, falls, keys))
    _, rises, falls, keys = max(readings, key=lambda reading: reading[:2])
    if falls > 3 * rises and (is_dated or falls > 2):  # one fall may be midnight
        return "reversed"
    half = len(keys) // 2
    return "unsorted" * (is_dated and sum(map(gt, keys, keys[half:])) > 0.9 * half > 1)
