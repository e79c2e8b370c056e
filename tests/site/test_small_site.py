"""A small site from end to end: real Slurm, MariaDB, Prometheus and a mail server. The cards are a stand-in's.

    user   jobs                         cores  CPU  memory           GPU
    alice  three of 30 s                2      2 s  200 of 1024 MiB
    carol  three of 30 s                1      3 s  200 of 256 MiB
    bob    an array of three            1           200 of 256 MiB   one each; the last task's is idle

The last task's raw id is the array's own, so `scancel` with that id would end all three.
"""

import csv
import email.policy
import json
import os
import re
from types import SimpleNamespace

import pytest

from support.browser import browser_on_login
from support.gpus import HOPPER, card
from support.product import about_cpu, about_memory, eventually, parse_report, row
from support.prometheus import Prometheus
from support.site import HEALTHY, NODES, Site

SETTINGS = """
    [prometheus]
    url = "http://127.0.0.1:9090"
    [advice]
    min_runtime_seconds = 5
    [mail]
    command = "msmtp --host=127.0.0.1 --port=2525 --read-envelope-from -t"
    from = "hpc@lab.test"
    domain = "lab.test"
    [notify]
    cpu_percent = 5
    least_core_hours = 0.001
    least_gib_hours = 0.001
    [idle_gpu]
    action = "cancel"
    warn_after = "6s"
    cancel_after = "10s"
"""
NOTICE = "INSERT INTO jobperf_notices SET cluster = 'lab', subject = ''"
ODD_NAME = "größe<b>\\n=?x?="


def work(cpu_seconds):
    return f"sleep 30 | load memory=200 cpu={cpu_seconds} read"


def add_carol(site):
    home = site.folder / "home/carol"
    home.mkdir()
    os.chown(home, 61003, 61003)
    for name, line in (("passwd", f"carol:x:61003:61003::{home}:/bin/bash"), ("group", "carol:x:61003:")):
        with (site.folder / "etc" / name).open("a") as file:
            print(line, file=file)
    site.root("sacctmgr -i add user carol account=physics")


def set_up(site):
    site.up(with_hooks=False)
    add_carol(site)
    with (site.folder / "etc/jobperf/config.toml").open("a") as file:
        file.write(SETTINGS)
    mailer = site.shipped("slurm/mailprog")
    slurms = site.root("echo SLURM_CONF=$SLURM_CONF PATH=$PATH")
    mailer.write_text(mailer.read_text().replace("exec ", f"exec env {slurms} "))
    hooks = {"Prolog": site.shipped("slurm/prolog"), "Epilog": site.shipped("slurm/epilog")}
    site.set_slurm(**hooks, PrologFlags="contain", MailProg=mailer)
    server = f"python3 -m aiosmtpd -n -l 127.0.0.1:2525 -c aiosmtpd.handlers.Mailbox {site.folder}/mail"
    site.root(f"setsid -f {server} </dev/null &>/dev/null")
    site.root(
        "mariadb --no-defaults -S /run/jobs-db -e \"CREATE USER boss IDENTIFIED BY 'key'; GRANT ALL ON jobs.* TO boss\""
    )
    (site.folder / ".my.cnf").write_text("[client]\nuser = boss\npassword = key\n")
    (site.folder / ".my.cnf").chmod(0o600)
    (site.folder / "etc/jobperf/database.cnf").chmod(0o600)
    site.root("jobperfd migrate")


def mails(site, to):
    found = [
        email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
        for path in site.folder.glob("mail/new/*")
    ]
    return [mail for mail in found if mail["X-RcptTo"] == to]


def idle_only(site, uuid):
    def card_of(name):
        return card(name, 0 if name == uuid else 80, 1, **HOPPER | HEALTHY)

    site.nvml.has(**{node: {"cards": [card_of(f"GPU-{node}-{index}") for index in (0, 1)]} for node in NODES})


def with_settings(site, text):
    """What goes before a command to give it more settings."""
    path = site.folder / f"etc/more-{next(site.cluster.names)}.toml"
    path.write_text(text)
    path.chmod(0o644)
    return f"JOBPERF_CONFIG={path}"


def task_states(site, array):
    return site.root(f"squeue -h -r -t all -S i -j {array} -o %T").split()


