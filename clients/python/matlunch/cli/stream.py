"""matlunch stream."""
from __future__ import annotations

import contextlib
import itertools
import json
import math
import os
import shlex
import sys
from argparse import Namespace
from collections import deque
from typing import Any, Iterator

from .. import Client, Error, Reply, Session, Trial
from ..session import predictable
from ..wire import plain
from .files import same_file, writing
from .options import SETTINGS
from .progress import Progress, described
from .results import Results, open_results
from .signals import interrupt, on_stop
from .table import Row, Table, open_source
from .terminal import Failure, Status, print_pairs, say, some, totals

ABOUT_THE_ROW = ("bad_request", "numerical", "too_large")


def check_flags(flags: Namespace) -> None:
    def refuse(message: str) -> Failure:
        return Failure(Status.USAGE, message)

    if flags.session is None and (flags.resume or flags.append or flags.shared or flags.score_only):
        raise refuse("--resume, --append, --shared and --score-only need --session")
    if flags.session is None and flags.learner is None:
        raise refuse("choose a learner, such as --learner kt or --learner pca")
    if flags.json and flags.output == "-":
        raise refuse("--json and --output - would both write to standard output")
    if flags.plot and not flags.plot.lower().endswith((".png", ".svg", ".pdf")):
        raise refuse("the name after --plot must end in .png, .svg or .pdf")
    if predictable(flags.want) != (flags.want or []) and not (flags.json or flags.output):
        say("distance and contributions describe single rows; see them with --output or --json")
    others = [0 if flags.file == "-" else flags.file, flags.token_file, flags.ca_file]
    for path in [path for path in (flags.output, flags.plot) if path]:
        if any(other is not None and same_file(1 if path == "-" else path, other)
               for other in others):
            raise refuse(f"{path} is a file that this command already uses; choose another")
        others.append(path)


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


def match_columns(table: Table, ours: list[str], theirs: list[str]) -> None:
    unknown, missing = sorted(set(ours) - set(theirs)), sorted(set(theirs) - set(ours))
    faults = [f"lacks the session's {some(missing)}"] * bool(missing)
    faults += [f"has {some(unknown)}, which the session does not (see --ignore)"] * bool(unknown)
    if faults:
        raise Failure(Status.CONFLICT, f"{table.source.file.name} {' and '.join(faults)}")
    table.arrange(theirs)


