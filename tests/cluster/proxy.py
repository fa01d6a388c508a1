"""Daemons that share a database, behind the shipped HAProxy configuration."""
import grp
import os
import pwd
import re
import secrets
import socket
import subprocess

import matlunch

from cluster.postgres import SERVERS, reserve_port
from support.daemon import ROOT, wait_for
from support.web import Web


def make_certificate(path):
    """Self-signed, for 127.0.0.1. HAProxy finds the key beside it."""
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
                    "-addext", "subjectAltName=IP:127.0.0.1", "-out", path,
                    "-keyout", f"{path}.key"], check=True, capture_output=True)
    return path


class Cluster:
    """The proxy knows of four nodes, which are made here and started by the caller."""

    def __init__(self, folder, database, make_daemon):
        self.folder, self.database, self.port = folder, database, reserve_port()
        self.token, self.token_file = secrets.token_hex(16), folder / "token"
        self.token_file.touch(0o600)
        self.token_file.write_text(self.token)
        self.certificate = make_certificate(folder / "proxy.pem")
        self.nodes, self.proxy = [], None
        self._environment = {
            "MATLUNCH_LISTEN": f"127.0.0.1:{self.port}",
            "MATLUNCH_CERTIFICATE": str(self.certificate),
            "MATLUNCH_PROXY_USER": pwd.getpwuid(os.geteuid()).pw_name,
            "MATLUNCH_PROXY_GROUP": grp.getgrgid(os.getegid()).gr_name,
        }
        for number in range(1, 5):
            http_port = reserve_port()
            node = make_daemon("--store", database.url, "--http-port", http_port,
                               "--token-file", self.token_file)
            node.port = reserve_port()
            self.nodes.append(node)
            self._environment[f"MATLUNCH_NODE{number}"] = f"127.0.0.1:{node.port}"
            self._environment[f"MATLUNCH_HTTP_PORT{number}"] = str(http_port)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.proxy:
            self.proxy.kill()
            self.proxy.wait()

    @property
    def log(self):
        return (self.folder / "proxy.log").read_text()

    def start(self, count=3):
        for node in self.nodes[:count]:
            node.start()
        with open(self.folder / "proxy.log", "wb") as log:
            self.proxy = subprocess.Popen(
                [SERVERS / "usr/sbin/haproxy", "-db", "-f", ROOT / "systemd/haproxy.cfg"],
                env=self._environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        wait_for(self._is_listening, "HAProxy to listen")
        return self

    def _is_listening(self):
        assert self.proxy.poll() is None, self.log
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def wait_until(self, node, state):
        """Until the proxy takes this node for "UP" or "DOWN"."""
        pattern = rf"nodes/node{self.nodes.index(node) + 1} is (UP|DOWN)"
        wait_for(lambda: ["UP", *re.findall(pattern, self.log)][-1] == state, f"a node {state}")

    def client(self, **options):
        return matlunch.Client("127.0.0.1", self.port, **{
            "token": self.token, "ca_file": self.certificate, "retry": 60, **options})

    def wire(self, node):
        """Straight to a node, past the proxy."""
        wire = node.connect()
        wire.ask("auth", token=self.token)
        return wire

    def count(self, node, series):
        page = Web(node).fetch("/metrics", {"Authorization": f"Bearer {self.token}"}).text
        return float(re.search(rf"^{re.escape(series)} (\S+)$", page, re.MULTILINE)[1])

    def updates_on(self, node):
        return self.count(node, 'matlunch_requests_total{op="update"}')
