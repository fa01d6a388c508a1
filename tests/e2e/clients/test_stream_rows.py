"""Which rows matlunch stream learns, and how: --resume, --outliers, --batch, --standardize."""
import json
import re

import numpy as np
import pytest
from matlunch.cli.reading.table import Block
from matlunch.cli.stream.standardize import settle
from tables import KT, PCA, as_csv, column, read_csv, summary
from test_python_client import ROWS, close, kt_density

pytestmark = pytest.mark.plain

RESUME = ("--session", "s", "--resume")


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data.csv").write_text(as_csv(ROWS))
    return tmp_path / "data.csv"


def has_learned(client, rows):
    reply = client.open("s").predict("variances")
    close(reply.variances[0] / np.linalg.eigvalsh(np.cov(rows.T, bias=True))[-1], 1)
    return reply.t == len(rows)


def glitched(*places):
    rows = ROWS.copy()
    rows[list(places), 1] = 1e6 + np.arange(len(places)) % 3
    return rows


def test_a_file_is_never_learned_twice(run, client, data):
    run("stream", "-", *KT, input=as_csv(ROWS[:100]))
    assert "--resume" in run("stream", data, *KT, status=5).stderr
    for learned in ("200", "0"):
        assert summary(run("stream", data, *RESUME).stdout)["rows learned"] == learned
    run("stream", "-", "--session", "s", "--append", input=as_csv(ROWS[:9, ::-1], "d,c,b,a\n"))
    close(client.open("s").predict().density, kt_density(np.vstack([ROWS, ROWS[:9]])))
    odd = run("stream", "-", "--session", "s", "--append", input="a,b,c,e\n1,2,3,4\n", status=5)
    assert "lacks the session's d and has e" in odd.stderr


def test_a_bad_row_stops_the_run_and_resume_completes_it(run, client, data, tmp_path):
    rows = ROWS.copy()
    rows[200] = 0
    failed = run("stream", "-", *KT, "--output", "out.csv", input=as_csv(rows), status=1)
    for advice in ("line 202", "--drop-lines 202", "--session s --resume"):
        assert advice in failed.stderr
    run("stream", data, *KT, "--output", "out.csv", "--resume")
    assert column(read_csv(tmp_path / "out.csv"), "t") == list(range(1, 301))
    close(client.open("s").predict().density, kt_density(ROWS))


