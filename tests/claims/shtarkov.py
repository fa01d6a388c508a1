"""3. The Shtarkov conjecture.

If no sequence of dyads takes the lifted Shtarkov learner past the classical minimax regret, the two
games have one value. Last Step Minimax is the control, since there such sequences exist.
"""
import numpy as np

from claims.classical import last_step_worst_case, log_loss_value
from claims.report import ROUND_OFF, evidence, figure, holds
from claims.search import climb

SIZES = [("real", 2, 4), ("real", 2, 8), ("complex", 2, 5), ("real", 3, 5), ("complex", 3, 5),
         ("real", 4, 6)]
STARTS = 8


def excesses(arena, rng, learner, classical_value):
    """For each size and start, the way to the greatest excess over the classical value."""
    def from_one_start(space, n, horizon):
        settings = {"horizon": horizon} if learner == "shtarkov" else {}
        regrets = climb(arena, rng, learner, space, n, horizon, **settings)
        return regrets - classical_value(n, horizon)
    return [[from_one_start(*size) for _ in range(STARTS)] for size in SIZES]


def draw(panel, title, climbs):
    for index, starts in enumerate(climbs):
        for each in starts:
            panel.plot(each, color=f"C{index}", linewidth=1)
    panel.axhline(0, color="black", linewidth=1)
    panel.set_yscale("symlog", linthresh=ROUND_OFF)
    panel.set(title=title, xlabel="step of the search", ylabel="regret − classical worst case",
              ylim=(-2, 2), yticks=[-1, -1e-3, -1e-6, 0, 1e-6, 1e-3, 1])


def check(arena, rng):
    lifted = excesses(arena, rng, "shtarkov", log_loss_value)
    control = excesses(arena, rng, "last-step-minimax", last_step_worst_case)
    with figure("shtarkov") as (left, right):
        draw(left, "Shtarkov", lifted)
        draw(right, "The control: Last Step Minimax", control)
        for index, (space, n, horizon) in enumerate(SIZES):
            left.plot([], color=f"C{index}", label=f"{space}, n = {n}, T = {horizon}")
    ends, control_ends = (np.array([[each[-1] for each in starts] for starts in climbs])
                          for climbs in (lifted, control))
    yield evidence("The matrix minimax regret is the classical one", "open",
                   f"{np.sum(ends > ROUND_OFF)} of {ends.size} searches beat it; "
                   f"{np.sum(abs(ends) <= ROUND_OFF)} end within {ROUND_OFF:.0e} of it", ends)
    yield holds("Control: the same search finds Last Step Minimax's excess", "an excess exists",
                f"{np.sum(control_ends > ROUND_OFF)} of {control_ends.size} searches do; "
                f"greatest excess {control_ends.max():.1e}", control_ends.max() > ROUND_OFF)
