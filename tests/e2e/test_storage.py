"""A disk that fails, fills or rots, and the care of the state directory."""
import itertools
import re
import resource
import shutil
import struct
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from support.daemon import wait_for
from support.disk import FaultyDisk, megabytes_on_disk, sql
from support.streams import Dyads, Load, Losses
from support.web import Web
from support.wire import request

OF_VICTIM = "WHERE generation = (SELECT generation FROM sessions WHERE name = 'victim')"


@contextmanager
def file_size_limit(daemon):
    pid, limit = daemon.process.pid, resource.RLIMIT_FSIZE
    before = resource.prlimit(pid, limit, (4096, resource.RLIM_INFINITY))
    yield
    resource.prlimit(pid, limit, before)


@pytest.mark.parametrize("kind", ["fail-write", "fail-sync", "file size limit"])
def test_a_failing_disk_gives_storage_until_it_recovers(make_daemon, kind):
    daemon = make_daemon("--http-port", 0)
    disk = FaultyDisk(daemon)
    with daemon.start().connect() as wire:
        stream = Dyads("s", 5).resume(wire)
        stream.learn(wire, 10)
        with file_size_limit(daemon) if kind == "file size limit" else disk.fault(kind):
            replies = wire.pipeline(stream.next_trials(600), must_succeed=False)
            assert {reply["error"]["code"] for reply in replies} == {"storage", "conflict"}
            assert "session s could not be stored" in replies[0]["error"]["message"]
            assert wire.refusal("open", session="new", learner="kt", n=2)["code"] == "storage"
            assert wire.refusal("delete", session="s")["code"] == "storage"
            assert stream.resume(wire).t == 10
        stream.learn(wire, 10)
        assert wire.refusal("predict", session="new")["code"] == "not_found"
    Web(daemon).wait_until_nothing_is_held()
    assert daemon.log.count("storage failed") == daemon.log.count("storage works again") == 1
    daemon.kill()
    with daemon.start().connect() as wire:
        assert stream.resume(wire).t == 20


def test_faults_at_random_moments_and_then_a_power_cut(make_daemon, rng):
    daemon = make_daemon()
    disk = FaultyDisk(daemon)
    disk.track_syncs()
    streams = {Dyads("tiny", 3): 300, Losses("wide", 20_000): 4, Losses("large", 140_000): 2}
    codes = set()
    for kind, most in [("fail-write", 1500), ("fail-sync", 5)] * 3:
        with daemon.start().connect() as wire:
            trials = [(stream, trial) for stream, count in streams.items()
                      for trial in stream.resume(wire).next_trials(count)]
            with disk.fault(kind, after=rng.integers(most)):
                replies = wire.pipeline([trial for _, trial in trials], must_succeed=False)
            for (stream, _), reply in zip(trials, replies):
                codes.add(reply.get("error", {}).get("code"))
                if reply["ok"]:
                    stream.note(reply)
        disk.cut_power()
    with daemon.start().connect() as wire:
        for stream in streams:
            stream.resume(wire)
    assert {None, "storage"} <= codes <= {None, "storage", "conflict"}


def test_a_failed_snapshot_is_swept_away_while_clients_stay_busy(make_daemon):
    daemon = make_daemon()
    disk = FaultyDisk(daemon)
    with daemon.start().connect() as wire:
        large, tiny = Losses("large", 300_000).resume(wire), Dyads("tiny", 2).resume(wire)
        with disk.fault("fail-sync", after=1):
            assert wire.exchange(large.trial(1))["error"]["code"] == "storage"
            assert sql(daemon, "SELECT * FROM unfinished")

        def is_swept():
            tiny.learn(wire, 1)
            return not sql(daemon, "SELECT * FROM unfinished")
        wait_for(is_swept, "the sweep", seconds=10)
        assert large.resume(wire).t == 0


def flip_a_bit(daemon, table):
    data = bytearray(sql(daemon, f"SELECT bytes FROM {table} {OF_VICTIM}")[0][0])
    data[-20] ^= 1
    sql(daemon, f"UPDATE {table} SET bytes = ? {OF_VICTIM}", data)


