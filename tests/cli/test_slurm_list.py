"""`list` says of a job what the job's own report says."""

import json

import pytest

from support.product import ROOT, assert_fails_clearly

ACTIVE = """
    JobID|User|State|Submit|End|Elapsed|AllocTRES
    1|alice|RUNNING|900|Unknown|200-00:00:00|cpu=1,node=1
    2|alice|RUNNING|900|Unknown|01:00:00|cpu=1,node=1
"""


def listed_jobs(slurm, *arguments):
    return [report["job"] for report in json.loads(slurm.text("list", "--json", "--user=alice", *arguments))]


def install(slurm, command, script):
    (slurm.folder / "bin" / command).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
    (slurm.folder / "bin" / command).chmod(0o755)


@pytest.fixture
def resized(slurm):
    slurm.accounts((ROOT / "tests/data/slurm-22.05/resized-sacct.txt").read_text().replace("|\n", "\n"))
    return slurm


def test_a_resized_job_is_listed_once(resized):
    jobs = listed_jobs(resized, "--since=1970-01-01")
    assert [(job["id"], job["state"]) for job in jobs] == [
        ("11", "COMPLETED"),
        ("12_1", "REQUEUED"),
        ("12_1", "COMPLETED"),
        ("14", "REQUEUED"),
        ("14", "COMPLETED"),
    ]
    assert jobs[0] == resized.report("11")["job"]


def test_a_job_that_was_running_at_the_since_time_is_whole(resized):
    # Like the real one, this sacct leaves out the records and steps that ended before --starttime.
    (resized.folder / "bin/sacct").rename(resized.folder / "sacct")
    cut = r"""awk -F '\037' 'NR == 1 || $13 >= 1798368260'"""
    install(resized, "sacct", f'case "$*" in *--starttime*) ./sacct "$@" | {cut} ;; *) ./sacct "$@" ;; esac')
    (listed,) = json.loads(resized.text("list", "--json", "--since=2026-12-27T10:44:20", "11"))
    report = resized.report("11")
    assert (listed["job"], listed["used"]) == (report["job"], report["used"])


def test_a_job_that_the_controller_does_not_know_is_not_running(slurm):
    slurm.accounts(ACTIVE)
    install(slurm, "squeue", "echo asked >>questions; echo 2 N/A")
    assert [job["state"] for job in listed_jobs(slurm)] == ["UNKNOWN", "RUNNING"]
    assert slurm.report("1")["job"]["state"] == "UNKNOWN"
    assert (slurm.folder / "questions").read_text() == "asked\n"


def test_accounting_is_believed_while_the_controller_is_down(slurm):
    slurm.accounts(ACTIVE)
    install(slurm, "squeue", "exit 1")
    assert [job["state"] for job in listed_jobs(slurm)] == ["RUNNING", "RUNNING"]


def test_a_period_that_the_site_refuses_is_no_outage(slurm):
    slurm.accounts("JobID|User|JobName\n1|alice|solve")
    (slurm.folder / "bin/sacct").rename(slurm.folder / "sacct")
    refusal = "echo 'sacct: error: Too wide of a date range in query' >&2; exit 95"
    install(slurm, "sacct", f'case "$*" in *now-23hours*) ./sacct "$@" ;; *) {refusal} ;; esac')
    install(slurm, "squeue", "true")
    assert_fails_clearly(slurm.attempt("list"), 1, "This site limits", "--since")
    assert "solve" in slurm.text()


def test_a_list_spares_sacct_the_look_up_of_groups(slurm):
    slurm.accounts("JobID|User|Group\n1|alice|physicists")
    assert ",Group," not in slurm.attempt("list", "-debug").stderr
    assert "alice/physicists" in slurm.text("seff", 1)
