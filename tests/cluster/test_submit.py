"""`jobperf submit` and `jobperf batch`: the job runs as it would alone, and its log ends with the truth."""

import contextlib
import re
import shlex

import pytest

from support.product import MIB, about_cpu, about_memory, assert_fails_clearly, eventually, parse_report, row
from support.script_shapes import SHAPES, assert_alike, run_shapes

BOTH = ("cgroup", "linuxproc")
GATE = "until [ -e go-$SLURM_JOB_ID ]; do sleep 0.2; done"


def submit(cluster, script, options="", program="jobperf"):
    text = shlex.quote(f"#!/bin/bash\n{script}\n")
    return cluster.run(f"{program} submit {options} --parsable -t 10 < <(printf %s {text})").split(";")[0]


def start(cluster, script, options="", ready=1):
    job = submit(cluster, script, options)
    eventually(lambda: cluster.log(job).count("ready\n") >= ready)
    return job


def final_log(cluster, job):
    cluster.await_end(job)
    return cluster.log(job)


def final_report(cluster, job):
    log = final_log(cluster, job)
    return parse_report(log[log.index("{") : log.rindex("}") + 1])


@pytest.mark.on(*BOTH)
def test_scripts_do_what_they_would_under_sbatch(cluster):
    kinds = ("slurm", cluster.kind)
    names = [name for name, shape in SHAPES.items() if shape.get("only", "slurm") in kinds]
    # The slow ones go first, and wait while the others run.
    names.sort(key=lambda name: SHAPES[name].get("only") != "cgroup")

    outcomes = run_shapes(cluster, names, ("sbatch -t 10", "jobperf submit -t 10"), cluster.accounted_ending)
    assert_alike(outcomes, lambda ending: ending)
    eventually(lambda: not cluster.our_processes())
    for name in names:
        logs = [path.read_text() for path in cluster.folder.glob(f"home/alice/shapes-*/through/{name}/slurm-*.out")]
        if logs and SHAPES[name].get("reports", 1):
            status = row(logs[0][logs[0].rindex("Job Summary") :], "Status")
            assert status.split()[0] == outcomes["through"][name].ending.split()[0], name


@pytest.mark.on("pbs")
def test_scripts_do_what_they_would_under_qsub(cluster):
    names = [name for name, shape in SHAPES.items() if shape.get("only", "pbs") == "pbs"]
    # A job of PBS starts in the home folder, so each gets a home of its own.
    cluster.run("""echo '[ -z "$SHAPE" ] || cd "$SHAPE"' >>.profile""")
    options = "-v SHAPE=$PWD -j oe -l select=1:ncpus=1:mem=256mb"
    commands = (f"qsub {options}", f"jobperf submit {options}")
    outcomes = run_shapes(cluster, names, commands, lambda job: cluster.field(job, "Exit_status"))
    assert_alike(outcomes, lambda ending: re.search(r"\d+", ending)[0])


@pytest.mark.parametrize(
    "line",
    [
        "SUBMIT missing.sh",
        "echo true >bare.sh; SUBMIT bare.sh",
        r"printf '#!/bin/sh\r\ntrue\r\n' | SUBMIT",
        r"printf '#!/bin/sh\n\n#SBATCH -J \"a\n' >quote.sh; SUBMIT quote.sh",
        "SUBMIT --partition nowhere --wrap true",
        "SUBMIT --wrap true extra",
        "SUBMIT --version",
        "SUBMIT --wait --quiet --wrap 'exit 7'",
    ],
)
def test_it_prints_what_sbatch_prints(cluster, line):
    alone, measured = (cluster.attempt(line.replace("SUBMIT", command)) for command in ("sbatch", "jobperf submit"))
    assert alone.returncode != 0 or "slurm" in alone.stdout
    assert (measured.returncode, measured.stdout, measured.stderr) == (alone.returncode, alone.stdout, alone.stderr)


def test_a_flag_of_ours_among_the_schedulers_is_refused(cluster):
    assert_fails_clearly(cluster.attempt("jobperf submit --mem=1G -http --wrap true"), 2, "-http", "right after")


