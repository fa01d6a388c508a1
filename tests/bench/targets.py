"""The headline ratios, each against its required value."""
import contextlib
import csv
import socket
import subprocess
import tempfile

import numpy as np

from bench.measure import (OUTPUT, dense_updates, dsyevd_seconds, dyad_updates, figure,
                           fresh_daemon, open_at_full_rank, pipelined_seconds, print_heading,
                           print_row, round_trip_seconds, unit_rows)
from support.daemon import wait_for

ROUNDS = 3

# A contestant is a context manager. It gives a function that runs a round, and returns the seconds
# that one operation took in it.


@contextlib.contextmanager
def dyads(learner, n, count, as_text, timer=pipelined_seconds):
    with fresh_daemon() as (_, wire):
        open_at_full_rank(wire, n, learner=learner)
        updates = dyad_updates(unit_rows(count, n), as_text=as_text)
        yield lambda: np.mean(timer(wire, updates))


@contextlib.contextmanager
def dense_losses(n, *flags):
    """Each round opens a session, because the first trials are the slowest."""
    def play():
        wire.ask("open", session="s", learner="sketch", n=n, want=[])
        elapsed = pipelined_seconds(wire, updates)
        wire.ask("delete", session="s")
        return elapsed

    updates = dense_updates(100, n)
    with fresh_daemon(*flags) as (_, wire):
        yield play


@contextlib.contextmanager
def two_sessions(threads, n=1024):
    with fresh_daemon(threads=threads) as (_, wire):
        for session in "ab":
            open_at_full_rank(wire, n, session, learner="hedge")
        streams = [dyad_updates(unit_rows(500, n), session) for session in "ab"]
        updates = [update for pair in zip(*streams) for update in pair]
        yield lambda: pipelined_seconds(wire, updates)


def redis_set_seconds(depth):
    """One durable SET on one connection, with `depth` in flight."""
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = str(placeholder.getsockname()[1])
    with tempfile.TemporaryDirectory(dir=OUTPUT) as folder, open(f"{folder}/log", "w+") as log:
        with subprocess.Popen(["redis-server", "--bind", "127.0.0.1", "--port", port, "--dir",
                               folder, "--appendonly", "yes", "--appendfsync", "always",
                               "--save", ""], stdout=log) as server:
            try:
                wait_for(lambda: "Ready to accept" in open(log.name).read(), "Redis to listen")
                table = subprocess.check_output(
                    ["redis-benchmark", "-h", "127.0.0.1", "-p", port, "--csv", "-t", "set", "-c",
                     "1", "-P", str(depth), "-n", str(5000 * depth)], text=True)
            finally:
                server.terminate()
    return 1 / float(next(csv.DictReader(table.splitlines()))["rps"])


def dsyevd(n):
    return "one `dsyevd`", contextlib.nullcontext(lambda: dsyevd_seconds(n))


def redis(depth):
    return (f"Redis SET, {depth} in flight",
            contextlib.nullcontext(lambda: redis_set_seconds(depth)))


# A comparison is: the work, our contestant, the peer's name, the peer, the required ratio, the aim.


def dyad_comparisons():
    for learner, n, count, required, aim in [("kt", 256, 3000, 18, 40), ("kt", 1024, 1500, 80, 200),
                                             ("hedge", 256, 1500, 5, None),
                                             ("hedge", 1024, 500, 16, 50),
                                             ("pca", 1024, 500, 16, 50)]:
        for form in ("text", "binary") if n == 256 else ("binary",):
            yield (f"`{learner}`, n = {n}, {form}", dyads(learner, n, count, form == "text"),
                   *dsyevd(n), required, aim)


def sketch_comparisons():
    yield ("`sketch`, dense losses, n = 1024, `--ephemeral`", dense_losses(1024, "--ephemeral"),
           *dsyevd(1024), 10, 30)
    yield "The same with storage", dense_losses(1024), *dsyevd(1024), None, None


def redis_comparisons():
    yield ("`kt`, n = 8, one at a time", dyads("kt", 8, 5000, True, round_trip_seconds),
           *redis(1), 0.5, 1)
    yield "`kt`, n = 8, pipelined", dyads("kt", 8, 50000, True), *redis(64), 0.12, 0.4


def worker_comparisons():
    yield ("Two `hedge` sessions, n = 1024, two workers", two_sessions(2),
           "one worker", two_sessions(1), 1.6, 1.9)


def race(ours, theirs):
    """Their rounds alternate, so that a machine whose speed drifts is fair to both."""
    with ours as our_round, theirs as their_round:
        return np.array([(our_round(), their_round()) for _ in range(ROUNDS)]).T


def run(comparisons):
    """Returns the work that misses its required ratio."""
    print_heading("Targets", "Work", "ms a trial", "Compared with", "ms", "Ratio", "Its range",
                  "Required", "Aim")
    missed = []
    for work, ours, peer, theirs, required, aim in comparisons():
        our_times, their_times = race(ours, theirs)
        least, ratio, most = np.percentile(their_times / our_times, [0, 50, 100])
        print_row(work, figure(np.median(our_times) * 1e3), peer,
                  figure(np.median(their_times) * 1e3), f"**{figure(ratio)}×**",
                  f"{figure(least)}–{figure(most)}",
                  *(f"{target}×" if target else "" for target in (required, aim)))
        if required and not ratio >= required:
            missed.append(work)
    return missed
