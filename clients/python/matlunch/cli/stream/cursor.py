"""A run's place in its file, kept in the session's `cursor`, and --resume."""
from __future__ import annotations

import re
from typing import Callable, NamedTuple

from ... import Session
from ..reading.table import Table
from ..terminal import Failure, Status, counted, say

# Cursor's members, in brief: one goes with every row, and the daemon's time follows the bytes.
FORM = r"line=(\d+) stream=(\d+),(\d+),(\d+),(\d+)"


class Cursor(NamedTuple):
    line: int = 0     # of the last row learned
    rows: int = 0     # read up to there, skipped outliers among them
    digest: int = 0   # of those rows
    results: int = 0  # the inode of --output's file, which a draft keeps when it is renamed
    t: int = 0        # the session's trials, once that row was learned


def cursor_text(line: int, rows: int, digest: int, results: int) -> Callable[[int], str]:
    """`t` is filled in when the row is sent, since skipping an outlier lowers the count."""
    return f"line={line} stream={rows},{digest},{results},%d".__mod__


def parse_cursor(text: str | None) -> Cursor | None:
    match = text and re.fullmatch(FORM, text)
    return Cursor(*map(int, match.groups())) if match else None


def pass_learned_rows(table: Table, session: Session) -> int:
    """Reads past the rows that the session has learned, and returns their number."""
    def conflict(message: str) -> Failure:
        return Failure(Status.CONFLICT, message)

    name, t, cursor = session.name, session.t, parse_cursor(session.cursor)
    if not t:
        return 0
    if session.cursor and not cursor:
        raise conflict(f"session {name} was last fed by another program or with --key, so its "
                       "place in this file is unknown; if all the rows are new, pass --append")
    wanted = cursor.rows if cursor else t
    rows, line, digest = table.skip(wanted)
    if rows < wanted:
        raise conflict(f"session {name} has learned {counted(wanted, 'row')} of its file, and "
                       f"{table.file.name} has only {rows:,}; if they are new, as after a log is "
                       "rotated, pass --append")
    if not cursor:
        say(f"session {name} has no cursor, so the rows up to {table.where(line)} are taken to be "
            f"the {t:,} that it has learned")
    elif digest != cursor.digest:
        raise conflict(f"up to {table.where(cursor.line)}, {table.file.name} is not what session "
                       f"{name} has learned: the file has changed, or the flags that read it. If "
                       "all its rows are new, as after a log is rotated, pass --append")
    elif t != cursor.t:
        raise conflict(f"session {name} had {counted(cursor.t, 'trial')} after "
                       f"{table.where(line)}, and has {t:,} now, so another client has written to "
                       "it. To add the rest all the same, pass --append, and leave out the rows up "
                       "to there with --drop-lines")
    return rows
