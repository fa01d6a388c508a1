"""build/matlunch and the shell client, run as a user would."""
import json
import os
import pathlib
import pty
import signal
import subprocess

import numpy as np
import pytest
from relay import Relay, once
from tables import KT, as_csv, summary
from test_python_client import ROWS, close, kt_density

pytestmark = pytest.mark.plain

ROOT = pathlib.Path(__file__).parents[3]


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data.csv").write_text(as_csv(ROWS))
    return tmp_path / "data.csv"


def test_a_new_session_and_its_summary(run, client, data):
    done = run("stream", data, "--learner", "kt")
    [entry] = client.sessions()
    final = client.open(entry["session"]).predict()
    close(final.density, kt_density(ROWS))
    assert entry["session"] in done.stderr
    close(float(summary(done.stdout)["regret"]), final.regret, 1e-4)


def test_the_summary_names_the_columns(run):
    shown = run("stream", "-", *KT, input="when,volts,bar\n2024-01-01,1,2\n").stdout
    assert "volts, bar" in shown and "when" in shown


def test_a_private_daemon_needs_no_other(run, client, data):
    shown = summary(run("stream", data, "--learner", "pca", "--local").stdout)
    close(float(shown["best loss"]), np.linalg.eigvalsh(np.cov(ROWS.T))[:3].sum() * 299, 1e-3)
    assert not list(client.sessions())


@pytest.mark.parametrize("half_life", [None, 50])
def test_pca_says_how_much_variance_it_explains(run, data, half_life):
    weights = 0.5 ** (np.arange(len(ROWS))[::-1] / (half_life or np.inf))
    values = np.linalg.eigvalsh(np.cov(ROWS.T, aweights=weights))
    first, second = values[:-3:-1] / values.sum()
    done = run("stream", data, "--learner", "pca", "--k", 2,
               *["--half-life", half_life] * bool(half_life))
    assert summary(done.stdout)["explained"] == (
        f"{first + second:.1%} of the variance, in 2 components: {first:.1%}, {second:.1%}")


def test_a_message_cannot_command_the_terminal(run):
    shown = run("stream", "-", "--learner", "kt", input="a,b\n1,2\n1,\x1b[2J\n", status=3).stderr
    assert "\x1b" not in shown and r"\x1b[2J" in shown


def test_a_wrong_field_is_refused_before_any_row_is_added(run, client, data):
    client.open("s", "kt", n=4)
    assert "densty" in run("stream", data, *KT, "--append", "--want", "densty", status=1).stderr
    assert client.stats("s").t == 0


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


@pytest.mark.parametrize("closed", [0, 1, 2])
def test_a_closed_standard_stream_does_no_harm(run, client, data, closed):
    run("stream", data, *KT, "--output", "-", preexec_fn=lambda: os.close(closed))
    assert client.stats("s").t == len(ROWS)


def test_progress_shows_on_a_terminal(start, data):
    screen, terminal = pty.openpty()
    assert start("stream", data, *KT, stderr=terminal).wait() == 0
    assert b"rows/s" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


def test_lost_replies_are_counted(run, daemon, data):
    with Relay(daemon.port, once({300: "cut after"})) as relay:
        done = run("stream", data, *KT, "--json", "--want", "", "--port", relay.port)
    assert json.loads(done.stdout.splitlines()[-1]) == {"ok": True, "t": 300, "lost": True}
    assert "replies lost" in done.stderr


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
    assert "matlunch.cli.stream" in done.stderr and "numpy" not in done.stderr


@pytest.mark.full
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
