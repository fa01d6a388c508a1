"""The way to a daemon, and the operations on whole sessions."""
from __future__ import annotations

import os
import weakref
from typing import TYPE_CHECKING, Any, Iterable, Iterator

from .connection import Endpoint
from .layout import Layout, is_labelled
from .link import Kind, Link
from .session import Session, Want, fields, snapshot_bytes
from .wire import Error, Reply, Request, encode

if TYPE_CHECKING:
    import ssl

    Path = str | os.PathLike[str]


def _address(host: str | None, port: int | None, socket: Path | None) -> tuple[str, int] | str:
    if socket is not None:
        if host is not None or port is not None:
            raise Error("bad_request", "give a socket or a host and port, not both")
        return os.fspath(socket)
    if not isinstance(host, str | None):
        raise Error("bad_request", f"the host is {host!r}; give a name, or write port={host!r}")
    if host is None and port is None and os.environ.get("MATLUNCH_SOCKET"):
        return os.environ["MATLUNCH_SOCKET"]
    number = str(os.environ.get("MATLUNCH_PORT") or 7070) if port is None else str(port)
    if not (number.isdecimal() and 0 < int(number) < 65536):
        raise Error("bad_request", f"the port is {number}; it must be from 1 to 65535")
    return host or os.environ.get("MATLUNCH_HOST") or "127.0.0.1", int(number)


def _read_token(path: Path) -> str:
    try:
        with open(path, encoding="utf-8-sig") as file:
            return file.read().strip()
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise Error("unauthorized", f"cannot read the token file {path}: {cause}") from None


def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    import ssl

    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise Error("connection", f"cannot load the certificates in {ca_file}: {error}") from None


