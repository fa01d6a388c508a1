"""Blocks of rows on the wire: their forms, their refusals, their limits and their storage."""
import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.disk import sql
from support.schemas import REQUEST, validated
from support.wire import array_in, binary_request, request

NAMES = ["a", "b", "c"]


def by_name(row):
    return dict(reversed(list(zip(NAMES, row))))


def block(op, rows, **members):
    return binary_request(op, "x", rows, session="s", rows=len(rows), **members)


@pytest.mark.parametrize("space", ["real", "complex"])
def test_every_form_of_a_block_gives_the_same_sum(wire, rng, space):
    rows = rng.integers(1, 9, (4, 3)).astype(float)
    forms = [request("update", session="s", rows=4, x=x)
             for x in (rows, [by_name(row) for row in rows], [rows[0], *map(by_name, rows[1:])])]
    forms += [block("update", rows), block("update", np.float32(rows))]
    sent = [rows] * len(forms)
    if space == "complex":
        turned = np.r_[rows[:2], rows[2:] * [1, 1j, -1j]]
        forms += [request("update", session="s", rows=4, x=turned), block("update", turned),
                  request("update", session="s", rows=4,
                          x=[by_name(rows[0]), rows[1], *turned[2:]])]
        sent += [turned] * 3
    for form, x in zip(forms, sent):
        wire.ask("open", session="s", learner="kt", space=space, features=NAMES)
        reply, units = validated(wire.exchange(form)), x / np.linalg.norm(x, axis=1)[:, None]
        assert reply["t"] == 4 and reply["loss"] == pytest.approx(4 * np.log(3))
        assert_allclose(array_in(reply, "density"), (units.T @ units.conj() + np.eye(3) / 2) / 5.5,
                        atol=1e-12)
        wire.ask("delete", session="s")


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("count", [1, 5])
def test_fields_of_a_trial_have_one_entry_for_each_row(wire, rng, binary, count):
    wire.ask("open", session="s", learner="pca", n=3)
    rows, want = rng.normal(size=(count, 3)), ["losses", "distance", "contributions"]
    early = validated(wire.exchange(block("score", rows, want=want, binary=binary)))
    assert array_in(early, "contributions").shape == (count, 3)
    assert np.isnan(array_in(early, "distance")).tolist() == [True] * count

    wire.exchange(block("update", rng.normal(size=(50, 3))))
    reply = validated(wire.exchange(block("score", rows, want=want, binary=binary)))
    singly = [wire.ask("score", session="s", x=x, want=want[1:]) for x in rows]
    for name in want[1:]:
        assert_allclose(array_in(reply, name), [one[name] for one in singly])
    assert array_in(reply, "losses").sum() == pytest.approx(reply["loss"])


def test_a_refusal_names_the_row_and_nothing_is_learned(wire, rng):
    wire.ask("open", session="s", learner="pca", features=NAMES)
    wire.ask("open", session="eg", learner="eg", n=3)
    wire.exchange(block("update", rng.normal(size=(50, 3))))
    before, good = wire.ask("export", session="s")["bytes"], [1, 0, 0]
    for members, code, row, words in [
        ({"x": [good, [0, 1e9, 0]]}, "outlier", 1, '"b"'),
        ({"x": [good, [0, None, 0]]}, "bad_request", 1, "row 1"),
        ({"x": [good, [0, "1", 0]]}, "bad_request", 1, "not a number"),
        ({"x": [good, [0, 1]]}, "bad_request", 1, "3 numbers"),
        ({"x": [by_name(good), [0, 1]]}, "bad_request", 1, "2 entries"),
        ({"x": [{"a": 1}, good]}, "bad_request", 0, 'lacks "b"'),
        ({"x": [good, {"d": 1}]}, "bad_request", 1, '"d"'),
        ({"x": [good, {"binary": "f64"}]}, "bad_request", 1, "row 1"),
        ({"x": [good] * 3}, "bad_request", None, "rows is 2"),
        ({"x": good}, "bad_request", None, "rows is 2"),
        ({"x": [[1, 0]] * 2}, "bad_request", None, "n = 3"),
        ({"x": {"binary": "f64"}, "attachment": bytes(24)}, "bad_request", None, "needs 48"),
        ({"loss": [good] * 2}, "bad_request", None, "rows goes with x"),
        ({"x": [good] * 2, "t": 52}, "conflict", None, "number 51"),
        ({"x": [good] * 2, "session": "eg"}, "bad_request", None, "no blocks"),
    ]:
        reply = wire.exchange(request("update", **{"session": "s", "rows": 2, **members}))
        error = validated(reply)["error"]
        assert (error["code"], error.get("row")) == (code, row) and words in error["message"], error
    assert "give rows" in wire.refusal("update", session="s", x=[by_name(good)])["message"]
    assert wire.ask("export", session="s")["bytes"] == before
    forced = {"op": "update", "session": "s", "rows": 2, "x": [good, {"a": 0, "b": 1e9, "c": 0}],
              "force": True}
    REQUEST.validate(forced)
    assert wire.ask(**forced)["t"] == 52


@pytest.mark.parametrize("flags, count, members, words", [
    (["--max-memory", "16M"], 24_000, {}, "--max-memory"),
    (["--max-memory", "16M"], 100_000, {}, "--max-memory"),
    (["--max-memory", "16M"], 300_000, {}, "--max-memory"),
    ([], 70_000, {"want": ["contributions"]}, '"binary"'),
], ids=["to serve", "to receive", "past all memory", "to answer"])
def test_a_block_that_is_too_large_is_told_the_size_that_fits(start_daemon, rng, flags, count,
                                                              members, words):
    rows = rng.random((count, 20), np.float32)
    with start_daemon(*flags).connect() as wire:
        wire.ask("open", session="s", learner="pca", n=20, want=[])
        reply, = wire.pipeline([block("update", rows, **members)], must_succeed=False)
        error = validated(reply)["error"]
        assert error["code"] == "too_large" and words in error["message"], error
        assert f"{error['rows']} rows" in error["message"] and error["rows"] > 1000
        fitting = block("update", rows[:error["rows"]], binary=True, **members)
        assert wire.pipeline([fitting] * 3)[-1]["t"] == 3 * error["rows"]


def test_a_block_past_the_limit_on_attachments_is_told_the_size_that_fits(wire):
    reply = wire.exchange(b'{"op":"update","session":"s","x":{"binary":"f64"},"rows":1000000,'
                          b'"attachment":8000000000}\n')
    limit = int(reply["error"]["message"].split()[5])
    assert reply["error"]["rows"] == limit // 8000


@pytest.mark.parametrize("count", [20, 2000], ids=["in the journal", "in a snapshot"])
def test_a_block_is_stored_before_its_reply(daemon, wire, rng, count):
    rows = rng.normal(size=(count, 100))
    wire.ask("open", session="s", learner="pca", n=100, want=[])
    learned = wire.exchange(block("update", rows, t=1, cursor="first"))
    assert sql(daemon, "SELECT total(length(bytes)) FROM journal")[0][0] < 1.1 * rows.nbytes
    daemon.kill()
    with daemon.start().connect() as again:
        assert again.exchange(block("update", rows, t=1))["error"]["t"] == count
        found = again.ask("open", session="s", want=["variances"])
    assert (found["cursor"], found["total_loss"]) == ("first", learned["total_loss"])
    assert_allclose(found["variances"], np.linalg.eigvalsh(np.cov(rows.T, bias=True))[-1])
