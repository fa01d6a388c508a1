"""What `matlunch stream` asks of a kind of learner. choose_job in run.py picks one."""
from __future__ import annotations

import abc
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from ... import Session
from ..reading.table import Needs, Table
from ..terminal import Pairs
from .player import Answer, Player, TrialPlayer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TOTALS = ["total_loss", "best_loss", "regret", "bound"]


class Job(abc.ABC):
    """`config` is the session's, or as much of a new one's as the flags give."""

    session: Session
    table: Table
    names: list[str]  # of the features, as the user knows them

    def __init__(self, flags: Namespace, config: dict[str, Any]) -> None:
        self.flags, self.config = flags, config

    @abc.abstractmethod
    def needs(self) -> Needs:
        """The rows that it can take."""

    def mismatch_advice(self, unknown: list[str], missing: list[str]) -> str:
        """For a file whose columns are not the session's features."""
        return ("; leave a column out with --ignore" * bool(unknown)
                + "; to do without one of its features, make a new session" * bool(missing))

    def begin(self, session: Session, table: Table, names: list[str]) -> None:
        self.session, self.table, self.names, self.config = session, table, names, session.config

    def player(self) -> Player:
        return TrialPlayer(self.flags, self.session, self.table)

    @abc.abstractmethod
    def members(self) -> list[str]:
        """Those of a reply that --output always has."""

    def usual_fields(self) -> list[str]:
        """Those that --output has when there is no --want."""
        return []

    def plotted_fields(self) -> list[str]:
        """Those that `note` needs for --plot."""
        return []

    @abc.abstractmethod
    def note(self, answer: Answer) -> str | None:
        """Takes in a reply. Returns any news for someone who watches a pipe."""

    @abc.abstractmethod
    def status(self, answer: Answer) -> str:
        """The end of the line of progress."""

    @abc.abstractmethod
    def summary(self) -> Pairs:
        ...

    @abc.abstractmethod
    def draw(self, figure: Figure) -> None:
        ...

    def finish(self) -> None:
        """Raises Failure if the exit status is to tell something."""

    def account(self, error: BaseException) -> Pairs:
        """What a run that failed had found, and no later run will tell."""
        return []

    def moment(self, answer: Answer) -> str:
        """A row's time as the file writes it, or else its line."""
        return self.table.time(answer.cells[0]) or self.table.where(answer.lines[0])
