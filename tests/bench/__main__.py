import argparse
import os
import re
import sys
from pathlib import Path

import threadpoolctl

from bench import blending, monitors, peers, scaling, sizing, targets, watching
from bench.measure import OUTPUT

# Each prints its tables, and may return the work that misses a required ratio.
PARTS = {
    "dyads": lambda: targets.run(targets.dyad_comparisons),
    "sketch": lambda: targets.run(targets.sketch_comparisons),
    "redis": lambda: targets.run(targets.redis_comparisons),
    "workers": lambda: targets.run(targets.worker_comparisons),
    "images": peers.run_images,
    "embeddings": peers.run_embeddings,
    "shards": peers.run_shards,
    "scaling": scaling.run,
    "sizing": sizing.run,
    "watching": watching.run,
    "monitors": monitors.run,
    "blending": blending.run,
}


def describe_machine():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    blas = next(pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas")
    return (f"{processor[1] if processor else 'unknown processor'}, {os.cpu_count()} cores, "
            f"OpenBLAS {blas['version']} with {blas['architecture']} kernels, "
            f"load {os.getloadavg()[0]:.1f} at the start")


def main():
    parser = argparse.ArgumentParser(prog="bench")
    parser.add_argument("parts", nargs="*", choices=[*PARTS, []])
    parts = parser.parse_args().parts or list(PARTS)
    OUTPUT.mkdir(parents=True, exist_ok=True)
    print(describe_machine())
    with threadpoolctl.threadpool_limits(1):
        missed = [miss for part in parts for miss in PARTS[part]() or []]
    if missed:
        sys.exit("\nbelow the required ratio: " + "; ".join(missed))


main()
