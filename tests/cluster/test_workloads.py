"""A real pipeline that is sized from its history; arrays, closed periods and waiting jobs."""

import json
import shlex
import time

import pytest

from support.product import GIB, eventually

SNAKEFILE = """
SAMPLES = {"a": 1, "b": 2}
rule report:
    input: expand("{sample}.count", sample=SAMPLES)
    output: "report.txt"
    resources: mem_mb=4096
    shell: "cat {input} >{output}"
rule reads:
    output: "{sample}.reads"
    params: lines=lambda wildcards: 400000 * SAMPLES[wildcards.sample]
    resources: mem_mb=4096
    shell: "seq {params.lines} | rev >{output}"
rule sort_reads:
    input: "{sample}.reads"
    output: "{sample}.sorted"
    resources: mem_mb=4096
    shell: "LC_ALL=C sort {input} >{output}"
rule count:
    input: "{sample}.sorted"
    output: "{sample}.count"
    resources: mem_mb=4096
    shell: "python3 -c 'import sys; print(len({{line: [line] for line in sys.stdin}}))' <{input} >{output}"
"""
SNAKEMAKE = "snakemake --forceall --jobs 4 --cluster 'jobperf submit --parsable --mem={resources.mem_mb}'"


def ended_jobs(cluster, filters, count):
    """Accounting lags by seconds."""

    def listed():
        reports = json.loads(cluster.run(f"jobperf list --json {filters}"))
        return sum(bool(report["job"]["end_time"]) for report in reports) == count and reports

    return eventually(listed)


def test_a_snakemake_pipeline_runs_again_on_its_profile(cluster):
    cluster.run(f"mkdir -p pipeline/sized; printf %s {shlex.quote(SNAKEFILE)} >pipeline/Snakefile")
    # This makes Snakemake look for ended jobs every second, and not every ten.
    snakemake = f"cd pipeline; CI=true {SNAKEMAKE}"
    cluster.run(snakemake)
    first = ended_jobs(cluster, "--name 'snakejob*'", 7)
    assert {report["requested"]["memory_bytes"] for report in first} == {4 * GIB}
    listed = json.loads(cluster.run("jobperf list --group-by workload --name 'snakejob*' --json"))
    assert {one["workload"]: one["runs"] for one in listed} == {"reads": 2, "sort_reads": 2, "count": 2, "report": 1}

    cluster.run("jobperf advise --name 'snakejob*' --format snakemake >pipeline/sized/config.yaml")
    assert cluster.run(f"{snakemake} --profile sized; cat report.txt").split()[-2:] == ["400000", "800000"]
    again = ended_jobs(cluster, "--name 'snakejob*'", 14)[7:]
    assert {report["job"]["state"] for report in again} == {"COMPLETED"}
    assert sum(report["requested"]["memory_bytes"] for report in again) <= 7 * GIB


def test_the_failed_tasks_can_be_submitted_as_they_are_listed(cluster):
    script = "echo $SLURM_ARRAY_TASK_ID >>tasks; [ $((SLURM_ARRAY_TASK_ID % 3)) = 1 ]"
    array = cluster.finish(script, "--array=1-5 --mem=100")
    (option,) = cluster.report(array)["array"]["resubmit"]["options"]
    cluster.run("rm tasks")
    cluster.finish(script, f"{option} --mem=100")
    assert cluster.run("sort tasks").split() == ["2", "3", "5"]


def test_a_job_that_was_running_at_the_end_of_the_period_is_whole(cluster):
    job = cluster.start("echo ready; until [ -e closed ]; do sleep 0.2; done; srun load cpu=1", "-J straddles")
    until = int(time.time()) + 1
    eventually(lambda: time.time() > until + 1)
    cluster.run("touch closed")
    cluster.await_end(job)
    cluster.finish("true", "-J straddles")
    ended_jobs(cluster, "--name straddles", 2)
    (report,) = json.loads(cluster.run(f"jobperf list --json --name straddles --until uts{until}"))
    assert (report["job"]["id"], "0" in [step["id"] for step in report["steps"]]) == (job, True)


@pytest.mark.parametrize(
    ("options", "words"), [("--hold --array=1-3", "'scontrol release {}'"), ("--begin=now+1hour", "before a set time")]
)
def test_a_pending_job_is_told_why_it_waits(cluster, options, words):
    job = cluster.submit("true", options)
    eventually(lambda: words.format(job) in " ".join(cluster.run(f"jobperf {job}").split()))
    assert words.format(job) in " ".join(cluster.report(job)["waiting"].values())
    assert words.format(job) in cluster.attempt(f"jobperf why {job}").stderr
