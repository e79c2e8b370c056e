"""The page in Chromium, for local commands and invented recordings. tests/cluster has it for Slurm jobs."""

import os
import signal
import socket

from support.browser import Served, open_browser
from support.product import LOAD, eventually

MARKUP = "<img src=x onerror=alert(1)><!--<script>"


def test_a_command_live_to_its_end(recordings, browser, tmp_path):
    (tmp_path / MARKUP).symlink_to(LOAD)
    with Served(recordings, "run", "-record", "-rate=200ms", tmp_path / MARKUP, "memory=200", "sleep=600") as served:
        browser.do("goto", served.link.partition("#")[0])
        browser.sees("#connection", "jobperf url")
        assert browser.text("#meters") == ""

        browser.do("goto", served.link)
        browser.sees("#meters", "Peak memory 20")
        browser.sees("[aria-label=Processes]", MARKUP[:15])
        assert (MARKUP in browser.text("h1"), browser.page.locator("img").count().now) == (True, 0)

        served.process.send_signal(signal.SIGUSR1)
        browser.sees("#connection", "The job has ended")
        assert (browser.text("#state"), browser.text("#verdict")) == (
            "FAILED",
            "The job failed It was ended by signal 10 (SIGUSR1).",
        )
        assert browser.hosts_asked() == {f"127.0.0.1:{served.port}"}

    recordings.text("export", "--output", tmp_path / "job.html")
    browser.do("goto", f"file://{tmp_path}/job.html")
    browser.sees("#meters", "Peak memory 20")
    browser.sees("#memory .legend", "B")
    browser.sees("[aria-label=Processes]", MARKUP[:15])
    assert (MARKUP in browser.text("h1"), browser.page.locator("img").count().now) == (True, 0)


def test_it_reconnects(recordings, browser):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def serve(mib):
        return Served(recordings, "-http-disable-auth", f"-http-port={port}", "run", LOAD, f"memory={mib}", "sleep=600")

    with serve(100) as served:
        browser.do("goto", served.link)
        browser.sees("#meters", "Peak memory 10")
        command = int(served.json("/api/report")["job"]["id"])
        served.process.kill()
        os.kill(command, signal.SIGKILL)
    browser.sees("#connection", "No answer since")
    assert "Peak memory 10" in browser.text("#meters")
    browser.assert_is_withdrawn()
    with serve(300):
        browser.sees("#meters", "Peak memory 30")
        assert browser.text("#connection").startswith("Live")


def test_many_nodes_from_a_file_by_mouse_and_keyboard(recordings, browser, tmp_path):
    recordings.invent(7, 12, 3000, 1)
    recordings.text("export", 7, "--format=html", "--output", tmp_path / "export")
    (tmp_path / "export").rename(tmp_path / "job.html")
    assert browser.page.context().setOffline(True).now is None
    browser.do("goto", f"file://{tmp_path}/job.html")
    assert "node7: 200 GiB" in browser.sees("#memory .outliers", "Far from the usual")
    assert browser.text("#cpu .outliers").startswith("None is far")
    assert "(8 h 19 min)" in browser.text("#span")

    browser.point_at("#cpu", 0.5)
    assert "4 h" in browser.text("#cursor")
    cursors = browser.do(
        "evaluate", "[...document.querySelectorAll('.u-cursor-x')].map((line) => line.style.transform)"
    )
    assert len(cursors) == 10
    assert len(set(cursors)) == 1

    browser.drag("#memory", 0, 0.5)
    browser.sees("#memory .outliers", "None is far")
    browser.do("mouse.move", 0, 0)
    browser.do("focus", "#cpu .canvas")
    browser.do("keyboard.press", "0")
    browser.sees("#span", "(8 h 19 min)")
    browser.do("keyboard.press", "ArrowRight")
    assert "10 min into the job" in browser.text("#cursor")
    browser.do("keyboard.press", "+")
    browser.sees("#span", "(4 h")
    browser.do("keyboard.press", "0")

    browser.do("click", "#memory .outliers button")
    assert browser.sees("#memory .legend", "node7 ").endswith("limit 240 GiB")
    assert not browser.do("isVisible", "#memory .heat")
    assert browser.hosts_asked() == {""}


def test_a_phone_in_the_dark(recordings):
    recordings.invent(7, 2, 100, 2)
    phone = {"viewport": {"width": 360, "height": 700}, "isMobile": True, "hasTouch": True, "colorScheme": "dark"}
    with open_browser(**phone) as browser, Served(recordings, "-load", 7) as served:
        browser.do("goto", served.link)
        browser.sees("#gpu .legend", "node2 GPU 1")
        assert browser.do("evaluate", "document.documentElement.scrollWidth") == 360
        browser.do("tap", "[aria-label='Zoom in']")
        browser.sees("#span", "(8 min 15 s)")
        dark = browser.do("evaluate", "getComputedStyle(document.body).backgroundColor")
        browser.do("tap", "header button")
        eventually(lambda: browser.do("evaluate", "getComputedStyle(document.body).backgroundColor") != dark)
        assert dark == "rgb(15, 18, 23)"


def test_phases_are_shaded_and_a_request_is_suggested(recordings, browser, tmp_path):
    recordings.invent(7, 1, 600, meshing=200)
    assert [round(phase["cores_mean"] / 4) for phase in recordings.load(7)["phases"]] == [1, 14]
    recordings.text("export", "--output", tmp_path / "job.html")
    browser.do("goto", f"file://{tmp_path}/job.html")
    browser.sees("#verdict", "phases with different needs")
    browser.sees("#verdict pre", "#SBATCH --mem=")
    report = recordings.load(7)
    browser.sees("#verdict", f"The memory request is {report['suggested']['memory_basis']}: ")
    assert browser.text(f"#verdict .tone-{report['verdict']['level']} h2") == report["verdict"]["message"]
    assert browser.page.locator(f"[aria-label='Average cores'] .tone-{report['tones']['cpu']}").count().now == 1
    for share, words in ((0.2, "phase 1 of 2"), (0.8, "phase 2 of 2")):
        browser.point_at("#cpu", share)
        browser.sees("#cursor", words)
    colours = browser.do(
        "evaluate",
        """[0.2, 0.8].map((share) => { const canvas = document.querySelector("#cpu canvas");
            const [x, y] = [canvas.width * share, canvas.height / 5];
            return canvas.getContext("2d").getImageData(x, y, 1, 1).data.join(); })""",
    )
    assert len({*colours, "0,0,0,0"}) == 3
