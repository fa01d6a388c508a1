"""The shipped HAProxy configuration: routing, TLS, and who gets in."""
import socket
import ssl
import subprocess
import time

import matlunch
import pytest

from cluster.proxy import make_certificate
from support.daemon import BUILD
from support.wire import request

NAMES = [f"sensor {i}" for i in range(36)] + ['a"b', "back\\", "größe", "a,b}"]


def node_that_serves(cluster, send_update):
    nodes = [node for node in cluster.nodes if node.is_running]
    before = [cluster.updates_on(node) for node in nodes]
    send_update()
    [serving] = [node for node, count in zip(nodes, before) if cluster.updates_on(node) > count]
    return serving


def routes(cluster):
    with cluster.client() as client:
        return {name: node_that_serves(cluster, lambda: client.open(name, "kt", n=2).update([1, 0]))
                for name in NAMES}


def update_in_pieces(cluster, name):
    """Spells the opening line as the Python client does not, and sends it in two packets."""
    opening = b'{ "token": "%s", "session" : "%s", "op": "auth" }\r\n' % (
        cluster.token.encode(), name.encode())
    context = ssl.create_default_context(cafile=cluster.certificate)
    with context.wrap_socket(socket.create_connection(("127.0.0.1", cluster.port), 30),
                             server_hostname="127.0.0.1") as tls, tls.makefile("rb") as replies:
        tls.sendall(opening[:20])
        time.sleep(0.02)
        tls.sendall(opening[20:] + request("update", session="sensor 0", outcome=0))
        assert b'"ok":true' in replies.readline() and b'"ok":true' in replies.readline()


def test_a_session_keeps_its_node_and_a_new_node_takes_only_its_share(cluster):
    cluster.start()
    before = routes(cluster)
    assert set(before.values()) == set(cluster.nodes[:3])
    for name in NAMES[1:7]:
        assert node_that_serves(cluster, lambda: update_in_pieces(cluster, name)) is before[name]

    newcomer = cluster.nodes[3].start()
    cluster.wait_until(newcomer, "UP")
    moved = [node for name, node in routes(cluster).items() if node is not before[name]]
    assert set(moved) == {newcomer} and len(moved) < len(NAMES) / 2


def test_connections_that_name_no_session_are_spread_without_delay(cluster):
    cluster.start().wait_until(cluster.nodes[3], "DOWN")
    for _ in range(20):
        cluster.client(timeout=8).ping()  # the proxy would wait 10 s for more of the opening
    pings = 'matlunch_requests_total{op="ping"}'
    assert all(cluster.count(node, pings) for node in cluster.nodes[:3])


def test_a_node_without_a_token_gets_no_connection(cluster):
    node = cluster.nodes[0]
    del node.flags[node.flags.index("--token-file"):]
    cluster.start(1)
    with pytest.raises(matlunch.Error, match="connection"):
        cluster.client().open("s", "kt", n=2)
    assert "without --token-file" in cluster.log
    with node.connect() as wire:
        assert wire.ask("list")["sessions"] == []


def test_clients_need_the_token_and_verify_the_certificate(cluster, tmp_path):
    def listing(*flags):
        return subprocess.run([BUILD / "matlunch", "list", "--port", str(cluster.port),
                               "--token-file", cluster.token_file, "--host", "127.0.0.1", *flags],
                              capture_output=True, text=True)

    cluster.start(1)
    ours, other = cluster.certificate, make_certificate(tmp_path / "other.pem")
    cluster.client().open("visible", "kt", n=2)
    assert "visible" in listing("--ca-file", ours).stdout
    with pytest.raises(matlunch.Error, match="unauthorized"):
        cluster.client(token="not the daemons' token").ping()

    # 127.1 is the same address by a name that the certificate lacks.
    for host, ca_file in (("127.0.0.1", other), ("127.0.0.1", None), ("127.1", ours)):
        with pytest.raises(matlunch.Error, match="certificate verify failed"):
            matlunch.Client(host, cluster.port, token=cluster.token, tls=True,
                            ca_file=ca_file).ping()
        refused = listing("--host", host, *(["--ca-file", ca_file] if ca_file else ["--tls"]))
        assert refused.returncode == 4 and "certificate verify failed" in refused.stderr
    assert listing().returncode == 4
