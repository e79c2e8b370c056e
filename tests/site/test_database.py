"""The site's database and the administrators' commands, on a real MariaDB and without a scheduler."""

import csv
import html
import json
import os
import random
import re
import select
import shutil
import signal
import socket
import socketserver
import subprocess
import threading
import time

import pytest

from support.browser import open_browser
from support.database import Database
from support.product import GIB, ROOT, eventually, row
from support.site import JOBPERFD

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="it needs root")

RELEASED = ROOT / "tests/data/released/a3fd0bd"
TABLES = ("nodes", "gpus", "node_snapshots", "gpu_snapshots")
HOSTILE = '=<b>"x"\x1b[2J'
MARCH = ("--since", "2026-03-01", "--until", "2026-03-02")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Database(tmp_path_factory.mktemp("database"))
    yield server
    server.kill()


@pytest.fixture
def database(server, node):
    server.empty()
    node.configure(server.settings())
    return server


def as_admin(database, command, *more):
    return (command, "--options-file", database.admins_file, *more)


def insert(database, table, **columns):
    values = {"node": "n1", "cluster": "lab", "account": "physics", "partition_name": "work"} | columns
    if table.startswith("node"):
        values |= {"engine": "slurm"} | (
            {"ending": "epilog", "complete": columns.get("complete", 1)} if table == "nodes" else {}
        )
    else:
        values = {"gpu": "GPU-0", "model": "A100", "shared": 0} | values
    values.setdefault("sampled_seconds", values["run_seconds"])
    database.sql(
        f"INSERT INTO jobperf_{table} SET " + ", ".join(f"{name} = '{value}'" for name, value in values.items())
    )


def ended(job, user, start, end, **more):
    hours = (time.mktime(time.strptime(end, "%m-%d %H")) - time.mktime(time.strptime(start, "%m-%d %H"))) / 3600
    times = {"start_time": f"2026-{start}:00:00", "end_time": f"2026-{end}:00:00", "run_seconds": 3600 * hours}
    return {"job_id": job, "user": user} | times | more


@pytest.fixture
def march(database, node):
    """On the first of March:

    job  user   hours        cores  used    GiB  peak  GPUs
    1    alice  10           2 x 4  2 x 1   8    2     on n1, at 20 % and 0 %
    2    bob    half of 12   10     10      10   1
    3    bob    4, seen for 1  2    1       4    4     one, shared
    3    (odd)  2            1      unseen  1          on another cluster
    """
    node.text(*as_admin(database, "migrate"))
    first = ended("1", "alice", "03-01 02", "03-01 12")
    for name in ("n1", "n2"):
        size = {"cores": 4, "memory_limit_bytes": 4 * GIB, "gpus": 2 * (name == "n1")}
        insert(database, "nodes", **first, **size, node=name, cpu_seconds=36000, memory_peak_bytes=GIB)
    for gpu, busy in (("GPU-0", 20), ("GPU-1", 0)):
        insert(database, "gpus", **first, gpu=gpu, utilization_mean_percent=busy, counted_seconds=36000)
    second = ended("2", "bob", "02-28 18", "03-01 06", account="biology", cores=10, cpu_seconds=120 * 3600)
    insert(database, "nodes", **second, memory_limit_bytes=10 * GIB, memory_peak_bytes=GIB)
    third = ended("3", "bob", "03-01 06", "03-01 10", account="biology")
    seen = {"complete": 0, "counted_seconds": 3600, "cpu_seconds": 3600, "memory_peak_bytes": 4 * GIB}
    insert(database, "nodes", **third, **seen, cores=2, memory_limit_bytes=4 * GIB, gpus=1)
    insert(database, "gpus", **third, shared=1, utilization_mean_percent=5, counted_seconds=3600)
    fourth = ended("3", HOSTILE, "03-01 06", "03-01 08", cluster="west", node="w1", complete=0)
    insert(database, "nodes", **fourth, cores=1, memory_limit_bytes=GIB)
    insert(database, "nodes", **ended("4", "alice", "03-02 00", "03-02 05", cores=99, cpu_seconds=1))
    return node


