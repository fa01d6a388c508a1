"""Requests in flight, carried across lost connections so that each trial is learned once.

A counted call carries the number `t` that its first trial must get, so sending it again is
harmless: the daemon learns it, or answers `conflict` with its count. That conflict means "already
learned" only if an earlier copy went unanswered and this link's own trials account for the count.

An update sent behind an unanswered one is `chained`, so the daemon refuses everything behind a
refusal, and this link fails those calls without waiting to be told.
"""
from __future__ import annotations

import enum
import os
import socket
import time
from collections import deque

from .connection import Connection, Endpoint
from .wire import Error, Reply, Request, error_of

TRANSIENT = ("connection", "storage", "overloaded")


class Kind(enum.Enum):
    REPEATABLE = enum.auto()
    COUNTED = enum.auto()  # carries t
    ONCE = enum.auto()     # never sent again while its outcome is unknown


_COUNTED = Kind.COUNTED  # a member of an Enum is slow to look up, and every trial needs this one


class Call:
    __slots__ = ("request", "kind", "trials", "is_update", "t", "doubts", "outcome")

    def __init__(self, request: Request, kind: Kind = Kind.REPEATABLE, trials: int = 1,
                 is_update: bool = False) -> None:
        self.request, self.kind, self.trials, self.is_update = request, kind, trials, is_update
        self.t = 0       # if it is counted, the number of its first trial
        self.doubts = 0  # copies sent that may have taken effect
        self.outcome: Reply | Error | None = None

    @property
    def last(self) -> int:
        return self.t + self.trials - 1

    def result(self) -> Reply:
        if isinstance(self.outcome, Error):
            raise self.outcome
        assert self.outcome is not None
        return self.outcome


