"""Blocks, monitors, blends and the ops between sessions, when nodes take turns."""
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import matlunch
from support.scripts import SCRIPTS, Play
from support.wire import request


@pytest.mark.parametrize("script", SCRIPTS)
def test_any_node_goes_on_as_one_daemon_would(start_node, start_daemon, script, rng):
    with start_node().connect() as one, start_node().connect() as other, \
            start_daemon("--ephemeral").connect() as twin:
        play = Play(script, twin)
        for _ in range(150):
            play.step(one if rng.random() < 0.6 else other)
            if rng.random() < 0.2:
                play.resume(other)
        play.resume(one).resume(other)


def test_a_change_without_a_trial_is_seen_by_a_node_that_holds_the_session(start_node):
    with start_node().connect() as stale, start_node().connect() as other:
        instance = stale.ask("open", session="s", learner="blend", features=["a", "b"])["instance"]
        assert other.ask("forecast", session="s", key="k", x=[1, 3])["forecast"] == 2
        assert stale.refusal("forecast", session="s", key="k", x=[1, 5])["code"] == "conflict"
        other.ask("amend", session="s", add=["c"])
        assert stale.refusal("stats", session="s", instance=instance)["code"] == "conflict"
        assert stale.ask("observe", session="s", key="k", y=5)["loss"] == 9
        assert other.refusal("observe", session="s", key="k", y=5)["code"] == "not_found"


def race(wires, requests):
    """Every node gets them all at once, as from a client that retries. Counts who took each."""
    with ThreadPoolExecutor(len(wires)) as pool:
        replies = pool.map(lambda wire: [wire.exchange(ask) for ask in requests], wires)
        return [sum(reply["ok"] for reply in same) for same in zip(*replies)]


def test_blocks_and_merges_sent_to_two_nodes_are_learned_once(start_node, rng):
    rows, shard = rng.normal(size=(40, 5, 3)), rng.normal(size=(7, 3))
    with start_node().connect() as one, start_node().connect() as other:
        for name in "s", "shard":
            one.ask("open", session=name, learner="pca", n=3)
        one.ask("update", session="shard", x=shard, rows=7)
        snapshot = other.ask("export", session="shard")["bytes"]
        requests = [ask for i, block in enumerate(rows) for ask in (
            request("update", session="s", x=block, rows=5, t=12 * i + 1),
            request("merge", snapshot, session="s", t=12 * i + 6))]
        assert race([one, other], requests) == [1] * 80
        learned = other.ask("predict", session="s", want=["covariance"])
    everything = np.vstack([*rows, *[shard] * 40])
    assert learned["t"] == len(everything)
    assert learned["covariance"] == pytest.approx(np.cov(everything.T, bias=True))


def test_outcomes_sent_to_two_nodes_are_charged_once(start_node):
    with start_node().connect() as one, start_node().connect() as other:
        one.ask("open", session="s", learner="blend", n=2)
        forecasts = [request("forecast", session="s", key=str(i), x=[i, i]) for i in range(40)]
        outcomes = [request("observe", session="s", key=str(i), y=i + 2) for i in range(40)]
        assert race([one, other], forecasts) == [2] * 40
        assert race([one, other], outcomes) == [1] * 40
        stats = one.ask("stats", session="s")
    assert (stats["t"], stats["pending"], stats["total_loss"]) == (40, 0, pytest.approx(160))


def test_a_copy_replaces_a_session_under_another_nodes_scorer(start_node):
    with (matlunch.Client(port=start_node().port) as trainer,
          matlunch.Client(port=start_node().port) as server):
        trainer.open("live", learner="kt", n=2)
        scorer, nightly = server.open("live"), trainer.open("nightly", learner="kt", n=2)
        for t in range(1, 20):
            nightly.update(outcome=0)
            trainer.copy("nightly", "live", replace=True)
            assert scorer.score(outcome=0).loss == pytest.approx(-np.log((t + 0.5) / (t + 1)))