def hours_of(figures, unit):
    return tuple(figures[f"{kind}_{unit}"] for kind in ("held", "used", "wasted"))


def test_usage_adds_up_what_lies_within_the_period(march):
    result = march.attempt("usage", "--json", *MARCH)
    assert "No scheduler's commands" in result.stderr
    usage = json.loads(result.stdout)
    users = {one["user"]: one for one in usage["users"]}
    assert list(users) == ["alice", "bob", HOSTILE]
    assert [hours_of(users["alice"], unit) for unit in ("core_hours", "gib_hours", "gpu_hours")] == [
        (80, 20, 60),
        (80, 20, 60),
        (20, 2, 18),
    ]
    assert [hours_of(users["bob"], unit) for unit in ("core_hours", "gib_hours", "gpu_hours")] == [
        (68, 61, 1),
        (76, 10, 54),
        (4, None, None),
    ]
    assert hours_of(users[HOSTILE], "core_hours") == (2, None, None)
    assert (usage["total"]["jobs"], usage["total"]["cpu_coverage_percent"]) == (4, pytest.approx(100 * 142 / 150))
    assert [(one["account"], one["jobs"]) for one in usage["accounts"]] == [("physics", 2), ("biology", 2)]
    assert {kind: [job["id"] for job in jobs] for kind, jobs in usage["worst_jobs"].items()} == {
        "cpu": ["1", "3"],
        "memory": ["1", "2"],
        "gpu": ["1"],
    }
    only = json.loads(march.text("usage", "--json", *MARCH, "--user", "bob,x'y", "--cluster=lab", "--top", "1"))
    assert (only["total"]["held_core_hours"], len(only["worst_jobs"]["memory"])) == (68, 1)


def test_usage_has_the_same_figures_in_each_form_and_names_stay_text(march, tmp_path):
    text = march.text("usage", *MARCH)
    assert row(text, "alice") == "1 80.0 20.0 60.0 100 % 80.0 20.0 60.0 100 % 20.0 2.0 18.0 100 %"
    assert "\x1b" not in text
    rows = [one for one in csv.DictReader(march.text("usage", "--csv", *MARCH).splitlines()) if one["kind"] == "user"]
    assert [(one["user"][:3], one["wasted_core_hours"]) for one in rows] == [("ali", "60"), ("bob", "1"), ("'=<", "")]
    page = march.text("usage", "--format", "html", *MARCH)
    assert "<b>" not in page
    assert '=<b>"x"' in html.unescape(page)
    (tmp_path / "usage.html").write_text(page)
    with open_browser(bypassCSP=True) as browser:
        browser.do("goto", f"file://{tmp_path}/usage.html")
        assert (
            browser.text("section[aria-label='By User'] tbody tr:first-child").split()
            == f"alice {row(text, 'alice')}".split()
        )
        browser.do("evaluate", (ROOT / "ui/node_modules/axe-core/axe.min.js").read_text())
        assert browser.do("evaluate", "axe.run({ preload: false })")["violations"] == []


def test_a_running_job_counts_once_by_its_latest_snapshot(database, node):
    def ago(hours):
        return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(began + 3600 * (2 - hours)))

    began = int(time.time()) - 7200
    node.text(*as_admin(database, "migrate"))
    for job in ("1", "2"):
        running = {"job_id": job, "user": "alice", "start_time": ago(2), "cores": 10}
        for hours in (1.9, 2):
            insert(
                database, "node_snapshots", **running, time=ago(2 - hours), run_seconds=3600 * hours, cpu_seconds=3600
            )
    insert(database, "nodes", **running, end_time=ago(0), run_seconds=7200, cpu_seconds=7200)
    total = json.loads(node.text("usage", "--json"))["total"]
    assert (total["jobs"], hours_of(total, "core_hours")) == (2, (40, 3, 37))


