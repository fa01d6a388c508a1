"""JSON Lines: an array or an object a line."""
from __future__ import annotations

import itertools
import json
from typing import Any, Iterator

from .cells import is_numeric, kind
from .source import BadLine, Input, Source, is_json

Members = dict[str, Any]


def combined(real: Any, imaginary: Any) -> Any:
    if isinstance(real, list):
        return [combined(*pair) for pair in zip(real, imaginary, strict=True)]
    return complex(real, imaginary)


def build_object(pairs: list[tuple[str, Any]]) -> Any:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a name appears twice")
    return combined(members["re"], members["im"]) if members.keys() == {"re", "im"} else members


def flattened(value: Any, name: str = "") -> Any:
    """Nested objects get dotted names. A bare array, like the members of `x`, is the vector."""
    if not isinstance(value, dict):
        return {name or "x": value}
    prefix = "" if name in ("", "x") else f"{name}."
    if not prefix and dict not in map(type, value.values()):
        return value
    return build_object([pair for key, inner in value.items()
                         for pair in flattened(inner, prefix + key).items()])


def is_matrix(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(
        isinstance(row, list) and len(row) == len(value) for row in value)


def entries(value: Any) -> Any:
    """The cells of a vector or a square matrix. Anything else is one cell."""
    cells = list(itertools.chain.from_iterable(value)) if is_matrix(value) else value
    is_vector = isinstance(cells, list) and cells and (
        type(cells[0]) in (float, int) or any(kind(cell) != "text" for cell in cells))
    return cells if is_vector else [value]


class JsonLines(Source):
    """Its columns are the members that the sample has, each as wide as its first value."""

    def __init__(self, file: Input, lines: Iterator[str]) -> None:
        super().__init__(file, "JSON Lines")
        self._decode = json.JSONDecoder(object_pairs_hook=build_object).decode
        rest = ((line, self._members(text), text) for line, text in enumerate(lines, 1)
                if text.strip())
        sample = file.sample(rest, lambda each: len(each[2]) // 10,
                             lambda each: not isinstance(each[1], BadLine))
        first: Members = {}
        for line, members, text in sample:
            if not isinstance(members, BadLine):
                first |= {name: value for name, value in members.items() if first.get(name) is None}
            elif not first and is_json(text):  # not a comment, so a whole document
                raise file.failure(f"{members.cause}. jq -c '.[]' splits a JSON document into "
                                   "lines; --format csv reads delimited text", f"line {line}")
        self.names, self._widths = [], {}
        for name, value in first.items():
            self._widths[name] = width = len(cells := entries(value))
            if cells[0] is not value:
                self.arrays[name] = range(self.width, self.width + width)
                self.matrices += [self.arrays[name]] * is_matrix(value)
            self.names += [f"{name}.{index + 1}" if name in self.arrays else name
                           for index in range(width)]
            self.width += width
        if "y" in first and self.arrays.keys() & {"x", "matrix"}:
            self.default_target = "y"
        self.chunks = self.chunked(((line, self._cells(members)) for line, members, _ in
                                    itertools.chain(sample, rest)), len(sample))

    def _members(self, text: str) -> Any:
        try:
            value = self._decode(text)
            members = {**flattened(value)}
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            return BadLine("JSON Lines has one array or object a line, and no comments "
                           f"({getattr(error, 'msg', error)})")
        if isinstance(value, dict) and len(value) > 1 and all(
                isinstance(part, dict) and all(map(str.isdigit, part)) for part in value.values()):
            raise self.file.failure("holds a whole table; from pandas, save it with "
                                    "to_json(orient='records', lines=True)")
        x = members.get("x")
        if isinstance(x, list) and x and isinstance(x[0], (list, dict)) and not is_matrix(x):
            return BadLine("holds many rows")
        return members

    def _cells(self, members: Any) -> list[Any]:
        """An array of another length stays whole in one cell, so that it can be copied."""
        if isinstance(members, BadLine):
            return members
        for name in () if self.file.flags.columns else members.keys() - self._widths.keys():
            if any(map(is_numeric, entries(members[name]))):
                return BadLine(f"member {name} is new; name those to use with --columns")
        if not self.arrays:
            return list(map(members.get, self._widths))
        row: list[Any] = []
        for name, width in self._widths.items():
            value = members.get(name)
            cells = entries(value) if name in self.arrays else [value]
            row += cells if len(cells) == width else [value, *[None] * (width - 1)]
        return row
