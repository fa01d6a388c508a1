"""matlunch stream: sends a file's rows, writes their results, and sums up."""
from __future__ import annotations

import contextlib
import os
import shlex
import sys
from argparse import Namespace
from typing import TYPE_CHECKING, Any, BinaryIO, Callable

from ... import Client, Error, Session
from .. import signals
from ..files import writing
from ..terminal import Failure, Pairs, Status, counted, print_pairs, printable
from . import opening
from .cursor import Cursor, parse_cursor
from .flags import flag, is_given, takes_stdout
from .job import Job
from .job_plain import PlainJob
from .line_writer import LineWriter
from .player import Answer, Lines, is_refusal
from .progress import Progress

if TYPE_CHECKING:
    from .earlier_results import EarlierResults

OWN_FLAGS = {"plain": ["absent_experts", "standardize", "batch"], "monitor": ["fail_on_alarm"],
             "blend": ["absent_experts", "delay", "key"]}


def choose_job(flags: Namespace, config: dict[str, Any]) -> Job:
    learner = config["learner"]
    for name in (name for names in OWN_FLAGS.values() for name in names):
        if is_given(flags, name) and name not in OWN_FLAGS.get(learner, OWN_FLAGS["plain"]):
            raise Failure(Status.USAGE, f"{flag(name)} is not for {learner}")
    if learner == "monitor":
        from .job_monitor import MonitorJob
        return MonitorJob(flags, config)
    if learner == "blend":
        from .job_blend import BlendJob
        return BlendJob(flags, config)
    return PlainJob(flags, config)


class Run:
    """Carries the replies to the job and to the results, and accounts for every row learned."""

    def __init__(self, job: Job, output: BinaryIO | None, earlier: EarlierResults | None,
                 cursor: Cursor | None) -> None:
        self._job, self._flags = job, job.flags
        flags, is_live = job.flags, job.table.file.live
        self._player = job.player()
        self._first_t = job.session.t
        self._report = sys.stderr if takes_stdout(flags) else sys.stdout
        self.progress = Progress(job, sys.stderr.isatty() and not (
            sys.stdout.isatty() and takes_stdout(flags)))
        self._news = LineWriter(self._report.fileno(), "the report", is_eager=True)
        self._results: list[tuple[LineWriter, Callable[[Answer], Lines]]] = []
        self._inode = os.fstat(output.fileno()).st_ino if output else (cursor or Cursor()).results

        want = self._written_fields(earlier)
        self._want = list(dict.fromkeys([
            *(want if flags.json or output else []),
            *job.config["want"] * (flags.json and flags.want is None and not flags.score_only),
            *["losses"] * bool(output and flags.batch > 1),
            *(job.plotted_fields() if flags.plot else [])]))
        if flags.json:
            from .results import json_lines
            self._results.append((LineWriter(1, "standard output", is_live), json_lines))
        if output:
            from .results import CsvResults
            results = CsvResults(job, want, output.isatty())
            self._header = earlier.opening(results.header) if earlier else results.header
            if earlier and flags.resume:
                earlier.check_resumed(job.session)
            name = "standard output" if flags.output == "-" else flags.output
            self._csv = LineWriter(output.fileno(), name, is_live)
            self._results.append((self._csv, lambda answer: self._headed(results.lines(answer))))

    def _written_fields(self, earlier: EarlierResults | None) -> list[str]:
        flags = self._flags
        if flags.want is None:
            return [field for field in self._job.usual_fields()
                    if flags.output and (not earlier or earlier.has_field(field))]
        return [*flags.want, *["blame"] * bool(flags.output and "contributions" in flags.want)]

    def _headed(self, lines: Lines) -> Lines:
        """The header waits for the first row, so that a run that learns none leaves no file."""
        if self._header:
            yield self._header, 0
            self._header = ""
        yield from lines

    def send(self) -> None:
        """A signal or a failed write ends the sending, but every reply is still taken in."""
        writers = [self._news, *(writer for writer, _ in self._results)]
        with signals.deferred(self._player.stop):
            try:
                for answer in self._player.answers(self._want, self._inode):
                    self._take(answer)
                if self._flags.output and not self._player.is_stopping:
                    self._csv.add(self._header, 0)
            finally:
                self.progress.clear()
                for writer in writers:
                    writer.flush()
        for writer in writers:
            if writer.failure:
                raise writer.failure

    def _take(self, answer: Answer) -> None:
        news = self._job.note(answer)
        self.progress.add(answer)
        for writer, lines in self._results:
            for text, line in lines(answer):
                writer.add(text, line)
            if writer.failure:
                self._player.stop()
        if news and self._job.table.file.live:
            self.progress.clear()
            self._news.add(printable(news) + "\n", 0)
            if self._news.failure:
                self._player.stop()

    def summarise(self) -> None:
        flags, job, progress = self._flags, self._job, self.progress
        space = f" {job.config['space']}," * isinstance(job, PlainJob)
        pairs: Pairs = [("session", job.session.name)] * (not flags.local)
        pairs += [("learner", f"{job.config['learner']},{space} n = {job.config['n']}"),
                  *job.table.summary()]
        if flags.score_only:
            pairs.append(("rows scored", progress.rows))
        elif self._first_t:
            pairs.append(("rows learned", progress.rows if flags.shared else
                          job.session.t - self._first_t))
        if progress.lost:
            pairs.append(("replies lost", f"{progress.lost:,}; their rows were learned"))
        pairs += [("rate", progress.rate())] * bool(progress.rows)
        print_pairs(pairs + job.summary() + self._player.summary(), self._report)
        self._report.flush()

    def account(self, error: BaseException) -> list[str]:
        """Says what was learned before a failure, which results are missing, and how to go on."""
        flags, progress, where = self._flags, self.progress, self._job.table.where
        notes = [f"{writer.name} lacks the results from {where(writer.first_missing)} to "
                 f"{where(progress.line)}" for writer, _ in self._results if writer.first_missing]
        notes += [f"{label}: {text}" for label, text in self._job.account(error)]
        if flags.score_only or flags.local or not progress.rows:
            return notes
        notes.append(f"{counted(progress.rows, 'row')} {'was' if progress.rows == 1 else 'were'} "
                     f"{'forecast or ' * bool(flags.key)}learned, up to {where(progress.line)}")
        if is_in_doubt(error):
            notes[-1] += ("; some after it may have been learned, without their results. "
                          f"`matlunch stats {shlex.quote(self._job.session.name)}` counts them")
        notes += [f"{label}: {text}" for label, text in self._player.summary()]
        if self._job.session.created and not flags.delay and "--ignore" in str(error):
            notes.append("to start over with other columns, first run: matlunch delete "
                         + shlex.quote(self._job.session.name))
        return notes + self._player.how_to_go_on(progress.line)


