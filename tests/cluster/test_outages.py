"""The database stops, hangs or is locked."""
import time

from support.daemon import wait_for
from support.web import Web
from support.wire import request

# A daemon gives up after 5 s. The rest is for a busy machine, and less than a second such wait.
BOUND_SECONDS = 9.5


def is_healthy(node):
    return Web(node).fetch("/healthz").status == 200


def assert_all_refused_in_time(wire, requests):
    start = time.monotonic()
    replies = wire.pipeline(requests, must_succeed=False)
    assert {reply.get("error", {}).get("code") for reply in replies} == {"storage"}
    assert time.monotonic() - start < BOUND_SECONDS


def test_a_hung_database_fails_requests_and_health_and_holds_up_no_stop(start_node, postgres):
    busy, idle, stopping = start_node(), start_node(), start_node()
    names = [f"s{i}" for i in range(50)]
    with busy.connect() as wire, stopping.connect() as last:
        wire.pipeline([request("open", session=name, learner="kt", n=2) for name in names])
        with postgres.frozen():
            last.send(request("ping") + request("update", session="s0", outcome=0))
            assert last.receive()["ok"]
            stopping.process.terminate()
            asks = [ask for name in names for ask in (request("update", session=name, outcome=0),
                                                      request("predict", session=name))]
            assert_all_refused_in_time(wire, asks * 50 + [request("list")] * 10)
            assert not is_healthy(busy)
            wait_for(lambda: not is_healthy(idle), "the idle node to notice", BOUND_SECONDS)
            assert last.receive()["error"]["code"] == "storage"
            assert stopping.process.wait(2 * BOUND_SECONDS) == 0

        wait_for(lambda: is_healthy(busy) and is_healthy(idle), "the nodes to recover")
        assert {wire.ask("update", session=name, outcome=0)["t"] for name in names} == {1}


def test_a_node_starts_without_the_database_and_waits_for_it(start_node, postgres):
    postgres.stop()
    node = start_node()
    assert "Connection refused" in node.log and not is_healthy(node)
    with node.connect() as wire:
        assert_all_refused_in_time(wire, [request("open", session="s", learner="kt", n=2)] * 3000)
        postgres.start()
        wait_for(lambda: is_healthy(node), "the node to connect")
        assert wire.ask("open", session="s", learner="kt", n=2)["created"]


def test_an_idle_node_notices_a_restart_and_recovers(start_node, postgres):
    node = start_node()
    with node.connect() as wire:
        wire.ask("open", session="s", learner="kt", n=2)
        wire.ask("update", session="s", outcome=0)
        postgres.crash()
        wait_for(lambda: not is_healthy(node), "the node to notice")
        assert wire.refusal("predict", session="s")["code"] == "storage"
        postgres.start()
        wait_for(lambda: is_healthy(node), "the node to recover")
        assert wire.ask("predict", session="s")["t"] == 1


def test_a_table_locked_by_a_stranger_fails_requests_in_time(start_node, database):
    node, names = start_node(), [f"s{i}" for i in range(50)]
    updates = [request("update", session=name, outcome=0, t=1) for name in names]
    with node.connect() as wire:
        wire.pipeline([request("open", session=name, learner="kt", n=2) for name in names])
        with database.connect() as sql:
            sql("BEGIN; LOCK matlunch.sessions")
            assert_all_refused_in_time(wire, updates)
        wait_for(lambda: is_healthy(node), "the node to recover")
        wire.pipeline(updates)
