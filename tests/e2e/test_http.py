"""The HTTP port: its start and stop, health, and who is let in."""
import base64
import http.client
import resource
import signal
import socket
import subprocess
import time
from contextlib import ExitStack

import pytest

from support.daemon import BUILD, wait_for
from support.web import Web, learn, unit_rows
from support.wire import request

TOKEN = "open:sesame-0123456789"
PRIVATE = ["/", "/main.js", "/metrics", "/api/list", "/api/stats?session=s",
           "/api/picture?session=s", "/api/doors", "/nowhere"]


@pytest.fixture
def daemon(start_daemon):
    return start_daemon("--http-port", 0)


@pytest.fixture
def token_file(tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    (tmp_path / "token").chmod(0o600)
    return tmp_path / "token"


# ---- Starting and stopping ----

def test_there_is_no_http_port_unless_asked_for(start_daemon):
    assert "http://" not in start_daemon().log


def test_beyond_loopback_it_needs_a_token(make_daemon):
    log = make_daemon("--http-port", 0, "--host", "0.0.0.0").refusal_to_start()
    assert "needs --token-file" in log and "dashboard on" not in log


def test_a_busy_port_is_named(make_daemon, web):
    log = make_daemon("--http-port", web.port).refusal_to_start()
    assert f"127.0.0.1:{web.port}" in log and "--http-port" in log


def test_it_serves_every_inherited_socket_named_http(make_daemon):
    with socket.create_server(("127.0.0.1", 0)) as one, \
            socket.create_server(("127.0.0.1", 0)) as two:
        daemon = make_daemon(env={"LISTEN_FDS": "2", "LISTEN_FDNAMES": "http:http"})
        script = 'LISTEN_PID=$$ exec "$0" --port 0 3<&0 4<&1 </dev/null >/dev/null'
        with open(daemon.folder / "log", "wb") as log:
            daemon.process = subprocess.Popen(["sh", "-c", script, BUILD / "matlunchd"],
                                              env=daemon.env, stdin=one, stdout=two, stderr=log)
        web = Web(daemon.wait_until_listening())
        assert daemon.log.count("listening on") == 1
        for inherited in two, one:
            web.port = inherited.getsockname()[1]
            assert web.view("list", after=web.port)["sessions"] == []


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
    poll = web.fetch("/metrics", {"X-Requested-With": "fetch"})
    assert poll.status == 401 and poll.headers["WWW-Authenticate"].startswith("Bearer")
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
