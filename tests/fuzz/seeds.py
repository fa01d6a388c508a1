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
from support.wire import binary_request, request

SPACES = ["real", "complex", "classical"]
SETTINGS = [{}, {"k": 2}, {"eta": 0.5}, {"horizon": 9}, {"budget": 3}, {"half_life": 4},
            {"center": True}, {"center": False}, {"features": ["a", "b", "c"]}]
X = np.array([0.6, 0, 0.8])


def trials(name):
    for label in ({}, {"y": 1}):
        for trial in ({"x": X}, {"x": X[::-1] * 1j}, {"x": {"a": 0, "b": 1, "c": 0}},
                      {"x": [0.5, None, 1]}, {"outcome": 1}, {"outcome": "c"}, {"loss": X},
                      {"loss": np.outer(X, X)}, {"matrix": np.outer(X, X)}):
            yield request("update", session=name, **trial, **label)
        yield binary_request("update", "x", np.float32(X / 2), session=name, binary=True, **label)
        yield request("score", session=name, x=X, id="i", **label)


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
    taken = [ask for ask in asks if wire.exchange(ask)["ok"]]
    yield "requests", b"".join([opening, *taken])
    snapshot, journal = stored(daemon, "snapshots", "start"), stored(daemon, "journal", "t")
    exported = wire.ask("export", session="s")["bytes"]
    yield "snapshots", struct.pack("<I", len(snapshot)) + snapshot + journal
    yield "snapshots", struct.pack("<I", len(exported)) + exported
    wire.ask("delete", session="s")


def all_seeds(daemon, wire):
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
