"""Headless Chromium, kept off the network, and the dashboard in it."""
import os
import shutil
import time
from urllib.parse import urlencode

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from support.daemon import wait_for
from support.web import Web


def resize(browser, width, height):
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})


def open_browser(profile, width=1440, height=900):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
             "disable-background-networking", "disable-component-update", "disable-dev-shm-usage",
             "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", f"user-data-dir={profile}"]
    if os.geteuid() == 0:
        flags.append("no-sandbox")  # Chromium will not start as root with it
    for flag in flags:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    browser = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    resize(browser, width, height)
    return browser


class Page:
    """A fresh page in a browser that other tests have used."""

    def __init__(self, browser):
        self.browser = browser
        self.run = browser.execute_script
        self.hurries = True
        browser.get("about:blank")
        browser.get_log("browser")
        browser.execute_cdp_cmd("Network.enable", {})
        self.block()
        resize(browser, 1440, 900)

    def visit(self, daemon, **place):
        self.browser.get(f"{Web(daemon).url}#{urlencode(place)}")

    def show(self, daemon, session):
        """Waits for the session's answer, and returns its headline."""
        self.visit(daemon, session=session)
        self.until(lambda: self.text("#name") == session, f"session {session}")
        self.wait_for("#as-of", "As of trial")
        return self.text("#headline")

    def block(self, *views):
        """Makes the requests for these views fail, and no others."""
        self.browser.execute_cdp_cmd("Network.setBlockedURLs",
                                     {"urls": [f"*/api/{view}?*" for view in views]})

    def keep_picture(self, seconds):
        """Makes the next picture come again and again, as a costly one does while it rests."""
        self.run("""const fetch = window.fetch, seconds = arguments[0];
            let kept;
            window.fetch = async (address, options) => {
              if (!address.pathname.endsWith("/picture")) return fetch(address, options);
              kept ??= await (await fetch(address, options)).text();
              const headers = {"Content-Type": "application/json", Age: 0, Rest: seconds};
              return new Response(kept, {headers});
            };""", seconds)

    def skip(self, seconds):
        """Puts the page's clock forward."""
        self.run("const now = Date.now; Date.now = () => now() + 1000 * arguments[0]", seconds)

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def each(self, selector, expression):
        """Of each `node` that is on show."""
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        f".filter(node => node.checkVisibility()).map(node => {expression})",
                        selector)

    def texts(self, selector):
        return self.each(selector, "node.textContent")

    def text(self, selector):
        return "".join(self.texts(selector))

    def table(self, selector):
        """The texts of its rows' cells, less the empty ones."""
        return self.each(f"{selector} tr",
                         "[...node.cells].map(cell => cell.textContent).filter(Boolean)")

    def is_in_view(self, selector, container="body"):
        return self.each(selector, f"""{{
            const {{top, bottom}} = node.getBoundingClientRect();
            const box = node.closest("{container}").getBoundingClientRect();
            return top + 1 >= Math.max(box.top, 0) &&
                bottom - 1 <= Math.min(box.bottom, innerHeight);
        }}""") == [True]

    def until(self, condition, what):
        """If it `hurries`, the page asks again at once, as when its tab comes back into view."""
        def holds():
            if condition():
                return True
            time.sleep(0.08)
            if self.hurries:
                self.run("document.dispatchEvent(new Event('visibilitychange'))")
        wait_for(holds, what)

    def wait_for(self, selector, text):
        self.until(lambda: text in self.text(selector), f"{text} in {selector}")

    def wait_for_names(self, names):
        self.until(lambda: self.texts("#sessions b") == names, f"a list from {names[:1]}")

    def chart(self, canvas, path):
        return self.run(f"return Chart.getChart('{canvas}').{path}")

    def line(self, canvas, number):
        """Its points, as the tooltips give them."""
        return self.chart(canvas, f"data.datasets[{number}].data.map(p => [p.at, p.value])")

    def ticks(self, canvas, axis):
        return self.chart(canvas, f"scales.{axis}.ticks.map(tick => tick.label)")

    def colour_of(self, canvas, cell):
        """Red, green and blue, at the middle of a heat map's cell."""
        return self.run(f"""const chart = Chart.getChart("{canvas}");
            const {{x, y}} = chart.getDatasetMeta(0).data[arguments[0]];
            return [...chart.ctx.getImageData(x, y, 1, 1).data].slice(0, 3);""", cell)

    def complaints(self):
        """What the scripts have logged. Refused requests and a test's reading of pixels are not."""
        return [entry["message"] for entry in self.browser.get_log("browser")
                if entry["source"] not in ("network", "rendering")]
