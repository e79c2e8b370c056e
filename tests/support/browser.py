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

    def arrives_at(self, selector):
        """A link between the list and a job loads the page anew, and nothing can be read meanwhile."""
        assert self.page.locator(selector).first().waitFor().now is None

    def sees(self, selector, words):
        return eventually(lambda: words in (text := self.text(selector)) and text)

    def point_at(self, selector, share):
        """Moves the mouse that far across a plot."""
        area = self.page.locator(f"{selector} .u-over").first()
        assert area.scrollIntoViewIfNeeded().now is None
        box = area.boundingBox().now
        self.do("mouse.move", box["x"] + box["width"] * share, box["y"] + box["height"] / 2, {"steps": 3})

    def drag_without_an_answer(self, selector, start, end):
        self.point_at(selector, start)
        self.do("mouse.down")
        self.point_at(selector, end)
        self.do("mouse.up")

    def drag(self, selector, start, end):
        before = self.text("#span")
        self.drag_without_an_answer(selector, start, end)
        eventually(lambda: self.text("#span") != before)

    def assert_is_withdrawn(self):
        assert (self.text("#state"), self.text("#verdict h2")) == ("NOT KNOWN", "No news of the job")
        assert " now" not in self.text("#meters, [aria-label=Nodes] th:visible, [aria-label=GPUs] th:visible").lower()
        assert not self.do("isVisible", "[aria-label=Processes]")
        assert self.page.locator(".tone-ok").count().now == 0

    def assert_is_accessible(self):
        """By axe-core, in the light and in the dark."""
        self.do("evaluate", (ROOT / "ui/node_modules/axe-core/axe.min.js").read_text())
        for _ in range(2):
            found = self.do("evaluate", "axe.run({ preload: false })")["violations"]
            assert not found, [(one["id"], one["nodes"][0]["html"], one["nodes"][0]["failureSummary"]) for one in found]
            self.do("evaluate", "document.querySelector('header > button').click()")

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


def browser_on_login(cluster, user=None, **context):
    """It has the cluster's network, and its host names."""
    hosts = f'mount --bind {cluster.folder}/etc/hosts /etc/hosts && exec "$@"'
    login = (cluster.folder / "pid-login").read_text().strip()
    if user:
        context["httpCredentials"] = {"username": user, "password": "secret"}
    return open_browser(["nsenter", "-t", login, "-n", "unshare", "-m", "sh", "-c", hosts, "-"], **context)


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
            lambda: next((line for line in self.log.read_text().splitlines() if "'s page: " in line), None)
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
