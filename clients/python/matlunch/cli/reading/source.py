"""A file of any format as numbered rows of cells, read as they are needed."""
from __future__ import annotations

import codecs
import contextlib
import csv
import io
import os
import re
import select
import stat
import time
import zlib
from argparse import Namespace
from itertools import chain, islice
from operator import length_hint
from typing import Any, Callable, Iterator, Sequence, TypeVar

from ..terminal import Failure, Status

Item = TypeVar("Item")
Record = tuple[int, list[Any]]
Chunk = tuple[Sequence[int], Any]  # line numbers, and their rows as lists or as one NumPy array

LONGEST_LINE = 64 << 20
SAMPLE_ROWS, SAMPLE_CELLS = 1000, 100_000
CHUNK_CELLS = 5000
PIPE_SECONDS = 0.2

# For input, and for the results that --resume reads back, which copy cells from any format.
csv.field_size_limit(LONGEST_LINE)


def is_json(line: str) -> bool:
    return line.lstrip().startswith(("{", "[")) and bool(
        re.match(r'\s*(\{\s*("|\}|$)|\[\s*([-\d[{"]|null|NaN|true|false|$))', line))


class BadLine(list[Any]):
    """Takes the place of a row's cells. With no flag given, the remedy is to drop the line."""

    def __init__(self, cause: str, flag: str = "", value: str = "") -> None:
        self.cause, self.flag, self.value = cause, flag, value


