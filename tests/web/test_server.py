"""The routes and their guard, on the loopback address."""

import gzip
import json
import os
import pty
import socket
import subprocess

import pytest

from support.browser import Served
from support.gpus import StandInNvml, card, own_sleep, process
from support.product import GIB, LOAD, ROOT, about_memory, assert_fails_clearly, eventually, execute, parse_report

DATA_ROUTES = ("/api/report", "/api/chart", "/api/processes", "/api/status", "/metrics")
USER = execute(["id", "-un"]).stdout.strip()
WORK = own_sleep(600)
PORTAL = '[ondemand]\nurl = "https://portal.example.edu/"\nproxies = ["127.0.0.8/31"]'


def serve_a_command(recordings, *flags, **options):
    return Served(recordings, *flags, "run", "-rate=100ms", LOAD, "memory=120", WORK, **options)


def test_only_the_secret_opens_the_data(recordings):
    with serve_a_command(recordings, config=PORTAL) as served:
        wrong = ("0" if served.secret[0] != "0" else "1") + served.secret[1:]
        strangers = [
            {},
            *({"X-Jobperf-Token": guess} for guess in ("", wrong, served.secret[:-1], served.secret + "0")),
            {"Authorization": f"Bearer {wrong}"},
            {"Authorization": "Bearer"},
            {"Cookie": f"token={served.secret}"},
            {"X-Forwarded-User": USER},
            {"X-Forwarded-User": USER, "X-Forwarded-For": "127.0.0.8"},
        ]
        for route in DATA_ROUTES:
            refusals = [served.request(route, headers) for headers in strangers]
            refusals += [served.request(f"{route}?token={served.secret}", {}), served.request(f"/.{route}", {})]
            assert {(response.status, response.body) for response in refusals} == {(401, refusals[0].body)}
            assert served.request(route).status == 200
            assert served.request(route, {"Authorization": f"Bearer {served.secret}"}).status == 200

        page = served.request("/", {}).body.decode()
        assert (served.secret in page, '<script type="application/json" id="data"></script>' in page) == (False, True)
        assert len(served.secret) >= 32


@pytest.mark.parametrize(
    ("source", "user", "status"),
    [
        ("127.0.0.9", USER, 200),
        ("127.0.0.10", USER, 401),
        ("127.0.0.9", "mallory", 401),
        ("127.0.0.9", f"{USER}, x", 401),
        ("127.0.0.9", "", 401),
    ],
)
def test_a_named_proxy_may_vouch_for_the_owner(recordings, source, user, status):
    with serve_a_command(recordings, config=PORTAL) as served:
        assert served.request("/api/report", {"X-Forwarded-User": user}, source=source).status == status


def test_without_authentication(recordings):
    with serve_a_command(recordings, "-http-disable-auth") as served:
        assert (served.request("/api/report", {}).status, served.secret) == (200, "")
        assert "anyone who can reach" in served.log.read_text()


def announcement(reader):
    text = ""
    while not text.endswith("\n\n"):
        text += eventually(lambda: os.read(reader, 4096)).decode().replace("\r", "")
    return text


def await_link(recordings):
    """The announcement waits only so long for the link to reach a slow disk."""
    eventually(lambda: "#token=" in recordings.attempt("url").stdout)


def loopback_only(recordings):
    (recordings.path.parent / ".config/jobperf").mkdir(parents=True)
    (recordings.path.parent / ".config/jobperf/config.toml").write_text('http.listen = "127.0.0.1"')
    return recordings.command("run", "-http", LOAD, "sleep=600")