class Run:
    """The file is checked up to its first row before a session is made."""

    def __init__(self, client: Client, flags: Namespace) -> None:
        self._client, self._flags = client, flags
        stats = find_session(client, flags)
        existing = stats["config"] if stats else {}
        settings = {name: getattr(flags, name) for name in SETTINGS
                    if getattr(flags, name) is not None}
        config = {"space": "real", **settings, **existing}
        flags.space = config["space"]
        self._table = table = Table(open_source(flags), flags, flags.space == "complex")
        if stats:  # or a forgotten --target would be reported as a column too many
            self._require_labels(config["learner"], stats["takes"])
        if flags.absent_experts and (config["learner"], flags.space) != ("eg", "classical"):
            raise Failure(Status.USAGE, "--absent-experts needs --learner eg --space classical")
        self._square = flags.space != "classical" and (
            flags.member != "x" if flags.member else table.holds_matrices())
        self._n = math.isqrt(len(table.used)) if self._square else len(table.used)
        if self._square and self._n ** 2 != len(table.used):
            raise table.source.file.failure(f"{len(table.used)} columns make no square matrix")

        features = None if self._square else table.features()
        if existing and features and existing.get("features"):
            match_columns(table, features, existing["features"])
        if existing and existing["n"] != self._n:
            raise Failure(Status.CONFLICT, f"session {flags.session} has n = {existing['n']} and "
                          f"the file gives {self._n}; choose columns with --columns or --ignore")
        self._rows = self._nonempty(table.rows() if existing else table.unnumbered_rows())
        if features and not existing:
            settings["features"] = features
        else:
            settings["n"] = self._n
        name = f"{flags.learner}-{os.urandom(4).hex()}" if flags.session is None else flags.session
        self.session: Session = client.open(name, **settings, shared=flags.shared,
                                            want=[] if existing else flags.want)
        self._unanswered: deque[Row] = deque()
        self._stop_signal = 0
        self._first_t = self.session.t
        self._progress = Progress(table.source.file, sys.stderr.isatty() and not (
            sys.stdout.isatty() and (flags.json or flags.output == "-")))

    def _require_labels(self, learner: str, takes: list[str]) -> None:
        if "y" in takes and not self._table.target and not self._flags.score_only:
            raise Failure(Status.USAGE, f"{learner} needs labels; name their column with --target")

    def _usual_member(self) -> str:
        """The member that carries a row, unless --as names one."""
        takes = self.session.takes
        if self._table.holds_matrices():
            return "matrix" if "matrix" in takes else "loss"
        return "loss" if self._flags.space == "classical" and "loss" in takes else "x"

    def _nonempty(self, rows: Iterator[Row]) -> Iterator[Row]:
        first, table = next(rows, None), self._table
        if first is None:
            raise table.source.file.failure(
                f"none of its {table.incomplete:,} rows is complete; choose columns with --columns "
                f"or --ignore. Most often missing: {table.worst_gaps()}"
                if table.incomplete else "has no rows of data")
        return itertools.chain([first], rows)

    def check_session(self) -> None:
        """Refuses now what would otherwise fail at the first row, or only in the summary."""
        learner, table = self.session.config["learner"], self._table
        self._require_labels(learner, self.session.takes)
        if table.target and "y" not in self.session.takes:
            advice = "use --ignore, not --target" if self._flags.target else (
                f"leave them out with {table.ignoring(table.target)}")
            raise Failure(Status.USAGE, f"{learner} takes no labels; {advice}")
        if not self.session.created and (want := predictable(self._flags.want)):
            self.session.predict(want)

    def find_start(self) -> None:
        flags, t = self._flags, self._first_t
        if flags.session is None:
            say(f"new session {self.session.name}")
        if flags.resume:
            passed = line = 0
            for row in itertools.islice(self._rows, t):
                passed, line = passed + 1, row.line
            if passed < t:
                raise Failure(Status.CONFLICT, f"session {self.session.name} has {t:,} trials and "
                              f"the file only {passed:,} rows; if they are new, pass --append")
            if t:
                say(f"taking the rows up to {self._table.source.where(line)} to be the {t:,} that "
                    "the session has learned")
        elif t and not (flags.append or flags.shared or flags.score_only):
            raise Failure(Status.CONFLICT, f"session {self.session.name} already has {t:,} trials. "
                          "Pass --resume to skip that many rows, --append to learn them all, or "
                          "--score-only to learn none")

    def _trials(self) -> Iterator[Trial]:
        n, member = self._n, self._flags.member or self._usual_member()
        for row in self._rows:
            if self._stop_signal:
                raise InterruptedError
            self._unanswered.append(row)
            values = row.values
            if self._square:
                values = [values[start:start + n] for start in range(0, n * n, n)]
            yield (Trial(values, row.label) if member == "x" else
                   Trial(y=row.label, **{member: values}))

    def _stop_gently(self, number: int, _frame: object) -> None:
        """The first signal waits for the rows in flight, so that --output misses none."""
        self._stop_signal = number
        on_stop(interrupt)

    def send(self, results: Results | None) -> None:
        flags, source = self._flags, self._table.source
        want = flags.want if flags.json else (results and flags.want) or []
        to_json = json.JSONEncoder(separators=(",", ":"), default=plain).encode
        if results and not source.file.live:
            on_stop(self._stop_gently)
        try:
            for reply in self.session.stream(self._trials(), want=want, live=source.file.live,
                                             learn=not flags.score_only):
                row = self._unanswered.popleft()
                self._progress.add(reply)
                if results:
                    results.write(row, reply)
                if flags.json:
                    print(to_json(reply), flush=source.file.live)
        except InterruptedError:
            interrupt(self._stop_signal)
        except Error as error:
            if not is_refusal(error) or not self._unanswered:
                raise
            line = self._unanswered[0].line
            raise Error(error.code, f"{source.file.name}, {source.where(line)}: {error.message}. "
                        f"If this row alone is at fault, pass --drop-lines {line}") from None
        finally:
            on_stop(interrupt)
            self._progress.clear()

    def results(self, file: Any) -> Results | None:
        return Results(file, self._flags, self._table, self.session) if file else None

    def summarise(self) -> None:
        flags, config, table = self._flags, self.session.config, self._table
        pairs: list[tuple[str, Any]] = [
            ("session", self.session.name),
            ("learner", f"{config['learner']}, {config['space']}, n = {config['n']}")]
        if flags.score_only or self._first_t:
            pairs.append(("rows scored" if flags.score_only else "rows learned",
                          self._progress.rows))
        if table.incomplete:
            pairs.append(("rows skipped", f"{table.incomplete:,}, missing {table.worst_gaps()}"))
        if self._progress.lost:
            pairs.append(("replies lost", f"{self._progress.lost:,}; their rows were learned"))
        final = self.session.predict([] if flags.json or flags.output else predictable(flags.want))
        pairs += ([] if flags.score_only else totals(final)) + self._progress.summary(config)
        sys.stdout.flush()
        print_pairs(pairs + described(final, config.get("features")),
                    sys.stderr if flags.json or flags.output == "-" else sys.stdout)

    def after_failure(self, error: BaseException) -> list[str]:
        """Removes a session that this run made in vain, or says how to go on."""
        flags, rows = self._flags, self._progress.rows
        name = shlex.quote(self.session.name)
        if rows and flags.score_only:
            return []
        if not rows:
            in_vain = isinstance(error, Failure) or is_refusal(error)
            if in_vain and self.session.created and not flags.shared:
                with contextlib.suppress(Error):
                    if self.session.refresh() == 0:
                        self._client.delete(self.session.name)
            return []
        learned = (f"{'at least ' * bool(self._unanswered and not is_refusal(error))}{rows:,} "
                   f"{'row was' if rows == 1 else 'rows were'} learned")
        if flags.shared or flags.append:
            return [f"{learned}, from t = {self._first_t:,}; `matlunch stats {name}` "
                    "gives the count now, and --drop-lines leaves out the rows already learned"]
        notes = [f"{learned}; to go on, run this again with --session {name} --resume"]
        if self._table.source.file.live:
            notes.append("if the pipe will bring only new rows, pass --append in place of --resume")
        if self.session.created and isinstance(error, Failure):
            notes.append(f"to start over with other columns, first run: matlunch delete {name}")
        return notes


def is_refusal(error: BaseException) -> bool:
    return isinstance(error, Error) and error.code in ABOUT_THE_ROW


def stream(client: Client, flags: Namespace) -> None:
    check_flags(flags)
    if flags.plot:
        from .plot import draw
    with (writing(flags.plot) if flags.plot else contextlib.nullcontext()) as picture:
        with open_results(flags) as output:
            run = Run(client, flags)
            try:
                run.check_session()
                run.find_start()
                run.send(run.results(output))
            except (Exception, KeyboardInterrupt) as error:
                setattr(error, "__notes__", run.after_failure(error))
                raise
        run.summarise()
        if picture:
            draw(run.session, picture, flags.plot)
