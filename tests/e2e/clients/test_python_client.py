"""Sessions, arrays and streams, against answers worked out with NumPy."""
import itertools
import pickle
import queue
import sqlite3
import ssl
import subprocess

import matlunch
import numpy as np
import pytest
from matlunch import Trial
from numpy.testing import assert_allclose
from relay import Relay

ROWS = np.random.default_rng(1).normal(size=(300, 4))


def kt_density(rows):
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    n = rows.shape[1]
    return (unit.T @ unit.conj() + np.eye(n) / 2) / (len(rows) + n / 2)


def close(found, wanted, tolerance=1e-10):
    assert_allclose(found, wanted, atol=tolerance, rtol=0, equal_nan=False)


def refused(code, call, *arguments, **options):
    with pytest.raises(matlunch.Error) as caught:
        call(*arguments, **options)
    assert caught.value.code == code, caught.value
    return caught.value


def test_every_form_of_a_vector_is_the_same_trial(client):
    session = client.open("s", "kt", features=["a", "b", "c"])
    forms = [[1, 2, 3], (1.0, 2.0, 3.0), np.array([1, 2, 3], "u1"), np.array([1, 2, 3], "f4"),
             np.array([1, 2, 3], ">f8"), np.array([3.0, 0, 2, 0, 1])[::-2],
             {"c": 3, "a": np.float32(1), "b": 2}]
    for form in forms:
        reply = session.update(form)
    close(reply.density, kt_density(np.tile([1.0, 2, 3], (len(forms), 1))))
    assert reply.t == session.t == len(forms) and reply.direction is None


def test_complex_arrays_go_both_ways(client):
    rows = ROWS[:40] + 1j * ROWS[40:80]
    close(client.open("s", "kt", n=4, space="complex").learn(rows).density, kt_density(rows))


def test_matrices_labels_outcomes_and_absent_experts(client):
    losses = [np.outer(row, row) for row in ROWS[:20]]
    final = client.open("h", "hedge", n=4).learn([Trial(loss=loss) for loss in losses])
    close(final.best_loss, np.linalg.eigvalsh(sum(losses))[0])

    blend = client.open("e", "eg", n=4, space="classical")
    for absent in ([2, None, 4, 6], np.ma.array([2, 99, 4, 6], mask=[0, 1, 0, 0])):
        close(blend.score(absent).forecast, 4)
    labels = ROWS[:, 0] + 0.1
    close(blend.learn(ROWS, labels).best_loss, 0.01 * len(ROWS))

    counts = client.open("k", "kt", features=["heads", "tails"], space="classical")
    counts.update(outcome="heads")
    close(counts.update(outcome=np.int64(0)).weights, [2.5 / 3, 0.5 / 3])


def test_bad_trials_raise_one_type_and_change_nothing(client):
    session = client.open("s", "kt", features=list("abcd"))
    for bad in (np.eye(2), [1, 2, 3], "abcd", [1, 2, "x", 4], [1, None, 2, 3], [0, 0, 0, 0], None,
                [[1, 2], [3]], np.ones(4) * 1j, object()):
        refused("bad_request", session.update, bad)
    assert "'z'" in refused("bad_request", session.update, dict.fromkeys("abcz", 1)).message
    assert "'d'" in refused("bad_request", session.update, dict.fromkeys("abc", 1)).message
    refused("bad_request", session.update, ROWS[0], y=np.nan)
    refused("bad_request", session.stream, ROWS, [1, 2])
    refused("bad_request", session.learn, ROWS, want="densty")
    refused("not_found", client.open, "other")
    error = refused("conflict", client.open, "s", "laplace", n=4)
    assert pickle.loads(pickle.dumps(error)).message == error.message
    assert session.update(ROWS[0]).t == 1


def test_large_requests_and_replies_do_not_deadlock(client):
    n = 200
    session = client.open("s", "ftl", n=n)
    loss = np.diag(np.arange(n, dtype=float))
    replies = session.stream((Trial(loss=loss) for _ in range(60)), want="density")
    close([reply.density[0, 0] for reply in replies], np.ones(60))


def test_a_source_that_waits_for_each_answer_gets_it(client):
    answered = queue.Queue()

    def source():
        for burst in ROWS[:12].reshape(4, 3, 4):
            yield from burst
            for _ in burst:
                answered.get(timeout=20)

    for reply in client.open("s", "kt", n=4).stream(source()):
        answered.put(reply)
    assert reply.t == 12


def test_sources_may_reuse_a_buffer_or_be_tied_to_a_thread(client):
    def reusing(buffer=np.empty(4)):
        for buffer[:] in ROWS:
            yield buffer

    close(client.open("a", "kt", n=4).learn(reusing()).density, kt_density(ROWS))
    cursor = sqlite3.connect(":memory:").execute("select 1, 2 union all select 3, 4")
    assert [reply.t for reply in client.open("b", "kt", n=2).stream(cursor, live=False)] == [1, 2]


