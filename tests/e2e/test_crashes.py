"""Kills, power cuts and stops: nothing that was acknowledged is lost."""
import select
import signal
import time

import pytest

from support.daemon import wait_for
from support.disk import FaultyDisk, sql
from support.streams import Dyads, Load, Losses
from support.wire import request

THREE_PARTS = 300_000  # experts, at 8 bytes each


def resume_all(daemon, streams):
    with daemon.connect() as wire:
        return [stream.resume(wire).t for stream in streams]


def test_random_kills_under_load(make_daemon, rng):
    daemon = make_daemon()
    streams = [Dyads("tiny", 3), Dyads("small", 40), Losses("large", THREE_PARTS)]
    for _ in range(6):
        load = Load(daemon.start(), streams)
        wait_for(lambda: all(load.progress()), "every stream to advance")
        time.sleep(rng.uniform(0, 0.03))
        daemon.kill()
        load.join()
    assert min(resume_all(daemon.start(), streams)) >= 6
    assert "--store" in daemon.flags or sql(daemon, "PRAGMA integrity_check") == [("ok",)]


def test_power_cuts_under_load(make_daemon, rng):
    daemon = make_daemon()
    disk = FaultyDisk(daemon)
    disk.track_syncs()
    streams = [Dyads("tiny", 3), Losses("wide", 20_000)]
    for _ in range(4):
        load, goal = Load(daemon.start(), streams), rng.integers(1, 60)
        wait_for(lambda: min(load.progress()) >= goal, "every stream to advance")
        disk.cut_power()
        load.join()
    assert min(resume_all(daemon.start(), streams)) >= 4


def test_a_kill_at_each_commit_of_a_snapshot(make_daemon):
    daemon = make_daemon()
    disk, stream = FaultyDisk(daemon), Losses("large", THREE_PARTS)
    left_unfinished = 0
    for syncs in range(4):
        with daemon.start().connect() as wire:
            stream.resume(wire)
            wait_for(lambda: not sql(daemon, "SELECT * FROM unfinished"), "the sweep")
            assert sql(daemon, "SELECT count(*) FROM snapshots") == [(3,)]
            with disk.fault("die", after=syncs), pytest.raises(ConnectionError):
                for _ in range(2):
                    stream.note(wire.exchange(stream.trial(stream.t + 1)))
        assert daemon.process.wait(30) == -signal.SIGKILL
        left_unfinished += len(sql(daemon, "SELECT * FROM unfinished"))
    resume_all(daemon.start(), [stream])
    assert left_unfinished > 0


@pytest.mark.parametrize("change", [request("update", session="s", outcome=0),
                                    request("delete", session="s")], ids=["update", "delete"])
def test_no_reply_reflects_a_change_before_it_is_synced(make_daemon, change):
    daemon = make_daemon()
    disk = FaultyDisk(daemon)
    with daemon.start().connect() as writer, daemon.connect() as reader, daemon.connect() as other:
        writer.ask("open", session="s", learner="kt", n=2)
        with disk.fault("hold-sync"):
            writer.send(change)
            wait_for(disk.is_holding, "the sync")
            reader.send(request("predict", session="s"))
            for _ in range(20):
                other.ask("ping")
            assert select.select([writer.socket, reader.socket], [], [], 0.05)[0] == []
        assert writer.receive()["ok"]
        assert reader.receive().get("t") == (1 if b"update" in change else None)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_under_load_acknowledges_all_that_it_learns(daemon, number):
    streams = [Dyads("tiny", 2), Dyads("small", 40), Losses("wide", 20_000)]
    load = Load(daemon, streams)
    wait_for(lambda: all(load.progress()), "every stream to advance")
    daemon.stop(number)
    acknowledged = load.join()
    assert resume_all(daemon.start(), streams) == acknowledged


def test_a_stop_waits_for_a_client_that_is_behind_in_reading(daemon, wire):
    """Input that meets a closed socket resets it, with the replies that the kernel still held."""
    stream = Dyads("s", 2).resume(wire)
    wire.send(b"".join(stream.next_trials(3000)))
    with daemon.connect() as other:
        wait_for(lambda: other.ask("predict", session="s")["t"] == 3000, "every trial")
    daemon.process.terminate()
    wait_for(lambda: "stopping" in daemon.log, "the signal")
    time.sleep(1.3)
    wire.send(stream.trial(3001))
    for _ in range(3000):
        stream.note(wire.receive())
    assert wire.is_closed_by_peer()
    wire.close()
    assert daemon.process.wait(30) == 0


def test_a_stop_does_not_wait_for_the_rest_of_an_attachment(daemon, wire):
    assert wire.exchange(request("ping") + request("import", bytes(99), session="s")[:-1])["ok"]
    daemon.stop()
    assert wire.is_closed_by_peer()


def test_a_second_signal_stops_it_at_once(make_daemon):
    daemon = make_daemon()
    disk = FaultyDisk(daemon)
    with daemon.start().connect() as wire:
        stream = Dyads("s", 2).resume(wire)
        stream.learn(wire, 3)
        with disk.fault("hold-sync"):
            wire.send(stream.trial(4))
            wait_for(disk.is_holding, "the sync")
            daemon.process.terminate()
            wait_for(lambda: "stopping" in daemon.log, "the first signal")
            daemon.process.terminate()
            assert daemon.process.wait(30) == 128 + signal.SIGTERM
    resume_all(daemon.start(), [stream])