def test_a_job_whose_node_died_counts_up_to_its_last_snapshot(database, node):
    node.text(*as_admin(database, "migrate"))
    lost = {"job_id": "1", "user": "alice", "start_time": "2026-03-01 02:00:00"}
    for hours in (1, 6):
        snapshot = lost | {"time": f"2026-03-01 0{2 + hours}:00:00", "run_seconds": 3600 * hours}
        insert(database, "node_snapshots", **snapshot, cores=10, gpus=1, cpu_seconds=3600 * hours)
        insert(database, "gpu_snapshots", **snapshot, utilization_mean_percent=50, counted_seconds=3600 * hours)
    total = json.loads(node.text("usage", "--json", *MARCH))["total"]
    assert (total["jobs"], hours_of(total, "core_hours"), hours_of(total, "gpu_hours")) == (1, (60, 6, 54), (6, 3, 3))


def test_a_job_counts_once_though_one_of_its_nodes_has_only_snapshots(database, node):
    node.text(*as_admin(database, "migrate"))
    insert(database, "nodes", **ended("1", "alice", "03-01 02", "03-01 12"), cores=1)
    lost = {"job_id": "1", "user": "alice", "node": "n2", "start_time": "2026-03-01 02:00:00"}
    insert(database, "node_snapshots", **lost, time="2026-03-01 05:00:00", run_seconds=3 * 3600, cores=1)
    total = json.loads(node.text("usage", "--json", *MARCH))["total"]
    assert (total["jobs"], total["held_core_hours"]) == (1, 13)


@pytest.mark.parametrize(("table", "end"), [("nodes", "end_time"), ("node_snapshots", "time")])
def test_a_job_that_was_found_anew_counts_once(database, node, table, end):
    node.text(*as_admin(database, "migrate"))
    job = {"job_id": "1", "user": "alice", "cores": 1}
    before = {"start_time": "2026-03-01 01:59:59", "time": "2026-03-01 05:00:00", "run_seconds": 3 * 3600}
    after = {"start_time": "2026-03-01 02:00:00", end: "2026-03-01 12:00:00", "run_seconds": 10 * 3600}
    insert(database, "node_snapshots", **job, **before)
    insert(database, table, **job, **after)
    total = json.loads(node.text("usage", "--json", *MARCH))["total"]
    assert (total["jobs"], total["held_core_hours"]) == (1, 10)


def test_hours_of_unknown_size_are_said_to_be_left_out(database, node):
    node.text(*as_admin(database, "migrate"))
    insert(database, "nodes", **ended("1", "alice", "03-01 02", "03-01 12"), cpu_seconds=0)
    usage = json.loads(node.text("usage", "--json", *MARCH))
    assert any("of 1 job are not known on some node" in note for note in usage["notes"])


def test_cpu_time_from_while_jobperfd_was_down_makes_no_job_more_than_busy(database, node):
    node.text(*as_admin(database, "migrate"))
    job = ended("1", "alice", "03-01 02", "03-01 12", complete=0, counted_seconds=5 * 3600)
    insert(database, "nodes", **job, cores=1, cpu_seconds=10 * 3600)
    total = json.loads(node.text("usage", "--json", *MARCH))["total"]
    assert (total["cpu_percent"], hours_of(total, "core_hours")) == (100, (10, 10, 0))


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["usage", "--since", "soon"], 2, "--since takes a date"),
        (["usage", "--since", "1d", "--until", "2d"], 2, "must lie before"),
        (["usage", "--format", "pdf"], 2, "text, csv, json, html"),
        (["usage", "--top"], 2, "needs a value"),
        (["notify", "--send=yes"], 2, "is not understood"),
        (["usage"], 1, "run 'jobperfd migrate'"),
        (["usage", "--options-file", "/nonexistent"], 1, "cannot read /nonexistent"),
        (["notify", "--only", "idle-gpu"], 1, "policy is off"),
    ],
)
@pytest.mark.usefixtures("database")
def test_bad_input_is_named(node, words, status, said):
    result = node.attempt(*words)
    assert (result.returncode, result.stdout) == (status, "")
    assert said in result.stderr


