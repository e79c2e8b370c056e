"""Workloads, their requests and comparisons, from accounting alone."""

import csv
import json
import re

import pytest
import yaml

from support.product import GIB, assert_fails_clearly, row
from support.replayed_pbs import capture

ALL = ("--user=alice", "--since=1970-01-01")
# As Nextflow's "Configuration" page gives a process selector, and its "Processes" page a dynamic directive.
SETTING = r" {8}(cpus = \d+|memory = \{ \d+\.MB \* task\.attempt \}|time = \{ \d+\.min \* task\.attempt \})\n"
NEXTFLOW = rf"process \{{\n( {{4}}withName: '[^'\\\n]+' \{{\n({SETTING})+ {{4}}\}}\n)*\}}\n"


def job(job_id, name, gibibytes=1, minutes=30, cores=1, **more):
    """The rows of a job that asked for 16 GiB and a day, and kept its cores busy."""
    whole = {"JobID": str(job_id), "JobName": name, "User": "alice", "State": "COMPLETED", "Comment": ""}
    whole |= {"Elapsed": f"{minutes}:00", "Timelimit": "1-00:00:00", "AllocCPUS": str(cores), "ReqMem": "16G"}
    whole |= {"TotalCPU": f"{minutes * cores}:00", "MaxRSS": "", "NodeList": "n1", "Submit": "900", "Start": "1000"}
    whole |= more
    return [whole, whole | {"JobID": f"{job_id}.batch", "MaxRSS": f"{gibibytes}G"}]


def account(slurm, *jobs):
    slurm.accounts_rows([line for rows in jobs for line in rows])


def by_workload(rows):
    return {one["workload"]: one for one in rows}


def advised(scheduler, *filters):
    return by_workload(json.loads(scheduler.text("advise", "--json", *filters))["workloads"])


@pytest.fixture
def pipeline(slurm):
    account(
        slurm,
        *(job(number, f"snakejob.align.{number}.sh", gibibytes=number / 4) for number in range(1, 13)),
        job(20, "snakejob.merge.20.sh"),
        job(21, "snakejob.count.21.sh", gibibytes=0.001, minutes=1),
        job(22, "snakejob.index.22.sh", gibibytes=16, State="OUT_OF_MEMORY"),
        job(23, "0b9f3c1e-5d2a-4c77-9e10-3fa85f64b2d1", Comment="rule_größe_wildcards_A"),
        *(job(number, f"nf-RNA_STAR_ALIGN_(s{number})", gibibytes=4) for number in range(30, 40)),
        job(40, "=plot_S1", Start="200000"),
        job(41, "=plot_S2", State="FAILED", Start="300000"),
    )
    return slurm


def test_jobs_of_one_kind_are_listed_together(pipeline):
    arguments = ("list", "--group-by=workload", *ALL)
    listed = by_workload(json.loads(pipeline.text(*arguments, "--json")))
    assert set(listed) == {"align", "merge", "count", "index", "größe", "RNA_STAR_ALIGN", "=plot_*"}
    align = listed["align"]
    assert [align[key] for key in ("kind", "runs", "failed", "measured", "bounded")] == ["snakemake-rule", 12, 0, 12, 0]
    assert [align[f"memory_peak_{key}_bytes"] / GIB for key in ("lowest", "median", "highest")] == [0.25, 1.625, 3]
    assert align["unused_gib_hours"] == (12 * 16 - 19.5) / 2
    assert (listed["index"]["out_of_memory"], listed["=plot_*"]["failed"]) == (1, 1)
    assert [listed["count"][key] for key in ("measured", "memory_peak_highest_bytes", "unused_gib_hours")] == [
        0,
        None,
        None,
    ]
    assert by_workload(csv.DictReader(pipeline.text(*arguments, "--csv").splitlines()))["'=plot_*"]["runs"] == "2"
    text = pipeline.text(*arguments)
    assert row(text, "align").startswith("12 0 12 16 GiB 1.62 GiB 3 GiB")
    assert "The memory of 1 run was not seen" in text


def test_until_closes_the_period(pipeline):
    rows = csv.DictReader(pipeline.text("list", "--csv", *ALL, "--until=1970-01-04").splitlines())
    assert [one["job_id"] for one in rows][-2:] == ["39", "40"]
    assert advised(pipeline, *ALL, "--until=1970-01-04", "--name==plot*")["=plot_S1"]["runs"] == 1
    assert advised(pipeline, *ALL, "--until=2999-01-01", "--name==plot*")["=plot_*"]["runs"] == 2


