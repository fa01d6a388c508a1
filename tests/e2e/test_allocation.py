"""Each allocation that a request makes is failed in turn. The daemon may give the right reply, a
refusal that is true, or none. It may also stop and say why, having lost nothing."""
import itertools
import json
from contextlib import suppress
from http.client import HTTPException

import numpy as np
import pytest

from support.memory import FaultyMemory
from support.web import Web
from support.wire import binary_request, request

pytestmark = pytest.mark.plain

OPEN = request("open", session="s", learner="kt", features=["a", "b", "c"], seed=1)
UPDATE = request("update", session="s", x=[0.1234567890123456, -0.2345678901234567, 0.5], id="u")

CREATIONS = {
    "open": lambda _: OPEN,
    "import": lambda snapshot: request("import", snapshot, session="s"),
}
USES = {
    "update": UPDATE,
    "named": request("update", session="s", x={"a": 1, "b": 2, "c": 3}, id=7, binary=True),
    "named outcome": request("update", session="s", outcome="b"),
    "attached": binary_request("update", "x", np.float32([1, 2, 3]), session="s"),
    "long": UPDATE[:-2] + b" " * 70000 + b"}\n",
    "cursor": request("update", session="s", outcome=0, cursor="line 2", chained=True),
    "refused": request("update", session="s", x=[1]),
    "block": request("update", session="s", rows=2, x=[{"a": 1, "b": 2, "c": 3}, [0, 1, 0]]),
    "export": request("export", session="s"),
    "list": request("list"),
    "delete": request("delete", session="s"),
}


def revive(daemon):
    """Starts it again if it has stopped, as it may for want of memory. Returns how far to move on:
    past a stop, the next few allocations are the same parser's."""
    with suppress(ConnectionError), daemon.connect() as wire:
        wire.exchange(request("ping"))
        return 1
    assert daemon.process.wait(30) == 1 and "out of memory" in daemon.log, daemon.log
    daemon.start()
    return 6


class Sweep:
    def __init__(self, daemon, count):
        self.daemon, self.count = daemon, count
        self.memory = FaultyMemory(daemon)
        daemon.start()
        assert self.exchange(OPEN)["ok"] and self.exchange(UPDATE)["ok"]
        self.snapshot = self.state()

    def exchange(self, data):
        with self.daemon.connect() as wire:
            return wire.exchange(data)

    def state(self):
        reply = self.exchange(request("export", session="s"))
        assert reply["ok"] or reply["error"]["code"] == "not_found", reply
        return reply.get("bytes")

    def restore(self, state):
        self.exchange(request("delete", session="s"))
        if state:
            assert self.exchange(request("import", state, session="s"))["ok"]

    def attempts(self, data):
        """Yields the reply, or None, as each allocation fails in turn, and then as none does."""
        after = 0
        while True:
            reply = None
            with self.memory.failing(after, self.count), suppress(ConnectionError):
                reply = self.exchange(data)
            after += revive(self.daemon)
            yield reply
            if not self.memory.has_failed:
                assert after > 10
                return

    def judge(self, reply, right_reply):
        """Whether the request took effect, or None if the reply leaves that open."""
        if reply and {**reply, "instance": None} == {**right_reply, "instance": None}:
            return True
        code = reply.get("error", {}).get("code") if reply else "storage"
        assert code in ("storage", "overloaded"), reply
        return None if code == "storage" else False

    def run(self, data, before):
        self.restore(before)
        right_reply, right_state = self.exchange(data), self.state()
        self.restore(before)
        for reply in self.attempts(data):
            state = self.state()
            allowed = {True: [right_state], False: [before], None: [before, right_state]}
            assert state in allowed[self.judge(reply, right_reply)], reply
            if state != before:
                self.restore(before)
        assert self.judge(reply, right_reply)


@pytest.fixture(params=[1, 3], ids=["alone", "in a burst"])
def sweep(make_daemon, request):
    return Sweep(make_daemon(), request.param)


@pytest.mark.parametrize("name", CREATIONS)
def test_creating_a_session(sweep, name):
    sweep.run(CREATIONS[name](sweep.snapshot), None)


@pytest.mark.parametrize("name", USES)
def test_using_a_session(sweep, name):
    sweep.run(USES[name], sweep.snapshot)


@pytest.mark.parametrize("op, members", [("merge", {}), ("compare", {}),
                                         ("import", {"replace": True})])
def test_using_a_snapshot(make_daemon, op, members):
    sweep = Sweep(make_daemon(), 1)
    sweep.exchange(UPDATE)
    sweep.run(request(op, sweep.state(), session="s", **members), sweep.snapshot)


@pytest.mark.parametrize("op, members", [
    ("forecast", {"key": "new", "x": {"a": 1}}), ("observe", {"key": "waiting", "y": 1}),
    ("amend", {"add": ["c"], "retire": ["a"]})])
def test_using_a_blend(make_daemon, op, members):
    sweep = Sweep(make_daemon(), 1)
    sweep.restore(None)
    sweep.exchange(request("open", session="s", learner="blend", features=["a", "b"]))
    sweep.exchange(request("forecast", session="s", key="waiting", x=[1, 2]))
    sweep.run(request(op, session="s", **members), sweep.state())


def test_loading_a_session(sweep):
    predict = request("predict", session="s")
    right_reply = sweep.exchange(predict)
    sweep.daemon.kill()
    sweep.daemon.start()
    for reply in sweep.attempts(predict):
        if sweep.judge(reply, right_reply):
            sweep.daemon.kill()
            sweep.daemon.start()
    assert reply == right_reply


def test_a_pipeline_is_answered_rightly_as_far_as_it_goes(sweep):
    """The fixture then checks that no write has been left behind to keep the daemon running."""
    pings = [request("ping", id=number) for number in range(6)]
    right_replies, after = [sweep.exchange(ping) for ping in pings], 0
    while after == 0 or sweep.memory.has_failed:
        with sweep.memory.failing(after, sweep.count), sweep.daemon.connect() as wire, \
                suppress(ConnectionError):
            wire.send(b"".join(pings))
            for right_reply in right_replies:
                sweep.judge(wire.receive(), right_reply)
        after += revive(sweep.daemon)


def test_the_right_token_is_never_called_wrong(make_daemon, tmp_path):
    token = "correct horse battery staple"
    (tmp_path / "token").write_text(token)
    daemon = make_daemon("--token-file", tmp_path / "token")
    memory = FaultyMemory(daemon)
    daemon.start()
    for after in itertools.count():
        with memory.failing(after, 1), daemon.connect() as wire, suppress(ConnectionError):
            reply = wire.exchange(request("auth", token=token, session="s"))
            assert reply["ok"] or reply["error"]["code"] == "overloaded", reply
        if not memory.has_failed:
            assert after > 10 and reply["ok"]
            return
        revive(daemon)


@pytest.mark.parametrize("path", ["/api/list", "/api/picture?session=s"])
def test_the_dashboard_gets_a_whole_answer_or_an_error(make_daemon, path):
    sweep = Sweep(make_daemon("--http-port", 0), 1)
    web = Web(sweep.daemon)
    right_answer = json.loads(web.fetch(path).text)
    for after in itertools.count():
        with sweep.memory.failing(after, 1), suppress(ConnectionError, HTTPException):
            response = web.fetch(path)
            if response.status == 200 and (answer := json.loads(response.text))["ok"]:
                assert answer == right_answer
        if not sweep.memory.has_failed:
            return
