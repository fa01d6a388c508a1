"""6. Perturbed leaders and the sketch."""
import numpy as np
from scipy.special import digamma

from claims.adversaries import all_but, chase, hadamard, seesaw
from claims.arena import MATRIX_SPACES, updates
from claims.geometry import eigenvectors
from claims.report import at_most, evidence, figure, holds, label_dimensions, mean_and_margin

HORIZON = 200
BUDGET = 8
DIMENSIONS = np.array([4, 8, 16, 32, 64, 128])


def check_fpl(arena, rng, n=4, eta=0.5, runs=600):
    """The margin must also be fine enough to tell Hedge from one with another rate."""
    for space in MATRIX_SPACES:
        game = updates(chase(rng, space, n, 3, tilt=0.4)[:30])
        mean, margin = mean_and_margin(
            arena.sampled_regrets(game, rng, runs, "fpl", n, space=space, eta=eta))
        hedge, slower = (arena.regret(game, "hedge", n, space=space, eta=rate)
                         for rate in (eta, 0.7 * eta))
        yield holds(f"`fpl` is Matrix Hedge in expectation ({space})", "equal",
                    f"{mean:.2f} ± {margin:.2f} against {hedge:.2f}; at 0.7η, {slower:.2f}",
                    abs(mean - hedge) <= margin < abs(mean - slower))


def check_sketch(arena, rng):
    """The bounds are nearly attained, so the margin must be fine."""
    def case(adversary, n, size, bound, **tuning):
        game = updates(adversary(rng, "real", n, size))
        mean, margin = mean_and_margin(
            arena.sampled_regrets(game, rng, 300 if n == 2 else 80, "sketch", n, **tuning))
        return mean + margin, bound(digamma(n / 2) - digamma(0.5)), f"{adversary.__name__}, n = {n}"

    timed = [(adversary, n) for adversary in (seesaw, hadamard) for n in (2, 32)]
    yield at_most("`sketch`, untuned: mean plus margin", "√(TH)", [
        case(*each, HORIZON, lambda entropy: np.sqrt(HORIZON * entropy)) for each in timed])
    yield at_most("`sketch`, tuned to T: mean plus margin", "√(TH/2)", [
        case(*each, HORIZON, lambda entropy: np.sqrt(HORIZON * entropy / 2), horizon=HORIZON)
        for each in timed])
    yield at_most("`sketch`, tuned to L*: mean plus margin", "√(2L*H) + H", [
        case(chase, n, BUDGET, lambda entropy: np.sqrt(2 * BUDGET * entropy) + entropy,
             budget=BUDGET) for n in (2, 32)])


def early_leader(rng, n):
    """Hadamard losses use up the budget, and after them the leader loses no more."""
    opening = hadamard(rng, "real", n, 2 * BUDGET)
    leader = eigenvectors(sum(opening))[:, 0]
    return updates(opening) + updates([all_but(leader)]) * (HORIZON - len(opening))


def regrets_on(arena, rng, game, n, hedge_rate, **tuning):
    def sampled(learner, **settings):
        runs = max(12, 768 // max(n, 16))
        return mean_and_margin(arena.sampled_regrets(game, rng, runs, learner, n, **settings))
    return {"hedge": (arena.regret(game, "hedge", n, **tuning), 0),
            "sketch": sampled("sketch", **tuning),
            "fpl-fixed": sampled("fpl-fixed", **tuning),
            "fpl-fixed at Hedge's η": sampled("fpl-fixed", eta=hedge_rate)}


def growth(panel, title, measured):
    """Draws each learner's regret against n, and quotes it at the two ends."""
    curves = {name: np.array([each[name] for each in measured]).T for name in measured[0]}
    for index, (name, (means, margins)) in enumerate(curves.items()):
        panel.errorbar(DIMENSIONS * 1.04 ** (index - 1.5), means, margins, fmt="o-", capsize=2,
                       markersize=4, label=name)
    panel.set(title=title, ylabel="mean regret")
    panel.set_ylim(0, 1.25 * panel.get_ylim()[1])
    label_dimensions(panel, DIMENSIONS)
    quoted = "; ".join(f"{name} {means[0]:.0f} to {means[-1]:.0f}"
                       for name, (means, _) in curves.items())
    return evidence(f"{title}: regret from n = {DIMENSIONS[0]} to {DIMENSIONS[-1]}",
                    "`fpl-fixed`: order √(nL*)", quoted, list(curves.values()))


def check_growth(arena, rng):
    """An early leader punishes a large perturbation, and a seesaw a small one."""
    with figure("perturbed") as (left, right):
        left.plot(DIMENSIONS, np.sqrt(DIMENSIONS * BUDGET / np.log(DIMENSIONS)), "k--",
                  linewidth=1, label="√(nL*/ln n)")
        yield growth(left, f"An early leader, L* ≤ {BUDGET}", [
            regrets_on(arena, rng, early_leader(rng, n), n,
                       np.log1p(np.sqrt(2 * np.log(n) / BUDGET)), budget=BUDGET)
            for n in DIMENSIONS])
        yield growth(right, f"A seesaw, T = {HORIZON}", [
            regrets_on(arena, rng, updates(seesaw(rng, "real", n, HORIZON)), n,
                       np.sqrt(8 * np.log(n) / HORIZON), horizon=HORIZON)
            for n in DIMENSIONS])


def check(arena, rng):
    yield from check_fpl(arena, rng)
    yield from check_sketch(arena, rng)
    yield from check_growth(arena, rng)
