"""Smaller blocks from a larger one."""
from __future__ import annotations

import numpy as np

from .answers import Answers
from .trials import Part


def cut(block: Part, size: int) -> list[Part]:
    """Blocks of at most `size` rows, each with a reply of its own. The last has the cursor."""
    values = block.values()
    parts = [block.holding(values[start:start + size]) for start in range(0, len(values), size)]
    for part in parts[:-1]:
        part.cursor = None
    return parts


def split(block: Part, size: int) -> list[Part]:
    """As cut, but with one reply between them."""
    _share(block)
    parts = cut(block, size)
    for index, part in enumerate(parts):
        part.places = block.places[index * size:(index + 1) * size]
    return parts


def without(block: Part, row: int, message: str) -> Part:
    """The rest of the block, which may have no rows. Its reply will list that row as skipped."""
    _share(block).skip(block.places[row], message)
    rest = block.holding(np.delete(block.values(), row, axis=0))
    rest.places = [*block.places[:row], *block.places[row + 1:]]
    return rest


def _share(block: Part) -> Answers:
    if block.answers is None:
        block.answers, block.places = Answers(block.shape[0]), range(block.shape[0])
    return block.answers
