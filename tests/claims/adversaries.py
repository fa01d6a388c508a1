"""Sequences of loss matrices with eigenvalues in [0, 1].

Each loss depends on the earlier losses alone, so these are fair to learners that draw.
"""
import numpy as np
import scipy.linalg

from claims.geometry import eigenvectors, from_spectrum, projection, random_basis


def unfold(rng, space, n, horizon, move):
    """move(t, u) gives a loss from the eigenvectors u of the total so far, best first."""
    total = from_spectrum(1e-11 * np.arange(n), random_basis(rng, space, n))  # breaks ties
    losses = []
    for t in range(horizon):
        losses.append(move(t, eigenvectors(total)))
        total = total + losses[-1]
    return losses


def all_but(direction):
    return np.eye(len(direction)) - projection(direction)


def hadamard(rng, space, n, horizon):
    """Projects on a random half of the Hadamard basis over the total's eigenvectors, so that each
    eigenvector loses exactly 1/2. n is a power of two."""
    signs = scipy.linalg.hadamard(n) / np.sqrt(n)
    return unfold(rng, space, n, horizon,
                  lambda t, u: projection(u @ signs[:, rng.permutation(n)[:n // 2]]))


def seesaw(rng, space, n, horizon):
    """Spares the runner-up, so that two directions keep trading the lead; then lets one win."""
    finish = horizon - 2 * np.sqrt(horizon / np.log(n))
    return unfold(rng, space, n, horizon, lambda t, u: all_but(u[:, 1 if t < finish else 0]))


def chase(rng, space, n, budget, keep=None, tilt=0):
    """Hits the leader with a dyad until the best loss is about to pass the budget. Then it hits
    only the `keep` worst directions, which costs the comparator nothing. A tilt turns each of the
    first dyads out of the eigensystem."""
    keep = keep or n - 1
    turn = n * (budget // (n - keep))

    def move(t, u):
        if t < turn:
            return projection(np.cos(tilt) * u[:, 0] + np.sin(tilt) * u[:, -1])
        return projection(u[:, -keep:])
    return unfold(rng, space, n, turn + 150, move)


def random_spectra(rng, space, n, horizon):
    """Independent losses in random bases, each with a random number of zeros and ones."""
    return [from_spectrum(rng.uniform(-1, 2, n).clip(0, 1), random_basis(rng, space, n))
            for _ in range(horizon)]