def police(site, scene):
    """Runs the idle-GPU policy in its ways, and keeps what it printed."""
    policy = "jobperfd notify --only idle-gpu"
    scene.dry_warning = eventually(lambda: "Subject:" in (text := site.root(policy)) and text)
    spared = {
        "exempt": 'idle_gpu.exempt_accounts = ["Physics"]',
        "unconfirmed": 'prometheus.url = "http://127.0.0.1:9091"',
        "unsent": 'mail.command = "exit 3"',
    }
    scene.spared = {
        name: site.cluster.attempt(f"{with_settings(site, text)} {policy} --send", user="root")
        for name, text in spared.items()
    }
    site.sql(f"{NOTICE}, time = UTC_TIMESTAMP() - INTERVAL 23 HOUR, kind = 'idle-warning', user = 'bob', job_id = '0'")
    one_warning = with_settings(site, "idle_gpu.most_warnings = 1")
    scene.beyond_the_most_warnings = eventually(lambda: site.root(f"{one_warning} {policy} --send"))
    site.sql("DELETE FROM jobperf_notices WHERE job_id = '0'")
    scene.notices_before = site.sql("SELECT * FROM jobperf_notices")
    snapshots_alone = with_settings(site, 'prometheus.url = ""')
    scene.first_run = eventually(lambda: "Mailed" in (text := site.root(f"{snapshots_alone} {policy} --send")) and text)
    scene.states_when_warned = task_states(site, scene.array)
    eventually(lambda: "Would do: cancel" in site.root(policy))
    site.sql(f"{NOTICE}, time = UTC_TIMESTAMP() - INTERVAL 23 HOUR, kind = 'idle-attempt', user = 'dora', job_id = '0'")
    one_a_day = with_settings(site, "idle_gpu.most_cancels = 1")
    scene.beyond_the_most = eventually(lambda: site.root(f"{one_a_day} {policy} --send"))
    scene.states_after_dry_run = task_states(site, scene.array)
    scene.log = eventually(lambda: "Done" in (text := site.root(f"{snapshots_alone} {policy} --send")) and text)
    eventually(lambda: task_states(site, scene.array)[-1] == "CANCELLED")
    scene.states = task_states(site, scene.array)


def play(site):
    cluster, scene = site.cluster, SimpleNamespace(site=site)
    idle_only(site, None)
    prometheus = Prometheus(cluster, NODES)
    scene.array = cluster.submit("exec load memory=200 sleep=600", "-a 1-3 --gres=gpu:1 -J train", user="bob")
    mail = f"--mail-type=END --mail-user=end@lab.test -J '{ODD_NAME}'"
    scene.alices = [cluster.submit(work(2), f"-c2 --mem=1G -J align_{number}") for number in range(3)]
    scene.carols = [cluster.submit(work(3), mail if number == 0 else "-J fold", user="carol") for number in range(3)]
    ((labels, _),) = eventually(lambda: prometheus.series(f'jobperf_job_gpu_info{{job_id="{scene.array}"}}'))
    idle_only(site, labels["gpu"])
    police_alert = 'ALERTS{alertname="JobGpuIdle", alertstate="firing"}'
    scene.alerts = eventually(lambda: prometheus.series(police_alert))

    scene.staffs_look = cluster.report(f"{scene.array}_1", user="root")
    scene.steps = site.root(f"sacct -nP -j {scene.array}_1 -o JobName; squeue -hs -j {scene.array}_1 -o %j")
    police(site, scene)
    for job in scene.alices + scene.carols:
        cluster.await_end(job)
        site.await_accounting(job)
    cluster.clear()
    eventually(lambda: len(site.sql("SELECT 1 FROM jobperf_nodes")) == 9)
    eventually(lambda: "Unknown" not in site.root("sacct -anP -o End"))
    return scene


@pytest.fixture(scope="module")
def scene():
    site = Site()
    try:
        set_up(site)
        yield play(site)
    finally:
        site.down()


def test_check_finds_the_site_in_order(scene):
    lines = [
        line.split()[:2] for line in scene.site.root("jobperfd check", host="login").splitlines() if line[0] != " "
    ]
    assert [subject for verdict, subject in lines if verdict != "ok"] == ["Service", "Reports"]
    assert (
        "It answers at http://127.0.0.1:9477/metrics"
        in scene.site.cluster.attempt("jobperfd check", "root", "n1").stdout
    )


def test_usage_is_within_five_percent_of_the_truth(scene):
    def seconds_of(user):
        return [int(text) for text in scene.site.root(f"sacct -nPX -u {user} -o ElapsedRaw").split()]

    usage = json.loads(scene.site.root("jobperfd usage --json"))
    users = {one["user"]: one for one in usage["users"]}
    for user, cores, cpu, limit_mib in (("alice", 2, 2, 1024), ("carol", 1, 3, 256)):
        seconds = sum(seconds_of(user))
        truth = {
            "held_core_hours": cores * seconds,
            "used_core_hours": 3 * cpu,
            "wasted_core_hours": cores * seconds - 3 * cpu,
            "held_gib_hours": limit_mib / 1024 * seconds,
            "used_gib_hours": 200 / 1024 * seconds,
        }
        assert {name: users[user][name] * 3600 for name in truth} == pytest.approx(truth, rel=0.05)
        assert (users[user]["jobs"], users[user]["cpu_coverage_percent"]) == (3, 100)
    assert users["alice"]["wasted_gib_hours"] * 3600 == pytest.approx(824 / 1024 * sum(seconds_of("alice")), rel=0.05)
    assert users["bob"]["held_gpu_hours"] * 3600 == pytest.approx(sum(seconds_of("bob")), rel=0.05)
    worst, *busy = usage["worst_jobs"]["gpu"]
    assert [job["gpu_percent"] for job in busy] == pytest.approx([80, 80], rel=0.05)
    assert (worst["id"], worst["raw_id"], worst["name"]) == (f"{scene.array}_3", scene.array, "train")
    assert {job["id"] for job in usage["worst_jobs"]["cpu"][:3]} == set(scene.alices)


