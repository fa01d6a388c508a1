"""Holding a daemon's workers, so that a test can decide the order of events."""
import os
from contextlib import contextmanager

import numpy as np

from support.daemon import BUILD

UNLIMITED = 1 << 62


class GatedWorkers:
    """Puts tests/faults/gated_workers.c under a daemon that is not yet started."""

    def __init__(self, daemon):
        path = daemon.folder / "permits"
        self.counters = np.memmap(path, np.int64, "w+", shape=2)
        self.counters[0] = UNLIMITED
        asan_options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        daemon.env.update(LD_PRELOAD=str(BUILD / "tests/gated_workers.so"), GATED_WORKERS=str(path),
                          ASAN_OPTIONS=asan_options)

    @property
    def jobs(self):
        """How many have reached a worker."""
        return int(self.counters[1])

    def is_holding(self):
        return self.jobs > self.counters[0]

    def permit(self, count):
        self.counters[0] += count

    @contextmanager
    def held(self):
        """No further job begins without a permit."""
        self.counters[0] = self.jobs
        try:
            yield
        finally:
            self.counters[0] = UNLIMITED
