"""4. No free lunch for trace loss."""
from itertools import product

import numpy as np

from claims.adversaries import hadamard, random_spectra
from claims.arena import MATRIX_SPACES, classical_updates, updates
from claims.classical import two_expert_value
from claims.report import at_most, equal, evidence, figure, label_dimensions, mean_and_margin

HORIZONS = np.array([1, 2, 3, 4, 6, 10, 20, 35, 50, 75, 100])
DIMENSIONS = (2, 4, 8, 16, 32, 64)
WIDE_HORIZON = 64


def random_halves(rng, n, horizon):
    """The classical counterpart of the Hadamard adversary: half of the experts lose."""
    return classical_updates(rng.permutation(n) % 2.0 for _ in range(horizon))


def classical_regret(arena, rng, horizon):
    """The worst of every sequence of 0/1 losses while those are few, and then of a sample."""
    if horizon <= 4:
        corners = classical_updates(np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]))
        games = list(product(corners, repeat=horizon))
    else:
        games = [random_halves(rng, 2, horizon) for _ in range(10)]
    return arena.regrets(games, "minimax", 2, space="classical", horizon=horizon).max()


def hadamard_regret(arena, rng, learner, space, horizon):
    settings = {} if learner == "ftl" else {"horizon": horizon}
    return arena.regret(updates(hadamard(rng, space, 2, horizon)), learner, 2, space=space,
                        **settings)


def check_two(arena, rng, panel):
    values, formula = np.sqrt(HORIZONS) / 2, np.sqrt((HORIZONS + 1) / (2 * np.pi))
    classical = [classical_regret(arena, rng, horizon) for horizon in HORIZONS]
    yield equal("n = 2: classical `minimax` has the value of its game", "exact values",
                list(zip(classical, map(two_expert_value, HORIZONS))))
    yield at_most("n = 2: the classical formula bounds that value", "√((T+1)/2π)",
                  list(zip(classical, formula, (f"T = {horizon}" for horizon in HORIZONS))))
    forced = {case: [hadamard_regret(arena, rng, *case, horizon) for horizon in HORIZONS]
              for case in product(("hedge", "ftl", "minimax"), MATRIX_SPACES)}
    yield equal("n = 2: Hadamard forces the matrix value on `minimax`, `hedge` and `ftl`", "√T/2",
                [pair for regrets in forced.values() for pair in zip(regrets, values)])
    cases = []
    for space, horizon in product(MATRIX_SPACES, (4, 10)):
        games = [updates(random_spectra(rng, space, 2, horizon)) for _ in range(200)]
        regrets = arena.regrets(games, "minimax", 2, space=space, horizon=horizon)
        cases.append((regrets.max(), np.sqrt(horizon) / 2, f"{space}, T = {horizon}"))
    yield at_most("n = 2: random losses take `minimax` no further", "√T/2", cases)
    panel.plot(HORIZONS, forced["minimax", "real"], "o", label="matrix, measured")
    panel.plot(HORIZONS, classical, "s", label="classical, measured")
    smooth = np.linspace(1, HORIZONS[-1], 200)
    panel.plot(smooth, np.sqrt(smooth) / 2, "C0", linewidth=1, label="√T/2")
    panel.plot(smooth, np.sqrt((smooth + 1) / (2 * np.pi)), "C1", linewidth=1, label="√((T+1)/2π)")
    panel.set(title="Minimax regret, n = 2", xlabel="T", ylabel="regret")


def check_wider(arena, rng, panel):
    """Every learner expects 1/2 a trial from either adversary, so each mean regret is a lower bound
    on its game's value."""
    def forced(space, runs, game):
        return np.array([mean_and_margin(arena.regrets(
            [game(n) for _ in range(runs)], "hedge", n, space=space, horizon=WIDE_HORIZON))
            for n in DIMENSIONS]).T
    matrix = forced("real", 16, lambda n: updates(hadamard(rng, "real", n, WIDE_HORIZON)))
    classical = forced("classical", 100, lambda n: random_halves(rng, n, WIDE_HORIZON))
    panel.errorbar(DIMENSIONS, *matrix, fmt="o-", capsize=3, label="matrix: Hadamard")
    panel.errorbar(DIMENSIONS, *classical, fmt="s-", capsize=3, label="classical: a random half")
    panel.plot(DIMENSIONS, np.sqrt(WIDE_HORIZON * np.log(DIMENSIONS) / 2), "k--", linewidth=1,
               label="upper bound on both, √(T ln n / 2)")
    panel.set(title=f"What two adversaries force, T = {WIDE_HORIZON}", ylabel="mean regret")
    label_dimensions(panel, DIMENSIONS)
    yield evidence("n > 2: Hadamard against a classical adversary", "open", "; ".join(
        f"n = {DIMENSIONS[i]}: {matrix[0, i]:.1f} ± {matrix[1, i]:.1f} against "
        f"{classical[0, i]:.1f} ± {classical[1, i]:.1f}" for i in (1, -1)), [matrix, classical])


def check(arena, rng):
    with figure("trace-loss") as (left, right):
        yield from check_two(arena, rng, left)
        yield from check_wider(arena, rng, right)
