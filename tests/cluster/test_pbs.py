"""PBS jobs of known size on two hosts, reached through a real sshd or from inside."""

import contextlib
import json
import re

import pytest

from support.cluster import Watcher
from support.gpus import StandInNvml, card
from support.product import GIB, about_cpu, about_memory, eventually, parse_report, row

BOTH = ("pbs", "pbs-cgroup")
FIRST_REPORT = "until [ -s $PBS_JOBID.json ]; do sleep 0.1; done"


def start_uneven(cluster, options=""):
    script = f"{cluster.task('memory=400 cpu=3 ready sleep=900')} &\nload memory=200 cpu=2 ready sleep=900"
    return cluster.start(script, options, ready=2)


def assert_uneven(report):
    """A shell's profile and PBS's own helpers take a little on the first node."""
    first, second = report["nodes"]
    assert (first["name"], first["status"], second["name"], second["status"]) == ("n1", "ok", "n2", "ok")
    assert (first["cpu_seconds"], second["cpu_seconds"]) == (pytest.approx(2.15, abs=0.25), about_cpu(3))
    assert (first["memory_peak_bytes"], second["memory_peak_bytes"]) == (about_memory(208), about_memory(400))


@contextlib.contextmanager
def hidden(cluster, host, program):
    path = cluster.run(f"command -v {program}")
    cluster.run(f"mount --bind /dev/null {path}", user="root", host=host)
    try:
        yield
    finally:
        cluster.run(f"umount {path}", user="root", host=host)


@pytest.mark.on(*BOTH)
def test_from_a_login_node_beside_another_job(cluster):
    cluster.start("load memory=300 cpu=0.5 ready sleep=900", select="1:ncpus=1:mem=512mb")
    job = start_uneven(cluster, "-v TOKEN=hunter2")
    report = cluster.report(job.split(".")[0])
    assert_uneven(report)
    assert (report["job"]["id"], report["job"]["engine"], report["job"]["state"]) == (job, "pbs", "RUNNING")
    assert [(node["cores"], node["memory_limit_bytes"]) for node in report["nodes"]] == [(2, GIB)] * 2
    assert report["used"]["memory_source"] == ("measured" if cluster.kind == "pbs-cgroup" else "processes")
    eventually(lambda: not cluster.our_processes())

    said = cluster.attempt(
        f"jobperf -debug -record {job}; jobperf export {job} --format html; grep -ac hunter .local/share/*.db"
    )
    assert "Job Summary" in said.stdout
    assert said.stdout.endswith("0\n")
    assert "hunter2" not in said.stdout + said.stderr
    doctor = cluster.run(f"jobperf doctor {job}")
    assert "PBS 2" in doctor
    assert f"n[1-2] in job {job}: measured from" in doctor


@pytest.mark.on(*BOTH)
def test_processes_that_leave_their_session_or_environment_count(cluster):
    job = cluster.start(
        "(setsid load memory=100 ready sleep=20 &)\n(env -i $(command -v load) memory=200 ready sleep=20 &)\nsleep 900",
        select="1:ncpus=1:mem=1024mb",
        ready=2,
    )
    assert cluster.report(job)["used"]["memory_bytes"] == about_memory(300)


@pytest.mark.on(*BOTH)
def test_a_watch_ends_with_the_job_and_misses_nothing(cluster):
    wait = "until [ -e go-$PBS_JOBID ]; do sleep 0.2; done"
    job = cluster.start(f"echo ready; {wait}\n{cluster.task('memory=300 cpu=4 sleep=2')}\nexit 3")
    watcher = Watcher(cluster, job, "-record -rate 500ms")
    watcher.sees_statuses("ok", "ok")
    cluster.run(f"touch go-{job}")
    for report in (watcher.final_report(), cluster.report(job, "-load")):
        assert (report["job"]["state"], report["job"]["exit_code"], report["used"]["incomplete"]) == (
            "FAILED",
            3,
            False,
        )
        assert (report["nodes"][1]["cpu_seconds"], report["nodes"][1]["memory_peak_bytes"]) == (
            about_cpu(4),
            about_memory(300),
        )
    assert cluster.our_processes() == []


@pytest.mark.parametrize("missing", ["ssh", "qstat"])
@pytest.mark.on(*BOTH)
def test_from_inside_without(cluster, missing):
    with hidden(cluster, "n1", missing):
        job = cluster.finish(
            f"jobperf -record -w --json -rate 300ms >$PBS_JOBID.json &\n{FIRST_REPORT}\n"
            f"{cluster.task('memory=400 cpu=3 sleep=1.5')} &\nload memory=200 cpu=2 sleep=1.5 &\n"
            "wait\necho waited\nsleep 1\nexit 5"
        )
    assert (cluster.log(job), cluster.output(job), cluster.field(job, "Exit_status")) == ("waited\n", "", "5")
    eventually(lambda: not cluster.our_processes())
    inside = parse_report(cluster.run(f"head -1 {job}.json"))
    assert inside["requested"]["cores"] == (None if missing == "qstat" else 4)

    report = cluster.report(job, "-load")
    assert (report["job"]["state"], report["requested"]["cores"], report["used"]["incomplete"]) == ("FAILED", 4, False)
    assert [node["memory_limit_bytes"] for node in report["nodes"]] == [GIB, GIB]
    first, second = report["nodes"]
    assert (first["cpu_seconds"], second["cpu_seconds"]) == (pytest.approx(2.2, abs=0.35), about_cpu(3))
    assert (first["memory_peak_bytes"], second["memory_peak_bytes"]) == (about_memory(208), about_memory(400))


