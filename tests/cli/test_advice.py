"""Findings, `advise`, `list` and whole arrays, from accounting alone."""

import csv
import json
import os
import subprocess

import pytest

from support.product import GIB, assert_fails_clearly, check_reasons, rest_of, row
from support.replayed_pbs import capture

SCRIPT = "#!/bin/bash\n#SBATCH -c 8  # all of them\n#SBATCH --mem=32G -t 1-0\n##SBATCH --mem=1T\n\n./solve\n"


def job(job_id, hours=1, busy_cores=8, gibibytes=24, cores=8, **more):
    """The rows of a job that asked for 32 GiB and a day."""
    usual = {"JobID": str(job_id), "JobName": "solve", "User": "alice", "Account": "physics", "State": "COMPLETED"}
    usual |= {"Elapsed": f"{hours}:00:00", "Timelimit": "1-00:00:00", "AllocCPUS": str(cores), "ReqMem": "32G"}
    usual |= {"TotalCPU": f"{round(hours * busy_cores * 60)}:00", "MaxRSS": "", "NodeList": "n1", "Partition": "work"}
    whole = usual | {"ExitCode": "0:0"} | more
    return [whole, whole | {"JobID": f"{job_id}.batch", "MaxRSS": f"{gibibytes}G"}]


def ids(report):
    return [finding["id"] for finding in report["findings"]]


def test_the_published_job_of_64_cores(slurm):
    slurm.accounts("""
        JobID|State|Elapsed|Timelimit|NNodes|NodeList|AllocCPUS|ReqMem|NTasks|TotalCPU|MaxRSS|TRESUsageInTot
        1|TIMEOUT|12:00:24|12:00:00|4|n[1-4]|64|248G||30-17:26:58||
        1.0|CANCELLED|12:00:24||4|n[1-4]|64||64|30-17:26:58|423201K|mem=27084840K""")
    report = slurm.report(1)
    assert ids(report) == ["timeout", "memory-overrequested"]
    assert report["suggested"]["directives"] == ["#SBATCH --mem=10G", "#SBATCH --time=1-00:00:00"]
    assert [report["suggested"][key] for key in ("nodes", "cores", "memory_bytes")] == [4, 64, 40 * GIB]
    assert "\n#SBATCH --mem=10G\n#SBATCH --time=1-00:00:00\n" in slurm.text("advise", 1)
    assert "Each run saves 208 GiB of memory" in slurm.text(1)


def test_the_sites_rules_are_asked_only_when_they_matter(slurm):
    slurm.accounts_rows(job(1, hours=16, gibibytes=2) + job(2, hours=24, State="TIMEOUT", gibibytes=20))
    slurm.write("partition.txt", "PartitionName=work\n   MaxTime=1-12:00:00 DefMemPerCPU=4096\n")
    assert ids(slurm.report(1)) == []
    assert slurm.report(2)["suggested"]["directives"] == ["#SBATCH --time=1-12:00:00"]


def test_a_report_may_use_recent_limits_and_advise_never_does(slurm):
    slurm.accounts_rows(job(1, hours=24, State="TIMEOUT", gibibytes=20))
    slurm.write("sinfo.txt", "8 64000 n1 (null)\n")
    slurm.write("config.txt", "ClusterName = lab\n")
    slurm.write("partition.txt", "PartitionName=work\n   MaxTime=1-12:00:00\n")
    first = slurm.report(1)["suggested"]
    slurm.write("partition.txt", "PartitionName=work\n   MaxTime=1-06:00:00\n")
    assert first["directives"] == ["#SBATCH --time=1-12:00:00"]
    # Another test's partition may have taken its place in the cache meanwhile.
    assert any("running sinfo" not in slurm.attempt("-debug", 1).stderr for _ in range(5))
    slurm.write("job.sh", SCRIPT)
    assert "running sinfo" in slurm.attempt("advise", 1, "--script", "job.sh", "--write", "-debug").stderr
    assert "-t 1-06:00:00" in (slurm.folder / "job.sh").read_text()


@pytest.mark.parametrize(
    ("partitions", "options"), [('["gpu", "work"]', ["--time"]), ('["gpu"]', ["--cpus-per-task", "--mem", "--time"])]
)
def test_where_the_site_sets_memory_and_cores_only_the_time_is_advised(slurm, partitions, options):
    slurm.accounts_rows(job(1, hours=2, busy_cores=1, gibibytes=2))
    slurm.write("config.toml", f"[advice]\nfixed_partitions = {partitions}\n")
    report = slurm.report(1, JOBPERF_CONFIG="config.toml")
    assert [line.split()[1].split("=")[0] for line in report["suggested"]["directives"]] == options
    assert ("this site sets the memory" in slurm.text("advise", 1, JOBPERF_CONFIG="config.toml")) == (len(options) == 1)

    slurm.write("config.toml", "[advice]\nfixed_partitions = 'gpu, gpu-long'\n")
    assert_fails_clearly(slurm.attempt("advise", 1, JOBPERF_CONFIG="config.toml"), 1, "line 2", "a list of names")


