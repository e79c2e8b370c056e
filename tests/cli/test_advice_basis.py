"""What advice from accounting rests on, and that its words agree with its numbers."""

import json

import pytest

from support.product import GIB, MIB

HEADER = "JobID|State|Start|End|Elapsed|Timelimit|NNodes|NodeList|AllocCPUS|ReqMem|NTasks|TotalCPU|MaxRSS"


def run(job, memory, peak, state="COMPLETED", start=1000, cores=1, cpu="59:00", limit="01:30:00"):
    times = f"{start}|{start + 3600}|01:00:00"
    return (
        f"\n{job}|{state}|{times}|{limit}|1|n1|{cores}|{memory}||{cpu}|"
        f"\n{job}.batch|{state}|{times}||1|n1|{cores}||1|{cpu}|{peak}"
    )


def words(text):
    return " ".join(text.split())


def advice(slurm, *arguments):
    return json.loads(slurm.text("advise", "--json", *arguments))


def test_a_polled_peak_leaves_room_for_shared_memory_and_says_so(slurm):
    slurm.accounts(HEADER + run(1, "8G", "431M"))  # a pool of workers that really held 1,044 MiB
    suggested = slurm.report(1)["suggested"]
    assert (suggested["memory_basis"], suggested["memory_bytes"]) == ("estimated", 1536 * MIB)
    text = words(slurm.text(1))
    assert "can miss a brief peak or shared memory. To measure it" in text
    assert "was seen to use about 6 % of its memory" in text


def test_a_rank_that_reads_zero_keeps_the_request(slurm):
    slurm.accounts("""
        JobID|Timelimit|NodeList|AllocCPUS|ReqMem|NTasks|TotalCPU|TRESUsageInTot|TRESUsageInMax|TRESUsageInMin
        1|01:30:00|n1|4|8G||03:50:00|||
        1.0||n1|4||4|03:50:00|mem=30M|mem=10M|mem=0""")
    report = slurm.report(1)
    assert (report["suggested"]["memory_basis"], report["suggested"]["directives"]) == ("kept", [])
    assert report["findings"] == []
    assert "kept: accounting read zero for some tasks of step 0" in words(slurm.text(1))


def test_polls_that_met_only_the_shell_keep_the_request(slurm):
    slurm.accounts(HEADER + run(1, "8G", "400K", cpu="00:03") + run(2, "8G", "400K"))
    assert [slurm.report(job)["suggested"]["memory_basis"] for job in (1, 2)] == ["kept", "estimated"]


def test_a_run_of_few_polls_keeps_the_request(slurm):
    slurm.accounts((HEADER + run(1, "8G", "431M", cpu="01:20")).replace("4600|01:00:00", "1090|00:01:30"))
    assert "kept: accounting looks every 30 s" in words(slurm.text("advise", 1))
    slurm.write("config.txt", "JobAcctGatherFrequency = task=5\n")
    assert advice(slurm, 1)["suggested"]["memory_basis"] == "estimated"


def test_an_earlier_attempt_counts_and_is_shown_in_an_array(slurm):
    attempts = run("7_1", "16G", "6G", "REQUEUED") + run("7_1", "16G", "100M", start=5000)
    slurm.accounts(HEADER + run("7_0", "16G", "100M") + attempts)
    assert "#SBATCH --mem=10G" in slurm.report(7)["suggested"]["directives"]
    assert "7_1 (" in slurm.text(7)
    assert "of its memory, in attempt 1." in words(slurm.text("7_1"))


def test_a_job_killed_after_a_cut_goes_back_to_what_worked(slurm):
    slurm.accounts(HEADER + run(1, "16G", "100M") + run(2, "1280M", "100M", "OUT_OF_MEMORY", start=5000))
    result = advice(slurm, 2, 1)
    assert result["suggested"]["memory_bytes"] == 16 * GIB
    assert [finding["id"] for finding in result["findings"]] == ["out-of-memory"]
    assert "goes back to what last worked" in result["suggested"]["memory_reason"]


def test_a_job_that_timed_out_after_a_cut_goes_back_too(slurm):
    second = run(2, "4G", "3G", "TIMEOUT", start=5000, limit="01:00:00")
    slurm.accounts(HEADER + run(1, "4G", "3G", limit="1-00:00:00") + second)
    assert advice(slurm, 1, 2)["suggested"]["walltime_seconds"] == 86400


def test_ask_for_less_comes_only_with_a_smaller_request(slurm):
    slurm.accounts(HEADER + run(1, "1G", "100M"))
    text = slurm.text("advise", 1)
    assert ("ask for less" in text.lower(), "There is nothing to change" in text) == (False, True)