def test_each_workload_gets_a_request_as_sure_as_its_runs(pipeline):
    advice = advised(pipeline, *ALL)
    told = {
        name: [one["suggested"][key] for key in ("memory_basis", "provisional", "directives")]
        for name, one in advice.items()
    }
    assert told["align"] == ["estimated", False, ["#SBATCH --mem=5G", "#SBATCH --time=01:00:00"]]
    assert told["merge"] == ["estimated", True, ["#SBATCH --mem=2G"]]
    assert told["count"] == ["kept", True, []]
    assert told["index"] == ["estimated", True, ["#SBATCH --mem=32G"]]
    assert advice["align"]["would_have_saved"]["gib_hours"] == 12 * 11 / 2
    rows = by_workload(csv.DictReader(pipeline.text("advise", *ALL, "--csv").splitlines()))
    assert (rows["align"]["suggested_memory_bytes"], rows["count"]["memory_basis"]) == (str(5 * GIB), "kept")
    text = pipeline.text("advise", *ALL)
    assert row(text, "merge").endswith("estimated, provisional")
    assert "only one run has completed" in " ".join(text.split())
    assert "--state hides runs" in pipeline.attempt("advise", *ALL, "--state=completed").stderr


def test_a_snakemake_profile(pipeline):
    assert yaml.safe_load(pipeline.text("advise", *ALL, "--format=snakemake")) == {
        "set-resources": [
            "align:mem_mb=5120",
            "align:runtime=60",
            "größe:mem_mb=2048",
            "index:mem_mb=32768",
            "merge:mem_mb=2048",
        ]
    }
    assert yaml.safe_load(pipeline.text("advise", 21, "--format=snakemake")) == {}


def test_a_nextflow_configuration(pipeline):
    code = re.sub(r"(?m)^ *//.*\n", "", pipeline.text("advise", *ALL, "--format=nextflow"))
    assert re.fullmatch(NEXTFLOW, code)
    assert "memory = { 6144.MB * task.attempt }\n        time = { 60.min * task.attempt }" in code
    (selector,) = re.findall("withName: '(.*)'", code)
    assert [bool(re.fullmatch(selector, name)) for name in ("RNA:STAR_ALIGN", "RNA:STAR_ALIGN2")] == [True, False]


@pytest.mark.parametrize(
    "name", ["nf-A' { }; x_(1)", "nf-A\\u000a_(1)", 'snakejob.a"\n- b.1.sh', "snakejob.a=1 b:c.1.sh"]
)
def test_a_name_that_no_manager_gives_is_never_code(slurm, name):
    account(slurm, job(1, name))
    for kind in ("snakemake", "nextflow"):
        assert_fails_clearly(slurm.attempt("advise", 1, "--format", kind), 1, "No job that matches is named as")


def test_nothing_matches(pipeline):
    nothing = (*ALL, "--name=other")
    assert "No job matches" in pipeline.text("advise", *nothing)
    assert "No job matches" in pipeline.text("list", "--group-by=workload", *nothing)
    assert advised(pipeline, *nothing) == {}
    assert len(pipeline.text("advise", "--csv", *nothing).splitlines()) == 1


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("advise --format yaml", "snakemake or nextflow"),
        ("advise --format snakemake --json", "Choose one of"),
        ("advise --since 7d --script job.sh", "--script goes with"),
        ("list --since 1d --until 2d", "later than --since"),
        ("list --until soon", "an age or a date"),
        ("compare 1", "two jobs or more"),
    ],
)
def test_wrong_usage(slurm, words, complaint):
    assert_fails_clearly(slurm.attempt(*words.split()), 2, complaint)


def test_an_array_with_a_few_large_tasks_and_a_failure(slurm):
    sizes = {3: 9, 7: 10}
    account(
        slurm,
        *(
            job(f"5_{task}", "sweep", sizes.get(task, 1), State="FAILED" if task == 12 else "COMPLETED")
            for task in range(1, 13)
        ),
    )
    usual, other = "sbatch --array=1-2,4-6,8-11 --mem=2G --time=00:45:00 SCRIPT", "sbatch --array=3,7,12 SCRIPT"
    for array in (slurm.report(5)["array"], json.loads(slurm.text("advise", 5, "--json"))["array"]):
        told = [(one["commands"], one["suggested"]["memory_bytes"] / GIB) for one in array["requests"]]
        assert told == [([usual], 2), ([other], 16)]
        assert array["resubmit"] == {"tasks": 1, "options": ["--array=12"], "commands": ["sbatch --array=12 SCRIPT"]}
    for text in (slurm.text(5), slurm.text("advise", 5)):
        assert all(f"  {command}\n" in text for command in (usual, other, "sbatch --array=12 SCRIPT"))
    rows = csv.DictReader(slurm.text("advise", 5, "--csv").splitlines())
    assert [(one["for"], one["commands"]) for one in rows][:3] == [("all", ""), ("usual", usual), ("other", other)]
    assert "jobperf advise 5" in advised(slurm, *ALL)["sweep (array 5)"]["suggested"]["remarks"][-1]


