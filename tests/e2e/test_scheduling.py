"""Many clients send at random through windows so small that calls are for ever being throttled,
withdrawn and starved, and sessions evicted. Every reply must be the one that a model predicts."""
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.web import Web
from support.wire import binary_request, request

CLIENTS, REQUESTS = 8, 400
DIMENSIONS = [2, 5, 20, 40, 70]


class Script:
    """One client's requests, each with what its reply must hold. kt on outcomes only counts."""

    def __init__(self, prefix, rng):
        self.prefix, self.rng = prefix, rng
        self.counts = {}
        moves = [self.open, self.update, self.wrong_t, self.predict, self.delete, self.list,
                 self.shared, self.nonsense]
        self.steps = [move(f"{prefix}{rng.randrange(6)}")
                      for move in rng.choices(moves, [4, 12, 1, 4, 0.7, 0.2, 3, 1], k=REQUESTS)]

    def state(self, name):
        if name not in self.counts:
            return {"code": "not_found"}
        return {"t": sum(self.counts[name]), "counts": list(self.counts[name])}

    def open(self, name):
        created = name not in self.counts
        n = len(self.counts.setdefault(name, [0] * self.rng.choice(DIMENSIONS)))
        return (request("open", session=name, learner="kt", n=n, want=[]),
                {**self.state(name), "created": created})

    def update(self, name):
        counts = self.counts.get(name, [0, 0])
        outcome = self.rng.randrange(len(counts))
        counts[outcome] += 1
        members = {"session": name, "t": sum(counts), "binary": True,
                   "want": self.rng.choice([[], ["density"]])}
        x = np.eye(len(counts))[outcome]
        return self.rng.choice([request("update", outcome=outcome, **members),
                                binary_request("update", "x", x, **members)]), self.state(name)

    def wrong_t(self, name):
        return (request("update", session=name, outcome=0, t=10**6),
                {"code": "conflict", **self.state(name)})

    def predict(self, name):
        as_text = len(self.counts.get(name, [])) <= 20
        return (request("predict", session=name, want=["density"], binary=not as_text),
                self.state(name))

    def delete(self, name):
        existed = self.counts.pop(name, None)
        return request("delete", session=name), {} if existed else self.state(name)

    def list(self, _):
        return (request("list", after=self.prefix, limit=6),
                {"own": {name: sum(counts) for name, counts in self.counts.items()}})

    def shared(self, _):
        return request("update", session="shared", outcome=0, want=["density"]), {"shared": True}

    def nonsense(self, _):
        return b"{" + b"?" * self.rng.choice([1, 1, 1, 70_000]) + b"\n", {"code": "bad_json"}

    def check(self, reply, expected):
        error = reply.get("error", {})
        assert error.get("code") == expected.get("code") or (
            error.get("code") == "overloaded" and expected.get("code") == "bad_json"), reply
        for member in ("t", "created"):
            assert member not in expected or {**reply, **error}[member] == expected[member]
        if "density" in reply and "counts" in expected:
            density = np.frombuffer(reply["bytes"]) if "bytes" in reply else reply["density"]
            weights = np.add(expected["counts"], 0.5)
            assert np.allclose(np.ravel(density), np.diag(weights / weights.sum()).ravel())
        if "own" in expected:
            assert expected["own"] == {entry["session"]: entry["t"] for entry in reply["sessions"]
                                       if entry["session"].startswith(self.prefix)}


def play(daemon, prefix, seed, replies_to_read):
    """Returns the numbers that its trials got in the shared session."""
    script, numbers = Script(prefix, random.Random(seed)), []
    with daemon.connect() as wire:
        wire.send_in_background([request("ping"), *(ask for ask, _ in script.steps)])
        assert wire.receive()["ok"]
        for _, expected in script.steps[:replies_to_read]:
            if script.rng.random() < 0.01:
                time.sleep(0.02)
            reply = wire.receive()
            script.check(reply, expected)
            if "shared" in expected:
                numbers.append(reply["t"])
        wire.socket.shutdown(socket.SHUT_RDWR)
    assert numbers == sorted(numbers)
    return numbers


@pytest.fixture
def largest_session(wire):
    wire.ask("open", session="s", learner="kt", n=max(DIMENSIONS), want=[])
    return wire.ask("stats", session="s")["memory"]


@pytest.mark.parametrize("room, flags", [(2, ["--threads", 1]), (4, ["--threads", 4]),
                                         (40, ["--ephemeral"])])
def test_every_reply_matches_the_model(start_daemon, largest_session, room, flags):
    daemon = start_daemon("--max-memory", room * largest_session, "--http-port", 0, *flags)
    with daemon.connect() as wire, ThreadPoolExecutor(CLIENTS) as pool:
        wire.ask("open", session="shared", learner="kt", n=10)
        # Two of the clients leave early, with requests in flight.
        lengths = [REQUESTS // 10, REQUESTS // 3] + [REQUESTS] * (CLIENTS - 2)
        games = [pool.submit(play, daemon, f"client{i}-", 100 * room + i, length)
                 for i, length in enumerate(lengths)]
        numbers = [t for game in games for t in game.result()]
        assert len(set(numbers)) == len(numbers) > 0
        assert wire.ask("predict", session="shared")["t"] >= max(numbers)
    if "--ephemeral" not in flags:
        Web(daemon).wait_until_nothing_is_held()
        assert Web(daemon).metrics()["matlunch_evictions_total"] > 100
