"""What a monitor costs, and how well it does on made-up telemetry: the figures of docs/monitor.md.

With SKAB set to the `data` folder of github.com/waico/SKAB, it also runs that benchmark."""
import os
from pathlib import Path

import numpy as np

from bench.measure import (dyad_updates, figure, fresh_daemon, print_heading, print_row,
                           processor_seconds, seconds)
from support import telemetry
from support.telemetry import alarms, watch
from support.wire import request

SEEDS = range(20)
SKAB_BASELINE = 400


def with_gaps(rng, rows, share):
    return np.where(rng.random(rows.shape) < share, np.nan, rows)


def cost(n, monitors, count, gaps):
    """Processor and wall time of a row after the baseline, and the memory of a monitor."""
    rng, baseline = np.random.default_rng(n), max(400, 10 * n)
    rows = with_gaps(rng, telemetry.noise(rng, baseline + count, n), gaps)
    names = [f"m{number}" for number in range(monitors)]
    with fresh_daemon() as (daemon, wire):
        memory = daemon.memory_mib()
        wire.pipeline([request("open", session="m0", learner="monitor", n=n)]
                      + dyad_updates(rows[:baseline], "m0"))
        snapshot = wire.ask("export", session="m0")["bytes"]
        wire.pipeline([request("import", snapshot, session=name) for name in names[1:]])
        updates = [dyad_updates(rows[baseline:], name) for name in names]
        in_turn = [update for of_row in zip(*updates) for update in of_row]
        before = processor_seconds(daemon)
        wall = seconds(wire.pipeline, in_turn)
        processor = processor_seconds(daemon) - before
        return (1e6 * processor / len(in_turn), 1e6 * wall / len(in_turn),
                daemon.memory_mib() - memory, len(snapshot) / 1024)


def measure_costs():
    print_heading("Monitors on one daemon, pipelined", "monitors", "n", "gaps",
                  "processor µs a row", "wall µs a row", "MiB in all", "KiB saved, each")
    for monitors, n, count, gaps in [(1, 8, 20000, 0), (1, 8, 20000, 0.1), (1, 200, 4000, 0),
                                     (1, 200, 4000, 0.1), (1000, 8, 50, 0)]:
        print_row(monitors, n, f"{gaps:.0%}", *map(figure, cost(n, monitors, count, gaps)))


def measure_healthy_streams(wire):
    print_heading(f"Share of healthy rows in alarm, over {len(SEEDS)} runs of 4,000 rows",
                  "stream", "mean", "worst")
    for stream in (telemetry.noise, telemetry.heavy_tails, telemetry.plant, telemetry.daily,
                   telemetry.server):
        shares = [alarms(watch(wire, stream(np.random.default_rng(seed), 4000))).mean()
                  for seed in SEEDS]
        print_row(stream.__name__, f"{np.mean(shares):.1%}", f"{max(shares):.1%}")


def measure_slow_faults(wire):
    """One sensor of five gains a bias that grows to 4 deviations of its own noise."""
    print_heading("Share of 200 rows in alarm once a bias has grown", "rows to grow",
                  "adapt on", "adapt off")
    for duration in (1, 100, 400, 1600):
        shares = {True: [], False: []}
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            start = rng.integers(800, 1200)
            rows = telemetry.noise(rng, start + duration + 200)
            rows[:, 0] += 4 * np.clip((np.arange(len(rows)) - start) / duration, 0, 1)
            for adapt, found in shares.items():
                found.append(alarms(watch(wire, rows, adapt=adapt))[-200:].mean())
        print_row(duration, *(f"{np.mean(found):.0%}" for found in shares.values()))


def area_under_curve(scores, labels):
    faulty, healthy = scores[labels, None], scores[~labels]
    return np.mean(faulty > healthy) + np.mean(faulty == healthy) / 2


def measure_skab(wire, folder):
    tables = [np.genfromtxt(path, delimiter=";", skip_header=1)[:, 1:]
              for path in sorted(Path(folder).rglob("*.csv*"))]
    labelled = [table for table in tables if table.shape[1] > 8]
    healthy, = (table for table in tables if table.shape[1] == 8)
    labels = [table[SKAB_BASELINE:, 8] > 0 for table in labelled]
    truth = np.concatenate(labels)
    print_heading(f"SKAB, {len(labelled)} files", "adapt", "mean AUC", "F1", "false alarms",
                  "missed", "alarms on the healthy run")
    for adapt in (True, False):
        runs = [watch(wire, table[:, :8], adapt=adapt) for table in labelled]
        areas = [area_under_curve(np.array([reply["surprise"] for reply in run]), label)
                 for run, label in zip(runs, labels)]
        raised = np.concatenate([alarms(run) for run in runs])
        print_row(adapt, f"{np.mean(areas):.3f}",
                  f"{2 * (raised & truth).sum() / (raised.sum() + truth.sum()):.3f}",
                  f"{raised[~truth].mean():.1%}", f"{1 - raised[truth].mean():.1%}",
                  f"{alarms(watch(wire, healthy, adapt=adapt)).mean():.1%}")


def run():
    measure_costs()
    with fresh_daemon() as (_, wire):
        measure_healthy_streams(wire)
        measure_slow_faults(wire)
        if "SKAB" in os.environ:
            measure_skab(wire, os.environ["SKAB"])
