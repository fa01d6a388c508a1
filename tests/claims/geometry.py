"""Random vectors, bases and projections, real or complex."""
import numpy as np


def gaussian(rng, space, *shape):
    values = rng.normal(size=shape)
    return values + 1j * rng.normal(size=shape) if space == "complex" else values


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def random_basis(rng, space, n):
    """Orthonormal columns."""
    return np.linalg.qr(gaussian(rng, space, n, n))[0]


def projection(columns):
    """Onto the span of one unit vector, or of orthonormal columns."""
    columns = columns.reshape(len(columns), -1)
    return columns @ columns.conj().T


def eigenvectors(matrix):
    """As columns, least eigenvalue first."""
    return np.linalg.eigh(matrix)[1]


def from_spectrum(values, basis):
    return basis * values @ basis.conj().T
