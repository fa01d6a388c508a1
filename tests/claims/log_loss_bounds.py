"""2. The four log-loss bounds."""
from itertools import product

import numpy as np

from claims import classical
from claims.arena import MATRIX_SPACES, column, updates
from claims.geometry import random_basis
from claims.report import OUTPUT, ROUND_OFF, at_most, equal, figure, holds, table

DIMENSIONS = (2, 3, 8, 64)
HORIZONS = (10, 100, 2000)
BOUNDS = {
    "laplace": ("(n−1) ln(T+1)", lambda n, t: (n - 1) * np.log(t + 1)),
    "kt": ("(n−1)/2 (ln(T+1) + ln π)", lambda n, t: (n - 1) / 2 * np.log(np.pi * (t + 1))),
    "last-step-minimax": ("(n−1)/2 ln(T+1) + 1", lambda n, t: (n - 1) / 2 * np.log(t + 1) + 1),
}


def shtarkov_formula(n, horizon):
    return (n - 1) / 2 * (np.log((horizon + 1) / (n - 2)) + 1) if n > 2 else np.inf


def worst_curve(arena, rng, learner, space, n, horizon=HORIZONS[-1]):
    """The regret after each trial of the worst classical sequence, played in a random basis."""
    cycle = n if learner == "last-step-minimax" else 1
    dyads = random_basis(rng, space, n).T[np.arange(horizon) % cycle]
    return column(arena.play(updates(dyads), learner, n, space=space), "regret")


def shtarkov_regret(arena, rng, n, horizon):
    """It has the same regret on every classical sequence, so a random one will do."""
    dyads = random_basis(rng, "real", n).T[rng.integers(n, size=horizon)]
    return arena.regret(updates(dyads), "shtarkov", n, horizon=horizon)


def check_worst_cases(curves):
    pairs = [(curves[learner, space, n][t - 1], classical.add_constant_worst_case(constant, n, t))
             for (learner, constant), space, n, t
             in product([("laplace", 1), ("kt", 0.5)], MATRIX_SPACES, DIMENSIONS, HORIZONS)]
    pairs += [(curves["last-step-minimax", space, n][t - 1], classical.last_step_worst_case(n, t))
              for space, (n, t) in product(MATRIX_SPACES, [(2, 100), (3, 30), (8, 10)])]
    yield equal("The sequences played are the classical worst cases", "exact values", pairs)
    for learner, (formula, bound) in BOUNDS.items():
        cases = [(curves[learner, space, n][t - 1], bound(n, t), f"n = {n}, T = {t}")
                 for n, t, space in product(DIMENSIONS, range(1, HORIZONS[-1] + 1), MATRIX_SPACES)]
        yield at_most(f"`{learner}` keeps its bound at every T", formula, cases)


def check_last_step_excess(arena):
    """Two dyads not quite at right angles split the eigenvalues, which are then evened out."""
    angle = 0.005
    first, second = np.array([1.0, 0]), np.array([np.sin(angle), np.cos(angle)])
    regret = arena.regret(updates([first, second, first - second, first + second]),
                          "last-step-minimax", 2)
    worst = classical.last_step_worst_case(2, 4)
    return holds("Matrix Last Step Minimax can exceed its classical worst case",
                 "the talk claims no tie", f"{regret:.8f} against {worst:.8f} (n = 2, T = 4)",
                 worst + ROUND_OFF < regret <= classical.last_step_matrix_bound(2, 4))


def check_shtarkov(values):
    yield equal("`shtarkov` has the classical minimax regret on commuting dyads", "exact values",
                [(value, classical.log_loss_value(*size)) for size, value in values.items()])
    early, late = HORIZONS[0], HORIZONS[-1]
    quoted = [f"{values[8, t]:.3f} against {shtarkov_formula(8, t):.3f} at T = {t}"
              for t in (early, late)]
    yield holds("The Shtarkov formula is a bound only for large T",
                "(n−1)/2 (ln(T+1) − ln(n−2) + 1)", f"n = 8: {', '.join(quoted)}",
                values[8, early] > shtarkov_formula(8, early)
                and values[8, late] <= shtarkov_formula(8, late), "asymptotic")


def write_table(curves, values):
    rows = [[n, t, *(f"{value:.6f}" for value in (
        *(curves[learner, "real", n][t - 1] for learner in BOUNDS),
        classical.last_step_matrix_bound(n, t), values[n, t])),
        f"{shtarkov_formula(n, t):.3f}"] for n, t in values]
    header = ["n", "T", "Laplace", "KT", "Last Step Minimax", "its matrix bound", "Shtarkov",
              "the Shtarkov formula"]
    (OUTPUT / "log-loss.md").write_text(table(header, rows))


def draw(curves):
    trials = np.arange(1, HORIZONS[-1] + 1)
    with figure("log-loss") as (left, right):
        for learner, (_, bound) in BOUNDS.items():
            line, = left.semilogx(trials, curves[learner, "real", 3], label=learner)
            left.semilogx(trials, bound(3, trials), "--", color=line.get_color())
        left.set(title="Worst cases and the talk's bounds (dashed), n = 3", xlabel="T",
                 ylabel="regret")
        horizons = np.unique(np.geomspace(1, HORIZONS[-1], 30).astype(int))
        for n in (3, 5, 8, 16):
            right.semilogx(horizons, [classical.log_loss_value(n, t) - shtarkov_formula(n, t)
                                      for t in horizons], label=f"n = {n}")
        right.axhline(0, color="black", linewidth=1)
        right.set(title="The Shtarkov formula is too small above the line", xlabel="T",
                  ylabel="exact minimax regret − formula")


def check(arena, rng):
    curves = {case: worst_curve(arena, rng, *case)
              for case in product(BOUNDS, MATRIX_SPACES, DIMENSIONS)}
    values = {size: shtarkov_regret(arena, rng, *size) for size in product(DIMENSIONS, HORIZONS)}
    yield from check_worst_cases(curves)
    yield check_last_step_excess(arena)
    yield from check_shtarkov(values)
    write_table(curves, values)
    draw(curves)