def test_a_released_database_is_upgraded_whole_and_old_nodes_go_on(database, node):
    def all_rows():
        return {table: database.sql(f"SELECT * FROM jobperf_{table}") for table in TABLES}

    database.sql((RELEASED / "database/dump.sql").read_text())
    (node.folder / "reports").mkdir()
    node.run_job("100")
    with node.service():
        eventually(lambda: database.sql("SELECT 1 FROM jobperf_nodes WHERE job_id = '100'"))
    before = all_rows()
    period = ("usage", "--json", "--since", "2026-12-27", "--until", "2026-12-28")
    usage = json.loads(node.text(*period))
    assert usage["total"]["jobs"] == 6
    assert "They lack more totals" in node.attempt("check").stdout
    assert "may CREATE and ALTER" in node.attempt("migrate").stderr
    assert "ALTER TABLE" in node.text(*as_admin(database, "migrate", "--dry-run"))
    assert all_rows() == before

    database.sql("ALTER TABLE jobperf_nodes ADD COLUMN counted_seconds DOUBLE")  # a migration that was cut short
    for _ in range(2):
        assert "format 1, revision 4" in node.text(*as_admin(database, "migrate"))
    for table, rows in all_rows().items():
        assert [{name: one[name] for name in before[table][0]} for one in rows] == before[table]
    assert database.sql("SELECT * FROM jobperf_format") == [{"version": 1}]
    assert [one["revision"] for one in database.sql("SELECT * FROM jobperf_revisions")] == [1, 2, 3, 4]
    assert json.loads(node.text(*period)) == usage

    delivered = database.as_a_node((RELEASED / "database/statements.sql").read_text())
    assert delivered.returncode == 0, delivered.stderr
    assert all(len(rows) > len(before[table]) for table, rows in all_rows().items())
    node.run_job("101")
    with node.service():
        (new,) = eventually(lambda: database.sql("SELECT * FROM jobperf_nodes WHERE job_id = '101'"))
    assert new["counted_seconds"] == 0


def test_prune_takes_only_what_is_old_and_jobperfds_own(database, node):
    database.sql((RELEASED / "database/dump.sql").read_text())
    database.sql(
        "UPDATE jobperf_node_snapshots SET time = IF(job_id = '1', time - INTERVAL 9 YEAR, time + INTERVAL 90 YEAR)"
    )
    folder = node.folder / "reports"
    shutil.copytree(RELEASED / "reports", folder)
    precious = node.folder / "precious"
    shutil.copytree(folder / "alice/1", precious)
    (folder / "alice/link").symlink_to(precious)
    (folder / "alice/2/notes.txt").touch()
    for path in [*folder.rglob("*"), precious, *precious.iterdir()]:
        os.chown(path, 61001, 61001, follow_symlinks=False)
        os.utime(path, None if "6" in (path.name, path.parent.name) else (0, 0), follow_symlinks=False)
    everything = set(folder.rglob("*"))

    assert "Would delete 8 reports" in node.text("prune", "--dry-run")
    assert set(folder.rglob("*")) == everything
    assert "may DELETE" in node.attempt("prune", "--only", "database").stderr
    node.configure(database.settings() + '[prune]\nreport_after = "1000d"')
    assert "Nothing is deleted" in node.attempt("prune").stderr
    node.configure(database.settings())
    assert "Deleted 8 reports" in node.text(*as_admin(database, "prune"))
    assert sorted(path.name for path in (folder / "alice").iterdir()) == ["2", "6", "link"]
    assert [len(list(path.iterdir())) for path in (folder / "alice/2", folder / "alice/6", precious)] == [1, 4, 4]
    assert {one["job_id"] for one in database.sql("SELECT job_id FROM jobperf_node_snapshots")} == {2, 3, 4, 5, 6}
    assert len(database.sql("SELECT 1 FROM jobperf_nodes")) == 10


