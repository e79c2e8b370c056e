"""What docs/limits.md promises: the largest real things work, and larger ones are refused."""

import base64
import gzip
import json

import pytest

from support.product import GIB, assert_fails_clearly

JOB = {"JobID": "7", "NodeList": "n1", "AllocTRES": "mem=8G", "TotalCPU": "01:00:00", "TRESUsageInTot": ""}


def test_a_job_of_200_000_nodes_and_no_more(slurm):
    slurm.accounts("JobID|NNodes|NodeList\n7|200000|r[1-400]n[1-500]\n8|200001|n[0-200000]\n9|1|n[0-99999999999]")
    assert slurm.report(7)["requested"]["nodes"] == 200_000
    assert_fails_clearly(slurm.attempt(8), 1, "200001 nodes", "at most 200000")
    assert_fails_clearly(slurm.attempt("list", 9), 1, "100000000000 nodes", "at most 200000")


def test_steps_that_name_too_many_nodes(slurm):
    slurm.accounts_rows([JOB, *({**JOB, "JobID": f"7.{step}", "NodeList": f"n[{step}-199999]"} for step in range(51))])
    assert_fails_clearly(slurm.attempt(7), 1, "more than 10000000 times")


def test_as_many_steps_as_slurm_allows_by_default(slurm):
    step = {**JOB, "NodeList": "n[1-1000]", "TRESUsageInTot": "mem=1G"}
    steps = ({**step, "JobID": f"7.{at}", "Start": str(1000 + at), "End": str(1002 + at)} for at in range(40_000))
    slurm.accounts_rows([{**JOB, "Start": "1000", "End": "42000"}, *steps])
    assert slurm.report(7)["used"]["memory_peak_bytes"] == 2 * GIB


def test_the_largest_array(slurm):
    slurm.accounts("JobID|State|NodeList\n7_[0-4000000]|CANCELLED|None assigned")
    assert slurm.report(7)["job"]["count"] == 4_000_001


@pytest.mark.parametrize("padding", ['"' + "x" * 2**25 + '"', "[" * 10**6 + "]" * 10**6], ids=["long", "deep"])
def test_a_jobstats_summary_that_is_too_large_is_passed_over(slurm, padding):
    def nodes_with(more):
        summary = '{"nodes": {"n1": {"total_time": 60}}, "more": ' + more + "}"
        slurm.accounts_rows(
            [{**JOB, "AdminComment": "JS1:" + base64.b64encode(gzip.compress(summary.encode())).decode()}]
        )
        return len(slurm.report(7)["nodes"])

    assert (nodes_with("0"), nodes_with(padding)) == (1, 0)


def test_a_batch_script_may_be_long_but_not_endless(slurm):
    def advise(body):
        slurm.write("job.sh", "#!/bin/sh\n#SBATCH --mem=8G\n" + body)
        return slurm.attempt("advise", "--json", "--script", "job.sh", 7)

    slurm.accounts_rows([JOB, {**JOB, "JobID": "7.batch", "TRESUsageInTot": "mem=1G"}])
    assert json.loads(advise("echo a line of the script\n" * 200_000).stdout) == json.loads(
        advise("echo a line of the script\n" * 9).stdout
    )
    assert_fails_clearly(advise("\n" * 500_000), 1, "more than 500000 lines")
    assert_fails_clearly(advise("x" * 2**24), 1, "larger than 16 MiB")
    assert_fails_clearly(slurm.attempt("advise", "--script", "/dev/zero", 7), 1, "not an ordinary file")


@pytest.mark.parametrize("text", ["größe = 1", "h\ufedf", "[\x06a]", "a = " + "[" * 10_000], ids=range(4))
def test_a_configuration_that_strains_the_library_is_refused(slurm, text):
    slurm.write("config.toml", text)
    assert_fails_clearly(slurm.attempt("advise", 7, JOBPERF_CONFIG="config.toml"), 1, "config.toml, line 1")


def test_a_listing_that_never_gets_to_the_next_job(slurm):
    slurm.write("bin/sacct", "#!/bin/sh\necho JobID; exec /bin/cat /dev/zero")
    assert_fails_clearly(slurm.attempt("list"), 1, "more than 512 MiB for one job")