@pytest.mark.parametrize("place", ["a public file", "a pipe", "a terminal of someone else's"])
def test_the_secret_stays_out_of_what_others_may_read(recordings, tmp_path, place):
    if place == "a public file":
        writer = os.open(tmp_path / "log", os.O_WRONLY | os.O_CREAT)
        os.fchmod(writer, 0o640)
        reader = os.open(tmp_path / "log", os.O_RDONLY)
    else:
        reader, writer = os.pipe() if place == "a pipe" else pty.openpty()
    with subprocess.Popen(loopback_only(recordings), env=recordings.environment, stderr=writer) as server:
        said = announcement(reader)
        job = said.split("'jobperf url ")[1].split("'")[0]
        await_link(recordings)
        link = recordings.text("url", job).strip()
        secret = link.partition("#token=")[2]
        assert (len(secret), secret in said, link.removesuffix(f"#token={secret}") in said, "ssh -L" in said) == (
            32,
            False,
            True,
            True,
        )
        assert recordings.text("url") == link + "\n"
        holders = [path for path in tmp_path.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()]
        assert [path.stat().st_mode & 0o077 for path in holders] == [0]

        with (tmp_path / "public").open("w") as public:
            os.fchmod(public.fileno(), 0o644)
            assert (
                subprocess.run(recordings.command("url", job), env=recordings.environment, stdout=public).returncode
                == 1
            )
        assert (tmp_path / "public").read_text() == ""
        server.terminate()
    assert_fails_clearly(recordings.attempt("url", job), 1, "No page")
    assert not holders[0].exists()


def test_the_users_own_terminal_gets_the_whole_link(recordings):
    reader, writer = pty.openpty()
    command = ["/usr/bin/setsid", "--ctty", *loopback_only(recordings)]
    with subprocess.Popen(command, env=recordings.environment, stdin=writer, stderr=writer) as server:
        said = announcement(reader)
        await_link(recordings)
        assert recordings.text("url").strip() in said
        os.killpg(server.pid, 9)
    assert_fails_clearly(recordings.attempt("url"), 1, "No page")


def exchange(served, data):
    with socket.create_connection(("127.0.0.1", served.port), timeout=60) as client:
        client.sendall(data)
        return int(client.recv(4096).split()[1])


def test_bad_requests_are_refused_while_sampling_goes_on(recordings):
    with serve_a_command(recordings) as served:
        stalled = [socket.create_connection(("127.0.0.1", served.port), timeout=60) for _ in range(200)]
        for client in stalled:
            client.sendall(b"GET /api/report HTTP/1.1\r\nX-Jobperf-")
        version = served.json("/api/status")["version"]
        statuses = {
            b"GET / HTTP/1.1\r\nCookie: " + b"x" * 100_000 + b"\r\n\r\n": 431,
            b"GET /" + b"x" * 100_000 + b" HTTP/1.1\r\n\r\n": 431,
            b"POST / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n": 413,
            b"GET / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nffff\r\nxx": 413,
            b"DELETE /api/report HTTP/1.1\r\n\r\n": 405,
            b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03": 400,
            b"GET /?a=%f HTTP/1.1\r\n\r\n": 400,
            b"GET / HTTP/1.1\r\nno colon\r\n\r\n": 400,
        }
        assert [exchange(served, request) for request in statuses] == list(statuses.values())

        # The newest is still connected and stalled, and samples have come meanwhile.
        eventually(lambda: served.json("/api/status")["version"] > version + 3)
        for client in stalled:
            with client, pytest.raises(ConnectionError):
                if client.recv(1) == b"":
                    raise ConnectionError


