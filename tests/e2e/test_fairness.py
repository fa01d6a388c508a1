"""No client can hurt another. These tests look at the order of events, and never at a clock."""
import itertools
import socket
import struct

import numpy as np
import pytest

from support.daemon import wait_for
from support.disk import FaultyDisk
from support.streams import Dyads
from support.web import Web
from support.wire import binary_request, request

LARGE_REPLY = request("predict", session="s", want=["density"], binary=True)


def vanish(wire):
    """Resets the connection, as the death of a client's machine or process would."""
    wire.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    wire.socket.shutdown(socket.SHUT_RDWR)
    wire.close()


def stored_t(wire, name):
    """Unlike predict, list does not queue behind the session's work."""
    return next(entry["t"] for entry in wire.ask("list")["sessions"] if entry["session"] == name)


def start_slow_work(wire, name, count):
    """Trials that each need a whole decomposition."""
    n = 500
    loss = np.random.default_rng(1).random((n, n), dtype=np.float32)
    wire.ask("open", session=name, learner="hedge", n=n, want=[])
    trial = binary_request("update", "loss", loss + loss.T, session=name)
    return wire.send_in_background(itertools.repeat(trial, count))


def test_a_small_session_does_not_wait_for_a_worker(start_daemon):
    daemon = start_daemon("--threads", 1)
    with daemon.connect() as heavy, daemon.connect() as light:
        start_slow_work(heavy, "heavy", 1000)
        heavy.receive()
        stream, before = Dyads("light", 8).resume(light), stored_t(light, "heavy")
        for _ in range(60):
            stream.learn(light, 1)
        assert stored_t(light, "heavy") - before < 30
        vanish(heavy)


def test_sessions_take_turns_at_a_worker(start_daemon):
    daemon = start_daemon("--threads", 1)
    with daemon.connect() as first, daemon.connect() as second:
        start_slow_work(first, "first", 1000)
        first.receive()
        start_slow_work(second, "second", 1).join()
        assert second.receive()["t"] == 1
        assert stored_t(second, "first") < 20
        vanish(first)


def test_a_trial_by_name_leaves_the_loop_no_tree_to_free(make_daemon):
    """The parser's tree takes over 100 bytes a name, and each is a block for the loop to free."""
    daemon = make_daemon("--http-port", 0)
    disk = FaultyDisk(daemon)
    x = {f"f{i}": 1 for i in range(20_000)}
    with daemon.start().connect() as wire:
        wire.ask("open", session="s", learner="eg", space="classical", features=list(x), want=[])
        web = Web(daemon)
        with disk.fault("hold-sync"):
            wire.send(request("update", session="s", x=x, y=0))

            def held():
                metrics = web.metrics()
                is_served = metrics["matlunch_queued_requests"] and not metrics["matlunch_jobs"]
                return is_served and metrics['matlunch_memory_bytes{use="buffers"}']
            wait_for(disk.is_holding, "the commit")
            assert wait_for(held, "the trial to be served") < 64 * len(x)
        assert wire.receive()["t"] == 1


def test_a_client_that_vanishes_mid_job_leaves_a_sound_session(daemon, wire):
    with daemon.connect() as doomed:
        start_slow_work(doomed, "s", 1000)
        doomed.receive()
        vanish(doomed)
    last = wire.ask("predict", session="s", want=["eigenvalues"])
    assert 1 <= last["t"] < 100 and np.isclose(sum(last["eigenvalues"]), 1)
    daemon.stop()
    with daemon.start().connect() as again:
        assert again.ask("predict", session="s")["t"] >= last["t"]


def test_a_client_may_vanish_at_any_byte(start_daemon, rng):
    daemon = start_daemon("--http-port", 0)
    wire = daemon.connect()
    wire.ask("open", session="s", learner="kt", n=100, want=[])
    data = (binary_request("score", "x", np.ones(100), session="s") + LARGE_REPLY +
            b'{"op":"ping"'.ljust(70_000) + b"}\n" + request("list"))
    for end in [*rng.integers(1, 1000, 20), *range(len(data) - 20, len(data) + 1)]:
        with daemon.connect() as doomed:
            doomed.send(data[:end])
            vanish(doomed)
    assert wire.ask("update", session="s", outcome=0)["t"] == 1
    Web(daemon).wait_until_nothing_is_held()


def test_a_client_that_sends_a_byte_at_a_time(daemon, wire):
    stream = Dyads("s", 2).resume(wire)
    data = binary_request("score", "x", np.ones(2), session="s") + b"\r\n" + request("list")
    with daemon.connect() as slow:
        for byte in data:
            slow.send(bytes([byte]))
            stream.learn(wire, 1)
        assert slow.receive()["loss"] > 0
        assert slow.receive()["sessions"][0]["session"] == "s"


@pytest.mark.plain
def test_a_client_that_never_reads_holds_little_and_blocks_no_one(daemon, wire):
    stream = Dyads("s", 200).resume(wire)
    before = daemon.memory_mib()
    with daemon.connect() as deaf:
        deaf.send_in_background(itertools.repeat(LARGE_REPLY))
        deaf.stream.peek()
        for _ in range(100):
            stream.learn(wire, 1)
        assert daemon.memory_mib("VmHWM") < before + 24
        seen = [deaf.receive()["t"] for _ in range(100)]
        assert seen == sorted(seen) and seen[-1] == 100
        vanish(deaf)


def test_clients_that_never_read_are_closed_when_memory_is_short(start_daemon):
    daemon = start_daemon("--max-memory", "8M")
    with daemon.connect() as wire:
        stream = Dyads("s", 150).resume(wire)
        deaf = [daemon.connect() for _ in range(16)]
        for each in deaf:
            each.send(LARGE_REPLY * 300)

        def some_are_closed():
            stream.learn(wire, 1)
            return "not reading its replies" in daemon.log
        wait_for(some_are_closed, "the daemon to lose patience")
        daemon.stop()
