"""--plot: the regret against its bound, and the spectrum of the prediction."""
from __future__ import annotations

import os
from typing import BinaryIO

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .. import Error, Session
from .terminal import printable


def draw(session: Session, file: BinaryIO, path: str) -> None:
    figure = Figure(figsize=(10, 4), dpi=120, layout="constrained")
    figure.suptitle(printable(f"{session.name}: {session.config['learner']}, "
                              f"n = {session.config['n']}"), parse_math=False)
    run, spectrum = figure.subplots(1, 2)

    history = session.stats()["history"]
    for name, style in (("regret", "-"), ("bound", "--")):
        if any(value is not None for value in history[name]):
            run.plot(history["t"], np.array(history[name], float), style, label=name)
    run.set(xlabel="trial", title="Regret")
    run.legend()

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
    for axes in (run, spectrum):
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.grid(alpha=0.3)
    figure.savefig(file, format=os.path.splitext(path)[1][1:].lower())