def test_thresholds_are_configuration(slurm):
    slurm.accounts_rows(job(1, hours=16, busy_cores=7))
    slurm.write("config.toml", "[advice]\ncpu_note_percent = 95\nmemory_margin = 1\n")
    assert ids(slurm.report(1)) == []
    report = slurm.report(1, JOBPERF_CONFIG="config.toml")
    assert (ids(report), report["suggested"]["directives"]) == (["low-cpu"], ["#SBATCH --mem=28G"])

    slurm.write("config.toml", "[advice]\nmemory_margin = 0.5\n")
    assert_fails_clearly(slurm.attempt("advise", 1, JOBPERF_CONFIG="config.toml"), 1, "line 2", "from 1 to")
    result = slurm.attempt(1, JOBPERF_CONFIG="config.toml")
    assert (result.returncode, "default thresholds" in result.stderr) == (0, True)


def test_a_script_gets_a_diff_and_then_the_change(slurm):
    slurm.accounts_rows(job(1, hours=2, busy_cores=1, gibibytes=2))
    script, copy, link = (slurm.folder / name for name in ("job.sh", "copy.sh", "link.sh"))
    for file in (script, copy):
        file.write_text(SCRIPT)
    script.chmod(0o750)
    link.symlink_to("job.sh")
    text = slurm.text("advise", 1, "--script", "link.sh")
    assert "Each run saves 14 core-hours and 29 GiB of memory." in text
    assert script.read_text() == SCRIPT
    subprocess.run(["patch", "--quiet", copy], input=text, text=True, check=True)

    assert json.loads(slurm.text("advise", 1, "--script", "link.sh", "--write", "--json"))["written"]
    expected = SCRIPT.replace("-c 8", "-c 1").replace("32G -t 1-0", "3G -t 04:45:00")
    assert script.read_text() == copy.read_text() == expected
    assert (link.is_symlink(), script.stat().st_mode & 0o777) == (True, 0o750)
    assert not list(slurm.folder.glob(".jobperf*"))
    assert "nothing to change" in slurm.text("advise", 1, "--script", "job.sh", "--write")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["advise"], 2, "Name a job"),
        (["advise", 1, "--write"], 2, "needs --script"),
        (["advise", 1, "--script", "none.sh"], 1, "cannot read none.sh"),
        (["advise", 1, "--script", "bin"], 1, "not an ordinary file"),
        (["advise", 1, "--script", "a", "--output", "./a"], 2, "would overwrite"),
        (["advise", 2], 1, "has not run"),
        (["advise", 1, 3], 1, "knows no job 3"),
        (["list", 3], 1, "knows no job 3"),
        (["list", "--since", "30"], 2, "an age or a date"),
        (["list", "--since", "2026-02-31"], 2, "an age or a date"),
        (["advise", 1, "--script", "sacct.txt", "--write"], 1, "neither a #! line"),
        (["list", "--sort", "size"], 2, "one of waste"),
        (["list", "--state", "done"], 2, "'done'"),
        ([1, "--sort=id"], 2, "goes with list"),
    ],
)
def test_mistakes(slurm, arguments, status, words):
    slurm.accounts_rows(job(1) + job(2, State="CANCELLED", NodeList="None assigned")[:1])
    assert_fails_clearly(slurm.attempt(*arguments), status, words)


def test_several_runs_get_one_request_that_fits_all(slurm):
    slurm.accounts_rows(job(1, hours=4, gibibytes=2) + job(2, hours=2, gibibytes=4) + job(3, State="OUT_OF_MEMORY"))
    advice = json.loads(slurm.text("advise", "--json", 1, 2, 2))["suggested"]
    assert (advice["runs"], advice["directives"]) == (2, ["#SBATCH --mem=6G", "#SBATCH --time=06:00:00"])
    assert "\n#SBATCH --mem=64G\n" in slurm.text("advise", 1, 2, 3)


def test_an_array_is_summarised(slurm):
    special = {7: {"gibibytes": 10}, 8: {"hours": 6}, 9: {"State": "FAILED", "ExitCode": "3:0"}}
    slurm.accounts_rows(
        [row for task in range(50) for row in job(f"5_{task}", **{"gibibytes": 2} | special.get(task, {}))]
    )
    text = slurm.text(5)
    assert row(text, "Tasks ") == "50 (49 COMPLETED, 1 FAILED)"
    assert [row(text, label) for label in ("FAILED:", "Unusual walltime:", "Unusual memory:")] == [
        *("5_9 (exit code 3)", "5_8 (06:00:00)", "5_7 (10 GiB)")
    ]
    assert row(text, "2 GiB") == "3 GiB 49 " + "#" * 40
    assert "5_20" not in text
    report = slurm.report(5)
    assert report["suggested"]["directives"] == ["#SBATCH --mem=16G", "#SBATCH --time=09:00:00"]
    assert (report["suggested"]["memory_bytes"], report["array"]["failed"]) == (50 * 16 * GIB, ["5_9"])
    assert report["array"]["memory_peak_bytes"]["counts"] == [49, 0, 0, 0, 0, 0, 0, 1]


