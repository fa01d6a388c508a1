"""A proxy in front of a real daemon that loses, refuses or encrypts traffic on demand."""
import contextlib
import json
import socket
import threading


def read_message(file):
    line = file.readline()
    if not line.endswith(b"\n"):
        raise ConnectionError
    message = json.loads(line)
    return message, line + file.read(message.get("attachment", 0))


class Relay:
    """`fault(request)` returns None to pass a request on, or one of:

    "cut before", "cut after"          hang up before, or after, the daemon sees it
    "storage before", "storage after"  answer with that error likewise
    "overloaded"
    "swallow"                          pass it on and withhold every reply from here on
    """

    def __init__(self, port, fault=lambda request: None, tls=None):
        self.fault, self.first_lines = fault, []
        self._upstream, self._tls = port, tls
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                peer, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[peer], daemon=True).start()

    def _serve(self, peer):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                peer = self._tls.wrap_socket(peer, server_side=True)
            daemon = socket.create_connection(("127.0.0.1", self._upstream))
            for each in (peer, daemon):
                stack.enter_context(each)
            self._carry(peer, stack.enter_context(peer.makefile("rb")),
                        daemon, stack.enter_context(daemon.makefile("rb")))

    def _carry(self, peer, requests, daemon, replies):
        is_first, swallowing = True, False
        while True:
            request, data = read_message(requests)
            if is_first:
                self.first_lines.append(request)
            fault = self.fault(request) or ""
            is_first, swallowing = False, swallowing or fault == "swallow"
            if not fault.endswith(("before", "overloaded")):
                daemon.sendall(data)
                _, data = read_message(replies)
            if fault.startswith("cut"):
                return
            if fault.startswith(("storage", "overloaded")):
                error = {"code": fault.split()[0], "message": "injected"}
                data = json.dumps({"ok": False, "error": error}).encode() + b"\n"
            if not swallowing:
                peer.sendall(data)


def first(op, fault):
    """Injects the fault into the first request with that op."""
    faults = {op: fault}
    return lambda request: faults.pop(request["op"], None)


def once(faults):
    """Injects each of {t: fault} the first time that an update carries that t."""
    return lambda request: faults.pop(request.get("t"), None)
