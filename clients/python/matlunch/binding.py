"""What a client knows of a session, which may be made anew, replaced or amended under it."""
from __future__ import annotations

from typing import Any

from .layout import Layout
from .link import Kind, Link
from .wire import Reply, Request, encode


class Binding:
    """Every request names an `instance` of the session, and the daemon refuses any other.

    A numbered write names the one that the caller has accepted, so it fails until the caller
    accepts another. Any other request names the latest known, and can follow the session to its
    next instance and be made again.
    """

    instance: str
    _head_key: object  # the kind and the fields that _head was made for

    def __init__(self, link: Link, opened: Reply, layout: Layout | None) -> None:
        """`layout` has the labels that the session was opened with, if any."""
        self.link = link
        self.name: str = opened["session"]
        self.layout = layout or Layout(self.name, opened["config"])
        self._describe(opened)
        self._accepted = self.instance
        link.t = opened.t

    def request(self, op: str, kind: Kind = Kind.REPEATABLE, snapshot: bytes | None = None,
                **members: Any) -> Request:
        instance = self._accepted if kind is Kind.COUNTED else self.instance
        return encode(op, snapshot, session=self.name, instance=instance, **members)

    def trial_head(self, kind: Kind, want: list[str] | None) -> bytes:
        """How every score, or every update, begins."""
        if (kind, want) != self._head_key:
            op = "score" if kind is Kind.REPEATABLE else "update"
            binary = None if want == [] else True  # with no arrays, it is only more to parse
            self._head = self.request(op, kind, want=want, binary=binary).head
            self._head_key = kind, want
        return self._head

    def follow(self) -> bool:
        """Takes up the session's present instance. False if that is the one already known."""
        opened = self.reopen()
        is_new: bool = opened["instance"] != self.instance
        if is_new:
            self._describe(opened)
            self.link.t = opened.t
        return is_new

    def accept(self, opened: Reply) -> None:
        """Goes on from the session as that reply describes it."""
        self._describe(opened)
        self.link.accept(opened.t, self.instance == self._accepted)
        self._accepted, self.layout.usual = self.instance, self.layout.names

    def reopen(self) -> Reply:
        return self.link.call(encode("open", session=self.name, want=[]))

    def _describe(self, opened: Reply) -> None:
        self.config: dict[str, Any] = opened["config"]
        self.takes: list[str] = opened["takes"]
        self.instance = opened["instance"]
        self.cursor: str | None = opened["cursor"]
        self._head_key = None
        layout = Layout(self.name, self.config)
        layout.succeed(self.layout)
        self.layout = layout
