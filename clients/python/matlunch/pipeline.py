"""Keeps a bounded number of requests in flight, and yields their replies in order."""
from __future__ import annotations

import socket
import threading
from collections import deque
from typing import Generator, Iterator

from .link import Call, Kind, Link
from .wire import Reply, Request, with_arrays

WINDOW = 1000             # requests in flight; the daemon stops reading at 1024
WINDOW_BYTES = 32 << 20   # of those requests and their replies together
BATCH = 128               # requests per write, so that the daemon works while more are prepared


class Feed:
    """Takes requests from an iterator, in the caller's thread."""

    bell: socket.socket | None = None

    def __init__(self, requests: Iterator[Request]) -> None:
        self._requests = requests
        self.ended = False
        self.failure: BaseException | None = None

    def take(self, count: int) -> list[Request]:
        taken: list[Request] = []
        try:
            while len(taken) < count:
                taken.append(next(self._requests))
        except StopIteration:
            self.ended = True
        except Exception as failure:
            self.ended, self.failure = True, failure
        return taken

    def wait(self) -> None:
        """Returns when `take` has something to tell."""

    def close(self) -> None:
        pass


class LiveFeed(Feed):
    """Takes them in a thread of its own, so that a source that blocks holds up no reply.

    `bell` holds one byte exactly while requests, or the end, are waiting to be taken.
    """

    bell: socket.socket

    def __init__(self, requests: Iterator[Request]) -> None:
        super().__init__(requests)
        self.bell, self._clapper = socket.socketpair()
        self._ready: deque[Request | None] = deque()  # None marks the end
        self._closed = False
        self._changed = threading.Condition()
        threading.Thread(target=self._run, name="matlunch feed", daemon=True).start()

    def _run(self) -> None:
        try:
            for request in self._requests:
                room = min(BATCH * 2, WINDOW_BYTES // 4 // (len(request.attachment) + 1))
                if not self._offer(request, room):
                    return
        except BaseException as failure:
            self.failure = failure
        self._offer(None, WINDOW)

    def _offer(self, request: Request | None, room: int) -> bool:
        with self._changed:
            if self._closed:
                return False
            self._ready.append(request)
            if len(self._ready) == 1:
                self._clapper.send(b"!")
                self._changed.notify()
            while len(self._ready) > room and not self._closed:
                self._changed.wait()
            return not self._closed

    def take(self, count: int) -> list[Request]:
        with self._changed:
            taken = [self._ready.popleft() for _ in range(min(count, len(self._ready)))]
            if taken:
                self.ended = taken[-1] is None
                self._changed.notify()
                if not self._ready:
                    self.bell.recv(1)
        return [request for request in taken if request]

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._ready)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
            self.bell.close()
            self._clapper.close()


def pipeline(link: Link, requests: Iterator[Request], kind: Kind,
             live: bool) -> Generator[Reply, None, None]:
    """If `requests` raises, so does this, after the replies to all that came before."""
    link.settle()
    feed = LiveFeed(requests) if live else Feed(requests)
    calls: deque[Call] = deque()
    window, request_size = 1, 0  # until the sizes are known
    try:
        while calls or not feed.ended:
            taken = [] if feed.ended else feed.take(min(BATCH, window - len(calls)))
            for request in taken:
                request_size = max(request_size, len(request.attachment))
                calls.append(link.submit(request, kind))
            hungry = not feed.ended and len(calls) < window
            if calls:
                link.advance(wait=not (hungry and taken), bell=feed.bell if hungry else None)
            elif hungry:
                feed.wait()
            if calls and calls[0].outcome is not None:
                window = max(2, min(WINDOW, WINDOW_BYTES // (request_size + link.reply_size + 1)))
            # Every refusal is raised before more is submitted: otherwise a later trial could be
            # given the refused one's number.
            while calls and calls[0].outcome is not None:
                yield with_arrays(calls.popleft().result())
        if feed.failure:
            raise feed.failure
    finally:
        feed.close()
