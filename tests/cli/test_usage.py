import json
import re

import pytest

from support.product import JOBPERF, ROOT, assert_fails_clearly, execute


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-bogus", "1"], "no flag -bogus"),
        (["-rate", "fast", "1"], "not 'fast'"),
        (["-rate=0s", "1"], "from 10ms"),
        (["1", "-rate"], "-rate needs a value"),
        (["-w=perhaps"], "not 'perhaps'"),
        (["-engine", "lsf"], "not 'lsf'"),
        (["frobnicate"], "neither a command nor a job id"),
        ([""], "neither a command nor a job id"),
        (["1", "2"], "one job at a time"),
        (["12;ls\x1b[2J"], r"'12;ls\x1b[2J' is no Slurm job id"),
        (["99999999999999999999"], "no Slurm job id"),
        (["-w", "1,2"], "-w takes one job at a time"),
        (["1;west", "--cluster", "east"], "on cluster west, but cluster east"),
        (["run"], "Name a command"),
        (["seff"], "Name a job"),
    ],
)
def test_wrong_usage(slurm, arguments, cause):
    assert_fails_clearly(slurm.attempt(*arguments), 2, cause)


@pytest.mark.parametrize(
    "arguments",
    ["-json -rate 10s 7", "7 --json --rate=1m30s", "-rate=500ms 7 -engine slurm -json -w=false", "--json 7.batch"],
)
def test_flags_take_one_dash_or_two_on_either_side(slurm, arguments):
    slurm.accounts("JobID\n7")
    assert json.loads(slurm.text(*arguments.split()))["job"]["id"] == "7"


def test_help_and_version(slurm):
    assert slurm.text("-help") == slurm.text("--help") == slurm.text("-h")
    assert re.fullmatch(r"jobperf \d+\.\d+\.\d+\n", slurm.text("-version"))


@pytest.mark.parametrize("command", ["advise", "run", "recordings prune"])
def test_a_command_has_its_own_help(slurm, command):
    text = slurm.text(*command.split(), "--help")
    assert text == slurm.text("help", *command.split())
    assert f"Example:\n  jobperf {command} " in text
    assert ("--script" in text, "-http-port" in text) == (command == "advise", command == "run")


def test_a_flag_without_effect_gets_a_warning_and_the_status_stays(slurm):
    listed = slurm.attempt("recordings", "-rate", "5s")
    assert (listed.returncode, listed.stdout) == (0, slurm.text("recordings"))
    assert listed.stderr == "jobperf: -rate has no effect with recordings.\n"
    ran = slurm.attempt("run", "-http-port", 80, "--output", "report", "/bin/sh", "-c", "exit 3")
    assert (ran.returncode, ran.stderr) == (3, "jobperf: -http-port has no effect without -http.\n")


def test_a_job_as_sbatch_parsable_prints_it(slurm):
    slurm.accounts("JobID|JobName\n5|here")
    slurm.accounts("JobID|JobName|Cluster\n5|there|west", cluster="west")
    assert slurm.report("5;west")["job"]["name"] == "there"


def test_several_jobs_are_shown_in_turn(slurm, tmp_path):
    slurm.accounts("JobID\n51\n52")
    assert slurm.text("seff", "51,52") == slurm.text("seff", 51) + "\n" + slurm.text("seff", 52)
    (tmp_path / "reports").write_text("earlier\n")
    result = slurm.attempt("--json", "--output", "reports", "50,52,51")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "no job 50" in result.stderr
    assert [json.loads(line)["job"]["id"] for line in (tmp_path / "reports").read_text().splitlines()] == ["52", "51"]
    assert json.loads(slurm.text("advise", "--json", "51,52"))["jobs"] == ["51", "52"]


def test_without_a_scheduler():
    assert_fails_clearly(
        execute([JOBPERF, "1"], env={"PATH": "/nonexistent", "HOME": "/nonexistent"}), 1, "jobperf run"
    )
    doctor = execute([JOBPERF, "doctor"], env={"PATH": "/nonexistent", "HOME": "/nonexistent"})
    verdicts = [line.split()[0] for line in doctor.stdout.splitlines()]
    assert (doctor.returncode, verdicts[:2]) == (0, ["limited", "ok"])


def test_output_that_cannot_be_written(slurm):
    slurm.accounts("JobID\n7")
    assert_fails_clearly(slurm.attempt("--output", "/dev/full", 7), 1, "No space left")


def test_a_failed_report_leaves_the_output_file_alone(slurm, tmp_path):
    slurm.accounts("JobID\n7")
    (tmp_path / "report").write_text("earlier")
    assert_fails_clearly(slurm.attempt("--output", tmp_path / "report", 8), 1, "no job 8")
    assert (tmp_path / "report").read_text() == "earlier"


def test_needs_only_glibc():
    needed = re.findall(r"NEEDED.*\[(.*?)\.so", execute(["readelf", "--dynamic", JOBPERF]).stdout)
    assert "libc" in needed
    glibc = ("libc", "libm", "libdl", "libpthread", "librt")
    assert [name for name in needed if name not in glibc and not name.startswith("ld-linux")] == []


def test_every_json_key_is_documented():
    report = json.loads(execute([JOBPERF, "run", "--json", "true"]).stderr)
    objects = [report, report["job"], report["requested"], report["used"], report["efficiency"], report["nodes"][0]]
    manual = (ROOT / "docs/json.md").read_text()
    assert [key for keys in objects for key in keys if f"`{key}`" not in manual] == []
