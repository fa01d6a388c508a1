"""What a blend's trial costs, by the number of experts and of waiting keys."""
import numpy as np

from bench.measure import figure, fresh_daemon, print_heading, print_row, processor_seconds
from support.wire import binary_request, request

WAITING = 10_000
TRIALS = 10_000
MOST_SLOWDOWN = 2  # required of a trial with WAITING keys, against one with none


def forecast(key, x):
    return binary_request("forecast", "x", x, session="s", key=key)


def measure(n, waiting):
    """The daemon's processor time for a forecast and its outcome, storage included."""
    rng = np.random.default_rng(n)
    rows = 100 + rng.normal(size=(100, n)) * rng.uniform(1, 3, n)
    trials = [data for t in range(TRIALS) for data in (
        forecast(f"day {t}", rows[t % 100]),
        request("observe", session="s", key=f"day {t}", y=100 + rng.normal()))]
    with fresh_daemon() as (daemon, wire):
        wire.ask("open", session="s", learner="blend", n=n, want=[])
        wire.pipeline([forecast(f"later {t}", rows[t % 100]) for t in range(waiting)])
        before = processor_seconds(daemon)
        wire.pipeline(trials)
        return (processor_seconds(daemon) - before) / TRIALS


def run():
    print_heading("Blend: a forecast and its outcome", "experts", "µs, no key waiting",
                  f"µs, {WAITING:,} waiting", "ratio")
    missed = []
    for n in 10, 1000:
        alone, crowded = measure(n, 0), measure(n, WAITING)
        print_row(n, *map(figure, (alone * 1e6, crowded * 1e6, crowded / alone)))
        if crowded > MOST_SLOWDOWN * alone:
            missed.append(f"a blend of {n} experts with {WAITING:,} keys waiting")
    return missed
