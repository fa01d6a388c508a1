"""7a. Matrix Winnow."""
from bisect import bisect
from functools import partial
from itertools import product

import numpy as np

from claims.arena import MATRIX_SPACES
from claims.geometry import eigenvectors, random_basis
from claims.report import at_most

SIZES = [(16, 1), (32, 2), (64, 4), (128, 1)]
CLASSICAL_N = 4096


def matrix_candidates(arena, inside, outside):
    """Labelled instances: the heaviest direction outside the target, and then those exactly half
    inside it, heaviest first, since a narrow miss teaches least."""
    density = arena.prediction()
    inside, outside = (basis @ eigenvectors(basis.conj().T @ density @ basis)
                       for basis in (inside, outside))
    halves = [(p - q * np.exp(1j * np.angle(np.vdot(q, density @ p)))) / np.sqrt(2)
              for p, q in product(inside.T, outside.T[[0, 1, -2, -1]])]
    halves = sorted(np.real_if_close(halves), key=lambda x: -np.vdot(x, density @ x).real)
    return [(outside[:, -1], -1)] + [(x, 1) for x in halves]


def classical_candidates(arena):
    """The target is feature 0. The lightest of the others are switched on until the instance is
    just over the threshold, or, with the target at 1/2, just under it."""
    ranks = arena.prediction("weights")[1:].argsort().argsort()

    def instance(target, count):
        return np.append(target, ranks < count)

    def fewest_to_fire(target):
        return bisect(range(len(ranks)), 0, key=lambda on: forecast(arena, instance(target, on)))
    return [(instance(0.0, fewest_to_fire(0.0)), -1), (instance(0.5, fewest_to_fire(0.5) - 1), 1)]


def forecast(arena, x):
    return arena.ask("score", x=x)["forecast"]


def mistakes(arena, space, n, k, candidates):
    """Plays until no candidate fools the learner, or it has passed its bound."""
    bound, count = 7.18225 * k * np.log(n / k), 0
    with arena.live("winnow", n, space=space, k=k):
        while count <= bound:
            fooling = next(((x, y) for x, y in candidates(arena) if forecast(arena, x) != y), None)
            if fooling is None:
                break
            arena.ask("update", x=fooling[0], y=fooling[1])
            count += 1
    return count, bound, f"n = {n}, k = {k}"


def check(arena, rng):
    cases = []
    for space, (n, k) in product(MATRIX_SPACES, SIZES):
        inside, outside = np.hsplit(random_basis(rng, space, n), [k])
        cases.append(mistakes(arena, space, n, k,
                              partial(matrix_candidates, inside=inside, outside=outside)))
    yield at_most("Mistakes on a subspace of rank k", "7.18 k ln(n/k)", cases)
    yield at_most("Mistakes of classical Winnow", "the same",
                  [mistakes(arena, "classical", CLASSICAL_N, 1, classical_candidates)])
