"""The daemon's accounts.

The other claims take the daemon's word for the regret. Here it is worked out again, from the
predictions that the daemon published before each trial.
"""
import numpy as np
from scipy.special import xlogy

from claims.adversaries import random_spectra
from claims.arena import MATRIX_SPACES
from claims.geometry import from_spectrum, gaussian, projection, unit
from claims.report import equal

HORIZON = 30


def log_loss(arena, rng, space, learner, n, **settings):
    dyads, total = unit(gaussian(rng, space, HORIZON, n)), 0
    with arena.live(learner, n, space=space, **settings):
        for x in dyads:
            weights, basis = np.linalg.eigh(arena.prediction())
            total -= np.vdot(x, from_spectrum(np.log(weights), basis) @ x).real
            reply = arena.ask("update", x=x)
    counts = np.linalg.eigvalsh(projection(dyads.T))
    return reply["regret"], total + xlogy(counts, counts / HORIZON).sum()


def charged_prediction(arena, learner, n, k):
    if learner in ("fpl", "fpl-fixed", "sketch"):
        return projection(arena.prediction("direction"))
    return np.eye(n) - k * arena.prediction() if learner == "pca" else arena.prediction()


def trace_loss(arena, rng, space, learner, n, k=1, **settings):
    losses, total = random_spectra(rng, space, n, HORIZON), 0
    with arena.live(learner, n, space=space, k=k, **settings):
        for loss in losses:
            total += np.vdot(charged_prediction(arena, learner, n, k), loss).real
            reply = arena.ask("update", loss=loss)
    rank = n - k if learner == "pca" else 1
    return reply["regret"], total - np.linalg.eigvalsh(sum(losses))[:rank].sum()


def check(arena, rng):
    pairs = [trace_loss(arena, rng, "real", learner, 5, horizon=HORIZON)
             for learner in ("fpl-fixed", "sketch")]
    for space in MATRIX_SPACES:
        pairs += [log_loss(arena, rng, space, learner, 5)
                  for learner in ("laplace", "kt", "last-step-minimax")]
        pairs += [trace_loss(arena, rng, space, learner, 5) for learner in ("hedge", "ftl", "fpl")]
        pairs += [log_loss(arena, rng, space, "shtarkov", 5, horizon=HORIZON),
                  trace_loss(arena, rng, space, "minimax", 2, horizon=HORIZON),
                  trace_loss(arena, rng, space, "pca", 5, k=2, center=False)]
    yield equal("Reported regret is that of the published predictions", "the definition", pairs)