def test_only_the_idle_task_is_cancelled_and_only_after_a_warning(scene):
    task = f"{scene.array}_3"
    assert f"scancel {task}" in scene.dry_warning
    assert (scene.spared["exempt"].returncode, scene.spared["exempt"].stdout) == (0, "")
    assert "Mailed" not in scene.spared["unconfirmed"].stdout + scene.spared["unsent"].stdout
    assert "Prometheus cannot confirm" in scene.spared["unconfirmed"].stdout
    assert "was not sent" in scene.spared["unsent"].stderr
    assert scene.notices_before == []
    assert "most_warnings warnings in the last 24 hours" in scene.beyond_the_most_warnings
    assert "Mailed bob@lab.test" in scene.first_run
    assert "most_cancels jobs have been cancelled in the last 24 hours" in scene.beyond_the_most
    assert scene.states_when_warned == scene.states_after_dry_run == ["RUNNING"] * 3
    assert scene.states == ["RUNNING", "RUNNING", "CANCELLED"]
    assert f"Done: cancel job {task} of bob" in scene.log
    assert sorted(mail["Subject"] for mail in mails(scene.site, "bob@lab.test")) == [
        f"Job {task} on lab is not using its GPUs",
        f"Job {task} on lab was cancelled for idle GPUs",
    ]
    logged = scene.site.sql(
        "SELECT kind, CONCAT('#', job_id) AS job FROM jobperf_notices WHERE user = 'bob' ORDER BY id"
    )
    assert logged == [{"kind": kind, "job": f"#{task}"} for kind in ("idle-warning", "idle-attempt", "idle-cancel")]
    assert [labels["task"] for labels, _ in scene.alerts] == [task]


def test_a_user_is_not_blamed_for_suspended_jobs(scene):
    def notices_after(suspended_seconds):
        update = f"UPDATE lab_job_table SET time_suspended = {suspended_seconds} WHERE id_job = {scene.alices[0]}"
        scene.site.root(f"mariadb --no-defaults -h 127.0.0.1 slurm_acct_db -e '{update}'")
        return scene.site.root(f"{cpu_only} jobperfd notify --only waste")

    cpu_only = with_settings(scene.site, "notify.memory_percent = 0")
    excused, blamed = notices_after(15), notices_after(0)
    assert "alice gets no mail: the jobs were suspended" in excused
    assert "with 1 notice." in blamed


@pytest.mark.parametrize(("minutes_short", "said"), [(1, "with 1 notice."), (180, "with 0 notices")])
def test_a_weekly_run_mails_though_it_starts_a_little_earlier_than_last_weeks_mail(scene, minutes_short, said):
    time = f"UTC_TIMESTAMP() - INTERVAL {7 * 24 * 60 - minutes_short} MINUTE"
    scene.site.sql(f"{NOTICE}, time = {time}, kind = 'waste', user = 'alice', job_id = ''")
    text = scene.site.root("jobperfd notify --only waste")
    scene.site.sql("DELETE FROM jobperf_notices WHERE kind = 'waste' AND subject = ''")
    assert said in text


def test_the_wasteful_user_gets_one_mail_with_a_request_that_works(scene):
    site = scene.site
    exempt = with_settings(site, 'notify.exempt_users = "alice"')
    assert "with 0 notices" in site.root(f"{exempt} jobperfd notify --only waste")
    misspelt = with_settings(site, 'notify.exempt_user = "alice"')
    assert "Nothing is sent" in site.cluster.attempt(f"{misspelt} jobperfd notify --send", user="root").stderr
    assert "with 1 notice." in site.root("jobperfd notify --only waste")
    assert mails(site, "alice@lab.test") == []
    site.root("jobperfd notify --send & jobperfd notify --send; wait; jobperfd notify --send")
    site.root(with_settings(site, "notify.quiet_period = 0") + " jobperfd notify --send")
    (mail,) = mails(site, "alice@lab.test")
    assert (len(mails(site, "bob@lab.test")), mails(site, "carol@lab.test")) == (2, [])
    text = mail.get_content()
    assert all(re.search(rf"^ +{job} ", text, re.M) for job in scene.alices)
    request = " ".join(re.findall(r"^#SBATCH (\S+)", text, re.M))
    assert "--cpus-per-task=1" in request
    assert 200 < int(re.search(r"--mem=(\d+)M", request)[1]) <= 512
    rerun = site.cluster.finish("load memory=200", request)
    assert site.cluster.accounted_ending(rerun) == "COMPLETED 0:0"


