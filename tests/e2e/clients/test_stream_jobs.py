"""From file to alarm, and from file to forecast."""
import json
import re
import shlex
import signal
from datetime import datetime, timedelta

import numpy as np
import pytest
from matlunch.cli import options
from matlunch.cli.reading.order import backwardness
from matlunch.cli.stream import late_outcomes
from matlunch.cli.stream.trace import MOST_POINTS, Trace
from matlunch.cli.terminal import Failure
from tables import as_csv, column, read_csv, summary
from test_python_client import close

pytestmark = pytest.mark.plain

MONITOR = ("--learner", "monitor", "--session", "s")
BLEND = ("--learner", "blend", "--session", "s", "--target", "y")


def dated(rows, header):
    """Row i is at minute i of 2024."""
    lines = as_csv(rows, "").splitlines()
    return f"when,{header}\n" + "".join(f"{minute(i)},{line}\n" for i, line in enumerate(lines))


def minute(index):
    return str(np.datetime64("2024-01-01T00:00") + index)


def pump():
    """The pressure reads high from row 500 to row 560, and one reading of heat in ten is lost."""
    rng = np.random.default_rng(0)
    rows = [230, 3, 60, 12] + (rng.normal(size=(700, 1)) + 0.05 * rng.normal(size=(700, 4))) * [
        5, 0.2, 2, 1]
    rows[500:560, 1] += 0.2
    rows[9::10, 2] = np.nan
    return dated(rows, "volts,bar,heat,flow")


def forecasts(count=200):
    rng = np.random.default_rng(0)
    truth = 100 + 10 * rng.normal(size=(count, 1))
    return np.c_[truth, truth + rng.normal(size=(count, 3)) * [1, 2, 6]]


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def test_a_monitor_lists_its_episodes_by_the_files_times(run, client, tmp_path):
    (tmp_path / "pump.csv").write_text(pump())
    done = run("stream", "pump.csv", *MONITOR, "--output", "out.csv")
    episodes, shown = client.stats("s")["alarms"], summary(done.stdout)
    assert int(shown["alarms"]) == len(episodes) and "regret" not in done.stdout
    for number, episode in enumerate(episodes, 1):
        assert shown[f"alarm {number}"].startswith(f"{minute(episode['start'] - 1)} to ")
    assert re.search(r"T08:2\d to \S+T09:[2-5]\d: .* suspects bar", done.stdout)
    results = read_csv(tmp_path / "out.csv")
    learning, faulty = results[0], results[530]
    assert (learning["state"], learning["surprise"], learning["suspects"]) == ("learning", "", "")
    assert faulty["state"] == "alarm" and faulty["suspects"].split("|")[0] == "bar"
    assert float(faulty["surprise"]) > float(faulty["threshold"]) and "regret" not in faulty


def test_the_exit_status_tells_of_this_runs_alarms(run, tmp_path):
    log, lines = tmp_path / "pump.csv", pump().splitlines(keepends=True)
    command = ("stream", log, *MONITOR, "--resume", "--fail-on-alarm", "--output", "out.csv")
    log.write_text("".join(lines[:300]))
    assert "--baseline" in summary(run(*command).stdout)["state"]
    log.write_text("".join(lines))
    run(*command, status=8)
    run(*command)
    assert len(read_csv(tmp_path / "out.csv")) == 700


def test_a_bad_row_does_not_hide_the_alarms_before_it(run, tmp_path):
    log, lines = tmp_path / "pump.csv", pump().splitlines(keepends=True)
    command = ("stream", log, *MONITOR, "--resume", "--fail-on-alarm")
    log.write_text("".join(lines))
    run(*command, status=8)
    more = pump().replace("2024-", "2025-").splitlines(keepends=True)[401:]
    log.write_text("".join(lines + 2 * more) + "2026-01-01T00:00,230,ERR,60,12\n")
    failed = run(*command, status=8).stderr
    assert re.search(r"alarm \d: 2025-.* suspects bar", failed) and "--missing=ERR" in failed
    run(*command, status=3)
    assert "bar (1)" in summary(run(*command, "--missing=ERR").stdout)["gaps"]
    assert summary(run(*command, "--missing=ERR").stdout)["state"] == "normal"
    assert "matlunch copy s" in run("stream", log, *MONITOR, "--score-only", status=2).stderr


