"""Each allocation that a request makes is failed in turn. The daemon may give the right reply, a
refusal that is true, or none; nothing else."""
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
    # Each of these tokens fills jansson's buffer with its last byte.
    "snug number": request("update", session="s", x=[0.1234567890123, 1, 2]),
    "snug string": request("predict", session="s", id="i" * 14),
    "refused": request("update", session="s", x=[1]),
    "export": request("export", session="s"),
    "list": request("list"),
    "delete": request("delete", session="s"),
}


class Sweep:
    def __init__(self, daemon, count):
        self.daemon, self.count = daemon, count
        self.memory = FaultyMemory(daemon)
        self.wire = daemon.start().connect()
        self.wire.pipeline([OPEN, UPDATE])
        self.snapshot = self.state()

    def state(self):
        reply = self.wire.exchange(request("export", session="s"))
        assert reply["ok"] or reply["error"]["code"] == "not_found", reply
        return reply.get("bytes")

    def restore(self, state):
        self.wire.exchange(request("delete", session="s"))
        if state:
            self.wire.ask("import", attachment=state, session="s")

    def attempt(self, data, after):
        with self.memory.failing(after, self.count), self.daemon.connect() as wire:
            try:
                return wire.exchange(data)
            except ConnectionError:
                return None

    def judge(self, reply, right_reply):
        """Whether the request took effect, or None if the reply leaves that open."""
        if reply == right_reply:
            return True
        code = reply.get("error", {}).get("code") if reply else "storage"
        assert code in ("storage", "overloaded"), reply
        return None if code == "storage" else False

    def run(self, data, before):
        self.restore(before)
        right_reply, right_state = self.wire.exchange(data), self.state()
        state = right_state
        for after in itertools.count():
            if state != before:
                self.restore(before)
            reply, state = self.attempt(data, after), self.state()
            allowed = {True: [right_state], False: [before], None: [before, right_state]}
            assert state in allowed[self.judge(reply, right_reply)], (after, reply)
            if not self.memory.has_failed:
                assert after > 10 and reply == right_reply
                return


@pytest.fixture(params=[1, 3], ids=["alone", "in a burst"])
def sweep(make_daemon, request):
    sweep = Sweep(make_daemon(), request.param)
    with sweep.wire:
        yield sweep


@pytest.mark.parametrize("name", CREATIONS)
def test_creating_a_session(sweep, name):
    sweep.run(CREATIONS[name](sweep.snapshot), None)


@pytest.mark.parametrize("name", USES)
def test_using_a_session(sweep, name):
    sweep.run(USES[name], sweep.snapshot)


def test_loading_a_session(sweep):
    predict = request("predict", session="s")
    reply = right_reply = sweep.wire.exchange(predict)
    for after in itertools.count():
        if reply == right_reply:
            sweep.daemon.kill()
            sweep.daemon.start()
        reply = sweep.attempt(predict, after)
        sweep.judge(reply, right_reply)
        if not sweep.memory.has_failed:
            assert reply == right_reply
            return


def test_a_pipeline_is_answered_rightly_as_far_as_it_goes(sweep):
    """The fixture then checks that no write has been left behind to keep the daemon running."""
    pings = [request("ping", id=number) for number in range(6)]
    right_replies = sweep.wire.pipeline(pings)
    for after in itertools.count():
        with sweep.memory.failing(after, sweep.count), sweep.daemon.connect() as wire:
            wire.send(b"".join(pings))
            with suppress(ConnectionError):
                for right_reply in right_replies:
                    sweep.judge(wire.receive(), right_reply)
        if not sweep.memory.has_failed:
            return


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


@pytest.mark.parametrize("path", ["/api/list", "/api/picture?session=s"])
def test_the_dashboard_gets_a_whole_answer_or_an_error(make_daemon, path):
    sweep = Sweep(make_daemon("--http-port", 0), 1)
    sweep.wire.close()
    web = Web(sweep.daemon)
    right_answer = json.loads(web.fetch(path).text)
    for after in itertools.count():
        with sweep.memory.failing(after, 1), suppress(ConnectionError, HTTPException):
            response = web.fetch(path)
            if response.status == 200 and (answer := json.loads(response.text))["ok"]:
                assert answer == right_answer
        if not sweep.memory.has_failed:
            return
