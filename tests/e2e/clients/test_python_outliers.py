"""Outliers in a stream are raised, skipped or learned, singly and in blocks."""
import itertools
import random

import matlunch
import numpy as np
import pytest
from matlunch import Trial
from relay import Relay
from test_python_client import ROWS, close, refused
from test_resuming import FAULTS

NAMES = list("abcd")


def spoilt(*places):
    rows = ROWS.copy()
    rows[list(places), 2] = 1e6
    return rows


def scatter_of(session):
    return session.predict(["variances"]).variances * session.t


def scatter(rows):
    return np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False)[:2] ** 2


@pytest.mark.parametrize("batch", [None, 32])
def test_outliers_are_raised_skipped_or_learned(client, batch):
    places = [40, 41, *range(96, 115), 299]
    rows, good = spoilt(*places), np.delete(ROWS, places, axis=0)
    raising, skipping, learning = (client.open(name, "pca", features=NAMES, k=2) for name in "rsl")

    error = refused("outlier", raising.learn, rows, batch=batch)
    assert (error.index, error.row, error.feature) == (40, batch and 8, "c")
    assert raising.t == (batch or 40)
    assert raising.update(rows[40], force=True).t == raising.t

    assert skipping.learn(rows, batch=batch, outliers="skip").skipped == places
    close(scatter_of(skipping), scatter(good))
    learning.learn(rows, batch=batch, outliers="learn")
    close(scatter_of(learning) / scatter(rows), 1, 1e-6)
    refused("bad_request", learning.learn, rows, outliers="ignore")


def test_a_skipped_row_has_a_reply_and_no_number(client):
    session = client.open("s", "pca", n=4)
    trials = [Trial(row, cursor=str) for row in spoilt(20)[:23]]
    replies = list(session.stream(trials, outliers="skip"))
    assert [(reply.t, reply.skipped) for reply in replies[19:]] == [
        (20, None), (20, [0]), (21, None), (22, None)]
    assert client.stats("s").cursor == "22"


@pytest.mark.parametrize("batch", [None, 7])
def test_skipping_gives_up_on_a_machine_that_has_started(client, batch):
    session, source = client.open("s", "pca", n=4), iter(spoilt(*range(100, 300)))
    error = refused("outlier", session.learn, source, batch=batch, outliers="skip")
    assert error.in_a_row == 20 and error.index == 119 and '"learn"' in error.message
    assert session.learn(source, outliers="learn").t == len(ROWS) - 19


@pytest.mark.parametrize("seed", range(3))
def test_each_good_row_is_learned_once_whatever_happens(daemon, seed):
    """Outliers, bad rows, faults, breaks and changes of batch, all at random."""
    rng, luck = random.Random(seed), random.Random(seed)
    places = rng.sample(range(20, len(ROWS)), 12)
    rows = spoilt(*places)
    rows[places[:4]] = np.nan

    def fault(request):
        return luck.choice(FAULTS) if "t" in request and luck.random() < 0.03 else None

    with Relay(daemon.port, fault) as relay:
        client = matlunch.Client(port=relay.port, retry=30 * (seed % 2))
        session, source, has_ended = client.open("s", "pca", n=4, k=2), iter(rows), False
        while not has_ended:
            stream = session.stream(source, want=[], batch=rng.choice([None, 3, 20]),
                                    live=rng.random() < 0.5, outliers=rng.choice(["skip", "raise"]))
            try:
                has_ended = not list(itertools.islice(stream, rng.randint(1, 30)))
            except matlunch.Error as error:
                assert error.code != "conflict"
        assert session.t == len(ROWS) - len(places)
        close(scatter_of(session), scatter(np.delete(ROWS, places, axis=0)))
