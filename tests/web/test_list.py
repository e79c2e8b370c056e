"""`jobperf list -http` on recordings. tests/cluster has it for Slurm's jobs, and through a portal."""

import pytest

from support.browser import Served, open_browser
from support.product import LOAD, eventually, execute

MARKUP = "<img src=x onerror=alert(1)>"


def rows_shown(browser, table="Jobs"):
    return browser.page.locator(f"[aria-label={table}] tbody td:first-child").allInnerTexts().now


@pytest.fixture
def served(recordings, tmp_path):
    recordings.invent("7-9", 1, 50)
    (tmp_path / MARKUP).symlink_to(LOAD)
    assert recordings.attempt("run", "-record", tmp_path / MARKUP).returncode == 0
    with Served(recordings, "list", "-load") as server:
        yield server


def test_filter_sort_group_and_open_by_keyboard(served, browser):
    browser.do("goto", served.link)
    browser.sees("#count", "4 jobs")
    assert (MARKUP in browser.text("[aria-label=Jobs]"), browser.page.locator("img").count().now) == (True, 0)
    browser.assert_is_accessible()
    browser.do("focus", "#grouped")
    browser.do("keyboard.press", "Space")
    eventually(lambda: len(rows_shown(browser, "Workloads")) == 2)
    browser.assert_is_accessible()
    browser.do("press", "[aria-label^='solver']", "Enter")
    browser.sees("#count", "3 of 4 jobs")
    browser.do("press", "[aria-label='Sort by Job']", "Enter")
    assert rows_shown(browser) == ["7", "8", "9"]
    browser.do("fill", "#search", "8")
    browser.do("reload")
    browser.sees("#count", "1 of 4 jobs")

    browser.do("press", "td a", "Enter")
    browser.arrives_at("#cpu .legend")
    browser.sees("#cpu .legend", "node1")
    assert browser.text("h1") == "solver 8"
    browser.do("goBack")
    browser.arrives_at("#search")
    browser.sees("#count", "1 of 4 jobs")

    served.process.kill()
    browser.sees("#connection", "No news since")


def test_it_fits_a_phone(served):
    with open_browser(viewport={"width": 360, "height": 700}, isMobile=True, hasTouch=True) as browser:
        browser.do("goto", served.link)
        browser.sees("#count", "4 jobs")
        assert browser.do("evaluate", "document.documentElement.scrollWidth") == 360


def test_a_stranger_learns_nothing_not_even_which_jobs_there_are(served):
    eventually(lambda: served.request("/api/report?job=7").status == 200)
    routes = ("/api/jobs", "/api/status", "/api/report", "/api/chart", "/api/processes", "/api/ending", "/metrics")
    answers = [served.request(f"{route}{query}", {}) for route in routes for query in ("", "?job=7", "?job=5")]
    answers.append(served.request("/api/why?job=7", {"X-Forwarded-User": "root"}, "POST"))
    assert len({(answer.status, answer.body) for answer in answers}) == 1
    assert answers[0].status == 401
    assert served.request("/?job=7", {}).body == served.request("/?job=5", {}).body
    assert b"solver" not in served.request("/", {}).body


def test_a_job_that_is_not_there_and_one_that_is_no_id(served, recordings):
    eventually(lambda: b"no recording of job 5" in served.request("/api/report?job=5").body)
    assert [served.request(f"/api/report?job={text}").status for text in ("--all", "7%20x", "")] == [400] * 3
    assert execute(recordings.command("url", "list"), env=recordings.environment).stdout.strip() == served.link


def test_a_look_needs_a_post_the_secret_and_a_running_job(served, recordings):
    eventually(lambda: served.request("/api/status?job=7").status == 200)
    assert [served.request("/api/why?job=7", method=method).status for method in ("GET", "POST")] == [405, 409]
    with Served(recordings, "-http-disable-auth", "run", LOAD, "sleep=600") as open_to_all:
        assert open_to_all.request("/api/why", method="POST").status == 403
        assert open_to_all.json("/api/status")["why"] == "off"
