"""Beside other clients, what a session learns is what its caller was told."""
import matlunch
import numpy as np
import pytest
from matlunch import Trial
from test_python_client import ROWS, close, kt_density, refused

NAMES = list("abcd")


def test_a_scorer_follows_a_session_that_is_made_anew(client):
    client.open("s", "kt", features=NAMES, seed=1).learn(ROWS)
    scorer, named = client.open("s"), [dict(zip(NAMES, row)) for row in ROWS]
    wanted = [reply.loss for reply in scorer.stream(named, learn=False)]

    def make_anew(order):
        client.delete("s")
        client.open("s", "kt", features=[NAMES[i] for i in order], seed=1).learn(ROWS[:, order])

    make_anew([0, 1, 2, 3])
    close(scorer.score(ROWS[0]).loss, wanted[0])
    make_anew([1, 2, 3, 0])
    assert "by name" in refused("conflict", scorer.score, ROWS[0]).message
    close(scorer.score(named[0]).loss, wanted[0])
    make_anew([3, 2, 0, 1])
    close([reply.loss for reply in scorer.stream(named, learn=False)], wanted)
    refused("conflict", scorer.score, ROWS[0])

    refused("conflict", scorer.update, named[0])
    assert scorer.refresh() == len(ROWS) and scorer.config["features"] == list("dcab")
    close(scorer.update(ROWS[0, [3, 2, 0, 1]]).loss, wanted[0])


def test_a_scorer_follows_to_features_that_it_has_not_seen(client):
    scorer = client.open("s", "kt", features=["a", "b"])
    client.delete("s")
    client.open("s", "kt", features=["x", "y", "z"])
    close(scorer.score({"z": 1, "y": 0, "x": 0}).loss, np.log(3))


@pytest.mark.parametrize("shared", [False, True])
def test_nothing_is_learned_behind_a_refusal(client, shared):
    def trials():
        for index in range(1500):
            if index == 300:
                other.update(outcome=0)
            yield Trial(outcome=-1 if shared and index == 300 else index)

    session = client.open("s", "laplace", space="classical", n=1500, shared=shared)
    other, replies = client.open("s", shared=True), []
    with pytest.raises(matlunch.Error):
        replies.extend(session.stream(trials(), want=[], live=False))
    assert other.t == len(replies) + 1 <= 301


def test_a_conflict_loses_no_row_of_an_iterator(client):
    session, source = client.open("s", "kt", n=4), iter(ROWS[1:])
    client.open("s").update(ROWS[0])
    refused("conflict", session.learn, source)
    session.refresh()
    close(session.learn(source).density, kt_density(ROWS))


def test_cursors(client):
    session = client.open("s", "kt", n=4)
    assert session.cursor is None
    session.update(ROWS[0], cursor="line 1 é")
    session.update(ROWS[1])
    refused("bad_request", session.update, np.zeros(4), cursor="line 3")
    assert session.cursor == client.open("s").cursor == "line 1 é"
    session.learn(Trial(row, cursor="t = {}".format) for row in ROWS[:5])
    assert session.cursor == client.stats("s").cursor == "t = 7"
