"""What a release has stored opens, whole, in every later one.

stored/ has one archive for each format: a state directory, exports, and the replies that the
release gave from them. Never rewrite one. For a new format, add its own with

    PYTHONPATH=tests /usr/bin/python3 tests/e2e/test_formats.py tests/e2e/stored/format-N.zip
"""
import json
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

from support.daemon import Daemon
from support.wire import request
from test_learners import LEARNERS, assert_same_reply, draw_trial

ARCHIVES = sorted((Path(__file__).parent / "stored").glob("format-*.zip"))


def stats_of(wire, name):
    """Less what depends on the release or the name."""
    stats = wire.ask("stats", session=name)
    return {key: stats[key] for key in ("t", "config", "total_loss", "best_loss", "history")}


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
                    assert stats_of(wire, session) == then["stats"]
                    assert_same_reply(wire.ask("update", session=session, **then["trial"]),
                                      then["reply"])
                wire.ask("delete", session="copy")


def record_session(wire, name, config, rng):
    """Leaves it with a snapshot and a journal. The trial after them is played on a copy."""
    wire.ask("open", session=name, features=list("aβcde")[:config["n"]], **config)
    for _ in range(12):
        wire.ask("update", session=name, **draw_trial(rng, config))
    snapshot = wire.ask("export", session=name)["bytes"]
    trial = json.loads(request("update", **draw_trial(rng, config)))
    del trial["op"]
    wire.ask("import", session="copy", attachment=snapshot)
    reply = wire.ask("update", session="copy", **trial)
    wire.ask("delete", session="copy")
    return snapshot, {"stats": stats_of(wire, name), "trial": trial, "reply": reply}


def record(path):
    rng, sessions = np.random.default_rng(1), {}
    with tempfile.TemporaryDirectory() as folder, Daemon(folder) as daemon, \
            zipfile.ZipFile(path, "x", zipfile.ZIP_LZMA) as archive:
        with daemon.connect() as wire:
            for learner, (spaces, _, _, variations) in LEARNERS.items():
                for space in spaces:
                    name = f"{learner}-{space}"
                    config = {"learner": learner, "space": space, "n": 3, **variations[-1]}
                    snapshot, sessions[name] = record_session(wire, name, config, rng)
                    archive.writestr(f"{name}.snapshot", snapshot)
        daemon.stop()
        archive.write(daemon.state_dir / "sessions.db", "sessions.db")
        archive.writestr("replies.json", json.dumps(sessions))


if __name__ == "__main__":
    record(sys.argv[1])
