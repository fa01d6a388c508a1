"""--output and --json: the results of each row, as lines of text."""
from __future__ import annotations

import functools
import itertools
import json
import re
from typing import Any, Callable, Iterator, NamedTuple

from ...wire import Reply, plain
from ..terminal import printable
from .job import TOTALS, Job
from .player import Answer, Lines
from .vocabulary import FIELDS, of_prediction, of_trial

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
FORMULA = re.compile(r"[\t\r]|\s*[-+=@\uff0b\uff0d\uff1d\uff20]")
SEPARATOR = re.compile(r'[,;\t"\r\n]')  # a spreadsheet may split at any of these


def with_nulls(values: Any) -> Any:
    """JSON has no NaN."""
    if values.dtype.kind != "f" or not (gaps := values != values).any():
        return plain(values)
    cells = values.astype(object)
    cells[gaps] = None
    return cells.tolist()


_to_json = json.JSONEncoder(separators=(",", ":"), default=with_nulls).encode


def json_lines(answer: Answer) -> Lines:
    if len(answer.skipped) < len(answer.lines):
        yield _to_json(answer.reply) + "\n", answer.lines[0]


def as_cell(value: Any, on_screen: bool = False) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    text = "" if value is None else str(value)
    if FORMULA.match(text) and not NUMBER.fullmatch(text.strip(" ")):
        text = f"'{text}"
    if on_screen:
        text = printable(text)
    return '"' + text.replace('"', '""') + '"' if SEPARATOR.search(text) else text


def as_number(value: Any) -> str:
    return str(value) if value == value else ""


def as_numbers(values: Any) -> str:
    """A complex entry becomes two."""
    return ",".join(map(as_number, values.ravel().view("<f8").tolist()))


class Columns(NamedTuple):
    """The cells that one member of a reply fills."""

    member: str
    names: list[str]
    show: Callable[[Any], str]
    is_per_row: bool  # or it is known only after a block, and stands on the block's last row


class CsvResults:
    def __init__(self, job: Job, want: list[str], on_screen: bool) -> None:
        self._job, self._table = job, job.table
        self._cell = functools.partial(as_cell, on_screen=on_screen)
        self._in_blocks, self._learns = job.flags.batch > 1, not job.flags.score_only
        self._features = job.config.get("features") or [
            name.removeprefix("#") for name in job.names]

        self._columns = [self._member(name) for name in job.members()]
        self._columns += [self._member(name) for name in ("distance", "choice") if name in want]
        if "blame" in want and "suspects" not in job.members():
            self._columns.append(Columns("blame", ["suspects"], self._ranking, True))
        self._columns += self._arrays(want)

        own = ["t", *itertools.chain.from_iterable(each.names for each in self._columns)]
        taken = {self._table.unit, *own}
        copied = [f"input.{name}" if name in taken else name
                  for name in map(self._table.name, self._table.copied)]
        self.header = ",".join(map(self._cell, [self._table.unit, *copied, *own])) + "\n"

    def lines(self, answer: Answer) -> Lines:
        reply, indexes = answer.reply, range(len(answer.lines))
        kept = sorted({*indexes} - {*answer.skipped}) if answer.skipped else indexes
        later = len(kept)
        if reply["t"] - later * self._learns <= self._job.config.get("k", 1):
            reply = Reply(reply, projection=None)  # too few rows came before to give components
        for index in kept:
            later -= 1
            cells = [str(line := answer.lines[index])]
            if self._table.copied:
                cells += map(self._cell, self._table.copied_cells(answer.cells[index]))
            cells.append(str(reply["t"] - later * self._learns))
            for member, names, show, is_per_row in self._columns:
                value = reply.get(member) if is_per_row or not later else None
                if value is not None and is_per_row and self._in_blocks:
                    value = value[index]
                cells.append("," * (len(names) - 1) if value is None else show(value))
            yield ",".join(cells) + "\n", line

    def _member(self, name: str) -> Columns:
        show = {"suspects": self._listed, "ignored": self._listed}.get(name, as_number)
        member = "losses" if name == "loss" and self._in_blocks else name
        return Columns(member, [name], show, name not in TOTALS)

    def _listed(self, features: list[Any]) -> str:
        return self._cell("|".join(each if isinstance(each, str) else self._job.names[each]
                                   for each in features))

    def _ranking(self, blame: Any) -> str:
        return self._listed([index for index in (-blame).argsort(kind="stable")[:3].tolist()
                             if blame[index] > 0])

    def _arrays(self, want: list[str]) -> Iterator[Columns]:
        config = self._job.config
        for name in dict.fromkeys(of_trial(want)):
            if FIELDS[name].axes == ("features",):
                yield self._array(name, (config["n"],), False)
            elif FIELDS[name].axes:
                yield self._array(name, (config.get("k", 1),), config["space"] == "complex")
        for name, sample in self._job.session.predict(of_prediction(want)).items():
            if hasattr(sample, "shape"):
                yield self._array(name, sample.shape, sample.dtype.kind == "c")

    def _array(self, name: str, shape: tuple[int, ...], is_complex: bool) -> Columns:
        axes = [self._features if axis == "features" else [str(index + 1) for index in range(size)]
                for axis, size in zip(FIELDS[name].axes, shape)] + [["re", "im"]] * is_complex
        return Columns(name, [".".join(parts) for parts in itertools.product([name], *axes)],
                       as_numbers, FIELDS[name].of_trial)
