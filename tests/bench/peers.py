"""Tracking principal components of Fashion-MNIST, beside what a user would pick instead."""
import gzip
import time

import numpy as np
from scipy.linalg import subspace_angles
from sklearn.decomposition import IncrementalPCA

from bench.measure import figure, fresh_daemon, print_heading, print_row
from support.wire import array_in, binary_request

IMAGES = "/usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz"
K = 10


def load_images():
    with gzip.open(IMAGES) as file:
        return np.frombuffer(file.read(), np.uint8, offset=16).reshape(-1, 28 * 28) / 255


def leading(scatter):
    return np.linalg.eigh(scatter)[1][:, :-K - 1:-1].T


def daemon_pca(rows, every):
    """Learns every row, and asks for the components after each `every`."""
    updates = [binary_request("update", "x", x, session="s", binary=True,
                              want=[] if t % every else ["components"])
               for t, x in enumerate(rows, 1)]
    with fresh_daemon() as (_, wire):
        wire.ask("open", session="s", learner="pca", n=rows.shape[1], k=K, want=[])
        start = time.perf_counter()
        last = wire.pipeline(updates)[-1]
        return time.perf_counter() - start, array_in(last, "components")


def numpy_pca(rows, every, most=100):
    """Sums the scatter and decomposes it. Only the first `most` decompositions are timed."""
    start, count = time.perf_counter(), 0
    moment, total = np.zeros((rows.shape[1],) * 2), np.zeros(rows.shape[1])
    for batch in np.split(rows, len(rows) // every)[:most]:
        moment, total, count = moment + batch.T @ batch, total + batch.sum(0), count + every
        leading(moment - np.outer(total, total) / count)
    elapsed = time.perf_counter() - start
    return elapsed * len(rows) / count, leading(np.cov(rows.T))


def incremental_pca(rows, every):
    """It refuses a batch of under n_components rows, so that is unset after the first."""
    start, model, first = time.perf_counter(), IncrementalPCA(K), max(every, K)
    for batch in np.split(rows, range(first, len(rows), every)):
        model.partial_fit(batch).set_params(n_components=None)
    return time.perf_counter() - start, model.components_


def run():
    rows = load_images()
    batch_components = np.linalg.svd(rows - rows.mean(0), full_matrices=False)[2][:K]
    print_heading(f"{K} components of {len(rows)} Fashion-MNIST images", "Components after every",
                  "Method", "ms a row", "Largest angle to batch PCA, degrees")
    for every in (1, 100, 1000):
        for label, method in [("matlunchd `pca`", daemon_pca), ("NumPy `eigh`", numpy_pca),
                              ("IncrementalPCA", incremental_pca)]:
            elapsed, components = method(rows, every)
            angle = np.degrees(subspace_angles(components.T, batch_components.T).max())
            print_row("row" if every == 1 else f"{every} rows", label,
                      figure(elapsed / len(rows) * 1e3), f"{angle:.2g}")
