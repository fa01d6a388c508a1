"""Made-up healthy telemetry, as rows x sensors, for the monitor's tests and figures."""
import numpy as np

from support.wire import binary_request

DAY = 1440


def smoothed(values, rate):
    """The exponential average of each column, from zero."""
    averages = np.empty_like(values, dtype=float)
    average = np.zeros(values.shape[1:])
    for row, value in enumerate(values):
        averages[row] = average = average + rate * (value - average)
    return averages


def wander(rng, count, n, memory):
    """Stationary AR(1) series of variance 1."""
    steps = rng.normal(size=(count, n)) * np.sqrt(1 - memory**2)
    steps[0] = rng.normal(size=n)
    return smoothed(steps / (1 - memory), 1 - memory)


def noise(rng, count, n=5):
    """Correlated, white and Gaussian."""
    return rng.normal(size=(count, n)) + rng.normal(size=(count, 3)) @ rng.normal(size=(3, n))


def heavy_tails(rng, count, n=5):
    return rng.standard_t(3, size=(count, n))


def plant(rng, count, n=12):
    """Sensors with noise of deviation 1, on four hidden states that move at different speeds."""
    states = np.hstack([wander(rng, count, 1, memory) for memory in (0.8, 0.98, 0.98, 0.998)])
    return 1.5 * states @ rng.normal(size=(4, n)) + wander(rng, count, n, 0.3)


def daily(rng, count, n=6):
    """Sensors with noise of deviation 1, on one daily cycle some 20 times as large."""
    cycle = np.sin(2 * np.pi * (np.arange(count) / DAY + rng.random()))
    return np.outer(cycle, rng.uniform(10, 30, n)) + rng.normal(size=(count, n))


def server(rng, count):
    """A row a minute: counts, heavy tails, a sawtooth, a counter, rare events and coarse gauges.

    The columns are requests, cpu, latency, traffic, heap, served, errors, disk, heat and cores."""
    minutes = np.arange(count)
    load = 1 + 0.6 * np.sin(2 * np.pi * (minutes / DAY + rng.random()))
    load *= np.exp(0.08 * wander(rng, count, 1, 0.95)[:, 0])
    requests = rng.poisson(600 * load)
    cpu = np.round(5 + requests / 20 + rng.normal(size=count), 1)
    return np.column_stack([
        requests,
        cpu,
        20 * np.exp(0.3 * load + 0.35 * rng.standard_t(5, count)),
        1500 * requests * np.exp(0.05 * rng.normal(size=count)),
        2e9 + np.cumsum(2e4 * requests) % 5e8,
        1e9 + np.cumsum(requests),
        rng.poisson(0.01, count),
        np.floor(41 + rng.random() + minutes / 1700),
        np.round(40 + 0.3 * smoothed(cpu - cpu[0], 0.05) + 0.3 * rng.normal(size=count)),
        np.full(count, 8),
    ])


# ---- Playing it to a monitor ----

def feed(wire, rows, session="s", **members):
    return wire.pipeline([binary_request("update", "x", x, session=session, **members)
                          for x in rows])


def watch(wire, rows, **settings):
    """The replies of a new monitor, after its baseline."""
    wire.ask("open", session="s", learner="monitor", n=rows.shape[1], **settings)
    replies = feed(wire, rows)
    wire.ask("delete", session="s")
    return [reply for reply in replies if reply["state"] != "learning"]


def alarms(replies):
    return np.array([reply["state"] == "alarm" for reply in replies])
