"""The file of results that an earlier run began, and whether this run may add to it."""
from __future__ import annotations

import contextlib
import csv
import os
from argparse import Namespace

from ... import Session
from ..files import drafts_of, inherited
from ..terminal import Failure, Status, counted, say
from .cursor import Cursor


class EarlierResults:
    def __init__(self, path: str, cursor: Cursor | None) -> None:
        self.path, self._cursor = path, cursor
        with open(path, encoding="utf-8", errors="replace", newline="") as file:
            self._first_line = file.readline(1 << 30)

    def has_field(self, field: str) -> bool:
        return f",{field}." in self._first_line

    def opening(self, header: str) -> str:
        """What must be written before this run's first row."""
        expected = header.encode(errors="backslashreplace")
        with open(self.path, "rb") as file:
            if file.read(len(expected)) != expected:
                raise Failure(Status.FILE, f"{self.path} has other columns than this run's "
                              "results, which would be added to it; choose another --output")
            file.seek(-1, os.SEEK_END)
            return "" if file.read(1) == b"\n" else "\n"

    def check_resumed(self, session: Session) -> None:
        """They are the session's if its cursor names the file, or if they end on its totals."""
        row, cursor, t = self._last_row(), self._cursor, session.t
        last = int(row.get("t", 0))
        is_named = cursor and cursor.results == os.stat(self.path).st_ino
        total = str(session.predict([]).total_loss)
        if last and not (last <= t if is_named else last == t and (
                row.get("total_loss") or total) == total):
            raise Failure(Status.CONFLICT, f"{self.path} has another run's results, up to trial "
                          f"{last:,}, and session {session.name} has {counted(t, 'trial')}; choose "
                          "another --output")
        if last < t:
            say(f"{self.path} lacks the results of trials {last + 1:,} to {t:,}")

    def _last_row(self) -> dict[str, str]:
        last: list[str] = []
        header: list[str] = []
        with open(self.path, encoding="utf-8", errors="replace", newline="") as file:
            rows = csv.reader(file)
            with contextlib.suppress(csv.Error):  # a killed run may have left a quote open
                header = next(rows)
                column = header.index("t")
                for row in rows:
                    if len(row) == len(header) and row[column].isdecimal():
                        last = row
        return dict(zip(header, last))


def find_earlier(flags: Namespace, cursor: Cursor | None) -> EarlierResults | None:
    """The draft that the session's last run left, or else --output itself."""
    path = flags.output
    if not (flags.resume or flags.append or flags.shared) or inherited(path) is not None:
        return None
    drafts = [draft for draft in drafts_of(path)
              if cursor and os.stat(draft).st_ino == cursor.results]
    path = drafts[0] if drafts else path
    return EarlierResults(path, cursor) if os.path.isfile(path) and os.path.getsize(path) else None
