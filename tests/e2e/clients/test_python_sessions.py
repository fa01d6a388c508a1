"""Scaling, merging, comparing and replacing, against NumPy."""
import pickle
import threading

import matlunch
import numpy as np
import pytest
from relay import Relay, first
from test_python_client import ROWS, close, refused
from test_resuming import FAULTS

NAMES = list("abcd")


def learned(client, name, rows, features=NAMES):
    session = client.open(name, "pca", features=features, k=2)
    session.update(rows)
    return session


def test_scale_by_name_and_the_fields_of_a_centred_session(client):
    rows = ROWS * [1000, 1, 0.01, 5] + 3
    scale = dict(zip(NAMES[::-1], rows.std(axis=0)[::-1]))
    client.open("s", "pca", features=NAMES, k=2, scale=scale).update(rows)
    reply = client.open("s", scale=scale).score(rows[:5], want=[
        "mean", "covariance", "components", "projection", "blame"])
    close(reply.mean, rows.mean(axis=0))
    close(reply.covariance, np.corrcoef(rows.T))
    close(reply.projection, (rows[:5] - reply.mean) / rows.std(axis=0) @ reply.components.T)
    assert reply.blame.shape == (5, 4)


def test_shards_merge_from_any_daemon(client, start_daemon):
    whole = learned(client, "whole", ROWS[:50])
    learned(client, "named", ROWS[50:120, ::-1], NAMES[::-1])
    elsewhere = matlunch.Client(port=start_daemon("--ephemeral").port)
    whole.merge("named")
    whole.merge(learned(elsewhere, "far", ROWS[120:200]))
    assert whole.merge(learned(elsewhere, "saved", ROWS[200:299]).export()).t == whole.t == 299
    close(whole.update(ROWS[299], want="covariance").covariance, np.cov(ROWS.T, bias=True))
    refused("bad_request", whole.merge, b"damaged")
    refused("bad_request", whole.merge, 7)
    refused("not_found", whole.merge, "absent")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_merge_is_done_once_through_a_fault(daemon, client, fault):
    other = learned(client, "other", ROWS[100:])
    with Relay(daemon.port, first("merge", fault)) as relay:
        reply = learned(matlunch.Client(port=relay.port), "s", ROWS[:100]).merge(other)
    assert reply.t == client.stats("s").t == len(ROWS)
    close(reply.best_loss, np.linalg.eigvalsh(np.cov(ROWS.T))[:2].sum() * (len(ROWS) - 1))


def test_compare(client):
    reply = learned(client, "a", ROWS).compare(learned(client, "b", 2 * ROWS + [0, 3, 0, 0]))
    shift = ROWS.mean(axis=0) + [0, 3, 0, 0]
    close([reply.fidelity, reply.frechet], [1, shift @ shift + ROWS.var(axis=0).sum()], 1e-8)
    close(reply.changes, [0, 0])
    assert reply.directions.shape == (2, 4)


def test_a_model_is_swapped_under_its_scorers(client):
    models = [learned(client, "old", ROWS[:100]),
              learned(client, "new", ROWS[:, ::-1], NAMES[::-1])]
    row, done, seen = dict(zip(NAMES, ROWS[0])), threading.Event(), []
    scorer, writer = client.copy("old", "live"), client.open("live")

    def score():
        while not done.is_set():
            seen.append(scorer.score(row).loss)
            seen.extend(reply.loss for reply in scorer.stream([row] * 20, learn=False))
        seen.append("no failure")

    refused("conflict", client.copy, "new", "live")
    thread = threading.Thread(target=score)
    thread.start()
    for night in range(30):
        client.copy(models[night % 2], "live", replace=True)
    done.set()
    thread.join()
    wanted = np.array([model.score(row).loss for model in models])
    assert seen.pop() == "no failure"
    close(np.abs(np.subtract.outer(seen, wanted)).min(axis=1), 0)
    close(scorer.score(row).loss, wanted[1])
    refused("conflict", writer.update, row)


def test_a_pickled_client_has_no_token(daemon):
    saved = pickle.dumps(matlunch.Client(port=daemon.port, token="a-secret"))
    assert b"a-secret" not in saved and pickle.loads(saved).ping().ok
