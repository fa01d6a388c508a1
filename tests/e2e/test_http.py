"""The HTTP port: health, metrics, who is let in, and the dashboard's data."""
import base64
import http.client
import re
import resource
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

from support.daemon import BUILD, ROOT, wait_for
from support.web import Web
from support.wire import array_in, binary_request, request

PROMTOOL = ROOT / "build/tools/prometheus/usr/bin/promtool"
TOKEN = "open:sesame-0123456789"
PRIVATE = ["/", "/main.js", "/metrics", "/api/list", "/api/stats?session=s",
           "/api/picture?session=s", "/nowhere"]


@pytest.fixture
def daemon(start_daemon):
    return start_daemon("--http-port", 0)


@pytest.fixture
def web(daemon):
    return Web(daemon)


@pytest.fixture
def token_file(tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    (tmp_path / "token").chmod(0o600)
    return tmp_path / "token"


def learn(wire, session, rows, **settings):
    wire.ask("open", session=session, n=rows.shape[1], want=[], **settings)
    wire.pipeline([binary_request("update", "x", row, session=session) for row in rows])


def unit_rows(rng, count, n, space="real"):
    rows = rng.normal(size=(count, n))
    if space == "complex":
        rows = rows + 1j * rng.normal(size=(count, n))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def strongest(matrix):
    """The entry of greatest modulus in each of at most 64 x 64 blocks."""
    matrix = abs(matrix) if np.iscomplexobj(matrix) else matrix
    count = min(len(matrix), 64)
    cuts = np.arange(1, count) * len(matrix) // count
    return [[block.flat[abs(block).argmax()] for block in np.hsplit(band, cuts)]
            for band in np.vsplit(matrix, cuts)]


def assert_shows(shown, exact):
    np.testing.assert_allclose(np.array(shown, float), exact, rtol=1e-4, atol=1e-12,
                               equal_nan=False)


def assert_spectrum(picture, values):
    ranks = np.array(picture["spectrum"]["rank"])
    assert len(set(ranks)) == min(len(values), 128) and (ranks[0], ranks[-1]) == (1, len(values))
    assert_shows(picture["spectrum"]["value"], np.sort(values)[::-1][ranks - 1])


# ---- Starting and stopping ----

def test_there_is_no_http_port_unless_asked_for(start_daemon):
    assert "http://" not in start_daemon().log


def test_beyond_loopback_it_needs_a_token(make_daemon):
    log = make_daemon("--http-port", 0, "--host", "0.0.0.0").refusal_to_start()
    assert "needs --token-file" in log and "dashboard on" not in log


def test_a_busy_port_is_named(make_daemon, web):
    log = make_daemon("--http-port", web.port).refusal_to_start()
    assert f"127.0.0.1:{web.port}" in log and "--http-port" in log


def test_it_serves_an_inherited_socket_named_http(make_daemon):
    with socket.create_server(("127.0.0.1", 0)) as inherited:
        daemon = make_daemon(env={"LISTEN_FDS": "1", "LISTEN_FDNAMES": "http"})
        script = 'LISTEN_PID=$$ exec "$0" --port 0 3<&0 </dev/null'
        with open(daemon.folder / "log", "wb") as log:
            daemon.process = subprocess.Popen(["sh", "-c", script, BUILD / "matlunchd"],
                                              env=daemon.env, stdin=inherited, stderr=log)
        wait_for(lambda: "listening on" in daemon.log, "the daemon to listen")
        assert Web(daemon).port == inherited.getsockname()[1]
        assert Web(daemon).fetch("/healthz").status == 200


def test_health_fails_while_storage_does(daemon, web, wire):
    assert (web.fetch("/healthz").status, web.fetch("/healthz").text) == (200, "ok\n")
    wire.ask("open", session="s", learner="kt", n=2)
    usual = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (2048, usual[1]))
    assert wire.refusal("update", session="s", x=[1, 0])["code"] == "storage"
    assert (web.fetch("/healthz").status, web.fetch("/healthz").text) == (503, "unavailable\n")
    assert web.metrics()["matlunch_storage_healthy"] == 0
    time.sleep(0.7)  # the store tries again meanwhile
    assert web.fetch("/healthz").status == 503

    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, usual)
    wait_for(lambda: web.fetch("/healthz").status == 200, "health to return")


def test_health_fails_while_stopping_and_viewers_do_not_hold_up_the_stop(daemon, web, wire):
    wire.ask("open", session="s", learner="kt", space="classical", n=10**6, want=[])
    wire.send(request("predict", session="s", want=["weights"], binary=True) * 2)
    wait_for(lambda: web.metrics()['matlunch_requests_total{op="predict"}'], "a long reply")
    with socket.create_connection(("127.0.0.1", web.port)):
        daemon.process.send_signal(signal.SIGTERM)
        wait_for(lambda: web.fetch("/healthz").status == 503, "health to fail")
        assert "stopping" in web.fetch("/api/list").text
        assert wire.receive()["ok"] and wire.receive()["ok"]
        wire.close()
        assert daemon.process.wait(30) == 0, daemon.log


