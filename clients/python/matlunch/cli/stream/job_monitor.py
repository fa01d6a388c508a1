"""The learner `monitor`: from a file to its alarms."""
from __future__ import annotations

import math
import shlex
from argparse import Namespace
from collections import Counter
from typing import TYPE_CHECKING, Any

from ..reading.table import Needs
from ..terminal import Failure, Pairs, Status, counted
from .job import Job
from .player import Answer
from .trace import Trace

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LISTED = 100  # episodes in the summary, as in `stats`


class Episode:
    """A stretch of rows in alarm, from the time of its first row to that of its last."""

    def __init__(self, number: int, start: str) -> None:
        self.number, self.start, self.end = number, start, start
        self.rows, self.peak = 0, -math.inf
        self.suspects = ""  # at the peak, as in `stats`

    def add(self, moment: str, surprise: float, suspects: list[str]) -> None:
        self.end, self.rows = moment, self.rows + 1
        if surprise > self.peak:
            self.peak, self.suspects = surprise, f"suspects {', '.join(suspects) or 'none'}"

    def details(self) -> str:
        return f"{counted(self.rows, 'row')}, peak {self.peak:.3g}, {self.suspects}"


class MonitorJob(Job):
    def __init__(self, flags: Namespace, config: dict[str, Any]) -> None:
        super().__init__(flags, config)
        if flags.score_only:
            raise Failure(Status.USAGE, "a monitor judges each row by those before it, so it must "
                          "learn them. To leave this one as it is, run `matlunch copy "
                          f"{shlex.quote(flags.session)} trial`, and pass --session trial --append")
        self._states: Counter[str] = Counter()
        self._state = ""
        self._episodes: list[Episode] = []  # the longest ones, and the latest
        self._alarms = 0
        self._trace = Trace()

    def needs(self) -> Needs:
        return Needs(fewest_columns=1, gaps=True, all_gaps=True, in_order=True)

    def members(self) -> list[str]:
        return ["loss", "state", "surprise", "threshold", "suspects"]

    def note(self, answer: Answer) -> str | None:
        reply = answer.reply
        if "state" not in reply:  # it was lost
            return None
        before, self._state = self._state, reply["state"]
        self._states[self._state] += 1
        if self.flags.plot:
            levels = [math.nan if reply[name] is None else reply[name]
                      for name in ("surprise", "threshold")]
            self._trace.add(self.moment(answer), levels,
                            -math.inf if self._state == "learning" else levels[0] - levels[1])
        if self._state == "alarm":
            return self._in_alarm(answer, is_new=before != "alarm")
        if before == "alarm":
            return f"{self.moment(answer)}  alarm ends: {self._episodes[-1].details()}"
        if (before, self._state) == ("learning", "normal"):
            return f"{self.moment(answer)}  the baseline is learned"
        return None

    def status(self, answer: Answer) -> str:
        return f"{self._state}, {counted(self._alarms, 'alarm')}"

    def summary(self) -> Pairs:
        states = self._states
        pairs: Pairs = [("trials", self.session.t)]
        if not states:
            return pairs + [("state", self.session.stats()["state"])]
        pairs.append(("rows", f"{states['learning']:,} baseline, {states['normal']:,} normal, "
                              f"{states['alarm']:,} in alarm"))
        if self._state == "learning":
            return pairs + [("state", "learning; it judges nothing until it has its --baseline of "
                                      + counted(self.config["baseline"], "row"))]
        return pairs + [("state", self._state), *self._listed_alarms()]

    def account(self, error: BaseException) -> Pairs:
        """The alarms outrank a bad row, at which the next run will stop again."""
        if self.flags.fail_on_alarm and self._alarms and isinstance(error, Failure):
            error.status = Status.ALARM
        return self._listed_alarms() if self._alarms else []

    def draw(self, figure: Figure) -> None:
        from .plot import draw_surprise
        draw_surprise(figure, self._trace)

    def finish(self) -> None:
        if self.flags.fail_on_alarm and self._alarms:
            raise Failure(Status.ALARM, f"{self.table.file.name} raised "
                                        f"{counted(self._alarms, 'alarm')}")

    def _listed_alarms(self) -> Pairs:
        unlisted = self._alarms > len(self._episodes)
        pairs: Pairs = [("alarms", f"{self._alarms:,}" + "; the longest follow" * unlisted)]
        for episode in self._episodes:
            goes_on = self._state == "alarm" and episode is self._episodes[-1]
            pairs.append((f"alarm {episode.number}", f"{episode.start} to {episode.end}"
                          f"{' and on' * goes_on}: {episode.details()}"))
        return pairs

    def _in_alarm(self, answer: Answer, is_new: bool) -> str | None:
        reply, moment = answer.reply, self.moment(answer)
        if is_new:
            if len(self._episodes) == LISTED:
                self._episodes.remove(min(self._episodes, key=lambda episode: episode.rows))
            self._alarms += 1
            self._episodes.append(Episode(self._alarms, moment))
        episode = self._episodes[-1]
        episode.add(moment, reply["surprise"], [self.names[each] if isinstance(each, int) else each
                                                for each in reply["suspects"]])
        return f"{moment}  alarm starts: {episode.suspects}" if is_new else None
