"""A page that has lost its server says so, and one whose server could tell of the end shows that."""

import os
import re
import signal

import pytest

from support.browser import Served, open_browser
from support.product import LOAD, eventually
from support.slow_line import SlowLine

SET_HIDDEN = """Object.defineProperty(document, "hidden", {{ value: {}, configurable: true }});
                document.dispatchEvent(new Event("visibilitychange"))"""


def serve_a_command(recordings, *flags):
    return Served(recordings, *flags, "run", "-rate=200ms", LOAD, "memory=100", "sleep=600")


def through(line, served):
    return served.link.replace(f":{served.port}/", f":{line.port}/")


def test_a_stall_withdraws_the_present_and_its_end_restores_it(recordings, browser):
    with serve_a_command(recordings) as served, SlowLine(served.port) as line:
        browser.do("goto", through(line, served))
        browser.sees("#meters", " now")
        browser.sees("[aria-label=Processes]", "load")
        line.flows.clear()
        assert "the terminal where the command ran" in browser.sees("#connection", "No answer since")
        browser.assert_is_withdrawn()
        browser.do("click", "[aria-label='Zoom in']")
        line.flows.set()
        browser.sees("#state", "RUNNING")
        browser.sees("#meters", " now")
        eventually(lambda: "does not answer" not in browser.text("main") and "No answer" not in browser.text("main"))


@pytest.mark.parametrize("trouble", ["hidden", "slow"])
def test_the_end_is_heard_all_the_same(recordings, browser, trouble):
    with serve_a_command(recordings) as served, SlowLine(served.port, 0.6 if trouble == "slow" else 0) as line:
        browser.do("goto", through(line, served))
        browser.sees("#memory .legend", "MiB")
        eventually(lambda: any("/api/ending" in url for url in browser.page.seen.requests.now))
        if trouble == "hidden":
            browser.do("evaluate", SET_HIDDEN.format("true"))
        served.process.send_signal(signal.SIGTERM)
        served.process.wait()
        browser.do("evaluate", SET_HIDDEN.format("false"))
        browser.sees("#connection", "The job has ended")
        assert "signal 15 (SIGTERM)" in browser.text("#verdict")
        browser.sees("#memory .legend", "MiB")


def test_a_plot_that_failed_is_fetched_when_the_server_returns(recordings, browser):
    with serve_a_command(recordings) as served, SlowLine(served.port) as line:
        browser.do("goto", through(line, served))
        eventually(lambda: re.search(r"\(([4-9]|\d\d)[\d.]* s", browser.text("#span")))
        line.is_cut = True
        browser.drag_without_an_answer("#memory", 0.1, 0.5)
        browser.sees("#plots", "does not answer")
        line.is_cut = False
        eventually(lambda: "does not answer" not in browser.text("#plots"))


def test_a_process_and_its_memory_show_together_on_a_phone(recordings):
    phone = {"viewport": {"width": 360, "height": 700}, "isMobile": True}
    with serve_a_command(recordings) as served, open_browser(**phone) as browser:
        browser.do("goto", served.link)
        browser.sees("[aria-label=Processes]", "load 10")
        box = browser.page.locator("[aria-label=Processes] td").nth(1).boundingBox().now
        assert box["x"] + box["width"] < 360


def test_another_server_on_the_port_is_not_blamed_on_the_secret(recordings, browser):
    with serve_a_command(recordings) as served:
        browser.do("goto", served.link)
        browser.sees("#state", "RUNNING")
        command = int(served.json("/api/report")["job"]["id"])
        served.process.kill()
        os.kill(command, signal.SIGKILL)
    with serve_a_command(recordings, f"-http-port={served.port}"):
        assert "secret" not in browser.sees("#connection", "another has its port")
        browser.assert_is_withdrawn()


def test_the_focus_and_the_selection_outlast_updates(recordings, browser):
    with serve_a_command(recordings) as served:
        browser.do("goto", served.link)
        browser.sees("[aria-label=Processes]", "load")
        browser.do("focus", "[aria-label='Sort by Memory']")
        browser.do("evaluate", "getSelection().selectAllChildren(document.querySelector('[aria-label=Processes] td'))")
        for _ in range(2):
            before = browser.text("#meters")
            eventually(lambda before=before: browser.text("#meters") != before)
        kept = browser.do("evaluate", "[document.activeElement.ariaLabel, getSelection().toString().trim()]")
        assert kept == ["Sort by Memory", "load"]
        browser.assert_is_accessible()