def is_in_doubt(error: BaseException) -> bool:
    if isinstance(error, signals.Stopped):
        return not error.is_orderly
    return isinstance(error, Error) and error.code in ("connection", "storage")


def remove_if_unused(client: Client, session: Session, flags: Namespace) -> None:
    """A session that this run made in vain would stand in the way of the corrected command."""
    if session.created and not flags.shared:
        with contextlib.suppress(Error):
            if session.refresh() == 0:
                client.delete(session.name)


def stream(client: Client, flags: Namespace) -> None:
    if flags.plot:
        from . import plot  # now, in case matplotlib is missing
    stats = opening.find_session(client, flags)
    cursor = parse_cursor(stats["cursor"]) if stats else None
    job = choose_job(flags, {"space": "real", **opening.given_settings(flags),
                             **(stats["config"] if stats else {})})
    table = opening.open_table(job, stats, cursor)
    earlier = None
    if flags.output:
        from .earlier_results import find_earlier
        earlier = find_earlier(flags, cursor)
    with contextlib.ExitStack() as plotting:
        picture = plotting.enter_context(writing(flags.plot)) if flags.plot else None

        def report(run: Run) -> None:
            try:
                run.summarise()
            finally:  # the terminal may have closed
                if picture:
                    plot.save(job.draw, job.session, picture, flags.plot)
                plotting.close()

        with (writing(flags.output, keep_partial=True, begun=earlier.path if earlier else None)
              if flags.output else contextlib.nullcontext()) as output:
            session, run = opening.open_session(client, job, table, bool(stats)), None
            try:
                opening.begin(job, session, table)
                run = Run(job, output, earlier, cursor)
                run.send()
            except (Exception, KeyboardInterrupt) as error:
                setattr(error, "__notes__", run.account(error) if run else [])
                if not (run and run.progress.rows):
                    if isinstance(error, Failure) or is_refusal(error):
                        remove_if_unused(client, session, flags)
                elif table.file.live and isinstance(error, signals.Stopped) and error.is_orderly:
                    with contextlib.suppress(Error, OSError):  # the daemon may be stopping too
                        report(run)  # since a pipe may have no other end
                raise
        report(run)
    job.finish()
