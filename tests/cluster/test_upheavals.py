"""Clients stream through the proxy while the cluster is abused. Each session must end as it would
on one undisturbed daemon."""
import contextlib
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import matlunch
import numpy as np

from support.daemon import wait_for
from support.wire import request

BURST = 40
SETTINGS = [
    {"learner": "kt", "n": 6},
    {"learner": "hedge", "n": 12},
    {"learner": "pca", "n": 10, "k": 2, "half_life": 500},
    {"learner": "hedge", "n": 3000, "space": "classical"},  # nearly every commit is a snapshot
]


class Streamer:
    """Burst k of a session is always the same, so its whole history can be played again."""

    def __init__(self, number):
        self.number, self.name, self.t = number, f"stream {number}", 0
        self.settings = {**SETTINGS[number % len(SETTINGS)], "seed": number, "want": []}
        self.acknowledged = {}

    def burst(self, session, index):
        rows = np.random.default_rng([self.number, index]).random((BURST, self.settings["n"]))
        if "space" in self.settings:
            return session.stream([matlunch.Trial(loss=row) for row in rows])
        return session.stream(rows / np.linalg.norm(rows, axis=1, keepdims=True))

    def run(self, client, stopping):
        session = client.open(self.name, **self.settings)
        while not stopping.wait(0.1):
            for reply in self.burst(session, self.t // BURST):
                assert reply.t == self.t + 1
                self.t = reply.t
                if not reply.lost:
                    self.acknowledged[reply.t] = reply.total_loss

    def check(self, client, reference):
        alone = reference.open(self.name, **self.settings)
        totals = [reply.total_loss for index in range(self.t // BURST)
                  for reply in self.burst(alone, index)]
        assert np.allclose(list(self.acknowledged.values()),
                           [totals[t - 1] for t in self.acknowledged], rtol=1e-9, atol=0)

        field = "weights" if "space" in self.settings else "density"
        ours, theirs = client.open(self.name).predict(field), alone.predict(field)
        assert ours.t == theirs.t == self.t
        for member in (field, "total_loss", "best_loss"):
            assert np.allclose(ours[member], theirs[member], rtol=1e-8, atol=1e-10), member


class Traffic:
    def __init__(self, cluster, pool):
        self.cluster, self.pool, self.stopping = cluster, pool, threading.Event()
        self.streamers, self.runs = [], []

    def add(self):
        self.streamers.append(Streamer(len(self.streamers)))
        self.runs.append(self.pool.submit(self.streamers[-1].run, self.cluster.client(),
                                          self.stopping))
        self.advance(self.streamers[-1:])

    def reach(self, node):
        """Adds streams until this node has one."""
        while not self.cluster.updates_on(node):
            self.add()

    def advance(self, streamers=None):
        """Waits until every stream has had trials acknowledged that were sent from now on."""
        goals = [(streamer, streamer.t + BURST + 1) for streamer in streamers or self.streamers]

        def have_advanced():
            for run in self.runs:
                assert not run.done(), run.result()
            return all(streamer.t >= goal for streamer, goal in goals)
        wait_for(have_advanced, "every stream to advance", 60)


@contextlib.contextmanager
def traffic_on(cluster, start_daemon):
    cluster.start()
    with ThreadPoolExecutor(64) as pool:
        traffic = Traffic(cluster, pool)
        try:
            for _ in SETTINGS:
                traffic.add()
            for node in cluster.nodes[:3]:
                traffic.reach(node)
            yield traffic
            traffic.advance()
        finally:
            traffic.stopping.set()
    for run in traffic.runs:
        run.result()

    # A daemon that has seen none of it can only answer from the database.
    witness = start_daemon("--store", cluster.database.url)
    with (matlunch.Client("127.0.0.1", witness.port) as client,
          matlunch.Client("127.0.0.1", start_daemon("--ephemeral").port) as reference):
        for streamer in traffic.streamers:
            streamer.check(client, reference)


def test_nodes_are_killed_paused_and_added(cluster, start_daemon):
    killed, paused, _, added = cluster.nodes
    with traffic_on(cluster, start_daemon) as traffic:
        killed.kill()
        traffic.advance()
        cluster.wait_until(killed.start(), "UP")

        paused.process.send_signal(signal.SIGSTOP)
        try:
            traffic.advance()
        finally:
            paused.process.send_signal(signal.SIGCONT)
        cluster.wait_until(paused, "UP")
        traffic.advance()

        cluster.wait_until(added.start(), "UP")
        traffic.reach(added)


def test_postgres_restarts_and_crashes(cluster, postgres, start_daemon):
    with traffic_on(cluster, start_daemon) as traffic:
        for end in (postgres.stop, postgres.crash):
            end()
            cluster.wait_until(cluster.nodes[0], "DOWN")
            postgres.start()
            traffic.advance()


def test_two_nodes_race_to_learn_the_same_trials(cluster, start_daemon, rng):
    trials = [request("update", session="raced", t=t, x=x)
              for t, x in enumerate(rng.normal(size=(600, 4)), 1)]

    def race(wire):
        return [reply for start in range(0, len(trials), 3)
                for reply in wire.pipeline(trials[start:start + 3], must_succeed=False)]

    with (traffic_on(cluster, start_daemon), start_daemon("--ephemeral").connect() as alone,
          cluster.wire(cluster.nodes[0]) as one, cluster.wire(cluster.nodes[1]) as other,
          ThreadPoolExecutor() as pool):
        for wire in (one, other, alone):
            wire.ask("open", session="raced", learner="kt", n=4)
        outcomes = zip(*pool.map(race, (one, other)), alone.pipeline(trials))
        for *replies, expected in outcomes:
            loser, winner = sorted(replies, key=lambda reply: reply["ok"])
            assert winner["ok"] and not loser["ok"] and loser["error"]["code"] == "conflict"
            assert np.allclose(winner["density"], expected["density"], rtol=0, atol=1e-12)


def test_a_session_is_replaced_behind_a_nodes_back(cluster, start_daemon):
    """The new session has the old one's name, settings and t, and other contents."""
    def renew(wire, outcome):
        wire.exchange(request("delete", session="s"))
        wire.ask("open", session="s", learner="kt", n=2, seed=1)
        wire.ask("update", session="s", outcome=outcome)

    with (traffic_on(cluster, start_daemon), cluster.wire(cluster.nodes[0]) as stale,
          cluster.wire(cluster.nodes[1]) as other):
        asks = [(request("predict", session="s"), [1 / 4, 3 / 4]),
                (request("open", session="s"), [1 / 4, 3 / 4]),
                (request("update", session="s", outcome=1, t=2), [1 / 6, 5 / 6])]
        for ask, diagonal in asks:
            renew(stale, 0)
            renew(other, 1)
            assert np.allclose(stale.exchange(ask)["density"], np.diag(diagonal))

        other.ask("delete", session="s")
        assert stale.refusal("update", session="s", outcome=0)["code"] == "not_found"
        other.ask("open", session="s", learner="laplace", n=50)
        assert stale.ask("stats", session="s")["config"]["n"] == 50
