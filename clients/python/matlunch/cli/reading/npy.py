"""NumPy's .npy: a series, a 2-D array of rows, or a 3-D stack of matrices."""
from __future__ import annotations

import math
from typing import Any, Iterator

import numpy as np

from .source import LONGEST_LINE, SAMPLE_CELLS, SAMPLE_ROWS, Chunk, Input, Source

MOST_FEATURES = 1_000_000  # of any learner


class Npy(Source):
    unit = "row"

    def __init__(self, file: Input) -> None:
        npy: Any = np.lib.format
        try:
            major, _ = npy.read_magic(file.bytes)
            read = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
            shape, by_column, dtype = read(file.bytes)
        except Exception as error:  # the header is Python source, and any part of a parser may balk
            raise file.failure(f"not a valid .npy file ({error})") from None
        super().__init__(file, f".npy of {dtype}, shape {shape}")
        if dtype.kind not in "biufc":
            raise file.failure(f"holds {dtype}; save an array of numbers")
        is_square = len(shape) == 3 and shape[1] == shape[2]
        if not (len(shape) in (1, 2) or is_square) or min(shape) < 1:
            raise file.failure(f"has shape {shape}; save (trials, n), or (trials, n, n) for "
                               "square matrices")
        self.width = math.prod(shape[1:])
        self.matrices = [range(self.width)] * is_square
        if self.width * dtype.itemsize > 4 * LONGEST_LINE or self.width > MOST_FEATURES and not (
                is_square or file.flags.columns or getattr(file.flags, "member", "")):
            raise file.failure(f"has shape {shape}, and a row is one trial, so its rows are too "
                               "long; if the trials are its columns, save its transpose")
        if by_column and (file.live or file.zipped):
            raise file.failure("is stored column by column, which cannot be read through a pipe "
                               "or gzip; save numpy.ascontiguousarray of it")
        self.chunks = self._arrays(shape, dtype, by_column)

    def _arrays(self, shape: tuple[int, ...], dtype: Any, by_column: bool) -> Iterator[Chunk]:
        file, size = self.file, self.width * dtype.itemsize
        count = 1 if file.live else min(SAMPLE_ROWS, SAMPLE_CELLS // self.width + 1)
        with file.reading():
            if not (file.live or file.zipped):
                start = file.bytes.tell()
                self._check_end(file.size - start - shape[0] * size, shape)
                whole = np.memmap(file.bytes, dtype, "r", start, shape, "F") if by_column else None
            for done in range(0, shape[0], count):
                lines: Any = range(done + 1, min(done + count, shape[0]) + 1)
                if by_column:
                    rows = np.asarray(whole)[done:done + count]
                else:
                    data = file.bytes.read(len(lines) * size)
                    self._check_end(len(data) - len(lines) * size, shape)
                    rows = np.frombuffer(data, dtype)
                with np.errstate(over="ignore"):
                    rows = rows.reshape(len(lines), -1).astype(
                        complex if dtype.kind == "c" else float)
                if file.flags.drop_lines:
                    lines = [line for line in lines if not file.dropped(line)]
                    rows = rows[[line - done - 1 for line in lines]]
                if lines:
                    yield lines, rows
            self._check_end(0 if by_column else len(file.bytes.read(1)), shape)

    def _check_end(self, excess: int, shape: tuple[int, ...]) -> None:
        if excess:
            raise self.file.failure("more data follows the array; save one array a file"
                                    if excess > 0 else f"is cut short; it declares {shape[0]} rows")