def test_a_pipe_hears_of_an_alarm_as_it_happens(start):
    process, lines = start("stream", "-", *MONITOR), pump().splitlines()
    print(*lines[:520], sep="\n", file=process.stdin, flush=True)
    assert any(re.match(r"\S+T08:2\d  alarm starts: suspects bar", line) for line in process.stdout)
    print(*lines[520:], sep="\n", file=process.stdin, flush=True)
    assert re.match(r"\S+T09:\d\d  alarm ends", process.stdout.readline())


def test_a_blend_is_set_beside_the_mean_and_the_best_model(run, tmp_path):
    rows = forecasts()
    rows[:50, 1] = np.nan
    done = run("stream", "-", *BLEND, "--output", "out.csv", input=dated(rows, "y,good,fair,poor"))
    shown, truth = summary(done.stdout), rows[:, 0]
    errors = column(read_csv(tmp_path / "out.csv"), "forecast") - truth
    close(float(shown["rms error"]), rms(errors), 1e-4)
    close(float(shown["plain mean"].split(";")[0]), rms(np.nanmean(rows[:, 1:], 1) - truth), 1e-4)
    best = rms(rows[50:, 1] - rows[50:, 0])
    assert shown["best model"].startswith(f"{best:.5g}, good on its 150 rows; the blend's is "
                                          f"{abs(rms(errors[50:]) / best - 1):.1%}")
    assert shown["weights"].startswith("good 0.")


@pytest.mark.parametrize("flags", [BLEND, (*BLEND, "--key", "when"), MONITOR])
def test_a_file_with_the_newest_row_first_is_read_from_its_end(run, client, tmp_path, flags):
    header, *lines = dated(forecasts(1200 if flags == BLEND else 30), "y,a,b,c").splitlines()
    (tmp_path / "new.csv").write_text("\n".join([header, *lines[::-1]]))
    advice = run("stream", "new.csv", *flags, status=3).stderr.split("add: ")[1].split()
    assert advice == ["--reverse"] and not list(client.sessions())
    results = run("stream", "new.csv", *flags, *advice, "--output", "-").stdout
    client.delete("s")
    right = run("stream", "-", *flags, "--output", "-", input="\n".join([header, *lines])).stdout
    assert re.sub(r"(?m)^\d+", "", results) == re.sub(r"(?m)^\d+", "", right)


def test_a_file_that_grows_at_its_top_is_resumed(run, client, tmp_path):
    header, *lines = dated(forecasts(20), "y,a,b,c").splitlines()
    for count in 10, 20:
        (tmp_path / "new.csv").write_text("\n".join([header, *lines[:count][::-1]]))
        run("stream", "new.csv", *BLEND, "--reverse", "--resume")
        assert client.stats("s").t == count


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M", "%m/%d/%y %I:%M %p", "%s",
                                  "%d-%b-%Y", "%a %b %d %H:%M:%S %Y", "%Y%m%d", "%b %Y"])
@pytest.mark.parametrize("hours, count", [(1, 900), (24, 40), (24 * 31, 5)])
def test_the_direction_of_time_is_told_in_any_notation(form, hours, count):
    times = [f"{datetime(2023, 11, 20) + timedelta(hours=hours * step):{form}}"
             for step in range(count)]
    assert backwardness(times) == ""
    if len(set(times)) > 3:
        assert backwardness(times[::-1]) == "reversed"


def test_midnight_is_no_step_back_but_days_that_fall_are():
    assert backwardness(["23:59:59", "00:00:00"]) == backwardness(["-3", "-2", "-1", "0"]) == ""
    assert backwardness([f"2024-01-0{day} {hour:02}:00" for day in (4, 3, 2, 1)
                         for hour in range(24)]) == "unsorted"


