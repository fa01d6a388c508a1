"""A blend on the wire: keys that wait, experts that come and go, and the memory that they take."""
import numpy as np
import pytest

from support.schemas import REQUEST, validated
from support.wire import binary_request, request

OPEN = dict(session="s", learner="blend", features=["north", "south", "east"])


def ask(wire, op, **members):
    REQUEST.validate({"op": op, "session": "s", **members})
    return validated(wire.ask(op, session="s", **members))


def test_a_forecast_waits_across_a_kill_and_is_charged_once(daemon, wire):
    assert validated(wire.ask("open", **OPEN))["config"]["space"] == "classical"
    issued = ask(wire, "forecast", key="monday", x={"south": 14, "north": 10})
    assert (issued["t"], issued["forecast"], issued["ignored"]) == (0, 12, [])
    ask(wire, "forecast", key="tuesday", x=[1, 2, 3])
    daemon.kill()
    with daemon.start().connect() as again:
        assert ask(again, "stats")["pending"] == 2
        same = binary_request("forecast", "x", np.float32([10, 14, np.nan]), session="s",
                              key="monday")
        assert again.exchange(same) == issued
        assert again.refusal("forecast", session="s", key="monday", x=[1, 2, 3])["t"] == 0
        assert ask(again, "observe", key="monday", y=15, cursor="line 2")["loss"] == 9
        assert "loss" not in ask(again, "observe", key="tuesday", y=None)
    daemon.kill()
    with daemon.start().connect() as again:
        for key in ("monday", "tuesday"):
            assert again.refusal("observe", session="s", key=key, y=15)["code"] == "not_found"
        stats = ask(again, "stats")
    assert [stats[name] for name in ("t", "pending", "mean_loss", "cursor")] == [1, 0, 9, "line 2"]
    assert [(one["name"], one["trials"], one["loss"], one["blend_loss"])
            for one in stats["experts"]] == [("north", 1, 25, 9), ("south", 1, 1, 9),
                                             ("east", 0, 0, 0)]


def test_a_few_lucky_trials_do_not_make_the_best_expert(wire):
    wire.ask("open", **OPEN)
    assert ask(wire, "stats")["best_expert"] is None
    wire.pipeline([request("update", session="s", x=[2, 1, None], y=0)] * 10)
    best = []
    for _ in range(10):
        ask(wire, "update", x=[2, 1, 0], y=0)
        best.append(ask(wire, "stats")["best_expert"])
    assert best == [1] * 9 + [2]


@pytest.mark.parametrize("binary", [False, True])
def test_a_wild_expert_is_named(wire, rng, binary):
    wire.ask("open", **OPEN)
    wire.pipeline([request("update", session="s", x=x, y=0) for x in rng.normal(size=(100, 3))])
    reply = ask(wire, "score", x=[0, 1e9, 1], binary=binary)
    assert reply["ignored"] == ["south"] and "bytes" not in reply


def test_an_amendment_is_stored_and_may_be_sent_again(daemon, wire):
    before = wire.ask("open", **OPEN)
    ask(wire, "forecast", key="early", x=[1, 2, 6])
    ask(wire, "amend", add=["passing"])
    amendment = dict(add=["west"], retire=["passing", "north"])
    after = ask(wire, "amend", **amendment)
    assert after["config"]["features"] == ["south", "east", "west"]
    assert after["instance"] != before["instance"]
    daemon.kill()
    with daemon.start().connect() as again:
        assert ask(again, "amend", **amendment) == after
        assert again.ask("list")["sessions"][0]["n"] == 3
        again.ask("import", session="copy", attachment=again.ask("export", session="s")["bytes"])
        for session in ("s", "copy"):
            for features in (OPEN["features"], after["config"]["features"]):
                opened = again.ask("open", session=session, learner="blend", features=features)
                assert opened["config"] == after["config"]
            assert again.ask("observe", session=session, key="early", y=0)["loss"] == 9
        assert again.refusal("open", session="s", features=["a", "b", "c"])["code"] == "conflict"
        assert again.refusal("score", session="s", x=[1, 2, 3], instance=before["instance"])[
            "instance"] == after["instance"]


