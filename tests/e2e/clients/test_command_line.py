"""build/matlunch and the shell client, run as a user would."""
import csv
import json
import os
import pathlib
import pty
import signal
import subprocess
import sys

import numpy as np
import pytest
from relay import Relay, once
from support.daemon import BUILD
from test_python_client import ROWS, close, kt_density

pytestmark = pytest.mark.plain

ROOT = pathlib.Path(__file__).parents[3]
KT = ("--learner", "kt", "--session", "s")


def as_csv(rows, header="a,b,c,d\n"):
    return header + "".join(",".join(map(repr, row)) + "\n" for row in rows.tolist())


def read_csv(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data.csv").write_text(as_csv(ROWS))
    return tmp_path / "data.csv"


@pytest.fixture
def start(environment, tmp_path):
    started = []

    def command(*arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(subprocess.Popen(["matlunch", *map(str, arguments)], env=environment,
                                        cwd=tmp_path, text=True, **{**pipes, **options}))
        return started[-1]
    yield command
    for process in started:
        process.kill()
        process.wait()


def test_a_new_session_and_its_summary(run, client, data):
    done = run("stream", data, "--learner", "kt")
    [entry] = client.sessions()
    final = client.open(entry["session"]).predict()
    close(final.density, kt_density(ROWS))
    assert entry["session"] in done.stderr and f"regret     {final.regret:.4f}" in done.stdout


def test_a_file_is_never_learned_twice(run, client, data):
    run("stream", "-", *KT, input=as_csv(ROWS[:100]))
    assert "--resume" in run("stream", data, *KT, status=5).stderr
    for line in (101, 301):
        assert f"up to line {line} " in run("stream", data, "--session", "s", "--resume").stderr
    run("stream", "-", "--session", "s", "--resume", input=as_csv(ROWS[:5]), status=5)
    run("stream", "-", "--session", "s", "--append", input=as_csv(ROWS[:9, ::-1], "d,c,b,a\n"))
    close(client.open("s").predict().density, kt_density(np.vstack([ROWS, ROWS[:9]])))
    odd = run("stream", "-", "--session", "s", "--append", input="a,b,c,e\n1,2,3,4\n", status=5)
    assert "lacks the session's d and has e" in odd.stderr


def test_a_wrong_field_is_refused_before_any_row_is_added(run, client, data):
    client.open("s", "kt", n=4)
    assert "densty" in run("stream", data, *KT, "--append", "--want", "densty", status=1).stderr
    assert client.stats("s").t == 0


def test_a_bad_row_stops_the_run_and_resume_completes_it(run, client, data, tmp_path):
    rows = ROWS.copy()
    rows[200] = 0
    failed = run("stream", "-", *KT, "--output", "out.csv", input=as_csv(rows), status=1)
    for advice in ("line 202", "--drop-lines 202", "--session s --resume"):
        assert advice in failed.stderr
    run("stream", data, *KT, "--output", "out.csv", "--resume")
    assert [int(row["t"]) for row in read_csv(tmp_path / "out.csv")] == list(range(1, 301))
    close(client.open("s").predict().density, kt_density(ROWS))


def test_resume_adds_nothing_to_another_runs_results(run, client, data, tmp_path):
    run("stream", "-", "--learner", "kt", "--output", "out.csv", input=as_csv(ROWS[:9]))
    session = client.open("s", "kt", n=4)
    session.learn(ROWS[:5])
    resume = ("stream", data, *KT, "--output", "out.csv", "--resume")
    assert "another run's" in run(*resume, status=5).stderr
    assert len(read_csv(tmp_path / "out.csv")) == 9
    session.learn(ROWS[5:12])
    assert "lacks the results of trials 10 to 12" in run(*resume).stderr


def test_mistakes_have_statuses_and_leave_nothing_behind(run, client, data, tmp_path):
    run("stream", data, status=2)
    assert "matlunch stream --help" in run("stream", data, "--half_life", 9, status=2).stderr
    run("stream", data, *KT, "--ignore", "z", "--output", "out.csv", status=2)
    run("stream", data, "--learner", "eg", status=2)
    run("stream", data, "--learner", "kt", "--eta", "1", status=1)
    run("stream", "absent.csv", *KT, status=3)
    run("stream", data, *KT, "--output", "absent/out.csv", status=3)
    run("stream", "-", *KT, input="0,0\n", status=1)
    run("stream", data, "--session", "s", "--score-only", status=6)
    assert not list(client.sessions()) and not list(tmp_path.glob("out*"))
    assert "is running" in run("list", "--socket", "absent", status=4).stderr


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
    run("stream", "-", *KT, "--output", old, "--append", input="1,2\n", status=3)
    run("export", "absent", old, status=6)
    assert old.read_text() == "precious" and data.read_text() == as_csv(ROWS)
    run("stream", data, "--learner", "kt", "--output", old)
    assert len(read_csv(old)) == len(ROWS)


def test_scores_name_the_sensor_and_text_stays_text(run, client, tmp_path):
    run("stream", "-", "--learner", "pca", "--session", "s", input=as_csv(ROWS, "a,=b(),c,d\n"))
    run("stream", "-", "--session", "s", "--score-only", "--ignore", "t,@note", "--output", "o.csv",
        "--want", "distance,contributions", input='t,a,=b(),c,d,@note\n-1.5,0,50,0,0,"=1+\r2"\n')
    [row] = read_csv(tmp_path / "o.csv")
    z = [0, 50, 0, 0] - ROWS.mean(axis=0)
    close(float(row["distance"]) ** 2, z @ np.linalg.solve(np.cov(ROWS.T, bias=True), z), 1e-3)
    assert (row["top_contributor"], row["'@note"], row["input.t"]) == ("'=b()", "'=1+\r2", "-1.5")
    assert client.stats("s").t == len(ROWS)
    shown = run("stream", "-", "--learner", "kt", input="a,b\n1,\x1b[2J\n", status=3).stderr
    assert "\x1b" not in shown and r"\x1b[2J" in shown


def test_labels_absent_experts_losses_and_complex_rows(run, tmp_path):
    def last(*flags, **options):
        return json.loads(run("stream", *flags, "--json", **options).stdout.splitlines()[-1])

    blend = last("-", "--learner", "eg", "--space", "classical", "--target", "y",
                 "--absent-experts", input="a,y,b,c\n2,5,,4\n")
    assert (blend["forecast"], blend["loss"]) == (3, 4)
    assert last("-", "--learner", "hedge", "--space", "classical", input="3,2\n")["best_loss"] == 2
    np.save(tmp_path / "losses.npy", [[[2, 1], [1, 2]]] * 3)
    close(last("losses.npy", "--learner", "hedge")["best_loss"], 3)
    density = last("-", "--learner", "kt", "--space", "complex", input="1,0+1i\n")["density"]
    close(density["re"] + 1j * np.array(density["im"]), kt_density(np.array([[1, 1j]])))


def test_labels_that_the_learner_does_not_take(run, client, data):
    row = '{"x": [1, 2], "y": 1}\n'
    assert "--ignore y" in run("stream", "-", *KT, input=row, status=2).stderr
    assert "winnow" in run("stream", data, "--learner", "winow", "--target", "d", status=1).stderr
    assert not list(client.sessions())
    run("stream", "-", *KT, "--ignore", "y", input=row)
    close(client.open("s").predict().density, kt_density(np.array([[1, 2]])))


def test_a_live_pipe_is_answered_row_by_row_until_interrupted(start):
    process = start("stream", "-", *KT, "--json", "--want", "")
    for t, line in enumerate(as_csv(ROWS[:3], "").splitlines(), 1):
        print(line, file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["t"] == t
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and process.stderr.read().endswith("in place of --resume\n")


@pytest.mark.parametrize("number, status",
                         [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)])
def test_a_signal_leaves_a_result_for_every_row_learned(start, client, data, number, status):
    data.write_text(as_csv(np.tile(ROWS, (30, 1))))
    process = start("stream", data, *KT, "--output", "-")
    process.stdout.readline()
    process.send_signal(number)
    assert len(process.stdout.readlines()) == client.stats("s").t < 9000
    assert process.wait() == status


@pytest.mark.parametrize("closed", [0, 1, 2])
def test_a_closed_standard_stream_does_no_harm(run, client, data, closed):
    run("stream", data, *KT, "--output", "-", preexec_fn=lambda: os.close(closed))
    assert client.stats("s").t == len(ROWS)


def test_a_long_text_beside_the_numbers_is_copied(run, data):
    data.write_text(f"text,a,b\n{'word ' * 50000},1,2\n")
    assert "word " * 50000 in run("stream", data, *KT, "--ignore", "text", "--output", "-").stdout


def test_a_long_text_from_json_lines_hides_no_results_from_resume(run, data):
    data.write_text(json.dumps({"text": "word " * 50000, "a": 1, "b": 2}) + "\n")
    command = ("stream", data, *KT, "--ignore", "text", "--output", "out.csv", "--resume")
    run(*command)
    assert "lacks the results" not in run(*command).stderr


def test_a_closed_pipe_is_quiet(start, data):
    process = start("stream", data, *KT, "--json")
    process.stdout.close()
    assert process.wait() == 141 and "Error" not in process.stderr.read()


def test_progress_shows_on_a_terminal(start, data):
    screen, terminal = pty.openpty()
    assert start("stream", data, *KT, stderr=terminal).wait() == 0
    assert b"rows/s" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


def test_results_on_a_terminal_cannot_command_it(start, data):
    data.write_text("note,a,b\n\x1b[2J,1,2\n")
    screen, terminal = pty.openpty()
    assert start("stream", data, *KT, "--ignore", 1, "--output", "-", stdout=terminal).wait() == 0
    assert rb"2,\x1b[2J,1," in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


def test_lost_replies_are_counted(run, daemon, data):
    with Relay(daemon.port, once({300: "cut after"})) as relay:
        done = run("stream", data, *KT, "--json", "--want", "", "--port", relay.port)
    assert json.loads(done.stdout.splitlines()[-1]) == {"ok": True, "t": 300, "lost": True}
    assert "replies lost" in done.stderr


def test_plot(run, data, tmp_path):
    run("stream", data, "--learner", "kt", "--session", r"$\oops{$", "--plot", "run.svg")
    picture = (tmp_path / "run.svg").read_text()
    assert all(label in picture for label in ("regret", "bound", "Eigenvalues"))


def test_managing_sessions(run, client, tmp_path):
    client.open("é 'x'", "kt", n=4).learn(ROWS)
    run("export", "é 'x'", "snapshot")
    assert (tmp_path / "snapshot").stat().st_mode & 0o077 == 0
    run("import", "copy", "snapshot")
    run("import", "copy", "snapshot", status=5)
    run("delete", "é 'x'")
    assert run("list").stdout.split()[4:] == ["kt", "4", "300", "copy"]
    assert json.loads(run("stats", "copy", "--json").stdout)["t"] == 300
    assert f"{client.stats('copy').regret:.4f}" in run("stats", "copy").stdout


def test_plain_commands_do_without_numpy(run, environment, data):
    done = run("stream", data, "--learner", "kt", "--session", "s",
               env={**environment, "PYTHONPROFILEIMPORTTIME": "1"})
    assert "matlunch.cli.table" in done.stderr and "numpy" not in done.stderr


def test_shell_client(environment, client):
    def shell(name, text):
        return subprocess.run([ROOT / "clients/shell/matlunch.sh", name, "kt", '{"seed": 1}'],
                              input=text, env=environment, text=True, capture_output=True)

    done = shell('a "b"', as_csv(ROWS[:20], ""))
    assert done.returncode == 0, done.stderr
    assert [json.loads(line)["t"] for line in done.stdout.splitlines()] == list(range(1, 21))
    close(client.open('a "b"').predict("density").density, kt_density(ROWS[:20]))
    assert shell('a "b"', "1,2,3,4\n").returncode == 1
    assert shell("c", "1,2\n3,\n5,6\n").returncode == 1 and client.stats("c").t == 1


def test_demo():
    done = subprocess.run([ROOT / "clients/examples/demo.sh", BUILD, sys.executable],
                          text=True, capture_output=True, check=True)
    assert "regret     98.907" in done.stdout