class Unzipped(io.RawIOBase):
    """Gives what has arrived, where gzip.GzipFile waits for a full buffer and so stalls a pipe."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file, self._member = file, zlib.decompressobj(31)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._member.unconsumed_tail
        while self._member.eof or not (plain := self._member.decompress(data, len(buffer))):
            data = self._member.unused_data or self._file.read1()
            if not data and not self._member.eof:
                raise zlib.error("it ends early")
            if self._member.eof:
                if not (data := data.lstrip(b"\0")):
                    return 0
                self._member = zlib.decompressobj(31)
        buffer[:len(plain)] = plain
        return len(plain)


class Input:
    """The bytes of a file or pipe, unzipped."""

    def __init__(self, flags: Namespace, whole_lines_after: int | None = None) -> None:
        self.flags = flags
        grows_at_end = whole_lines_after is not None and not flags.reverse
        self._whole_after = whole_lines_after or 0 if grows_at_end else float("inf")
        self.name = "standard input" if flags.file == "-" else flags.file
        # Never closed: the thread that reads a pipe may still be blocked in it at exit.
        self._file = open(0 if flags.file == "-" else flags.file, "rb")
        status = os.fstat(self._file.fileno())
        self.live, self.size = not stat.S_ISREG(status.st_mode), status.st_size
        self.can_reopen = not self.live and flags.file != "-"
        self.zipped = self._file.peek(2).startswith(b"\x1f\x8b")
        self.bytes = io.BufferedReader(Unzipped(self._file)) if self.zipped else self._file
        self.unfinished = 0
        self._given: Iterator[str] | None = None  # what is left of the lines last read
        self._doubtful = 0  # how many of those may not be a whole row

    def fraction_read(self) -> float | None:
        return None if self.live or not self.size else self._file.tell() / self.size

    def failure(self, message: str, where: str = "") -> Failure:
        return Failure(Status.FILE, f"{self.name}{where and ', '}{where}: {message}")

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Names the file in whatever goes wrong while its bytes are read."""
        try:
            yield
        except UnicodeError:
            raise self.failure(f"not {self.flags.encoding.removesuffix('-sig').upper()} text; name "
                               "its encoding, such as --encoding cp1252 or utf-16") from None
        except zlib.error as error:
            raise self.failure(f"the gzip data is damaged or cut short ({error})") from None
        except OSError as error:
            raise self.failure(str(error.strerror)) from None

    def dropped(self, line: int) -> bool:
        return any(line in span for span in self.flags.drop_lines)

    def _bursts(self) -> Iterator[list[str]]:
        """The lines that each read completes. Dropped ones are blank, so that they still count."""
        decoder = io.IncrementalNewlineDecoder(  # which keeps a CR back until it sees what follows
            codecs.getincrementaldecoder(self.flags.encoding)(), translate=False)
        count, pending, data = 0, "", b"more"
        while data:
            with self.reading():
                data = self.bytes.read1(1 << 16)
                lines = io.StringIO(decoder.decode(data, final=not data), newline="").readlines()
            rest = lines.pop() if lines and lines[-1][-1] not in "\r\n" else ""
            if lines:
                lines[0], pending = pending + lines[0], ""
            pending += rest
            if len(pending) > LONGEST_LINE:
                raise self.failure("over 64 MiB; give one trial a line", f"line {count + 1}")
            if pending and not data and count + len(lines) < self._whole_after:
                lines.append(pending)
            elif pending and not data:
                self.unfinished = count + len(lines) + 1
            yield ["\n" if self.dropped(number) else line for number, line in
                   enumerate(lines, count + 1)] if self.flags.drop_lines else lines
            count += len(lines)

    def lines(self, is_data: Callable[[str], Any]) -> tuple[list[str], Iterator[str]]:
        """The first lines, and all of them. A pipe gets PIPE_SECONDS from its first of data."""
        def give(lines: list[str]) -> Iterator[str]:
            self._given = iter(lines)
            if self.live:
                is_quoted = any(line.count('"') % 2 for line in lines)
                self._doubtful = sum(is_quoted or not re.search(r"\d", line) for line in lines)
            return self._given

        bursts, size, deadline = self._bursts(), 0, 0.0
        first: list[str] = []
        for lines in bursts:
            first += lines
            size += sum(map(len, lines)) - lines.count("\n")
            if not deadline and any(map(is_data, lines)):
                deadline = time.monotonic() + PIPE_SECONDS
            wait = max(0, deadline - time.monotonic())
            has_more = (wait and select.select([self._file], [], [], wait)[0] if self.live else
                        len(first) < 50)
            if size > 5 * SAMPLE_CELLS or deadline and not has_more:
                break
        return first, chain.from_iterable(map(give, chain([first], bursts)))

    def ready(self) -> int:
        """How many rows can be read with no wait, at least."""
        if not self.live or self._given is None:
            return SAMPLE_ROWS
        return max(0, length_hint(self._given) - self._doubtful)

    def sample(self, items: Iterator[Item], cells: Callable[[Item], int],
               is_data: Callable[[Item], bool]) -> list[Item]:
        """The first items: of a pipe, one of data and any others that have arrived."""
        taken, size, has_data = [], 0, False
        for item in items:
            taken.append(item)
            size, has_data = size + cells(item), self.live and (has_data or is_data(item))
            if len(taken) > SAMPLE_ROWS or size > SAMPLE_CELLS or has_data and not self.ready():
                break
        return taken


class Source:
    """What a format's reader makes of the input. The first of its chunks is the sample."""

    unit = "line"
    delimiter = sheet = ""
    default_target: str | None = None
    width = empty_rows = 0
    names: list[str] | None = None
    chunks: Iterator[Chunk]

    def __init__(self, file: Input, layout: str) -> None:
        self.file, self.layout = file, layout
        self.arrays: dict[str, range] = {}  # members that span several columns
        self.matrices: list[range] = []     # columns that hold a square matrix, flattened

    @property
    def chunk_rows(self) -> int:
        return CHUNK_CELLS // max(self.width, 10) + 1

    def chunked(self, records: Iterator[Record], count: int) -> Iterator[Chunk]:
        """First `count` records, and then the rest: from a pipe, what has arrived."""
        while True:
            taken: list[Record] = []
            try:
                taken.extend(islice(records, count))
            finally:  # the rows before a Failure are still given
                if taken:
                    lines, rows = zip(*taken)
                    yield lines, list(rows)
            if not taken:
                return
            count = min(self.chunk_rows, self.file.ready()) or 1
