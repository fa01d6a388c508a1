"""--output: a CSV of each row's results."""
from __future__ import annotations

import contextlib
import csv
import io
import itertools
import os
from argparse import Namespace
from typing import Any, BinaryIO, ContextManager

from .. import Reply, Session
from ..session import predictable
from .cells import kind
from .files import writing
from .table import Row, Table
from .terminal import Failure, Status, printable, say

TOTALS = ["total_loss", "best_loss", "regret", "bound"]


def as_text(cell: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(cell, str):
        return cell
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if is_formula and kind(cell) != "number" else cell


def as_reals(values: Any) -> Any:
    """A complex entry becomes two."""
    return values.ravel().view("<f8").tolist()


def continues(flags: Namespace) -> bool:
    """Whether this run adds to the results of an earlier one."""
    return bool((flags.resume or flags.append or flags.shared) and flags.output != "-"
                and os.path.isfile(flags.output) and os.path.getsize(flags.output))


def last_trial(path: str) -> int:
    """The t of the last whole row of results, or 0."""
    last = 0
    with open(path, encoding="utf-8", errors="replace", newline="") as file:
        rows = csv.reader(file)
        with contextlib.suppress(csv.Error):  # a killed run may have left a quote open
            header = next(rows)
            column = header.index("t")
            for row in rows:
                if len(row) == len(header) and row[column].isdecimal():
                    last = int(row[column])
    return last


def open_results(flags: Namespace) -> ContextManager[BinaryIO | None]:
    if not flags.output:
        return contextlib.nullcontext()
    if continues(flags):
        return open(flags.output, "a+b")
    return writing(flags.output, keep_partial=True)


class Results:
    def __init__(self, file: BinaryIO, flags: Namespace, table: Table, session: Session) -> None:
        self._file, self._live = file, table.source.file.live
        self._on_screen = file.isatty()
        self._line = io.StringIO()
        self._writer = csv.writer(self._line)
        self._features = session.config.get("features") or [
            str(index + 1) for index in range(session.config["n"])]
        want = flags.want or []
        self._scalars = ["t", "loss", *["forecast"] * ("y" in session.takes),
                         *([] if flags.score_only else TOTALS),
                         *(field for field in ("distance", "choice") if field in want)]
        self._arrays = self._array_columns(session, want)
        self._names_a_feature = "contributions" in want

        own = [*self._scalars, *["top_contributor"] * self._names_a_feature,
               *itertools.chain.from_iterable(self._arrays.values())]
        taken = {table.source.unit, *own}
        copied = [f"input.{name}" if name in taken else name
                  for name in map(table.name, table.copied)]
        self._header = self._encode([table.source.unit, *map(as_text, copied), *own])
        if file.readable():
            self._check_earlier_header(flags.output)
            if flags.resume:
                self._check_earlier_trials(flags.output, session.t)

    def write(self, row: Row, reply: Reply) -> None:
        cells = [row.line, *map(as_text, row.copied), *map(reply.get, self._scalars)]
        if self._names_a_feature:
            terms = reply.contributions
            cells.append(None if terms is None else as_text(self._features[terms.argmax()]))
        for field, columns in self._arrays.items():
            values = reply.get(field)
            cells += [None] * len(columns) if values is None else as_reals(values)
        self._file.write(self._header + self._encode(cells))
        self._header = b""
        if self._live:
            self._file.flush()

    def _array_columns(self, session: Session, want: list[str]) -> dict[str, list[str]]:
        columns = {}
        if "contributions" in want:
            columns["contributions"] = [f"contributions.{name}" for name in self._features]
        sample = session.predict(predictable(want))
        for field, values in sample.items():
            if not hasattr(values, "shape"):
                continue
            axes = [[str(index + 1) for index in range(size)] for size in values.shape]
            if field == "density":
                axes = [self._features] * values.ndim
            elif field not in ("eigenvalues", "variances"):
                axes[-1] = self._features
            if values.dtype.kind == "c":
                axes.append(["re", "im"])
            columns[field] = [".".join(parts) for parts in itertools.product([field], *axes)]
        return columns

    def _check_earlier_header(self, path: str) -> None:
        self._file.seek(0)
        if self._file.read(len(self._header)) != self._header:
            raise Failure(Status.FILE, f"{path} has other columns than this run's results, which "
                                       "would be added to it; choose another --output")
        self._file.seek(-1, os.SEEK_END)
        self._header = b"" if self._file.read(1) == b"\n" else b"\n"

    def _check_earlier_trials(self, path: str, learned: int) -> None:
        last = last_trial(path)
        if last > learned:
            raise Failure(Status.CONFLICT, f"{path} has results up to trial {last:,} and the "
                          f"session only {learned:,} trials, so they are another run's; choose "
                          "another --output, such as the .partial file of the run that stopped")
        if last < learned:
            say(f"{path} lacks the results of trials {last + 1:,} to {learned:,}")

    def _encode(self, cells: list[Any]) -> bytes:
        """The writer's CRLF makes it quote both characters. The line itself ends in LF."""
        if self._on_screen:
            cells = [printable(cell) if isinstance(cell, str) else cell for cell in cells]
        self._line.seek(0)
        self._line.truncate()
        self._writer.writerow(cells)
        return self._line.getvalue()[:-2].encode(errors="backslashreplace") + b"\n"