def test_a_half_life_that_forgets_the_newest_rows_is_pointed_out(run):
    rows = "day,a,b\n2024-01-02,1,2\n2024-01-01,3,1\n"
    assert "--reverse" in run("stream", "-", "--learner", "kt", "--half-life", 9, input=rows).stdout


@pytest.mark.full
def test_stopping_a_pipe_gives_the_summary_and_the_plot(start, tmp_path):
    process = start("stream", "-", *MONITOR, "--plot", "run.svg", "--json")
    print(*pump().splitlines()[:6], sep="\n", file=process.stdin, flush=True)
    assert [json.loads(process.stdout.readline())["t"] for _ in range(5)] == [1, 2, 3, 4, 5]
    process.send_signal(signal.SIGTERM)
    assert process.wait() == -signal.SIGTERM and summary(process.stderr.read())["trials"] == "5"
    assert minute(4) in (tmp_path / "run.svg").read_text()


def test_a_backtest_learns_each_outcome_late(run, client, tmp_path):
    rows, session, issued = forecasts(60), client.open("by hand", "blend", n=3), []
    for index, row in enumerate(rows):
        issued.append(session.forecast(str(index), row[1:]).forecast)
        if index >= 3:
            session.observe(str(index - 3), rows[index - 3, 0])
    run("stream", "-", *BLEND, "--delay", 3, "--output", "out.csv", input=as_csv(rows, "y,a,b,c\n"))
    results, stats = read_csv(tmp_path / "out.csv"), client.stats("s")
    close(column(results, "forecast"), issued)
    close(column(results, "loss"), (issued - rows[:, 0]) ** 2)
    assert (stats.t, stats["pending"]) == (60, 0)


def test_a_daily_job_learns_each_outcome_once(run, client, tmp_path):
    rows, issued = forecasts(24), {}
    for day in (20, 21, 21, 24):
        known = rows[:day].copy()
        known[[5, -2, -1] if day < 24 else [], 0] = np.nan
        (tmp_path / "days.csv").write_text(dated(known, "y,a,b,c"))
        done = run("stream", "days.csv", *BLEND, "--key", "when", "--json")
        for reply in map(json.loads, done.stdout.splitlines()):
            assert issued.setdefault(reply["key"], reply["forecast"]) == reply["forecast"]
        stats = client.stats("s")
        assert (stats.t, stats["pending"]) == ((day - 3, 3) if day < 24 else (24, 0))
        assert (f"{minute(day - 1)}: " in done.stderr) == (day < 24)
    close(stats.total_loss, np.sum(([issued[minute(day)] for day in range(24)] - rows[:, 0]) ** 2))


def test_keys_that_repeat_and_forecasts_that_changed(run, client):
    command, header = ("stream", "-", *BLEND, "--key", "day"), "day,y,a,b\n"
    failed = run(*command, input=header + "mon,,1,3\nmon,2,1,2\n", status=3)
    assert "also that of line 2" in failed.stderr
    run(*command, input=header + "mon,,1,3\n")
    assert "line 2" in summary(run(*command, input=header + "mon,5,7,7\n").stdout)["rows changed"]
    assert client.stats("s").total_loss == 9


def test_a_row_that_is_corrected_before_its_outcome_is_forecast_again(run, client):
    command, header = ("stream", "-", *BLEND, "--key", "day"), "day,y,a,b\n"
    run(*command, input=header + "mon,,1,3\n")
    assert summary(run(*command, input=header + "mon,,1,5\n").stdout)["forecast"] == "mon: 3"
    failed = run(*command, input=header + "mon,4,1,5\ntue,,,\n", status=3)
    assert "every forecast is missing" in failed.stderr and client.stats("s").total_loss == 1


