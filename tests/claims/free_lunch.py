"""1. The free lunch."""
from itertools import combinations_with_replacement

import numpy as np

from claims.arena import MATRIX_SPACES, updates
from claims.classical import add_constant_worst_case
from claims.geometry import gaussian, unit
from claims.report import at_most, equal, figure
from claims.search import climb

LEARNERS = {"laplace": ("Laplace", 1), "kt": ("KT", 0.5)}
SIZES = [(2, 30), (5, 6), (3, 12)]
SPREADS = np.geomspace(0.01, 3, 12)


def classical_worst_case(arena, learner, n, horizon):
    """These learners ignore the order of outcomes, so sorted sequences stand for all."""
    games = [updates(each) for each in combinations_with_replacement(range(n), horizon)]
    return arena.regrets(games, learner, n, space="classical").max()


def scattered(arena, rng, learner, space, n, horizon, spread, runs=8):
    """Regrets on dyads strewn about one direction. With no spread they are all the same."""
    games = [updates(unit(gaussian(rng, space, n)) + spread * gaussian(rng, space, horizon, n))
             for _ in range(runs)]
    return arena.regrets(games, learner, n, space=space)


def check_learner(arena, rng, learner, panel):
    name, constant = LEARNERS[learner]
    ties, strays, searches = [], [], []
    for n, horizon in SIZES:
        worst = classical_worst_case(arena, learner, n, horizon)
        ties.append((worst, add_constant_worst_case(constant, n, horizon)))
        for space, marker in zip(MATRIX_SPACES, "ox"):
            ties.append((scattered(arena, rng, learner, space, n, horizon, 0).max(), worst))
            regrets = np.array([scattered(arena, rng, learner, space, n, horizon, spread)
                                for spread in SPREADS])
            strays.append((regrets.max(), worst, f"{space}, n = {n}, T = {horizon}"))
            if (n, horizon) == SIZES[-1]:
                panel.semilogx(np.repeat(SPREADS, regrets.shape[1]), regrets.ravel(), marker,
                               markersize=4, fillstyle="none", label=f"{space} dyads")
    panel.axhline(worst, color="black", linewidth=1, label="classical worst case")
    panel.set(title=f"{name}, n = {n}, T = {horizon}", ylabel="regret",
              xlabel="spread of the dyads about one direction")
    for space in MATRIX_SPACES:
        found = np.max([climb(arena, rng, learner, space, 3, 5)[-1] for _ in range(2)])
        searches.append((found, add_constant_worst_case(constant, 3, 5),
                         f"search, {space}, n = 3, T = 5"))
    yield equal(f"{name}: a repeated dyad ties the worst classical sequence", "equal", ties)
    yield at_most(f"{name}: leaving the eigensystem gains nothing", "≤ classical worst case",
                  strays + searches)


def check(arena, rng):
    with figure("free-lunch") as panels:
        for learner, panel in zip(LEARNERS, panels):
            yield from check_learner(arena, rng, learner, panel)
