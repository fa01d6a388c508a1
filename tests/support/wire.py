"""The wire at its barest, so that tests of the daemon do not lean on the shipped client."""
import json
import re
import socket
import threading

import numpy as np


def _jsonable(value):
    if np.iscomplexobj(value):
        return {"re": np.real(value).tolist(), "im": np.imag(value).tolist()}
    return value.tolist()


def request(op, attachment=None, **members):
    """One request as bytes. NumPy values go as text; `attachment` takes bytes."""
    if attachment is not None:
        members["attachment"] = len(attachment)
    line = json.dumps({"op": op, **members}, default=_jsonable, separators=(",", ":"))
    return line.encode() + b"\n" + (attachment or b"")


def binary_request(op, member, values, **members):
    """A request whose array travels as an attachment."""
    kind = {"float32": "f32", "float64": "f64", "complex128": "c128"}[values.dtype.name]
    return request(op, values.tobytes(), **{member: {"binary": kind}}, **members)


def array_in(reply, field):
    """A field of a reply as a NumPy array, whichever way it travelled."""
    value = reply[field]
    if not isinstance(value, dict):
        return np.array(value, float)
    if "binary" not in value:
        return np.array(value["re"]) + 1j * np.array(value["im"])
    kind = {"f64": "<f8", "c128": "<c16"}[value["binary"]]
    return np.ndarray(value["shape"], kind, reply["bytes"], value["offset"])


class Connection:
    """Replies are dictionaries. The bytes that follow one are put under "bytes"."""

    def __init__(self, address, timeout=60):
        if isinstance(address, int):
            self.socket = socket.create_connection(("127.0.0.1", address), timeout)
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        else:
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.settimeout(timeout)
            self.socket.connect(str(address))
        self.stream = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.stream.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)

    def receive(self):
        line = self.stream.readline()
        if not line.endswith(b"\n"):
            raise ConnectionError("the daemon closed the connection")
        reply = json.loads(line)
        if "attachment" in reply:
            reply["bytes"] = self.stream.read(reply["attachment"])
        return reply

    def exchange(self, data):
        self.send(data)
        return self.receive()

    def ask(self, op, **members):
        """The reply to a request that must succeed."""
        reply = self.exchange(request(op, **members))
        assert reply["ok"], reply
        return reply

    def refusal(self, op, **members):
        """The error of a request that must fail."""
        reply = self.exchange(request(op, **members))
        assert not reply["ok"], reply
        return reply["error"]

    def choices(self, op, **members):
        """What the refusal of an unknown name offers in its place."""
        message = self.refusal(op, **members)["message"]
        return set(re.split(r"choices are |it takes ", message)[1].split(", "))

    def send_in_background(self, requests):
        """Returns the sending thread, which ends quietly if the connection does."""
        def send():
            try:
                with self.socket.makefile("wb", 1 << 16) as output:
                    output.writelines(requests)
            except (OSError, ValueError):
                pass
        thread = threading.Thread(target=send, daemon=True)
        thread.start()
        return thread

    def pipeline(self, requests, must_succeed=True):
        sender = self.send_in_background(requests)
        replies = [self.receive() for _ in requests]
        sender.join()
        failures = [reply for reply in replies if not reply["ok"]]
        assert not (must_succeed and failures), failures[0]
        return replies

    def is_closed_by_peer(self):
        return self.stream.read(1) == b""