def mark_as_newer(daemon, table):
    data = sql(daemon, f"SELECT bytes FROM {table} {OF_VICTIM}")[0][0]
    sql(daemon, f"UPDATE {table} SET bytes = ? {OF_VICTIM}", data[:8] + b"\x7f" + data[9:])


def cut_short(daemon, table):
    sql(daemon, f"UPDATE {table} SET bytes = substr(bytes, 1, 50) {OF_VICTIM}")


def lose(daemon, table):
    sql(daemon, f"DELETE FROM {table} {OF_VICTIM}")


def victims_rows(daemon):
    return [sql(daemon, f"SELECT * FROM {table} {OF_VICTIM}")
            for table in ("sessions", "snapshots", "journal")]


@pytest.mark.parametrize("harm, table, words", [
    (flip_a_bit, "snapshots", "the snapshot is damaged"),
    (cut_short, "snapshots", "the snapshot is damaged"),
    (lose, "snapshots", "not a snapshot"),
    (mark_as_newer, "snapshots", "upgrade matlunchd"),
    (flip_a_bit, "journal", "the journal is damaged"),
    (cut_short, "journal", "the journal is damaged"),
    (lose, "journal", "the journal is damaged"),
])
def test_a_damaged_session_is_named_kept_and_harms_no_other(daemon, harm, table, words):
    victim, neighbour = Dyads("victim", 4), Dyads("neighbour", 4)
    with daemon.connect() as wire:
        for stream in (victim, neighbour):
            stream.resume(wire).learn(wire, 5)
    daemon.stop()
    harm(daemon, table)
    damaged = victims_rows(daemon)

    with daemon.start().connect() as wire:
        asks = [victim.trial(6), request("open", session="victim", learner="kt", n=4),
                request("export", session="victim")]
        for reply in wire.pipeline(asks, must_succeed=False):
            assert reply["error"]["code"] == "storage"
            assert re.match(f"session victim .*{words}", reply["error"]["message"])
        assert "session victim" in daemon.log
        neighbour.resume(wire).learn(wire, 5)
        assert [entry["t"] for entry in wire.ask("list")["sessions"]] == [10, 5]
        assert victims_rows(daemon) == damaged

        wire.ask("delete", session="victim")
        assert Dyads("victim", 3).resume(wire).t == 0


@pytest.mark.parametrize("change", ["generation = 0", "revision = 'x'"])
def test_a_row_that_can_never_be_swapped_is_an_error_and_no_endless_loop(daemon, change):
    with daemon.connect() as wire:
        Dyads("victim", 2).resume(wire)
        sql(daemon, f"UPDATE sessions SET {change}")
        asks = [request("delete", session="victim"),
                request("open", session="victim", learner="kt", n=2)]
        assert wire.pipeline(asks, must_succeed=False)[0]["error"]["code"] == "storage"


@pytest.mark.parametrize("damage, words", [("UPDATE sessions SET learner = x'ff'", "not UTF-8"),
                                           ("DROP TABLE sessions", "no such table")])
def test_a_list_of_damaged_rows_names_the_cause(daemon, wire, damage, words):
    Dyads("victim", 2).resume(wire)
    sql(daemon, damage)
    error = wire.refusal("list")
    assert error["code"] == "storage" and words in error["message"]


@pytest.mark.parametrize("change, words", [("user_version = 99", "format 99, newer"),
                                           ("application_id = 5", "another program")])
def test_a_database_that_is_not_this_releases_is_refused_untouched(daemon, wire, change, words):
    Dyads("s", 2).resume(wire).learn(wire, 5)
    sql(daemon, f"PRAGMA {change}")
    daemon.kill()
    files = [daemon.state_dir / name for name in ("sessions.db", "sessions.db-wal")]
    before = [file.read_bytes() for file in files]
    assert words in daemon.refusal_to_start()
    assert [file.read_bytes() for file in files] == before


