"""Daemons that get in each other's way."""
import contextlib
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from support.daemon import wait_for
from support.web import Web
from support.wire import request

WRITES = "matlunch_commit_duration_seconds_count"


def counts(wire, name):
    """How often a kt session has seen each outcome."""
    reply = wire.ask("predict", session=name, want=["density"])
    diagonal = np.diag(reply["density"])
    return np.rint(diagonal * (reply["t"] + len(diagonal) / 2) - 0.5).tolist()


@contextlib.contextmanager
def endless_stream(node, name):
    """Of unnumbered trials with outcome 0. Gives the growing list of the numbers that they get."""
    numbers, stopping = [], threading.Event()
    trial = request("update", session=name, outcome=0)

    def feed(wire, in_flight=600):
        wire.send(trial * in_flight)
        while in_flight:
            numbers.append(wire.receive()["t"])
            if stopping.is_set():
                in_flight -= 1
            else:
                wire.send(trial)

    with node.connect() as wire, ThreadPoolExecutor() as pool:
        feeding = pool.submit(feed, wire)
        try:
            wait_for(lambda: numbers, "the stream to begin")
            yield numbers
        finally:
            stopping.set()
        feeding.result()


def test_no_one_starves_under_another_nodes_stream(start_node):
    """A reload and a large reply take far longer than the gap between the stream's commits."""
    node = start_node()
    with node.connect() as wire:
        wire.ask("open", session="s", learner="kt", n=500, want=[])
        with endless_stream(start_node(), "s") as theirs:
            for _ in range(2):
                acknowledged = theirs[-1]
                assert wire.ask("predict", session="s", want=["density"])["t"] >= acknowledged
            ours = []
            for _ in range(2):
                before = Web(node).metrics()[WRITES]
                ours.append(wire.ask("update", session="s", outcome=1, want=["density"])["t"])
                assert Web(node).metrics()[WRITES] - before <= 12  # by then a turn lasts 10 s
                wait_for(lambda: theirs[-1] > ours[-1], "the stream to get its turn back")
        assert sorted(ours + theirs) == list(range(1, len(ours + theirs) + 1))


def test_three_nodes_write_to_the_same_sessions_in_different_orders(start_node):
    names, rounds = [f"s{i}" for i in range(8)], 15

    def write(outcome, node):
        order = np.random.default_rng(outcome).permutation(names).tolist()
        with node.connect() as wire:
            opened = wire.pipeline([request("open", session=name, learner="kt", n=3)
                                    for name in order])
            for _ in range(rounds):
                wire.pipeline([request("update", session=name, outcome=outcome) for name in order])
        return sum(reply["created"] for reply in opened)

    nodes = [start_node() for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        assert sum(pool.map(write, range(3), nodes)) == len(names)
    with nodes[0].connect() as wire:
        assert [counts(wire, name) for name in names] == [[rounds] * 3] * len(names)


def test_a_node_paused_inside_a_transaction_fails_no_one_else(start_node, database):
    paused = start_node()
    with paused.connect() as stale, start_node().connect() as other, database.connect() as sql:
        for name in ("held", "unrelated"):
            stale.ask("open", session=name, learner="kt", n=2)
        sql("BEGIN; SELECT FROM matlunch.sessions WHERE name = 'held' FOR UPDATE")
        stale.send(request("update", session="held", outcome=0))
        database.wait_for_backends("wait_event_type = 'Lock'")
        paused.process.send_signal(signal.SIGSTOP)
        try:
            os.waitpid(paused.process.pid, os.WUNTRACED)
            sql("COMMIT")
            other.pipeline([request("update", session=name, outcome=1, t=1)
                            for name in ("held", "unrelated")])
        finally:
            paused.process.send_signal(signal.SIGCONT)

        assert stale.receive()["error"]["code"] == "storage"
        wait_for(lambda: "storage works again" in paused.log, "it to reconnect")
        assert counts(stale, "held") == [0, 1]


def test_a_commit_in_doubt_is_applied_once_and_the_next_read_knows(start_node, database):
    node = start_node()
    with node.connect() as wire, start_node().connect() as other:
        wire.ask("open", session="s", learner="kt", n=2)
        assert counts(other, "s") == [0, 0]
        with database.connect() as sql:
            sql("""CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
                       AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
                   CREATE CONSTRAINT TRIGGER slow_commit AFTER INSERT ON matlunch.journal
                       INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION dawdle();
                   SELECT pg_advisory_lock(1)""")
            assert wire.refusal("update", session="s", outcome=0)["code"] == "storage"
            other.send(request("predict", session="s"))
            database.wait_for_backends("wait_event = 'advisory' AND query <> 'COMMIT'")
        assert other.receive()["t"] == 1
        wait_for(lambda: "storage works again" in node.log, "it to reconnect")
        assert counts(wire, "s") == [1, 0]


def test_a_statement_that_fails_spares_the_rest_of_its_commit(start_node, database):
    names = [f"s{i:02}" for i in range(20)]
    with start_node().connect() as wire:
        wire.pipeline([request("open", session=name, learner="kt", n=2) for name in names])
        database.sql("INSERT INTO matlunch.journal "
                     "SELECT generation, 1, '' FROM matlunch.sessions WHERE name = 's10'")
        replies = wire.pipeline([request("update", session=name, outcome=0) for name in names],
                                must_succeed=False)
        assert [name for name, reply in zip(names, replies) if not reply["ok"]] == ["s10"]
        assert [counts(wire, name)[0] for name in names] == [name != "s10" for name in names]


def test_another_nodes_unfinished_snapshot_is_swept_only_once_it_is_old(start_node, database):
    start_node()
    database.sql("""INSERT INTO matlunch.snapshots VALUES (1, 0, 'old'), (3, 0, 'new');
                    INSERT INTO matlunch.unfinished
                        VALUES (3, 7, extract(epoch FROM now())), (1, 7, 0)""")
    with database.connect() as sql:
        wait_for(lambda: sql("SELECT generation FROM matlunch.snapshots") == [(3,)], "the sweep")