def test_requests_behind_an_amendment_find_the_new_experts(wire):
    wire.ask("open", **OPEN)
    names = [f"model {i}" for i in range(3000)]
    replies = wire.pipeline([request("amend", session="s", add=names, retire=[]),
                             request("update", session="s", x={"model 7": 5}, y=5),
                             request("open", **OPEN)])
    assert replies[1]["forecast"] == 5 and len(replies[2]["weights"]) == 3003


def test_refusals_name_their_cause_and_change_nothing(wire):
    wire.ask("open", **OPEN)
    wire.ask("open", session="unnamed", learner="blend", n=2)
    wire.ask("open", session="eg", learner="eg", space="classical", features=["a", "b"])
    before = wire.ask("export", session="s")["bytes"]
    for op, members, words in [
        ("amend", {"retire": ["nrth"]}, '"nrth"'),
        ("amend", {"add": ["a"], "retire": ["a"]}, "both"),
        ("amend", {"add": ["a", "a"]}, 'add names "a" twice'),
        ("amend", {"add": "a"}, "add must be an array"),
        ("amend", {"retire": OPEN["features"]}, "at least one"),
        ("amend", {"session": "unnamed", "add": ["a"]}, "without features"),
        ("amend", {"session": "eg", "add": ["c"]}, "blend"),
        ("forecast", {"session": "eg", "key": "k", "x": [1, 2]}, "blend"),
        ("forecast", {"x": [1, 2, 3]}, "needs key"),
        ("forecast", {"key": "k"}, "needs x"),
        ("forecast", {"key": "k", "x": [1, 2]}, "n = 3"),
        ("forecast", {"key": "k", "x": {"west": 1}}, '"west"'),
        ("forecast", {"key": "k", "x": {"re": [1, 2, 3], "im": [0, 0, 1]}}, "complex"),
        ("observe", {"key": "k"}, "needs y"),
        ("update", {"x": [1, 2, 3], "y": None}, "y must be a number"),
        ("update", {"session": "eg", "x": {"a": 1}, "y": 1}, 'lacks "b"'),
        ("open", {"session": "new", "learner": "blend", "n": 2, "space": "real"}, "space"),
    ]:
        error = wire.refusal(op, **{"session": "s", **members})
        assert error["code"] == "bad_request" and words in error["message"], error
    assert wire.ask("export", session="s")["bytes"] == before


@pytest.mark.parametrize("flags", [[], ["--ephemeral"]])
def test_waiting_keys_count_against_the_memory_limit(start_daemon, flags):
    daemon, x = start_daemon("--max-memory", "8M", *flags), np.ones(500)
    with daemon.connect() as wire:
        empty = wire.ask("open", session="s", learner="blend", n=500, want=[])
        replies = wire.pipeline([binary_request("forecast", "x", x, session="s", key=str(i))
                                 for i in range(2000)], must_succeed=False)
        stats = ask(wire, "stats")
        assert replies[-1]["error"]["code"] == "too_large", replies[-1]
        assert stats["pending"] == sum(reply["ok"] for reply in replies) > 300
        assert stats["pending"] * x.nbytes < stats["memory"] < 6 << 20
    if not flags:
        daemon.kill()
        daemon.start()
    with daemon.connect() as wire:
        wire.pipeline([request("observe", session="s", key=str(i), y=1, instance=empty["instance"])
                       for i in range(100)])
        ask(wire, "forecast", key="room again", x=list(x))


@pytest.mark.plain
def test_an_export_can_be_imported_however_large_its_keys_make_it(start_daemon):
    x = np.r_[1, np.full(99_999, np.nan)]
    with start_daemon("--ephemeral", "--max-dimension", 2).connect() as wire:
        wire.ask("open", session="s", learner="blend", n=len(x), want=[])
        wire.pipeline([binary_request("forecast", "x", x, session="s", key=str(i))
                       for i in range(200)])
        wire.send_in_background([request("import", ask(wire, "export")["bytes"], session="copy")])
        assert "error" not in wire.receive()
        assert wire.ask("observe", session="copy", key="199", y=3)["loss"] == 4