def test_check_names_what_is_wrong(database, node):
    def verdicts():
        result = node.attempt("check")
        found = {
            words[1]: words[0]
            for words in map(str.split, result.stdout.splitlines())
            if words[0] in ("ok", "limited", "failed")
        }
        assert result.returncode == ("failed" in found.values())
        return found

    (node.folder / "notice.txt").write_text("Subject: Hello\n\n{{nmae}}\n")
    wrong = f'[prometheus]\nurl = "http://127.0.0.1:{database.port}"\n[notify]\ntemplate = "{node.folder}/notice.txt"\n'
    node.configure(database.settings().replace("jobs", "job") + wrong + "[mail]\ncommand = 'mail \"'")
    failed = {subject for subject, verdict in verdicts().items() if verdict == "failed"}
    assert failed == {"Reports", "Database", "Tables", "Prometheus", "Mail", "Notices"}

    (node.folder / "reports").mkdir()
    (node.folder / "reports").chmod(0o3773)
    node.configure(database.settings() + "[mail]\ncommand = '/bin/cat'")
    node.text(*as_admin(database, "migrate"))
    assert {verdicts()[subject] for subject in ("Settings", "Reports", "Database", "Mail", "Notices")} == {"ok"}


def test_check_needs_the_nodes_password_only_on_a_node(database, node):
    node.configure(f'[database]\nname = "jobs"\nport = {database.port}\noptions_file = "{node.folder}/none.cnf"\n')
    assert re.search(r"limited +Database +\S+none.cnf is not", " ".join(node.attempt("check").stdout.split()))


class FailingLine(socketserver.ThreadingTCPServer):
    """Stands between a node and the database. It breaks a connection before it passes on the chosen answer, so that the
    database has done what the node never hears of."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.answers_left, self.breaks = port, None, 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_):
        """Either end may be killed."""

    def finish_request(self, request, _):
        with socket.create_connection(("127.0.0.1", self.port)) as server:
            while data := (source := select.select([request, server], [], [])[0][0]).recv(65536):
                if source is server and self.answers_left is not None:
                    self.answers_left -= 1
                    if self.answers_left < 0:
                        self.answers_left, self.breaks = None, self.breaks + 1
                        return
                (request if source is server else server).sendall(data)


def test_no_kill_or_outage_loses_a_report_or_stores_it_twice(database, node):
    """Two hundred kills of the service, with a break of the line before each, and three kills of the database."""
    chance = random.Random(20)
    (node.folder / "reports").mkdir()
    command = ["unshare", "--pid", "--mount-proc", "--kill-child", JOBPERFD, "--listen", "127.0.0.1:0"]
    running, jobs = [], [str(number) for number in range(1, 201)]
    with FailingLine(database.port) as line:
        node.configure(database.settings(line.server_address[1]))
        for turn, job in enumerate(jobs):
            line.answers_left = chance.randrange(24)
            with subprocess.Popen(command, env=node.environment, stderr=subprocess.PIPE, process_group=0) as service:
                if chance.random() < 0.8:
                    service.stderr.readline()
                node.hook("prolog", job)
                running.append(job)
                while running and chance.random() < 0.6:
                    node.hook("epilog", running.pop(chance.randrange(len(running))))
                time.sleep(chance.random() ** 2 * 0.03)
                if turn % 67 == 33:
                    database.kill()
                os.killpg(service.pid, signal.SIGKILL)  # unshare's child outlives it if it is killed at once
                service.stderr.read()
            if turn % 67 == 40:
                database.start()
        line.answers_left = None
        for job in running:
            node.hook("epilog", job)
        with node.service():
            eventually(lambda: len(node.reports()) == len(jobs) and node.metric("jobperfd_jobs") == 0)
            eventually(lambda: node.metric("jobperfd_delivery_waiting") == 0)
            assert node.metric("jobperfd_unreadable_files") == 0
        line.shutdown()
    rows = database.sql("SELECT job_id, ending FROM jobperf_nodes")
    assert sorted((int(one["job_id"]), one["ending"]) for one in rows) == [(int(job), "epilog") for job in jobs]
    assert sorted(path.parent.name for path in node.folder.glob("reports/*/*/*.json")) == sorted(jobs)
    assert line.breaks > 0
