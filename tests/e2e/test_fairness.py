"""No client can hurt another. These tests look at the order of events, and never at a clock."""
import itertools
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.daemon import wait_for
from support.disk import FaultyDisk
from support.streams import Dyads
from support.web import Web
from support.wire import binary_request, request
from support.workers import GatedWorkers

LARGE_REPLY = request("predict", session="s", want=["density"], binary=True)


def vanish(wire):
    """Resets the connection, as the death of a client's machine or process would."""
    wire.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    wire.close()


def stored_t(wire, name):
    """Unlike predict, list does not queue behind the session's work."""
    return next(entry["t"] for entry in wire.ask("list")["sessions"] if entry["session"] == name)


def large_trials(wire, name, count):
    """Opens a session too large to be served on the loop, and returns requests for it."""
    wire.ask("open", session=name, learner="kt", n=200, want=[])
    return b"".join(request("update", session=name, outcome=i % 200) for i in range(count))


@pytest.fixture
def gated(make_daemon):
    """A daemon with one worker, and the gate in front of it."""
    daemon = make_daemon("--threads", 1, "--http-port", 0)
    workers = GatedWorkers(daemon)
    return daemon.start(), workers


def test_a_small_session_does_not_wait_for_a_worker(gated):
    daemon, workers = gated
    with daemon.connect() as heavy, daemon.connect() as light:
        trial = large_trials(heavy, "heavy", 1)
        with workers.held():
            heavy.send(trial)
            wait_for(workers.is_holding, "the job")
            Dyads("light", 8).resume(light).learn(light, 300)
            assert stored_t(light, "heavy") == 0
        assert heavy.receive()["t"] == 1


@pytest.mark.parametrize("asks", [
    [request("export", session="s")], [request("amend", session="s", add=["new"])],
    [binary_request("update", "x", np.ones(1000), session="s", y=1)] * 800,
], ids=["export", "amend", "a full journal"])
def test_the_loop_does_not_copy_a_blends_many_keys(gated, asks):
    daemon, workers = gated
    with daemon.connect() as wire, ThreadPoolExecutor(1) as pool:
        wire.ask("open", session="s", learner="blend", features=[*map(str, range(1000))], want=[])
        wire.pipeline([binary_request("forecast", "x", np.ones(1000), session="s", key=str(i))
                       for i in range(700)])
        with workers.held():
            asking = pool.submit(lambda: all(wire.exchange(ask)["ok"] for ask in asks))
            wait_for(lambda: workers.is_holding() or asking.done(), "a job, or the replies")
            assert not asking.done()
        assert asking.result()


def test_sessions_take_turns_at_a_worker(gated):
    daemon, workers = gated
    with daemon.connect() as first, daemon.connect() as second:
        many, one = large_trials(first, "first", 1000), large_trials(second, "second", 1)
        with workers.held():
            first.send(many)
            wait_for(workers.is_holding, "the first job")
            second.send(one)
            wait_for(lambda: Web(daemon).metrics()["matlunch_jobs"] == 2, "the second job")
            workers.permit(2)
            assert second.receive()["t"] == 1
            assert stored_t(second, "first") < 1000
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


def test_a_client_that_vanishes_gets_no_job_but_the_one_begun(gated):
    daemon, workers = gated
    with daemon.connect() as doomed, daemon.connect() as wire:
        # Each of these replies takes a good part of a job's time, so the job leaves calls over.
        trials = large_trials(doomed, "s", 1000).replace(b"}", b',"want":["density"]}')
        with workers.held():
            doomed.send(trials)
            wait_for(workers.is_holding, "the job")
            begun = workers.jobs
            vanish(doomed)
            wait_for(lambda: Web(daemon).metrics()["matlunch_connections"] == 1, "the reset")
        wait_for(lambda: not Web(daemon).metrics()["matlunch_active_sessions"], "the job's end")
        assert workers.jobs == begun
        last = wire.ask("predict", session="s", want=["eigenvalues"])
    assert last["t"] >= 1 and np.isclose(sum(last["eigenvalues"]), 1)
    daemon.stop()
    with daemon.start().connect() as again:
        assert again.ask("predict", session="s")["t"] == last["t"]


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
        deaf.socket.shutdown(socket.SHUT_RDWR)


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