@pytest.mark.parametrize("damage", [lambda good: good[:6000], lambda good: good[::-1]],
                         ids=["cut short", "overwritten"])
def test_a_damaged_database_is_kept_and_a_backup_advised(daemon, damage):
    daemon.stop()
    file = daemon.state_dir / "sessions.db"
    damaged = damage(file.read_bytes())
    file.write_bytes(damaged)
    assert "restore a backup" in daemon.refusal_to_start()
    assert file.read_bytes() == damaged


def test_a_second_daemon_is_kept_out(daemon, wire, make_daemon):
    stream = Dyads("s", 2).resume(wire)
    refusal = make_daemon("--state-dir", daemon.state_dir).refusal_to_start()
    assert f"another matlunchd is using the state directory {daemon.state_dir}" in refusal
    stream.learn(wire, 5)


def test_the_state_is_private(daemon, wire):
    Dyads("s", 2).resume(wire)
    assert not any(path.stat().st_mode & 0o077
                   for path in [daemon.state_dir, *daemon.state_dir.iterdir()])


def test_ephemeral_stores_nothing(start_daemon):
    daemon = start_daemon("--ephemeral")
    with daemon.connect() as wire:
        Dyads("s", 2).resume(wire).learn(wire, 5)
    assert not daemon.state_dir.exists()


def test_disk_use_follows_the_state(daemon, wire):
    """The write-ahead log stays near 4 MB, and 4 MB of free pages are kept for reuse."""
    stream = Losses("long", 5000).resume(wire)
    stream.learn(wire, 1000)  # 40 MB of trials
    assert megabytes_on_disk(daemon) < 10
    for name in "abcde":
        wire.ask("open", session=name, learner="kt", space="classical", n=10**6, want=[])
    assert megabytes_on_disk(daemon) > 40
    for name in "abcde":
        wire.ask("delete", session=name)
    wait_for(lambda: megabytes_on_disk(daemon) < 14, "the database to shrink")
    assert stream.resume(wire).t == 1000


def test_a_trial_with_many_components_does_not_rewrite_the_sum(daemon, wire, rng):
    n = 900
    wire.ask("open", session="s", learner="pca", n=n, k=146, binary=True)
    [(generation,)] = sql(daemon, "SELECT generation FROM sessions")
    wire.pipeline([request("update", session="s", x=x, binary=True) for x in rng.random((2, n))])
    entries = sql(daemon, "SELECT generation, revision, length(bytes) > 1 << 20 FROM journal")
    assert entries == [(generation, 1, True), (generation, 2, True)]
    daemon.kill()
    with daemon.start().connect() as again:
        assert again.ask("stats", session="s")["t"] == 2


def test_start_up_reads_no_sessions(daemon):
    def bytes_read_by_a_restart():
        daemon.stop()
        with daemon.start().connect() as wire:
            wire.ask("predict", session="0")
        counters = Path(f"/proc/{daemon.process.pid}/io").read_text()
        return int(re.search(r"rchar: (\d+)", counters)[1])

    def create(names):
        with daemon.connect() as wire:
            wire.pipeline([request("open", session=str(name), learner="kt", n=8, want=[])
                           for name in names])
    create([0])
    with_one = bytes_read_by_a_restart()
    create(range(1, 3000))
    assert bytes_read_by_a_restart() < with_one + 50_000


@pytest.mark.full
def test_a_backup_of_a_busy_daemon_restores(daemon, make_daemon, tmp_path):
    streams = [Dyads("tiny", 3), Losses("large", 300_000)]
    load = Load(daemon, streams)
    wait_for(lambda: all(load.progress()), "every stream to advance")
    acknowledged = [stream.acknowledged for stream in streams]
    subprocess.run(["sqlite3", "-readonly", daemon.state_dir / "sessions.db",
                    f"VACUUM INTO '{tmp_path}/backup.db'"], check=True)
    daemon.kill()
    load.join()

    restored = make_daemon()
    restored.state_dir.mkdir()
    shutil.copy(tmp_path / "backup.db", restored.state_dir / "sessions.db")
    with restored.start().connect() as wire:
        for stream, reply in zip(streams, acknowledged):
            stream.acknowledged = reply
            stream.resume(wire).learn(wire, 2)
    assert sql(restored, "SELECT * FROM pragma_auto_vacuum, pragma_journal_mode") == [(2, "wal")]


