"""Making a daemon's allocations fail."""
from contextlib import contextmanager

import numpy as np

from support.daemon import BUILD


class FaultyMemory:
    """Puts tests/faults/faulty_memory.c under a daemon that is not yet started."""

    def __init__(self, daemon):
        path = daemon.folder / "counters"
        self.counters = np.memmap(path, np.int64, "w+", shape=2)
        daemon.env.update(LD_PRELOAD=str(BUILD / "tests/faulty_memory.so"), FAULTY_MEMORY=str(path))
        self.has_failed = False

    @contextmanager
    def failing(self, after, count):
        """Refuses so many allocations after so many good ones, and then sets has_failed."""
        self.counters[0] = 1 << 62
        self.counters[1] = count
        self.counters[0] = after
        try:
            yield
        finally:
            self.has_failed = self.counters[1] < count
            self.counters[0] = 1 << 62
