"""The daemon's HTTP port, as Prometheus or a browser would meet it."""
import http.client
import json
import re
from urllib.parse import urlencode

import numpy as np

from support.daemon import wait_for
from support.wire import binary_request

STATES = ["learning", "normal", "alarm"]


class Web:
    """For a daemon that was started with --http-port."""

    def __init__(self, daemon):
        self.port = int(re.search(r"dashboard on http://\S+:(\d+)/\n", daemon.log)[1])
        self.url = f"http://127.0.0.1:{self.port}/"

    def fetch(self, path, headers=None, method="GET", body=None):
        """The response, with its body under `text`."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            response.text = response.read().decode()
            return response
        finally:
            connection.close()

    def metrics(self):
        """From each series, such as 'matlunch_errors_total{code="storage"}', to its value."""
        samples = re.findall(r"^([^#\s]+) (\S+)$", self.fetch("/metrics").text, re.MULTILINE)
        return {series: float(value) for series, value in samples}

    def wait_until_nothing_is_held(self):
        """With every client done, no request, job or byte may be left on the daemon's books."""
        gauges = ["queued_requests", "jobs", "active_sessions", 'memory_bytes{use="buffers"}',
                  'memory_bytes{use="sessions"}']

        def are_zero():
            metrics = self.metrics()
            return not any(metrics[f"matlunch_{gauge}"] for gauge in gauges)
        wait_for(are_zero, "the accounts to settle")

    def view(self, kind, **parameters):
        """One of the dashboard's views, with the seconds of its rest under "rest"."""
        response = self.fetch(f"/api/{kind}?{urlencode(parameters)}")
        return {**json.loads(response.text), "rest": float(response.headers["Rest"])}

    def picture_at(self, session, t):
        def picture():
            reply = self.view("picture", session=session)
            return reply.get("t") == t and reply
        return wait_for(picture, f"a picture of trial {t}")


def learn(wire, session, rows, labels=None, **settings):
    """Opens a session to be looked at, and returns the replies to its rows."""
    wire.ask("open", session=session, n=rows.shape[1], want=[], **settings)
    members = [{}] * len(rows) if labels is None else [{"y": y} for y in labels]
    return wire.pipeline([binary_request("update", "x", row, session=session, **more)
                          for row, more in zip(rows, members)])


def open_monitors(wire, rng):
    """One in each state, named after it."""
    rows = rng.normal(size=(520, 3))
    rows[500:, 1] += 30
    for state, count in zip(STATES, [10, 500, 520]):
        replies = learn(wire, state, rows[:count], learner="monitor", false_alarms=1e-4)
        assert replies[-1]["state"] == state


def unit_rows(rng, count, n, space="real"):
    rows = rng.normal(size=(count, n))
    if space == "complex":
        rows = rows + 1j * rng.normal(size=(count, n))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
