"""The job is never held up or changed, and nothing of ours outlives it."""

import pytest

from support.cluster import Watcher
from support.product import about_cpu, assert_fails_clearly, eventually

BOTH = ("cgroup", "linuxproc")
GATE = "echo ready; until [ -e go-$SLURM_JOB_ID ]; do sleep 0.2; done"


@pytest.mark.parametrize(
    "shape",
    [
        "-N2 -n4 -c2 --mem=1G",
        "-N2 -n3 --mem-per-cpu=400 --gres=gpu:2",
        "-N2 -n2 --gpus-per-task=1 --mem-per-gpu=500",
        "-N2 -n2 --gpus=3",
        "-N2 --exclusive --mem=0",
        "-N2 -c2",
    ],
)
def test_later_steps_start_at_once_and_the_exit_status_stays(cluster, shape):
    # --immediate makes a step fail if it would have to wait.
    job = cluster.start(f"{GATE}; srun --immediate=2 echo ran; exit 7", shape)
    watcher = Watcher(cluster, job)
    watcher.sees_statuses("ok", "ok")
    cluster.run(f"touch go-{job}")
    final = watcher.final_report()

    assert set(cluster.log(job).splitlines()) == {"ready", "ran"}
    assert (final["job"]["state"], final["job"]["exit_code"]) == ("FAILED", 7)
    assert (cluster.field(job, "ExitCode"), cluster.field(job, "DerivedExitCode")) == ("7:0", "0:0")
    assert [step["name"] for step in final["steps"] if step["id"] != "extern"] == ["batch", "echo"]
    eventually(lambda: not cluster.our_processes())


@pytest.mark.on(*BOTH, "v2")
def test_a_single_report_leaves_nothing(cluster):
    job = cluster.start("load ready sleep=900", "-N2")
    cluster.report(job)
    assert cluster.our_processes() == []
    assert cluster.field(job, "DerivedExitCode") == "0:0"


@pytest.mark.on(*BOTH)
@pytest.mark.parametrize("signal", ["TERM", "KILL"])
def test_nothing_is_left_when_the_monitor_is_killed(cluster, signal):
    job = cluster.start("load ready sleep=900", "-N2")
    watcher = Watcher(cluster, job)
    watcher.sees_statuses("ok", "ok")
    assert len(cluster.our_processes(["n1", "n2"])) == 2
    watcher.signal(signal)
    eventually(lambda: not cluster.our_processes())
    assert (cluster.field(job, "JobState"), cluster.field(job, "DerivedExitCode")) == ("RUNNING", "0:0")


def test_a_watch_that_cannot_write_leaves_nothing(cluster):
    job = cluster.start("load ready sleep=900", "-N2")
    assert cluster.run(f"set -o pipefail; jobperf -w -rate 100ms {job} | head -n 1") == "Job Summary"
    assert_fails_clearly(cluster.attempt(f"jobperf -w -rate 100ms {job} >&-"), 1, "Bad file descriptor")
    eventually(lambda: not cluster.our_processes())
    assert (cluster.field(job, "JobState"), cluster.field(job, "DerivedExitCode")) == ("RUNNING", "0:0")


def test_a_recording_outlasts_a_closed_stdout(cluster):
    script = """
        jobperf -record -w -rate 200ms >&- &
        until grep -q 'cannot write' slurm-$SLURM_JOB_ID.out; do sleep 0.5; done
        load memory=100 cpu=2 sleep=1; kill $!; wait $!; exit 7
    """
    job = cluster.finish(script, "--mem=1G")
    report = cluster.report(job, "-load")
    assert (report["job"]["exit_code"], report["nodes"][0]["cpu_seconds"]) == (7, about_cpu(2))
    assert cluster.log(job).count("the recording goes on") == 1


def test_samplers_end_when_srun_is_killed_too(cluster):
    """They then get neither a signal nor the end of their input; only the heartbeat stops."""
    job = cluster.start("load ready sleep=900", "-N2")
    Watcher(cluster, job).sees_statuses("ok", "ok")
    cluster.run("pids=$(pgrep -x 'srun|jobperf'); kill -STOP $pids; kill -KILL $pids")
    eventually(lambda: not cluster.our_processes())
    assert cluster.field(job, "JobState") == "RUNNING"


def test_signals_for_the_job_leave_the_samplers_alone(cluster):
    job = cluster.start("load ready sleep=900", "-N2")
    watcher = Watcher(cluster, job)
    watcher.sees_statuses("ok", "ok")
    samplers = cluster.our_processes(["n1", "n2"])
    cluster.run(f"scancel --signal=USR1 {job}; scancel --signal=USR2 {job}; sleep 2")
    assert cluster.our_processes(["n1", "n2"]) == samplers
    assert cluster.field(job, "DerivedExitCode") == "0:0"


def test_the_ends_of_array_tasks_bring_no_questions(cluster):
    watcher = Watcher(cluster, cluster.submit("sleep 1", "-a 1-100%2"), "-rate 100ms -debug")
    eventually(lambda: len(watcher.reports()) > 100)
    assert watcher.read("err").count("running sacct") <= 5
    watcher.signal("TERM")
    watcher.final_report()


def test_the_controller_is_left_alone_while_watching(cluster):
    job = cluster.start("load ready sleep=900", "-N2")
    watcher = Watcher(cluster, job, "-rate 100ms -debug")
    watcher.sees_statuses("ok", "ok")
    commands = watcher.read("err").count("debug: running")
    eventually(lambda: len(watcher.reports()) > 60)
    assert watcher.read("err").count("debug: running") == commands <= 6
