"""Usage: seeds.py FOLDER. Writes the fuzzers' first inputs and their dictionary there.

Every combination of settings is offered to a real daemon, and what it takes becomes a seed.
"""
import hashlib
import itertools
import json
import re
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np

from support.daemon import Daemon
from support.disk import sql
from support.stored import unpack_format_1
from support.wire import binary_request, request

SPACES = ["real", "complex", "classical"]
SETTINGS = [{}, {"k": 2}, {"eta": 0.5}, {"horizon": 9}, {"budget": 3}, {"half_life": 4},
            {"center": True}, {"center": False}, {"features": ["a", "b", "c"]},
            {"scale": [1, 2, 3]}, {"baseline": 16}, {"quantile": 0.9},
            {"baseline": 16, "adapt": False, "features": ["a", "b", "c"]}]
X = np.array([0.6, 0, 0.8])


def trials(name):
    yield request("update", session=name, x=[X, X[::-1]], rows=2, t=1)
    for label in ({}, {"y": 1}):
        for trial in ({"x": X}, {"x": X[::-1] * 1j}, {"x": {"a": 0, "b": 1, "c": 0}},
                      {"x": [0.5, None, 1]}, {"outcome": 1}, {"outcome": "c"}, {"loss": X},
                      {"loss": np.outer(X, X)}, {"matrix": np.outer(X, X)}):
            yield request("update", session=name, **trial, **label)
        yield binary_request("update", "x", np.float32(X / 2), session=name, binary=True, **label)
        yield request("score", session=name, x=X, id="i", **label)
    yield request("update", session=name, x=[X, {"a": 0, "b": 1, "c": 0}], rows=2, chained=True)
    yield binary_request("update", "x", np.eye(3) * X, session=name, rows=3, cursor="é", force=True)
    yield request("score", session=name, x=[X, X[::-1]], rows=2, want=["losses"])
    yield request("score", session=name, x=[X, X * 1j], rows=2, binary=True)
    yield request("update", session=name, x=[X, -X], rows=2,
                  want=["distance", "contributions", "blame", "projection"])
    for key in ("waiting", "observed", "dropped", "waiting"):
        yield request("forecast", session=name, key=key, x=X)
    yield request("observe", session=name, key="observed", y=0.5)
    yield request("observe", session=name, key="dropped", y=None)


def rewrites(name, snapshot):
    """The requests after which a stored session has no journal, and some that depend on them."""
    yield request("compare", snapshot, session=name)
    yield request("compare", snapshot, session=name, binary=True)
    yield request("merge", snapshot, session=name)
    yield request("import", snapshot, session=name, replace=True)
    yield request("amend", session=name, add=["d"], retire=["a"])
    yield request("observe", session=name, key="waiting", y=1, cursor="after amend")
    yield request("open", session=name, features=["a", "b", "c"])
    yield request("rebaseline", session=name)
    yield request("stats", session=name)


def choices(wire, **members):
    """The names that the daemon offers in place of a wrong one."""
    message = wire.refusal("open", session="s", **members)["message"]
    return message.split("the choices are ")[1].split(", ")


def stored(daemon, table, order):
    """Of the only session."""
    return b"".join(part for part, in sql(daemon, f"SELECT bytes FROM {table} ORDER BY {order}"))


def session_seeds(daemon, wire, opening, fields):
    """Yields (fuzzer, seed) for one combination of settings."""
    if not wire.exchange(opening)["ok"]:
        return
    asks = [*trials("s"), *(request("update", session="s", x=X, want=[f]) for f in fields)]
    if b"baseline" in opening:
        asks += [request("update", session="s", x=[t % 3, t % 5, t // 30 * 50 + t % 2])
                 for t in range(40)]
    taken = [ask for ask in asks if wire.exchange(ask)["ok"]]
    snapshot, journal = stored(daemon, "snapshots", "start"), stored(daemon, "journal", "revision")
    yield "snapshots", struct.pack("<I", len(snapshot)) + snapshot + journal
    exported = wire.ask("export", session="s")["bytes"]
    taken += [ask for ask in rewrites("s", exported) if wire.exchange(ask)["ok"]]
    yield "requests", b"".join([opening, *taken])
    for each in (exported, stored(daemon, "snapshots", "start")):
        yield "snapshots", struct.pack("<I", len(each)) + each
    wire.ask("delete", session="s")


def large_seeds():
    """For the back ends that small sessions do not use. The sizes are those in harness.c."""
    rng = np.random.default_rng(1)
    for learner, n in [("kt", 42), ("hedge", 42), ("pca", 42), ("pca", 192)]:
        rows = (rng.normal(size=(12, n)) / np.arange(1, n + 1) / 4).astype(np.float32)
        if learner == "kt":
            rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        yield "requests", b"".join([
            request("open", session="s", learner=learner, n=n, seed=1, want=[]),
            *(binary_request("update", "x", row, session="s") for row in rows[:5]),
            binary_request("update", "x", rows[5:], session="s", rows=7),
            request("predict", session="s", want=["components"], binary=True)])


def format_1_seeds(folder):
    old = Daemon(folder)
    unpack_format_1(old.state_dir)
    for generation, snapshot in sql(old, "SELECT generation, bytes FROM snapshots"):
        entries = sql(old, "SELECT bytes FROM journal WHERE generation = ? ORDER BY t", generation)
        yield "snapshots", b"".join([struct.pack("<I", len(snapshot)), snapshot, *sum(entries, ())])


def all_seeds(daemon, wire):
    yield from format_1_seeds(daemon.folder / "old")
    yield from large_seeds()
    learners, fields = choices(wire, learner="?"), choices(wire, want=["?"])
    for learner, space, settings in itertools.product(learners, SPACES, SETTINGS):
        opening = request("open", session="s", learner=learner, space=space, n=3, seed=1,
                          **settings)
        yield from session_seeds(daemon, wire, opening, fields)

    wire.ask("open", session="s", learner="kt", n=3, seed=1)
    others = [request("import", wire.ask("export", session="s")["bytes"], session="s"),
              *(request(op, session="s") for op in ["predict", "stats", "export", "delete"]),
              request("list", after="a", limit=2), request("ping", id=1)]
    yield "requests", b"".join(others)
    auth = request("auth", token="sixteen letters!")
    for ask in [*trials("s"), *others, b"\r\n \n", b"POST / HTTP/1.1\r\n", b'{"id":"\\"[{,"}']:
        yield from [("framing", b"\x00" + ask + ask), ("framing", b"\x0d" + auth + ask)]
    yield from (("framing", b"\xff" + blank * 4060 + auth) for blank in [b" ", b"\n"])


def main(folder):
    words = {"1e100", "1e-300", "1e999", "9007199254740993", "\\u0000", "c128"}
    with tempfile.TemporaryDirectory() as scratch, Daemon(scratch) as daemon:
        for fuzzer, seed in all_seeds(daemon, daemon.connect()):
            path = folder / "corpus" / fuzzer / hashlib.sha1(seed).hexdigest()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(seed)
            words.update(word.decode() for word in re.findall(rb'"[a-z_-]+":?', seed))
    (folder / "words").write_text("".join(json.dumps(word) + "\n" for word in sorted(words)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
