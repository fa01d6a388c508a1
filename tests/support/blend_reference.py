"""The learner `blend` in NumPy, in ordinary units and with no care for overflow.

Experts have fixed places here: one that has not joined, or has retired, is simply absent.
"""
from types import SimpleNamespace

import numpy as np


def lower_median(values):
    return np.sort(values)[(len(values) - 1) // 2]


def softmax(logs):
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


class Envelope:
    def __init__(self, headroom):
        self.headroom, self.sizes, self.peak = headroom, [], 0

    def note(self, error):
        if error == 0:
            return
        self.sizes.append(abs(error))
        window = self.sizes[-16:]
        median = lower_median(window)
        peak = max(0.997 * self.peak, min(abs(error), 2 * self.peak), median)
        self.peak = min(peak if len(self.sizes) > 5 else 2 * median, self.headroom * max(window))


class Blend:
    def __init__(self, n, quantile=None):
        self.quantile, self.t, self.total_loss, self.mean_loss = quantile, 0, 0, 0
        self.trials, self.losses, self.blend_losses, self.regrets = np.zeros((4, n))
        self.allowance = self.excess_squares = self.largest_step = 0

        self.median_errors, self.last_outcome, self.wildness = Envelope(100), np.nan, np.zeros(n)

        self.errors, self.typical = Envelope(4), 0
        self.rated, self.long, self.short, self.gains, self.poly, self.squares = np.zeros((6, n))
        self.gain_squares = self.poly_peak = self.mixer_squares = 0
        self.mixer = np.zeros(5)

        self.usual_gap, self.belief, self.largest_call, self.zeros_cost = np.zeros((4, n))

    def loss(self, error):
        if self.quantile is None:
            return error ** 2
        return np.maximum((1 - self.quantile) * error, -self.quantile * error)

    @property
    def regret(self):
        return self.regrets[self.trials > 0].max()

    @property
    def bound(self):
        return self.allowance + np.sqrt(self.excess_squares)

    # ---- Forecasting ----

    def guard_scale(self):
        return self.median_errors.peak * max(1, 10 / max(1, len(self.median_errors.sizes))) ** 2

    def guard(self, x):
        """The centre and the radius of the forecasts that are not wild."""
        voters = ~np.isnan(x) & (self.wildness < 0.06)
        votes = np.sort(x[voters if voters.any() else ~np.isnan(x)])
        low, high = lower_median(votes), votes[len(votes) // 2]
        center = high if abs(high - self.last_outcome) < abs(low - self.last_outcome) else low
        deviation = lower_median(abs(votes - center)) * (1 if self.median_errors.sizes else 100)
        return center, 10 * max(deviation, self.guard_scale())

    def trust(self, on, x):
        long, short = self.long[on], self.short[on]
        alive = ((x != 0) | (self.zeros_cost == 0))[on]
        alive |= not alive.any()
        behind = np.minimum(long - long[alive].min(), short - short[alive].min())
        return alive * np.clip(3.5 - 2 * behind, 0, 1)

    def rule_weights(self, on, x):
        """A row for each rule, over the experts that are `on`."""
        logs = np.array([-self.long, -5 * self.short, -10 * self.long,
                         2 * self.gains / np.sqrt(self.gain_squares + 1),
                         np.log((self.poly + 1e-12) / (self.squares + self.poly_peak + 1e-12))])
        with np.errstate(divide="ignore"):
            return np.array([softmax(row[on] + np.log(self.trust(on, x))) for row in logs])

    def mixer_rate(self):
        return 4 / np.sqrt(self.mixer_squares + 0.01)

    def mixed_weights(self, on, x):
        return softmax(self.mixer_rate() * self.mixer) @ self.rule_weights(on, x)

    def excess(self, on):
        return np.maximum(self.regrets[on] - self.allowance, 0)

    def weights(self, on):
        excess = self.excess(on)
        return excess / excess.sum() if excess.any() else self.mixed_weights(on, 0)

    def forecast(self, x):
        """The ticket to hand to `observe`."""
        center, radius = self.guard(x)
        on = abs(x - center) <= (radius or np.inf)
        of_rules, mixed = self.rule_weights(on, x) @ x[on], self.mixed_weights(on, x) @ x[on]

        gap = abs(x - mixed)
        believed = (gap > 30 * self.usual_gap) & (gap <= 10 * self.largest_call) & (
            self.belief >= 0.4)
        shares = self.belief[believed] / max(1, self.belief[believed].sum())
        forecast = mixed + shares @ (x[believed] - mixed)
        taken = abs(x - center) <= np.max(abs(x[believed] - center), initial=radius or np.inf)

        excess = self.excess(taken)
        return SimpleNamespace(
            x=x, on=on, taken=taken, aside=~on & ~np.isnan(x), ignored=~taken & ~np.isnan(x),
            center=center, radius=radius, t=self.t, of_rules=of_rules, mixed=mixed,
            overruled=excess.any(),
            forecast=excess @ x[taken] / excess.sum() if excess.any() else forecast)

    # ---- Learning ----

    def observe(self, ticket, y):
        self.charge(ticket, y)
        self.judge_calls(ticket, y)
        self.learn_unless_wild(ticket, y)
        self.zeros_cost[ticket.x == 0] += max(
            self.loss(-y) - self.loss(x[abs(x) > 0].mean() - y) if (abs(x) > 0).any() else 0
            for x in (ticket.x, ticket.x[ticket.on]))
        self.zeros_cost[(abs(ticket.x) > 0) | (self.zeros_cost < 0)] = 0

    def learn_unless_wild(self, ticket, y):
        reach = max(ticket.radius, 10 * self.guard_scale())
        is_wild = self.median_errors.peak > 0 and abs(y - ticket.center) > reach
        self.median_errors.note(y - ticket.center)
        given = ~np.isnan(ticket.x)
        if is_wild:
            foresaw = abs(ticket.x - y) <= reach
            if np.any(foresaw & ticket.aside & (self.wildness <= 0.02)):
                self.wildness[given] += 0.04 * (~foresaw - self.wildness)[given]
            return
        self.last_outcome = y
        self.errors.note(ticket.mixed - y)
        if self.errors.sizes:
            self.take_steps(ticket, y)
            self.rate(ticket, y)
        was_wild = ticket.aside & (abs(ticket.x - y) > abs(ticket.mixed - y))
        self.wildness[given] += 0.04 * (was_wild - self.wildness)[given]

    def charge(self, ticket, y):
        on, own = ticket.taken, self.loss(ticket.forecast - y)
        theirs = self.loss(ticket.x[on] - y)
        steps, before = own - theirs, self.excess(on)
        self.largest_step = max(self.largest_step, steps.max())
        growth = self.largest_step if ticket.overruled else max(steps.max(), 0)
        self.allowance = np.sqrt(self.allowance ** 2 + 16 * (1 + self.t - ticket.t) * growth ** 2)
        self.regrets[on] += steps
        over = (before > 0) | (self.excess(on) > 0)
        self.excess_squares += 2 * max(before @ steps, 0) + np.sum(steps[over] ** 2)

        self.t += 1
        self.trials[on] += 1
        self.losses[on] += theirs
        self.blend_losses[on] += own
        self.total_loss += own
        self.mean_loss += self.loss(np.nanmean(ticket.x) - y)

    def judge_calls(self, ticket, y):
        own = self.loss(ticket.mixed - y)
        for i in np.flatnonzero(~np.isnan(ticket.x)):
            gap, usual = abs(ticket.x[i] - ticket.mixed), self.usual_gap[i]
            is_believed = self.belief[i] >= 0.4 and 10 * gap > self.largest_call[i]
            if self.trials[i] > 1 and (gap > 30 * usual or is_believed):
                saved = max(1 - self.loss(ticket.x[i] - y) / own, 0) if own else 0
                if saved > 0.5 or gap <= 10 * self.largest_call[i]:
                    self.belief[i] += (saved - self.belief[i]) / 2
                self.largest_call[i] = max(self.largest_call[i], gap * (saved > 0.5))
            self.usual_gap[i] = np.clip(gap, usual / 1.5, usual * 1.5) if usual else gap

    def take_steps(self, ticket, y):
        on, x = ticket.on, ticket.x[ticket.on]
        unit = max(self.errors.peak, abs(ticket.mixed - y))

        def steps(f, others):
            squared = self.quantile is None or f == y
            slope = np.clip((f - y) / unit, -1, 1) if squared else (f > y) - self.quantile
            return slope * np.clip((f - others) / unit, -2, 2)

        *_, gradient, poly = self.rule_weights(on, ticket.x)
        gains = self.trust(on, ticket.x) * steps(gradient @ x, x)
        self.gains[on] = 0.99 * self.gains[on] + gains
        self.gain_squares = 0.99 * self.gain_squares + gradient @ gains ** 2

        gains = self.trust(on, ticket.x) * steps(poly @ x, x)
        self.poly[on] = np.maximum(0.999 * self.poly[on] + gains, 0)
        self.squares[on] = 0.999 * self.squares[on] + gains ** 2
        self.poly_peak = max(0.999 * self.poly_peak, np.max(gains ** 2))

        gains = steps(ticket.mixed, ticket.of_rules)
        self.mixer = 0.995 * self.mixer + gains
        self.mixer_squares = 0.995 * self.mixer_squares + np.mean(gains ** 2)
        self.mixer = np.maximum(self.mixer, self.mixer.max() - 8 / self.mixer_rate())

    def rate(self, ticket, y):
        power, peak = 2 if self.quantile is None else 1, self.errors.peak
        own = self.loss(np.clip(ticket.mixed - y, -peak, peak))
        self.typical += max(0.1, 1 / len(self.errors.sizes)) * (own - self.typical)
        self.typical = min(self.typical, peak ** power)

        rated = ticket.on | ticket.aside & (self.wildness > 0.02)
        ratios = ((self.typical + self.loss(ticket.x[rated] - y))
                  / (self.typical + self.loss(ticket.mixed - y)))
        ratings = np.clip(np.log(ratios) / power, -4, 4)
        self.rated[rated] += 1
        for record, rate in (self.long, 0.04), (self.short, 0.2):
            share = np.maximum(rate, 1 / (self.rated[rated] + 1))
            record[rated] += share * (ratings - record[rated])
