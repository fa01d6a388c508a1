"""The learner `blend` through the daemon, held to a NumPy reference."""
import numpy as np
import pytest

from support.blend_reference import Blend

NAMES = np.array(["sharp", "high", "low", "vague", "stuck", "late"])


def agrees(wanted):
    return pytest.approx(np.asarray(wanted).tolist(), rel=1e-7, abs=1e-9)


class Pair:
    """A session and the reference. Every call goes to both, and compares their answers."""

    def __init__(self, wire, names, **settings):
        self.wire, self.session, self.tickets = wire, "s", {}
        self.current = np.isin(NAMES, names)
        self.reference = Blend(len(NAMES), **settings)
        self.ask("open", learner="blend", features=list(names), **settings)

    def ask(self, op, **members):
        return self.wire.ask(op, session=self.session, **members)

    def issue(self, op, x, **members):
        x = np.where(self.current, x, np.nan)
        by_name = {name: value for name, value in zip(NAMES, x) if not np.isnan(value)}
        reply, ticket = self.ask(op, x=by_name, **members), self.reference.forecast(x)
        assert reply["forecast"] == agrees(ticket.forecast)
        assert reply["ignored"] == list(NAMES[ticket.ignored])
        return reply, ticket

    def learn(self, reply, ticket, y):
        reference = self.reference
        reference.observe(ticket, y)
        assert reply["loss"] == agrees(reference.loss(ticket.forecast - y))
        for total in "t", "total_loss", "regret", "bound":
            assert reply[total] == agrees(getattr(reference, total)), total

    def update(self, x, y):
        reply, ticket = self.issue("update", x, y=y)
        self.learn(reply, ticket, y)
        assert reply["weights"] == agrees(self.reference.weights(self.current))
        return ticket

    def forecast(self, key, x):
        self.tickets[key] = self.issue("forecast", x, key=key)[1]

    def observe(self, key, y):
        reply, ticket = self.ask("observe", key=key, y=y), self.tickets.pop(key)
        if y is not None:
            self.learn(reply, ticket, y)

    def amend(self, add, retire):
        self.ask("amend", add=add, retire=retire)
        self.current = (self.current | np.isin(NAMES, add)) & ~np.isin(NAMES, retire)

    def check_stats(self):
        stats, reference, on = self.ask("stats"), self.reference, self.current
        assert stats["pending"] == len(self.tickets)
        assert stats["mean_loss"] == agrees(reference.mean_loss)
        assert [expert["name"] for expert in stats["experts"]] == list(NAMES[on])
        for member, wanted in (("weight", reference.weights(on)), ("trials", reference.trials[on]),
                               ("loss", reference.losses[on]),
                               ("blend_loss", reference.blend_losses[on])):
            assert [expert[member] for expert in stats["experts"]] == agrees(wanted), member