def test_one_core_is_asked_for_only_where_the_request_has_one(slurm):
    slurm.accounts(
        HEADER
        + run(1, "4G", "3G", cores=8)
        + run(2, "4G", "1G", cores=8).replace("|1|n1|", "|2|n[1-2]|")
        + run(3, "4G", "3G", cpu="10:00")
    )
    assert "Ask for one core" in words(slurm.text("advise", 1))
    on_two_nodes = advice(slurm, 2)
    assert on_two_nodes["suggested"]["cores"] == 2
    assert "Ask for fewer cores, or tell it" in on_two_nodes["findings"][0]["message"]
    assert "cores stay" not in slurm.text("advise", 3)


def test_a_kill_is_told_in_the_terms_of_the_request(slurm):
    slurm.accounts(HEADER + run(1, "600M", "290M", "OUT_OF_MEMORY").replace("|1|n1|", "|2|n[1-2]|"))
    text = words(slurm.text("advise", 1))
    assert "ran out of memory at 300 MiB for each node, so the true need is not known. Ask for twice" in text
    assert text.endswith("#SBATCH --mem=600M")


def test_what_is_reserved_is_not_said_to_be_held_while_waiting(slurm):
    slurm.accounts(HEADER + run(1, "4G", "3G", limit="10:00:00") + run(2, "4G", "3G", limit="365-00:00:00"))
    assert "whole time limit" not in slurm.text("advise", 2)
    assert "Over its whole time limit it asks for 8.50 core-hours less" in words(slurm.text(1))


def test_a_job_without_a_script_gets_options(slurm):
    slurm.accounts(HEADER + run(1, "16G", "2G").replace(".batch", ".interactive"))
    assert slurm.text("advise", 1).endswith("Give salloc or srun these options:\n--mem=3G\n")
    assert "#SBATCH" not in slurm.text(1)
    assert slurm.report(1)["suggested"]["command"] == "salloc or srun"


@pytest.mark.parametrize(
    ("name", "options", "difference"),
    [
        ("fit.sh", "-c 8 --mem=16G -t 90", ""),
        ("fit.sh", "-n 4 -c 2 --mem-per-cpu=2G -t 1:29:30 -p long,work", ""),
        ("plot.sh", "-c 8 --mem=16G -t 90", "the name plot.sh, not fit.sh"),
        ("fit.sh", "-J plot", "the name plot, not fit.sh"),
        ("fit.sh", "-c 2 --mem=64G", "cores 2, not 8; memory 64 GiB, not 16 GiB"),
        ("fit.sh", "-t 1-0 -N 2 -p long", "nodes 2, not 1; time 1-00:00:00, not 01:30:00; partition long, not work"),
        ("fit.sh", "--gres=gpu", "GPUs 1, not 0"),
    ],
)
def test_a_script_that_is_not_the_jobs_gets_a_warning(slurm, name, options, difference):
    job = {"JobID": "1", "JobName": "fit.sh", "Partition": "work", "AllocCPUS": "8", "ReqCPUS": "8", "ReqMem": "16G"}
    job |= {"Timelimit": "01:30:00", "TotalCPU": "07:30:00", "NodeList": "n1", "MaxRSS": ""}
    slurm.accounts_rows([job, job | {"JobID": "1.batch", "MaxRSS": "2G"}])
    slurm.write("partition.txt", "PartitionName=work\n")
    slurm.write(name, f"#!/bin/sh\n#SBATCH {options}\n./fit\n")
    result = slurm.attempt("advise", 1, "--script", name, "--json")
    warning = json.loads(result.stdout)["script_warning"]
    assert (result.returncode, bool(result.stderr), warning in result.stderr) == (0, bool(difference), True)
    assert warning.partition(": it has ")[2].partition(". If")[0] == difference


def test_a_step_killed_at_its_own_limit_is_not_the_jobs_request(slurm, tmp_path):
    slurm.accounts("""
        JobID|State|Timelimit|NodeList|AllocCPUS|AllocTRES|NTasks|TotalCPU|MaxRSS
        1|FAILED|01:30:00|n1|1|cpu=1,mem=2G,node=1||59:00|
        1.0|OUT_OF_MEMORY||n1|1|cpu=1,mem=200M,node=1|1|59:00|200M""")
    script = tmp_path / "job.sh"
    script.write_text("#!/bin/sh\n#SBATCH --mem=2G -t 90\nsrun --mem=200M ./solve\n")
    text = words(slurm.text("advise", 1, "--script", script))
    assert "in step 0, at the step's own limit of 200 MiB. Give its srun twice the --mem" in text
    assert "An srun in the script names its own amount of memory" in text
    assert text.endswith("jobperf leaves the request as it is.")
