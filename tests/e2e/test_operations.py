"""Each op, the forms of a trial, and the order of replies."""
import socket

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.schemas import validated
from support.wire import array_in, binary_request, request


@pytest.fixture(params=[(), ("--ephemeral",)], ids=["stored", "ephemeral"])
def either_wire(request, start_daemon):
    with start_daemon(*request.param).connect() as connection:
        yield connection


def test_open_resumes_from_its_own_config(wire):
    created = wire.ask("open", session="s", learner="pca", features=["α", "b", "c"], k=2,
                       half_life=10.5, want=["eigenvalues", "distance"])
    assert created["created"] and 0 <= created["config"]["seed"] < 2 ** 53
    wire.ask("update", session="s", x=[1, 2, 3])
    for settings in ({}, created["config"], {"want": []}):
        resumed = validated(wire.ask("open", session="s", **settings))
        assert (resumed["created"], resumed["t"]) == (False, 1)
        assert resumed["config"] == created["config"]


def test_want_sets_the_default_only_at_creation(wire):
    def fields(op, **members):
        return wire.ask(op, session="s", **members).keys() & {"density", "direction", "distance"}

    assert fields("open", learner="hedge", n=2, center=True, want=["direction", "distance"]) == {
        "direction"}
    assert fields("update", x=[1, 0], want=["density"]) == {"density"}
    assert fields("open", want=[]) == set()
    assert fields("update", x=[1, 0]) == {"direction", "distance"}
    assert fields("predict") == {"direction"}
    assert fields("score", x=[1, 0]) == set()
    assert "density" in wire.ask("open", session="64", learner="kt", n=64)
    assert "direction" in wire.ask("open", session="65", learner="kt", n=65)


def test_every_form_of_x_is_the_same_trial(wire):
    wire.ask("open", session="s", learner="kt", space="complex", features=["re", "binary", "im"])
    wire.ask("update", session="s", x=np.array([1, 2j, 3 - 1j]))
    x = np.array([0.0, 2.0, 0.0])
    forms = [request("score", session="s", **trial) for trial in (
        {"x": x}, {"x": x + 0j}, {"x": {"im": 0, "re": 0, "binary": 2}}, {"outcome": 1},
        {"outcome": 1.0}, {"outcome": "binary"}, {"x": [0, 10 ** 20, 0]})]
    forms += [binary_request("score", "x", x.astype(kind), session="s") for kind in "fdD"]
    values, vectors = np.linalg.eigh(array_in(wire.ask("predict", session="s"), "density"))
    assert_allclose([reply["loss"] for reply in wire.pipeline(forms)],
                    -np.abs(vectors[1]) ** 2 @ np.log(values), rtol=1e-12)


@pytest.mark.parametrize("space", ["real", "complex"])
def test_binary_replies_hold_what_text_ones_do(wire, rng, space):
    want = ["density", "direction", "eigenvalues", "components", "subspace"]
    wire.ask("open", session="s", learner="pca", n=5, k=2, space=space, want=want)
    for _ in range(8):
        root = rng.normal(size=(5, 5)) + (1j * rng.normal(size=(5, 5)) if space != "real" else 0)
        trial = ("x", root[0]) if space == "real" else ("loss", root @ root.conj().T)
        sent = binary_request("update", *trial, session="s", binary=True)
        binary = validated(wire.exchange(sent))
        text = validated(wire.ask("predict", session="s"))
        for field in [*want, "variances"]:
            assert_allclose(array_in(binary, field), array_in(text, field), atol=1e-12)


def test_a_line_too_long_for_the_loop_keeps_its_place(wire, rng):
    wire.ask("open", session="s", learner="hedge", space="classical", n=20000, want=[])
    losses = rng.random((6, 20000))
    replies = wire.pipeline([
        request("update", session="s", loss=loss, t=t) if t % 2 else
        binary_request("update", "loss", loss, session="s", t=t)
        for t, loss in enumerate(losses, 1)])
    assert_allclose([reply["best_loss"] for reply in replies], losses.cumsum(0).min(1))


