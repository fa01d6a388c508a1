"""How a trial's time, its slow tail and the daemon's memory grow with n."""
import collections

import numpy as np
from matplotlib.figure import Figure

from bench.measure import (OUTPUT, dense_updates, dsyevd_seconds, dyad_updates, figure,
                           fresh_daemon, open_at_full_rank, pipelined_seconds, print_heading,
                           print_row, round_trip_seconds, unit_rows)

SIZES = [16, 64, 256, 512, 1024, 2048, 4096]
FITTED_FROM = 512  # below it, the wire and the commit hide the arithmetic

PATHS = {
    "kt": {"learner": "kt"},
    "hedge": {"learner": "hedge"},
    "hedge, direction": {"learner": "hedge", "want": ["direction"]},
    "pca, 5 components": {"learner": "pca", "k": 5, "center": False, "want": ["components"]},
    "sketch, dense, ephemeral": {"learner": "sketch", "want": ["direction"]},
}

Point = collections.namedtuple("Point", "mean p99 slowest peak_mib")


def measure(n, settings):
    """Runs long enough to take in several refreshes."""
    is_dense = settings["learner"] == "sketch"
    with fresh_daemon(*["--ephemeral"] * is_dense) as (daemon, wire):
        if is_dense:
            wire.ask("open", session="s", n=n, **settings)
            updates = dense_updates(100 if n < 4096 else 30, n, distinct=3)
        else:
            open_at_full_rank(wire, n, **settings)
            least = 1500 if settings["learner"] == "kt" else 400
            updates = dyad_updates(unit_rows(max(least, 400000 // n), n))
        mean = pipelined_seconds(wire, updates)
        waits = round_trip_seconds(wire, updates[:1000])
        return Point(mean, np.percentile(waits, 99), waits.max(), daemon.memory_mib("VmHWM"))


def exponent(times):
    first = SIZES.index(FITTED_FROM)
    return np.polyfit(np.log(SIZES[first:]), np.log(times[first:]), 1)[0]


def draw(curves):
    picture = Figure(figsize=(7.5, 5), layout="constrained")
    axes = picture.subplots()
    for label, times in curves.items():
        style = {"color": "black", "linestyle": "--"} if "dsyevd" in label else {}
        axes.loglog(SIZES, np.array(times) * 1e3, marker="o", markersize=4,
                    label=f"{label}: $n^{{{exponent(times):.1f}}}$", **style)
    axes.set_xticks(SIZES, SIZES)
    axes.set_xticks([], minor=True)
    axes.set(xlabel="dimension n", ylabel="milliseconds a trial",
             title="Time a trial over the socket, with exact running regret")
    axes.grid(alpha=0.3)
    axes.legend(title=f"fitted from n = {FITTED_FROM}", frameon=False)
    picture.savefig(OUTPUT / "scaling.png", dpi=110)


def run():
    print_heading("Milliseconds a trial, pipelined", "n", *SIZES, "Exponent")
    curves, points = {"one dsyevd": [dsyevd_seconds(n) for n in SIZES]}, {}
    for label in ["one dsyevd", *PATHS]:
        if label in PATHS:
            points[label] = [measure(n, PATHS[label]) for n in SIZES]
            curves[label] = [point.mean for point in points[label]]
        print_row(label, *(figure(time * 1e3) for time in curves[label]),
                  f"{exponent(curves[label]):.2f}")
    draw(curves)

    for title, show in [
        ("Milliseconds a round trip: 99th percentile / slowest",
         lambda point: f"{figure(point.p99 * 1e3)} / {figure(point.slowest * 1e3)}"),
        ("Peak resident MiB of the whole daemon", lambda point: f"{point.peak_mib:.0f}"),
    ]:
        print_heading(title, "n", *SIZES)
        for label, row in points.items():
            print_row(label, *map(show, row))
