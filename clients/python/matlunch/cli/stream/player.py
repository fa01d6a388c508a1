"""Sends a table's rows to a session, and pairs each reply with its rows."""
from __future__ import annotations

import abc
import shlex
from argparse import Namespace
from collections import deque
from typing import Any, Callable, Iterator, Sequence

from ... import Error, Reply, Session, Trial
from ..reading.table import Table
from ..terminal import Failure, Pairs, Status, counted, some
from .cursor import cursor_text, pass_learned_rows

ABOUT_THE_ROW = ("bad_request", "numerical", "too_large", "outlier")

Lines = Iterator[tuple[str, int]]  # of results, each with the line of the input that it is for


class Answer:
    """A reply, and the row or the block that it is for."""

    def __init__(self, lines: Sequence[int], cells: Sequence[Any], reply: Reply,
                 skipped: Sequence[int] = ()) -> None:
        """`skipped` has the outliers, by their index in `lines`."""
        self.lines, self.cells, self.reply, self.skipped = lines, cells, reply, skipped


def is_refusal(error: BaseException) -> bool:
    return isinstance(error, Error) and error.code in ABOUT_THE_ROW


class Player(abc.ABC):
    """A way to send the rows. Making one checks that the session may take them."""

    def __init__(self, flags: Namespace, session: Session, table: Table) -> None:
        self.flags, self.session, self.table = flags, session, table
        self.is_stopping = False

    @abc.abstractmethod
    def answers(self, want: list[str], results: int) -> Iterator[Answer]:
        """`results` is for the cursor."""

    def stop(self) -> None:
        """Makes `answers` end once all that was sent is answered. A signal handler calls it."""
        self.is_stopping = True

    @abc.abstractmethod
    def how_to_go_on(self, line: int) -> list[str]:
        """Advice for a run that stopped after this line."""

    def summary(self) -> Pairs:
        return []

    def refuse_used_session(self, advice: str) -> None:
        if t := self.session.t:
            raise Failure(Status.CONFLICT, f"session {self.session.name} already has "
                                           f"{counted(t, 'trial')}. {advice}")

    def at_line(self, error: Error, line: int) -> Error:
        """The daemon's refusal of one row, with its place and the flags that get past it."""
        message = error.message.removeprefix(f"row {error.row}: ")  # its place in a block
        advice = f"If this row alone is at fault, pass --drop-lines {line}"
        if error.code == "outlier":
            message = message.split(";")[0]  # the rest names a member of the request, not a flag
            advice = ("Pass --outliers skip to leave out such rows, or --outliers learn if they "
                      "are real" if self.flags.outliers == "stop" else
                      f"That makes {error.in_a_row} outliers in a row, as when a machine starts "
                      "after idling; if they are real, pass --outliers learn")
        return Error(error.code, f"{self.table.file.name}, {self.table.where(line)}: {message}. "
                                 f"{advice}")


class TrialPlayer(Player):
    """Each row, or each block of --batch rows, is one update or score, and they are pipelined."""

    def __init__(self, flags: Namespace, session: Session, table: Table) -> None:
        super().__init__(flags, session, table)
        self._member = flags.member or self._usual_member()
        if flags.batch > 1 and (self._member != "x" or table.target):
            raise Failure(Status.USAGE, "--batch takes vectors with no label, for pca, laplace, "
                                        "kt, last-step-minimax, hedge and ftl")
        self._rows_passed = pass_learned_rows(table, session) if flags.resume else 0
        if not (flags.resume or flags.append or flags.shared or flags.score_only):
            self.refuse_used_session("Pass --resume to go on where it stopped, --append to learn "
                                     "every row, or --score-only to learn none")
        self._unanswered: deque[tuple[Sequence[int], Sequence[Any]]] = deque()
        self._stop_stream: Callable[[], None] = lambda: None
        self._skipped, self._first_skipped = 0, list[int]()

    def answers(self, want: list[str], results: int) -> Iterator[Answer]:
        flags = self.flags
        replies = self.session.stream(
            self._trials(results), want=want, live=self.table.file.live, learn=not flags.score_only,
            outliers="raise" if flags.outliers == "stop" or flags.score_only else flags.outliers)
        self._stop_stream = replies.stop
        if self.is_stopping:
            return
        try:
            for reply in replies:
                lines, cells = self._unanswered.popleft()
                if skipped := reply["skipped"] if "skipped" in reply else ():
                    self._skipped += len(skipped)
                    if len(self._first_skipped) < 10:
                        self._first_skipped += [lines[index] for index in skipped]
                yield Answer(lines, cells, reply, skipped)
        except Error as error:
            if not is_refusal(error) or not self._unanswered:
                raise
            lines = self._unanswered[0][0]
            if "want" in error.message or "cannot give" in error.message:  # no row's fault
                raise
            if len(lines) > 1 and error.row is None:
                raise Error(error.code, f"--batch {flags.batch}: {error.message}") from None
            raise self.at_line(error, lines[error.row or 0]) from None

    def stop(self) -> None:
        super().stop()
        self._stop_stream()

    def how_to_go_on(self, line: int) -> list[str]:
        if self.flags.shared:
            return [f"to go on, leave out the rows up to {self.table.where(line)} with "
                    "--drop-lines"]
        session = f"--session {shlex.quote(self.session.name)}"
        return [f"to go on, run this again with {session} --resume"
                + " in place of --append" * self.flags.append,
                *["if the pipe will bring only new rows, pass --append in place of --resume"]
                * self.table.file.live]

    def summary(self) -> Pairs:
        unit, lines = self.table.unit + "s" * (self._skipped > 1), map(str, self._first_skipped)
        text = f"{self._skipped:,}, at {unit} {some(lines)}"
        return [("outliers skipped", text)] if self._skipped else []

    def _usual_member(self) -> str:
        """The member that carries a row, unless --as names one."""
        takes = self.session.takes
        if self.table.holds_matrices():
            return "matrix" if "matrix" in takes else "loss"
        return "loss" if self.session.config["space"] == "classical" and "loss" in takes else "x"

    def _trials(self, results: int) -> Iterator[Trial]:
        flags, n, rows = self.flags, self.session.config["n"], self._rows_passed
        in_blocks = flags.batch > 1
        keeps_place = not (flags.shared or flags.score_only or flags.local)
        is_square, is_x = len(self.table.used) != n, self._member == "x"
        is_loss = self._member == "loss"
        rounds: Iterator[Any] = self.table.blocks(flags.batch) if in_blocks else self.table.rows()
        for lines, values, label, cells, digest in rounds:
            if not in_blocks:
                lines, cells = (lines,), (cells,)
            self._unanswered.append((lines, cells))
            rows += len(lines)
            cursor = cursor_text(lines[-1], rows, digest, results) if keeps_place else None
            if is_square:
                values = [values[start:start + n] for start in range(0, n * n, n)]
            yield tuple.__new__(Trial, (  # which is sooner than a call of Trial
                (values, label, None, None, None, cursor, False) if is_x else
                (None, label, values, None, None, cursor, False) if is_loss else
                (None, label, None, values, None, cursor, False)))
