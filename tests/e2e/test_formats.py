"""What a release has stored opens, whole, in every later one.

stored/ has one archive for each format: a state directory, exports, and the replies that the
release gave from them. Never rewrite that of a format that has been released. This writes the one
for the format of the daemon in build/:

    PYTHONPATH=tests /usr/bin/python3 tests/e2e/test_formats.py
"""
import ctypes
import functools
import itertools
import json
import struct
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from support.daemon import Daemon
from support.disk import FaultyDisk, sql
from support.scripts import leaves, to_round_off
from support.stored import unpack_format_1
from support.wire import request
from test_learners import LEARNERS, assert_same_reply, draw_trial

FOLDER = Path(__file__).parent / "stored"
ARCHIVES = sorted(FOLDER.glob("format-*.zip"))

# What stats gives, less what depends on the release or the name.
LASTING = {"t", "config", "total_loss", "best_loss", "history", "cursor", "state", "alarms",
           "surprises", "pending", "mean_loss"}

# docs/changelog.md says how these learners' bounds differ from those of release 0.1.
BOUND_CHANGED = ("winnow", "sketch")


def archive_for(snapshot):
    return FOLDER / f"format-{snapshot[8]}.zip"


def stats_of(wire, name, members=LASTING):
    stats = wire.ask("stats", session=name)
    return {member: stats[member] for member in stats.keys() & members}


def assert_same_stats(now, then):
    """Replaying a journal computes a monitor's surprises again, with this processor's rounding."""
    assert leaves(now) == to_round_off(then)
    for member in then.keys() - {"alarms", "surprises"}:
        assert now[member] == then[member]


@pytest.mark.parametrize("path", ARCHIVES, ids=lambda path: path.stem)
def test_stored_sessions_go_on_as_they_would_have(make_daemon, path):
    daemon = make_daemon()
    with zipfile.ZipFile(path) as archive:
        archive.extract("sessions.db", daemon.state_dir)
        sessions = json.loads(archive.read("replies.json"))
        with daemon.start().connect() as wire:
            assert len(wire.ask("list")["sessions"]) == len(sessions) > 0
            for name, then in sessions.items():
                wire.ask("import", session="copy", attachment=archive.read(f"{name}.snapshot"))
                for session in (name, "copy"):
                    assert_same_stats(stats_of(wire, session, then["stats"].keys()), then["stats"])
                    reply = wire.ask(session=session, **{"op": "update", **then["trial"]})
                    if path.stem == "format-1" and name.startswith(BOUND_CHANGED):
                        reply["bound"] = then["reply"]["bound"]
                    assert_same_reply(reply, then["reply"])
                wire.ask("delete", session="copy")


def test_the_present_format_has_an_archive_with_every_learner(wire):
    wire.ask("open", session="s", learner="kt", n=2)
    with zipfile.ZipFile(archive_for(wire.ask("export", session="s")["bytes"])) as archive:
        sessions = json.loads(archive.read("replies.json")).values()
    assert {then["stats"]["config"]["learner"] for then in sessions} == LEARNERS.keys()


def test_a_kill_while_a_session_passes_to_the_new_format_loses_nothing(make_daemon):
    """Its journal first holds entries of both formats, and then gives way to a new snapshot."""
    def learn(daemon, first):
        """The totals that it acknowledges, by t."""
        totals = {}
        with daemon.connect() as wire, suppress(ConnectionError):
            for t in range(first, 200, 40):
                for reply in wire.pipeline([request("update", session="kt-real", outcome=i % 3)
                                            for i in range(t, t + 40)]):
                    totals[reply["t"]] = reply["total_loss"]
        return totals

    steady = make_daemon()
    unpack_format_1(steady.state_dir)
    wanted = learn(steady.start(), 12)
    assert sql(steady, "SELECT count(*) FROM snapshots WHERE substr(bytes, 9, 1) = x'02'") == [(1,)]
    for syncs in itertools.count():
        daemon = make_daemon()
        unpack_format_1(daemon.state_dir)
        disk = FaultyDisk(daemon)
        daemon.start()
        with disk.fault("die", syncs):
            acknowledged = learn(daemon, 12)
            daemon.kill()
        with daemon.start().connect() as wire:
            found = wire.ask("stats", session="kt-real")
        daemon.stop()
        assert found["t"] >= max(acknowledged, default=12)
        assert found["t"] == 12 or found["total_loss"] == pytest.approx(wanted[found["t"]])
        if len(acknowledged) == len(wanted):
            break
    assert syncs > 2


def sealed(data):
    """With its checksum."""
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.restype = ctypes.c_uint64
    return data + struct.pack("<Q", xxh3(data, ctypes.c_size_t(len(data))))


def section(name, content):
    return name + b"\0" + struct.pack("<Q", len(content)) + content


def test_a_snapshot_from_a_later_release_is_refused_by_name(wire):
    wire.ask("open", session="s", learner="kt", n=2)
    body = wire.ask("export", session="s")["bytes"][:-8]
    assert body.startswith(b"MATLUNCH\2\0\0\0" + section(b"want", b"\1\0\0\0"))
    for newer, words in [(body[:8] + b"\3" + body[9:], "format 3"),
                         (body + section(b"novelty", b"?"), '"novelty" is newer'),
                         (body[:28] + b"\x80" + body[29:], "field that is newer")]:
        error = wire.refusal("import", session="copy", attachment=sealed(newer))
        assert error["code"] == "bad_request" and words in error["message"], error
    wire.ask("import", session="copy", attachment=sealed(body))