def scripts_own_seconds(log):
    """What the shell and its srun have used, from the output of `times`."""
    return sum(map(float, re.findall(r"\b0m([\d.]+)s", log)))


def test_jobperf_leaves_no_cpu_time_and_no_zombie_in_the_job(cluster):
    job = start(cluster, "echo ready; exec sleep 900", "--json -N2")
    cluster.await_recording(job)
    eventually(lambda: "Z" not in cluster.run("ps -u alice -o state=", host=cluster.field(job, "BatchHost")))
    cluster.run(f"scancel {job}")
    assert final_report(cluster, job)["used"]["cpu_seconds"] < 0.05


@pytest.mark.on(*BOTH)
def test_the_log_and_the_recording_have_every_node(cluster):
    script = "mkfifo gate-$SLURM_JOB_ID; read <gate-$SLURM_JOB_ID; srun load memory=200 cpu=2 sleep=1.5; times; exit 3"
    job = submit(cluster, script, "--json -rate 1s -N2 --mem=1G")
    cluster.await_recording(job)
    cluster.run(f"until [ -p gate-{job} ]; do sleep 0.1; done; echo >gate-{job}")
    for report in (final_report(cluster, job), cluster.report(job, "-load")):
        assert (report["job"]["state"], report["job"]["exit_code"], report["used"]["incomplete"]) == (
            "FAILED",
            3,
            False,
        )
        assert [node["memory_peak_bytes"] for node in report["nodes"]] == [about_memory(200)] * 2
        first, second = (node["cpu_seconds"] for node in report["nodes"])
        assert (first - scripts_own_seconds(cluster.log(job)), second) == (about_cpu(2), about_cpu(2))
    assert cluster.field(job, "DerivedExitCode") == "0:0"


def test_the_log_ends_with_the_request(cluster):
    cluster.run("echo 'advice.min_runtime_seconds = 0' >judge.toml")
    job = submit(cluster, "load memory=300 cpu=1 sleep=1", "--mem=4G", "JOBPERF_CONFIG=judge.toml jobperf")
    assert 300 < int(re.search(r"#SBATCH --mem=(\d+)M", final_log(cluster, job))[1]) < 800


@pytest.mark.parametrize("script", ["load memory=500", "srun -N1 -n1 -w n2 load memory=500"], ids=["script", "step"])
def test_a_kill_for_memory_is_reported(cluster, script):
    job = submit(cluster, f"load cpu=1; {GATE}; {script}", "-N2 --mem=200M")
    cluster.await_recording(job)  # a script waits only half a second for its samplers
    cluster.run(f"touch go-{job}")
    log = final_log(cluster, job)
    assert "ran out of memory at 200 MiB for each node" in " ".join(log.split())
    assert "#SBATCH --mem=400M" in log


def test_a_script_that_ignores_its_cancelling_still_gets_a_report(cluster):
    with cluster.settings("KillWait=6"):
        job = start(cluster, "trap '' TERM; load memory=100 ready sleep=900", "--json")
        cluster.await_recording(job)
        cluster.run(f"scancel {job}")
        eventually(lambda: "\n}\n" in cluster.log(job))
        cluster.attempt("pkill -KILL -x load", host=cluster.field(job, "BatchHost"))  # unless Slurm has by now
    report = final_report(cluster, job)
    assert (report["job"]["state"], report["used"]["memory_peak_bytes"]) == ("CANCELLED", about_memory(100))


def test_the_script_runs_where_jobperf_cannot(cluster):
    cluster.run("cp $(command -v jobperf) soon-gone")
    job = submit(cluster, "module; exit 4", "--hold", "module() { echo loaded; }; export -f module; ./soon-gone")
    cluster.run(f"echo garbage >soon-gone; scontrol release {job}")
    log = final_log(cluster, job)
    assert re.fullmatch(r"jobperf: This node cannot run \S+/soon-gone, so the job is not measured.\nloaded\n", log)
    assert cluster.field(job, "ExitCode") == "4:0"


