"""5. Hedge and Matrix Hedge."""
from itertools import product

import numpy as np

from claims.adversaries import chase, hadamard, seesaw
from claims.arena import MATRIX_SPACES, classical_updates, column, updates
from claims.geometry import from_spectrum, random_basis
from claims.report import at_most, equal, figure

HORIZON = 400
BUDGET = 32
DIMENSIONS = (2, 4, 16)


def check_horizon(arena, rng):
    cases = [(arena.regret(updates(adversary(rng, space, n, HORIZON)), "hedge", n, space=space,
                           horizon=HORIZON),
              np.sqrt(HORIZON * np.log(n) / 2), f"{adversary.__name__}, n = {n}")
             for adversary, space, n in product((seesaw, hadamard), MATRIX_SPACES, DIMENSIONS)]
    return at_most(f"Tuned to T = {HORIZON}", "√(T ln n / 2)", cases)


def check_budget(arena, rng, panel):
    cases = []
    for space, n, tilt in product(MATRIX_SPACES, DIMENSIONS, (0, 0.4)):
        losses = chase(rng, space, n, BUDGET, tilt=tilt)
        best = np.linalg.eigvalsh(sum(losses))[0]
        replies = arena.play(updates(losses), "hedge", n, space=space, budget=best)
        regrets = column(replies, "regret")
        bound = np.sqrt(2 * best * np.log(n)) + np.log(n)
        cases.append((regrets.max(), bound, f"chase, n = {n}"))
        if (space, n) == ("real", DIMENSIONS[-1]):
            panel.plot(regrets / bound, label="dyads tilted by 0.4" if tilt else "eigenvectors")
    panel.axhline(1, color="black", linestyle="--", linewidth=1, label="√(2L* ln n) + ln n")
    panel.set(title=f"Matrix Hedge tuned to L*, n = {n}", xlabel="trial", ylabel="regret / bound")
    return at_most("Tuned to the best loss L*", "√(2L* ln n) + ln n", cases)


def check_diagonal(arena, rng, n=6):
    losses = rng.random((HORIZON, n))
    bases = [("real", np.eye(n))] + [(each, random_basis(rng, each, n)) for each in MATRIX_SPACES]
    pairs = []
    for tuning, (space, basis) in product(({}, {"horizon": HORIZON}, {"budget": BUDGET}), bases):
        classical = arena.play(classical_updates(losses), "hedge", n, space="classical", **tuning)
        matrix = arena.play(updates(from_spectrum(loss, basis) for loss in losses), "hedge", n,
                            space=space, **tuning)
        pairs += zip(column(matrix, "regret"), column(classical, "regret"))
    return equal("On losses diagonal in any one basis, the two agree at every trial", "equal",
                 pairs)


def check_leader(arena, rng, panel):
    """After half a loss to start with, the leader is always the one about to lose."""
    spectra = [[0.5, 0]] + [[1 - t % 2, t % 2] for t in range(1, HORIZON)]
    pairs = []
    for space in MATRIX_SPACES:
        basis = random_basis(rng, space, 2)
        game = updates(from_spectrum(spectrum, basis) for spectrum in spectra)
        regrets = column(arena.play(game, "ftl", 2, space=space), "regret")
        pairs.append((regrets[-1], HORIZON / 2 - 1 / 4))
    panel.plot(regrets, label="ftl")
    panel.plot(column(arena.play(game, "hedge", 2, space=space, horizon=HORIZON), "regret"),
               label="hedge")
    panel.set(title="Two directions that lose in turn", xlabel="trial", ylabel="regret")
    return equal("Follow the leader has linear regret", "T/2 − ¼ on this sequence", pairs)


def check(arena, rng):
    with figure("hedge") as (left, right):
        yield check_horizon(arena, rng)
        yield check_budget(arena, rng, left)
        yield check_diagonal(arena, rng)
        yield check_leader(arena, rng, right)