def test_slurms_mail_has_the_jobs_report(scene):
    (mail,) = eventually(lambda: mails(scene.site, "end@lab.test"))
    assert mail["Subject"].startswith(f"Slurm Job_id={scene.carols[0]} Name={ODD_NAME} Ended")
    assert float(row(mail.get_content(), "Memory Used").split()[0]) == pytest.approx(200, rel=0.05)
    assert "Timeline" in mail.get_content()

    unknown = "SLURM_JOB_MAIL_TYPE=Ended jobperfd mail -s $'Slurm Job_id=999 Name=x\\nBcc: a@lab.test' late@lab.test"
    scene.site.root(unknown)
    assert "could not be made" in mails(scene.site, "late@lab.test")[0].get_content()
    assert mails(scene.site, "a@lab.test") == []
    assert "no plain mail address" in scene.site.cluster.attempt("jobperfd mail -s x '|sh'", user="root").stderr


def test_staff_see_a_running_job_without_starting_a_step(scene):
    (node,) = scene.staffs_look["nodes"]
    assert (node["method"], node["memory_bytes"]) == ("prometheus", about_memory(200))
    assert node["gpus"][0]["utilization_percent"] == 80
    assert "jobperf" not in scene.steps


@pytest.mark.parametrize("without", ['reports.folder = ""', 'prometheus.url = ""'])
def test_an_ended_job_has_a_history_though_nobody_recorded_it(scene, without):
    cluster, job = scene.site.cluster, scene.alices[0]
    jobperf = with_settings(scene.site, without) + " jobperf"
    report = parse_report(cluster.run(f"{jobperf} --json {job}"))
    assert report["recording"]["kept_by_site"]
    assert report["used"]["owner_can_change"] == without.startswith("prometheus")
    (node,) = report["nodes"]
    assert (node["cpu_seconds"], node["memory_peak_bytes"]) == (about_cpu(2), about_memory(200))
    # Prometheus has nothing of a job's last moments, so it bounds no peak.
    assert report["suggested"]["memory_basis"] == ("bounded" if without.startswith("prometheus") else "kept")
    assert report["suggested"]["cores"] == 1
    assert "from the site's history" in cluster.run(f"{jobperf} -load {job}")
    rows = list(csv.DictReader(cluster.run(f"{jobperf} export {job} --format csv").splitlines()))
    assert float(rows[-1]["cpu_seconds"]) == about_cpu(2)
    assert max(float(one["memory_bytes"] or 0) for one in rows) == about_memory(200)

    cluster.run(f"{jobperf} export {scene.array}_1 --format html >page.html", user="bob")
    with browser_on_login(cluster) as browser:
        browser.do("goto", f"file://{cluster.folder}/home/bob/page.html")
        eventually(lambda: browser.page.locator(".u-over").count().now >= 4)
        assert " to " in browser.text("#span")


def test_a_prometheus_that_is_down_is_only_a_warning(scene):
    down = with_settings(scene.site, 'prometheus.url = "http://127.0.0.1:9091"')
    result = scene.site.cluster.attempt(f"{down} jobperf --json {scene.alices[0]}")
    assert result.stderr == "jobperf: The site's Prometheus is left out: it takes no connection.\n"
    assert parse_report(result.stdout)["used"]["cpu_seconds"] == about_cpu(2)


def test_what_a_user_edits_is_marked_and_changes_no_usage_report(scene):
    site, job = scene.site, scene.alices[1]
    period = f"jobperfd usage --csv --user alice | grep ,{job},"
    before = site.root(period)
    (path,) = site.report_files(job)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"cpu_seconds": 59}))
    assert site.root(period) == before
    (line,) = [line for line in site.root("jobperf list --user alice").splitlines() if line.split()[0] == job]
    assert "owner's files" in line
    assert "owner's files" not in site.cluster.run("jobperf list")
    without_prometheus = with_settings(site, 'prometheus.url = ""')
    assert "alice could have changed" in " ".join(site.root(f"{without_prometheus} jobperf {job}").split())
    used = site.cluster.report(job, user="root")["used"]
    assert used["owner_can_change"] or used["cpu_seconds"] == about_cpu(2)
    path.unlink()
    assert site.root(period) == before
