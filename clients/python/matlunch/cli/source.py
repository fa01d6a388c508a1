"""A file of any format as numbered rows of cells, read as they are needed."""
from __future__ import annotations

import codecs
import csv
import gzip
import io
import os
import stat
import zlib
from argparse import Namespace
from typing import Any, Iterator

from .terminal import Failure, Status

Rows = Iterator[tuple[int, list[Any]]]
LONGEST_LINE = 64 << 20

# For input, and for the results that --resume reads back, which copy cells from any format.
csv.field_size_limit(LONGEST_LINE)


class Input:
    """The bytes of a file or pipe, unzipped."""

    def __init__(self, flags: Namespace) -> None:
        self.flags = flags
        self.name = "standard input" if flags.file == "-" else flags.file
        # Never closed: the thread that reads a pipe may still be blocked in it at exit.
        self._file = open(0 if flags.file == "-" else flags.file, "rb")
        status = os.fstat(self._file.fileno())
        self.live = not stat.S_ISREG(status.st_mode)
        self._size = status.st_size
        self.zipped = self._file.peek(2).startswith(b"\x1f\x8b")
        self.bytes: Any = gzip.GzipFile(fileobj=self._file) if self.zipped else self._file

    def fraction_read(self) -> float | None:
        return None if self.live or not self._size else self._file.tell() / self._size

    def failure(self, message: str, where: str = "") -> Failure:
        return Failure(Status.FILE, f"{self.name}{where and ', '}{where}: {message}")

    def guarded(self, items: Iterator[Any]) -> Iterator[Any]:
        """Names the file in whatever goes wrong while its bytes are read."""
        try:
            yield from items
        except UnicodeError:
            raise self.failure(f"not {self.flags.encoding.removesuffix('-sig').upper()} text; "
                               "name its encoding, such as --encoding cp1252 or "
                               "--encoding utf-16") from None
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise self.failure(f"the gzip data is damaged or cut short ({error})") from None
        except OSError as error:
            raise self.failure(str(error.strerror)) from None

    def format(self) -> str:
        start: bytes = next(self.guarded(map(self.bytes.peek, [16])))
        if self.flags.format:
            return str(self.flags.format)
        if start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0", b"PAR1")):
            raise self.failure("a workbook, archive or Parquet file; save its table as CSV or .npy")
        if start.startswith(b"\x93NUMPY"):
            return "npy"
        return "jsonl" if start.lstrip(codecs.BOM_UTF8 + b" \t\r\n")[:1] in (b"{", b"[") else "csv"

    def dropped(self, line: int) -> bool:
        return any(line in span for span in self.flags.drop_lines)

    def lines(self) -> Iterator[str]:
        """Dropped lines come out blank, so that the others keep their numbers."""
        text = io.TextIOWrapper(self.bytes, self.flags.encoding, newline="")
        dropping = bool(self.flags.drop_lines)
        lines = self.guarded(iter(lambda: text.readline(LONGEST_LINE), ""))
        for number, line in enumerate(lines, 1):
            if len(line) == LONGEST_LINE:
                raise self.failure("over 64 MiB; give one trial a line", f"line {number}")
            if "\0" in line:
                raise self.failure("not text; if it is UTF-16, pass --encoding utf-16-le",
                                   f"line {number}")
            yield "\n" if dropping and self.dropped(number) else line


class Source:
    """What a format's reader makes of the input. Rows have `width` cells, or fewer if cut short."""

    unit = "line"
    delimiter = ""  # if there is one, every cell is a string
    default_target: str | None = None

    def __init__(self, file: Input) -> None:
        self.file = file
        self.width = 0
        self.names: list[str] | None = None
        self.arrays: dict[str, range] = {}  # members that span several columns
        self.matrices: list[range] = []     # columns that hold a square matrix, flattened
        self.rows: Rows = iter(())

    def where(self, line: int) -> str:
        return f"{self.unit} {line}"

    def failure(self, line: int, message: str) -> Failure:
        return self.file.failure(message, self.where(line))
