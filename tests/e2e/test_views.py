"""The dashboard's data, under /api/."""
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.daemon import wait_for
from support.web import STATES, Web, learn, open_monitors, unit_rows
from support.wire import array_in, request


@pytest.fixture
def daemon(start_daemon):
    return start_daemon("--http-port", 0)


def strongest(matrix):
    """The entry of greatest modulus in each of at most 64 x 64 blocks."""
    matrix = abs(matrix) if np.iscomplexobj(matrix) else matrix
    count = min(len(matrix), 64)
    cuts = np.arange(1, count) * len(matrix) // count
    return [[block.flat[abs(block).argmax()] for block in np.hsplit(band, cuts)]
            for band in np.vsplit(matrix, cuts)]


def assert_shows(shown, exact):
    np.testing.assert_allclose(np.array(shown, float), exact, rtol=1e-4, atol=1e-12,
                               equal_nan=False)


def assert_spectrum(picture, values):
    ranks = np.array(picture["spectrum"]["rank"])
    assert len(set(ranks)) == min(len(values), 128) and (ranks[0], ranks[-1]) == (1, len(values))
    assert_shows(picture["spectrum"]["value"], np.sort(values)[::-1][ranks - 1])


def test_stats_are_the_wires_without_the_features(web, wire):
    name = '<b> é/%+&"'
    wire.ask("open", session=name, learner="kt", features=["a", "b"])
    wire.ask("update", session=name, x=[1, 2])
    shown, expected = web.view("stats", session=name), wire.ask("stats", session=name)
    del shown["rest"], expected["config"]["features"]
    assert shown == expected


@pytest.mark.parametrize("flags", [[], ["--ephemeral"]])
def test_the_list_is_narrowed_by_any_part_of_a_name_and_by_state(start_daemon, rng, flags):
    daemon = start_daemon("--http-port", 0, *flags)
    pumps = [f"{i:03} Pümp" for i in range(0, 120, 2)]
    with daemon.connect() as wire:
        open_monitors(wire, rng)
        wire.pipeline([request("open", session=name, learner="kt", n=2)
                       for name in [*pumps, *(f"{i:03} 5% fan" for i in range(1, 120, 2))]])

    def listed(**query):
        return [entry["session"] for entry in Web(daemon).view("list", **query)["sessions"]]
    assert listed(search="PÜM") == pumps[:50]
    assert listed(search="pÜm", after=pumps[49]) == pumps[50:]
    assert listed(search="117 5%") == ["117 5% fan"]
    assert listed(search="%p") == listed(search="_") == listed(search="pü", state="alarm") == []
    assert listed(search="AR") == ["alarm", "learning"]
    assert [listed(state=state) for state in STATES] == [[state] for state in STATES]


@pytest.mark.parametrize("n", [6, 150])
def test_a_centred_session_shows_correlations_whatever_its_units(web, wire, rng, n):
    rows = (rng.normal(size=(200, n)) + rng.normal(size=(200, 1))) * np.logspace(-6, 6, n)
    learn(wire, "s", rows, learner="pca", k=2)
    shown, correlations = web.picture_at("s", 200)["correlation"], np.corrcoef(rows.T)
    assert_shows(shown["heat_map"]["cells"], strongest(correlations))
    order = np.argsort(-abs(np.triu(correlations, 1)), axis=None)[:8]
    assert [pair["names"] for pair in shown["pairs"]] == [list(divmod(i, n)) for i in order]
    assert_shows([pair["r"] for pair in shown["pairs"]], correlations.flat[order])

    variances, axes = np.linalg.eigh(np.cov(rows.T))
    shares = variances[::-1][:2] / variances.sum()
    assert_shows([shown["share"], *(one["share"] for one in shown["components"])],
                 [shares.sum(), *shares])
    for component, axis in zip(shown["components"], axes.T[::-1]):
        assert [one["name"] for one in component["heaviest"]] == list(np.argsort(-abs(axis))[:3])


def test_a_feature_that_never_varied_has_no_correlation(web, wire, rng):
    rows = np.column_stack([rng.normal(size=50), np.full(50, 0.1), rng.normal(size=50)])
    learn(wire, "s", rows, learner="pca", half_life=20)
    shown = web.picture_at("s", 50)["correlation"]
    assert shown["constants"] == 1 and shown["heat_map"]["cells"][1] == [None] * 3
    assert [pair["names"] for pair in shown["pairs"]] == [[0, 2]]


def test_a_few_lucky_trials_do_not_make_the_best_expert(web, wire, rng):
    y = rng.normal(size=60)
    rows = y[:, None] + rng.normal(size=(60, 40)) * np.linspace(1, 2, 40)
    rows[:, 0], rows[-3:, 0] = np.nan, y[-3:]
    learn(wire, "s", rows, y, learner="blend")
    shown, losses = web.picture_at("s", 60)["blending"], np.sum((rows.T - y)**2, axis=1)
    assert shown["best"]["name"] == np.nanargmin(losses) and len(shown["experts"]) == 24
    assert_shows([shown["best"]["loss"], shown["mean_loss"]],
                 [np.nanmin(losses), np.sum((np.nanmean(rows, axis=1) - y)**2)])
    assert "experts" not in web.view("stats", session="s")


