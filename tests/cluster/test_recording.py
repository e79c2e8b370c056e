"""Jobs that record themselves, and are recalled from the login host."""

import csv
import json
from datetime import datetime

import pytest

from support.cluster import Watcher
from support.product import MIB, about_cpu, about_memory, eventually, parse_report

BOTH = ("cgroup", "linuxproc")
RATE = 0.5
RECORD = f"jobperf -record -w -rate {RATE}s >$SLURM_JOB_ID.log &\nuntil [ -s $SLURM_JOB_ID.log ]; do sleep 0.1; done"
WORK = "srun load memory=200 cpu=5 sleep=1.5 ready"


def offline(cluster, job):
    return parse_report(cluster.run(f"PATH=/nonexistent $(command -v jobperf) -load --json {job}"))


def rows(cluster, job):
    return list(csv.DictReader(cluster.run(f"jobperf export {job} --format csv").splitlines()))


def assert_figures(report, cpu_each=5, mib_each=200):
    assert (report["used"]["cpu_seconds"], report["used"]["memory_peak_bytes"]) == (
        about_cpu(2 * cpu_each),
        about_memory(2 * mib_each),
    )
    assert [(node["cpu_seconds"], node["memory_peak_bytes"]) for node in report["nodes"]] == [
        (about_cpu(cpu_each), about_memory(mib_each))
    ] * 2


def assert_reaches_the_end(cluster, job):
    """Every sample that the recorder showed in its log is in the recording."""
    shown = cluster.run(f"cat {job}.log")
    samples = rows(cluster, job)
    for node in ("n1", "n2"):
        times = [datetime.fromisoformat(row["time"]).timestamp() for row in samples if row["node"] == node]
        assert len(set(times)) == len(times) >= shown.count(f"  {node}  cores")


@pytest.mark.on(*BOTH)
@pytest.mark.parametrize("state", ["COMPLETED", "CANCELLED"])
def test_a_job_that_records_itself(cluster, state):
    job = cluster.start(f"{RECORD}\n{WORK}" + " sleep=900" * (state == "CANCELLED"), "-N2 --mem=1G", ready=2)
    if state == "CANCELLED":
        cluster.await_recording(job, lambda node: node["cpu_seconds"] == about_cpu(5))
        running = cluster.report(job, "-load")
        assert running["job"]["state"] == "RUNNING"
        assert_figures(running)
        assert offline(cluster, job)["job"]["state"] == "UNKNOWN"
        cluster.run(f"scancel {job}")
    cluster.await_end(job)
    eventually(lambda: not cluster.our_processes())
    assert offline(cluster, job)["job"]["state"] in (state, "UNKNOWN")
    cluster.accounted_ending(job)  # the list of recordings has endings only from accounting
    assert [
        entry["state"] for entry in json.loads(cluster.run("jobperf recordings --json")) if entry["job_id"] == job
    ] == [state]

    for report in (cluster.report(job, "-load"), cluster.report(job), offline(cluster, job)):
        assert (report["job"]["state"], report["used"]["incomplete"]) == (state, False)
        assert [node["memory_limit_bytes"] for node in report["nodes"]] == [1024 * MIB] * 2
        assert_figures(report)
    assert_reaches_the_end(cluster, job)


def test_a_job_that_is_killed_for_memory(cluster):
    job = cluster.finish(
        f"{RECORD}\n{WORK} sleep=900 &\nuntil [ $(grep -c ready slurm-$SLURM_JOB_ID.out) = 2 ]; do sleep 0.5; done\n"
        "exec load memory=250 sleep=1.5 memory=600 sleep=900",
        "-N2 --mem=500M",
    )
    report = cluster.report(job, "-load")
    assert report["job"]["state"] == "OUT_OF_MEMORY"
    assert [node["cpu_seconds"] for node in report["nodes"]] == [pytest.approx(5.4, abs=0.5), about_cpu(5)]
    assert report["nodes"][1]["memory_peak_bytes"] == about_memory(200)
    assert 440 * MIB < report["nodes"][0]["memory_peak_bytes"] <= 500 * MIB
    assert report["used"]["memory_peak_lower_bytes"] <= 710 * MIB
    assert report["used"]["memory_peak_upper_bytes"] >= 700 * MIB
    assert any("killed for lack of memory" in note for note in report["notes"])
    assert_reaches_the_end(cluster, job)


def test_two_recorders_of_one_job(cluster):
    job = cluster.start(
        f"{RECORD}\necho ready; until [ -e go-$SLURM_JOB_ID ]; do sleep 0.5; done; {WORK}", "-N2 --mem=1G"
    )
    watcher = Watcher(cluster, job, f"-record -rate {RATE}s")
    watcher.sees_statuses("ok", "ok")
    cluster.run(f"touch go-{job}")
    watcher.final_report()
    report = offline(cluster, job)
    assert report["job"]["state"] == "COMPLETED"
    assert_figures(report)
    assert (
        len(rows(cluster, job)) == report["recording"]["samples"] <= 2 * (report["used"]["walltime_seconds"] / RATE + 6)
    )


@pytest.mark.on("linuxproc")
def test_a_running_jobs_report_remembers_what_was_recorded(cluster):
    job = cluster.start(f"{RECORD}\nload memory=300 cpu=2 sleep=1.5; exec load ready sleep=900", "--mem=1G")
    # The report is as old as the recording's last sample, and one from before the first program has no memory either.
    cluster.await_recording(job, lambda node: node["cpu_seconds"] > 1 and node["memory_bytes"] == about_memory(0))
    for flags in ("", "--processes"):  # the second starts a sampler, which never saw the first program
        used = cluster.report(job, flags)["used"]
        assert (used["memory_peak_lower_bytes"], used["memory_bytes"], used["cpu_seconds"]) == (
            about_memory(300),
            about_memory(0),
            about_cpu(2),
        )


def test_each_task_of_an_array_records_itself(cluster):
    job = cluster.finish(f"{RECORD}\nload memory=$((SLURM_ARRAY_TASK_ID * 100)) sleep=2", "-a 1-2 --mem=500M")
    for report in (cluster.report(job, "-load"), offline(cluster, job)):
        assert [
            (part["job"]["id"], part["job"]["state"], part["nodes"][0]["memory_peak_bytes"]) for part in report["parts"]
        ] == [
            (f"{job}_1", "COMPLETED", about_memory(100)),
            (f"{job}_2", "COMPLETED", about_memory(200)),
        ]
    assert {row["job_id"] for row in rows(cluster, f"{job}_2")} == {f"{job}_2"}


@pytest.mark.on("bare")
def test_without_accounting(cluster):
    job = cluster.finish(f"{RECORD}\n{WORK}", "-N2 --mem=1G")
    assert_figures(cluster.report(job))