def test_list_pages_in_byte_order(either_wire):
    names = ["b", "B", "é", "a b", "'; DROP TABLE sessions; --", "../x", "10", "9", "😀" * 32]
    either_wire.pipeline([request("open", session=name, learner="kt", n=2) for name in names])
    listed, paging = [], {}
    while paging.get("after", "") is not None:
        page = validated(either_wire.ask("list", limit=4, **paging))
        listed += [entry["session"] for entry in page["sessions"]]
        paging = {"after": page["next"]}
    assert listed == sorted(names, key=str.encode)
    assert either_wire.ask("list", limit=len(names))["next"] is None


def test_pipelined_requests_see_what_came_before_and_no_more(either_wire):
    script = [
        request("open", session="s", learner="kt", n=2), request("list"),
        request("update", session="s", outcome=0), request("list"),
        request("delete", session="s"), request("predict", session="s"), request("list"),
        request("open", session="s", learner="hedge", n=3), request("list"),
        request("delete", session="s")]
    replies = either_wire.pipeline(script * 20, must_succeed=False)
    assert [reply["ok"] for reply in replies] == [i != 5 for i in range(10)] * 20
    assert [[(entry["n"], entry["t"]) for entry in reply["sessions"]]
            for reply in replies if "sessions" in reply] == [[(2, 0)], [(2, 1)], [], [(3, 0)]] * 20


def test_replies_keep_request_order_after_a_half_close(either_wire, rng):
    wire = either_wire
    wire.ask("open", session="slow", learner="hedge", n=150, want=[])
    wire.ask("open", session="quick", learner="kt", n=2, want=[])
    lines = [request("update", id=i, session="quick", outcome=0) if i % 3 else
             request("update", id=str(i), session="slow", x=rng.normal(size=150))
             for i in range(90)]
    wire.send(b"\n \r\n" + b"\r\n\n".join(line.rstrip() for line in lines))
    wire.socket.shutdown(socket.SHUT_WR)
    assert [wire.receive()["id"] for _ in lines] == [i if i % 3 else str(i) for i in range(90)]
    assert wire.is_closed_by_peer()


def test_history_is_bounded_and_true(wire, rng):
    wire.ask("open", session="s", learner="kt", n=3, want=[])
    rows = rng.normal(size=(999, 3))
    replies = wire.pipeline([request("update", session="s", x=x) for x in rows])
    history = validated(wire.ask("stats", session="s"))["history"]
    assert 60 < len(history["t"]) <= 129 and history["t"][-1] == 999
    for name in ("regret", "bound"):
        assert history[name] == [replies[t - 1][name] for t in history["t"]]


@pytest.mark.parametrize("line", [
    b'{"op":"update","attachment":-1}', b'{"op":"update","attachment":"8"}',
    b'{"op":"update","attachment":8', b'{"op":"import","attachment":1000000000000}',
    b'{"op":"update","attachment":8' + b" " * 4096 + b"}",
    b'{"op":"update","attachment":8' + b" " * 100000 + b"}"], ids=range(6))
def test_lost_framing_ends_the_connection_after_the_replies_due(daemon, wire, line):
    wire.send(request("open", session="s", learner="kt", n=2) + line + b"\n"
              + request("delete", session="s"))
    assert [wire.receive()["ok"], wire.receive()["ok"]] == [True, False]
    assert wire.is_closed_by_peer()
    with daemon.connect() as other:
        assert other.ask("predict", session="s")["t"] == 0


def test_input_that_ends_inside_an_attachment_is_refused(wire):
    wire.send(binary_request("update", "x", np.ones(2), session="s")[:-3])
    wire.socket.shutdown(socket.SHUT_WR)
    assert "13 of the attachment's 16 bytes" in wire.receive()["error"]["message"]
    assert wire.is_closed_by_peer()
