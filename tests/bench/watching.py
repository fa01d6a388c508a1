"""What the dashboard costs the session that it shows."""
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bench.measure import (dyad_updates, figure, fresh_daemon, open_at_full_rank, print_heading,
                           print_row, processor_seconds, round_trip_seconds, unit_rows)
from support.web import Web

VIEWERS = 8
ROUNDS = 3
CASES = [("hedge", 1024, 1000), ("kt", 1024, 4000), ("kt", 2048, 1500), ("kt", 4096, 600)]


def view(web, session, is_over):
    """Asks what the page does, every second. Returns the rest that followed the last picture."""
    while True:
        assert web.metrics() and web.view("list")["ok"] and web.view("stats", session=session)["ok"]
        picture = web.view("picture", session=session)
        assert picture["ok"], picture
        if is_over.wait(1):
            return picture["rest"]


def play(daemon, wire, snapshot, session, rows, viewers):
    """On a fresh twin: the wall time of its trials, the processor time, and the rest."""
    wire.ask("import", session=session, attachment=snapshot)
    is_over, before = threading.Event(), processor_seconds(daemon)
    with ThreadPoolExecutor(VIEWERS) as pool:
        rests = [pool.submit(view, Web(daemon), session, is_over) for _ in range(viewers)]
        try:
            wall = round_trip_seconds(wire, dyad_updates(rows, session)).sum()
        finally:
            is_over.set()
    processor = processor_seconds(daemon) - before
    wire.ask("delete", session=session)
    return np.array([wall, processor]), max((rest.result() for rest in rests), default=0)


def measure(learner, n, trials):
    with fresh_daemon("--http-port", 0) as (daemon, wire):
        open_at_full_rank(wire, n, learner=learner)
        snapshot, rows, results = wire.ask("export", session="s")["bytes"], unit_rows(trials, n), []
        for number in range(ROUNDS):
            alone, _ = play(daemon, wire, snapshot, f"alone {number}", rows, 0)
            watched, rest = play(daemon, wire, snapshot, f"watched {number}", rows, VIEWERS)
            results.append([alone[0], *watched / alone, rest])
        return np.median(results, axis=0)


def run():
    print_heading(f"Watching, by {VIEWERS} viewers", "learner", "n", "run alone, s",
                  "wall time, watched / alone", "serving time, watched / alone",
                  "s between pictures")
    for learner, n, trials in CASES:
        print_row(learner, n, *map(figure, measure(learner, n, trials)))
