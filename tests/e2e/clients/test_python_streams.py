"""A stream loses no row and learns none twice, however it ends and whoever else is there."""
import gc
import itertools
import multiprocessing
import os
import queue
import random
import signal
import subprocess
import sys
import threading
import time
import weakref

import matlunch
import numpy as np
import pytest
from matlunch import Trial
from relay import Relay, once
from support.daemon import BUILD
from test_python_client import ROWS, close, kt_density, refused

MANY = np.random.default_rng(2).normal(size=(2500, 4))


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("learn", [False, True])
def test_an_iterator_goes_on_through_breaks_and_refusals(client, live, learn):
    rng, rows = random.Random(live + 2 * learn), MANY.copy()
    bad = sorted(rng.sample(range(len(rows)), 6))
    rows[bad] = np.nan
    good = np.delete(rows, bad, axis=0)
    reference, session = client.open("whole", "kt", n=4), client.open("s", "kt", n=4)
    for each in reference, session:
        each.learn(ROWS[:9])
    wanted = [reply.loss for reply in reference.stream(good, want=[], learn=learn)]

    source, losses, refusals, unclosed = iter(rows), [], 0, []
    while len(losses) < len(good):
        stream = session.stream(source, want=[], live=live, learn=learn)
        unclosed += [stream] * (rng.random() < 0.5)
        try:
            losses.extend(reply.loss for reply in itertools.islice(stream, rng.randint(1, 400)))
        except matlunch.Error:
            refusals += 1
    close(losses, wanted)
    assert refusals == len(bad) and session.t == reference.t


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("t", [1, 50])
def test_every_row_taken_by_a_stream_that_is_left_is_learned(client, live, t):
    session, source = client.open("s", "kt", n=4), iter(MANY)
    for reply in session.stream(source, live=live):
        if reply.t == t:
            break
    rest = np.array(list(source))
    assert session.t + len(rest) == len(MANY)
    close(session.learn(rest).density, kt_density(MANY))


def test_a_row_that_comes_after_the_stream_was_left(client):
    rows = queue.Queue()
    session, source = client.open("s", "kt", n=4), iter(rows.get, "end")
    rows.put(list(ROWS[0]))
    assert next(session.stream(source)).t == 1
    for row in [*ROWS[1:5].tolist(), "end"]:
        rows.put(row)
    assert [reply.t for reply in session.stream(source)] == [2, 3, 4, 5]


def test_labels_stay_with_their_rows(client):
    rows, labels = ROWS.copy(), list(ROWS[:, 0] + 0.1)
    labels[100] = "none"
    session, source = client.open("s", "eg", n=4, space="classical"), iter(rows)
    assert refused("bad_request", session.learn, source, labels).index == 100
    assert "same y" in refused("bad_request", session.learn, source, labels[101:]).message
    final = client.open("s").learn(source, labels)
    assert final.t == len(rows) - 1
    close(final.best_loss, 0.01 * final.t)


@pytest.mark.parametrize("goes_on_by", ["itself", "refresh", "opening again"])
def test_rows_in_doubt_are_learned_once(daemon, goes_on_by):
    with Relay(daemon.port, once({40: "cut after"})) as relay:
        client = matlunch.Client(port=relay.port, retry=0)
        session, source = client.open("s", "kt", n=4), iter(ROWS)
        refused("connection", session.learn, source, live=False)
        if goes_on_by == "refresh":
            assert session.refresh() == 40
        elif goes_on_by == "opening again":
            session = client.open("s")
        final = session.learn(source)
    assert final.t == len(ROWS)
    close(final.density, kt_density(ROWS))


@pytest.mark.parametrize("spoilt", [False, True])
def test_an_abandoned_source_is_let_go(client, spoilt):
    session = client.open("s", "kt", n=4)
    source = (row * (index != 5 or not spoilt) for index, row in enumerate(MANY))
    alive = weakref.ref(source)
    try:
        assert len(list(itertools.islice(session.stream(source), 10))) == 10
    except matlunch.Error:
        assert spoilt
    del source
    gc.collect()
    session.close()
    assert alive() is None


def test_stop_ends_a_stream_whose_source_is_blocked(client):
    never = threading.Event()

    def source():
        yield from ROWS[:3]
        never.wait(30)

    stream = client.open("s", "kt", n=4).stream(source())
    assert [next(stream).t for _ in range(3)] == [1, 2, 3]
    threading.Timer(0.05, stream.stop).start()
    assert list(stream) == []
    never.set()


def test_a_pause_leaves_no_request_half_written(start_daemon):
    session = matlunch.Client(port=start_daemon("--timeout", 0.1).port, retry=0).open(
        "s", "ftl", n=300)
    for reply in session.stream([Trial(loss=np.eye(300))] * 24, want=[]):
        assert not reply.lost
        time.sleep(0.6 * (reply.t in (2, 3)))
    assert session.t == 24


def test_a_process_suspended_inside_a_request_sends_it_again(start_daemon):
    program = """if True:
        import os, signal, sys, matlunch
        session = matlunch.Client(port=int(sys.argv[1])).open("s", "kt", n=2, shared=True)
        def halting(self, data):
            del type(self).send
            sent = self.send(data[:10])
            os.kill(os.getpid(), signal.SIGSTOP)
            return sent
        import socket; socket.socket.send = halting
        print(session.update([1, 0]).t)"""
    daemon = start_daemon("--timeout", 0.1)
    with subprocess.Popen([sys.executable, "-c", program, str(daemon.port)], text=True,
                          env={"PYTHONPATH": f"{BUILD}/matlunch"}, stdout=subprocess.PIPE) as child:
        os.waitpid(child.pid, os.WUNTRACED)
        time.sleep(0.4)
        child.send_signal(signal.SIGCONT)
        assert child.stdout.read() == "1\n"


def test_forked_workers_have_connections_of_their_own(client):
    def work(index):
        barrier.wait()
        results.put((index, {session.score(ROWS[index]).loss for _ in range(30)},
                     client.stats("s").t))

    session, context = client.open("s", "kt", n=4), multiprocessing.get_context("fork")
    session.learn(ROWS)
    wanted = [(index, {session.score(ROWS[index]).loss}, client.stats("s").t) for index in range(3)]
    in_flight = session.stream(ROWS, learn=False)
    next(in_flight)
    barrier, results = context.Barrier(3), context.Queue()
    for index in range(3):
        context.Process(target=work, args=[index], daemon=True).start()
    assert sorted(results.get(timeout=20) for _ in wanted) == wanted
    assert next(in_flight).loss in wanted[1][1] and len(list(in_flight)) == len(ROWS) - 2
