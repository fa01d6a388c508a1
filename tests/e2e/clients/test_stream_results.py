"""Every row that is learned has its result, in the right file, or the message says which lack."""
import csv
import io
import json
import os
import pty
import re
import resource
import signal
import subprocess

import numpy as np
import pytest
from tables import KT, PCA, as_csv, column, read_csv
from test_python_client import ROWS, close

pytestmark = pytest.mark.plain

MANY = np.tile(ROWS, (30, 1))
SIGNALS = [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM), (signal.SIGHUP, -signal.SIGHUP)]


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data.csv").write_text(as_csv(ROWS))
    return tmp_path / "data.csv"


def heeding(number):
    return {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}


@pytest.mark.parametrize("number, status", SIGNALS)
def test_a_signal_leaves_a_result_for_every_row_learned(start, client, data, number, status):
    data.write_text(as_csv(MANY))
    is_json = number == signal.SIGINT
    process = start("stream", data, *KT, *["--json"] if is_json else ["--output", "-"],
                    **heeding(number))
    process.stdout.readline()
    process.send_signal(number)
    assert len(process.stdout.readlines()) + is_json == client.stats("s").t < len(MANY)
    assert process.wait() == status and "waiting for the answers" in process.stderr.read()


def test_a_signal_on_a_busy_pipe(start, client, data):
    data.write_text(as_csv(MANY))
    with subprocess.Popen(["cat", data], stdout=subprocess.PIPE) as source:
        process = start("stream", "-", *KT, "--json", stdin=source.stdout, **heeding(signal.SIGINT))
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert len(process.stdout.readlines()) + 1 == client.stats("s").t < len(MANY)


def test_a_second_signal_does_not_wait_for_a_daemon_that_hangs(start, daemon, data):
    process = start("stream", "-", *KT, "--json", **heeding(signal.SIGINT))
    print("1,2", file=process.stdin, flush=True)
    process.stdout.readline()
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        print("3,4", file=process.stdin, flush=True)
        for _ in range(2):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            process.send_signal(signal.SIGINT)
        assert process.wait() == 130 and "may have been learned" in process.stderr.read()
    finally:
        daemon.process.send_signal(signal.SIGCONT)


def test_a_file_that_cannot_grow_ends_on_a_whole_row(run, client, data, tmp_path):
    data.write_text(as_csv(MANY))
    command = ("stream", data, *KT, "--output", "out.csv")
    failed = run(*command, status=3,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)))
    first, last = map(int, re.search(r"from line (\d+) to line (\d+)", failed.stderr).groups())
    assert column(read_csv(tmp_path / "out.csv"), "line") == list(range(2, first))
    assert (tmp_path / "out.csv").read_text().endswith("\n")
    assert last - 1 == client.stats("s").t < len(MANY)
    assert f"trials {first - 1:,} to {last - 1:,}" in run(*command, "--resume").stderr
    assert len(read_csv(tmp_path / "out.csv")) == len(MANY) - (last - first + 1)


def test_a_closed_pipe_is_quiet(start, data):
    process = start("stream", data, *KT, "--json")
    process.stdout.close()
    assert process.wait() == 141 and "Error" not in process.stderr.read()


def test_resume_completes_the_draft_and_not_the_day_before(run, data, tmp_path):
    run("stream", "-", "--learner", "kt", "--output", "out.csv", input=as_csv(ROWS[-5:]))
    monday = (tmp_path / "out.csv").read_text()
    rows = ROWS[:20].copy()
    rows[8] = 0
    data.write_text(as_csv(rows))
    command = ("stream", data, *KT, "--output", "out.csv")
    run(*command, status=1)
    assert (tmp_path / "out.csv").read_text() == monday
    run(*command, "--resume", "--drop-lines", 10)
    run("stream", data, "--learner", "kt", "--drop-lines", 10, "--output", "whole.csv")
    close(column(read_csv(tmp_path / "out.csv"), "loss"),
          column(read_csv(tmp_path / "whole.csv"), "loss"))
    assert not list(tmp_path.glob("*.partial"))


@pytest.mark.parametrize("others", [5, 9, 12])
def test_resume_adds_nothing_to_another_sessions_results(run, data, tmp_path, others):
    run("stream", "-", "--learner", "kt", "--output", "out.csv", input=as_csv(ROWS[-others:]))
    run("stream", "-", *KT, input=as_csv(ROWS[:9]))
    refused = run("stream", data, *KT, "--output", "out.csv", "--resume", status=5)
    assert "another run's" in refused.stderr and len(read_csv(tmp_path / "out.csv")) == others


def test_resume_knows_its_results_in_a_copy(run, data, tmp_path):
    run("stream", "-", *KT, "--output", "out.csv", input=as_csv(ROWS[:9]))
    (tmp_path / "copy.csv").write_text((tmp_path / "out.csv").read_text())
    run("stream", data, *KT, "--output", "copy.csv", "--resume")
    assert column(read_csv(tmp_path / "copy.csv"), "t") == list(range(1, len(ROWS) + 1))


def test_no_file_is_lost(run, data, tmp_path):
    (tmp_path / "link.csv").symlink_to(data)
    run("stream", data, *KT, "--output", "link.csv", status=2)
    with open(data) as file:
        run("stream", "-", *KT, "--output", data, stdin=file, status=2)
    old = tmp_path / "old.csv"
    old.write_text("precious")
    failed = run("stream", "-", *KT, "--output", old, input="1,2\n3,x\n", status=3)
    [partial] = tmp_path.glob("old.csv.*.partial")
    assert partial.name in failed.stderr and len(read_csv(partial)) == 1
    partial.unlink()
    run("stream", "-", *KT, "--output", old, "--append", input="1,2\n", status=3)
    run("export", "absent", old, status=6)
    assert old.read_text() == "precious" and data.read_text() == as_csv(ROWS)
    run("stream", data, "--learner", "kt", "--output", old)
    assert len(read_csv(old)) == len(ROWS)


