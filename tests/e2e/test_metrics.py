"""/metrics, and the manual's alert rules."""
import json
import re
import subprocess
import time

import numpy as np
import pytest

from support.daemon import ROOT, wait_for
from support.web import STATES, Web, learn, open_monitors, unit_rows
from support.wire import request

MANUAL = ROOT / "docs/monitoring.md"
PROMTOOL = ROOT / "build/tools/prometheus/usr/bin/promtool"


@pytest.fixture
def daemon(start_daemon):
    return start_daemon("--http-port", 0)


def manuals_rules():
    return re.search(r"```yaml\n(groups:.*?)```", MANUAL.read_text(), re.DOTALL)[1]


@pytest.mark.plain
@pytest.mark.full
def test_promtool_accepts_the_metrics_and_the_manual_has_them_all(web, wire, rng, tmp_path):
    learn(wire, "s", unit_rows(rng, 3, 4), learner="kt")
    text = web.fetch("/metrics").text
    check = subprocess.run([PROMTOOL, "check", "metrics"], input=text, text=True,
                           capture_output=True)
    assert (check.returncode, check.stdout + check.stderr) == (0, "")

    manual, rules = MANUAL.read_text(), manuals_rules()
    names = set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))
    assert set(re.findall(r"^\| `((?:matlunch|process)_\w+)", manual, re.MULTILINE)) == names
    assert set(re.findall(r"matlunch_\w+", rules)) <= set(re.findall(r"^\w+", text, re.MULTILINE))
    (tmp_path / "rules.yml").write_text(rules)
    subprocess.run([PROMTOOL, "check", "rules", tmp_path / "rules.yml"], check=True)


@pytest.mark.plain
@pytest.mark.full
def test_the_manuals_alert_fires_while_a_monitor_is_in_alarm(web, wire, rng, tmp_path):
    scrapes = [web.metrics()]
    open_monitors(wire, rng)
    scrapes.append(web.metrics())
    wire.ask("rebaseline", session="alarm")
    scrapes.append(web.metrics())

    inputs = [dict(series=series, values=" ".join(str(scrape[series]) for scrape in scrapes))
              for series in scrapes[0] if series.startswith("matlunch_monitors")]
    firing = dict(labels='ALERTS{alertname="MatlunchMonitorInAlarm", alertstate="firing"}', value=1)
    checks = [dict(expr="ALERTS", eval_time=f"{minute}m", exp_samples=samples)
              for minute, samples in enumerate([[], [firing], []])]
    (tmp_path / "rules.yml").write_text(manuals_rules())
    (tmp_path / "test.yml").write_text(json.dumps(dict(rule_files=["rules.yml"], tests=[
        dict(interval="1m", input_series=inputs, promql_expr_test=checks)])))
    subprocess.run([PROMTOOL, "test", "rules", tmp_path / "test.yml"], check=True)


def test_metrics_count_what_clients_did(web, wire, rng):
    began = time.monotonic()
    learn(wire, "s", unit_rows(rng, 50, 4), learner="kt")
    elapsed = time.monotonic() - began
    wire.refusal("update", session="s", x=[1])
    wire.refusal("predict", session="absent")
    assert not wire.exchange(b"{oops\n")["ok"]
    assert web.view("stats", session="s")["ok"] and not web.view("stats", session="absent")["ok"]

    metrics = web.metrics()

    def counted(name):
        return {series.split('"')[1]: value for series, value in metrics.items()
                if series.startswith(name + "{") and value}
    assert counted("matlunch_requests_total") == dict(open=1, update=51, predict=1, unknown=1)
    assert counted("matlunch_errors_total") == dict(bad_request=1, not_found=1, bad_json=1)
    assert metrics["matlunch_trial_duration_seconds_count"] == 50
    assert 2 <= metrics["matlunch_commit_duration_seconds_count"] <= 51
    assert metrics["matlunch_sessions"] == metrics["matlunch_connections"] == 1
    assert metrics["matlunch_queued_requests"] == metrics["matlunch_active_sessions"] == 0

    for name in "matlunch_trial_duration_seconds", "matlunch_commit_duration_seconds":
        buckets = counted(f"{name}_bucket")
        edges, totals = np.array(list(map(float, buckets))), np.array(list(buckets.values()))
        counts = np.diff(totals, prepend=0)[:-1]
        assert totals[-1] == metrics[f"{name}_count"] and min(counts) >= 0
        assert counts[1:] @ edges[:-2] < metrics[f"{name}_sum"] <= counts @ edges[:-1]
        assert metrics[f"{name}_sum"] < elapsed


def test_unread_replies_show_as_a_queue(web, wire):
    wire.ask("open", session="s", learner="kt", space="classical", n=10**6, want=[])
    wire.send(request("predict", session="s", want=["weights"], binary=True) * 8)
    wait_for(lambda: web.metrics()["matlunch_queued_requests"] >= 6, "the queue to show")
    wire.close()
    wait_for(lambda: web.metrics()["matlunch_queued_requests"] == 0, "the queue to empty")


def test_series_do_not_grow_and_evicted_sessions_are_still_shown(start_daemon, rng):
    daemon = start_daemon("--http-port", 0, "--max-memory", "4M")
    web, names = Web(daemon), [f"s{i:03}" for i in range(120)]
    series = set(web.metrics())
    with daemon.connect() as wire:
        for name in names:
            learn(wire, name, unit_rows(rng, 2, 24), learner="kt")
    metrics = web.metrics()
    assert set(metrics) == series
    assert 0 < metrics["matlunch_evictions_total"] == 120 - metrics["matlunch_sessions"]

    listed, after = [], ""
    while after is not None:
        page = web.view("list", after=after)
        listed += [entry["session"] for entry in page["sessions"]]
        after = page["next"]
    assert listed == names
    assert web.view("stats", session="s000")["t"] == web.view("picture", session="s001")["t"] == 2


def test_monitors_are_counted_by_state_also_when_only_stored(daemon, web, wire, rng):
    def counts():
        metrics = Web(daemon).metrics()
        return [metrics[f'matlunch_monitors{{state="{state}"}}'] for state in STATES]
    series = set(web.metrics())
    assert counts() == [0, 0, 0]
    open_monitors(wire, rng)
    assert counts() == [1, 1, 1] and set(web.metrics()) == series
    wire.ask("rebaseline", session="alarm")
    wire.ask("delete", session="normal")
    assert counts() == [2, 0, 0]
    wire.close()
    daemon.stop()
    daemon.start()
    wait_for(lambda: counts() == [2, 0, 0], "the stored monitors to be counted")
