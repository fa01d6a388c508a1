"""What one stored session takes of --max-memory, and the size of its snapshot."""
from bench.measure import figure, fresh_daemon, print_heading, print_row
from support.web import Web

SIZES = [16, 64, 256, 1024, 2048, 4096]
MIB = 1 << 20


def measure(n):
    with fresh_daemon("--http-port", 0) as (daemon, wire):
        wire.ask("open", session="s", learner="pca", n=n, k=5, want=[])
        snapshot = wire.ask("export", session="s")["attachment"]
        metrics = Web(daemon).metrics()
        set_aside = sum(metrics[f'matlunch_memory_bytes{{use="{use}"}}']
                        for use in ("sessions", "evictable"))
        return set_aside / MIB, snapshot / MIB


def run():
    print_heading("MiB for one pca session", "n", *SIZES)
    for label, row in zip(["Set aside", "Snapshot"], zip(*map(measure, SIZES))):
        print_row(label, *map(figure, row))