class Client:
    """The way to a daemon. It connects when first used; `with` closes it and its sessions.

    host, port    default: $MATLUNCH_HOST or 127.0.0.1, and $MATLUNCH_PORT or 7070
    socket        the path of a Unix socket, in their place; default: $MATLUNCH_SOCKET
    token         or token_file; default: $MATLUNCH_TOKEN
    tls           speak TLS to a proxy in front of the daemon, and verify its certificate and name
    ca_file       trust these certificates rather than the system's; implies tls
    timeout       seconds of silence after which a connection counts as lost
    retry         seconds for which an open Session keeps trying through a lost connection,
                  "storage" or "overloaded". The client's own methods fail at once.

    Use a client from one thread at a time. Each Session may have a thread of its own.
    """

    def __init__(self, host: str | None = None, port: int | None = None, *,
                 socket: Path | None = None, token: str | None = None,
                 token_file: Path | None = None, tls: bool = False, ca_file: Path | None = None,
                 timeout: float = 300.0, retry: float = 30.0) -> None:
        address = _address(host, port, socket)
        tls = tls or ca_file is not None
        if tls and isinstance(address, str):
            raise Error("bad_request", "TLS needs a host and port, not a Unix socket")
        if not (0 < timeout <= 1e6 and retry >= 0):
            raise Error("bad_request", "timeout must be in (0, 1e6] seconds, and retry at least 0")
        if token is None and token_file is not None:
            token = _read_token(token_file)
        elif token is None:
            token = os.environ.get("MATLUNCH_TOKEN", "").strip() or None
        self._place = (address, token_file, tls, ca_file, timeout, retry)
        context = _tls_context(ca_file) if tls else None
        self._reach(Endpoint(address, token, context, timeout), retry)

    def _reach(self, endpoint: Endpoint, retry: float) -> None:
        self._endpoint, self._retry = endpoint, retry
        self._link = Link(endpoint)
        self._sessions: weakref.WeakSet[Session] = weakref.WeakSet()

    def __repr__(self) -> str:
        return f"<Client of {self._endpoint}>"

    def __deepcopy__(self, memo: object) -> Client:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle has no token: its reader gets one from token_file or $MATLUNCH_TOKEN."""
        return _client_of, self._place

    def twin(self) -> Client:
        """Another client of the same daemon, such as for another thread."""
        twin = object.__new__(Client)
        twin._place = self._place
        twin._reach(self._endpoint, self._retry)
        return twin

    def __enter__(self) -> Client:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close(wait=not isinstance(error, KeyboardInterrupt))

    def close(self, wait: bool = True) -> None:
        """Releases every connection, after waiting for trials in flight."""
        self._link.close()
        for session in list(self._sessions):
            session.close(wait)

    def open(self, name: str, learner: str | None = None, *, n: int | None = None,
             features: Iterable[Any] | None = None, space: str | None = None,
             k: int | None = None, eta: float | None = None, horizon: int | None = None,
             budget: float | None = None, half_life: float | None = None,
             center: bool | None = None, scale: Any = None, baseline: int | None = None,
             false_alarms: float | None = None, adapt: bool | None = None,
             quantile: float | None = None, seed: int | None = None, want: Want = None,
             shared: bool = False) -> Session:
        """Makes the session `name`, or resumes it if the settings given agree with it.

        learner     laplace, kt, last-step-minimax, shtarkov: estimate a density matrix
                    hedge, ftl, minimax, fpl, fpl-fixed, sketch: find the direction of least loss
                    pca: track k principal components
                    eg, winnow: regress, classify
                    monitor: watch sensors, and raise alarms
                    blend: combine forecasts
                    Without one, the session must exist.
        n           the dimension; or
        features    a name for each coordinate, such as a DataFrame's columns
        space       "real" (the default), "complex" or "classical"
        k           the number of components
        eta, horizon, budget
                    fix the learning rate, which otherwise tunes itself
        half_life   forget: a trial this old counts half
        center      subtract the running mean (the default for pca)
        scale       each coordinate's unit, by position or by name, such as frame.std()
        baseline, false_alarms, adapt
                    a monitor's rows to learn from before it judges, the share of healthy rows that
                    may raise an alarm, and whether it follows slow drift
        quantile    what a blend forecasts, between 0 and 1, in place of the mean
        seed        decides the learner's random draws
        want        the fields that a new session's replies have by default
        shared      other clients write to the session too. Trials then go unnumbered, so a lost
                    connection raises Error where it would have resumed.
        """
        names, layout = fields(features), None
        if is_labelled(scale):
            layout = self._layout_for(name, names, len(scale))
            scale = layout.arranged("scale", scale)
        return self._start(name, shared, Kind.REPEATABLE, layout, encode(
            "open", session=name, learner=learner, n=n, features=names, space=space, k=k, eta=eta,
            horizon=horizon, budget=budget, half_life=half_life, center=center, scale=scale,
            baseline=baseline, false_alarms=false_alarms, adapt=adapt, quantile=quantile,
            seed=seed, want=fields(want), binary=True))

    def import_(self, name: str, snapshot: bytes, *, replace: bool = False,
                shared: bool = False) -> Session:
        """Makes the session `name` from what `export` returned.

        The name must be unused, unless `replace` is given. Then the session is swapped in one
        step: clients that score with it go on, and one that writes to it gets "conflict".
        """
        request = encode("import", snapshot_bytes(snapshot), session=name, replace=replace or None)
        return self._start(name, shared, Kind.ONCE, None, request)

    def copy(self, source: str | Session, target: str, replace: bool = False) -> Session:
        """Imports, as `target`, a session of this daemon by name or a Session of any daemon."""
        snapshot = source.export() if isinstance(source, Session) else self.export(source)
        return self.import_(target, snapshot, replace=replace)

    def export(self, name: str) -> bytes:
        """Returns a snapshot of the session, which any daemon can import."""
        return bytes(self._link.call(encode("export", session=name))["attachment"])

    def delete(self, name: str) -> None:
        """Removes the session and all that it has learned."""
        self._link.call(encode("delete", session=name), Kind.ONCE)

    def stats(self, name: str) -> Reply:
        """As Session.stats."""
        return self._link.call(encode("stats", session=name))

    def sessions(self) -> Iterator[dict[str, Any]]:
        """Yields the `session` (name), `learner`, `n` and `t` of every session, by name, and a
        monitor's `state`."""
        after = None
        while True:
            page = self._link.call(encode("list", after=after))
            yield from page["sessions"]
            if (after := page["next"]) is None:
                return

    def ping(self) -> Reply:
        """Returns the daemon's `version` and `protocol`."""
        return self._link.call(encode("ping"))

    def _layout_for(self, name: str, features: list[str] | None, n: int) -> Layout:
        """The order of the features given, or else of those that the session already has."""
        if features is not None:
            return Layout(name, {"n": len(features), "features": features})
        try:
            return Layout(name, self.stats(name)["config"])
        except Error as error:
            if error.code != "not_found":
                raise
        return Layout(name, {"n": n})

    def _start(self, name: str, shared: bool, kind: Kind, layout: Layout | None,
               request: Request) -> Session:
        link = Link(self._endpoint, name)
        try:
            session = Session(link, link.call(request, kind), shared, layout)
        except BaseException:
            link.close()
            raise
        link.patience = self._retry
        self._sessions.add(session)
        return session


def _client_of(address: tuple[str, int] | str, token_file: Path | None, tls: bool,
               ca_file: Path | None, timeout: float, retry: float) -> Client:
    host, port, path = (None, None, address) if isinstance(address, str) else (*address, None)
    return Client(host, port, socket=path, token_file=token_file, tls=tls, ca_file=ca_file,
                  timeout=timeout, retry=retry)
