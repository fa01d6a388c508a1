"""--delay and --key: a row is forecast first, and its outcome is observed later."""
from __future__ import annotations

import contextlib
import hashlib
import re
import shlex
import zlib
from argparse import Namespace
from collections import OrderedDict, deque
from itertools import chain, islice, takewhile
from typing import Callable, Iterator, NamedTuple

from ... import Error, Reply, Session
from ..reading.table import Row, Table
from ..terminal import Failure, Pairs, Status, show, some
from .player import Answer, Player, is_refusal
from .vocabulary import of_prediction

REMEMBERED = 10_000  # observed keys that a session refuses to forecast again
KEY_CURSOR = re.compile(r"keys rows=(\d+) first=(\w+) top=(\d+) last=(\w+) digest=(\d+) y=(\d*)"
                        r"( mixed)?")  # if the session has also learned rows without keys
TELLING_CHANGES = 8  # so many in the outcomes, and the same ones in another file are no coincidence


class Mark(NamedTuple):
    """A row's place in its file. The cursor holds that of the furthest row observed."""

    rows: int = 0       # up to this one
    first: str = ""     # the fingerprint of the first row's key
    top: str = ""       # the digest of the first row's forecasts
    last: str = ""      # the fingerprint of this row's key
    digest: str = ""    # of all the forecasts up to here
    outcomes: str = ""  # the same of the outcomes, which a change of models leaves alone; or empty


Marked = Iterator[tuple[Row, Mark]]


class StopReading(BaseException):
    pass


class LatePlayer(Player):
    """Sends one request at a time, so a signal has only to end a read that blocks."""

    _is_reading = False

    def stop(self) -> None:
        super().stop()
        if self._is_reading:
            raise StopReading

    def rows(self) -> Iterator[Row]:
        rows = self.table.rows()
        while True:
            try:
                self._is_reading = True
                row = None if self.is_stopping else next(rows, None)
                self._is_reading = False
            except StopReading:
                return
            finally:
                self._is_reading = False
            if row is None:
                return
            yield row

    @contextlib.contextmanager
    def blaming(self, row: Row) -> Iterator[None]:
        try:
            yield
        except Error as error:
            raise self.at_line(error, row.line) if is_refusal(error) else error from None


def answer(row: Row, *replies: Reply) -> Answer:
    joined = Reply()
    for reply in replies:
        joined.update(reply)
    return Answer((row.line,), (row.cells,), joined)


class DelayedPlayer(LatePlayer):
    """A backtest. Each outcome is observed after the forecast of the row --delay later."""

    def __init__(self, flags: Namespace, session: Session, table: Table) -> None:
        super().__init__(flags, session, table)
        self.refuse_used_session("A backtest with --delay needs a new one")

    def answers(self, want: list[str], results: int) -> Iterator[Answer]:
        waiting: deque[tuple[Row, Reply]] = deque()
        for row in self.rows():
            with self.blaming(row):
                waiting.append((row, self.session.forecast(str(row.line), row.values, want=want)))
            if len(waiting) > self.flags.delay:
                yield self._observe(*waiting.popleft())
        while waiting and not self.is_stopping:
            yield self._observe(*waiting.popleft())

    def how_to_go_on(self, line: int) -> list[str]:
        return ["a backtest cannot be resumed; remove it with: matlunch delete "
                + shlex.quote(self.session.name)]

    def _observe(self, row: Row, issued: Reply) -> Answer:
        with self.blaming(row):
            return answer(row, issued, self.session.observe(str(row.line), row.label))


def unless(code: str, ask: Callable[[], Reply]) -> Reply | None:
    """The reply, or None if it is refused with this code."""
    try:
        return ask()
    except Error as error:
        if error.code != code:
            raise
        return None


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


