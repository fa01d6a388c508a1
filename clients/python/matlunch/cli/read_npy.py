"""NumPy's .npy: a 2-D array of rows, or a 3-D stack of matrices."""
from __future__ import annotations

import math
from typing import Any, Iterator

import numpy as np

from .source import LONGEST_LINE, Input, Source


class NpySource(Source):
    unit = "row"

    def __init__(self, file: Input) -> None:
        super().__init__(file)
        shape, by_column, dtype = next(file.guarded(self._header()))
        if dtype.kind not in "biufc":
            raise file.failure(f"holds {dtype}; save an array of numbers")
        is_square = len(shape) == 3 and shape[1] == shape[2]
        if not (len(shape) == 2 or is_square) or min(shape) < 1:
            raise file.failure(f"has shape {shape}; save (trials, n), or (trials, n, n) for "
                               "square matrices")
        self.width = math.prod(shape[1:])
        self.matrices = [range(self.width)] * is_square
        if self.width * dtype.itemsize > 4 * LONGEST_LINE:
            raise file.failure(f"has shape {shape}; a row may take at most 256 MiB")
        rows = (self._mapped if by_column else self._read)(shape, dtype)
        self.rows = ((line, row.ravel().tolist()) for line, row in enumerate(file.guarded(rows), 1)
                     if not file.dropped(line))

    def _header(self) -> Iterator[Any]:
        npy: Any = np.lib.format
        try:
            major, _ = npy.read_magic(self.file.bytes)
            read = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
            yield read(self.file.bytes)
        except ValueError as error:
            raise self.file.failure(f"not a valid .npy file ({error})") from None

    def _read(self, shape: tuple[int, ...], dtype: Any) -> Iterator[Any]:
        size = self.width * dtype.itemsize
        for index in range(shape[0]):
            data = self.file.bytes.read(size)
            if len(data) < size:
                raise self.failure(index + 1, f"the file is cut short; it declares {shape[0]} rows")
            yield np.frombuffer(data, dtype)
        if self.file.bytes.read(1):
            raise self.failure(shape[0] + 1, "more data follows the array; save one array a file")

    def _mapped(self, shape: tuple[int, ...], dtype: Any) -> Iterator[Any]:
        if self.file.live or self.file.zipped:
            raise self.file.failure("is stored column by column, which cannot be read through a "
                                    "pipe or gzip; save numpy.ascontiguousarray of it")
        try:
            array = np.memmap(self.file.bytes, dtype, "r", self.file.bytes.tell(), shape, "F")
        except ValueError:
            raise self.file.failure(f"is cut short; it declares {shape[0]} rows") from None
        yield from np.asarray(array)
