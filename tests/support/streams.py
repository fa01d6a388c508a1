"""Endless streams of trials whose state after any t has a closed form."""
import itertools
import threading

import numpy as np

from support.wire import binary_request, request

CYCLE = 13
PLACEHOLDER = 123456789


class Stream:
    """Trial t is row t mod CYCLE. It remembers the last acknowledgement, to hold the daemon to."""

    def __init__(self, name, n):
        self.name, self.n = name, n
        self.rows = np.random.default_rng(n).random((CYCLE, n))
        self.templates = [self.encode(row).split(b"%d" % PLACEHOLDER, 1) for row in self.rows]
        self.acknowledged = None
        self.t = 0

    def trial(self, t):
        before, after = self.templates[t % CYCLE]
        return b"%s%d%s" % (before, t, after)

    def next_trials(self, count):
        return [self.trial(self.t + 1 + i) for i in range(count)]

    def note(self, reply):
        assert reply["ok"] and reply["t"] == self.t + 1, reply
        self.acknowledged, self.t = reply, reply["t"]

    def learn(self, wire, count):
        for reply in wire.pipeline(self.next_trials(count)):
            self.note(reply)

    def resume(self, wire):
        """Opens the session, and checks that it holds exactly its first t trials, the
        acknowledged ones among them."""
        reply = wire.ask("open", session=self.name, n=self.n, want=[], **self.settings)
        last = self.acknowledged
        if last:
            assert not reply["created"] and reply["t"] >= last["t"], (reply, last)
            assert reply["t"] > last["t"] or reply["total_loss"] == last["total_loss"]
        self.acknowledged, self.t = reply, reply["t"]

        counts = np.bincount(np.arange(1, self.t % CYCLE + 1), minlength=CYCLE) + self.t // CYCLE
        prediction = wire.ask("predict", session=self.name, want=[self.field], binary=True)
        self.check(np.frombuffer(prediction["bytes"]), counts)
        return self


class Dyads(Stream):
    """Small records, so mostly journal. The density is (S + I/2) / (t + n/2)."""
    settings, field = {"learner": "kt"}, "density"

    def encode(self, row):
        return request("update", session=self.name, t=PLACEHOLDER, x=row)

    def check(self, density, counts):
        units = self.rows / np.linalg.norm(self.rows, axis=1, keepdims=True)
        learned = density.reshape(self.n, -1) * (self.t + self.n / 2) - np.eye(self.n) / 2
        assert np.allclose(learned, units.T * counts @ units, rtol=0, atol=1e-3 / self.n)


class Losses(Stream):
    """Records as large as the state, so mostly snapshots. Weights go as exp(-eta S)."""
    settings, field = {"learner": "hedge", "space": "classical", "eta": 1e-5}, "weights"

    def encode(self, row):
        return binary_request("update", "loss", row, session=self.name, t=PLACEHOLDER)

    def check(self, weights, counts):
        learned, expected = -np.log(weights) / self.settings["eta"], counts @ self.rows
        assert np.allclose(learned - learned[0], expected - expected[0], rtol=0, atol=1e-3)


class Load:
    """Pipelines each stream over a connection of its own, until the daemon goes away."""

    def __init__(self, daemon, streams):
        self.streams, self.failures = streams, []
        wires = [daemon.connect() for _ in streams]
        self.began_at = [stream.resume(wire).t for stream, wire in zip(streams, wires)]
        self.threads = [threading.Thread(target=self.feed, args=pair, daemon=True)
                        for pair in zip(streams, wires)]
        for thread in self.threads:
            thread.start()

    def feed(self, stream, wire):
        sender = wire.send_in_background(map(stream.trial, itertools.count(stream.t + 1)))
        try:
            while True:
                stream.note(wire.receive())
        except ConnectionError:
            sender.join()
            wire.close()
        except Exception as failure:
            self.failures.append(failure)

    def progress(self):
        """The trials acknowledged so far, for each stream."""
        assert not self.failures, self.failures
        return [stream.t - t for stream, t in zip(self.streams, self.began_at)]

    def join(self):
        for thread in self.threads:
            thread.join()
        return self.progress()
