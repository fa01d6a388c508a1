"""One socket. It reads while it writes, so that neither side's buffers can cause a deadlock."""
from __future__ import annotations

import json
import selectors
import socket
from collections import deque
from typing import TYPE_CHECKING, Any, NamedTuple

from .wire import Error, Reply, Request, encode, error_of

if TYPE_CHECKING:
    import ssl

CHUNK = 1 << 16
LONGEST_LINE = 32 << 20
CONNECT_SECONDS = 10.0

# poll needs no descriptor of its own, unlike the default selector.
Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Endpoint(NamedTuple):
    address: tuple[str, int] | str
    token: str | None
    tls: ssl.SSLContext | None
    timeout: float
    daemon: object = None  # a private one, which runs for as long as anything can reach it

    def __repr__(self) -> str:
        """The address alone, never the token."""
        return self.address if isinstance(self.address, str) else "%s port %d" % self.address


def _dial(endpoint: Endpoint) -> socket.socket:
    seconds = min(endpoint.timeout, CONNECT_SECONDS)
    if isinstance(endpoint.address, str):
        local = socket.socket(socket.AF_UNIX)
        try:
            local.settimeout(seconds)
            local.connect(endpoint.address)
        except OSError:
            local.close()
            raise
        return local
    host, port = endpoint.address
    name: Any = host.encode() if host.isascii() else host  # bytes spare loading the IDNA codec
    remote = socket.create_connection((name, port), seconds)
    remote.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    remote.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if endpoint.tls:
        return endpoint.tls.wrap_socket(remote, server_hostname=host)
    return remote


def await_bell(bell: socket.socket) -> None:
    with Selector() as selector:
        selector.register(bell, selectors.EVENT_READ)
        selector.select()


class Connection:
    """Raises OSError when it is lost, and is of no use afterwards."""

    _socket: socket.socket

    def __init__(self, endpoint: Endpoint, session: str | None) -> None:
        self._socket = _dial(endpoint)
        self._socket.setblocking(False)
        self._would_block: tuple[type[OSError], ...] = (BlockingIOError,)
        if endpoint.tls:
            import ssl
            self._would_block += (ssl.SSLWantReadError, ssl.SSLWantWriteError)
        self._queued: deque[bytearray | memoryview] = deque()
        self._writing = memoryview(b"")
        self._input = bytearray()
        self._scanned = 0  # bytes of input known to hold no line end
        self._awaiting_attachment: Reply | None = None
        self.bytes_read = 0

        self._timeout = min(endpoint.timeout, CONNECT_SECONDS)
        self.ask(encode("auth", session=session, token=endpoint.token))
        self._timeout = endpoint.timeout

    def close(self) -> None:
        if hasattr(self, "_socket"):
            self._socket.close()

    __del__ = close

    @property
    def is_writing(self) -> bool:
        return bool(self._writing or self._queued)

    def send(self, request: Request, members: bytes = b"") -> None:
        """Queues a request, with further members, for `exchange` to write."""
        head, attachment = request
        if not (self._queued and isinstance(buffer := self._queued[-1], bytearray)):
            self._queued.append(buffer := bytearray())
        buffer += b"%b%b}\n" % (head, members)
        if len(attachment) < CHUNK:
            buffer += attachment
        else:
            self._queued.append(memoryview(attachment))  # not worth copying

    def ask(self, request: Request) -> Reply:
        """One round trip, with nothing else in flight."""
        self.send(request)
        while not (replies := self.exchange(wait=True)):
            pass
        if not replies[0]["ok"]:
            raise error_of(replies[0])
        return replies[0]

    def went_stale(self) -> bool:
        """Whether the peer has hung up, or begun to, while nothing was in flight."""
        try:
            self._socket.recv(1)
        except OSError as error:
            return not isinstance(error, self._would_block)
        return True

    def exchange(self, wait: bool, bell: socket.socket | None = None) -> list[Reply]:
        """Moves what bytes it can and returns the replies that they complete.

        With `wait`, it sleeps until the socket is ready or `bell` is readable, unless it has just
        finished a write that an earlier call began.
        """
        was_writing = bool(self._writing)
        self._write()
        if wait and (self._writing or not was_writing):
            self._wait(bell)
        self._read()
        return [*self._plain_replies(), *iter(self._next_reply, None)]

    def _wait(self, bell: socket.socket | None) -> None:
        with Selector() as selector:
            writable = selectors.EVENT_WRITE if self._writing else 0
            selector.register(self._socket, selectors.EVENT_READ | writable)
            if bell:
                selector.register(bell, selectors.EVENT_READ)
            if not selector.select(self._timeout):
                raise TimeoutError(f"no answer in {self._timeout:g} s")

    def _write(self) -> None:
        while self._writing or self._queued:
            if not self._writing:
                self._writing = memoryview(self._queued.popleft())
            try:
                self._writing = self._writing[self._socket.send(self._writing):]
            except self._would_block:
                return
            except OSError:
                # Replies may still be waiting. Reading finds them, and then the failure.
                self._writing = memoryview(b"")
                self._queued.clear()

    def _read(self) -> None:
        try:
            data = self._socket.recv(CHUNK * 16 if self._awaiting_attachment else CHUNK)
        except self._would_block:
            return
        if not data:
            raise ConnectionError("the connection was closed")
        self._input += data
        self.bytes_read += len(data)

    def _plain_replies(self) -> list[Reply]:
        """The whole lines, if none announces an attachment. One parse of them all costs half."""
        end = -1 if self._awaiting_attachment else self._input.rfind(b"\n", self._scanned)
        if end < 0 or self._input.find(b'"attachment"', 0, end) >= 0:
            return []
        return self._parsed(end)

    def _next_reply(self) -> Reply | None:
        reply = self._awaiting_attachment or self._next_line()
        if reply is None or "attachment" not in reply:
            return reply
        size = reply["attachment"]
        if len(self._input) < size:
            self._awaiting_attachment = reply
            return None
        self._awaiting_attachment = None
        reply["attachment"] = self._input[:size]
        del self._input[:size]
        return reply

    def _next_line(self) -> Reply | None:
        end = self._input.find(b"\n", self._scanned)
        if end < 0 and len(self._input) <= LONGEST_LINE:
            self._scanned = len(self._input)
            return None
        return self._parsed(end)[0]

    def _parsed(self, end: int) -> list[Reply]:
        """Takes the lines up to that line end out of the input."""
        text = self._input[:end].replace(b"\n", b",")
        try:
            replies = list(map(Reply, json.loads(f"[{text.decode()}]")))
        except (ValueError, TypeError):
            replies = []
        if not (replies and all("ok" in reply for reply in replies)):
            raise Error("connection", "the peer does not speak matlunchd's protocol; check the "
                                      "port, and whether it expects TLS")
        del self._input[:end + 1]
        self._scanned = 0
        return replies
