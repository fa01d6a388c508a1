"""The headline ratios, each against its required value."""
import csv
import socket
import statistics
import subprocess
import tempfile

from bench.measure import (OUTPUT, dense_updates, dsyevd_seconds, dyad_updates, figure,
                           fresh_daemon, open_at_full_rank, pipelined_seconds, print_heading,
                           print_row, round_trip_seconds, unit_rows)
from support.daemon import wait_for

REPEATS = 3


def median_of_repeats(measure):
    return statistics.median(measure() for _ in range(REPEATS))


def dyad_trial(learner, n, count, as_text):
    with fresh_daemon() as (_, wire):
        open_at_full_rank(wire, n, learner=learner)
        updates = dyad_updates(unit_rows(count, n), as_text=as_text)
        return median_of_repeats(lambda: pipelined_seconds(wire, updates))


def sketch_trial(n, *flags):
    with fresh_daemon(*flags) as (_, wire):
        wire.ask("open", session="s", learner="sketch", n=n, want=[])
        updates = dense_updates(150, n)
        return median_of_repeats(lambda: pipelined_seconds(wire, updates))


def redis_set_seconds(depth):
    """One durable SET on one connection, with `depth` in flight."""
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = str(placeholder.getsockname()[1])
    with tempfile.TemporaryDirectory(dir=OUTPUT) as folder, open(f"{folder}/log", "w+") as log:
        with subprocess.Popen(["redis-server", "--bind", "127.0.0.1", "--port", port, "--dir",
                               folder, "--appendonly", "yes", "--appendfsync", "always",
                               "--save", ""], stdout=log) as redis:
            try:
                wait_for(lambda: "Ready to accept" in open(log.name).read(), "Redis to listen")
                table = subprocess.check_output(
                    ["redis-benchmark", "-h", "127.0.0.1", "-p", port, "--csv", "-t", "set", "-c",
                     "1", "-P", str(depth), "-n", str(5000 * depth)], text=True)
            finally:
                redis.terminate()
    return 1 / float(next(csv.DictReader(table.splitlines()))["rps"])


def small_trial_alone():
    with fresh_daemon() as (_, wire):
        open_at_full_rank(wire, 8, learner="kt")
        updates = dyad_updates(unit_rows(5000, 8), as_text=True)
        return median_of_repeats(lambda: round_trip_seconds(wire, updates).mean())


def trial_of_two_sessions(threads, n=1024):
    with fresh_daemon(threads=threads) as (_, wire):
        for session in "ab":
            open_at_full_rank(wire, n, session, learner="hedge")
        streams = [dyad_updates(unit_rows(1000, n), session) for session in "ab"]
        updates = [update for pair in zip(*streams) for update in pair]
        return median_of_repeats(lambda: pipelined_seconds(wire, updates))


def comparisons():
    """(work, seconds a trial, the peer, its seconds, the required ratio, the aim)"""
    for learner, n, count, required, aim in [("kt", 256, 3000, 18, 40), ("kt", 1024, 1500, 80, 200),
                                             ("hedge", 256, 1500, 5, None),
                                             ("hedge", 1024, 1000, 16, 50),
                                             ("pca", 1024, 1000, 16, 50)]:
        for form in ("text", "binary"):
            yield (f"`{learner}`, n = {n}, {form}", dyad_trial(learner, n, count, form == "text"),
                   "one `dsyevd`", dsyevd_seconds(n), required, aim)
    yield ("`sketch`, dense losses, n = 1024, `--ephemeral`", sketch_trial(1024, "--ephemeral"),
           "one `dsyevd`", dsyevd_seconds(1024), 10, 30)
    yield ("the same with storage", sketch_trial(1024),
           "one `dsyevd`", dsyevd_seconds(1024), None, None)
    yield ("`kt`, n = 8, one at a time", small_trial_alone(),
           "Redis SET", median_of_repeats(lambda: redis_set_seconds(1)), 0.5, 1)
    yield ("`kt`, n = 8, pipelined", dyad_trial("kt", 8, 50000, True),
           "Redis SET, 64 deep", median_of_repeats(lambda: redis_set_seconds(64)), 0.12, 0.4)
    yield ("two `hedge` sessions, n = 1024, two workers", trial_of_two_sessions(2),
           "one worker", trial_of_two_sessions(1), 1.6, 1.9)


def run():
    """Returns the work that misses its required ratio."""
    print_heading("Targets", "Work", "ms a trial", "Compared with", "ms", "Ratio", "Required",
                  "Aim")
    missed = []
    for work, ours, peer, theirs, required, aim in comparisons():
        print_row(work, figure(ours * 1e3), peer, figure(theirs * 1e3),
                  f"**{figure(theirs / ours)}×**",
                  *(f"{target}×" if target else "" for target in (required, aim)))
        if required and not theirs / ours >= required:
            missed.append(work)
    return missed
