"""What every benchmark shares: inputs, clocks and tables."""
import contextlib
import ctypes
import tempfile
import time
from pathlib import Path

import numpy as np

from support.daemon import BUILD, Daemon
from support.wire import binary_request, request

OUTPUT = BUILD / "bench"
LAPACKE = ctypes.CDLL("liblapacke.so.3")
COLUMN_MAJOR = 102


@contextlib.contextmanager
def fresh_daemon(*flags, threads=1):
    """Its state lies under the build folder, since /tmp may be memory and never sync."""
    with tempfile.TemporaryDirectory(dir=OUTPUT) as folder:
        with Daemon(folder, "--threads", threads, *flags) as daemon, daemon.connect() as wire:
            wire.socket.settimeout(600)
            yield daemon, wire


def seconds(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def processor_seconds(daemon):
    """Of its lasting threads: the loop, the workers and the store."""
    return sum(int(path.read_text().split()[0]) / 1e9
               for path in Path(f"/proc/{daemon.process.pid}/task").glob("*/schedstat"))


def dsyevd_seconds(n):
    """The best of several, on one workspace. NumPy's eigh also pays to allocate and copy."""
    matrix = np.random.default_rng(n).normal(size=(n, n))
    vectors, values = np.empty((n, n)), np.empty(n)
    work, integers = np.ones(2 * n * n + 64 * n), np.ones(5 * n + 3, np.intc)

    def decompose():
        assert LAPACKE.LAPACKE_dsyevd_work(
            COLUMN_MAJOR, ord("V"), ord("L"), n, vectors.ctypes, n, values.ctypes, work.ctypes,
            len(work), integers.ctypes, len(integers)) == 0

    times = []
    for _ in range(3 if n <= 2048 else 1):
        vectors[:] = matrix
        times.append(seconds(decompose))
    return min(times)


def unit_rows(count, n, seed=0):
    """Gaussian rows whose variances fall off by a power law, scaled to unit length."""
    rows = np.random.default_rng(seed).normal(size=(count, n)) / np.sqrt(np.arange(1, n + 1))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def dyad_updates(rows, session="s", as_text=False):
    if as_text:
        return [request("update", session=session, x=x) for x in rows]
    return [binary_request("update", "x", x, session=session, binary=True) for x in rows]


def block_updates(rows, size, session="s"):
    return [binary_request("update", "x", block, session=session, rows=size, binary=True)
            for block in np.split(rows, len(rows) // size)]


def dense_updates(count, n, distinct=8):
    """Full-rank losses with eigenvalues in [0, 1]. A few are built, and sent in random order."""
    rng = np.random.default_rng(n)
    scale = np.linspace(0.5, 1, n)[:, None]
    pool = []
    for _ in range(distinct):
        root = scale * np.linalg.qr(rng.normal(size=(n, n)))[0] * np.sqrt(rng.random(n))
        pool.append(binary_request("update", "loss", root @ root.T, session="s", binary=True))
    return [pool[i] for i in rng.integers(distinct, size=count)]


def open_at_full_rank(wire, n, session="s", **settings):
    """Early trials are cheap, because most of the spectrum deflates. Timing starts after them."""
    wire.ask("open", session=session, n=n, binary=True, **{"want": [], **settings})
    rows = unit_rows(n + 64, n, seed=1)
    if settings["learner"] != "kt" and n > 1024:  # the same sum, far sooner
        wire.pipeline([binary_request("update", "loss", rows.T @ rows, session=session, want=[])])
        rows = rows[:64]
    wire.pipeline([binary_request("update", "x", x, session=session, want=[]) for x in rows])


def pipelined_seconds(wire, requests):
    return seconds(wire.pipeline, requests) / len(requests)


def round_trip_seconds(wire, requests):
    """Of each request, sent when the reply before it has come."""
    def round_trip(data):
        assert wire.exchange(data)["ok"]
    return np.array([seconds(round_trip, data) for data in requests])


def figure(value):
    """Three significant digits, without an exponent."""
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(title, *columns):
    print(f"\n## {title}\n")
    print_row(*columns)
    print("|" + "---|" * len(columns))