def test_rows_learned_without_keys_are_not_learned_again_with_them(run, client, tmp_path):
    (tmp_path / "days.csv").write_text(dated(forecasts(20), "y,a,b,c"))
    run("stream", "days.csv", *BLEND, "--delay", "2")
    assert "--new-keys" in run("stream", "days.csv", *BLEND, "--key", "when", status=5).stderr
    for outcome in "", 2:
        run("stream", "-", *BLEND, "--key", "when", input=f"when,y,a,b,c\nnext,{outcome},1,2,3\n")
    assert "without --key" in run("stream", "days.csv", *BLEND, "--key", "when", status=5).stderr
    assert client.stats("s").t == 21


def test_no_projection_is_written_before_there_are_components(run, tmp_path):
    (tmp_path / "rows.csv").write_text(dated(forecasts(20), "y,a,b,c"))
    for batch, empty in (1, 3), (10, 10):
        run("stream", "rows.csv", "--learner", "pca", "--k", "2", "--batch", batch, "--output", "o")
        written = [row["projection.2"] != "" for row in read_csv(tmp_path / "o")]
        assert written == [False] * empty + [True] * (20 - empty)


def test_keys_that_a_spreadsheet_has_rewritten_are_not_learned_again(run, client, tmp_path):
    text, command = dated(forecasts(5), "y,a,b,c"), ("stream", "days.csv", *BLEND, "--key", "when")
    (tmp_path / "days.csv").write_text(text)
    run(*command)
    (tmp_path / "days.csv").write_text(text := text.replace("2024-01-01T", "1/1/2024 "))
    assert "other keys" in run(*command, status=5).stderr
    assert "other keys" in run("stream", "-", *command[2:], input=text, status=5).stderr
    assert "other keys" in run(*command, "--output", "o.csv", "--append", status=5).stderr
    assert client.stats("s").t == 5
    run(*command, "--new-keys")
    assert client.stats("s").t == 10


def test_rewritten_keys_are_noticed_when_the_models_have_changed_too(run, client, tmp_path):
    rows, command = forecasts(20), ("stream", "days.csv", *BLEND, "--key", "when")
    (tmp_path / "days.csv").write_text(dated(rows[:, :3], "y,a,b"))
    run(*command)
    run("amend", "s", "--add", "c")
    (tmp_path / "days.csv").write_text(dated(rows, "y,a,b,c").replace("2024-01-01T", "1/1/2024 "))
    assert "other keys" in run(*command, status=5).stderr
    assert client.stats("s").t == 20


def test_a_forecast_that_only_rises_is_no_id(run):
    rng, days = np.random.default_rng(0), np.arange(60.0)
    trend = 100 + 3 * days
    rows = np.column_stack([rng.normal(trend, 8), trend, rng.normal(trend, 20), days])
    command, text = ("stream", "-", *BLEND), as_csv(rows, "y,trend,rough,day\n")
    assert run(*command, input=text, status=3).stderr.endswith("add: --ignore day\n")
    assert "trend" in summary(run(*command, "--ignore", "day", input=text).stdout)["best model"]


def test_an_id_on_the_scale_of_the_target_is_no_forecast(run):
    days = np.arange(1.0, 366)
    load = 200 + 150 * np.sin(days / 9)
    text = as_csv(np.column_stack([load, load + 1, days]), "y,a,id\n")
    assert run("stream", "-", *BLEND, input=text, status=3).stderr.endswith("add: --ignore id\n")


@pytest.mark.parametrize("first_note", [450, 500])
def test_notes_in_a_column_that_began_empty_lose_no_row(run, client, tmp_path, first_note):
    header, *lines = pump().splitlines()
    lines = [f"{line},{f'ticket {row}' * (first_note <= row < 560)}\n"
             for row, line in enumerate(lines)]
    for count in 420, 700:
        (tmp_path / "log.csv").write_text(f"{header},note\n" + "".join(lines[:count]))
        done = run("stream", "log.csv", *MONITOR, "--resume")
    assert client.stats("s").t == 700 and "suspects bar" in done.stdout


DAYS = [f"day {day},{line}\n" for day, line in enumerate(as_csv(forecasts(50), "").split())]


