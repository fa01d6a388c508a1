"""Exact values of the classical games, which owe nothing to the daemon."""
from functools import cache
from math import lgamma, log

import numpy as np
from scipy.special import gammaln, xlogy


def add_constant_worst_case(constant, n, horizon):
    """The code length of one repeated outcome, on which the comparator loses nothing."""
    return (lgamma(horizon + n * constant) - lgamma(n * constant)
            - lgamma(horizon + constant) + lgamma(constant))


def log_loss_value(n, horizon):
    """The minimax regret: ln of the sum, over all sequences, of their maximum likelihoods."""
    counts = np.arange(horizon + 1)
    terms = np.exp(xlogy(counts, counts) - counts - gammaln(counts + 1))
    sums = terms
    for _ in range(n - 1):
        sums = np.convolve(sums, terms)[:horizon + 1]
    return log(sums[-1] / terms[-1])


def last_step_cost(counts):
    """What one trial adds to Last Step Minimax's regret, whichever outcome comes."""
    def growth(count):
        return np.exp(xlogy(count + 1, count + 1) - xlogy(count, count))
    return log(growth(np.array(counts)).sum() / growth(sum(counts)))


def last_step_worst_case(n, horizon):
    """The greatest regret over all sequences, by dynamic programming on the sorted counts."""
    @cache
    def to_come(counts):
        if sum(counts) == horizon:
            return 0
        following = {tuple(sorted(np.add(counts, step))) for step in np.eye(n, dtype=int)}
        return last_step_cost(counts) + max(map(to_come, following))
    return to_come((0,) * n)


def last_step_matrix_bound(n, horizon):
    """The cost is greatest when the eigenvalues are level, which whole counts seldom can be."""
    return sum(last_step_cost([t / n] * n) for t in range(horizon))


def two_expert_value(horizon):
    """The minimax regret under dot loss, by backward induction on the lead of one expert."""
    values = np.abs(np.arange(-horizon, horizon + 1, 2)) / 2
    for _ in range(horizon):
        values = (values[1:] + values[:-1]) / 2
    return values[0]
