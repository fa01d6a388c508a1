"""The monitor of docs/monitor.md in plain NumPy.

It keeps every row with a weight, refits from those, and conditions on covariances one sensor at a
time, where the library keeps sums and updates a precision. It leaves out the screening of the
baseline, counters, habitual glitches, slow sensors and long gaps, so its baseline must be complete
and clean."""
import numpy as np

RATE, CLIP, SIZE = 0.1, 8, 0.55


class Model:
    """The Gaussian of the changes y, given the levels e."""

    def __init__(self, memory, resolution):
        pairs, filled, measured, weights = map(np.array, zip(*memory))
        n, count = len(resolution), weights.sum()
        mean = np.average(pairs, axis=0, weights=weights)
        joint = np.cov(pairs.T, aweights=weights, bias=True)
        joint[:n, :n] += np.average(filled, axis=0, weights=weights)
        self.reach = np.abs(mean[:n]) + 30 * np.sqrt(joint.diagonal()[:n])
        joint += np.diag(np.tile(resolution, 2) ** 2)
        yy, ye, ee = joint[:n, :n], joint[:n, n:], joint[n:, n:]

        own = np.diag(ye.diagonal() / ee.diagonal())
        unshared = 1
        for _ in range(2):
            ridge = 2.5 * n / count * unshared * (yy - own @ ye.T).diagonal() + 1e-8 * ee.diagonal()
            self.gain = own + (ye - own @ ee) @ np.linalg.inv(ee + np.diag(ridge))
            residual = np.hstack([np.eye(n), -self.gain])
            self.covariance = residual @ joint @ residual.T + np.diag(0.01**2 * ee.diagonal())
            self.covariance *= 1 + (1e-4 + 0.1 * max(4 * n / count - 1, 0)) * np.eye(n)
            unshared = np.clip(1 / (self.covariance * np.linalg.inv(self.covariance)).diagonal(),
                               0.01, 1)
        self.offset, self.centre = mean[:n] - self.gain @ mean[n:], mean[n:]

        self.noise, self.spread = np.sqrt(self.covariance.diagonal()), np.sqrt(ee.diagonal())
        rows = weights @ measured
        self.widening = np.minimum(np.sqrt((rows + n) / np.maximum(rows - 2 * n, 1)), 2)
        self.drift = 1 / (1 + (2 * (self.noise / self.spread) ** 2) ** 2)

    def given(self, wanted, known, residual):
        """The mean and covariance of some residuals, given others."""
        slope = np.linalg.solve(self.covariance[np.ix_(known, known)],
                                self.covariance[np.ix_(known, wanted)]).T
        return (slope @ residual[known], self.covariance[np.ix_(wanted, wanted)]
                - slope @ self.covariance[np.ix_(known, wanted)])

    def judge(self, change, level):
        """Gives expected y, residuals alone and left out, the gaps' covariance, and the loss."""
        n, seen, gaps = len(change), *(np.flatnonzero(np.isnan(change) == gap) for gap in (0, 1))
        forecast = self.offset + self.gain @ level
        residual, mean, deviation = change - forecast, np.zeros(n), np.ones(n)
        for i in seen:
            (mean[i],), ((variance,),) = self.given([i], seen[seen != i], residual)
            deviation[i] = np.sqrt(variance)
        filled = np.zeros((n, n))
        mean[gaps], filled[np.ix_(gaps, gaps)] = self.given(gaps, seen, residual)
        marginal = self.covariance[np.ix_(seen, seen)]
        loss = (residual[seen] @ np.linalg.solve(marginal, residual[seen])
                + np.linalg.slogdet(2 * np.pi * marginal)[1]) / 2
        return (forecast + mean, residual / self.noise / self.widening,
                (residual - mean) / deviation / self.widening, filled, loss)

    def tolerance(self, level):
        beyond = np.maximum(((level - self.centre) / self.spread) ** 2 - 1, 0)
        error = 0.22**2 + (0.03 * self.spread / self.noise) ** 2
        return np.minimum(np.sqrt(1 + self.drift * error * beyond), 10)