def test_the_api_and_the_metrics(recordings, tmp_path):
    nvml = StandInNvml(tmp_path / "nvml")
    nvml.has(card("GPU-aaaa", 90, 8, compute=[process(WORK, 7)]))
    recordings.environment |= nvml.environment
    with serve_a_command(recordings) as served:

        def is_measured(row):  # the card is read on a thread of its own, and may come a tick later
            return row["memory_bytes"] == about_memory(120) and row["gpu_memory_bytes"] is not None

        [listed] = eventually(lambda: list(filter(is_measured, served.json("/api/processes"))))
        report = parse_report(served.request("/api/report").body)
        assert (listed["name"], str(listed["pid"]), listed["gpu_memory_bytes"]) == (
            "load",
            report["job"]["id"],
            7 * GIB,
        )
        manual = (ROOT / "docs/web.md").read_text()
        chart = served.json("/api/chart?points=5&metrics=memory_bytes,gpu_power_watts")
        assert [(trace["gpu"], trace["high"][-1]) for trace in chart["traces"]] == [
            (None, about_memory(120)),
            ("GPU-aaaa", 300),
        ]
        assert [
            key
            for key in (*listed, *chart, *chart["traces"][0], *served.json("/api/status"))
            if f"`{key}`" not in manual
        ] == []

        metrics = served.request("/metrics").body.decode()
        checked = execute(["promtool", "check", "metrics"], input=metrics)
        assert (checked.returncode, checked.stderr) == (0, "")
        values = dict(line.split(" ") for line in metrics.splitlines() if not line.startswith("#"))
        labels = f'job_id="{report["job"]["id"]}",node="{report["nodes"][0]["name"]}"'
        assert float(values[f"jobperf_job_memory_bytes{{{labels}}}"]) == about_memory(120)
        assert 0 <= float(values[f"jobperf_job_cpu_seconds_total{{{labels}}}"]) < 2
        assert values[f'jobperf_job_gpu_utilization_percent{{{labels},gpu="GPU-aaaa"}}'] == "90"

        for query in (
            "points=0",
            "points=x",
            "start=5&end=4",
            "metrics=none",
            "metrics=memory_peak_bytes",
            "figures=max",
        ):
            assert served.request(f"/api/chart?{query}").status == 400
        assert (served.request("/api/other").status, served.request("/metrics", method="HEAD").body) == (404, b"")
        packed = served.request("/api/report", {"X-Jobperf-Token": served.secret, "Accept-Encoding": "gzip"})
        assert json.loads(gzip.decompress(packed.body))["job"] == report["job"]


def test_thinning_keeps_a_peak_and_zooming_brings_its_time(recordings):
    recordings.invent(7, 3, 30000)
    spike_time = 1772352000 + 200000
    with Served(recordings, "-load", 7) as served:
        window = ""
        for _ in range(3):
            chart = served.json(f"/api/chart?points=50&metrics=memory_bytes&node=node2{window}")
            [highs] = [trace["high"] for trace in chart["traces"]]
            assert 200 * GIB <= max(highs) < 200.2 * GIB
            step = (chart["end"] - chart["start"]) / 50
            found = chart["start"] + step * highs.index(max(highs))
            window = f"&start={found - step}&end={found + 2 * step}"
        assert found == pytest.approx(spike_time - 10, abs=step) and step < 30


def test_a_port_that_is_taken(recordings):
    recordings.invent(7, 1, 10)
    loopback_only(recordings)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert_fails_clearly(recordings.attempt("-load", "-http", "-http-port", port, 7), 1, f"port {port}", "in use")
        result = recordings.attempt("run", "-http", f"-http-port={port}", "/bin/sh", "-c", "exit 3")
        assert (result.returncode, "There is no page" in result.stderr) == (3, True)
    with Served(recordings, "-load", "-http-port", port, 7) as served:
        assert served.port == port
    assert_fails_clearly(recordings.attempt("-http", "-http-port=70000", 7), 2, "-http-port")


def test_the_command_inherits_nothing_of_the_server(recordings):
    loopback_only(recordings)
    command = ("/bin/sh", "-c", "/bin/ls /proc/$$/fd")
    assert recordings.attempt("run", "-http", "-record", *command).stdout == recordings.attempt("run", *command).stdout


def test_a_configuration_that_is_wrong(recordings, tmp_path):
    recordings.invent(7, 1, 10)
    recordings.environment["JOBPERF_CONFIG"] = str(tmp_path / "site.toml")
    assert_fails_clearly(recordings.attempt("-load", "-http", 7), 1, "site.toml", "No such file")
    (tmp_path / "site.toml").write_text('[ondemand]\n\nproxies = ["portal.example.edu"]\n')
    assert_fails_clearly(recordings.attempt("-load", "-http", 7), 1, "site.toml, line 3", "ondemand.proxies")
