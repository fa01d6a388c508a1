"""Fits a file to a session, old or new. The file is looked over before a session is made."""
from __future__ import annotations

import math
import os
from argparse import Namespace
from typing import Any

from ... import Client, Error, Reply, Session
from ..reading.table import Table
from ..terminal import Failure, Status, say, some
from .cursor import Cursor
from .job import Job
from .vocabulary import SETTINGS, of_prediction


def given_settings(flags: Namespace) -> dict[str, Any]:
    return {name: getattr(flags, name) for name, *_ in SETTINGS if getattr(flags, name) is not None}


def find_session(client: Client, flags: Namespace) -> Reply | None:
    """The stats of the session that the flags name, if it exists."""
    try:
        if flags.session is None:
            client.ping()
            return None
        return client.stats(flags.session)
    except Error as error:
        if error.code != "not_found" or flags.score_only:
            raise
        if flags.learner is None:
            raise Error("not_found", f"{error.message}; pass --learner to make it") from None
        return None


def is_square(job: Job, table: Table) -> bool:
    """Whether a row is a matrix."""
    member = job.flags.member
    return job.config["space"] != "classical" and bool(
        member != "x" if member else table.holds_matrices())


def dimension(job: Job, table: Table) -> int:
    width = len(table.used)
    if not is_square(job, table):
        return width
    if math.isqrt(width) ** 2 != width:
        raise table.file.failure(f"{width} columns make no square matrix")
    return math.isqrt(width)


def require_labels(job: Job, table: Table, takes: list[str]) -> None:
    if "y" in takes and not table.target and not job.flags.score_only:
        raise Failure(Status.USAGE, f"{job.config['learner']} needs the outcome of each row; name "
                                    "its column with --target")


def match_columns(job: Job, table: Table) -> None:
    ours = None if is_square(job, table) else table.features()
    if ours and (theirs := job.config.get("features")):
        unknown, missing = sorted(set(ours) - set(theirs)), sorted(set(theirs) - set(ours))
        faults = [f"lacks the session's {some(missing)}"] * bool(missing)
        faults += [f"has {some(unknown)}, which the session does not"] * bool(unknown)
        if faults:
            raise Failure(Status.CONFLICT, f"{table.file.name} {' and '.join(faults)}"
                                           f"{job.mismatch_advice(unknown, missing)}")
        table.arrange(theirs)
    if job.config["n"] != (n := dimension(job, table)):
        raise Failure(Status.CONFLICT, f"session {job.flags.session} has n = {job.config['n']} and "
                      f"the file gives {n}; choose columns with --columns or --ignore")


def open_table(job: Job, stats: Reply | None, cursor: Cursor | None) -> Table:
    table = Table(job.flags, job.needs()._replace(
        known=job.config.get("features") or [] if stats else None,
        whole_lines_after=(cursor or Cursor()).line if job.flags.resume else None))
    if stats:
        require_labels(job, table, stats["takes"])  # or the target would be a column too many
        match_columns(job, table)
    table.look_over()
    return table


def open_session(client: Client, job: Job, table: Table, exists: bool) -> Session:
    flags, n = job.flags, dimension(job, table)
    settings = given_settings(flags)
    features = None if exists or is_square(job, table) else table.features()
    settings["features" if features else "n"] = features or n
    if flags.standardize and not exists:
        from .standardize import scale_for
        settings["scale"] = scale_for(table, flags.outliers)
    elif flags.standardize and not job.config.get("scale"):
        raise Failure(Status.CONFLICT, f"session {flags.session} was made without --standardize, "
                                       "and its units cannot change; make a new session")
    name = f"{flags.learner}-{os.urandom(4).hex()}" if flags.session is None else flags.session
    try:
        return client.open(name, **settings, shared=flags.shared, want=[] if exists else flags.want)
    except Error as error:
        if error.code == "too_large" and table.unit == "row":
            error.message += f"; if the array's {n:,} columns are its trials, save its transpose"
        raise


def begin(job: Job, session: Session, table: Table) -> None:
    """Refuses now what would otherwise fail at the first row, or only in the summary."""
    flags = job.flags
    names = ([f"#{index + 1}" for index in range(session.config["n"])] if is_square(job, table) else
             [table.label(column) for column in table.used])
    job.begin(session, table, session.config.get("features") or names)
    require_labels(job, table, session.takes)
    if table.target and "y" not in session.takes:
        advice = "use --ignore, not --target" if flags.target else (
            f"leave them out with {table.ignoring(table.target)}")
        raise Failure(Status.USAGE, f"{job.config['learner']} takes no labels; {advice}")
    if not session.created and (want := of_prediction(flags.want)):
        session.predict(want)
    if flags.session is None and not flags.local:
        say(f"new session {session.name}")
