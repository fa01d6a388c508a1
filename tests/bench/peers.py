"""Tracking principal components, beside what a user would pick instead."""
import gzip
import itertools

import numpy as np
from scipy.linalg import subspace_angles
from sklearn.decomposition import IncrementalPCA

from bench.measure import (block_updates, figure, fresh_daemon, print_heading, print_row, seconds,
                           unit_rows)
from support.wire import array_in

IMAGES = "/usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz"
K = 10
WARM_ROWS, WARM_BLOCK = 4000, 100  # learned by every method before its clock starts
SHARD_BLOCK, SHARD_PASSES = 1000, 30

# For each size of block: the blocks that are timed, and at n = 784 the required ratio and the aim.
BLOCKS = {1: (300, 25, 100), 100: (30, 3, 10), 1000: (6, 2, 5)}


def load_images():
    with gzip.open(IMAGES) as file:
        return np.frombuffer(file.read(), np.uint8, offset=16).reshape(-1, 28 * 28) / 255


def leading(scatter):
    return np.linalg.eigh(scatter)[1][:, :-K - 1:-1].T


def daemon_pca(warm, blocks):
    """Gives the seconds a block, and the last components."""
    updates = block_updates(np.vstack(blocks), len(blocks[0]))
    with fresh_daemon() as (_, wire):
        wire.ask("open", session="s", learner="pca", n=warm.shape[1], k=K, binary=True)
        wire.pipeline(block_updates(warm, WARM_BLOCK))
        elapsed = seconds(wire.pipeline, updates)
        return elapsed / len(blocks), array_in(wire.ask("predict", session="s"), "components")


def numpy_seconds(warm, blocks):
    """Adds a block to the scatter and decomposes it: the best of the first three."""
    def learn(block):
        scatter[:] += block.T @ block
        leading(scatter)

    scatter = warm.T @ warm
    return min(seconds(learn, block) for block in blocks[:3])


def incremental_pca(warm, blocks):
    """It refuses a batch of under n_components rows, so that is unset after the first."""
    def learn(batches):
        for batch in batches:
            model.partial_fit(batch).set_params(n_components=None)

    model = IncrementalPCA(K)
    learn(np.split(warm, len(warm) // WARM_BLOCK))
    return seconds(learn, blocks) / len(blocks), model.components_


def degrees_between(components, others):
    return f"{np.degrees(subspace_angles(components.T, others.T).max()):.1g}"


def compare(title, rows):
    """Yields each size of block, with the daemon's speed over NumPy's."""
    print_heading(f"{K} components of {title}: ms a block", "Rows a block", "`pca`", "NumPy",
                  "Ratio", "`IncrementalPCA`", "Degrees from batch PCA: `pca`", "`IncrementalPCA`")
    for size, (count, *_) in BLOCKS.items():
        seen = rows[:WARM_ROWS + size * count]
        warm, blocks = seen[:WARM_ROWS], np.split(seen[WARM_ROWS:], count)
        exact = leading(np.cov(seen.T))
        ours, components = daemon_pca(warm, blocks)
        plain = numpy_seconds(warm, blocks)
        incremental, approximate = incremental_pca(warm, blocks)
        print_row(size, figure(ours * 1e3), figure(plain * 1e3), f"**{figure(plain / ours)}×**",
                  figure(incremental * 1e3), degrees_between(components, exact),
                  degrees_between(approximate, exact))
        yield size, plain / ours


def compare_from_empty(rows):
    print_heading(f"All {len(rows)} rows, from an empty session: seconds", "Rows a block", "`pca`",
                  "NumPy")
    for size in (100, 1000):
        blocks = np.split(rows, len(rows) // size)
        updates = block_updates(rows, size)
        with fresh_daemon() as (_, wire):
            wire.ask("open", session="s", learner="pca", n=rows.shape[1], k=K, binary=True)
            ours = seconds(wire.pipeline, updates)
        print_row(size, figure(ours), figure(len(blocks) * numpy_seconds(rows, blocks)))


def run_images():
    """Returns the work that misses its required ratio."""
    rows = load_images()
    compare_from_empty(rows)
    ratios = dict(compare("Fashion-MNIST, n = 784", rows))
    print("\nRequired and aim:", ", ".join(
        f"{required}× and {aim}×" for _, required, aim in BLOCKS.values()))
    return [f"pca in blocks of {size}" for size, (_, required, _) in BLOCKS.items()
            if not ratios[size] >= required]


def run_embeddings():
    list(compare("Gaussian rows, n = 1536", unit_rows(10000, 1536)))


def learn_in_shards(rows, shards):
    """Each has a session and a worker. Gives seconds in all and to merge, and the components."""
    def merge():
        for name in names[1:]:
            snapshot = wire.ask("export", session=name)["bytes"]
            wire.ask("merge", session=names[0], attachment=snapshot)

    names = [f"shard{index}" for index in range(shards)]
    streams = [block_updates(part, SHARD_BLOCK, name) * SHARD_PASSES
               for name, part in zip(names, np.split(rows, shards))]
    with fresh_daemon(threads=shards) as (_, wire):
        for name in names:
            wire.ask("open", session=name, learner="pca", n=rows.shape[1], k=K, want=[])
        learning = seconds(wire.pipeline, list(itertools.chain(*zip(*streams))))
        merging = seconds(merge)
        reply = wire.ask("predict", session=names[0], want=["components"])
        return learning + merging, merging, array_in(reply, "components")


def run_shards():
    rows = load_images()
    exact = leading(np.cov(rows.T))
    print_heading(f"{SHARD_PASSES} passes over the images, in blocks of {SHARD_BLOCK}", "Shards",
                  "Seconds", "Of which merging", "Degrees from batch PCA")
    for shards in (1, 2):
        elapsed, merging, components = learn_in_shards(rows, shards)
        print_row(shards, figure(elapsed), f"{merging:.2f}", degrees_between(components, exact))
