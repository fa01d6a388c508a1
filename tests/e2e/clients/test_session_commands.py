"""The commands that act on whole sessions."""
import json

import numpy as np
from test_python_client import ROWS, close
from test_python_learners import EXPERTS, pump
from test_python_sessions import learned


def test_merge(run, client):
    for name, rows in zip("abc", np.split(ROWS, 3)):
        learned(client, name, rows)
    learned(client, "other", ROWS, list("wxyz"))
    run("merge", "a", "b", "b", status=2)
    run("merge", "a", "b", "misspelt", status=6)
    assert "matlunch copy" in run("merge", "all", "a", "b", status=6).stderr
    assert client.stats("a").t == 100
    said = run("merge", "a", "b", "c", "other", status=1).stderr
    assert "a has 300" in said and "cannot merge session other" in said
    close(client.open("a").predict("covariance").covariance, np.cov(ROWS.T, bias=True))


def test_compare_names_the_features_that_changed(run, client):
    names = ["volts", "bar\u202e", "heat", "flow"]
    learned(client, "before", ROWS, names)
    learned(client, "after", ROWS * [1, 5, 1, 1], names)
    shown = run("compare", "before", "after").stdout
    lines = dict(line.split("  ", 1) for line in shown.splitlines())
    assert lines["change 1"].strip().startswith("+6") and r"along bar\u202e " in lines["change 1"]
    found = json.loads(run("compare", "before", "after", "--json").stdout)
    close(float(lines["fidelity"]), found["fidelity"], 1e-6)
    assert found["features"] == names and np.shape(found["directions"]) == (2, 4)


def test_compare_names_a_feature_whose_mean_has_moved(run, client):
    learned(client, "before", ROWS, list("abcd"))
    learned(client, "after", ROWS + [0, 0, -10, 0], list("abcd"))
    assert "100.0% of frechet, along c -1.00" in run("compare", "before", "after").stdout


def test_copy_and_import_replace_only_when_told(run, client):
    learned(client, "a", ROWS[:10])
    learned(client, "b", ROWS[:20])
    run("export", "b", "saved")
    assert "--replace" in run("copy", "a", "b", status=5).stderr
    run("copy", "a", "b", "--replace")
    assert client.stats("b").t == 10
    run("import", "b", "saved", status=5)
    run("import", "b", "saved", "--replace")
    assert client.stats("b").t == 20


def test_a_monitor(run, client):
    rows = pump(260)
    rows[230:, 1] += 1
    client.open("s", "monitor", features=["volts", "bar", "heat"], baseline=200).learn(rows)
    assert "monitor:alarm" in run("list").stdout
    shown = run("stats", "s").stdout
    start, end, _, suspect = shown.splitlines()[-1].replace(",", "").split()[:4]
    assert int(start) <= 235 and (end, suspect) == ("now", "bar") and "regret" not in shown
    assert "trial 261" in run("rebaseline", "s").stderr
    assert "monitor:learning" in run("list").stdout
    client.open("other", "kt", n=2)
    run("rebaseline", "other", status=1)


def test_a_blend(run, client):
    client.open("s", "blend", features=EXPERTS).learn(ROWS[:, :3] * [3, 0.1, 3], np.zeros(300))
    run("amend", "s", status=2)
    assert "south, east, west, a, b" in run("amend", "s", "--add", 'west,"a, b"',
                                            "--retire", "north").stderr
    run("amend", "s", "--retire", "nobody", status=1)
    shown = run("stats", "s").stdout.splitlines()
    assert shown[-5].split()[0] == "WEIGHT" and shown[-4].split()[1::3] == ["300", "south"]