def dirty_stream(rng, count):
    """Forecasts with gaps, glitches and a stuck model, and outcomes with one glitch."""
    y = 100 + 10 * np.sin(np.arange(count) / 9) + rng.normal(size=count)
    x = y[:, None] + [0, 2, -3, 0, 0, 0] + rng.normal(size=(count, 6)) * [1, 1, 1, 6, 2, 0.3]
    x[count // 4:, 4] = 0
    x[:, [0, 2, 3, 5]] *= np.where(rng.random((count, 4)) < 0.01, 1000, 1)
    x[:, [0, 2, 3, 5]] += np.where(rng.random((count, 4)) < 0.2, np.nan, 0)
    y[count // 3] = -999
    return x, y


@pytest.mark.parametrize("settings", [{}, {"quantile": 0.9}])
def test_updates_match_the_reference(wire, rng, settings):
    pair = Pair(wire, NAMES, **settings)
    tickets = [pair.update(x, y) for x, y in zip(*dirty_stream(rng, 200))]
    pair.check_stats()
    assert all(ticket.ignored[4] for ticket in tickets[50:])


def test_a_majority_that_breaks_at_once_spoils_one_forecast(wire, rng):
    pair, rows = Pair(wire, NAMES), 100 + rng.normal(size=(60, 6))
    rows[40:, :4] = 0
    forecasts = np.array([pair.update(x, 100).forecast for x in rows])
    assert list(np.flatnonzero(~(abs(forecasts - 100) < 5))) == [40]


@pytest.mark.parametrize("others", [[0], [0.1, 0.1]], ids=["one at zero", "two near it"])
def test_it_follows_the_expert_that_foresees_rare_spikes(wire, rng, others):
    y = np.where(np.arange(400) % 25 == 20, rng.uniform(50, 150, 400), 0)
    x = np.full((400, 6), np.nan)
    x[:, :1 + len(others)] = abs(rng.normal(size=(400, 1 + len(others)))) * [0.1, *others]
    x[:, 0] += y * rng.normal(1, 0.1, 400)
    x[390, 0] = 1e5
    pair = Pair(wire, NAMES[:1 + len(others)])
    errors = np.array([pair.update(*trial).forecast for trial in zip(x, y)]) - y
    assert np.linalg.norm(errors[100:]) < 0.2 * np.linalg.norm(y[100:])


@pytest.mark.parametrize("floor", [1, 2])
def test_a_model_stuck_at_zero_stays_out_on_a_series_of_mostly_zeros(wire, rng, floor):
    """It beats the others on every quiet day, and the spikes are too small to be called."""
    y = np.where(np.arange(500) % 33 == 20, 21.0, 0)
    x = np.full((500, 6), np.nan)
    x[:, :3] = y[:, None] * rng.normal(1, 0.1, (500, 3)) + floor * abs(rng.normal(size=(500, 3)))
    x[:, 3] = 0
    pair = Pair(wire, NAMES[:4])
    forecasts = np.array([pair.update(*trial).forecast for trial in zip(x, y)])
    assert (forecasts[y > 0][1:] > 15).all() and pair.ask("stats")["experts"][3]["weight"] == 0


def test_calls_that_fail_are_judged_though_their_outcomes_come_late(wire):
    """Solar output. The first dawn, beside a model stuck at zero, makes every model's call good."""
    rng, phase = np.random.default_rng(0), (np.arange(8 * 96) % 96 / 96 - 0.3) / 0.4
    y = 100 * np.sin(np.pi * phase.clip(0, 1)).round(9)
    x = np.full((len(y), 6), np.nan)
    x[:, :3] = y[:, None] * rng.normal(1, [0.05, 0.1, 0.2], (len(y), 3))
    x[:, :3] += 0.5 * abs(rng.normal(size=(len(y), 3)))
    x[:, 3] = 0
    pair, forecasts = Pair(wire, NAMES[:4]), []
    for row in range(len(y)):
        pair.forecast(str(row), x[row])
        forecasts.append(pair.tickets[str(row)].forecast)
        if row >= 16:
            pair.observe(str(row - 16), y[row - 16])
    assert np.linalg.norm((forecasts - y)[200:]) < 1.1 * np.linalg.norm((x[:, 0] - y)[200:])


def test_an_expert_that_keeps_winning_overrules_the_rules(wire, rng):
    """The rules distrust a model that is far off on most days, though it is best in total."""
    pair = Pair(wire, NAMES[:2], quantile=0.99)
    tickets = [pair.update(np.r_[0, 100, 0, 0, 0, 0] + rng.normal(size=6),
                           1e4 if t % 18 == 17 else rng.normal()) for t in range(510)]
    assert any(ticket.overruled for ticket in tickets)


@pytest.mark.parametrize("settings", [{}, {"quantile": 0.2}])
def test_late_outcomes_match_it_through_amendments_crashes_and_copies(daemon, rng, settings):
    xs, ys = dirty_stream(rng, 240)
    due = np.arange(len(ys)) + rng.integers(0, 12, len(ys))
    pair = Pair(daemon.connect(), NAMES[:5], **settings)
    for day, x in enumerate(xs):
        pair.forecast(f"day {day}", x)
        if day == 100:
            pair.amend(add=["late"], retire=["sharp", "vague"])
        if day in (50, 102, 200):
            pair.wire.close()
            daemon.kill()
            pair.wire = daemon.start().connect()
        if day in (104, 150):
            snapshot = pair.ask("export")["bytes"]
            pair.session = f"copy {day}"
            pair.ask("import", attachment=snapshot)
        for past in rng.permutation(np.flatnonzero(due == day)):
            pair.observe(f"day {past}", None if past % 37 == 5 else ys[past])
        if day % 20 == 5:
            pair.check_stats()

    again = {"session": pair.session, "key": "day 0"}
    assert pair.wire.refusal("observe", y=1, **again)["code"] == "not_found"
    assert pair.wire.refusal("forecast", x={"high": 1}, **again)["code"] == "conflict"
    pair.wire.close()