def tail_level(counts, rate):
    """An exponential tail over the top tenth, each surprise spread evenly through its bin."""
    counts = counts[::-1]
    taken = np.diff(np.minimum(np.r_[0, counts.cumsum()], 0.1 * counts.sum()))
    top, share = len(counts) - np.flatnonzero(taken), taken[taken > 0] / counts[taken > 0]
    knee = np.exp((top[-1] - share[-1]) / 24)
    mean = np.average(np.exp((top - share / 2) / 24), weights=taken[taken > 0])
    return knee + (mean - knee) * np.log(0.1 / rate)


class Monitor:
    def __init__(self, baseline_rows, false_alarms=0.01, adapt=True):
        self.baseline, self.n = baseline_rows.shape
        self.rate, self.adapt = false_alarms / 2, adapt
        steps = np.abs(np.diff(baseline_rows, axis=0))
        self.step = np.where(steps > 0, steps, np.inf).min(axis=0)
        self.level, self.last = baseline_rows[0].copy(), baseline_rows[0].copy()
        self.trend, self.wild, self.run = np.zeros(self.n), np.zeros(self.n), np.ones(self.n)
        self.longest_run = np.ones(self.n)
        self.jump, self.origin, self.side = np.zeros((3, self.n))
        self.memory, self.surprises, self.excursion = [], [], []
        self.evidence = np.zeros((3, self.n))  # shift, size and excess
        self.habit, self.allowance = np.zeros((3, self.n)), np.ones((2, self.n))
        self.t, self.learned, self.alarm, self.is_fault = self.baseline, 0, 0, False

        for t, x in enumerate(baseline_rows[1:], 2):
            change = x - self.level
            if t > self.baseline // 2:
                self.weigh(*self.model.judge(change, self.level)[1:3])
                self.surprises.append([self.plain, 1])
                self.add_to_habit(np.ones(self.n, bool))
                self.renew_allowance()
            self.memory.append([np.r_[change, self.level], np.zeros((self.n, self.n)),
                                np.ones(self.n), 1])
            self.move(change)
            self.count_runs(x)
            self.longest_run = np.maximum(self.longest_run, self.run)
            if t == self.baseline // 2:
                self.model = Model(self.memory, self.step / np.sqrt(12))
        self.fit()
        self.evidence[:] = 0

    def move(self, change):
        """A NaN leaves that level where it is."""
        moves = ~np.isnan(change)
        self.trend[moves] += 0 if self.alarm else 0.005 * change[moves]
        self.level[moves] += (self.trend + 0.3 * change)[moves]

    def count_runs(self, x):
        self.run = np.where(np.isnan(x), self.run, np.where(x == self.last, self.run + 1, 1))
        self.last = np.where(np.isnan(x), self.last, x)

    def weigh(self, alone, left_out):
        excess = np.log(np.maximum(np.abs(left_out) / 4, 1))
        if self.adapt:
            alone, left_out = np.array([alone, left_out]) / self.model.tolerance(self.level)
        size = np.minimum(np.log1p(alone**2 / 4 + 3 * left_out**2 / 4), CLIP) - SIZE
        news = np.array([np.clip(left_out, -CLIP, CLIP), size, excess])
        self.evidence += RATE * np.nan_to_num(news - self.evidence)
        shift, size = self.evidence[0], np.maximum(self.evidence[1], 0) / SIZE
        self.squares = (2 - RATE) / RATE * np.array([shift, size]) ** 2
        self.weights = [1, 0.25] @ (self.squares / self.allowance)
        self.plain = np.sum(self.weights**2) ** 0.25

    def calibrate(self):
        self.is_fault |= self.alarm > 20 or self.plain > 2 * self.threshold
        self.excursion.append([min(self.plain, 1.25 * self.threshold), 1])
        if not self.alarm and self.plain <= self.median:
            self.end_excursion()

    def end_excursion(self):
        self.surprises += [] if self.is_fault else self.excursion
        self.excursion, self.is_fault = [], False

    def add_to_habit(self, seen):
        self.habit += seen * np.array([np.ones(self.n), self.squares[0], 2 * self.squares[1]])

    def renew_allowance(self):
        self.allowance = np.sqrt(np.maximum((self.habit[1:] + 50) / (self.habit[0] + 50), 1))

    def fit(self):
        self.model = Model(self.memory, self.step / np.sqrt(12))
        noise = (4 * self.n + 4 * (np.log(self.n / self.rate) - 1) ** 2) ** 0.25
        surprises, weights = np.transpose(self.surprises)
        counts = np.bincount(np.clip(24 * np.log(surprises), 0, 127).astype(int), weights)
        self.median = np.exp((1 + np.searchsorted(counts.cumsum(), counts.sum() / 2)) / 24)
        fitted = max(tail_level(counts, self.rate), noise)
        youth = min(self.baseline / sum(entry[-1] for entry in self.memory), 1)
        self.threshold = (fitted * (1 + 0.2 * youth * self.model.drift.max())
                          + (1 - youth) * max(fitted - 1.1 * noise, 0))

    def renew(self):
        if not self.alarm:
            self.end_excursion()
        self.fit()
        self.renew_allowance()
        keep, self.learned = 1 - 0.1 * self.learned / self.baseline, 0
        self.habit *= keep
        for entry in self.memory + self.surprises:
            entry[-1] *= keep

    def follow(self, x, change, is_wild):
        """Moves the levels. The fourth wild value in a row takes its level along."""
        seen = ~np.isnan(x)
        if self.adapt:
            steps = np.abs(x - self.last)
            self.step = np.where((steps > 0) & ~is_wild & (self.wild == 0),
                                 np.minimum(self.step, steps), self.step)
            ended = seen & (x != self.last) & (self.run <= 4 * self.longest_run + 16)
            self.longest_run = np.maximum(self.longest_run, ended * self.run)
        self.move(np.where(is_wild, np.nan, change))
        self.wild = np.where(seen, is_wild * (self.wild + 1), self.wild)
        jumps = self.wild > 3
        for i in np.flatnonzero(jumps):
            size = x[i] - self.level[i]
            if abs(self.jump[i] + size) < abs(self.jump[i]) / 2:
                self.jump[i] = self.side[i] = 0
            elif self.side[i]:
                self.jump[i] += size
            else:
                self.jump[i], self.origin[i], self.side[i] = size, self.level[i], 1
        self.level[jumps], self.trend[jumps], self.wild[jumps] = x[jumps], 0, 0
        is_back = seen & ((self.level - self.origin) * self.jump < self.jump**2 / 2)
        self.side = np.sign(self.jump) * (self.side != 0) * ~is_back
        self.count_runs(x)

    def update(self, x):
        """What the daemon should reply to a row that has some value."""
        change, seen = x - self.level, ~np.isnan(x)
        expected, alone, left_out, filled, loss = self.model.judge(change, self.level)
        self.weigh(alone, left_out)
        run = np.where(seen, (x == self.last) * (self.run + 1), self.run)
        displaced = self.side * (self.level - self.model.centre) / (3 * self.model.spread)
        ratio = np.maximum(run / (4 * self.longest_run + 16), displaced).clip(1)
        lone = (ratio > 1) * self.threshold * (1 + np.log(ratio))
        surprise = max((self.plain**4 + 3 * bool(self.alarm) * self.weights.max() ** 2) ** 0.25,
                       lone.max())
        blame = np.sqrt(self.weights) + 100 * self.evidence[2] + lone
        blame += (displaced > 1) * blame.max()
        is_alarm = surprise > self.threshold
        reply = {"state": "alarm" if is_alarm else "normal", "surprise": surprise, "loss": loss,
                 "threshold": self.threshold, "blame": blame, "expected": self.level + expected,
                 "suspects": [i for i in np.argsort(-blame)[:3]
                              if is_alarm and blame[i] >= 0.4 * blame.max()]}

        is_wild = np.abs(change) > self.model.reach
        is_clean = not is_wild.any() and not (np.abs(left_out) > 8).any()
        if is_clean:
            change = np.where(seen, change, expected)
        self.alarm = self.alarm + 1 if is_alarm else 0
        if self.adapt:
            self.is_fault |= (np.abs(left_out) > 30).any()
            self.calibrate()
        if self.adapt and not is_alarm:
            self.add_to_habit(seen & (not self.is_fault))
            if is_clean:
                self.memory.append([np.r_[change, self.level], filled, seen, 1])
                self.learned += 1
        self.follow(x, change, is_wild)
        self.t += 1
        if self.adapt and self.t % self.baseline == 0:
            self.renew()
        return reply