def test_a_log_that_grows_and_is_rotated(run, client, data):
    text = as_csv(ROWS[:200])
    for end in (len(text) // 2, len(text) - 3, len(text)):
        data.write_text(text[:end])
        run("stream", data, *PCA, "--resume")
        assert client.stats("s").t == text[:end].count("\n") - 1
    for rotated in (ROWS[200:250], ROWS[::-1]):
        data.write_text(as_csv(rotated))
        assert "--append" in run("stream", data, *RESUME, status=5).stderr
    data.write_text(as_csv(ROWS[200:250]))
    run("stream", data, "--session", "s", "--append")
    data.write_text(as_csv(ROWS[200:]))
    run("stream", data, *RESUME, "--batch", 7)
    assert has_learned(client, ROWS)


def test_a_last_line_that_was_learned_with_no_line_end(run, client, data):
    data.write_text(as_csv(ROWS).rstrip())
    run("stream", data, *PCA)
    run("stream", data, *RESUME)
    assert has_learned(client, ROWS)


def test_resume_notices_another_writer(run, client, data):
    run("stream", "-", *KT, input=as_csv(ROWS[:100]))
    client.open("s").update(ROWS[0])
    assert "another client" in run("stream", data, *RESUME, status=5).stderr
    assert client.stats("s").t == 101


def test_a_session_with_no_cursor_is_resumed_by_count(run, client, data):
    run("stream", "-", *PCA, "--shared", input=as_csv(ROWS[:100]))
    assert client.stats("s")["cursor"] is None
    assert "up to line 101 " in run("stream", data, *RESUME).stderr
    assert has_learned(client, ROWS)


@pytest.mark.parametrize("batch", [1, 32])
def test_outliers_stop_the_run_and_the_advice_skips_them(run, client, data, tmp_path, batch):
    data.write_text(as_csv(glitched(50, 51, 200, 299)))
    command = ("stream", data, *PCA, "--batch", batch, "--output", "out.csv")
    failed = run(*command, status=1).stderr
    assert "line 52: " in failed and "--outliers skip" in failed and "force" not in failed
    done = run(*command, "--resume", "--outliers", "skip")
    assert summary(done.stdout)["outliers skipped"] == "4, at lines 52, 53, 202, 301"
    run(*command, "--resume", "--outliers", "skip")
    assert has_learned(client, np.delete(ROWS, [50, 51, 200, 299], axis=0))
    results = read_csv(tmp_path / "out.csv")
    assert column(results, "t") == list(range(1, 297))
    assert column(results, "line") == sorted(set(range(2, 302)) - {52, 53, 202, 301})


def test_a_long_run_of_outliers_is_not_skipped(run, client, data):
    rows = glitched(*range(100, 300))
    data.write_text(as_csv(rows))
    assert "--outliers learn" in run("stream", data, *PCA, "--outliers", "skip", status=1).stderr
    run("stream", data, *RESUME, "--outliers", "learn")
    assert has_learned(client, rows)


def test_each_row_of_a_block_is_charged_to_the_prediction_before_it(run, tmp_path):
    np.save(tmp_path / "rows.npy", ROWS)
    done = run("stream", "rows.npy", *KT, "--batch", 128, "--json", "--output", "out.csv")
    assert [json.loads(line)["t"] for line in done.stdout.splitlines()] == [128, 256, 300]
    results = read_csv(tmp_path / "out.csv")
    values, vectors = np.linalg.eigh(kt_density(ROWS[:256]))
    units = ROWS[256:] / np.linalg.norm(ROWS[256:], axis=1, keepdims=True)
    close(column(results[256:], "loss"), (units @ vectors) ** 2 @ -np.log(values))
    assert [row["row"] for row in results if row["total_loss"]] == ["128", "256", "300"]


def test_json_has_null_where_a_row_of_a_block_has_no_value(run, data):
    data.write_text(as_csv(glitched(150)))
    done = run("stream", data, *PCA, "--batch=100", "--json", "--want=losses", "--outliers=skip")
    second = json.loads(done.stdout.splitlines()[1])
    assert second["skipped"] == [50] and second["losses"][50] is None and "NaN" not in done.stdout


def test_a_refused_block_names_its_bad_row(run, client, data):
    rows = ROWS.copy()
    rows[200] = 0
    data.write_text(as_csv(rows))
    assert "--drop-lines 202" in run("stream", data, *KT, "--batch", 64, status=1).stderr
    run("stream", data, *RESUME, "--batch", 64, "--drop-lines", 202)
    close(client.open("s").predict().density, kt_density(np.delete(ROWS, 200, axis=0)))


def test_one_large_column_is_named_and_standardize_evens_it(run, client, data):
    rows = ROWS * [1, 1e-3, 500, 0] + [0, 3, 1e4, 0.1]
    data.write_text(as_csv(rows))
    assert re.search("c holds .* --standardize", run("stream", data, "--learner", "pca").stdout)
    rows[100, 1] = -50
    data.write_text(as_csv(rows))
    done = run("stream", data, *PCA, "--standardize", "--outliers", "skip")
    clean = np.delete(rows, 100, axis=0)
    close(client.stats("s")["config"]["scale"] / np.r_[clean.std(axis=0)[:3], 1], np.ones(4))
    assert "holds" not in done.stdout and client.stats("s").t == len(clean)
    run("stream", data, *RESUME, "--standardize")


def test_a_pipe_is_standardized_by_its_first_rows(run, client):
    rows = np.vstack([ROWS, 2 * ROWS, 3 * ROWS, 4 * ROWS])
    run("stream", "-", *PCA, "--standardize", input=as_csv(rows))
    close(client.stats("s")["config"]["scale"], rows[:1000].std(axis=0))
    assert client.stats("s").t == len(rows)


@pytest.mark.parametrize("seed", range(20))
def test_deviations_are_those_of_the_clean_rows_however_they_are_cut(seed):
    rng = np.random.default_rng(seed)
    units = 10.0 ** rng.integers(-6, 7, 5)
    rows = (rng.normal(size=(900, 5)) + 1j * rng.normal(size=(900, 5)) if seed % 4 == 0 else
            rng.normal(size=(900, 5)))
    rows[:300, 4] *= 1e-4
    rows[300:, 4] *= np.geomspace(1e-4, 1, 600)
    rows[50, 4] = 1  # far out when it comes, and ordinary in the end
    rows, wild = (rows + 1000) * units, rng.choice(np.arange(60, 900), 6, replace=False)
    rows[wild, rng.integers(4, size=6)] *= -10
    cuts = np.split(np.arange(900), np.unique(rng.integers(1, 900, 5)))
    blocks = [Block(lines, rows[lines], None, None, 0) for lines in cuts]
    reading = settle(lambda: blocks, 5, False)
    assert [line for line, _ in reading.outliers] == sorted(wild)
    close(reading.deviations / np.delete(rows, wild, axis=0).std(axis=0), np.ones(5))
    close(settle(lambda: blocks, 5, True).deviations / rows.std(axis=0), np.ones(5))


@pytest.mark.parametrize("glitches", [[300], [700], [1500], [1e5], [700, 1500], [700, 1e7]])
def test_the_rows_that_are_learned_have_unit_variance(run, client, data, glitches):
    """Some are outliers in their column, but not in a row of 30."""
    rows = np.random.default_rng(0).normal(size=(1000, 30))
    rows[[500, 800][:len(glitches)], 7] = glitches
    data.write_text(as_csv(rows, ""))
    run("stream", data, *PCA, "--standardize", "--outliers", "skip")
    close(client.open("s").predict("covariance").covariance.diagonal(), np.ones(30))


@pytest.mark.parametrize("outliers, last", [("stop", 101), ("stop", None), ("skip", None)])
def test_no_scale_is_set_without_rows_that_may_yet_be_learned(run, client, data, outliers, last):
    rows = ROWS.copy()
    rows[100:last, 2] += 1e4
    data.write_text(as_csv(rows))
    command = ("stream", data, *PCA, "--standardize", "--outliers")
    refusal = run(*command, outliers, status=1).stderr
    assert re.search("line 102: .* in c.* --outliers learn", refusal)
    run(*command, "learn")
    close(client.stats("s")["config"]["scale"] / rows.std(axis=0), np.ones(4))
