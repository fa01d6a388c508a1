"""Looks for the sequence of dyads on which a learner's regret is greatest."""
import numpy as np
from scipy.optimize import minimize

from claims.arena import update, updates

STEP = 1e-7
ITERATIONS = 60


def climb(arena, rng, learner, space, n, trials, **settings):
    """BFGS on every coordinate of every dyad, from a random start. Each value and each finite
    difference is a game played on the daemon. Returns the greatest regret seen by each step."""
    kind, width = (complex, 2 * n) if space == "complex" else (float, n)
    first = update(np.eye(n)[0])  # any sequence can be rotated to begin so
    seen = []

    def descent(point):
        rows = point.reshape(-1, width)
        game = [first, *updates(rows.view(kind))]
        nudged = [[*game[:t], update((row + nudge).view(kind)), *game[t + 1:]]
                  for t, row in enumerate(rows, 1) for nudge in STEP * np.eye(width)]
        regrets = arena.regrets([game, *nudged], learner, n, space=space, **settings)
        seen.append(regrets.max())
        return -regrets[0], (regrets[0] - regrets[1:]) / STEP

    minimize(descent, rng.normal(size=(trials - 1) * width), jac=True, method="L-BFGS-B",
             options={"maxfun": ITERATIONS, "maxcor": 30, "ftol": 1e-13, "gtol": 1e-7})
    return np.maximum.accumulate(seen)