def test_an_attempt_is_listed_once_beside_one_that_outlasts_the_period(slurm):
    account(slurm, job(1, "a", State="REQUEUED", End="2000"), job(1, "a", Submit="2000", Start="3000", End="999000"))
    rows = csv.DictReader(slurm.text("list", "--csv", *ALL, "--until=1970-01-04").splitlines())
    assert [one["state"] for one in rows] == ["REQUEUED", "COMPLETED"]


def test_fewer_threads_do_not_take_the_memory_with_them(slurm):
    account(slurm, job(1, "snakejob.call.1.sh", gibibytes=14, cores=8, TotalCPU="30:00"))
    profile = yaml.safe_load(slurm.text("advise", 1, "--format=snakemake"))
    assert profile["set-threads"] == ["call=1"]
    assert profile["set-resources"][:2] == ["call:mem_mb=24576", "call:mem_mb_per_cpu=24576"]


def test_runs_side_by_side(slurm):
    account(
        slurm,
        job(1, "md-4", minutes=40, cores=4),
        job(2, "md-8", minutes=25, cores=8),
        job(3, "other", 12, cores=8),
        job("4_1", "a"),
    )
    result = json.loads(slurm.text("compare", "1,2", "--json"))
    assert [result[key] for key in ("baseline", "choice", "same_work")] == ["1", "2", True]
    assert [result["runs"][1][key] for key in ("speed_up", "parallel_efficiency_percent", "relative_cost")] == [
        1.6,
        80,
        1.25,
    ]
    assert [one["chosen"] for one in csv.DictReader(slurm.text("compare", 1, 2, "--csv").splitlines())] == ["0", "1"]
    assert row(slurm.text("compare", 1, 2), "Speed-Up") == "1.00 1.60"
    assert "May Not Be the Same Work" in slurm.text("compare", 1, 3)
    assert_fails_clearly(slurm.attempt("compare", 1, 4), 1, "such as 4_1")
    assert_fails_clearly(slurm.attempt("compare", 1, 1), 1, "named twice")


def pbs_job(job_id, name, mebibytes=300, walltime="00:30:00", status=0):
    """One that asked for 16 GiB."""
    text = capture("cgroup-v1-normal").decode().replace("112.head", job_id).replace("= cg\n", f"= {name}\n")
    text = text.replace("309140kb", f"{mebibytes}mb").replace("00:00:30", walltime).replace("00:00:02", walltime)
    text = text.replace("512mb", "16gb").replace("524288kb", "16gb")
    return text.replace("Exit_status = 0", f"Exit_status = {status}")


def test_all_of_it_on_pbs(pbs):
    tasks = [pbs_job(f"9[{task}].head", "sweep", 9000 if task == 4 else 300, status=task // 8) for task in range(1, 9)]
    rules = [pbs_job(f"{number}.head", f"snakejob.align.{number}.sh", walltime=f"0{number}:00:00") for number in (1, 2)]
    cut_short = pbs_job("3.head", "nf-NFCORE_RNASE")
    pbs.prints("".join([*rules, cut_short, pbs_job("4.head", "nf-QC_S1"), *tasks]))
    pbs.command("qselect", 'case "$*" in *-x*) echo 1.head ;; esac')  # none is active, and qstat gives all at once
    filters = ("--user=pbsalice", "--since=2026-01-01")
    listed = json.loads(pbs.text("list", "--group-by=workload", "--json", *filters))
    assert {one["workload"]: one["runs"] for one in listed} == {
        "align": 2,
        "NFCORE_RNASE": 1,
        "QC": 1,
        "sweep (array 9[].head)": 8,
    }
    advice = advised(pbs, *filters)
    assert advice["align"]["suggested"]["directives"] == ["#PBS -l select=1:ncpus=1:mem=1536mb:host=node1"]
    assert yaml.safe_load(pbs.text("advise", *filters, "--format=snakemake")) == {
        "set-resources": ["align:mem_mb=1536"]
    }
    assert re.findall("withName: '(.*)'", pbs.text("advise", *filters, "--format=nextflow")) == ["QC"]

    for number, text in ((1, rules[0]), (2, rules[1]), (9, "".join(tasks))):
        (pbs.folder / f"answer-{number}").write_text(text)
    pbs.qstat('for id; do :; done; cat "answer-${id%%[!0-9]*}"')
    array = pbs.report("9[].head")["array"]
    assert [one["options"] for one in array["requests"]] == [["-J 1-3", "-J 5-7"], ["-J 4-5:2", "-J 8-9:2"]]
    assert "Job 2.head took 2.0 times as long" in " ".join(pbs.text("compare", 1, 2).split())
    assert "qrls" in pbs.report(pbs.prints(capture("held")))["waiting"]["what_to_do"]