def test_viewers_may_leave_and_the_daemon_stop_while_pictures_are_drawn(daemon, web, wire, rng):
    learn(wire, "s", unit_rows(rng, 1, 600), learner="kt")
    with ExitStack() as stack:
        viewers = [stack.enter_context(socket.create_connection(("127.0.0.1", web.port)))
                   for _ in range(4)]
        for viewer in viewers:
            viewer.sendall(b"GET /api/picture?session=s HTTP/1.0\r\n\r\n")
        viewers[0].close()
        assert web.fetch("/healthz").status == 200
        daemon.stop()


# ---- Metrics ----

@pytest.mark.plain
def test_promtool_accepts_the_metrics_and_the_manual_has_them_all(web, wire, rng, tmp_path):
    learn(wire, "s", unit_rows(rng, 3, 4), learner="kt")
    text = web.fetch("/metrics").text
    check = subprocess.run([PROMTOOL, "check", "metrics"], input=text, text=True,
                           capture_output=True)
    assert (check.returncode, check.stdout + check.stderr) == (0, "")

    manual = (ROOT / "docs" / "monitoring.md").read_text()
    names = set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))
    assert set(re.findall(r"^\| `((?:matlunch|process)_\w+)", manual, re.MULTILINE)) == names
    rules = re.search(r"```yaml\n(groups:.*?)```", manual, re.DOTALL)[1]
    assert set(re.findall(r"matlunch_\w+", rules)) <= set(re.findall(r"^\w+", text, re.MULTILINE))
    (tmp_path / "rules.yml").write_text(rules)
    subprocess.run([PROMTOOL, "check", "rules", tmp_path / "rules.yml"], check=True)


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


# ---- Who is let in ----

def test_the_token_guards_everything_but_health(start_daemon, token_file):
    daemon = start_daemon("--http-port", 0, "--token-file", token_file)
    web = Web(daemon)

    def basic(text):
        return "Basic " + base64.b64encode(text.encode()).decode()
    assert web.fetch("/healthz").status == 200
    for path in [*PRIVATE, f"/metrics?token={TOKEN}"]:
        response = web.fetch(path)
        assert response.status == 401 and response.headers["WWW-Authenticate"].startswith("Basic")
    for wrong in [TOKEN, "Bearer", "Bearer ", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", "Basic",
                  "Basic !!", basic("me:"), basic("me"), basic(f"{TOKEN}:me")]:
        assert web.fetch("/metrics", {"Authorization": wrong}).status == 401, wrong
    for right in [f"Bearer {TOKEN}", f"bearer {TOKEN}", basic(f"me:{TOKEN}"), basic(f":{TOKEN}")]:
        assert web.fetch("/metrics", {"Authorization": right, "Host": "a.test"}).status == 200
    assert "sesame" not in daemon.log


def test_a_rebound_name_is_refused(web):
    for host in ["localhost", "LocalHost:8000", "127.0.0.1:1", "[::1]:7071"]:
        assert web.fetch("/", {"Host": host}).status == 200, host
    for host in ["a.test", f"a.test:{web.port}", "localhost.a.test", "127.0.0.1.a.test", "",
                 "[a.test]", "a" * 300]:
        assert {web.fetch(path, {"Host": host}).status for path in PRIVATE} == {403}, host


def test_other_pages_get_nothing(web):
    response = web.fetch("/api/list", {"Origin": "http://a.test", "Sec-Fetch-Site": "cross-site"})
    assert response.status == 403
    for path in PRIVATE:
        headers = web.fetch(path, {"Origin": "http://a.test"}).headers
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert not [name for name in headers if name.lower().startswith("access-control")]


def test_it_only_reads(web):
    for method in "POST", "PUT", "DELETE", "OPTIONS":
        response = web.fetch("/api/list", method=method, body="{}")
        assert (response.status, response.headers["Allow"]) == (405, "GET, HEAD")
    for path in "/", "/api/list":
        response = web.fetch(path, method="HEAD")
        assert (response.status, response.text) == (200, "")


def test_bad_paths_and_names_are_refused(web):
    for path in "/nowhere", "/../daemon/main.c", "/api/", "/api/stats?session=absent":
        assert web.fetch(path).status == 404
    for query in "", "session", "session=", "session=%ff", "session=a%00b", "session=" + "a" * 129:
        assert web.fetch(f"/api/stats?{query}").status == 400, query


def test_silent_connections_do_not_keep_out_a_health_check(web):
    with ExitStack() as stack:
        silent = [stack.enter_context(socket.create_connection(("127.0.0.1", web.port), 10))
                  for _ in range(200)]
        silent[-1].sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
        assert silent[-1].recv(100).split()[1] == b"200"
        assert all(oldest.recv(1) == b"" for oldest in silent[:100])


