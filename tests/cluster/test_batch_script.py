"""`jobperf -w &` inside the job that it watches."""

import json

import pytest

from support.product import about_cpu, about_memory, eventually, row

BOTH = ("cgroup", "linuxproc")
WATCH = "jobperf -w --json -rate 200ms >$SLURM_JOB_ID.json"
FIRST_REPORT = "until [ -s $SLURM_JOB_ID.json ]; do sleep 0.1; done"


def reports(cluster, job):
    return [json.loads(line) for line in cluster.run(f"cat {job}.json; echo end").split("\n")[:-1]]


@pytest.mark.on(*BOTH)
@pytest.mark.parametrize("shell", ["/bin/bash", "/bin/sh"])
def test_a_bare_wait_returns_and_the_watch_goes_on(cluster, shell):
    job = cluster.finish(
        f"{WATCH} &\n{FIRST_REPORT}\nload cpu=1 ready &\nwait\necho waited\n"
        "srun load memory=200 cpu=2 sleep=1.5\nsleep 1\nexit 5",
        "-N2 --mem=1G",
        shell=shell,
    )
    assert cluster.log(job) == "ready\nwaited\n"
    assert cluster.field(job, "ExitCode") == "5:0"
    eventually(lambda: not cluster.our_processes())
    last = reports(cluster, job)[-1]
    assert last["job"]["id"] == job
    assert (last["used"]["cpu_seconds"], last["used"]["memory_peak_bytes"]) == (about_cpu(5), about_memory(400))


@pytest.mark.on(*BOTH)
def test_kill_stops_it_with_a_final_report(cluster):
    job = cluster.start(
        f"jobperf -w -rate 200ms >$SLURM_JOB_ID.json &\n{FIRST_REPORT}\nload memory=150 cpu=2 sleep=1\n"
        "kill $!; wait $!; echo status $?; load ready sleep=900",
        "-N2 --mem=1G",
    )
    assert cluster.our_processes() == []
    assert cluster.log(job) == "status 0\nready\n"
    text = cluster.run(f"cat {job}.json")
    assert "  n2  cores 0.00 of 1  memory " in text
    final = text[text.rindex("Job Summary") :]
    assert float(row(final, "Memory Used").split()[0]) * 2**20 == about_memory(150)


@pytest.mark.on(*BOTH)
def test_steps_between_two_samples_reach_the_final_report(cluster):
    job = cluster.finish(
        f"jobperf -w --json -rate 1h >$SLURM_JOB_ID.json &\n{FIRST_REPORT}\n"
        "srun load memory=300 cpu=2 sleep=2.5; sleep 6; kill $!; wait $!",
        "-N2 --mem=1G",
    )
    used = reports(cluster, job)[-1]["used"]
    assert (used["cpu_seconds"], used["memory_peak_bytes"]) == (about_cpu(4), about_memory(600))
    assert cluster.field(job, "DerivedExitCode") == "0:0"


def test_timeout_stops_it(cluster):
    cluster.start("timeout 2 jobperf -w; load ready sleep=900")
    assert cluster.our_processes() == []


def test_kill_9_stops_it(cluster):
    cluster.start(f"{WATCH} &\n{FIRST_REPORT}\nkill -9 $!; load ready sleep=900", "-N2")
    eventually(lambda: not cluster.our_processes())


@pytest.mark.parametrize(
    "script",
    [
        "jobperf -w &\nwait",
        "jobperf -w $SLURM_JOB_ID &\njobperf -w --json &\nsleep 1 &\nwait",
        "jobperf -w --json | cat | tee out.json &\nsleep 1 &\nwait",
        "exec > >(tee out.txt) 2>&1\njobperf -w &\nwait $!",
        "(jobperf -w; true) &\nwait",
        "sleep 2 &\njobperf -w",
    ],
    ids=["alone", "two", "pipeline", "logged through tee", "subshell", "foreground"],
)
def test_scripts_as_people_write_them_end(cluster, script):
    job = cluster.finish(script)
    assert (cluster.field(job, "JobState"), cluster.field(job, "ExitCode")) == ("COMPLETED", "0:0")


@pytest.mark.on(*BOTH)
def test_a_cancelled_job_leaves_nothing(cluster):
    job = cluster.start(f"{WATCH} &\n{FIRST_REPORT}\nwait\nload ready sleep=900", "-N2")
    assert cluster.our_processes(["n2"])
    cluster.run(f"scancel {job}")
    eventually(lambda: not cluster.our_processes())


def test_one_node_needs_no_step(cluster):
    job = cluster.finish(f"{WATCH} &\n{FIRST_REPORT}\nsrun printenv SLURM_STEP_ID")
    assert cluster.log(job) == "0\n"


def test_an_array_task_watches_only_itself(cluster):
    job = cluster.finish("jobperf --json >task-$SLURM_ARRAY_JOB_ID-$SLURM_ARRAY_TASK_ID.json", "-a 0-1")
    for task in (0, 1):
        report = json.loads(cluster.run(f"cat task-{job}-{task}.json"))
        assert (report["job"]["id"], report["nodes"][0]["status"]) == (f"{job}_{task}", "ok")


def test_the_monitor_is_left_out_of_the_figures(cluster):
    """At a hundred samples a second it uses far more than the idle job."""
    job = cluster.start(
        "jobperf -w --json -rate 10ms >$SLURM_JOB_ID.json &\nload sleep=10; kill $!; wait; load ready sleep=900"
    )
    first, last = (json.loads(cluster.run(f"{end} -n 1 {job}.json"))["used"] for end in ("head", "tail"))
    with_monitor = cluster.report(job)["used"]
    assert last["cpu_seconds"] - first["cpu_seconds"] < (with_monitor["cpu_seconds"] - first["cpu_seconds"]) / 4
