"""Reads a source ahead of the daemon, and keeps what it has read for as long as the source lives.

An iterator cannot take its items back. So its feed outlives a stream that ends early, and the next
stream of the same iterator begins with what the feed holds.
"""
from __future__ import annotations

import contextlib
import itertools
import os
import socket
import sys
import threading
from collections import deque
from typing import Any, Callable, Iterable, Iterator

from .connection import await_bell
from .link import Link
from .trials import Part, Trial, gathered
from .wire import Error

AHEAD = 256             # the items that a thread reads ahead
AHEAD_BYTES = 8 << 20   # or fewer, if they are large
PARTING_SECONDS = 0.05  # how long a thread may take over its last item before it counts as blocked

Encode = Callable[[Trial], list[Part]]
_NOTHING: Any = object()
_kept: dict[tuple[int, int], Feed] = {}  # by process and by the id of the iterator


class Feed:
    def __init__(self, items: Iterator[Any], y: Iterable[Any] | None = None) -> None:
        self.ready: deque[Part] = deque()
        self.unanswered: list[Part] = []  # taken by a stream that has ended
        self.link: Link | None = None     # which they were sent on
        self.evict: Callable[[], None] | None = None  # ends the stream that is using this feed
        self.bell: socket.socket | None = None  # readable when a thread has news for `take`
        self._items, self._unshared = items, object()
        self._y, self._labels = y, None if y is None else iter(y)
        self._is_spent = self._is_running = self._has_rung = False
        self._failure: BaseException | None = None
        self._thread: threading.Thread | None = None
        self._changed = threading.Condition()

    @staticmethod
    def of(trials: Iterable[Any], y: Iterable[Any] | None) -> Feed:
        forget_dead_sources()
        items = iter(trials)
        if items is not trials:
            return Feed(items, y)
        feed = _kept.setdefault((os.getpid(), id(items)), Feed(items, y))
        if feed._y is not y:
            if feed.evict or feed.ready or feed.unanswered or feed._thread:
                raise Error("bad_request", "an earlier stream read ahead in these trials and "
                                           "their labels; to go on, give the same y")
            feed._y, feed._labels = y, None if y is None else iter(y)
        return feed

    @property
    def has_ended(self) -> bool:
        return self._is_spent and not self.ready

    def start(self, encode: Encode, batch: int = 1, live: bool = False) -> None:
        """With `live` it reads in a thread, so that a source that blocks holds up no reply."""
        with self._changed:
            self._encode, self._batch, self._is_running = encode, batch, True
            self._is_spent = self._failure is not None
            if live or self._thread:
                self.bell, self._clapper = socket.socketpair()
                self._clapper.setblocking(False)
                self._has_rung = False
            if live and not self._thread:
                self._thread = threading.Thread(target=self._run, name="matlunch feed", daemon=True)
                self._thread.start()

    def take(self, count: int) -> list[Part]:
        """At most `count` trials or blocks: with a thread, only those that are ready."""
        taken: list[Part] = []
        with self._changed:
            if self.bell and self._has_rung:
                self.bell.recv(1)
                self._has_rung = False
            while len(taken) < count:
                if self.ready and self._has_one():
                    taken.append(self._pop())
                elif self.bell or self._is_spent:
                    break
                elif isinstance(read := self._read(), list) and self._batch == len(read) == 1:
                    taken += read
                else:
                    self._add(read)
            self._changed.notify()
        return taken

    def drain(self) -> list[Part]:
        """All that has been read, even if it makes only a short block."""
        taken = []
        with self._changed:
            while self.ready:
                taken.append(self._pop())
        return taken

    def put_back(self, parts: list[Part]) -> None:
        with self._changed:
            self.ready.extendleft(reversed(parts))

    def wait(self) -> None:
        if self.bell:
            await_bell(self.bell)

    def ring(self) -> None:
        """Wakes whoever waits for the bell. It takes no lock, so a signal handler may call it."""
        if self.bell:
            with contextlib.suppress(OSError):
                self._clapper.send(b"!")

    def halt(self) -> None:
        """Reads no more. A thread that is blocked in the source keeps the item that it gets."""
        with self._changed:
            self._is_running = False
            self._changed.notify()
            if self.bell:
                self.bell.close()
                self._clapper.close()
            self.bell, thread = None, self._thread
        if thread and thread is not threading.current_thread():
            thread.join(PARTING_SECONDS)
        if self._failure:
            self._failure.__traceback__ = None  # whose frames would keep the source alive

    def finish(self) -> None:
        """Once all that it read has been answered: raises the source's failure, if any."""
        if not self._failure:
            _kept.pop((os.getpid(), id(self._items)), None)
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def _pop(self) -> Part:
        """The next trial, or a block of those that are ready."""
        block = self._batch > 1 and gathered(itertools.islice(self.ready, self._batch))
        if not block:
            return self.ready.popleft()
        for _ in block.singles:
            self.ready.popleft()
        return block

    def _has_one(self) -> bool:
        ready = self.ready
        return bool(ready) and (len(ready) >= self._batch or self._is_spent or
                                ready[-1].rows is not None)

    def _is_full(self) -> bool:
        count = len(self.ready)
        return self._has_one() and (count >= AHEAD or
                                    count * len(self.ready[-1].data) >= AHEAD_BYTES)

    def _read(self) -> list[Part] | BaseException | None:
        """The next item's parts, or why there are none: a failure, or None at the end."""
        try:
            item = next(self._items, _NOTHING)
            if self._labels is not None:
                y = next(self._labels, _NOTHING)
                if (y is _NOTHING) != (item is _NOTHING):
                    raise Error("bad_request", f"the {'labels' if y is _NOTHING else 'trials'} "
                                               "ran out first; give one label for each trial")
                if y is not _NOTHING:
                    item = item._replace(y=y) if isinstance(item, Trial) else Trial(item, y)
            if item is _NOTHING:
                return None
            return self._encode(item if isinstance(item, Trial) else Trial(item))
        except BaseException as failure:
            if not (self._thread or isinstance(failure, Exception)):
                raise
            return failure

    def _add(self, read: list[Part] | BaseException | None) -> None:
        if isinstance(read, list):
            self.ready.extend(read)
        else:
            self._is_spent, self._failure = True, read

    def _run(self) -> None:
        while True:
            with self._changed:
                if not self._has_rung and (self._has_one() or self._is_spent):
                    self._has_rung = True
                    self.ring()
                while self._is_running and not self._is_spent and self._is_full():
                    self._changed.wait()
                if self._is_spent or not self._is_running:
                    self._thread = None
                    return
            read = self._read()
            with self._changed:
                self._add(read)


def forget_dead_sources() -> None:
    """Drops the feeds whose iterators nothing else refers to. Most iterators take no weak
    reference, so each one's count is compared with that of an object held by the feed alone."""
    for key, feed in list(_kept.items()):
        if sys.getrefcount(feed._items) <= sys.getrefcount(feed._unshared):
            _kept.pop(key, None)
