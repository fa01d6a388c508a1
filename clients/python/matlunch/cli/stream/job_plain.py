"""The learners that are judged by their regret: pca, kt, hedge, eg and the rest."""
from __future__ import annotations

import math
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from ... import Reply
from ..reading.table import Needs
from ..terminal import Failure, Pairs, Status, counted, show, some, totals
from .job import TOTALS, Job
from .player import Answer
from .vocabulary import FIELDS, of_prediction

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NEARLY_ALL = 0.9  # of the variance


def largest_entries(vector: Any, names: list[str]) -> str:
    order = range(len(vector)) if len(vector) <= 8 else (-abs(vector)).argsort()
    if not 0.01 <= abs(vector).max() <= 1:
        return some(f"{names[index]} {vector[index]:.5g}" for index in order)
    return some(f"{names[index]} {vector[index].round(3) + 0:.3f}"  # + 0 turns -0 into 0
                for index in order)


def described(reply: Reply, names: list[str]) -> Pairs:
    """The prediction in brief."""
    pairs: Pairs = []
    for field, values in reply.items():
        if field not in FIELDS or values is None:
            continue
        axes = FIELDS[field].axes
        if not axes:
            pairs.append((field, names[values]))
        elif axes[-1] != "features":
            pairs.append((field, values.tolist()))
        elif values.ndim == 1:
            pairs.append((field, largest_entries(values, names)))
        else:
            label = "component" if field == "components" else f"{field} row"
            pairs += [(f"{label} {index}", largest_entries(vector, names))
                      for index, vector in enumerate(values[:12], 1)]
    return pairs


class PlainJob(Job):
    def __init__(self, flags: Namespace, config: dict[str, Any]) -> None:
        super().__init__(flags, config)
        self._has_experts = (config["learner"], config["space"]) == ("eg", "classical")
        if flags.absent_experts and not self._has_experts:
            raise Failure(Status.USAGE, "--absent-experts needs --learner eg --space classical")
        self._losses, self._loss_sum = 0, 0.0

    def needs(self) -> Needs:
        return Needs(is_complex=self.config["space"] == "complex", gaps=self.flags.absent_experts,
                     gap_flag="--absent-experts" * self._has_experts)

    def members(self) -> list[str]:
        return ["loss", *["forecast"] * ("y" in self.session.takes),
                *([] if self.flags.score_only else TOTALS)]

    def usual_fields(self) -> list[str]:
        return ["projection"] * self._is_centred_pca()

    def note(self, answer: Answer) -> None:
        if "loss" in answer.reply and (loss := answer.reply["loss"]) is not None:
            self._losses += len(answer.lines) - len(answer.skipped)
            self._loss_sum += loss

    def status(self, answer: Answer) -> str:
        return f"regret {show(answer.reply.regret)}"

    def summary(self) -> Pairs:
        flags = self.flags
        final = self.session.predict(
            [] if flags.json or flags.output else of_prediction(flags.want))
        pairs = [] if flags.score_only else self._variance() + totals(final)
        if self._losses:
            mean = self._loss_sum / self._losses
            pairs.append(("rms error", math.sqrt(mean)) if self.config["learner"] == "eg" else
                         ("mean loss", mean))
        if flags.output and not flags.score_only and self._is_centred_pca():
            pairs.append(("projections", "use the components before each row; for the final ones, "
                                         "stream the file again with --session and --score-only"))
        if self.config.get("half_life") and not flags.score_only and self.table.is_newest_first():
            pairs.append(("note", "time runs backwards, so --half-life forgot the newest rows; "
                                  "make a new session with --reverse"))
        return pairs + described(final, self.names)

    def draw(self, figure: Figure) -> None:
        from .plot import draw_regret
        draw_regret(figure, self.session)

    def _is_centred_pca(self) -> bool:
        return bool(self.config["learner"] == "pca" and self.config["center"])

    def _variance(self) -> Pairs:
        """What pca found. The covariance, being n x n, is asked for only where it is needed."""
        if not self._is_centred_pca():
            return []
        reply = self.session.predict("components", arrays=False)  # which spares importing NumPy
        variances, first = reply["variances"], reply["components"][0]
        total = (sum(self._column_variances()) if self.config.get("half_life") else
                 sum(variances) + reply["best_loss"] / reply.t)
        if not total > 0:
            return []
        k, shares = len(variances), some((f"{each / total:.1%}" for each in variances), 12)
        pairs: Pairs = [("explained", f"{sum(variances) / total:.1%} of the variance, in "
                         + counted(k, "component") + f": {shares}" * (k > 1))]
        # A column with nearly all of the variance is most of the first component.
        weights = map(math.hypot, *first.values()) if isinstance(first, dict) else map(abs, first)
        if not self.config.get("scale") and max(weights) ** 2 > NEARLY_ALL / 2:
            most, name = max(zip(self._column_variances(), self.names))
            if most > NEARLY_ALL * total:
                pairs.append(("note", f"{name} holds {most / total:.1%} of the variance; if the "
                              "columns are in different units, make a new session with "
                              "--standardize"))
        return pairs

    def _column_variances(self) -> list[float]:
        rows = self.session.predict("covariance", arrays=self.config["n"] > 100)["covariance"]
        return [row[index].real for index, row in
                enumerate(rows["re"] if isinstance(rows, dict) else rows)]
