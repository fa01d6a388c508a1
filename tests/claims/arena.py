"""Plays games against the daemon, each in a session that lasts as long as the game."""
from contextlib import contextmanager

import numpy as np

from support.wire import array_in, binary_request, request

SESSION = "game"
MATRIX_SPACES = ("real", "complex")


def update(trial):
    """An index is an outcome, a vector is a dyad and a matrix is a loss."""
    if np.ndim(trial) == 0:
        return request("update", session=SESSION, outcome=trial)
    return binary_request("update", "x" if trial.ndim == 1 else "loss", trial, session=SESSION)


def updates(trials):
    return [update(trial) for trial in trials]


def classical_updates(losses):
    return [binary_request("update", "loss", loss, session=SESSION) for loss in losses]


def column(replies, member):
    """One number from each reply. A null becomes NaN."""
    return np.array([reply[member] for reply in replies], float)


class Arena:
    def __init__(self, connection):
        self.connection = connection
        self.trials = 0

    def play_each(self, games, learner, n, seeds=None, **settings):
        """The replies to each list of updates. A game is fixed before it starts, so it cannot
        depend on the learner's draws."""
        requests, spans = [], []
        for game, seed in zip(games, [0] * len(games) if seeds is None else seeds):
            opening = request("open", session=SESSION, learner=learner, n=n, seed=seed, want=[],
                              **settings)
            spans.append(slice(len(requests) + 1, len(requests) + 1 + len(game)))
            requests += [opening, *game, request("delete", session=SESSION)]
            self.trials += len(game)
        replies = self.connection.pipeline(requests)
        return [replies[span] for span in spans]

    def play(self, game, learner, n, **settings):
        return self.play_each([game], learner, n, **settings)[0]

    def regrets(self, games, learner, n, **settings):
        played = self.play_each(games, learner, n, **settings)
        return column([replies[-1] for replies in played], "regret")

    def regret(self, game, learner, n, **settings):
        return self.regrets([game], learner, n, **settings)[0]

    def sampled_regrets(self, game, rng, runs, learner, n, **settings):
        """One game against several seeds of the learner."""
        return self.regrets([game] * runs, learner, n, seeds=rng.integers(1 << 62, size=runs),
                            **settings)

    @contextmanager
    def live(self, learner, n, **settings):
        """A session for an adversary that reads each prediction before it moves."""
        self.ask("open", learner=learner, n=n, seed=0, want=[], **settings)
        yield
        self.trials += self.ask("predict")["t"]
        self.ask("delete")

    def ask(self, op, **members):
        return self.connection.ask(op, session=SESSION, **members)

    def prediction(self, field="density"):
        return array_in(self.ask("predict", want=[field], binary=True), field)
