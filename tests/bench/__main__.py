import argparse
import os
import re
import sys
from pathlib import Path

import threadpoolctl

from bench import peers, scaling, sizing, targets, watching
from bench.measure import OUTPUT

PARTS = {"targets": targets.run, "scaling": scaling.run, "sizing": sizing.run, "peers": peers.run,
         "watching": watching.run}


def describe_machine():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    blas = next(pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas")
    return (f"{processor[1] if processor else 'unknown processor'}, {os.cpu_count()} cores, "
            f"OpenBLAS {blas['version']} with {blas['architecture']} kernels, "
            f"load {os.getloadavg()[0]:.1f} at the start")


def main():
    parser = argparse.ArgumentParser(prog="bench")
    parser.add_argument("parts", nargs="*", choices=[*PARTS, []])
    parts = parser.parse_args().parts or ["targets", "scaling", "peers"]
    OUTPUT.mkdir(parents=True, exist_ok=True)
    print(describe_machine())
    with threadpoolctl.threadpool_limits(1):
        missed = [miss for part in parts for miss in PARTS[part]() or []]
    if missed:
        sys.exit("\nbelow the required ratio: " + "; ".join(missed))


main()
