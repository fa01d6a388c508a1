"""JSON Lines: an array or an object a line, laid out as the first one is."""
from __future__ import annotations

import itertools
import json
from typing import Any, Iterator

from .source import Input, Rows, Source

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


def flattened(value: Any, name: str = "") -> Members:
    """Nested objects get dotted names. A bare array, like the members of `x`, is the vector."""
    if not isinstance(value, dict):
        return {name or "x": value}
    prefix = "" if name in ("", "x") else f"{name}."
    pairs = [pair for key, inner in value.items()
             for pair in flattened(inner, prefix + key).items()]
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a name appears twice")
    return dict(pairs)


def is_matrix(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(
        isinstance(row, list) and len(row) == len(value) for row in value)


def is_whole_table(value: Any) -> bool:
    """Whether this is what pandas saves by default: each column a map from row number to cell."""
    return isinstance(value, dict) and len(value) > 1 and all(
        isinstance(column, dict) and all(map(str.isdigit, column)) for column in value.values())


def cells_of(value: Any) -> list[Any]:
    if is_matrix(value):
        return list(itertools.chain.from_iterable(value))
    return value if isinstance(value, list) else [value]


class JsonSource(Source):
    def __init__(self, file: Input) -> None:
        super().__init__(file)
        values = self._values()
        first = next(values, None)
        if first is None:
            raise file.failure("has no rows")
        self._first_line, members = first
        self._widths = {name: len(cells_of(value)) for name, value in members.items()}
        self.names = []
        for name, value in members.items():
            if isinstance(value, list):
                self.arrays[name] = range(len(self.names), len(self.names) + self._widths[name])
                self.names += [f"{name}.{index + 1}" for index in range(self._widths[name])]
            else:
                self.names.append(name)
        self.width = len(self.names)
        self.matrices = [self.arrays[name] for name, value in members.items() if is_matrix(value)]
        if "y" in members and members.keys() & self.arrays.keys() & {"x", "matrix"}:
            self.default_target = "y"
        self.rows = self._rows(itertools.chain([first], values))

    def _values(self) -> Iterator[tuple[int, Members]]:
        decode = json.JSONDecoder(object_pairs_hook=build_object).decode
        for line, text in enumerate(self.file.lines(), 1):
            if not text.strip():
                continue
            try:
                value = decode(text)
                members = flattened(value)
            except (ValueError, TypeError, OverflowError, RecursionError) as error:
                cause = (f"{error.msg} at character {error.pos + 1}"
                         if isinstance(error, json.JSONDecodeError) else error)
                raise self.failure(line, f"not one JSON array or object ({cause}). jq -c '.[]' "
                                   "splits a JSON document into lines; --format csv reads "
                                   "delimited text") from None
            if is_whole_table(value):
                raise self.failure(line, "holds a whole table; from pandas, save it with "
                                         "to_json(orient='records', lines=True)")
            vector = members.get("x")
            if isinstance(vector, list) and vector and isinstance(vector[0], (list, dict)) \
                    and not is_matrix(vector):
                raise self.failure(line, "holds many rows; jq -c '.[]' gives each its own line")
            yield line, members

    def _rows(self, values: Iterator[tuple[int, Members]]) -> Rows:
        for line, members in values:
            if not self.file.flags.columns and (new := members.keys() - self._widths.keys()):
                raise self.failure(line, f"member {min(new)} is not on line {self._first_line}; "
                                         "name the members to use with --columns")
            row: list[Any] = []
            for name, width in self._widths.items():
                value = members.get(name)
                cells = [None] * width if value is None else cells_of(value)
                if len(cells) != width:
                    if self._is_used(name):
                        raise self.failure(line, f"{name} has {len(cells)} entries, where line "
                                                 f"{self._first_line} has {width}")
                    cells = [None] * width
                row += cells
            yield line, row

    def _is_used(self, name: str) -> bool:
        flags = self.file.flags
        return name not in flags.ignore and (
            not flags.columns or name in flags.columns or len(self.arrays) == 1)
