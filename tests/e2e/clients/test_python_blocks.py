"""Blocks of rows, against the same rows one at a time."""
import tracemalloc

import matlunch
import numpy as np
import pytest
from matlunch import Trial
from relay import Relay, once
from test_python_client import ROWS, close, kt_density, refused
from test_resuming import FAULTS


def test_every_form_of_a_block_is_one_round(client):
    session, rows = client.open("s", "kt", features=list("abcd")), ROWS[:6].astype("f4")
    named = [dict(zip("dcba", row[::-1])) for row in rows]
    forms = [rows, rows.astype(float), np.asfortranarray(rows), rows.tolist(), list(rows), named,
             np.ma.array(rows), rows.astype(object)]
    for form in forms:
        wanted = [session.score(row).loss for row in rows]
        close(session.score(form, want="losses").losses, wanted)
        reply = session.update(form, want=["losses", "density"])
        close(reply.losses, wanted)
        close(reply.loss, sum(wanted))
    close(reply.density, kt_density(np.tile(rows.astype(float), (len(forms), 1))))
    assert session.update(rows[:0]).t == session.t == 6 * len(forms)
    assert session.update(rows[:1], want="losses").losses.shape == (1,)


def test_a_block_is_refused_whole(client):
    session, rows = client.open("s", "kt", n=4), np.ma.array(ROWS[:9].copy())
    rows[5, 1] = np.ma.masked
    for form in rows, list(rows):
        assert refused("bad_request", session.update, form).row == 5
    for bad in (ROWS.T, ROWS[None]):
        assert "(rows, 4)" in refused("bad_request", session.update, bad).message
    for bad in (0, 2.5, "3"):
        refused("bad_request", session.learn, ROWS, batch=bad)
    refused("bad_request", session.learn, ROWS, ROWS[:, 0], batch=2)
    assert session.t == 0


@pytest.mark.parametrize("source", [
    lambda rows: rows, list, iter, lambda rows: (Trial(row) for row in rows),
    lambda rows: np.split(rows, [128, 256, 256])], ids="array list iterator trials chunks".split())
def test_batches(client, source):
    rows = ROWS + 1j * ROWS[::-1]
    replies = list(client.open("s", "kt", n=4, space="complex").stream(source(rows), batch=64))
    assert sorted({reply.t for reply in replies}) == [64, 128, 192, 256, 300]
    close(replies[-1].density, kt_density(rows))


def test_an_iterator_in_batches_loses_only_its_bad_rows(client):
    rows = ROWS.copy()
    rows[[70, 71, 200]] = np.nan
    session, source = client.open("s", "kt", n=4), iter(rows)
    for batch in 50, 16, None:
        refused("bad_request", session.learn, source, batch=batch)
    close(session.learn(source, batch=9).density, kt_density(np.delete(ROWS, [70, 71, 200], 0)))


def test_a_learner_that_takes_no_blocks_loses_no_rows_to_them(client):
    session, source = client.open("s", "shtarkov", n=4, horizon=300), iter(ROWS)
    refused("bad_request", session.learn, source, batch=8)
    assert session.learn(source).t == len(ROWS)


def test_skipped_rows_keep_their_places_in_the_fields(client):
    session, rows = client.open("s", "pca", n=4), ROWS[100:110].copy()
    session.update(ROWS[:100])
    wanted = session.score(np.delete(rows, [2, 9], 0), want=["losses", "contributions"])
    rows[[2, 9]] = 1e9
    partly, wholly = session.stream([rows, rows[[2, 9]]], want=["losses", "contributions"],
                                    outliers="skip")
    assert (partly.skipped, wholly.skipped, partly.t, wholly.t) == ([2, 9], [0, 1], 108, 108)
    for field in "losses", "contributions":
        assert np.isnan(partly[field][[2, 9]]).all()
        close(np.delete(partly[field], [2, 9], 0), wanted[field])


@pytest.mark.parametrize("fault", FAULTS)
def test_a_block_is_learned_once_through_a_fault(daemon, fault):
    with Relay(daemon.port, once({51: fault})) as relay:
        final = matlunch.Client(port=relay.port).open("s", "kt", n=4).learn(ROWS, batch=50)
    assert final.t == len(ROWS)
    close(final.density, kt_density(ROWS))


def test_a_block_past_the_daemons_limit_is_split(start_daemon):
    client = matlunch.Client(port=start_daemon("--max-memory", "8M").port)
    session, rows = client.open("s", "kt", n=16), np.random.default_rng(3).normal(size=(80000, 16))
    close(session.score(rows, want="losses").losses, np.full(len(rows), np.log(16)))
    reply = session.update(rows, want=["losses", "density"], cursor="end")
    assert reply.t == len(rows) == len(reply.losses) and client.stats("s").cursor == "end"
    close(reply.loss / reply.losses.sum(), 1)
    close(reply.density, kt_density(rows))

    rows[-2] = np.nan
    error = refused("bad_request", session.update, rows)
    assert error.row == len(rows) - 2 and f"first {session.t - len(rows):,} rows" in error.message


def test_an_array_is_sent_without_a_copy(client):
    session, rows = client.open("s", "kt", n=32), np.ones((20000, 32))
    session.update(rows[:2])
    tracemalloc.start()
    session.update(rows)
    session.learn(rows, batch=5000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 8 and session.t == 40002


@pytest.mark.full
def test_a_data_frame_is_a_block_by_label(client):
    import pandas as pd

    frame = pd.DataFrame(ROWS, columns=[*"abcd"])
    session = client.open("s", "kt", features=frame.columns)
    session.update(frame[:100][[*"dcba"]])
    session.learn(frame[100:200][[*"badc"]], batch=30)
    chunks = (frame[start:start + 50][[*"cabd"]] for start in (200, 250))
    close(session.learn(chunks).density, kt_density(ROWS))
