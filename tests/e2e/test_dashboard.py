"""The dashboard in headless Chromium."""
import re
import shlex
import signal
import subprocess

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys

from support.browser import Page, open_browser, resize
from support.daemon import BUILD
from support.web import Web, learn
from support.wire import request

pytestmark = pytest.mark.plain


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with open_browser(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def daemon(start_daemon):
    return start_daemon("--http-port", 0)


@pytest.fixture
def page(browser):
    page = Page(browser)
    yield page
    assert page.complaints() == []


def value_of(text):
    return float(text.replace(",", ""))


def restart(daemon):
    """On the same HTTP port, so that the page finds it again."""
    daemon.flags[daemon.flags.index("--http-port") + 1] = str(Web(daemon).port)
    if daemon.is_running:
        daemon.stop()
    daemon.start()


# ---- The answer first ----

def test_a_centred_session_leads_with_correlations_whatever_its_units(daemon, wire, page, rng):
    rows = rng.normal(size=(400, 5))
    rows[:, 1] = -rows[:, 0] + 0.05 * rows[:, 1]
    rows *= [1e-4, 1e-4, 300, 100, 0]
    names = ["shake 1", "shake 2", "volts", "flow", "stuck"]
    learn(wire, "plant", rows, learner="pca", k=2, features=names)
    learn(wire, "unrelated", rows[:, 1:4].copy(), learner="ftl", center=True)
    learn(wire, "young", rng.normal(size=(3, 4)), learner="pca")

    r = f"{np.corrcoef(rows[:, :2].T)[0, 1]:.3f}"
    assert page.show(daemon, "plant") == (
        f"The strongest pair is shake 1 and shake 2, with r = {r}: they move oppositely.")
    assert page.table("#pairs")[0] == ["shake 1", "shake 2", r]
    variances = np.linalg.eigvalsh(np.cov(rows.T))[::-1]
    for row, share, name in zip(page.table("#components"), variances / sum(variances), names[2:]):
        assert row[1] == f"{share:.1%}" and row[2].startswith(name)
    assert len(page.table("#components")) == 2
    assert "1 feature that never varied" in page.text("#correlation-note")
    red, _, blue = page.colour_of("correlation-plot", 1)
    assert red > blue + 150

    assert page.show(daemon, "unrelated").startswith("No two features move together")
    assert "steadiest" in page.text("#detail")
    assert min(page.colour_of("correlation-plot", 1)) > 210
    assert "chance" in page.show(daemon, "young")
    learn(wire, "newborn", rows[:1], learner="pca")
    assert "no correlation yet" in page.show(daemon, "newborn")
    assert page.texts("#correlation-plot, table") == []


def test_a_monitor_shows_its_state_its_surprise_and_its_suspects(daemon, wire, page, rng):
    rows = rng.normal(size=(900, 3))
    rows[500:520, 2] += 12
    rows[880:, 1] += 30
    settings = dict(learner="monitor", features=["heat", "flow", "<i>volts"], false_alarms=1e-4)
    for name, count in ("new", 5), ("well", 850), ("ill", 900):
        learn(wire, name, rows[:count], **settings)
    stats = wire.ask("stats", session="ill")
    first, last = stats["alarms"]

    assert page.show(daemon, "new").startswith("Learning") and page.texts("canvas") == []
    assert page.show(daemon, "well") == "Normal." and page.texts("#answer.good")
    assert "No trial has come" not in page.text("#as-of")
    page.skip(7200)
    page.wait_for("#as-of", "As of trial 850. No trial has come for at least 2 h.")
    assert f"ended at trial {first['end']}, and pointed to <i>volts" in page.text("#detail")
    assert re.match(rf"In alarm since trial {last['start']}\. The suspects? \w+ flow",
                    page.show(daemon, "ill"))
    assert [[start, end, suspects.split(",")[0]] for start, end, _, suspects in
            page.table("#episodes")] == [[str(last["start"]), "now", "flow"],
                                         [str(first["start"]), str(first["end"]), "<i>volts"]]
    for number, name in enumerate(["surprise", "threshold"]):
        assert page.line("surprise-plot", number) == [
            list(point) for point in zip(stats["surprises"]["t"], stats["surprises"][name])]
    assert page.chart("surprise-plot", "options.plugins.shading.spans.flat()") == [
        first["start"], first["end"], last["start"], 900]
    assert page.texts("#totals") == [] and page.texts("#answer.bad")

    page.wait_for("#alarm-count", "1")
    assert page.texts("#sessions .state") == ["alarm", "learning", "normal"]
    page.find("#alarms").click()
    page.wait_for_names(["ill"])
    wire.ask("rebaseline", session="ill")
    page.wait_for("#headline", "Learning")
    page.wait_for("#list-note", "No monitors in alarm")


def test_a_blend_says_whether_it_paid(daemon, wire, page, rng):
    y = 1e4 * rng.normal(size=300)
    rows = y[:, None] + 1e3 * rng.normal(size=(300, 3)) * [1.2, 1, 3]
    names = ["linear", "trees", "vendor"]
    replies = learn(wire, "blend", rows, y, learner="blend", features=names)
    ours, best, mean = (np.sqrt(np.mean((forecasts - y)**2)) for forecasts in
                        [[reply["forecast"] for reply in replies], rows[:, 1], rows.mean(axis=1)])
    wire.ask("forecast", session="blend", key="monday", x=rows[0])
    assert page.show(daemon, "blend") == (
        f"Blending paid: its RMSE is {1 - ours / best:.1%} below that of the best model (trees), "
        f"and {1 - ours / mean:.1%} below that of the plain mean.")
    assert [value_of(row[1]) for row in page.table("#errors")] == pytest.approx(
        [ours, mean, best], rel=1e-3)
    weights = wire.ask("predict", session="blend", want=["weights"])["weights"]
    assert {row[0]: row[1] for row in page.table("#experts")} == {
        name: f"{weight:.1%}" for name, weight in zip(names, weights)}
    assert page.text("#detail") == "1 outcome is still awaited." and page.texts("#answer.good")
    wire.ask("amend", session="blend", add=["network"], retire=["vendor"])
    page.wait_for("#experts", "network")

    rows[:, 2] = y + rng.normal(size=300)
    learn(wire, "lost", rows, y, learner="eg", space="classical", features=names)
    assert re.fullmatch(r"Blending did not pay: its RMSE is \d+ times that of the best model "
                        r"\(vendor\)\.", page.show(daemon, "lost"))
    assert page.texts("#answer.bad")


def test_discounted_totals_and_lower_bounds_are_called_so(daemon, wire, page, rng):
    rows, y = rng.normal(size=(100, 3)), rng.normal(size=100)
    replies = learn(wire, "fading", rows, y, learner="eg", space="classical", half_life=10)
    assert "lately" in page.show(daemon, "fading") and "discounted" in page.text("#detail")
    mean = np.average([reply["loss"] for reply in replies], weights=2**(np.arange(100) / 10))
    assert value_of(page.table("#errors")[0][1]) == pytest.approx(np.sqrt(mean), rel=1e-3)
    assert page.text("#total_loss-label") == "Discounted loss" and page.text("#bound") == "none"
    assert page.text("#best_loss-label") == "Best discounted loss"
    assert "There is no bound, since" in page.text("#regret-note")

    learn(wire, "matrices", rows, y, learner="eg")
    page.show(daemon, "matrices")
    assert page.text("#best_loss-label") == "Lower bound on the best loss"
    assert page.text("#regret-label") == "Regret, at most"
    assert page.chart("regret-plot", "data.datasets[0].label") == "regret, at most"


def test_it_follows_a_session_from_the_empty_pages_command(daemon, wire, page, tmp_path):
    page.hurries = False
    page.visit(daemon)
    page.wait_for("#notice code", "matlunch stream")
    (tmp_path / "FILE").write_text("up,down\n1,2\n2,1\n4,3\n")
    subprocess.run([BUILD / "matlunch", *shlex.split(page.text("#notice code"))[1:]], cwd=tmp_path,
                   check=True, capture_output=True)
    page.wait_for("#as-of", "As of trial 3.")

    wire.ask("open", session="s", learner="kt", features=["up", "down"])
    page.visit(daemon, session="s")
    page.wait_for("#headline", "No trials yet")
    assert page.texts("canvas") == []
    replies = [wire.ask("update", session="s", x=[2, -1]) for _ in range(3)]
    page.wait_for("#as-of", "As of trial 3.")
    page.wait_for("#t", "3")
    assert page.text("#headline").startswith("It puts 87.5% of its weight on one direction")
    for number, total in enumerate(["regret", "bound"]):
        assert page.text(f"#{total}") == f"{replies[-1][total]:.4f}"
        assert page.line("regret-plot", number)[1:] == [[one["t"], one[total]] for one in replies]
    assert page.line("spectrum-plot", 0) == [[1, 0.875], [2, 0.125]]

    (red, _, blue), (minus_red, _, minus_blue) = (page.colour_of("map-plot", i) for i in (0, 1))
    assert blue > red + 50 and minus_red > minus_blue + 30
    heat_map = page.find("#map-plot")
    ActionChains(page.browser).move_to_element_with_offset(heat_map, 150, -150).perform()
    page.until(lambda: page.chart("map-plot", "tooltip.title"), "a tooltip")
    assert page.chart("map-plot", "tooltip.title") == ["row up", "column down"]
    assert page.chart("map-plot", "tooltip.body[0].lines") == ["-0.3"]

    fetched = page.run("return performance.getEntriesByType('resource').map(entry => entry.name)")
    assert fetched and all(address.startswith(Web(daemon).url) for address in fetched)


def test_every_kind_of_session_is_drawn_and_names_stay_text(daemon, wire, page, rng):
    markup = "<img src=x onerror=\"document.title='ran'\">&amp; #?+%20'"
    features = [markup, "</script>", "__proto__"]
    kinds = {
        markup: (dict(learner="pca", features=features), 3, "#pairs", markup),
        "blend": (dict(learner="blend", features=features), 3, "#experts", markup),
        "classical": (dict(learner="kt", space="classical"), 99, "#weights-note", "24 heaviest"),
        "complex": (dict(learner="kt", space="complex"), 4, "#map-note", "by modulus"),
        "large": (dict(learner="ftl"), 200, "#map-note", "up to 4 × 4"),
        "sketch": (dict(learner="sketch"), 10, "#map-note", "uu*"),
        "winnow": (dict(learner="winnow"), 4, "#detail", "in 3 trials"),
    }
    for name, (settings, n, selector, text) in kinds.items():
        labels = [1, -1, 1] if name in ("blend", "winnow") else None
        learn(wire, name, rng.random((3, n)) / n, labels, **settings)
        headline = page.show(daemon, name)
        assert text in page.text(selector) and not re.search("NaN|undefined|null", headline)
        assert page.run("return document.images.length") == 1
    page.wait_for_names(list(kinds))


# ---- Never old figures under "live" ----

def test_a_session_made_anew_shows_nothing_of_the_old_one(daemon, wire, page, rng):
    def stream(slope):
        learn(wire, "s", rng.normal(size=(50, 1)) * [1, slope], learner="pca", seed=1)
    stream(2)
    rising = wire.ask("export", session="s")["bytes"]
    assert "r = 1.000" in page.show(daemon, "s")
    total = page.text("#total_loss")

    page.block("stats")  # so that the page sees the same name, seed and t, and nothing between
    wire.ask("delete", session="s")
    stream(-30)
    page.block()
    page.until(lambda: page.text("#total_loss") not in (total, ""), "the new totals")
    assert "r = 1.000" not in page.text("#headline")
    page.wait_for("#headline", "r = -1.000")
    wire.ask("import", session="s", attachment=rising, replace=True)
    page.wait_for("#headline", "r = 1.000")
    assert page.text("#total_loss") == total

    wire.ask("delete", session="s")
    page.wait_for("#notice", "Session s was deleted.")
    assert page.texts("#session") == []
    page.visit(daemon, session="never")
    page.wait_for("#notice", "There is no session never.")


def test_a_silent_or_dead_daemon_is_told_at_any_scroll_position(daemon, page, rng):
    with daemon.connect() as wire:
        learn(wire, "s", rng.normal(size=(5, 3)), learner="pca")
    page.show(daemon, "s")
    page.wait_for("#link", "live")
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        page.skip(7200)
        page.wait_for("#warning", "These figures are 2 h old")
        assert page.text("#link") != "live"
        for size in (1440, 900), (375, 667), (667, 375):
            resize(page.browser, *size)
            page.run("document.getElementById('spectrum-panel').scrollIntoView()")
            assert page.is_in_view("#warning") and not page.is_in_view("#name")
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    page.wait_for("#link", "live")

    daemon.stop()
    page.wait_for("#warning", "No answer from the daemon. These figures are")
    restart(daemon)
    page.wait_for("#t", "5")
    with daemon.connect() as wire:
        wire.ask("update", session="s", x=[1, 2, 3])
    page.wait_for("#as-of", "As of trial 6.")
    page.wait_for("#link", "live")
    page.until(lambda: page.text("#t") == "6" and not page.texts("#warning"), "no warning")


def test_the_totals_of_a_large_session_move_after_a_restart(daemon, page, rng):
    with daemon.connect() as wire:
        learn(wire, "s", rng.normal(size=(2, 1200)), learner="kt")
    page.block("picture")
    page.visit(daemon, session="s")
    page.wait_for("#t", "2")
    page.block("picture", "stats")  # so that the next line's is the request that loads it
    restart(daemon)
    assert Web(daemon).view("stats", session="s")["rest"] == 0.5
    page.block("picture")
    with daemon.connect() as wire:
        wire.ask("update", session="s", outcome=0)
    page.wait_for("#t", "3")
    page.wait_for("#link", "live")
    assert page.text("#headline") == "Drawing…"


def test_a_session_that_a_restart_has_lost_leaves_the_page(start_daemon, page, rng):
    daemon = start_daemon("--http-port", 0, "--ephemeral")
    with daemon.connect() as wire:
        learn(wire, "s", rng.normal(size=(5, 3)), learner="pca")
    page.show(daemon, "s")
    daemon.stop()
    page.wait_for("#warning", "No answer from the daemon.")
    restart(daemon)
    page.wait_for("#notice", "Session s was deleted")
    page.wait_for_names([])
    assert page.texts("#session") == []


@pytest.mark.parametrize("view, words", [
    ("picture", "the picture"), ("stats", "the session's figures"), ("list", "the list")])
def test_one_part_that_falls_behind_shows_its_age(daemon, wire, page, rng, view, words):
    learn(wire, "s", rng.normal(size=(5, 3)), learner="pca")
    page.show(daemon, "s")
    page.block(view)
    wire.ask("update", session="s", x=[1, 2, 3])
    page.wait_for(*("#sessions", "t\u00a0=\u00a06") if view == "stats" else ("#t", "6"))
    page.skip(7200)
    page.wait_for("#warning", f"Not live: {words}, 2 h old")
    assert page.text("#link") == "behind" and page.texts(".old")
    if view == "picture":
        page.wait_for("#as-of", "As of trial 5, 2 h ago.")
    page.block()
    page.wait_for("#link", "live")
    assert page.texts(".old") == []


def test_a_costly_picture_that_is_behind_is_never_live(daemon, wire, page, rng):
    page.visit(daemon, session="s")
    page.keep_picture(600)
    learn(wire, "s", rng.normal(size=(1, 3)), learner="kt")
    page.wait_for("#as-of", "As of trial 1.")
    wire.ask("update", session="s", outcome=0)
    page.wait_for("#t", "2")
    assert re.match(r"As of trial 1, \d+ s ago\. It is costly.* 10 min", page.text("#as-of"))
    assert "the picture" in page.text("#warning") and page.text("#link") == "behind"


def test_a_changed_token_is_named(start_daemon, page, tmp_path):
    token = tmp_path / "token"
    token.write_text("0123456789abcdef")
    daemon = start_daemon("--http-port", 0, "--token-file", token)
    # This stands in for the prompt, which a headless browser does not show.
    page.browser.get(Web(daemon).url.replace("//", f"//anyone:{token.read_text()}@"))
    page.wait_for("#notice code", f"--port {daemon.port} --token-file")
    token.write_text("fedcba9876543210")
    restart(daemon)
    page.wait_for("#warning", "token has changed")
    assert page.texts("#sign-in") == ["Enter the token"]


# ---- Figures that can be read ----

@pytest.mark.parametrize("unit", [1e-60, 1, 4e4])
def test_totals_add_up_and_an_axis_has_one_notation(daemon, wire, page, rng, unit):
    last = learn(wire, "s", unit * rng.normal(size=(200, 3)), learner="hedge")[-1]
    resize(page.browser, 1024, 768)
    page.show(daemon, "s")
    names = ["total_loss", "best_loss", "regret", "bound"]
    totals = [page.text(f"#{name}") for name in names]
    assert list(map(value_of, totals)) == pytest.approx(
        [last[name] for name in names], abs=abs(last["regret"]) / 100, rel=0)
    assert not any(page.each("#totals, #totals dd", "node.scrollWidth > node.clientWidth"))
    ticks = page.ticks("regret-plot", "y")
    assert "0" in ticks and len(set(ticks)) >= 3
    for texts in totals, ticks:
        assert len({text.partition("e")[2] for text in texts if text != "0"}) == 1


def test_a_spectrum_keeps_its_points_and_a_legend_its_session(daemon, wire, page, rng):
    wire.ask("open", session="steep", learner="hedge", space="classical", n=5, eta=100)
    wire.ask("update", session="steep", loss=[0, 0.02, 0.05, 0.1, 1])
    wire.ask("open", session="shallow", learner="hedge", space="classical", n=3, eta=4)
    wire.ask("update", session="shallow", loss=[0, 0.5, 1])
    learn(wire, "unrelated", rng.normal(size=(2000, 3)), learner="kt")
    for session, n in ("shallow", 3), ("steep", 5):
        page.show(daemon, session)
        assert page.chart("spectrum-plot", "scales.y.options.title.text") == "weight (logarithmic)"
        assert len(set(page.ticks("spectrum-plot", "y"))) >= 3
        assert page.run("""const chart = Chart.getChart("spectrum-plot");
            return chart.getDatasetMeta(0).data.filter(p => chart.isPointInArea(p)).length""") == n
    assert "Hollow points are below" in page.text("#spectrum-note")

    page.chart("regret-plot", "hide(0)")
    assert page.show(daemon, "unrelated").startswith("It favours nothing much")
    assert page.chart("regret-plot", "isDatasetVisible(0)")
    assert min(page.colour_of("map-plot", 1)) > 210 > min(page.colour_of("map-plot", 0))


def test_long_names_can_be_told_apart(daemon, wire, page, rng):
    stem = "plant/north/building-7/floor-2/compressor-station"
    features = [f"{stem}/{a}/bearing temperature, drive end {b}" for a in "AB" for b in "12"]
    learn(wire, f"{stem}/A", rng.normal(size=(9, 4)), learner="pca", features=features)
    learn(wire, f"{stem}/B", rng.normal(size=(9, 4)), np.zeros(9), learner="blend",
          features=features)
    resize(page.browser, 375, 667)
    page.show(daemon, f"{stem}/A")
    assert len(set(page.ticks("correlation-plot", "y"))) == 4
    page.show(daemon, f"{stem}/B")
    assert sorted(page.texts("#experts bdi")) == features
    assert not any(page.each("html, #sessions b, section", "node.scrollWidth > node.clientWidth"))


# ---- Getting about ----

@pytest.fixture
def names(wire):
    names = [f"Pump {i:03}" for i in range(0, 600, 2)]
    wire.pipeline([request("open", session=name, learner="kt", n=2) for name in names])
    return names


def test_the_list_is_searched_and_follows_a_link_a_reload_and_back(daemon, page, names):
    page.visit(daemon, session=names[222])
    page.wait_for_names(names[222:272])
    assert page.text("#previous") == "First"
    page.find("#previous").click()
    page.wait_for_names(names[:50])
    page.find("#next").click()
    page.wait_for_names(names[50:100])
    page.find("#sessions li:last-child a").click()
    page.browser.refresh()
    page.wait_for_names(names[50:100])
    assert page.text("[aria-current=true] b") == names[99]
    assert page.is_in_view("[aria-current=true]", "ul")
    for _ in range(2):
        page.browser.back()
    page.wait_for_names(names[:50])
    page.wait_for("#name", names[222])

    page.find("#search").send_keys("MP 57")
    page.wait_for_names(names[285:290])
    page.browser.refresh()
    page.wait_for_names(names[285:290])
    assert page.texts("#next") == []
    page.find("#search").send_keys("<b>")
    page.wait_for("#list-note", "No sessions match “MP 57<b>”.")
    page.visit(daemon, session=names[100])
    page.wait_for_names(names[100:150])
    assert page.find("#search").get_property("value") == ""


def test_the_focus_survives_paging_and_arrivals_on_a_small_screen(daemon, wire, page, names):
    def focused():
        return page.browser.switch_to.active_element.text.split("\n")[0]
    resize(page.browser, 667, 375)
    page.visit(daemon)
    page.wait_for_names(names[:50])
    page.wait_for("#headline", "No trials yet")
    assert page.find("#sessions").size["height"] > 150 and page.is_in_view("#answer")
    page.run("document.querySelector('#sessions li:nth-child(2) a').focus()")
    wire.ask("open", session="Pump 001", learner="kt", n=2)
    page.wait_for("#sessions", "Pump 001")
    assert focused() == names[1]
    wire.pipeline([request("delete", session=name) for name in (names.pop(1), "Pump 001")])
    page.wait_for_names(names[:50])
    assert focused() in names

    page.run("document.getElementById('next').focus()")
    for start in range(50, 300, 50):
        ActionChains(page.browser).send_keys(Keys.ENTER).perform()
        page.wait_for_names(names[start:start + 50])
        assert focused() == "Next"
    assert page.find("#next").get_attribute("aria-disabled") == "true"