def on_disk(daemon):
    return b"".join(path.read_bytes() for path in daemon.state_dir.iterdir())


@pytest.mark.parametrize("is_killed_first", [False, True])
def test_a_deleted_session_leaves_no_trace_after_a_stop(daemon, rng, is_killed_first):
    """Enough sessions to split and merge pages, and enough trials to replace snapshots."""
    names = [f"{'secret' if i % 3 else 'public'}-{i}" for i in rng.permutation(150)]
    secret = 123456.789
    with daemon.connect() as wire:
        for name in names:
            n = int(rng.choice([2, 30, 900]))
            wire.ask("open", session=name, learner="hedge", space="classical", want=[],
                     features=[f"{name}-{i}" for i in range(n)])
            row = np.full(n, secret if "secret" in name else 0.5)
            wire.pipeline([request("update", session=name, loss=row)] * 5)
        assert struct.pack("d", secret) in on_disk(daemon)
        wire.pipeline([request("delete", session=name) for name in names if "secret" in name])
    if is_killed_first:
        daemon.kill()
        daemon.start()
    daemon.stop()
    left = on_disk(daemon)
    assert b"secret" not in left and struct.pack("d", secret) not in left
    with daemon.start().connect() as wire:
        assert {wire.ask("stats", session=name)["t"] for name in names if "public" in name} == {5}
    daemon.stop()
    assert "rewriting" not in daemon.log


def test_a_replaced_session_is_erased_too(daemon, wire):
    wire.ask("open", session="s", learner="kt", features=[f"secret{i}" for i in range(99)], want=[])
    wire.ask("open", session="other", learner="kt", n=2)
    snapshot = wire.ask("export", session="other")["bytes"]
    wire.ask("import", session="s", attachment=snapshot, replace=True)
    daemon.stop()
    assert "rewriting" in daemon.log and b"secret" not in on_disk(daemon)


@contextmanager
def little_room(daemon, kind):
    """Starts it with 1 MiB for each file, or for all together."""
    if kind == "file size limit":
        daemon.wrapper = ["prlimit", f"--fsize={1 << 20}"]
    else:
        script = 'mount -t tmpfs -o size=1m none "$0" && exec "$@"'
        daemon.wrapper = ["unshare", "--mount", "sh", "-c", script, str(daemon.state_dir)]
        daemon.state_dir.mkdir()
        if subprocess.run([*daemon.wrapper, "true"], capture_output=True).returncode:
            pytest.skip("this user cannot mount a file system")
    with daemon.start().connect() as wire:
        yield wire


@pytest.mark.parametrize("kind", ["file size limit", "small disk"])
def test_a_little_room_is_enough_for_a_little_data(make_daemon, kind):
    with little_room(make_daemon(), kind) as wire:
        stream = Dyads("s", 8).resume(wire)
        for _ in range(600):
            stream.learn(wire, 1)

        def fits(name):
            return wire.exchange(request("open", session=name, learner="kt", n=100, want=[]))["ok"]
        names = list(itertools.takewhile(fits, map(str, range(100))))
        assert 15 < len(names) < 100
        for n in range(250, 100, -3):  # some have room in the file, and then none in the log
            assert wire.refusal("open", session="more", learner="kt", n=n, want=[])
        tiny = wire.pipeline([request("open", session=f"tiny{i}", learner="kt", n=4, want=[])
                              for i in range(300)], must_succeed=False)
        assert not tiny[-1]["ok"]
        for name in [f"tiny{i}" for i, reply in enumerate(tiny) if reply["ok"]] + names:
            wire.ask("delete", session=name)
        for _ in range(100):
            stream.learn(wire, 1)
