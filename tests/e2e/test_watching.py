"""A monitor on the wire: its verdicts, its episodes, and what the daemon says of them."""
import re

import numpy as np
import pytest

from support.disk import FaultyDisk
from support.schemas import validated
from support.wire import array_in, binary_request, request

FEATURES = ["volts", 'bar "2"', "heat"]
FAULTY = [0, 50, 0]
FAULT = [request("update", session="s", x=[i % 3 - 1, 50 + i % 2, i % 2]) for i in range(30)]


def feed(wire, rows, session="s", **members):
    return [validated(reply) for reply in wire.pipeline(
        [binary_request("update", "x", row, session=session, **members) for row in rows])]


def start(wire, rng, session="s", **settings):
    """Leaves it past its baseline, at t = 120."""
    validated(wire.ask("open", session=session, learner="monitor", baseline=100, false_alarms=1e-3,
                       **(settings or {"n": 3})))
    return feed(wire, rng.normal(size=(120, 3)), session)


@pytest.mark.parametrize("settings, suspect", [({"features": FEATURES}, FEATURES[1]), ({}, 1)])
def test_every_trial_gets_a_verdict_whatever_is_wanted(wire, rng, settings, suspect):
    first, *_, healthy = start(wire, rng, **settings)
    assert [first[name] for name in ("state", "surprise", "threshold", "suspects", "loss")] == [
        "learning", None, None, [], 0]
    assert (healthy["state"], healthy["suspects"], healthy["regret"]) == ("normal", [], None)
    feed(wire, rng.normal(size=(30, 3)) + FAULTY)
    scored = validated(wire.ask("score", session="s", x=[None, 50, 0], want=["blame"], binary=True))
    assert scored["state"] == "alarm" and scored["suspects"][0] == suspect
    assert len(scored["bytes"]) == 24 and np.nanargmax(array_in(scored, "blame")) == 1
    assert wire.ask("predict", session="s")["state"] == "alarm"


def test_episodes_are_in_stats_and_in_the_log_once_each(daemon, wire, rng):
    start(wire, rng, features=FEATURES, adapt=False)
    rows = rng.normal(size=(400, 3))
    rows[:30] += FAULTY
    rows[-30:] += FAULTY
    alarmed = [reply["t"] for reply in feed(wire, rows) if reply["state"] == "alarm"]
    stats = validated(wire.ask("stats", session="s"))
    ended, going = stats["alarms"]
    assert ended["start"] > 120 and going["start"] > 490 and going["end"] is None
    assert alarmed == [*range(ended["start"], ended["end"] + 1), *range(going["start"], 521)]
    assert max(stats["surprises"]["surprise"]) == max(ended["peak"], going["peak"])

    assert validated(wire.ask("rebaseline", session="s"))["state"] == "learning"
    assert re.findall(r'session s: alarm (\w+, trials? [\d to]+).*\["bar \\"2', daemon.log) == [
        f"started, trial {ended['start']}", f"ended, trials {ended['start']} to {ended['end']}",
        f"started, trial {going['start']}", f"ended, trials {going['start']} to 520"]
    daemon.kill()
    with daemon.start().connect() as again:
        after = again.ask("stats", session="s")
    assert (after["t"], after["state"], after["instance"]) == (520, "learning", stats["instance"])
    assert after["alarms"] == [ended, {**going, "end": 520}] and ": alarm" not in daemon.log


def test_an_alarm_that_was_not_stored_is_not_logged(make_daemon, rng):
    daemon = make_daemon()
    disk = FaultyDisk(daemon)
    with daemon.start().connect() as wire:
        start(wire, rng)
        with disk.fault("fail-write"):
            assert not any(reply["ok"] for reply in wire.pipeline(FAULT, must_succeed=False))
        assert ": alarm" not in daemon.log
        wire.pipeline(FAULT)
        assert ": alarm" in daemon.log


@pytest.mark.parametrize("flags", [[], ["--ephemeral"]])
def test_list_gives_each_monitors_state(start_daemon, rng, flags):
    with start_daemon(*flags).connect() as wire:
        wire.ask("open", session="kt", learner="kt", n=2)
        wire.ask("open", session="learning", learner="monitor", n=1)
        for name in ("s", "normal"):
            start(wire, rng, name)
        wire.pipeline(FAULT)
        listed = validated(wire.ask("list"))["sessions"]
        assert [entry.get("state") for entry in listed] == [None, "learning", "normal", "alarm"]
        assert "monitor" in wire.refusal("rebaseline", session="kt")["message"]