@pytest.mark.parametrize("live", [False, True])
def test_a_stream_stops_exactly_at_a_refusal_or_a_failing_source(client, live):
    def failing():
        yield from ROWS[:150]
        raise LookupError

    with_zero = np.vstack([ROWS[:150], np.zeros(4), *[ROWS] * 5])
    for name, source, kind in (("a", with_zero, matlunch.Error), ("b", failing(), LookupError)):
        session, seen = client.open(name, "kt", n=4), []
        with pytest.raises(kind):
            seen.extend(reply.t for reply in session.stream(source, live=live))
        assert seen == list(range(1, 151)) and session.t == 150
        close(session.learn(ROWS[150:]).density, kt_density(ROWS))


@pytest.mark.parametrize("live", [False, True])
def test_an_abandoned_stream_leaves_a_known_prefix(client, live):
    session, taken = client.open("s", "kt", n=4), itertools.count()
    replies = session.stream((ROWS[next(taken) % len(ROWS)] for _ in itertools.count()), live=live)
    for reply in replies:
        if reply.t == 10:
            break
    t = session.t
    assert 10 <= t == client.stats("s").t and next(taken) < 1500
    close(session.update(ROWS[t % len(ROWS)]).density, kt_density(np.resize(ROWS, (t + 1, 4))))


def test_other_calls_work_inside_a_stream(client):
    session = client.open("s", "kt", n=4)
    for t, reply in enumerate(session.stream(ROWS), 1):
        assert reply.t == t <= session.predict([]).t
    losses = [reply.loss for reply in session.stream(ROWS[:3], learn=False)]
    assert losses == [session.score(row).loss for row in ROWS[:3]] and session.t == len(ROWS)


def test_export_import_list_and_delete(client):
    client.open("a", "kt", n=4).learn(ROWS[:100])
    close(client.import_("b", client.export("a")).learn(ROWS[100:]).density, kt_density(ROWS))
    client.delete("a")
    assert [(entry["session"], entry["t"]) for entry in client.sessions()] == [("b", len(ROWS))]


def test_token_and_unix_socket(start_daemon, tmp_path, monkeypatch):
    token, path = tmp_path / "token", tmp_path / "s"
    token.write_text("a-secret-of-enough-length-0123456789\n")
    token.chmod(0o600)
    start_daemon("--token-file", str(token), "--socket", str(path))
    refused("unauthorized", matlunch.Client(socket=path).ping)
    assert matlunch.Client(socket=path, token_file=token).ping().protocol == 1
    monkeypatch.setenv("MATLUNCH_TOKEN", token.read_text())
    monkeypatch.setenv("MATLUNCH_SOCKET", str(path))
    assert matlunch.Client().open("s", "kt", n=4).update(ROWS[0]).t == 1


@pytest.mark.full
@pytest.mark.plain
def test_tls_verifies_the_certificate_and_its_name(daemon, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
                    "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
                   check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with Relay(daemon.port, tls=context) as relay:
        for options in ({"tls": True}, {"host": "localhost", "ca_file": certificate}):
            error = refused("connection", matlunch.Client(port=relay.port, **options).ping)
            assert "certificate verify failed" in error.message
        assert not relay.first_lines
        session = matlunch.Client(port=relay.port, ca_file=certificate).open("s", "ftl", n=200)
        trials = [Trial(loss=np.diag(np.arange(200.0)))] * 20
        close([reply.density[0, 0] for reply in session.stream(trials, want="density")], 1)
        assert relay.first_lines == [{"op": "auth", "session": "s"}]


def test_no_cast_drops_anything(client):
    rows = ROWS[:5] + 1j * ROWS[5:10]
    for name, values in (("object", rows.astype(object)), ("long", rows.astype(np.clongdouble)),
                         ("mixed", [np.array(list(row), object) for row in rows])):
        close(client.open(name, "kt", n=4, space="complex").learn(values).density, kt_density(rows))
        refused("bad_request", client.open("real", "kt", n=4).learn, values)

    masked = np.ma.array(np.diag([1.0, 2.0]), mask=[[0, 0], [0, 1]])
    for loss in (masked, list(masked), [list(row) for row in masked]):
        refused("bad_request", client.open("h", "hedge", n=2).update, loss=loss)
    blend = client.open("e", "eg", n=3, space="classical")
    close(blend.score([2, np.ma.masked, np.longdouble(4)], np.longdouble(1)).loss, 4)
    times = np.array([np.datetime64(1, "ns"), 1, 2], object)
    assert "time" in refused("bad_request", blend.score, times).message


def test_slips_of_the_hand_say_what_to_do(client):
    session = client.open("s", "eg", n=4)
    for slip, advice in [(lambda: matlunch.Client(7070), "port=7070"),
                         (lambda: client.import_("copy", "file"), "bytes"),
                         (lambda: session.learn("rows.csv"), "matlunch stream"),
                         (lambda: session.update(ROWS, 1), "learn take many"),
                         (lambda: session.learn(iter(ROWS), iter([1])), "labels ran out"),
                         (lambda: session.learn(iter([]), iter([1])), "trials ran out")]:
        with pytest.raises(matlunch.Error, match=advice):
            slip()


def test_a_prediction_can_come_as_lists(client):
    session = client.open("s", "kt", n=4)
    session.learn(ROWS)
    density = session.predict("density", arrays=False).density
    assert type(density) is list
    close(density, kt_density(ROWS))
