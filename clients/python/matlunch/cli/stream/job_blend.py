"""The learner `blend`: from a file of forecasts to one forecast."""
from __future__ import annotations

import math
import shlex
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from ... import Reply
from ..reading.table import Needs
from ..terminal import Pairs, counted, show, some
from .job import TOTALS, Job
from .player import Answer, Player
from .trace import Trace

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def against(ours: float, theirs: float) -> str:
    if not theirs or math.isclose(ours, theirs, rel_tol=5e-4):
        return "the blend's is higher" if ours > theirs * 1.001 else "the blend's is the same"
    return f"the blend's is {abs(ours / theirs - 1):.1%} {'lower' if ours < theirs else 'higher'}"


class BlendJob(Job):
    def __init__(self, flags: Namespace, config: dict[str, Any]) -> None:
        super().__init__(flags, config)
        self._losses, self._loss_sum = 0, 0.0
        self._ignored = 0
        self._forecast = ""
        self._trace = Trace()

    def needs(self) -> Needs:
        flags = self.flags
        return Needs(fewest_columns=1, gaps=True, key=flags.key, in_order=not flags.score_only,
                     open_target=bool(flags.key or flags.score_only))

    def mismatch_advice(self, unknown: list[str], missing: list[str]) -> str:
        words = ["matlunch", "amend", self.flags.session]
        for flag, experts in ("--add", unknown), ("--retire", missing):
            words += [flag, ",".join(experts)] * bool(experts)
        return (f"{super().mismatch_advice(unknown, [])}; if the models have changed, run: "
                f"{shlex.join(words)}")

    def player(self) -> Player:
        if not (self.flags.key or self.flags.delay):
            return super().player()
        from .late_outcomes import DelayedPlayer, KeyedPlayer
        late = KeyedPlayer if self.flags.key else DelayedPlayer
        return late(self.flags, self.session, self.table)

    def members(self) -> list[str]:
        return ["loss", "forecast", *([] if self.flags.score_only else TOTALS), "ignored"]

    def plotted_fields(self) -> list[str]:
        return ["weights"]

    def note(self, answer: Answer) -> None:
        reply = answer.reply
        if reply.loss is not None:
            self._losses += 1
            self._loss_sum += reply.loss
        self._ignored += len(reply.get("ignored") or ())
        if self.flags.score_only:
            self._forecast = f"{self.moment(answer)}: {show(reply.forecast)}"
        if self.flags.plot and reply.weights is not None:
            self._trace.add(self.moment(answer), reply.weights.tolist())

    def status(self, answer: Answer) -> str:
        return f"error {show(self._error(self._loss_sum, self._losses))}" if self._losses else ""

    def summary(self) -> Pairs:
        quantile = self.config.get("quantile")
        measure = "rms error" if quantile is None else "pinball loss"
        if self.flags.score_only:
            error = [(measure, self._error(self._loss_sum, self._losses))] if self._losses else []
            return [*error, ("last forecast", self._forecast)]
        stats = self.session.stats()
        t, experts = stats.t, dict(zip(self.names, stats["experts"]))
        pairs: Pairs = [("trials", t)]
        if self.flags.delay:
            pairs.append(("delay", counted(self.flags.delay, "row")))
        if stats["pending"]:
            pairs.append(("waiting", f"{counted(stats['pending'], 'forecast')} with no outcome"))
        if self._ignored:
            pairs.append(("set aside", f"{counted(self._ignored, 'forecast')} far from the rest"))
        if not t:
            return pairs
        ours, mean = self._error(stats["total_loss"], t), self._error(stats["mean_loss"], t)
        heaviest = sorted(experts, key=lambda name: -float(experts[name]["weight"]))
        return pairs + [
            (measure, ours), ("plain mean", f"{show(mean)}; {against(ours, mean)}"),
            *self._best_model(stats),
            ("weights", some((f"{name} {experts[name]['weight']:.3f}" for name in heaviest), 5))]

    def draw(self, figure: Figure) -> None:
        from .plot import draw_weights
        draw_weights(figure, self._trace, self.names)

    def _error(self, loss: float, trials: int) -> float:
        return loss / trials if self.config.get("quantile") else math.sqrt(loss / trials)

    def _best_model(self, stats: Reply) -> Pairs:
        """It is set against the blend on its own rows."""
        if (index := stats["best_expert"]) is None:
            return []
        name, best = self.names[index], stats["experts"][index]
        theirs, ours = (self._error(best[loss], best["trials"]) for loss in ("loss", "blend_loss"))
        rows = f" on its {counted(best['trials'], 'row')}" * (best["trials"] < stats.t)
        return [("best model", f"{show(theirs)}, {name}{rows}; {against(ours, theirs)}"
                               + " there" * bool(rows))]
