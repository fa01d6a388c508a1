"""What the dashboard costs the session that it shows."""
import threading

import numpy as np

from bench.measure import (dyad_updates, figure, fresh_daemon, open_at_full_rank, print_heading,
                           print_row, round_trip_seconds, unit_rows)
from support.web import Web

VIEWERS = 8
CASES = [("kt", 1024, 7), ("hedge", 1024, 5), ("kt", 2048, 3), ("kt", 4096, 3)]  # with rounds


def view(web, session, is_over, pictures):
    """As the page does, which asks every second."""
    while not is_over.wait(1):
        assert web.view("list")["ok"] and web.view("stats", session=session)["ok"]
        assert web.metrics()
        pictures.append(web.view("picture", session=session))


def play(wire, web, snapshot, session, rows, viewers):
    """On a fresh twin: the waits for its trials, and the rest that followed each picture."""
    wire.ask("import", session=session, attachment=snapshot)
    is_over, pictures = threading.Event(), []
    threads = [threading.Thread(target=view, args=(web, session, is_over, pictures))
               for _ in range(viewers)]
    for thread in threads:
        thread.start()
    waits = round_trip_seconds(wire, dyad_updates(rows, session))
    is_over.set()
    for thread in threads:
        thread.join()
    wire.ask("delete", session=session)
    assert all(picture["ok"] for picture in pictures) and bool(pictures) == bool(viewers)
    return waits, {picture["t"]: picture["rest"] for picture in pictures}


def measure(learner, n, rounds):
    with fresh_daemon("--http-port", 0) as (daemon, wire):
        open_at_full_rank(wire, n, learner=learner)
        snapshot, web = wire.ask("export", session="s")["bytes"], Web(daemon)
        rows, results = unit_rows(2000 if n <= 1024 else 1000, n), []
        for number in range(rounds):
            alone, _ = play(wire, web, snapshot, f"alone {number}", rows, 0)
            watched, rests = play(wire, web, snapshot, f"watched {number}", rows, VIEWERS)
            results.append([alone.sum(), watched.sum() / alone.sum(), alone.max(), watched.max(),
                            len(rests), np.mean(list(rests.values()))])
        return np.median(results, axis=0)


def run():
    print_heading(f"Watching, by {VIEWERS} viewers", "learner", "n", "run alone, s",
                  "watched / alone", "slowest trial alone, s", "watched, s", "pictures",
                  "rest after each, s")
    for learner, n, rounds in CASES:
        print_row(learner, n, *map(figure, measure(learner, n, rounds)))