@pytest.mark.parametrize("path", ["/dev/stdout", "/dev/fd/1", "log"])
def test_a_log_behind_standard_output_is_added_to(start, data, tmp_path, path):
    (tmp_path / "log").write_text("earlier\n")
    with open(tmp_path / "log", "a") as log:
        assert start("stream", data, *KT, "--output", path, stdout=log).wait() == 0
    lines = (tmp_path / "log").read_text().splitlines()
    assert lines[0] == "earlier" and len(lines) == len(ROWS) + 2


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_replaced_file_keeps_its_owner_mode_and_names(run, data, tmp_path, is_linked):
    old = tmp_path / "old.csv"
    old.write_text("old")
    owner = (65534, 65534) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(old, *owner)
    old.chmod(0o664)
    if is_linked:
        os.link(old, tmp_path / "other.csv")
    run("stream", data, *KT, "--output", old, umask=0o077)
    status = old.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (*owner, 0o664)
    assert len(read_csv(old)) == len(ROWS) and status.st_nlink == 1 + is_linked


def test_copied_text_stays_text(run, data):
    cells = {"-1+2i": "'-1+2i", "x;=1+1": "x;=1+1", "x\t=1": "x\t=1", "=1+\r2": "'=1+\r2",
             "@a": "'@a", "-1.5": "-1.5", "-1,5": "-1,5", 'a "b"': 'a "b"', "+inf": "'+inf"}
    with open(data, "w", newline="") as file:
        csv.writer(file).writerows([["t", "a", "=b;c"], *([cell, 1, 2] for cell in cells)])
    run("stream", data, *KT, "--ignore", "t", "--want", "density", "--output", data.parent / "o")
    text = (data.parent / "o").read_bytes().decode()
    assert [row["input.t"] for row in csv.DictReader(io.StringIO(text, ""))] == [*cells.values()]
    assert all(f',"{cell}",' in text for cell in ("x;=1+1", "x\t=1", "density.a.=b;c"))


def test_a_json_array_of_changing_length_is_copied(run):
    rows = '{"tags": [1], "a": 1, "b": 2}\n{"tags": [2, 3], "a": 2, "b": 1}\n'
    done = run("stream", "-", *KT, "--ignore", "tags", "--output", "-", input=rows)
    assert json.loads(list(csv.reader(io.StringIO(done.stdout)))[2][1]) == [2, 3]


def test_a_long_text_is_copied_and_hides_no_results_from_resume(run, data, tmp_path):
    data.write_text(f"text,a,b\n{'word ' * 50000},1,2\n")
    command = ("stream", data, *KT, "--output", "out.csv", "--resume")
    run(*command)
    assert "word " * 50000 in (tmp_path / "out.csv").read_text()
    assert "lacks the results" not in run(*command).stderr


def test_results_on_a_terminal_cannot_command_it(start, data):
    data.write_text("note,a,b\n\x1b[2J,1,2\n")
    screen, terminal = pty.openpty()
    assert start("stream", data, *KT, "--ignore", 1, "--output", "-", stdout=terminal).wait() == 0
    assert rb"2,\x1b[2J,1," in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


def test_a_headerless_column_is_named_by_its_place_in_the_file(run, data):
    data.write_text(as_csv(ROWS, ""))
    flags = ("--learner", "pca", "--ignore", "#2", "--want", "components")
    header = run("stream", data, *flags, "--output", "-").stdout.splitlines()[0]
    assert "components.1.1,components.1.3,components.1.4" in header
    assert re.search(r"component 1 +#1 \S+, #3 \S+, #4 ", run("stream", data, *flags).stdout)


def test_scores_rank_the_suspects_by_blame(run, client, data, tmp_path):
    data.write_text(as_csv(ROWS, "a,=b(),c,d\n"))
    run("stream", data, *PCA)
    run("stream", "-", "--session", "s", "--score-only", "--output", "o.csv",
        "--want", "distance,contributions", input="a,=b(),c,d\n0,50,0,0\n")
    [row] = read_csv(tmp_path / "o.csv")
    z, inverse = [0, 50, 0, 0] - ROWS.mean(axis=0), np.linalg.inv(np.cov(ROWS.T, bias=True))
    close(float(row["distance"]) ** 2, z @ inverse @ z, 1e-3)
    order = np.argsort(-(inverse @ z) ** 2 / inverse.diagonal())[:3]
    assert row["suspects"] == "'" + "|".join(np.array(["a", "=b()", "c", "d"])[order])
    assert client.stats("s").t == len(ROWS)


def test_pca_writes_its_projections(run, data, tmp_path):
    run("stream", data, *PCA, "--k", 2, "--output", "o.csv")
    last, before = read_csv(tmp_path / "o.csv")[-1], ROWS[:-1]
    axes = np.linalg.svd(before - before.mean(axis=0))[2][:2]
    close(np.abs([float(last[f"projection.{index}"]) for index in (1, 2)]),
          np.abs(axes @ (ROWS[-1] - before.mean(axis=0))))


def test_results_that_began_without_projections_go_on_without(run, data, tmp_path):
    run("stream", "-", *PCA, "--want", "", "--output", "o.csv", input=as_csv(ROWS[:9]))
    run("stream", data, *PCA, "--output", "o.csv", "--resume")
    assert [list(row)[-1] for row in read_csv(tmp_path / "o.csv")] == ["bound"] * len(ROWS)