class Link:
    def __init__(self, endpoint: Endpoint, session: str | None = None) -> None:
        self.endpoint, self.session = endpoint, session
        self.t = 0            # the last trial known to be learned
        self.patience = 0.0   # seconds to keep trying through transient failures
        self.reply_size = 0   # bytes per reply, lately
        self._process = os.getpid()
        self._connection: Connection | None = None
        self._calls: deque[Call] = deque()   # from the oldest without an outcome, in order
        self._unsent: deque[Call] = deque()
        self._flying: deque[Call] = deque()  # whose replies this connection still owes
        self._abandoned: list[Call] = []     # counted, and failed while in doubt
        self._last_update: Call | None = None  # in this flight
        self._last_numbered = 0
        self._last_in_doubt = 0
        self._is_held = False                # after a refusal, until the flight has landed
        self._setback: Error | None = None   # why calls must be sent again
        self._failing_since: float | None = None

    @property
    def next_t(self) -> int:
        """The number that the next counted call will carry."""
        return (self._last_numbered if self._calls else self.t) + 1

    def submit(self, call: Call) -> None:
        """Queues a call. `advance` sends it and, in time, gives it an outcome."""
        if not self._calls:
            self._last_numbered = self._last_in_doubt = self.t
        if call.kind is _COUNTED:
            call.t = self._last_numbered + 1
            self._last_numbered += call.trials
        self._calls.append(call)
        self._unsent.append(call)

    def call(self, request: Request, kind: Kind = Kind.REPEATABLE) -> Reply:
        return self.perform(Call(request, kind))

    def perform(self, call: Call) -> Reply:
        self.settle()
        self.submit(call)
        self.settle()
        return call.result()

    def settle(self) -> None:
        """Gives every call its outcome."""
        self._part_from_parent()
        while self._calls:
            self.advance(wait=True)

    def accept(self, t: int, is_same_session: bool) -> None:
        """Goes on from the daemon's count, which decides the calls that failed while in doubt."""
        for call in self._abandoned:
            call.doubts = 0
            if is_same_session and call.last <= t:
                call.outcome = Reply(ok=True, t=call.last, lost=True)
        self._abandoned.clear()
        self.t = t

    def close(self) -> None:
        """Hangs up at once. Calls without an outcome fail."""
        self._hang_up()
        self._give_up(Error("connection", "closed with requests in flight"))

    def advance(self, wait: bool, bell: socket.socket | None = None) -> None:
        """Makes some progress. With `wait`, sleeps until there is some or `bell` is readable."""
        self._part_from_parent()
        try:
            if not self._flying:
                self._rewind()
            if self._unsent or self._flying:
                self._exchange(wait, bell)
        except OSError as error:
            self._hang_up()
            self._setback = Error("connection", f"no connection to matlunchd at "
                                  f"{self.endpoint}: {error.strerror or error}")
        except Error as error:
            self._hang_up()
            self._setback = error
        except BaseException:
            self._hang_up()  # an interrupt may have torn a message; start afresh at the next use
            raise
        while self._calls and self._calls[0].outcome is not None:
            self._calls.popleft()
        if not self._calls:
            self._setback = self._failing_since = None

    def _part_from_parent(self) -> None:
        """After a fork, the connection and the calls in flight are the parent's alone."""
        if self._process != os.getpid():
            self._process = os.getpid()
            self._hang_up()
            self._give_up(Error("connection", "this request belongs to the parent process"))

    def _rewind(self) -> None:
        """With nothing in flight, lines up every call that lacks an outcome."""
        self._unsent = deque(call for call in self._calls if call.outcome is None)
        doubtful = [call for call in self._unsent if call.doubts]
        self._last_in_doubt = max([self._last_in_doubt] + [call.last for call in doubtful])
        setback, self._setback = self._setback, None
        self._is_held, self._last_update = False, None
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
            if call.outcome is None and call.t and call.doubts and call.last <= self.t:
                call.outcome = Reply(ok=True, t=call.last, lost=True)  # a later one was learned
            elif call.outcome is None:
                unknown = call.doubts and call.kind is not Kind.REPEATABLE
                note = "; the request may or may not have taken effect" if unknown else ""
                call.outcome = Error(error.code, error.message + note, error.t)
                if call.doubts and call.kind is Kind.COUNTED:
                    self._abandoned.append(call)
        self._calls.clear()
        self._unsent.clear()
        self._setback = self._failing_since = None

    def _hang_up(self) -> None:
        self._flying.clear()
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def _exchange(self, wait: bool, bell: socket.socket | None) -> None:
        """Returns with no request half written, since the caller may be away for longer than the
        daemon waits for the rest of one."""
        if not self._connection:
            self._connection = Connection(self.endpoint, self.session)
        connection = self._connection
        while self._unsent and not self._is_held:
            self._send(connection, self._unsent.popleft())
        self._receive(connection, connection.exchange(wait, bell))
        while self._connection and connection.is_writing:
            self._receive(connection, connection.exchange(wait=True))

    def _send(self, connection: Connection, call: Call) -> None:
        members = b',"t":%d' % call.t if call.t else b""
        if call.is_update:
            if self._last_update and self._last_update.outcome is None:
                members += b',"chained":true'
            self._last_update = call
        call.doubts += 1
        self._flying.append(call)
        connection.send(call.request, members)

    def _receive(self, connection: Connection, replies: list[Reply]) -> None:
        if replies:
            self.reply_size, connection.bytes_read = connection.bytes_read // len(replies), 0
        for reply in replies:
            if not self._flying:
                raise ConnectionError("the daemon is closing the connection")
            call = self._flying.popleft()
            if call.outcome is not None:
                continue
            if reply["ok"]:
                self._succeed(call, reply)
                continue
            error = error_of(reply)
            self._judge(call, error)
            self._is_held = True
            if error.code == "too_large":  # some of which end the connection
                self._hang_up()
                return

    def _succeed(self, call: Call, reply: Reply) -> None:
        call.outcome, self._failing_since = reply, None
        if call.t:
            if reply["t"] > self.t:
                self.t = reply["t"]
            self._abandoned.clear()

    def _judge(self, call: Call, error: Error) -> None:
        """Gives a call that the daemon refused its outcome, unless it is to be sent again."""
        if error.code != "storage":
            call.doubts -= 1
        is_miscount = error.code == "conflict" and call.t and error.instance is None
        count = error.t if is_miscount else None
        if error.code in TRANSIENT:
            self._setback = self._setback or error
        elif error.code == "too_large" and "--timeout" in error.message:
            # This process was suspended while it wrote, which is no fault of the request.
            self._setback = Error("connection", error.message)
            self._clear_doubts_behind()
        elif count is not None and call.doubts and (
                call.last <= count <= max(self._last_in_doubt, self.t)):
            self._succeed(call, Reply(ok=True, t=call.last, lost=True))
        elif not self._is_held:  # or an earlier refusal may be the cause of this one
            self._fail(call, error if count is None else self._miscount(count))

    def _clear_doubts_behind(self) -> None:
        for call in self._flying:
            call.doubts -= 1

    def _fail(self, refused: Call, error: Error) -> None:
        refused.outcome = error
        for call in self._calls:
            if call.outcome is None:
                call.doubts = 0
                call.outcome = Error("conflict", "a request before this one was refused")
        self._unsent.clear()

    def _miscount(self, count: int) -> Error:
        cause = ("it has lost trials" if count < self.t else
                 "another client writes to it, or a trial reported as failed was learned")
        return Error("conflict", f"session {self.session} is at t = {count} and this client "
                                 f"counted {self.t}: {cause}", count)
