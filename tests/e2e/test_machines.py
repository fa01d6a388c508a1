"""Machines unlike this one, as tests/faults/other_machine.c presents them."""
import os

import numpy as np
import pytest

from support.daemon import BUILD
from support.wire import binary_request, request

pytestmark = pytest.mark.plain

OTHER = {"LD_PRELOAD": str(BUILD / "tests/other_machine.so")}
UNLIMITED = "9223372036854771712"


def test_a_serial_openblas_is_refused(make_daemon):
    daemon = make_daemon("--threads", 1, env={**OTHER, "OTHER_SERIAL_BLAS": "1"})
    assert "libopenblas0-pthread" in daemon.refusal_to_start()


@pytest.mark.parametrize("own, flags, workers", [
    ("", [], 63), ("", ["--threads", 128], 63), ("1", [], 126), ("", ["--threads", 9], 9)])
def test_workers_fit_the_buffers_of_openblas(start_daemon, own, flags, workers):
    env = {**OTHER, "OTHER_CORES": "128", "OPENBLAS_NUM_THREADS": own, "OMP_NUM_THREADS": ""}
    assert f", {workers} workers" in start_daemon("--ephemeral", *flags, env=env).log


def test_many_cores_decompose_at_once(start_daemon, rng):
    env = {**OTHER, "OTHER_CORES": "128", "OPENBLAS_NUM_THREADS": "", "OMP_NUM_THREADS": ""}
    loss, names = np.cov(rng.normal(size=(200, 400))) / 4, [str(i) for i in range(130)]
    with start_daemon("--ephemeral", env=env).connect() as wire:
        wire.pipeline([request("open", session=name, learner="hedge", n=200, want=[])
                       for name in names])
        replies = wire.pipeline([binary_request("update", "loss", loss, session=name)
                                 for name in names])
    assert [reply["best_loss"] for reply in replies] == pytest.approx(
        [np.linalg.eigvalsh(loss)[0]] * len(names))


def test_the_workers_exist_before_it_listens(start_daemon):
    def threads(workers):
        daemon = start_daemon("--ephemeral", "--threads", workers)
        return len(os.listdir(f"/proc/{daemon.process.pid}/task"))
    assert threads(7) - threads(2) == 5


def test_it_never_listens_if_the_workers_cannot_start(make_daemon):
    """Their stacks do not fit in the address space."""
    limits = f"ulimit -c 0 -s {8 << 10} -v {600 << 10}"
    daemon = make_daemon("--threads", 120, env={"OPENBLAS_NUM_THREADS": "1"},
                         wrapper=["bash", "-c", f'{limits}; exec "$0" "$@"'])
    daemon.launch()
    assert daemon.process.wait(30) != 0
    assert "120 workers" in daemon.log and "listening" not in daemon.log
    daemon.process = None


@pytest.mark.parametrize("membership, limits", [
    ("0::/system.slice/m.service", {"system.slice/m.service/memory.max": 200 << 20}),
    ("0::/a/b", {"a/memory.max": 200 << 20, "a/b/memory.max": "max"}),
    ("5:cpu,cpuacct:/\n4:memory:/system.slice/m.service\n0::/system.slice/m.service",
     {"memory/memory.limit_in_bytes": UNLIMITED,
      "memory/system.slice/m.service/memory.limit_in_bytes": 200 << 20}),
    ("4:memory:/a/b:c", {"memory/a/memory.limit_in_bytes": 200 << 20,
                         "memory/a/b:c/memory.limit_in_bytes": UNLIMITED}),
    ("4:blkio,memory:/a", {"memory/a/memory.limit_in_bytes": 200 << 20}),
    ("4:memory:/docker/outside", {"memory/memory.limit_in_bytes": 200 << 20}),
])
def test_the_default_memory_is_half_the_cgroups(start_daemon, tmp_path, membership, limits):
    files = {"proc/self/cgroup": membership,
             **{f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert "at most 100 MiB" in start_daemon(env={**OTHER, "OTHER_ROOT": str(tmp_path)}).log
