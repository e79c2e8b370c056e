"""What the page shows of nodes, tasks and times, on invented recordings."""

import re

import pytest

from support.browser import Served, open_browser
from support.product import eventually

PHONE = {"viewport": {"width": 360, "height": 700}, "isMobile": True, "hasTouch": True}
KEYS = """[...document.querySelectorAll('#cpu .legend li:has(.key:not(.limit))')]
    .map((one) => [one.innerText.split(' ')[1], one.firstChild.className])"""


def test_the_fullest_node_the_legend_and_the_key(recordings, browser):
    recordings.invent(7, 4, 600, 1, meshing=200)
    with Served(recordings, "-load", 7) as served:
        browser.do("goto", served.link)
        browser.sees("#meters", "Fullest node 200 GiB 83 % of 240 GiB on node3")
        assert "node3 200 GiB" in browser.sees("#memory .legend", "Peak in view:")
        assert re.search(r"lowest to highest sample phase 1 of 2, with GPUs at \d+ %", browser.text("#key"))
        assert "of the run was seen" in browser.text("header")
        browser.assert_is_accessible()


@pytest.mark.parametrize("meshing", [197, 198, 199])
def test_a_phase_has_none_of_the_next_ones_cores(recordings, meshing):
    """Each node meshes on four cores, and the phase ends inside one of the profile's parts."""
    recordings.invent(7, 4, 600, meshing=meshing)
    assert recordings.load(7)["phases"][0]["cores_mean"] == pytest.approx(16, rel=0.02)


def test_a_heat_map_is_accessible_and_its_highest_line_has_the_peak(recordings, browser):
    recordings.invent(7, 12, 100)
    with Served(recordings, "-load", 7) as served:
        browser.do("goto", served.link)
        browser.sees("#memory .legend", "highest 200 GiB")
        browser.assert_is_accessible()


def test_each_task_of_an_array_by_itself(recordings, browser, tmp_path):
    recordings.invent("1214642_8-10", 1, 100)
    recordings.text("export", 1214642, "--output", tmp_path / "job.HTM")
    with Served(recordings, "-load", 1214642) as served:
        for link in (served.link, f"file://{tmp_path}/job.HTM"):
            browser.do("goto", link)
            browser.sees("#cpu .legend", "task 10 node1")
            browser.sees("#verdict", "Suggested request, for each task")
            colours = browser.do("evaluate", KEYS)
            browser.drag("#cpu", 0.2, 0.4)
            assert browser.do("evaluate", KEYS) == colours
            browser.do("click", "[aria-label^='Job 1214642_9']")
            browser.sees("h1", "1214642_9")
            eventually(lambda: browser.text("#cpu .legend").count("node1") == 1)
            browser.do("reload")
            browser.sees("h1", "1214642_9")
        browser.assert_is_accessible()


def test_times_are_the_clusters_in_any_browser(recordings):
    recordings.invent(7, 1, 100)
    recordings.environment["TZ"] = "CET-1CEST,M3.1.0/9:05,M10.5.0"  # summer time begins five minutes into the job
    with open_browser(timezoneId="Asia/Tokyo") as browser, Served(recordings, "-load", 7) as served:
        browser.do("goto", served.link)
        browser.sees("#span", "1 Mar 09:00:00 to 1 Mar 10:16:30")
        assert "10:16:30" in browser.text("#notes")
        assert "CET (UTC+1) and CEST (UTC+2)" in browser.text("#connection")


def test_the_zoom_the_node_and_the_theme_outlast_a_reload(recordings, browser):
    recordings.invent(7, 2, 100)
    with Served(recordings, "-load", 7) as served:
        browser.do("goto", served.link)
        browser.sees("#cpu .legend", "node2")
        browser.drag("#cpu", 0.2, 0.4)
        browser.do("selectOption", "[aria-label=Node]", "node2")
        browser.do("click", "header button")
        span = browser.text("#span")
        browser.do("reload")
        browser.sees("#span", span)
        assert "node1" not in browser.text("#cpu .legend")
        assert browser.do("evaluate", "document.documentElement.className") == "dark"
        browser.do("click", "[aria-label='Zoom out']")
        eventually(lambda: re.search(r"\(6 min", browser.text("#span")))


def test_keys_go_on_where_there_are_no_samples(recordings, browser):
    recordings.invent(7, 1, 100, gap=range(40, 60))
    with Served(recordings, "-load", 7) as served:
        browser.do("goto", f"{served.link}&zoom=1772352370-1772352390")
        browser.sees("#cpu .legend", "node1")
        browser.do("focus", "#cpu .canvas")
        eventually(lambda: browser.do("keyboard.press", "ArrowRight") or "no samples here" in browser.text("#plots"))
        browser.do("keyboard.press", "0")
        browser.sees("#span", "08:00:00 to 1 Mar 08:16:30")


def test_a_saved_page_says_where_its_detail_ends(recordings, browser, tmp_path):
    recordings.invent(7, 1, 100)
    recordings.text("export", "--output", tmp_path / "job.html")
    browser.do("goto", f"file://{tmp_path}/job.html")
    for _ in range(8):
        browser.do("click", "[aria-label='Zoom in']")
    assert "jobperf -load -http 7" in browser.sees("#detail", "no finer detail")


def test_a_phone_zooms_to_the_tap(recordings):
    recordings.invent(7, 1, 100)
    with open_browser(**PHONE) as browser, Served(recordings, "-load", 7) as served:
        browser.do("goto", served.link)
        browser.sees("#cpu .legend", "node1")
        width = browser.page.locator("#cpu .u-over").boundingBox().now["width"]
        browser.do("tap", "#cpu .u-over", {"position": {"x": width * 0.95, "y": 50}})
        browser.do("tap", "[aria-label='Zoom in']")
        assert re.search(r"08:07:\d\d to 1 Mar 08:16:\d\d", browser.sees("#span", "(8 min 15 s)"))
        browser.assert_is_accessible()
