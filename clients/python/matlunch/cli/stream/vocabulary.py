"""The protocol's settings and fields, one row each. A test holds them to its schemas."""
from __future__ import annotations

from typing import Any, Callable, NamedTuple


def numbers(text: str) -> list[float]:
    return [float(word) for word in text.split(",")]


class Setting(NamedTuple):
    """A member of `open`, and the flag of the same name. A `bool` has a --no- form too."""

    name: str
    kind: Callable[[str], Any] | tuple[str, ...]  # how the flag is read, or its choices
    metavar: str | None
    help: str


class Field(NamedTuple):
    """A name that `want` may hold."""

    name: str
    axes: tuple[str, ...]   # of an array: each counts "features", "components" or "ranks"
    of_trial: bool = False  # it describes one row, and not the prediction


SETTINGS = (
    Setting("learner", str, "NAME", "monitor, blend, pca, laplace, kt, last-step-minimax, "
            "shtarkov, hedge, ftl, minimax, fpl, fpl-fixed, sketch, eg or winnow"),
    Setting("space", ("real", "complex", "classical"), None, "default: real"),
    Setting("k", int, "N", "components to keep (1)"),
    Setting("eta", float, "RATE", "a fixed learning rate; default: self-tuned"),
    Setting("horizon", int, "N", "tune for this many trials"),
    Setting("budget", float, "LOSS", "tune for this bound on the best loss"),
    Setting("half_life", float, "TRIALS", "forget: a trial this old counts half"),
    Setting("center", bool, None, "subtract the running mean; on by default for pca"),
    Setting("scale", numbers, "S,...", "divide each column by its number; see --standardize"),
    Setting("seed", int, "N", "decides the learner's draws; default: random"),
    Setting("baseline", int, "ROWS", "monitor: healthy rows to learn first (400, or 10 a sensor)"),
    Setting("false_alarms", float, "SHARE", "monitor: of healthy rows (0.01)"),
    Setting("adapt", bool, None, "monitor: follow slow drift; on by default"),
    Setting("quantile", float, "LEVEL", "blend: forecast this quantile, and not the mean"),
)

FIELDS = {field.name: field for field in (
    Field("density", ("features", "features")),
    Field("direction", ("features",)),
    Field("eigenvalues", ("ranks",)),
    Field("components", ("components", "features")),
    Field("variances", ("components",)),
    Field("subspace", ("components", "features")),
    Field("weights", ("features",)),
    Field("choice", ()),
    Field("mean", ("features",)),
    Field("covariance", ("features", "features")),
    Field("losses", (), of_trial=True),
    Field("distance", (), of_trial=True),
    Field("contributions", ("features",), of_trial=True),
    Field("blame", ("features",), of_trial=True),
    Field("expected", ("features",), of_trial=True),
    Field("projection", ("components",), of_trial=True),
    Field("state", (), of_trial=True),
    Field("surprise", (), of_trial=True),
    Field("threshold", (), of_trial=True),
    Field("suspects", (), of_trial=True),
    Field("ignored", (), of_trial=True),
)}


def of_trial(want: list[str] | None) -> list[str]:
    return [name for name in want or [] if name in FIELDS and FIELDS[name].of_trial]


def of_prediction(want: list[str] | None) -> list[str]:
    """Unknown names are among these, for the daemon to refuse."""
    return [name for name in want or [] if not of_trial([name])]