def test_only_the_monitor_offers_itself_to_the_kernel(cluster):
    job = start(cluster, "srun load ready sleep=900", "-N2", ready=2)
    listing = "for pid in $(pgrep -u alice); do echo $(cat /proc/$pid/{oom_score_adj,comm}); done"
    expected = (
        {"0 batch-parent", "0 slurm_script", "0 srun", "0 load", "1000 jobperf", "1000 srun"},
        ["0 load", "1000 jobperf"],
    )
    seen = []

    def is_as_expected():
        first, second = (cluster.run(listing, user="root", host=node).splitlines() for node in ("n1", "n2"))
        seen.append((set(first), sorted(second)))
        return seen[-1] == expected

    # The script may be ahead of the samplers, and the recorder may be asking Slurm a question.
    with contextlib.suppress(AssertionError):
        eventually(is_as_expected)
    assert seen[-1] == expected
    assert cluster.field(job, "JobState") == "RUNNING"


def test_a_recorder_that_is_killed_is_replaced(cluster):
    job = start(
        cluster, f"load memory=300 cpu=2 sleep=1; echo ready; {GATE}; load cpu=1", "--json -rate 500ms --mem=1G"
    )
    cluster.run(f"pkill -KILL -x jobperf; touch go-{job}", host=cluster.field(job, "BatchHost"))
    report = final_report(cluster, job)
    assert (report["job"]["state"], report["used"]["memory_peak_bytes"]) == ("COMPLETED", about_memory(300))
    assert report["used"]["cpu_seconds"] == pytest.approx(3, abs=0.5)
    assert any("recorder was killed" in note for note in report["notes"])


def test_a_recorder_that_hangs_does_not_hold_the_job(cluster):
    job = submit(cluster, "until pkill -STOP -x jobperf; do sleep 0.1; done; exit 5")
    assert (
        final_log(cluster, job) == f"jobperf: The report would hold up the job; 'jobperf {job}' gives it afterwards.\n"
    )
    assert cluster.field(job, "ExitCode") == "5:0"


def test_warnings_wait_for_the_end(cluster):
    log = final_log(cluster, submit(cluster, "sleep 1; echo last", "-record-db /proc/none/jobs.db"))
    assert re.match(r"last\njobperf: .*[Rr]ecord.*\n\nJob Summary\n", log)


def test_batch_amid_a_script_reports_on_its_command(cluster):
    job = cluster.finish("jobperf batch --json -- sh -c 'load memory=100 sleep=1; exit 3'; echo status $?")
    report = final_report(cluster, job)
    assert cluster.log(job).endswith("}\nstatus 3\n")
    assert (report["job"]["exit_code"], report["used"]["memory_peak_bytes"]) == (3, about_memory(100))
    assert cluster.report(job, "-load")["job"]["state"] == "COMPLETED"


@pytest.mark.on("bare")
def test_without_accounting_the_ending_is_kept(cluster):
    job = start(cluster, "load memory=100 ready sleep=900", "--json")
    cluster.await_recording(job)
    cluster.run(f"scancel {job}")
    stored = f"PATH=/nonexistent $(command -v jobperf) -load --json {job}"
    for report in (final_report(cluster, job), parse_report(cluster.run(stored))):
        assert (report["job"]["state"], report["used"]["memory_peak_bytes"]) == ("CANCELLED", about_memory(100))


@pytest.mark.on("pbs")
def test_a_job_of_pbs_that_is_deleted(cluster):
    work = "memory=100 ready sleep=900"
    script = shlex.quote(f"#!/bin/bash\nexec >>log-$PBS_JOBID 2>&1\n{cluster.task(work)} &\nload {work}\n")
    options = "-N test -j oe -l place=scatter -l select=2:ncpus=1:mem=512mb"
    job = cluster.run(f"printf %s {script} | jobperf submit --json -rate 500ms {options}")
    eventually(lambda: cluster.log(job).count("ready\n") == 2)
    cluster.await_recording(job, lambda node: (node["memory_bytes"] or 0) >= 100 * MIB)
    cluster.run(f"qdel {job}")
    cluster.await_end(job)
    output = cluster.output(job)
    report = parse_report(output[output.index("{") : output.rindex("}") + 1])
    assert report["job"]["state"] == "CANCELLED"
    assert [node["memory_peak_bytes"] for node in report["nodes"]] == [pytest.approx(100 * MIB, rel=0.15)] * 2
