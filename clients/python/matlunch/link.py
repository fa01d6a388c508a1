"""Requests in flight, carried across lost connections so that each trial is learned once.

A counted trial carries the number `t` that it must get, so sending it again is harmless: the daemon
learns it, or answers `conflict` with its count. That conflict means "already learned" only if an
earlier copy went unanswered and this link's own trials account for the whole count.
"""
from __future__ import annotations

import enum
import socket
import time
from collections import deque
from typing import Callable

from .connection import Connection, Endpoint
from .wire import Error, Reply, Request, error_of

TRANSIENT = ("connection", "storage", "overloaded")


class Kind(enum.Enum):
    REPEATABLE = enum.auto()
    COUNTED = enum.auto()  # an update that carries t
    ONCE = enum.auto()     # never sent again while its outcome is unknown


class Call:
    __slots__ = ("request", "kind", "t", "doubts", "outcome")

    def __init__(self, request: Request, kind: Kind, t: int) -> None:
        self.request, self.kind, self.t = request, kind, t
        self.doubts = 0  # copies sent that may have taken effect
        self.outcome: Reply | Error | None = None

    def result(self) -> Reply:
        if isinstance(self.outcome, Error):
            raise self.outcome
        assert self.outcome is not None
        return self.outcome


class Link:
    def __init__(self, endpoint: Endpoint, session: str | None = None) -> None:
        self.t = 0            # the last trial known to be learned
        self.patience = 0.0   # seconds to keep trying through transient failures
        self.reply_size = 0   # bytes per reply, lately
        self.on_connect: Callable[[Connection], None] | None = None
        self._endpoint, self._session = endpoint, session
        self._connection: Connection | None = None
        self._calls: deque[Call] = deque()   # from the oldest without an outcome, in order
        self._unsent: deque[Call] = deque()
        self._flying: deque[Call] = deque()  # whose replies this connection still owes
        self._last_numbered = 0
        self._last_in_doubt = 0
        self._setback: Error | None = None   # holds back sending until the flight has landed
        self._failing_since: float | None = None

    def submit(self, request: Request, kind: Kind) -> Call:
        """Queues a request. `advance` sends it and, in time, gives it an outcome."""
        if not self._calls:
            self._last_numbered = self._last_in_doubt = self.t
        t = 0
        if kind is Kind.COUNTED:
            t = self._last_numbered = self._last_numbered + 1
        call = Call(request, kind, t)
        self._calls.append(call)
        self._unsent.append(call)
        return call

    def call(self, request: Request, kind: Kind = Kind.REPEATABLE) -> Reply:
        self.settle()
        call = self.submit(request, kind)
        self.settle()
        return call.result()

    def settle(self) -> None:
        while self._calls:
            self.advance(wait=True)

    def close(self) -> None:
        """Hangs up at once. Calls without an outcome fail."""
        self._hang_up()
        self._give_up(Error("connection", "closed with requests in flight"))

    def advance(self, wait: bool, bell: socket.socket | None = None) -> None:
        """Makes some progress. With `wait`, sleeps until there is some or `bell` is readable."""
        try:
            if not self._flying:
                self._rewind()
            if self._unsent or self._flying:
                self._exchange(wait, bell)
        except OSError as error:
            self._hang_up()
            self._setback = Error("connection", f"no connection to matlunchd at "
                                  f"{self._endpoint}: {error.strerror or error}")
        except Error as error:
            self._hang_up()
            self._setback = error
        except BaseException:
            self._hang_up()  # an interrupt may have torn a message; start afresh at the next use
            raise
        while self._calls and self._calls[0].outcome is not None:
            self._calls.popleft()

    def _rewind(self) -> None:
        """With nothing in flight, lines up every call that lacks an outcome."""
        self._unsent = deque(call for call in self._calls if call.outcome is None)
        doubtful = [call for call in self._unsent if call.doubts]
        self._last_in_doubt = max([self._last_in_doubt] + [call.t for call in doubtful])
        setback, self._setback = self._setback, None
        if any(call.kind is Kind.ONCE for call in doubtful):
            self._give_up(setback or Error("connection", "interrupted"))
        elif setback and not (setback.code in TRANSIENT and self._pause()):
            self._give_up(setback)
        elif self._connection and self._connection.went_stale():
            self._hang_up()

    def _pause(self) -> bool:
        """Sleeps for longer the longer the trouble has lasted. False once patience has run out."""
        self._failing_since = self._failing_since or time.monotonic()
        elapsed = time.monotonic() - self._failing_since
        if elapsed >= self.patience:
            return False
        time.sleep(min(0.01 + elapsed / 2, 1.0, self.patience - elapsed))
        return True

    def _give_up(self, error: Error) -> None:
        for call in self._calls:
            if call.outcome is None:
                unknown = call.doubts and call.kind is not Kind.REPEATABLE
                note = "; the request may or may not have taken effect" if unknown else ""
                call.outcome = Error(error.code, error.message + note, error.t)
        self._calls.clear()
        self._unsent.clear()
        self._setback = self._failing_since = None

    def _hang_up(self) -> None:
        self._flying.clear()
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def _exchange(self, wait: bool, bell: socket.socket | None) -> None:
        if not self._connection:
            self._connection = Connection(self._endpoint, self._session)
            if self.on_connect:
                self.on_connect(self._connection)
        connection = self._connection
        while self._unsent and not self._setback:
            call = self._unsent.popleft()
            call.doubts += 1
            self._flying.append(call)
            connection.send(call.request, call.t)
        replies = connection.exchange(wait, bell)
        if replies:
            self.reply_size, connection.bytes_read = connection.bytes_read // len(replies), 0
        for reply in replies:
            if not self._flying:
                raise ConnectionError("the daemon is closing the connection")
            call = self._flying.popleft()
            outcome = reply if reply["ok"] else self._judge(call, error_of(reply))
            if isinstance(outcome, Reply):
                self.t = max(self.t, call.t)
            if outcome is not None:
                call.outcome, self._failing_since = outcome, None

    def _judge(self, call: Call, error: Error) -> Reply | Error | None:
        """The outcome of a call that the daemon refused, or None to send it again."""
        if error.code != "storage":
            call.doubts -= 1
        if error.code in TRANSIENT:
            self._setback = self._setback or error
            return None
        if error.code != "conflict" or call.kind is not Kind.COUNTED or error.t is None:
            return error
        if call.doubts and call.t <= error.t <= max(self._last_in_doubt, self.t):
            return Reply(ok=True, t=call.t, lost=True)
        if self._setback:
            return None
        cause = ("it has lost trials, or was replaced" if error.t < self.t else
                 "another client writes to it, or a trial reported as failed was learned")
        return Error("conflict", f"session {self._session} is at t = {error.t} and this client "
                                 f"counted {self.t}: {cause}", error.t)