@pytest.mark.parametrize("n, space", [(5, "real"), (70, "complex"), (330, "real")])
def test_the_picture_is_the_reduced_density(web, wire, rng, n, space):
    rows = unit_rows(rng, 20, n, space)
    learn(wire, "s", rows, learner="kt", space=space)
    density = (rows.T @ rows.conj() + np.eye(n) / 2) / (20 + n / 2)
    picture = web.picture_at("s", 20)
    assert_shows(picture["heat_map"]["cells"], strongest(density))
    assert_spectrum(picture, np.linalg.eigvalsh(density))
    assert (picture["heat_map"]["first"][0], picture["heat_map"]["last"][-1]) == (0, n - 1)
    heaviest = picture["heaviest"][0]
    assert heaviest["name"] == np.diag(density).real.argmax()
    assert_shows(heaviest["value"], np.diag(density).real.max())


@pytest.mark.parametrize("learner", ["sketch", "fpl-fixed"])
def test_a_learner_without_a_density_shows_its_direction(web, wire, rng, learner):
    learn(wire, "s", unit_rows(rng, 5, 100), learner=learner, horizon=100)
    direction = array_in(wire.ask("predict", session="s", want=["direction"]), "direction")
    picture = web.picture_at("s", 5)
    assert_shows(picture["heat_map"]["cells"], strongest(np.outer(direction, direction)))
    assert_spectrum(picture, direction**2)


def test_a_classical_session_shows_its_heaviest_weights(web, wire, rng):
    names, losses = np.array([f"expert {i}" for i in range(500)]), rng.random(500)
    wire.ask("open", session="s", learner="hedge", space="classical", features=names, eta=1)
    wire.ask("update", session="s", loss=losses)
    weights = np.exp(-losses) / np.exp(-losses).sum()
    picture, order = web.picture_at("s", 1), np.argsort(losses)[:24]
    assert [entry["name"] for entry in picture["heaviest"]] == list(names[order])
    assert_shows([entry["value"] for entry in picture["heaviest"]], weights[order])
    assert_spectrum(picture, weights)


def test_all_viewers_share_one_picture_until_it_has_rested(web, wire, rng):
    learn(wire, "s", unit_rows(rng, 1, 300), learner="kt")
    reserved = web.metrics()['matlunch_memory_bytes{use="evictable"}']
    began = time.monotonic()
    with ThreadPoolExecutor(8) as viewers:
        pictures = list(viewers.map(lambda _: web.view("picture", session="s"), range(8)))
    rest = pictures[0]["rest"]
    assert {picture["t"] for picture in pictures} == {1}
    assert 0.5 <= rest <= max(0.5, 40 * (time.monotonic() - began))
    wire.ask("update", session="s", outcome=0)
    web.picture_at("s", 2)
    assert time.monotonic() - began >= min(picture["rest"] for picture in pictures)

    metrics = web.metrics()
    assert metrics['matlunch_memory_bytes{use="evictable"}'] == reserved
    assert metrics['matlunch_memory_bytes{use="sessions"}'] == 0


def test_a_picture_follows_its_session(web, wire):
    wire.ask("open", session="s", learner="kt", n=2)
    assert_shows(web.picture_at("s", 0)["heat_map"]["cells"], [[0.5, 0], [0, 0.5]])
    wire.ask("update", session="s", x=[1, -1])
    assert_shows(web.picture_at("s", 1)["heat_map"]["cells"], [[0.5, -0.25], [-0.25, 0.5]])


def test_a_delete_drops_the_kept_answers_and_a_picture_is_of_one_instance(web, wire, rng):
    learn(wire, "s", unit_rows(rng, 1, 300), learner="kt")
    old = dict(session="s", instance=web.view("stats", session="s")["instance"])
    assert web.view("picture", **old)["ok"]
    wire.ask("delete", session="s")
    for view in "stats", "picture":
        assert web.view(view, **old)["error"]["code"] == "not_found"
    assert not web.view("stats", session="s")["ok"]
    learn(wire, "s", unit_rows(rng, 1, 2), learner="kt")
    assert web.view("stats", session="s")["config"]["n"] == 2
    assert web.view("picture", **old)["error"]["code"] == "conflict"


def test_one_slow_load_does_not_hold_the_totals_and_a_kept_picture_has_an_age(daemon, wire, rng):
    learn(wire, "s", unit_rows(rng, 1, 1200), learner="kt")
    wire.close()
    daemon.stop()
    web = Web(daemon.start())
    assert web.view("stats", session="s")["rest"] == 0.5
    wait_for(lambda: int(web.fetch("/api/picture?session=s").headers["Age"]) > 0, "an age")


def test_a_picture_may_not_crowd_out_the_sessions(start_daemon):
    daemon = start_daemon("--http-port", 0, "--max-memory", "24M", "--ephemeral")
    with daemon.connect() as wire:
        wire.ask("open", session="s", learner="kt", n=400, want=[])
    error = Web(daemon).view("picture", session="s")["error"]
    assert error["code"] == "too_large" and "--max-memory" in error["message"]
    assert Web(daemon).view("stats", session="s")["ok"]


def test_views_are_limited_in_number(web):
    def is_refused(batch):
        return any(web.fetch(f"/api/stats?session={batch}-{i}").status == 503 for i in range(80))
    with ThreadPoolExecutor(8) as viewers:
        wait_for(lambda: any(list(viewers.map(is_refused, range(8)))), "the views to run out")
    wait_for(lambda: web.fetch("/api/list").status == 200, "a view to be free")
