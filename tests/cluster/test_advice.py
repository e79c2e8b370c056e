"""Advice on real jobs, and what happens when it is taken."""

import csv
import json
import shlex

import pytest

from support.product import MIB, eventually

RECORD = "jobperf -record -w -rate 200ms >$SLURM_JOB_ID.log & until [ -s $SLURM_JOB_ID.log ]; do sleep 0.1; done"
SCRIPT = """#!/bin/bash
#SBATCH -J loop -c 4   # to be safe
#SBATCH --mem {memory} -t 5:00:00
{monitor}
load memory=300 cpu=3 sleep=2
"""


@pytest.fixture
def eager(cluster):
    """Judges jobs of a few seconds."""
    cluster.run("mkdir -p .config/jobperf; printf '[advice]\\nmin_runtime_seconds = 2' >.config/jobperf/config.toml")
    yield cluster
    cluster.run("rm -r .config/jobperf")


def run_script(cluster):
    job = cluster.run("sbatch --parsable job.sh").split(";")[0]
    cluster.await_end(job)
    return job


def ids(report):
    return {finding["id"] for finding in report["findings"]}


@pytest.mark.parametrize("monitor", ["", RECORD], ids=["accounted", "recorded"])
def test_the_loop_closes(eager, monitor):
    eager.run(f"printf %s {shlex.quote(SCRIPT.format(memory='6G', monitor=monitor))} >job.sh")
    first = run_script(eager)
    report = eager.report(first)
    assert {"memory-overrequested", "time-overrequested", "low-cpu"} <= ids(report)
    # On a busy machine, Slurm can kill the sampler before it has stored its last sample.
    is_bounded = monitor and report["used"]["memory_peak_upper_bytes"] < 6144 * MIB
    assert report["suggested"]["memory_basis"] == ("bounded" if is_bounded else "estimated")
    eager.run(f"jobperf advise {first} --script job.sh --write")
    second = eager.report(run_script(eager))
    assert second["job"]["state"] == "COMPLETED"
    least, most = (556, 768) if is_bounded else (1324, 1536)
    assert least * MIB < second["requested"]["memory_bytes"] <= most * MIB
    assert second["requested"]["walltime_seconds"] == 900
    assert second["requested"]["cores"] <= 2 or not monitor

    def listed():
        rows = csv.DictReader(eager.run("jobperf list --name loop --state completed --csv").splitlines())
        return {row["job_id"]: row for row in rows}

    eventually(lambda: {first, second["job"]["id"]} <= set(listed()))  # accounting lags by seconds
    assert float(listed()[first]["memory_percent"]) == pytest.approx(5, abs=0.6)


def test_a_job_killed_for_memory_gets_more_until_it_fits(cluster):
    cluster.run(f"printf %s {shlex.quote(SCRIPT.format(memory='200M', monitor=''))} >job.sh")
    cluster.run(f"jobperf advise {run_script(cluster)} --script job.sh --write")
    assert "#SBATCH --mem 400M -t 5:00:00" in cluster.run("cat job.sh")
    assert cluster.field(run_script(cluster), "JobState") == "COMPLETED"


def test_a_job_that_thrashes_gets_room_for_its_files(cluster):
    work = "load write=300 >data-$$; sync data-$$; timeout 4 load map=1000 <data-$$; rm data-$$"
    script = f"#!/bin/bash\n#SBATCH --mem=150M\n{RECORD}; {work}\n"
    cluster.run(f"printf %s {shlex.quote(script)} >job.sh")
    advice = json.loads(cluster.run(f"jobperf advise {run_script(cluster)} --script job.sh --write --json"))
    assert ids(advice) == {"memory-thrash"}
    assert advice["suggested"]["memory_bytes"] > 400 * MIB
    assert ids(cluster.report(run_script(cluster))) == set()


def test_slurm_grants_what_was_promised_where_memory_brings_cpus(cluster):
    cluster.run("scontrol create PartitionName=capped Nodes=n1 MaxMemPerCPU=100", user="root")
    try:
        script = "#!/bin/sh\n#SBATCH -p capped -n 2 --mem-per-cpu=130M\nload memory=300\n"
        cluster.run(f"printf %s {shlex.quote(script)} >job.sh")
        first = run_script(cluster)
        promised = json.loads(cluster.run(f"jobperf advise {first} --script job.sh --write --json"))["suggested"]
        second = cluster.report(run_script(cluster))
    finally:
        cluster.attempt("scontrol delete PartitionName=capped", user="root")
    assert (promised["cores"], promised["memory_bytes"]) == (6, 520 * MIB)
    assert (second["job"]["state"], second["requested"]["cores"]) == ("COMPLETED", 6)
    assert 520 * MIB <= second["requested"]["memory_bytes"] < 530 * MIB


def test_default_memory_is_no_waste(eager):
    assert "memory-overrequested" not in ids(eager.report(eager.finish("load memory=20 sleep=3", "-c 2")))


@pytest.mark.parametrize(
    ("finding", "options", "work"),
    [
        (
            "pinned",
            "-c 4",
            "cpu=$(taskset -cp $$ | grep -o '[0-9]*$'); for i in 1 2 3; do taskset -c $cpu load cpu=99 & done",
        ),
        ("oversubscribed", "-c 1", "for i in 1 2 3 4; do load cpu=99 & done"),
    ],
)
def test_threads_that_compete(eager, finding, options, work):
    job = eager.start(
        f"{work}; sleep 0.5; jobperf -w --json -rate 300ms >$SLURM_JOB_ID.json & echo ready; sleep 99", options
    )
    eventually(lambda: eager.attempt(f'grep -q \'"id":"{finding}"\' {job}.json').returncode == 0, seconds=60)
    assert ({"pinned", "oversubscribed"} - {finding}).pop() not in eager.run(f"cat {job}.json")
