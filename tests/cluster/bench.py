"""What PostgreSQL and HAProxy cost against SQLite, and how long a failover takes.

Every store lies in the temporary folder, which must be on a real disk: see TMPDIR.
"""
import contextlib
import itertools
import os
import signal
import ssl
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.measure import figure, print_heading, print_row, seconds, unit_rows
from cluster.postgres import Postgres, children_of
from cluster.proxy import Cluster
from support.daemon import Daemon
from support.wire import Connection, binary_request

ROUNDS = 5


def updates(names, count, n):
    return [binary_request("update", "x", x, session=name, want=[])
            for name, x in zip(itertools.cycle(names), unit_rows(count, n))]


class Workload:
    """Sends `step` requests, and waits for their replies before it sends more."""

    def __init__(self, title, sessions, n, count, step):
        self.title, self.n, self.step = title, n, step
        self.names = [f"{title} {i}" for i in range(sessions)]
        self.requests = updates(self.names, count, n)

    def open(self, wire):
        for name in self.names:
            wire.ask("open", session=name, learner="kt", n=self.n, want=[])

    def run(self, wire):
        for start in range(0, len(self.requests), self.step):
            batch = self.requests[start:start + self.step]
            wire.send(b"".join(batch))
            assert all(wire.receive()["ok"] for _ in batch)


class Reads(Workload):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.requests = [ask.replace(b'"update"', b'"score"', 1) for ask in self.requests]


WORKLOADS = [
    Workload("One update at a time, n = 8", 1, 8, 1000, 1),
    Reads("One `score` at a time, n = 8", 1, 8, 1000, 1),
    Workload("1,000 updates at a time, n = 8", 1, 8, 20000, 1000),
    Workload("100 updates at a time, n = 256", 1, 256, 500, 100),
    Workload("One update each for 200 sessions at a time, n = 8", 200, 8, 4000, 200),
]


def through_proxy(cluster):
    wire = Connection(cluster.port)
    wire.stream.close()
    context = ssl.create_default_context(cafile=cluster.certificate)
    wire.socket = context.wrap_socket(wire.socket, server_hostname="127.0.0.1")
    wire.stream = wire.socket.makefile("rb")
    wire.ask("auth", token=cluster.token)
    return wire


def server_cpu_seconds(postgres):
    total = 0
    for child in children_of(postgres.process.pid):
        with contextlib.suppress(OSError):
            fields = Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()
            total += int(fields[11]) + int(fields[12])
    return total / os.sysconf("SC_CLK_TCK")


def compare_stores(sqlite, cluster, postgres):
    print_heading("Time per request", "Workload", "SQLite, µs", "PostgreSQL ÷ SQLite",
                  "With HAProxy and TLS ÷ SQLite", "Server CPU, µs", "WAL, bytes")
    for workload in WORKLOADS:
        with (sqlite.connect() as plain, cluster.wire(cluster.nodes[0]) as direct,
              through_proxy(cluster) as proxied):
            wires = (plain, direct, proxied)
            for wire in wires:
                workload.open(wire)
                workload.run(wire)
            position = "SELECT (pg_current_wal_lsn() - '0/0')::bigint"
            wal, cpu = postgres.sql(position)[0][0], server_cpu_seconds(postgres)
            times = np.array([[seconds(workload.run, wire) for wire in wires]
                              for _ in range(ROUNDS)]) / len(workload.requests)
            cpu, wal = server_cpu_seconds(postgres) - cpu, postgres.sql(position)[0][0] - wal
        stored = 2 * ROUNDS * len(workload.requests)
        ratios = np.median(times[:, 1:] / times[:, :1], axis=0)
        print_row(workload.title, *map(figure, [1e6 * np.median(times[:, 0]), *ratios,
                                                1e6 * cpu / stored, wal // stored]))


def failover_seconds(cluster, session, number):
    """From a signal to the session's node until its next trial is acknowledged."""
    nodes = cluster.nodes[:3]
    before = [cluster.updates_on(node) for node in nodes]
    session.update(outcome=0)
    [node] = [node for node, count in zip(nodes, before) if cluster.updates_on(node) > count]
    node.process.send_signal(number)
    if number != signal.SIGSTOP:
        node.process.wait()
    gap = seconds(lambda: session.update(outcome=0))
    node.kill()
    cluster.wait_until(node, "DOWN")
    cluster.wait_until(node.start(), "UP")
    return gap


def restart_seconds(postgres, session):
    postgres.stop()
    time.sleep(2)
    postgres.start()
    return seconds(lambda: session.update(outcome=0))


def time_failovers(cluster, postgres):
    for node in cluster.nodes[1:3]:
        cluster.wait_until(node.start(), "UP")
    print_heading("Seconds until the next trial is acknowledged", "After", "Median", "Longest")
    with cluster.client() as client:
        session = client.open("failover", "kt", n=8)
        for title, measure in {
            "Its node is killed": lambda: failover_seconds(cluster, session, signal.SIGKILL),
            "Its node hangs": lambda: failover_seconds(cluster, session, signal.SIGSTOP),
            "PostgreSQL comes back": lambda: restart_seconds(postgres, session),
        }.items():
            gaps = [measure() for _ in range(ROUNDS)]
            print_row(title, f"{np.median(gaps):.2f}", f"{max(gaps):.2f}")


def main():
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start")
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        numbers = itertools.count()

        def make_daemon(*flags):
            daemon = Daemon(folder / str(next(numbers)), *flags)
            stack.callback(daemon.kill)
            return daemon

        postgres = stack.enter_context(Postgres())
        cluster = stack.enter_context(Cluster(folder, postgres.new_database(), make_daemon))
        cluster.start(1)
        for node in cluster.nodes[1:]:
            cluster.wait_until(node, "DOWN")
        compare_stores(make_daemon().start(), cluster, postgres)
        time_failovers(cluster, postgres)


main()