def test_a_connection_is_kept_alive_until_the_timeout(start_daemon):
    web = Web(start_daemon("--http-port", 0, "--timeout", 1))
    connection = http.client.HTTPConnection("127.0.0.1", web.port, timeout=20)
    for path in "/healthz", "/api/list", "/healthz":
        connection.request("GET", path)
        response = connection.getresponse()
        assert response.read() and not response.will_close
    assert connection.sock.recv(1) == b""
    connection.close()


# ---- The dashboard's data ----

def test_stats_are_the_wires_without_the_features(web, wire):
    name = '<b> é/%+&"'
    wire.ask("open", session=name, learner="kt", features=["a", "b"])
    wire.ask("update", session=name, x=[1, 2])
    shown, expected = web.view("stats", session=name), wire.ask("stats", session=name)
    del shown["rest"], expected["config"]["features"]
    assert shown == expected


@pytest.mark.parametrize("n, space", [(5, "real"), (70, "complex"), (330, "real")])
def test_the_picture_is_the_reduced_density(web, wire, rng, n, space):
    rows = unit_rows(rng, 20, n, space)
    learn(wire, "s", rows, learner="kt", space=space)
    density = (rows.T @ rows.conj() + np.eye(n) / 2) / (20 + n / 2)
    picture = web.picture_at("s", 20)
    assert_shows(picture["heat_map"]["cells"], strongest(density))
    assert_spectrum(picture, np.linalg.eigvalsh(density))
    assert (picture["heat_map"]["first"][0], picture["heat_map"]["last"][-1]) == ("0", str(n - 1))


@pytest.mark.parametrize("learner", ["sketch", "fpl-fixed"])
def test_a_learner_without_a_density_shows_its_direction(web, wire, rng, learner):
    learn(wire, "s", unit_rows(rng, 5, 100), learner=learner, horizon=100)
    direction = array_in(wire.ask("predict", session="s", want=["direction"]), "direction")
    picture = web.picture_at("s", 5)
    assert_shows(picture["heat_map"]["cells"], strongest(np.outer(direction, direction)))
    assert_spectrum(picture, direction**2)


def test_a_classical_session_shows_its_heaviest_weights(web, wire, rng):
    names, losses = np.array([f"expert {i}" for i in range(500)]), rng.random(500)
    wire.ask("open", session="s", learner="hedge", space="classical", features=names, eta=1)
    wire.ask("update", session="s", loss=losses)
    weights = np.exp(-losses) / np.exp(-losses).sum()
    picture, order = web.picture_at("s", 1), np.argsort(losses)[:24]
    assert picture["heaviest"]["name"] == list(names[order])
    assert_shows(picture["heaviest"]["weight"], weights[order])
    assert_spectrum(picture, weights)


def test_all_viewers_share_one_picture_until_it_has_rested(web, wire, rng):
    learn(wire, "s", unit_rows(rng, 1, 900), learner="kt")
    reserved = web.metrics()['matlunch_memory_bytes{use="evictable"}']
    with ThreadPoolExecutor(8) as viewers:
        began = time.monotonic()
        pictures = list(viewers.map(lambda _: web.view("picture", session="s"), range(8)))
    wire.ask("update", session="s", outcome=0)
    pictures.append(web.view("picture", session="s"))
    assert all(picture == pictures[0] for picture in pictures)
    assert 0.5 < pictures[0]["rest"] < 40 * (time.monotonic() - began)

    metrics = web.metrics()
    assert metrics['matlunch_memory_bytes{use="evictable"}'] == reserved
    assert metrics['matlunch_memory_bytes{use="sessions"}'] == 0


def test_a_picture_follows_its_session(web, wire):
    wire.ask("open", session="s", learner="kt", n=2)
    assert_shows(web.picture_at("s", 0)["heat_map"]["cells"], [[0.5, 0], [0, 0.5]])
    wire.ask("update", session="s", x=[1, -1])
    assert_shows(web.picture_at("s", 1)["heat_map"]["cells"], [[0.5, -0.25], [-0.25, 0.5]])


def test_a_picture_may_not_crowd_out_the_sessions(start_daemon):
    daemon = start_daemon("--http-port", 0, "--max-memory", "24M", "--ephemeral")
    with daemon.connect() as wire:
        wire.ask("open", session="s", learner="kt", n=400, want=[])
    error = Web(daemon).view("picture", session="s")["error"]
    assert error["code"] == "too_large" and "--max-memory" in error["message"]
    assert Web(daemon).view("stats", session="s")["ok"]


def test_views_are_limited_in_number(web):
    def is_refused(batch):
        return any(web.fetch(f"/api/stats?session={batch}-{i}").status == 503 for i in range(80))
    with ThreadPoolExecutor(8) as viewers:
        wait_for(lambda: any(list(viewers.map(is_refused, range(8)))), "the views to run out")
    wait_for(lambda: web.fetch("/api/list").status == 200, "a view to be free")
