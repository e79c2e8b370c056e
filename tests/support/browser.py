"""Chromium, through ui/tests/drive.js, and a jobperf that serves a page."""

import contextlib
import http.client
import json
import os
import shutil
import subprocess
from urllib.parse import urlsplit

from support.product import ROOT, eventually


class Chain:
    """`page.locator("h1").innerText().now` makes those calls on Playwright's page, and gives the result."""

    def __init__(self, driver, calls=()):
        self._driver = driver
        self._calls = calls

    def __getattr__(self, name):
        if name != "now":
            return Chain(self._driver, (*self._calls, (name, None)))
        print(json.dumps(self._calls), file=self._driver.stdin, flush=True)
        answer = json.loads(self._driver.stdout.readline())
        assert "error" not in answer, answer["error"]
        return answer.get("value")

    def __call__(self, *arguments):
        return Chain(self._driver, (*self._calls[:-1], (self._calls[-1][0], arguments)))


class Browser:
    def __init__(self, driver):
        self.page = Chain(driver)

    def do(self, name, *arguments):
        """Such as do("keyboard.press", "+")."""
        chain = self.page
        for part in name.split("."):
            chain = getattr(chain, part)
        return chain(*arguments).now

    def text(self, selector):
        return " ".join(" ".join(self.page.locator(selector).allInnerTexts().now).split())

    def sees(self, selector, words):
        return eventually(lambda: words in (text := self.text(selector)) and text)

    def point_at(self, selector, share):
        """Moves the mouse that far across a plot."""
        area = self.page.locator(f"{selector} .u-over").first()
        assert area.scrollIntoViewIfNeeded().now is None
        box = area.boundingBox().now
        self.do("mouse.move", box["x"] + box["width"] * share, box["y"] + box["height"] / 2, {"steps": 3})

    def drag(self, selector, start, end):
        before = self.text("#span")
        self.point_at(selector, start)
        self.do("mouse.down")
        self.point_at(selector, end)
        self.do("mouse.up")
        eventually(lambda: self.text("#span") != before)

    def hosts_asked(self):
        return {urlsplit(url).netloc for url in self.page.seen.requests.now}


@contextlib.contextmanager
def open_browser(prefix=(), **context):
    """No script may fail, open a dialog or break the page's policy."""
    command = [*prefix, shutil.which("node"), ROOT / "ui/tests/drive.js", shutil.which("chromium"), json.dumps(context)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as driver:
        browser = Browser(driver)
        yield browser
        assert browser.page.seen.errors.now == []


class Served:
    """A jobperf with -http on the loopback address, in the home of `recordings`."""

    def __init__(self, recordings, *arguments, config=""):
        home = recordings.path.parent
        (home / "config.toml").write_text(f'[http]\nlisten = "127.0.0.1"\n{config}')
        self.log = home / f"server-{len(list(home.glob('server-*')))}.log"
        with open(os.open(self.log, os.O_WRONLY | os.O_CREAT, 0o600), "w") as log:
            environment = {**recordings.environment, "JOBPERF_CONFIG": str(home / "config.toml")}
            self.process = subprocess.Popen(
                recordings.command("-http", *arguments), env=environment, stdout=log, stderr=log
            )
        line = eventually(
            lambda: next((line for line in self.log.read_text().splitlines() if "job's page: " in line), None)
        )
        self.link = line.split()[-1]
        self.port = urlsplit(self.link).port
        self.secret = self.link.partition("#token=")[2]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def request(self, target, headers=None, method="GET", source="127.0.0.1"):
        """With the secret, unless headers are given."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60, source_address=(source, 0))
        with contextlib.closing(connection):
            connection.request(method, target, headers={"X-Jobperf-Token": self.secret} if headers is None else headers)
            response = connection.getresponse()
            response.body = response.read()
            return response

    def json(self, target):
        response = self.request(target)
        assert response.status == 200, response.body
        return json.loads(response.body)
