"""Looking at one job touches no other. The others are spoilt here, so that touching one shows."""

import pytest

ONE_JOB = ["list {}", "list -load {}", "-load {}", "{}", "seff {}", "advise {}", "export {}"]


@pytest.mark.parametrize("is_folded", [True, False], ids=["in the database", "in journals"])
@pytest.mark.parametrize(("jobs", "job", "raw_id"), [("6-9", "7", "7"), ("5_1-4", "5_2", "7")], ids=["job", "task"])
def test_the_others_are_not_read(recordings, slurm, jobs, job, raw_id, is_folded):
    recordings.invent(jobs, 1, 10)
    if is_folded:
        recordings.listed()
        recordings.sql(f"UPDATE jobperf_jobs SET description = 'spoilt' WHERE job_id != '{job}'")
    for journal in recordings.journals():
        if journal.name.split(".")[1] != raw_id:
            journal.write_text("spoilt")

    for command in ONE_JOB:
        assert recordings.text(*command.format(job).split())
    assert recordings.load(raw_id)["recording"]["samples"] == 10
    slurm.accounts(f"JobID|JobIDRaw|Cluster|Start|End\n{job}|{raw_id}|invented|1772352000|1772352090")
    assert '"samples":10' in slurm.text("list", job, "--json", "-record-db", recordings.path).replace(" ", "")
    assert recordings.text("recordings", "delete", job) == "Deleted 1 recording.\n"
    assert "is damaged" in recordings.attempt("list").stderr
