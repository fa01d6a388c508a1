"""Endless scripts of blocks and of the ops that change a session without a plain trial. Their state
has no closed form, so each is played on an undisturbed twin daemon as well."""
import itertools

import numpy as np
import pytest

from support.wire import request


def blocks(rng, twin):
    settings = {"learner": "pca", "n": 6, "k": 2, "half_life": 300, "seed": 1, "want": []}
    twin.ask("open", session="other", **settings)
    twin.ask("update", session="other", rows=30, x=rng.normal(size=(30, 6)))
    other = twin.ask("export", session="other")["bytes"]
    yield "open", settings
    for step in itertools.count(1):
        rows = int(rng.integers(1, 40))
        yield "update", {"rows": rows, "x": rng.normal(size=(rows, 6)), "cursor": str(step)}
        if step % 7 == 0:
            yield "merge", {"attachment": other}
            yield "compare", {"attachment": other}
        if step % 30 == 0:
            yield "import", {"attachment": other, "replace": True}


def monitor(rng, _):
    yield "open", {"learner": "monitor", "features": list("abc"), "baseline": 60, "seed": 1}
    while True:
        for step in range(100):
            row = list(rng.normal() + rng.normal(size=3) / 5 + [0, 9 * (step > 85), 0])
            yield "update", {"x": [None, *row[1:]] if step % 17 == 16 else row}
        yield "rebaseline", {}


def blend(rng, _):
    experts = ["a", "b", "c"]
    yield "open", {"learner": "blend", "features": list(experts), "seed": 1}
    for step in itertools.count():
        yield "forecast", {"key": str(step), "x": dict(zip(experts, rng.normal(size=3)))}
        if step >= 5:
            yield "observe", {"key": str(step - 5), "y": None if step % 11 == 0 else rng.normal()}
        if step % 10 == 9:
            experts.append(f"from {step}")
            yield "amend", {"add": experts[-1:], "retire": [experts.pop(1)]}


SCRIPTS = [blocks, monitor, blend]


def leaves(value, path=""):
    """Flattens a reply, less what two daemons draw at random."""
    if not isinstance(value, (dict, list)):
        return {path: value}
    members = value.items() if isinstance(value, dict) else enumerate(value)
    return {leaf: number for key, member in members if key != "instance"
            for leaf, number in leaves(member, f"{path}/{key}").items()}


def to_round_off(reply):
    return pytest.approx(leaves(reply), rel=1e-6, abs=1e-8)


class Play:
    """One script, one request at a time. The twin gets each request that was acknowledged."""

    def __init__(self, script, twin):
        self.name, self.twin, self.steps_done = script.__name__, twin, 0
        self.steps = script(np.random.default_rng(1), twin)
        self.due = None

    def step(self, wire):
        if not self.due:
            op, members = next(self.steps)
            self.due = request(op, session=self.name, **members)
        reply = wire.exchange(self.due)
        assert leaves(reply) == to_round_off(self.pass_to_twin())

    def pass_to_twin(self):
        reply = self.twin.exchange(self.due)
        assert reply["ok"], reply
        self.due, self.steps_done = None, self.steps_done + 1
        return reply

    def state_on(self, wire):
        listed = [entry for entry in wire.ask("list")["sessions"] if entry["session"] == self.name]
        return listed and [listed, wire.ask("stats", session=self.name)]

    def resume(self, wire):
        """A request that got no reply must have happened wholly, or not at all."""
        state = leaves(self.state_on(wire))
        if self.due and state != to_round_off(self.state_on(self.twin)):
            self.pass_to_twin()
        assert state == to_round_off(self.state_on(self.twin))
        return self
