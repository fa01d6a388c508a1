"""7b. Matrix Exponentiated Gradient.

For instances with eigenvalues in [0, 1], any density U and η = 2c/(2 + c), the total loss is at
most (1 + c/2) L(U) + (1/2 + 1/c) ln n. Without noise, c may be infinite.
"""
from itertools import product

import numpy as np

from claims.arena import MATRIX_SPACES
from claims.geometry import gaussian, projection, unit
from claims.report import at_most

HORIZON = 200
DIMENSIONS = (2, 8, 32)


def losses(arena, rng, space, n, noise):
    """The learner's total and the target's. Each instance is the projection that best tells the
    two apart, and noise = 2/c moves its label away from the forecast, as the proof fears most."""
    target = projection(unit(gaussian(rng, space, n)))
    totals = np.zeros(2)
    with arena.live("eg", n, space=space, eta=2 / (1 + noise)):
        for _ in range(HORIZON):
            density = arena.prediction()
            differences, basis = np.linalg.eigh(target - density)
            instance = projection(basis[:, differences > 0])
            forecast, truth = (np.vdot(each, instance).real for each in (density, target))
            label = truth + noise * (truth - forecast)
            arena.ask("update", matrix=instance, y=label)
            totals += (np.array([forecast, truth]) - label) ** 2
    return totals


def check(arena, rng):
    clean, noisy = [], []
    for space, n in product(MATRIX_SPACES, DIMENSIONS):
        clean.append((losses(arena, rng, space, n, 0)[0], np.log(n) / 2, f"n = {n}"))
        learner, target = losses(arena, rng, space, n, 1)
        noisy.append((learner, 2 * target + np.log(n), f"n = {n}"))
    yield at_most("Square loss without noise, η = 2", "½ ln n", clean)
    yield at_most("Square loss against any density U, η = 1", "2 L(U) + ln n", noisy)
