"""What one stored session takes: of --max-memory, of real memory, and of disk."""
from bench.measure import (dyad_updates, figure, fresh_daemon, open_at_full_rank, print_heading,
                           print_row, unit_rows)
from support.web import Web

SIZES = [16, 64, 256, 1024, 2048, 4096]
MIB = 1 << 20


def measure(n):
    with fresh_daemon("--http-port", 0) as (daemon, wire):
        open_at_full_rank(wire, n, learner="pca", k=5, want=["components"])
        wire.pipeline(dyad_updates(unit_rows(100, n)))
        metrics = Web(daemon).metrics()
        set_aside = sum(metrics[f'matlunch_memory_bytes{{use="{use}"}}']
                        for use in ("sessions", "evictable"))
        stored = sum(file.stat().st_size for file in daemon.state_dir.iterdir())
        return set_aside / MIB, daemon.memory_mib("VmHWM"), stored / MIB


def run():
    print_heading("MiB for one pca session at full rank", "n", "Set aside", "Peak resident", "Disk")
    for n in SIZES:
        print_row(n, *map(figure, measure(n)))
