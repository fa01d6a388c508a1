"""The dashboard in headless Chromium."""
import numpy as np
import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By

from support.browser import open_browser
from support.daemon import wait_for
from support.web import Web
from support.wire import request

pytestmark = pytest.mark.plain


class Page:
    def __init__(self, browser):
        self.browser = browser
        self.run = browser.execute_script

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        """Of the elements that are on show."""
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".filter(node => node.checkVisibility()).map(node => node.textContent)",
                        selector)

    def wait_for(self, selector, text):
        wait_for(lambda: text in "".join(self.texts(selector)), f"{text} in {selector}")

    def wait_for_names(self, names):
        wait_for(lambda: self.texts("#sessions b") == names, f"a list from {names[:1]}")

    def choose(self, session):
        self.run("location.hash = new URLSearchParams({session: arguments[0]})", session)
        wait_for(lambda: self.texts("#name") == [session], f"session {session}")
        self.wait_for("#age", "after trial")

    def chart(self, canvas, path):
        return self.run(f"return Chart.getChart('{canvas}').{path}")

    def complaints(self):
        return [entry["message"] for entry in self.browser.get_log("browser")
                if entry["source"] != "rendering"]  # which minds that a test reads pixels


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with open_browser(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def daemon(start_daemon):
    return start_daemon("--http-port", 0)


@pytest.fixture
def page(browser):
    browser.get("about:blank")
    browser.get_log("browser")
    return Page(browser)


def test_it_follows_a_session_from_its_opening_to_the_daemons_end(daemon, wire, page):
    url = Web(daemon).url
    page.browser.get(url)
    page.wait_for("#notice", "No session yet")
    wire.ask("open", session="s", learner="kt", features=["up", "down"])
    page.wait_for("#age", "after trial 0.")
    replies = [wire.ask("update", session="s", x=[2, -1]) for _ in range(3)]
    page.wait_for("#age", "after trial 3.")
    page.wait_for("#t", "3")

    assert page.texts("#regret") == [f"{replies[-1]['regret']:.5g}"]
    for line, total in enumerate(["regret", "bound"]):
        drawn = page.chart("regret-plot", f"data.datasets[{line}].data")[1:]
        assert drawn == [{"x": reply["t"], "y": reply[total]} for reply in replies]
    spectrum = page.chart("spectrum-plot", "data.datasets[0].data")
    assert spectrum == [{"x": 1, "y": 0.875}, {"x": 2, "y": 0.125}]

    def colour_of(cell):
        return page.run("""const chart = Chart.getChart("map-plot");
            const {x, y} = chart.getDatasetMeta(0).data[arguments[0]];
            return [...chart.ctx.getImageData(x, y, 1, 1).data];""", cell)
    (red, _, blue, _), (minus_red, _, minus_blue, _) = colour_of(0), colour_of(1)
    assert blue > red + 50 and minus_red > minus_blue + 50
    heat_map = page.find("#map-plot")
    ActionChains(page.browser).move_to_element_with_offset(heat_map, 150, -150).perform()
    wait_for(lambda: page.chart("map-plot", "tooltip.title"), "a tooltip")
    assert page.chart("map-plot", "tooltip.title") == ["row up", "column down"]
    assert page.chart("map-plot", "tooltip.body[0].lines") == ["-0.3"]

    fetched = page.run("return performance.getEntriesByType('resource').map(entry => entry.name)")
    assert fetched and all(address.startswith(url) for address in fetched)
    assert page.complaints() == []

    wire.ask("delete", session="s")
    page.wait_for("#notice", "there is no session s")
    assert page.texts("#name") == []
    wire.close()
    daemon.stop()
    page.wait_for("#link", "no answer")


def test_every_kind_of_session_is_drawn_and_names_stay_text(daemon, wire, page, rng):
    markup = "<img src=x onerror=\"document.title='ran'\">&amp; #?+%20'"
    features = [markup, "</script>", "__proto__"]
    kinds = {
        markup: (dict(learner="pca", features=features), "Density", ""),
        "classical": (dict(learner="kt", space="classical", n=99), "Weights", "24 heaviest of 99"),
        "complex": (dict(learner="kt", space="complex", n=4), "Density", "by modulus"),
        "large": (dict(learner="ftl", n=200), "Density", "up to 4 × 4"),
        "sketch": (dict(learner="sketch", n=10), "Direction", "uu*"),
    }
    for name, (settings, _, _) in kinds.items():
        x = rng.normal(size=wire.ask("open", session=name, **settings)["config"]["n"])
        trial = dict(outcome=7) if name == "classical" else dict(x=x / np.linalg.norm(x))
        wire.ask("update", session=name, **trial)

    page.browser.get(Web(daemon).url)
    page.wait_for_names(list(kinds))
    for name, (_, title, note) in reversed(kinds.items()):
        page.choose(name)
        assert page.texts("#map-title") == [title] and note in page.texts("#map-note")[0]
        assert page.chart("spectrum-plot", "data.datasets[0].data[0].y") > 0
    assert page.chart("map-plot", "data.labels") == features
    assert page.texts("[aria-current=true] b") == [markup]
    assert page.run("return document.images.length") == 1
    assert page.complaints() == []


def test_many_sessions_are_paged_and_searched_behind_a_token(start_daemon, page, tmp_path):
    token = "0123456789abcdef"
    (tmp_path / "token").write_text(token)
    daemon = start_daemon("--http-port", 0, "--token-file", tmp_path / "token")
    names = sorted(f"s {i}" for i in range(1000))
    with daemon.connect() as wire:
        wire.ask("auth", token=token)
        wire.pipeline([request("open", session=name, learner="kt", n=2) for name in names])

    # This stands in for the prompt, which a headless browser does not show.
    page.browser.get(Web(daemon).url.replace("//", f"//anyone:{token}@"))
    page.wait_for_names(names[:50])
    page.find("#next").click()
    page.wait_for_names(names[50:100])
    page.find("#previous").click()
    page.wait_for_names(names[:50])

    page.find("#prefix").send_keys("s 73")
    page.wait_for_names(["s 73", *(f"s 73{i}" for i in range(10))])
    assert page.texts("#next") == []
    page.find("#sessions li:last-child a").click()
    page.wait_for("#name", "s 739")
    page.find("#prefix").send_keys("x")
    page.wait_for("#list-note", "No sessions")
