"""What keeps a writer safe beside refusals, restarts and other writers: cursor, instance and
chained."""
import random
import zipfile

import pytest

from support.daemon import wait_for
from support.disk import FaultyDisk
from support.schemas import validated
from support.stored import ARCHIVE, unpack_format_1
from support.wire import request


def codes(replies):
    return [validated(reply).get("error", {}).get("code") for reply in replies]


def update(session, outcome=0, **members):
    return request("update", session=session, outcome=outcome, want=[], **members)


@pytest.mark.parametrize("trials_after", [0, 400], ids=["in the journal", "in a snapshot"])
@pytest.mark.parametrize("cursor", ["", "line 7\né", "\1" * 128])
def test_the_last_cursor_of_a_learned_trial_is_kept(daemon, wire, cursor, trials_after):
    assert wire.ask("open", session="s", learner="kt", n=2)["cursor"] is None
    replies = wire.pipeline([update("s", cursor="earlier"), update("s", cursor=cursor),
                             update("s", 2, cursor="refused"), update("s", cursor="é" * 65),
                             *[update("s")] * trials_after], must_succeed=False)
    assert codes(replies[:4]) == [None, None, "bad_request", "bad_request"]
    daemon.kill()
    with daemon.start().connect() as again:
        snapshot = again.ask("export", session="s")["bytes"]
        for reply in (again.ask("open", session="s"), again.ask("stats", session="s"),
                      again.ask("import", session="copy", attachment=snapshot)):
            assert validated(reply)["cursor"] == cursor


def test_an_instance_lasts_as_long_as_its_session(daemon, wire):
    settings = dict(session="s", learner="kt", n=2, seed=1)
    first = wire.ask("open", **settings)["instance"]
    wire.pipeline([update("s", instance=first)] * 400)
    daemon.kill()
    with daemon.start().connect() as again:
        assert again.ask("stats", session="s", instance=first)["instance"] == first
        snapshot = again.ask("export", session="s")["bytes"]
        again.ask("delete", session="s", instance=first)
        assert again.refusal("open", instance=first, **settings)["code"] == "conflict"
        second = again.ask("open", **settings)["instance"]
        copy = again.ask("import", session="copy", attachment=snapshot)["instance"]
        assert len({first, second, copy}) == 3

    daemon.kill()
    with daemon.start().connect() as again:
        for op, members in [("delete", {}), ("update", {"x": [1, 0, 0], "t": 9}), ("open", {}),
                            ("score", {"x": [1, 0]}), ("predict", {}), ("stats", {}),
                            ("export", {})]:
            error = again.refusal(op, session="s", instance=first, **members)
            assert (error["code"], error["instance"], error["t"]) == ("conflict", second, 0)


def test_a_session_of_format_1_keeps_one_instance(make_daemon):
    daemon, seen = make_daemon(), set()
    unpack_format_1(daemon.state_dir)
    for trials in (0, 400, 0):
        with daemon.start().connect() as wire:
            seen.add(wire.ask("stats", session="kt-real")["instance"])
            wire.pipeline([update("kt-real")] * trials)
        daemon.kill()
    with daemon.start().connect() as wire, zipfile.ZipFile(ARCHIVE) as archive:
        copy = wire.ask("import", session="copy", attachment=archive.read("kt-real.snapshot"))
    assert len(seen) == 1 and copy["instance"] not in seen


@pytest.mark.parametrize("refused", [
    update("s", 2), update("s", t=9), update("s", instance="another"),
    request("update", x=["?"], session="s"), b'{"op":"update","session":"s","x":[NaN,1]}\n',
], ids=["value", "t", "instance", "malformed", "unreadable"])
@pytest.mark.parametrize("is_pipelined", [True, False])
def test_nothing_chained_is_learned_behind_a_refusal(daemon, wire, refused, is_pipelined):
    wire.ask("open", session="s", learner="kt", n=2)
    chained = update("s", chained=True)
    script = [chained, refused, request("predict", session="s"), *[chained] * 300, update("s"),
              chained]
    replies = (wire.pipeline(script, must_succeed=False) if is_pipelined
               else [wire.exchange(ask) for ask in script])
    assert [reply["ok"] for reply in replies] == [True, False, True, *[False] * 300, True, True]
    assert replies[302]["error"]["code"] == "conflict" and replies[302]["error"]["t"] == 1
    assert replies[-1]["t"] == 3


def test_chains_belong_to_one_connection_and_session(daemon, wire):
    rng, names = random.Random(1), [f"s{i}" for i in range(5)]
    wire.pipeline([request("open", session=name, learner="kt", n=2) for name in names])
    script, wanted, is_broken = [], [], dict.fromkeys(names, False)
    for name in rng.choices(names, k=3000):
        is_bad, is_chained = rng.random() < 0.05, rng.random() < 0.9
        script.append(update(name, 2 * is_bad, chained=is_chained))
        wanted.append("conflict" if is_chained and is_broken[name] else
                      "bad_request" if is_bad else None)
        is_broken[name] = wanted[-1] is not None
    with daemon.connect() as other:
        other.send_in_background([update(name, 2) for name in names] * 100)
        replies = wire.pipeline(script, must_succeed=False)
    assert [reply.get("error", {}).get("code") for reply in replies] == wanted


@pytest.mark.parametrize("is_pipelined", [True, False])
def test_an_unreadable_line_breaks_every_chain_until_its_own_next_update(wire, is_pipelined):
    wire.pipeline([request("open", session=name, learner="kt", n=2) for name in "ab"])
    script = [b'{"op":"update","session":"a","x":[NaN,1]}\n', update("b"),
              update("a", chained=True), update("b", chained=True), update("a"),
              update("a", chained=True)]
    replies = (wire.pipeline(script, must_succeed=False) if is_pipelined
               else [wire.exchange(ask) for ask in script])
    assert [reply["ok"] for reply in replies] == [False, True, False, True, True, True]


def test_a_connection_that_has_too_many_broken_chains_errs_on_the_safe_side(wire):
    wire.pipeline([update(f"absent {i}") for i in range(4097)], must_succeed=False)
    wire.ask("open", session="absent 4096", learner="kt", n=2)
    assert codes([wire.exchange(update("absent 4096", chained=True))]) == ["conflict"]


def test_a_failed_write_breaks_the_chain_and_spares_the_reads_beside_it(make_daemon):
    daemon = make_daemon()
    disk = FaultyDisk(daemon)
    with daemon.start().connect() as wire:
        wire.ask("open", session="s", learner="kt", n=2)
        with disk.fault("fail-write"):
            replies = wire.pipeline([update("s"), request("predict", session="s")] * 300,
                                    must_succeed=False)
        assert codes(replies[::2]) == ["storage"] * 300
        assert [reply.get("t") for reply in replies[1::2]] == [0] * 300
        assert codes([wire.exchange(update("s", chained=True))]) == ["conflict"]
        wait_for(lambda: wire.exchange(update("s"))["ok"], "the store to recover")
