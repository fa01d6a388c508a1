"""Writes results in whole lines, and knows which are missing if a write fails."""
from __future__ import annotations

import contextlib
import os
import time

BUFFER_BYTES = 1 << 16
BUFFER_SECONDS = 0.2


class LineWriter:
    """After a failure it raises nothing and writes no more, so that the run can wind down."""

    def __init__(self, descriptor: int, name: str, is_eager: bool) -> None:
        self.name = name
        self.failure: OSError | None = None
        self.first_missing = 0  # the line of the input from which on there are no results
        self._descriptor, self._is_eager = descriptor, is_eager or os.isatty(descriptor)
        self._queue: list[tuple[bytes, int]] = []
        self._size, self._flushed = 0, time.monotonic()
        self._is_open = True

    def add(self, text: str, line: int) -> None:
        """`line` is that of the row whose result this is, or 0."""
        if not self._is_open:
            self.first_missing = self.first_missing or line
            return
        data = text.encode(errors="backslashreplace")
        self._queue.append((data, line))
        self._size += len(data)
        if (self._is_eager or self._size > BUFFER_BYTES
                or time.monotonic() - self._flushed > BUFFER_SECONDS):
            self.flush()

    def flush(self) -> None:
        queue, self._queue, self._size = self._queue, [], 0
        data, written = memoryview(b"".join(entry for entry, _ in queue)), 0
        try:
            while written < len(data):
                written += os.write(self._descriptor, data[written:])
        except OSError as error:
            self.failure = OSError(error.errno, error.strerror, self.name)
        finally:
            if written < len(data):
                self._cut_back(queue, written)
        self._flushed = time.monotonic()

    def _cut_back(self, queue: list[tuple[bytes, int]], written: int) -> None:
        """Takes back the part of a line that was written, if this is a file."""
        self._is_open = False
        whole = 0
        while written >= len(queue[whole][0]):
            written -= len(queue[whole][0])
            whole += 1
        self.first_missing = next((line for _, line in queue[whole:] if line), 0)
        if written:
            with contextlib.suppress(OSError):
                os.ftruncate(self._descriptor, os.lseek(self._descriptor, -written, os.SEEK_CUR))