class KeyedPlayer(LatePlayer):
    """A daily job. It forecasts each row that is new, and observes each outcome that is new.

    The session remembers only its last keys, so a longer file needs the cursor, which names the
    furthest row observed. Rows well before that one are history: they are never forecast again,
    although an outcome that one of them still waits for is observed.
    """

    def __init__(self, flags: Namespace, session: Session, table: Table) -> None:
        super().__init__(flags, session, table)
        match = KEY_CURSOR.fullmatch(session.cursor or "")
        self._is_mixed = bool(match[7] if match else session.t)
        self._stored = Mark(int(match[1]), *match.groups()[1:6]) if match else Mark()
        self._history = range(0)  # as places in this file, from 1
        self._furthest = 0
        self._may_be_old = (self._is_mixed or session.t > REMEMBERED) and not flags.new_keys
        self._recent: OrderedDict[str, int] = OrderedDict()  # the lines of the latest keys
        self._open: deque[tuple[str, float]] = deque(maxlen=10)
        self._known, self._revised = 0, list[int]()

    def answers(self, want: list[str], results: int) -> Iterator[Answer]:
        for row, mark in self._located(self._marked(self.rows(), self.table)):
            key, is_history = self._key(row), mark.rows in self._history
            with self.blaming(row):
                if self._may_be_old and row.label is not None:
                    self._may_be_old = False
                    if not is_history:
                        self._refuse_if_unknown(key, row)
                issued = None if is_history else self._forecast(key, row, want)
                if not (issued or is_history) and row.label is None:
                    issued = self._forecast_again(key, row, want)
                observed = None if row.label is None else self._observe(key, row, mark, want)
            if issued and not observed:
                self._open.append((key, issued["forecast"]))
            elif not issued and not is_history and (observed or row.label is None):
                self._revised.append(row.line)
            elif not observed:
                self._known += 1
            if issued or observed:
                yield answer(row, Reply(key=key), *filter(None, (issued, observed)))

    def how_to_go_on(self, line: int) -> list[str]:
        return [f"to go on, run this again with --session {shlex.quote(self.session.name)}"]

    def summary(self) -> Pairs:
        pairs: Pairs = [("rows known", f"{self._known:,}, from earlier runs")] * bool(self._known)
        if self._revised:
            pairs.append(("rows changed", f"{len(self._revised):,} since their forecasts were "
                          f"issued, which stand: {some(map(self.table.where, self._revised))}"))
        return pairs + [("forecast", f"{key}: {show(value)}") for key, value in self._open]

    def _key(self, row: Row) -> str:
        key, where = self.table.key(row.cells), self.table.where
        if not key or (earlier := self._recent.setdefault(key, row.line)) != row.line:
            fault = f'"{key}" is also that of {where(earlier)}' if key else "is empty"
            raise Failure(Status.FILE, f"{self.table.file.name}, {where(row.line)}: the key "
                          f"{fault}; give --key a column that tells the rows apart, or pass "
                          f"--drop-lines {row.line}")
        if len(self._recent) > REMEMBERED:
            self._recent.popitem(last=False)
        return key

    @staticmethod
    def _marked(rows: Iterator[Row], table: Table) -> Marked:
        first, top, digest, outcomes, changes, label = "", "", 0, 0, 0, None
        for place, row in enumerate(rows, 1):
            key, digest = fingerprint(table.key(row.cells)), zlib.crc32(row.values, digest)
            first, top = first or key, top or str(digest)
            outcomes = zlib.crc32(b"%a" % row.label, outcomes)
            changes, label = changes + (row.label != label), row.label
            yield row, Mark(place, first, top, key, str(digest),
                            str(outcomes) if changes >= TELLING_CHANGES else "")

    def _located(self, rows: Marked) -> Marked:
        """Finds the cursor's row. A file that starts as before has only grown, and any other is
        searched. A pipe is read ahead only if it starts with the same forecasts as before."""
        if not (ahead := list(islice(rows, 1))):
            return rows
        stored, (row, mark) = self._stored, ahead[0]
        if mark.first == stored.first:
            self._furthest, self._history = stored.rows, range(stored.rows - REMEMBERED // 2 + 1)
        elif stored.rows and self.table.file.can_reopen:
            again = self.table.again()
            self._search(self._marked(again.rows(), again))
        elif mark.top == stored.top and (row.label is not None or any(row.values)):
            ahead += islice(rows, stored.rows - 1)
            self._search(iter(ahead))
        return takewhile(lambda _: not self.is_stopping, chain(ahead, rows))

    def _search(self, rows: Marked) -> None:
        stored, is_same = self._stored, False
        for _, mark in rows:
            if mark.last == stored.last:  # rows that are new above the old ones are no history
                self._furthest = mark.rows
                self._history = range(mark.rows - stored.rows + 1, mark.rows - REMEMBERED // 2 + 1)
                return
            is_same |= mark.rows == stored.rows > 1 and (
                mark.digest == stored.digest or mark.outcomes == stored.outcomes != "")
        if is_same and not self.flags.new_keys:
            raise Failure(Status.CONFLICT, f"session {self.session.name} has learned the first "
                          f"{stored.rows:,} rows of {self.table.file.name} under other keys, as "
                          "when a spreadsheet rewrites dates. Spell the keys as before, or if the "
                          "rows are new, pass --new-keys")

    def _refuse_if_unknown(self, key: str, row: Row) -> None:
        """If some trials have no key, only a known first outcome shows that a file is recent."""
        waiting = self.session.stats()["pending"]
        if self._forecast(key, row, []) and self.session.stats()["pending"] > waiting:
            self.session.observe(key, None)
            cause = ("has learned rows without --key" if self._is_mixed else
                     f"remembers only its last {REMEMBERED:,} keys")
            raise Failure(Status.CONFLICT, f"{self.table.file.name}, {self.table.where(row.line)}: "
                          f'session {self.session.name} {cause}, so it may have learned "{key}" '
                          "already. If this file has no rows that old, pass --new-keys; otherwise "
                          "leave them out with --drop-lines")

    def _forecast(self, key: str, row: Row, want: list[str]) -> Reply | None:
        """None if the key was observed, or waits with other forecasts than the row has now."""
        return unless("conflict", lambda: self.session.forecast(key, row.values, want=want))

    def _forecast_again(self, key: str, row: Row, want: list[str]) -> Reply | None:
        """For a row that was corrected before its outcome came. None if the key was observed."""
        dropped = unless("not_found", lambda: self.session.observe(key, None))
        return dropped and self._forecast(key, row, want)

    def _observe(self, key: str, row: Row, mark: Mark, want: list[str]) -> Reply | None:
        """None if the key does not wait. A session that is gone fails at the next other request."""
        cursor = ("keys rows=%d first=%s top=%s last=%s digest=%s y=%s" % mark
                  + " mixed" * self._is_mixed)
        return unless("not_found", lambda: self.session.observe(
            key, row.label, want=of_prediction(want),
            cursor=cursor if mark.rows > self._furthest else None))
