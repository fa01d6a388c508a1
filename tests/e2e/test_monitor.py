"""The learner `monitor`, against NumPy and on made-up telemetry."""
import itertools

import numpy as np
import pytest

from support import telemetry
from support.monitor_reference import Monitor
from support.telemetry import alarms, feed, watch

BASELINE = 200


def eventful_rows(rng, n):
    """A drifting plant with gaps, a bias, a glitch, a noisy sensor, a jump and a stuck sensor."""
    rows = telemetry.plant(rng, 1300, n) * np.logspace(-3, 4, n)
    deviation = np.diff(rows, axis=0).std(axis=0)
    rows[370:430, 0] += 8 * deviation[0]
    rows[500, -1] = 1e4 * deviation[-1]
    rows[700:740, n // 2] += 6 * deviation[n // 2] * rng.normal(size=40)
    rows[850:870, 0] += 500 * deviation[0]
    rows[1250:, -1] = rows[1250, -1]
    gaps = rng.random(rows.shape) < 0.1
    rows[gaps & ~gaps.all(axis=1, keepdims=True) & (np.arange(1300) >= BASELINE)[:, None]] = np.nan
    return rows


def assert_replies_match(replies, wanted):
    assert len(replies) == len(wanted)
    for key in ("state", "suspects"):
        assert [reply[key] for reply in replies] == [reply[key] for reply in wanted], key
    for key in ("surprise", "threshold", "loss", "blame", "expected"):
        got, right = (np.array([reply[key] for reply in each], float) for each in (replies, wanted))
        np.testing.assert_allclose(got, right, rtol=1e-6, equal_nan=False, err_msg=key)


def episodes_of(replies, first_t):
    episodes = []
    numbered = enumerate(replies, first_t)
    for state, group in itertools.groupby(numbered, lambda pair: pair[1]["state"]):
        if state == "alarm":
            trials = dict(group)
            peak = max(trials.values(), key=lambda reply: reply["surprise"])
            goes_on = max(trials) + 1 == first_t + len(replies)
            episodes.append({"start": min(trials), "end": None if goes_on else max(trials),
                             "peak": pytest.approx(peak["surprise"]), "suspects": peak["suspects"]})
    return episodes


@pytest.mark.parametrize("n, settings",
                         [(1, {}), (3, {"adapt": False}), (7, {"false_alarms": 0.05})])
def test_it_agrees_with_numpy(wire, rng, n, settings):
    rows = eventful_rows(rng, n)
    reference = Monitor(rows[:BASELINE], **settings)
    wanted = [reference.update(x) for x in rows[BASELINE:]]
    assert 0.03 < alarms(wanted).mean() < 0.5

    replies = watch(wire, rows, baseline=BASELINE, want=["blame", "expected"], **settings)
    assert_replies_match(replies, wanted)
    assert replies[-1]["total_loss"] == pytest.approx(sum(reply["loss"] for reply in wanted))
    assert [replies[-1][key] for key in ("best_loss", "regret", "bound")] == [None] * 3


def test_it_agrees_with_numpy_through_crashes_and_moves(start_daemon, rng):
    """Each stretch ends in the baseline, in an alarm, or on either side of a renewal."""
    rows, want = eventful_rows(rng, 5), ["blame", "expected"]
    reference = Monitor(rows[:BASELINE])
    wanted = [reference.update(x) for x in rows[BASELINE:]]
    daemon, other = start_daemon(), start_daemon()
    with daemon.connect() as wire:
        wire.ask("open", session="s", learner="monitor", n=5, baseline=BASELINE)

    replies = []
    for number, stretch in enumerate(np.split(rows, [60, 150, 199, 200, 390, 405, 800, 852, 1290])):
        with daemon.connect() as wire:
            replies += feed(wire, stretch, want=want)
            if number % 3 == 1:
                snapshot = wire.ask("export", session="s")["bytes"]
                with other.connect() as target:
                    target.ask("import", session="s", attachment=snapshot)
                wire.ask("delete", session="s")
                daemon, other = other, daemon
        if number % 3 == 0:
            daemon.kill()
            daemon.start()
        elif number % 3 == 2:
            daemon.stop()
            daemon.start()

    assert {(reply["state"], reply["surprise"], reply["loss"]) for reply in replies[:BASELINE]} == {
        ("learning", None, 0)}
    assert_replies_match(replies[BASELINE:], wanted)
    with daemon.connect() as wire:
        stats = wire.ask("stats", session="s")
    assert stats["alarms"] == episodes_of(wanted, BASELINE + 1)
    assert stats["state"] == "alarm" and stats["alarms"][-1]["suspects"][0] == 4


@pytest.mark.parametrize("n, rate", [(1, 0.01), (5, 0.01), (5, 0.05), (40, 0.01)])
def test_noise_raises_about_the_false_alarms_asked_for(wire, rng, n, rate):
    share = alarms(watch(wire, telemetry.noise(rng, 12000, n), false_alarms=rate)).mean()
    assert rate / 3 < share < 2 * rate


@pytest.mark.parametrize("stream, bias", [(telemetry.daily, 4), (telemetry.server, 6),
                                          (telemetry.heavy_tails, 4)])
def test_a_healthy_stream_is_quiet_until_a_sensor_is_biased(wire, stream, bias):
    """Most of the server's alarms are for the first move of `disk`, constant in the baseline."""
    healthy, named = [], []
    for seed in range(3):
        rows = stream(np.random.default_rng(seed), 3100)
        rows[3000:, 1] += bias
        replies = watch(wire, rows)
        healthy.append(alarms(replies[:-100]).mean())
        named += [reply["suspects"][:1] == [1] for reply in replies[-80:]]
    assert np.mean(healthy) < 0.07 and np.mean(named) > 0.9


def test_it_names_one_biased_sensor_among_many(wire, rng):
    rows = telemetry.noise(rng, 700, 52)
    rows[600:, 17] += 2
    assert np.mean([reply["suspects"][:1] == [17] for reply in watch(wire, rows)[-80:]]) > 0.9


@pytest.mark.parametrize("stream", [telemetry.noise, telemetry.plant, telemetry.daily])
@pytest.mark.parametrize("bias", [50, 1e6])
def test_a_gross_fault_is_not_blamed_on_the_sensors_that_it_misleads(wire, rng, stream, bias):
    rows = stream(rng, 550)
    rows[450:, 2] += bias
    assert [reply["suspects"][:1] for reply in watch(wire, rows)[-95:]] == [[2]] * 95


def frequent_code(rng, rows):
    rows[rng.random(len(rows)) < 0.15, 1] = -9999


def long_glitches(rng, rows):
    for start in range(30, len(rows), 110):
        rows[start:start + rng.integers(4, 9), 1] = -9999


def near_glitches(share, length):
    """15 deviations off: inside the fence for garbage, and often enough to set the usual step."""
    def spoil(rng, rows):
        is_bad = np.repeat(rng.random(len(rows)) < share, length)[:len(rows)]
        rows[:2400][is_bad[:2400], 1] = -16 * rows[:, 1].std()
    return pytest.param(spoil, id=f"near_glitches-{share}-{length}")


def glitches_after_the_baseline(rng, rows):
    rows[500:][rng.random(len(rows) - 500) < 0.02, 3] = -9999


def constant_until_after_the_baseline(rng, rows):
    rows[:600, 1] = 0


def silent_until_the_baseline_ends(rng, rows):
    rows[:394] = np.nan


def moving_as_one(rng, rows):
    rows[:] = rng.normal(size=rows.shape)
    rows += 30 * telemetry.wander(rng, len(rows), 2, 0.9) @ rng.normal(size=(2, rows.shape[1]))


@pytest.mark.parametrize("spoil", [frequent_code, long_glitches, glitches_after_the_baseline,
                                   constant_until_after_the_baseline,
                                   silent_until_the_baseline_ends, moving_as_one,
                                   near_glitches(0.1, 1), near_glitches(0.06, 3)])
def test_awkward_sensors_neither_blind_it_nor_keep_it_in_alarm(wire, spoil):
    healthy, named = [], []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        rows = telemetry.noise(rng, 2500)
        spoil(rng, rows)
        rows[2400:, 1] += 4 * (rows[2400:, 1] != -9999)
        replies = watch(wire, rows)
        healthy.append(alarms(replies[:-100]).mean())
        named += [reply["suspects"][:1] == [1] for reply in replies[-80:]]
    assert np.mean(healthy) < 0.08 and np.mean(named) > 0.9


def with_a_cycle(rng, count):
    cycle = 5 * np.sin(2 * np.pi * np.arange(count) / 200) + rng.normal(0, 0.05, count)
    return np.column_stack([telemetry.noise(rng, count), cycle])


@pytest.mark.parametrize("jump", [30, -30])
def test_a_drifting_sensor_that_jumps_is_in_alarm_until_it_is_back(wire, rng, jump):
    rows = with_a_cycle(rng, 2300)
    rows[1000:2000, 5] += jump
    replies = watch(wire, rows)
    assert [reply["suspects"][:1] for reply in replies[605:1600]] == [[5]] * 995
    assert alarms(replies[1700:]).mean() < 0.1


@pytest.mark.parametrize("every, start", [(30, 600), (60, 1200), (200, 3000), (60, 6000)])
def test_a_gross_fault_in_a_slow_sensor_is_laid_on_it(wire, rng, every, start):
    rows = np.column_stack([telemetry.noise(rng, start + 90), rng.normal(size=start + 90)])
    rows[start:, 5] += 1000
    rows[np.arange(len(rows)) % every > 0, 5] = np.nan
    assert [reply["suspects"][:1] for reply in watch(wire, rows)[-90:]] == [[5]] * 90


@pytest.mark.parametrize("every", [10, 30])
def test_a_slow_sensor_on_a_long_cycle_is_mostly_quiet(wire, every):
    shares = []
    for seed in range(4):
        rows = telemetry.daily(np.random.default_rng(seed), 3000)
        rows[np.arange(len(rows)) % every > 0, 0] = np.nan
        shares.append(alarms(watch(wire, rows)).mean())
    assert np.mean(shares) < 0.1


@pytest.mark.parametrize("adapt", [False, True])
def test_an_alarm_ends_when_all_the_sensors_fall_silent(wire, rng, adapt):
    rows = telemetry.noise(rng, 600)
    rows[500:, 0] += 20
    rows[520:] = np.nan
    states = alarms(watch(wire, rows, adapt=adapt))
    assert states[110:120].all() and not states[145:].any()


def every(rows, values):
    return np.where(np.arange(len(values)) % rows, np.nan, values)


HEALTHY_IN_THE_END = {
    "duty cycle": lambda rng, t: rng.normal(100 + 15 * ((t + 100) % 200 < 20)),
    "repaired drift": lambda rng, t: rng.normal(t / 20 - 20 * (abs(t - 1150) < 150), 0.2),
    "slow gauge that moves once": lambda rng, t: every(60, 90 - (t >= 1000)),
    "slow counter": lambda rng, t: every(60, rng.poisson(5, len(t)).cumsum()),
    "slow cycle": lambda rng, t: every(8, rng.normal(100 * np.sin(t / 230))),
}


@pytest.mark.parametrize("name", HEALTHY_IN_THE_END)
def test_a_healthy_sensor_is_not_left_in_alarm(wire, rng, name):
    values = HEALTHY_IN_THE_END[name](rng, np.arange(6000))
    rows = np.column_stack([values, rng.normal(size=(6000, 2))])
    assert alarms(watch(wire, rows))[-4000:].mean() < 0.05
