"""Usage: soak.py KILLS TRIALS. Fails if a trial is lost or learned twice, or if memory creeps."""
import itertools
import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from support.daemon import Daemon, wait_for
from support.disk import megabytes_on_disk, sql
from support.scripts import SCRIPTS, Play
from support.streams import Dyads, Load, Losses
from support.wire import request

ALLOWED_CREEP_MIB = 1
STEPS_BEFORE_LOAD = 10


def play_until_cut_off(play, wire):
    with wire, suppress(ConnectionError):
        while True:
            play.step(wire)


def start_playing(daemon, plays, pool):
    """Returns once each has made some way, since the streams will then take most of the time."""
    wires = [daemon.connect() for _ in plays]
    for play, wire in zip(plays, wires):
        play.resume(wire)
        for _ in range(STEPS_BEFORE_LOAD):
            play.step(wire)
    return [pool.submit(play_until_cut_off, *pair) for pair in zip(plays, wires)]


def kill_repeatedly(daemon, streams, plays, pool, kills):
    """Every restart checks each session against its last acknowledgement, and against its closed
    form or its twin."""
    rng, in_snapshot, acknowledged = random.Random(1), 0, 0
    for kill in range(1, kills + 1):
        if kill % 10 == 0:
            daemon.launch()
            time.sleep(rng.uniform(0, 0.03))  # in start-up, or the recovery that follows
            daemon.kill()
        playing = start_playing(daemon.start(), plays, pool)
        load, watched = Load(daemon, streams), rng.randrange(len(streams))
        wait_for(lambda: load.progress()[watched], "an acknowledgement")
        time.sleep(rng.uniform(0, 0.1))
        daemon.kill()
        acknowledged += sum(load.join())
        for future in playing:
            future.result()
        in_snapshot += bool(sql(daemon, "SELECT * FROM unfinished"))
        if kill % 50 == 0 or kill == kills:
            print(f"{kill} kills, {in_snapshot} of them with a snapshot unfinished: "
                  f"{acknowledged:,} trials acknowledged", flush=True)
    return acknowledged


def pass_by(daemon, number):
    """A connection, a refusal and a session that come and go."""
    name = f"passing{number}"
    with daemon.connect() as wire:
        wire.ask("open", session=name, learner="hedge", n=20)
        wire.refusal("update", session=name, x=[1])
        wire.ask("update", session=name, rows=8, x=[[0.1] * 20] * 8)
        snapshot = wire.ask("export", session=name)["bytes"]
        wire.pipeline([request(op, snapshot, session=name) for op in ("merge", "compare")])
        wire.ask("import", session=name, attachment=snapshot, replace=True)
        wire.pipeline([request(op, session=name) for op in ("stats", "delete")])


def run_on(daemon, streams, trials):
    """Returns the trials acknowledged, and the peak of resident memory in each quarter of them."""
    load, peaks = Load(daemon.start(), streams), [0] * 4
    for number in itertools.count():
        quarter = 4 * sum(load.progress()) // trials
        if quarter >= 4:
            break
        pass_by(daemon, number)
        peaks[quarter] = max(peaks[quarter], daemon.memory_mib())
        time.sleep(0.05)
    print(f"one process, {number:,} passing sessions, {megabytes_on_disk(daemon):.1f} MB on disk, "
          "peak resident MiB by quarter:", *(f"{peak:.1f}" for peak in peaks))
    daemon.stop()
    return sum(load.join()), peaks


def main(kills, trials):
    small = [Dyads("pairs", 2), Dyads("triples", 3), Losses("experts", 50)]
    streams = [*small, Dyads("wide", 100), Losses("large", 300_000)]
    with (tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(SCRIPTS)) as pool,
          Daemon(folder) as daemon, Daemon(f"{folder}/twin", "--ephemeral") as twin):
        daemon.stop()
        plays = [Play(script, twin.connect()) for script in SCRIPTS]
        acknowledged = kill_repeatedly(daemon, streams, plays, pool, kills)
        more, peaks = run_on(daemon, small, max(trials - acknowledged, trials // 2))
        with daemon.start().connect() as wire:
            stored = sum(stream.resume(wire).t for stream in streams)
            print("requests that matched the twin:",
                  *(f"{play.name} {play.resume(wire).steps_done:,}" for play in plays))
        assert sql(daemon, "PRAGMA integrity_check") == [("ok",)]
    assert peaks[-1] <= peaks[1] + ALLOWED_CREEP_MIB, "memory creeps"
    print(f"{acknowledged + more:,} trials acknowledged, {stored:,} stored, none lost")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
