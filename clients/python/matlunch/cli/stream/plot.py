"""--plot: a picture for each kind of job."""
from __future__ import annotations

import os
import warnings
from typing import Any, BinaryIO, Callable

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ... import Error, Session
from ..terminal import printable
from .trace import Trace

NAMED_MODELS = 9
LONGEST_LABEL = 32
STYLE: dict[str, Any] = {"text.parse_math": False, "text.usetex": False, "axes.grid": True,
                         "grid.alpha": 0.3}


def save(draw: Callable[[Figure], None], session: Session, file: BinaryIO, path: str) -> None:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        figure = Figure(figsize=(10, 4), dpi=120, layout="constrained")
        figure.suptitle(printable(f"{session.name}: {session.config['learner']}, "
                                  f"n = {session.config['n']}"))
        draw(figure)
        figure.savefig(file, format=os.path.splitext(path)[1][1:].lower())


def label(text: str) -> str:
    return printable(text[:LONGEST_LABEL]) + "..." * (len(text) > LONGEST_LABEL)


def draw_regret(figure: Figure, session: Session) -> None:
    run, spectrum = figure.subplots(1, 2)
    history = session.stats()["history"]
    for name, style in (("regret", "-"), ("bound", "--")):
        if any(value is not None for value in history[name]):
            run.plot(history["t"], np.array(history[name], float), style, label=name)
            run.legend()
    run.set(xlabel="trial", title="Regret")

    field = "weights" if session.config["space"] == "classical" else "eigenvalues"
    try:
        values = np.sort(session.predict(field)[field])[::-1]
    except Error as error:
        if error.code != "bad_request":
            raise
        spectrum.text(0.5, 0.5, "This learner keeps no spectrum", ha="center")
        spectrum.set_axis_off()
    else:
        spectrum.plot(np.arange(1, len(values) + 1), values, ".-" if len(values) < 200 else "-")
        spectrum.set(xlabel="rank", title=f"{field.capitalize()} of the prediction")
        if values[-1] > values[0] * 1e-12:
            spectrum.set_yscale("log")
            spectrum.yaxis.set_major_formatter("{x:g}")
            spectrum.yaxis.set_minor_formatter("{x:g}" if values[0] < 10 * values[-1] else "")
    for axes in (run, spectrum):
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))


def over_time(figure: Figure, trace: Trace, width: int) -> tuple[Any, Any, Any]:
    """Axes marked with the file's own times, the rows' places on them, and their values."""
    axes, points = figure.subplots(), trace.points
    ticks = [points[index] for index in sorted({(len(points) - 1) * step // 4 for step in range(5)})
             if points]
    axes.set_xticks([point.row for point in ticks], [label(point.moment) for point in ticks])
    axes.set_xlim(0, max(1, points[-1].row if points else 1))
    return (axes, np.array([point.row for point in points]),
            np.array([point.values for point in points]).reshape(-1, width).T)


def draw_surprise(figure: Figure, trace: Trace) -> None:
    axes, rows, (surprise, threshold) = over_time(figure, trace, 2)
    axes.plot(rows, surprise, linewidth=1, label="surprise")
    axes.plot(rows, threshold, "k--", linewidth=1, label="threshold")
    axes.set(ylabel="surprise", ylim=axes.get_ylim())  # or the shading would move the limits
    for name, color, within in (("baseline", "0.6", np.isnan(surprise)),
                                ("alarm", "tab:red", surprise > threshold)):
        firsts, ends = np.flatnonzero(np.diff(np.r_[0, within, 0])).reshape(-1, 2).T
        if len(firsts):
            axes.broken_barh(np.c_[rows[firsts] - 0.5, rows[ends - 1] - rows[firsts] + 1], (0, 1),
                             transform=axes.get_xaxis_transform(), color=color, alpha=0.25,
                             label=name)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def draw_weights(figure: Figure, trace: Trace, names: list[str]) -> None:
    axes, rows, weights = over_time(figure, trace, len(names))
    order = np.argsort(-weights.sum(axis=1), kind="stable")
    named, rest = order[:NAMED_MODELS], order[NAMED_MODELS:]
    layers, labels = list(weights[named]), [label(names[index]) for index in named]
    colors = [f"C{index}" for index in (0, 1, 2, 3, 4, 5, 6, 8, 9)][:len(named)]  # C7 is grey
    if len(rest):
        layers.append(weights[rest].sum(axis=0))
        labels.append(f"{len(rest)} more")
    areas = axes.stackplot(rows, layers, colors=[*colors, "0.85"], linewidth=0)
    axes.set(ylabel="weight", ylim=(0, 1))
    axes.legend(areas[::-1], [f" {each}" for each in labels[::-1]],  # or one like _a is hidden
                loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
