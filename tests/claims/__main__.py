import argparse
import importlib
import sys
import tempfile
import zlib

import numpy as np
import threadpoolctl

from claims.arena import Arena
from claims.report import OUTPUT, markdown
from support.daemon import Daemon

# Each module's docstring opens with its title, and its check(arena, rng) yields findings.
PARTS = ["accounts", "free_lunch", "log_loss_bounds", "shtarkov", "trace_loss", "hedge",
         "perturbed", "winnow", "eg", "pca"]


def check(part, arena, seed):
    module = importlib.import_module(f"claims.{part}")
    title = module.__doc__.splitlines()[0]
    print(f"\n{title}", flush=True)
    findings = []
    for finding in module.check(arena, np.random.default_rng([seed, zlib.crc32(part.encode())])):
        print(finding, flush=True)
        findings.append(finding)
    return title, findings


def main():
    parser = argparse.ArgumentParser(prog="claims")
    parser.add_argument("parts", nargs="*", choices=[*PARTS, []])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    OUTPUT.mkdir(parents=True, exist_ok=True)
    with (tempfile.TemporaryDirectory() as folder,
          Daemon(folder, "--ephemeral", "--threads", 1) as daemon,
          daemon.connect() as connection,
          threadpoolctl.threadpool_limits(1)):
        arena = Arena(connection)
        results = dict(check(part, arena, options.seed) for part in options.parts or PARTS)
    (OUTPUT / "table.md").write_text(markdown(results), encoding="utf-8")
    print(f"\n{arena.trials:,} trials. The table and the figures are in {OUTPUT}")
    failed = [each.claim for findings in results.values() for each in findings if each.failed]
    if failed:
        sys.exit("\nfailed:\n  " + "\n  ".join(failed))


main()
