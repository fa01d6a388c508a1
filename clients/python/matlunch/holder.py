"""A session that follows the object that holds it: into a pickle or a forked child, and away."""
from __future__ import annotations

import contextlib
import os
import weakref
from typing import Any

from .client import Client
from .private import local
from .session import Session
from .wire import Error

_private: weakref.WeakValueDictionary[int, Client] = weakref.WeakValueDictionary()  # by process


class Holder:
    """Without a name, the session is the holder's own: a copy of the holder gets a copy of the
    session, and the session is deleted with it."""

    _client: Client
    _session: Session | None = None
    _snapshot: bytes | None = None  # in a copy, until it is opened
    _loss: str | None = None        # in a copy, why it has no snapshot
    _discard: Any = None

    def open(self, client: Client | None, name: str | None, **settings: Any) -> Session:
        """The same session as before, or the one that the arguments make or resume."""
        place = (os.getpid(), client, name)
        if self._session and self._place == place:
            return self._session
        snapshot = self._session.export() if self._session else self._snapshot
        client = client or _private.get(os.getpid()) or _private.setdefault(os.getpid(), local())
        chosen = f"estimator-{os.urandom(8).hex()}" if name is None else name
        if self._loss and name is None:
            raise Error("not_found", f"this was copied without its session, so it can learn no "
                                     f"more: {self._loss}")
        if snapshot is not None:
            try:
                client.import_(chosen, snapshot).close()
            except Error as error:
                if error.code != "conflict":  # a named session that exists is resumed
                    raise
        session = client.open(chosen, want=[], **settings)
        self._hold(client, session, is_own=name is None)
        self._place: tuple[int, Client | None, str | None] = place
        return session

    def publish(self, name: str) -> None:
        """Puts the session in the place of the one with that name, if any."""
        assert self._session
        self._hold(self._client, self._client.copy(self._session, name, replace=True), is_own=False)
        self._place = (*self._place[:2], name)

    def __getstate__(self) -> dict[str, Any]:
        if not self._session:
            return {"_snapshot": self._snapshot, "_loss": self._loss}
        try:
            with self._client.twin() as twin:
                return {"_snapshot": twin.export(self._session.name)}
        except Error as error:
            return {"_loss": error.message}

    def _hold(self, client: Client, session: Session, is_own: bool) -> None:
        if self._discard:
            self._discard()
        self._client, self._session, self._snapshot, self._loss = client, session, None, None
        self._discard = is_own and weakref.finalize(self, _delete, client, session, os.getpid())


def _delete(client: Client, session: Session, process: int) -> None:
    """The collector may call this in the middle of one of the client's own requests."""
    if os.getpid() == process:
        session.close(wait=False)
        with contextlib.suppress(Error), client.twin() as twin:
            twin.delete(session.name)
