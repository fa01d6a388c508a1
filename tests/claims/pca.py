"""7c. Online PCA."""
from itertools import product

import numpy as np

from claims.adversaries import chase
from claims.arena import MATRIX_SPACES, column, updates
from claims.report import at_most

SIZES = [(16, 2), (16, 8), (16, 14)]
BUDGET = 56


def check(arena, rng):
    tuned, untuned = [], []
    for space, (n, k), tilt in product(MATRIX_SPACES, SIZES, (0, 0.4)):
        losses = chase(rng, space, n, BUDGET, keep=k, tilt=tilt)
        best = np.linalg.eigvalsh(sum(losses))[:n - k].sum()
        entropy = (n - k) * np.log(n / (n - k))
        game, settings = updates(losses), {"space": space, "k": k, "center": False}
        name = f"chase, n = {n}, k = {k}"
        tuned.append((arena.regret(game, "pca", n, budget=best, **settings),
                      np.sqrt(2 * best * entropy) + entropy, name))
        replies = arena.play(game, "pca", n, **settings)
        untuned += [(*pair, name)
                    for pair in zip(column(replies, "regret"), column(replies, "bound"))]
    yield at_most("Tuned to L*, with D = (n−k) ln(n/(n−k))", "√(2L*D) + D", tuned)
    yield at_most("Self-tuned, at every trial", "the `bound` that it reports", untuned)