@pytest.mark.on("pbs")
def test_a_stranger_cannot_take_a_samplers_place(cluster):
    """The launcher is slowed down, so that another user gets to the port first."""
    cluster.run(
        "mkdir -p slow; printf '%s\\n' '#!/bin/sh' 'echo \"$@\" >launch; until [ -e tried ]; do sleep 0.1; done' "
        '"exec $(command -v pbs_tmrsh) \\"\\$@\\"" >slow/pbs_tmrsh; chmod +x slow/*; '
        "ln -sf $(command -v qstat) slow/"
    )
    job = cluster.submit("PATH=$HOME/slow:$PATH jobperf --json >$PBS_JOBID.json")
    port = re.search(r"port=(\d+)", eventually(lambda: cluster.attempt("cat launch").stdout))[1]
    assert cluster.attempt(f"exec 3<>/dev/tcp/n1/{port}; printf %036d 0 >&3; cat <&3", user="bob").stdout == ""
    cluster.run("touch tried")
    cluster.await_end(job)
    assert [node["status"] for node in parse_report(cluster.run(f"cat {job}.json"))["nodes"]] == ["ok", "ok"]


@pytest.mark.on("pbs")
def test_where_no_sampler_can_start_it_says_why(cluster):
    job = cluster.start("load ready sleep=900")
    assert "the job belongs to alice" in cluster.run(f"jobperf {job}", user="bob")

    cluster.run("mv .ssh/config .ssh/away")  # which leaves ssh only a password to ask for
    try:
        report = cluster.report(job)
    finally:
        cluster.run("mv .ssh/away .ssh/config")
    assert (report["job"]["state"], report["used"]["measured_since"]) == ("RUNNING", None)
    assert "Permission denied" in report["notes"][0]

    with hidden(cluster, "n2", "jobperf"):
        assert [node["status"] for node in cluster.report(job)["nodes"]] == ["ok", "unsampled"]
        inside = cluster.finish("jobperf --json >$PBS_JOBID.json")
    assert "the node cannot run" in " ".join(parse_report(cluster.run(f"cat {inside}.json"))["notes"])
    assert cluster.output(inside) == ""


@pytest.mark.on("pbs")
def test_without_history_a_watch_still_ends_with_the_figures(cluster):
    cluster.run("qmgr -c 'set server job_history_enable = false'", user="root")
    job = start_uneven(cluster)
    watcher = Watcher(cluster, "", "-record -rate 500ms")
    watcher.sees_statuses("ok", "ok")
    cluster.run(f"qdel {job}")
    for report in (watcher.final_report(), cluster.report(job)):
        assert report["job"]["state"] == "UNKNOWN"
        assert_uneven(report)


@pytest.mark.on("pbs")
def test_a_rerun_is_another_attempt(cluster):
    job = cluster.start(
        "[ -e ran-$PBS_JOBID ] && size=100; touch ran-$PBS_JOBID; load memory=${size:-300} ready sleep=900"
    )
    watcher = Watcher(cluster, job, "-record -rate 500ms")
    watcher.sees_statuses("ok", "ok")
    cluster.run(f"qrerun {job}", user="root")
    watcher.sees(lambda report: report["job"]["attempt"] == 2 and (report["used"]["memory_bytes"] or 0) > 10**8)
    cluster.run(f"qdel {job}")
    assert watcher.final_report()["job"]["state"] == "CANCELLED"
    report = cluster.report(job, "-load")
    peaks = [attempt["used"]["memory_peak_bytes"] for attempt in (*report["earlier_attempts"], report)]
    assert peaks == [about_memory(300), about_memory(100)]
    assert report["earlier_attempts"][0]["job"]["state"] == "REQUEUED"
    assert report["earlier_attempts"][0]["used"]["walltime_seconds"] > 0


@pytest.mark.on("pbs")
def test_gpus_and_the_page(cluster):
    """An attached sampler has none of the job's variables, and must find its card all the same."""
    nvml = StandInNvml(cluster.folder / "nvml")
    nvml.has(card("GPU-aaaa", 5), card("GPU-bbbb", 93, 7))
    cluster.run(f"echo 'export {nvml.prefix}' >.bashrc")
    job = cluster.start("CUDA_VISIBLE_DEVICES=GPU-bbbb load ready sleep=900", select="1:ncpus=1:mem=256mb:ngpus=1")
    assert row(cluster.run(f"jobperf {job}"), "Avg GPUs Used").startswith("0.93")

    watcher = Watcher(cluster, job, "-http -rate 500ms")
    watcher.sees_statuses("ok")
    address, secret = cluster.link(job.split(".")[0]).split("#token=")
    fetch = f"import urllib.request as u; print(u.urlopen(u.Request('{address}api/report', headers=" + (
        f"{{'X-Jobperf-Token': '{secret}'}})).read().decode())"
    )
    gpus = json.loads(cluster.run(f'/usr/bin/python3 -c "{fetch}"'))["nodes"][0]["gpus"]
    assert [(gpu["uuid"], gpu["memory_bytes"]) for gpu in gpus] == [("GPU-bbbb", 7 * GIB)]
    watcher.signal("TERM")
    cluster.run("rm .bashrc")