@pytest.fixture
def daily(client, tmp_path, monkeypatch):
    """A job that believes its session to remember 20 keys. A test gives forgotten rows other keys,
    which the session knows no more than it would theirs."""
    def stream(lines, *more):
        (path := tmp_path / "days.csv").write_text("day,y,a,b,c\n" + "".join(lines))
        flags = options.parse(["stream", str(path), *BLEND, "--key", "day", *more])
        flags.run(client, flags)

    monkeypatch.setattr(late_outcomes, "REMEMBERED", 20)
    monkeypatch.setattr("matlunch.cli.signals.on_stop", lambda handler: None)
    return stream


def forgotten(lines):
    return [line.replace("day", "old day") for line in lines]


@pytest.mark.parametrize("first", [0, 4])
def test_rows_whose_keys_are_forgotten_are_not_forecast_again(client, daily, first):
    daily(DAYS[:40])
    daily(DAYS[first:5] + forgotten(DAYS[5:20]) + DAYS[20:])
    assert client.stats("s").t == 50


def test_an_older_file_is_not_learned_again(client, daily):
    daily(DAYS[:15])
    daily(DAYS[15:40])
    for older in forgotten(DAYS[:15]), forgotten(DAYS[:15]) + DAYS[15:]:
        with pytest.raises(Failure, match="only its last"):
            daily(older)
        assert (client.stats("s").t, client.stats("s")["pending"]) == (40, 0)
    daily(DAYS[30:35])
    daily(DAYS[38:45])
    daily(DAYS[45:], "--new-keys")
    assert client.stats("s").t == 50


def test_new_models_are_added_by_the_advice(run, client):
    run("stream", "-", *BLEND, input="y,a,b\n1,2,3\n")
    command, rows = ("stream", "-", *BLEND, "--append"), "y,a,c d\n1,2,3\n"
    run(*shlex.split(run(*command, input=rows, status=5).stderr.split("run: matlunch")[1]))
    run(*command, input=rows)
    assert client.stats("s")["config"]["features"] == ["a", "c d"]


def test_a_daily_job_on_a_quiet_pipe_can_be_stopped(start, client):
    process = start("stream", "-", *BLEND, "--key", "day", "--json")
    print("day,y,a,b\nmon,,1,3", file=process.stdin, flush=True)
    assert json.loads(process.stdout.readline())["forecast"] == 2
    process.send_signal(signal.SIGTERM)
    assert process.wait() == -signal.SIGTERM and client.stats("s")["pending"] == 1


@pytest.mark.parametrize("flags", [
    "--learner pca --delay 1", "--learner pca --fail-on-alarm", "--learner monitor --standardize",
    "--learner blend --target a --delay 1 --key b", "--learner blend", "--learner kt --batch 0",
    "--learner eg --target a --batch 2", "--learner kt --local --port 1"])
def test_flags_that_do_not_fit(run, client, flags):
    run("stream", "-", *flags.split(), input="a,b,c\n1,2,3\n", status=2)
    assert not list(client.sessions())


@pytest.mark.full
@pytest.mark.parametrize("flags, text, labels", [
    (("--learner", "kt", "--session", r"$\oops{$"), as_csv(forecasts()), "regret bound Eigenval"),
    (MONITOR, pump(), f"surprise threshold alarm {minute(699)}"),
    (BLEND, dated(forecasts(), r"y,_a,$\oops{$,c"), rf"weight _a $\oops{{$ {minute(0)}"),
], ids=["kt", "monitor", "blend"])
def test_plots(run, tmp_path, flags, text, labels):
    run("stream", "-", *flags, "--plot", "run.svg", input=text)
    picture = (tmp_path / "run.svg").read_text()
    assert [label for label in labels.split() if label not in picture] == []


def test_a_long_trace_stays_small_and_keeps_its_peaks():
    trace = Trace()
    for row in range(30000):
        trace.add("", [row], interest=row % 1001 == 500)
    rows = [point.row for point in trace.points]
    assert len(rows) <= MOST_POINTS and rows == sorted(rows) and rows[-1] == 29999
    assert set(range(500, 30000, 1001)) <= set(rows)
