"""Through any failure, each trial is learned exactly once or the caller is told."""
import random

import matlunch
import numpy as np
import pytest
from relay import Relay, once
from test_python_client import ROWS, close, kt_density, refused

FAULTS = ["cut before", "cut after", "storage before", "storage after", "overloaded"]


def through(relay, **options):
    return matlunch.Client(port=relay.port, **options).open("s", "kt", n=4)


@pytest.mark.parametrize("fault", FAULTS)
def test_one_update(daemon, fault):
    with Relay(daemon.port, once({2: fault})) as relay:
        session = through(relay)
        replies = [session.update(row) for row in ROWS[:3]]
    assert [reply.t for reply in replies] == [1, 2, 3]
    assert bool(replies[1].lost) == (replies[1].loss is None) == fault.endswith("after")
    for reply in replies:
        close(reply.density, kt_density(ROWS[:reply.t]))


@pytest.mark.parametrize("seed", range(2))
def test_a_stream_through_random_faults(daemon, client, seed):
    rng = random.Random(seed)

    def fault(request):
        return rng.choice(FAULTS) if "t" in request and rng.random() < 0.02 else None

    wanted = [reply.loss for reply in client.open("clean", "kt", n=4).stream(ROWS)]
    with Relay(daemon.port, fault) as relay:
        replies = list(through(relay).stream(iter(ROWS) if seed % 2 else ROWS))
    assert [reply.t for reply in replies] == list(range(1, len(ROWS) + 1))
    kept = [reply for reply in replies if not reply.lost]
    close([reply.loss for reply in kept], [wanted[reply.t - 1] for reply in kept])
    close(client.open("s").predict().density, kt_density(ROWS))


def test_a_killed_daemon(daemon, client):
    rows = np.tile(ROWS, (10, 1))
    session, seen = client.open("s", "kt", n=4), []
    for reply in session.stream(rows, want=[]):
        seen.append(reply.t)
        if reply.t % 900 == 0:
            daemon.kill()
            daemon.start()
    assert seen == list(range(1, len(rows) + 1))
    close(session.predict().density, kt_density(rows))


def test_silence_counts_as_a_lost_connection(daemon):
    with Relay(daemon.port, once({5: "swallow"})) as relay:
        replies = list(through(relay, timeout=1).stream(ROWS[:10]))
    assert [reply.t for reply in replies if reply.lost] == list(range(5, 11))


def test_a_count_that_its_own_sends_do_not_explain(daemon, client):
    other = client.open("s", "kt", n=4, shared=True)

    def intrude(request):
        if request.get("t") == 2 and other.t == 1:
            other.learn(ROWS[:2])
            return "cut before"

    with Relay(daemon.port, intrude) as relay:
        session = through(relay)
        session.update(ROWS[0])
        for _ in range(2):
            assert refused("conflict", session.update, ROWS[1]).t == 3
        assert session.refresh() == 3 and session.update(ROWS[1]).t == 4


def test_overloaded_explains_no_count(daemon, client):
    other = client.open("s", "kt", n=4, shared=True)

    def intrude(request):
        if request.get("t") == 1 and other.t == 0:
            other.update(ROWS[0])
            return "overloaded"

    with Relay(daemon.port, intrude) as relay:
        assert refused("conflict", through(relay).update, ROWS[1]).t == 1


def test_a_session_that_went_back_or_was_made_anew(client):
    session = client.open("s", "kt", n=4)
    earlier = client.export("s")
    session.update(ROWS[0])
    client.delete("s")
    refused("not_found", session.update, ROWS[1])
    client.import_("s", earlier)
    assert "replaced" in refused("conflict", session.update, ROWS[1]).message
    client.delete("s")
    client.open("s", "kt", n=4).update(ROWS[5])
    session.close()
    assert "replaced" in refused("conflict", session.update, ROWS[1]).message


def test_retrying_after_giving_up_does_not_learn_twice(daemon):
    with Relay(daemon.port, once({1: "storage after"})) as relay:
        session = through(relay, retry=0)
        assert "may or may not" in refused("storage", session.update, ROWS[0]).message
        refused("conflict", session.update, ROWS[0])
        assert session.refresh() == 1


def test_a_shared_session_never_resends_in_doubt(daemon):
    faults = ["overloaded", None, "cut after"]

    def fault(request):
        assert "t" not in request
        return faults.pop(0) if request["op"] == "update" and faults else None

    with Relay(daemon.port, fault) as relay:
        session = matlunch.Client(port=relay.port).open("s", "kt", n=4, shared=True)
        assert session.update(ROWS[0]).t == 1
        assert "may or may not" in refused("connection", session.update, ROWS[1]).message
        assert session.t == 2


def test_an_idle_connection_that_died_is_replaced(daemon, client):
    session = client.open("s", "kt", n=4, shared=True)
    client.ping()
    daemon.kill()
    daemon.start()
    assert session.update(ROWS[0]).t == 1
    client.delete("s")
    assert not list(client.sessions())