@pytest.fixture
def listing(slurm):
    slurm.accounts_rows(
        job(9, hours=1, busy_cores=1, cores=2, JobName='=cmd("a,b")')
        + job(10, hours=10, busy_cores=2, gibibytes=8, State="TIMEOUT")
        + job(11, hours=2, busy_cores=8, User="bob", Account="maths")
    )
    return lambda *arguments: slurm.text("list", "--since", "1970-01-01", "--user", "all", *arguments)


def first_column(text):
    return [cells[0] for cells in csv.reader(text.splitlines())][1:]


def test_list_filters_and_sorts(listing):
    assert row(listing(), "10 ") == "alice TIMEOUT 10:00:00 8 32 GiB 42 % 25 % 25 % 60.0 solve"
    for arguments, expected in [
        ((), "9 10 11"),
        (("--sort", "waste"), "10 9 11"),
        (("--state", "to,Failed"), "10"),
        (("--account", "Maths"), "11"),
        (("--name", "sol*"), "10 11"),
        (("11", "9"), "9 11"),
        (("--since", "today"), ""),
    ]:
        assert first_column(listing("--csv", *arguments)) == expected.split(), arguments


def test_an_unknown_id_costs_only_its_own_row(slurm, listing):
    result = slurm.attempt("list", "--csv", 9, 99)
    assert (result.returncode, first_column(result.stdout), "no job 99" in result.stderr) == (1, ["9"], True)


def test_totals_are_weighted_by_resource_hours(listing):
    alice, bob = json.loads(listing("--group-by", "user", "--json"))
    assert (alice["user"], alice["jobs"], alice["core_hours"], alice["unused_core_hours"]) == ("alice", 2, 82, 61)
    assert alice["cpu_percent"] == pytest.approx(100 * 21 / 82, abs=1e-3)
    assert alice["memory_percent"] == pytest.approx(100 * (24 + 80) / (32 * 11), abs=1e-3)
    assert (bob["cpu_percent"], bob["gpu_percent"]) == (100, None)
    assert row(listing("--group-by", "account"), "All").startswith("3 98.0")


def test_list_for_programs(listing):
    assert next(csv.DictReader(listing("--csv").splitlines()))["name"] == '\'=cmd("a,b")'
    reports = json.loads(listing("--json"))
    for report in reports:
        check_reasons(report)
    assert (reports[0]["job"]["name"], ids(reports[1])[0]) == ('=cmd("a,b")', "timeout")


def test_a_long_list_loses_no_step_between_two_reads(slurm):
    slurm.accounts_rows([row for number in range(1, 1501) for row in job(number, JobName="two\nlines")])
    rows = list(csv.DictReader(slurm.text("list", "--csv", "--user=alice", "--since=1970-01-01").splitlines()))
    assert [(int(row["job_id"]), row["memory_percent"]) for row in rows] == [
        (number, "75") for number in range(1, 1501)
    ]


def test_list_shows_progress_only_on_a_terminal(slurm):
    slurm.accounts_rows([row for number in range(1, 301) for row in job(number)])
    ours, theirs = os.openpty()
    slurm.attempt("list", "--user=alice", "--since=1970-01-01", stderr=theirs)
    os.close(theirs)
    assert b"Read 250 jobs" in rest_of(ours)


def test_list_and_advise_on_pbs(pbs):
    pbs.prints(capture("finished-ok") + capture("walltime-killed"))
    rows = list(csv.DictReader(pbs.text("list", "--csv", "--user=pbsalice", "--since=2026-01-01").splitlines()))
    assert [(row["state"], row["cpu_percent"]) for row in rows] == [("COMPLETED", "18.7500"), ("TIMEOUT", "15.3846")]
    assert pbs.text("advise", pbs.prints(capture("walltime-killed"))).endswith("\n\n#PBS -l walltime=00:00:40\n")


def test_list_from_recordings_alone(recordings):
    recordings.invent(7, 2, 100, 1)
    command = recordings.run("cpu=0.2")["job"]["id"]
    rows = {row["job_id"]: row for row in csv.DictReader(recordings.text("list", "--csv").splitlines())}
    assert set(rows) == {"7", command}
    assert float(rows["7"]["gpu_percent"]) == pytest.approx(recordings.load(7)["used"]["gpu_utilization_mean_percent"])
    assert_fails_clearly(recordings.attempt("advise", command), 1, "no request to improve")