@pytest.mark.parametrize("name", [b"original_features", b"retired_features"])
def test_only_a_blend_has_former_features(wire, name):
    """An open that named them would be compared with a scale of another length."""
    wire.ask("open", session="s", learner="pca", features=["a", "b"], scale=[1, 2])
    body = wire.ask("export", session="s")["bytes"][:-8] + section(name, b"a\0b\0c\0")
    assert "damaged" in wire.refusal("import", session="copy", attachment=sealed(body))["message"]


@pytest.mark.parametrize("number, extra, words", [
    (3, b"", "journal has format 3"), (2, section(b"novelty", b"?"), '"novelty" is newer')])
def test_a_journal_from_a_later_release_is_refused_by_name_and_kept(daemon, number, extra, words):
    with daemon.connect() as wire:
        wire.ask("open", session="s", learner="kt", n=2)
        wire.ask("update", session="s", outcome=0)
    daemon.stop()
    sections = sql(daemon, "SELECT bytes FROM journal")[0][0][8:-8] + extra
    entry = sealed(struct.pack("<II", number, len(sections)) + sections)
    sql(daemon, "UPDATE journal SET bytes = ?", entry)
    with daemon.start().connect() as wire:
        assert words in wire.refusal("update", session="s", outcome=0)["message"]
    assert sql(daemon, "SELECT bytes FROM journal") == [(entry,)]


def test_a_stored_estimate_of_memory_is_corrected(daemon):
    with daemon.connect() as wire:
        wire.ask("open", session="s", learner="kt", n=20)
    right = sql(daemon, "SELECT memory FROM sessions")
    for wrong in (1, 10 * right[0][0]):
        daemon.stop()
        sql(daemon, "UPDATE sessions SET memory = ?", wrong)
        with daemon.start().connect() as wire:
            wire.ask("update", session="s", outcome=0)
        assert sql(daemon, "SELECT memory FROM sessions") == right


def test_only_its_true_size_keeps_a_session_out_of_a_smaller_memory(daemon):
    with daemon.connect() as wire:
        for name, n in (("small", 20), ("large", 300)):
            wire.ask("open", session=name, learner="kt", n=n, want=[])
    daemon.stop()
    (large,), = sql(daemon, "SELECT memory FROM sessions WHERE name = 'large'")
    sql(daemon, "UPDATE sessions SET memory = ?", large)
    daemon.flags += ["--max-memory", str(large)]
    with daemon.start().connect() as wire:
        wire.ask("stats", session="small")
        assert wire.refusal("stats", session="large")["code"] == "too_large"
        wire.ask("delete", session="large")


# ---- Writing an archive. A history plays requests on a session, and returns one more. ----

def plain_history(config):
    def play(ask, rng):
        ask("open", features=list("aβcde")[:config["n"]], **config)
        for _ in range(20):
            ask("update", **draw_trial(rng, config))
        return {"op": "update", **draw_trial(rng, config)}
    return play


def merged_blocks(ask, rng):
    ask("open", learner="pca", n=3, k=2, scale=[1, 10, 100])
    ask("update", rows=30, x=rng.normal(size=(30, 3)))
    ask("merge", attachment=ask("export")["bytes"])
    ask("update", rows=5, x=rng.normal(size=(5, 3)), cursor="line 36 é")
    return {"op": "update", "x": rng.normal(size=3), "want": ["projection", "mean", "distance"]}


def alarmed_monitor(ask, rng):
    ask("open", learner="monitor", features=list("aβc"), baseline=50)
    rows = rng.normal(size=(400, 3))
    rows[rng.random(rows.shape) < 0.02] = np.nan
    rows[200:220, 1] += 20
    rows[-20:, 2] += 20
    for row in rows:
        ask("update", x={"binary": "f64"}, attachment=row.tobytes())
    return {"op": "update", "x": [0, 0, 20], "want": ["expected"]}


def amended_blend(ask, rng):
    ask("open", learner="blend", features=list("aβc"))
    for day in range(30):
        if day == 20:
            ask("amend", add=["d"], retire=["a"])
        ask("forecast", key=f"day {day}", x=rng.normal(size=3))
        if day % 3:
            ask("observe", key=f"day {day}", y=rng.normal())
    return {"op": "observe", "key": "day 0", "y": 0.5, "want": ["weights"]}


def histories():
    for learner, (spaces, _, _, variations) in LEARNERS.items():
        for space in spaces:
            config = {"learner": learner, "space": space, "n": 3, "seed": 1, **variations[-1]}
            yield f"{learner}-{space}", plain_history(config)
    for history in (merged_blocks, alarmed_monitor, amended_blend):
        yield history.__name__, history


def record_session(wire, name, history, rng):
    """Leaves it with a snapshot and a journal. The request after them is played on a copy."""
    trial = json.loads(request(**history(functools.partial(wire.ask, session=name), rng)))
    snapshot = wire.ask("export", session=name)["bytes"]
    wire.ask("import", session="copy", attachment=snapshot)
    reply = wire.ask(session="copy", **trial)
    wire.ask("delete", session="copy")
    return snapshot, {"stats": stats_of(wire, name), "trial": trial, "reply": reply}


def record():
    rng, snapshots, sessions = np.random.default_rng(1), {}, {}
    with tempfile.TemporaryDirectory() as folder, Daemon(folder) as daemon:
        with daemon.connect() as wire:
            for name, history in histories():
                snapshots[name], sessions[name] = record_session(wire, name, history, rng)
        daemon.stop()
        with zipfile.ZipFile(archive_for(snapshots["kt-real"]), "w", zipfile.ZIP_LZMA) as archive:
            for name, snapshot in snapshots.items():
                archive.writestr(f"{name}.snapshot", snapshot)
            archive.write(daemon.state_dir / "sessions.db", "sessions.db")
            archive.writestr("replies.json", json.dumps(sessions))


if __name__ == "__main__":
    record()
