"""-record, -load, export and recordings, with local commands and invented jobs."""

import json
import os
import re
import signal
import stat
import subprocess

import pytest

from support.gpus import StandInNvml, card, own_sleep, process
from support.product import (
    GIB,
    JOBPERF,
    LOAD,
    ROOT,
    about_cpu,
    about_memory,
    assert_fails_clearly,
    eventually,
    execute,
    parse_report,
    row,
)


def test_a_command_loads_as_it_was_reported(recordings):
    reported = recordings.run("memory=200", "cpu=1.5", "sleep=0.3")
    assert recordings.journals() == []
    loaded = recordings.load(reported["job"]["id"])
    assert (loaded["used"]["cpu_seconds"], loaded["used"]["memory_peak_bytes"]) == (about_cpu(1.5), about_memory(200))
    for key in ("job", "requested"):
        assert loaded[key] == reported[key]
    for key in ("walltime_seconds", "cpu_seconds", "memory_peak_bytes", "memory_peak_upper_bytes", "read_bytes"):
        assert loaded["used"][key] == pytest.approx(reported["used"][key], abs=1e-3)

    plain = parse_report(recordings.text("--json", reported["job"]["id"]))
    latest = parse_report(recordings.text("--json", "-load"))
    assert plain["used"] == latest["used"] == loaded["used"]
    assert row(recordings.text("seff", reported["job"]["id"]), "State:") == "COMPLETED (exit code 0)"


def test_the_default_place_is_private(tmp_path):
    command = [JOBPERF, "run", "-record", LOAD, "sleep=0.1"]
    assert execute(command, env={"HOME": str(tmp_path)}, umask=0).returncode == 0
    modes = {str(path.relative_to(tmp_path)): stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")}
    assert modes == {
        ".local": 0o700,
        ".local/share": 0o700,
        ".local/share/jobstats.db": 0o600,
        ".local/share/jobstats.db.journals": 0o700,
    }
    assert (
        "load"
        in execute([JOBPERF, "recordings", "-record-db=~/.local/share/jobstats.db"], env={"HOME": str(tmp_path)}).stdout
    )


def test_the_summary_is_in_plain_documented_columns(recordings):
    job = recordings.run("memory=100", "cpu=1")["job"]["id"]
    assert recordings.sql(
        "SELECT job_id, name, state, exit_code, cpu_seconds, memory_peak_bytes FROM jobperf_jobs"
    ) == [(job, "load", "COMPLETED", 0, about_cpu(1), about_memory(100))]
    manual = (ROOT / "docs/storage.md").read_text()
    assert [
        name for _, name, *_ in recordings.sql("PRAGMA table_info(jobperf_jobs)") if f"`{name}`" not in manual
    ] == []


def test_while_it_records_and_once_it_is_killed(recordings):
    with recordings.start("memory=150", "sleep=600") as recorder:
        reports = map(json.loads, recorder.stderr)
        job = next(report for report in reports if report["used"]["memory_bytes"] == about_memory(150))["job"]["id"]
        early = recordings.await_running(job, lambda report: report["nodes"][0]["memory_bytes"] == about_memory(150))
        [journal] = recordings.journals()
        early_bytes = journal.stat().st_size
        assert recordings.listed()[0]["state"] == "RUNNING"
        assert recordings.sql("SELECT state FROM jobperf_jobs") == [("UNKNOWN",)]
        assert_fails_clearly(recordings.attempt("recordings", "delete", job), 1, "may still be running")
        next(report for report in reports if report["nodes"][0]["sample_time"] > early["time"])
        eventually(lambda: journal.stat().st_size > early_bytes)
        assert len(recordings.journals()) == 1
        os.killpg(recorder.pid, signal.SIGKILL)

    late = recordings.load(job)
    assert (late["job"]["state"], late["used"]["memory_peak_bytes"]) == ("UNKNOWN", about_memory(150))
    assert late["recording"]["samples"] > early["recording"]["samples"]
    assert late["used"]["walltime_seconds"] == recordings.load(job)["used"]["walltime_seconds"]
    assert recordings.journals() == []


def test_a_recording_can_be_watched_to_its_end(recordings):
    with recordings.start("sleep=600") as recorder:
        job = json.loads(recorder.stderr.readline())["job"]["id"]
        recordings.await_running(job)
        command = recordings.command("-load", "-w", "--json", "-rate=100ms", job)
        with subprocess.Popen(command, env=recordings.environment, stdout=subprocess.PIPE) as watcher:
            assert json.loads(watcher.stdout.readline())["job"]["state"] == "RUNNING"
            recorder.terminate()
            recorder.communicate()
            assert json.loads(watcher.stdout.readlines()[-1])["job"]["state"] == "CANCELLED"


def test_a_recorder_whose_journal_was_removed_starts_another(recordings):
    with recordings.start("memory=80", "sleep=600") as recorder:
        job = json.loads(recorder.stderr.readline())["job"]["id"]
        recordings.await_running(job)
        recorder.send_signal(signal.SIGSTOP)
        before = recordings.rows(job)
        recordings.journals()[0].unlink()
        recorder.send_signal(signal.SIGCONT)
        next(line for line in recorder.stderr if json.loads(line)["used"]["walltime_seconds"] > 1.5)
        recorder.terminate()
        recorder.communicate()
    after = recordings.rows(job)
    assert after[: len(before)] == before != after
    assert recordings.load(job)["job"]["state"] == "CANCELLED"


def test_gpus(recordings, tmp_path):
    nvml = StandInNvml(tmp_path / "nvml")
    nvml.has(card("GPU-aaaa", 90, 8, compute=[process(own_sleep(1.5), 7)]), card("GPU-bbbb"))
    recordings.environment |= nvml.environment
    reported = recordings.run(own_sleep(1.5), rate="250ms")
    job = reported["job"]["id"]
    for loaded, live in zip(recordings.load(job)["nodes"][0]["gpus"], reported["nodes"][0]["gpus"], strict=True):
        assert loaded.pop("processes") == live.pop("processes")
        assert loaded == pytest.approx(live, abs=1e-2)
    assert row(recordings.text("-load", job), "GPU Usage").endswith("up to 45 %")
    busy = [sample for sample in recordings.rows(job) if sample["gpu0_utilization_percent"] == "90"]
    assert (busy[0]["gpu0_uuid"], busy[0]["gpu0_memory_bytes"], busy[0]["gpu1_uuid"]) == (
        "GPU-aaaa",
        str(7 * GIB),
        "GPU-bbbb",
    )


def test_the_timeline_shows_when_things_happened(recordings):
    job = recordings.run("sleep=1.5", "memory=300", "sleep=1.5")["job"]["id"]
    text = recordings.text("-load", job)
    line, peak = re.search(r"\n  Memory +(\S+) +up to ([\d.]+) MiB", text).groups()
    # A sample may catch the command as it gives its memory back.
    assert re.fullmatch(r"_{5,}[^_#]*#{5,}[^#]*", line)
    assert float(peak) * 2**20 == about_memory(300)


def test_export(recordings, tmp_path):
    recordings.invent(7, 3, 2500, 1)
    rows = recordings.rows(7)
    assert len({(sample["node"], sample["time"]) for sample in rows}) == len(rows) == 7500
    assert [sample["time"][:19] for sample in rows] == sorted(sample["time"][:19] for sample in rows)
    report = recordings.load(7)
    last = {sample["node"]: sample for sample in rows}
    for node in report["nodes"]:
        assert float(last[node["name"]]["cpu_seconds"]) == pytest.approx(node["cpu_seconds"], abs=1e-3)
        assert float(last[node["name"]]["cores"]) == pytest.approx(node["cores_now"], abs=1e-3)
    assert [sample["node"] for sample in rows if sample["memory_bytes"] == str(200 * GIB)] == ["node2"]
    manual = (ROOT / "docs/json.md").read_text() + (ROOT / "docs/recording.md").read_text()
    assert [name for name in rows[0] if f"`{name.removeprefix('gpu0_')}`" not in manual] == []

    assert recordings.text("export", 7, "--output", tmp_path / "out.json") == ""
    exported = json.loads((tmp_path / "out.json").read_text())
    assert exported["used"] == report["used"]
    assert [
        (sample["node"], sample["memory_bytes"], sample["gpus"][0]["power_watts"]) for sample in exported["samples"]
    ] == [(sample["node"], int(sample["memory_bytes"]), float(sample["gpu0_power_watts"])) for sample in rows]


def test_a_reader_that_stalls_holds_nobody_up(recordings):
    recordings.invent(7, 2, 5000)
    with subprocess.Popen(
        recordings.command("export", 7), env=recordings.environment, stdout=subprocess.PIPE
    ) as export:
        export.stdout.readline()
        assert recordings.load(7)["recording"]["samples"] == 10000
        assert len(export.stdout.readlines()) == 10000


def test_a_name_that_is_no_text(recordings, tmp_path):
    program = os.fsencode(tmp_path) + b"/a'); DROP TABLE jobperf_jobs; \x1b[31m\xff"
    os.symlink(LOAD, program)
    assert subprocess.run([*recordings.command("run", "-record"), program], capture_output=True).returncode == 0
    for text in (recordings.text("recordings"), recordings.text("-load")):
        assert "DROP TABLE" in text
        assert "\x1b" not in text


def test_listing_deleting_and_pruning(recordings):
    assert "no recordings" in recordings.text("recordings")
    assert list(recordings.path.parent.iterdir()) == []
    recordings.invent(7, 4, 5000)
    recordings.invent(8, 1, 10)
    recent = recordings.run("sleep=0.1")["job"]["id"]
    assert {job["job_id"]: job["state"] for job in recordings.listed()} == {
        "7": "UNKNOWN",
        "8": "UNKNOWN",
        recent: "COMPLETED",
    }
    assert row(recordings.text("recordings"), "7 ").endswith("20000 solver")

    size = recordings.path.stat().st_size
    assert_fails_clearly(recordings.attempt("recordings", "delete", 7, 9), 1, "job 9", "nothing was deleted")
    assert recordings.text("recordings", "delete", 7) == "Deleted 1 recording.\n"
    assert recordings.path.stat().st_size < size / 4
    assert_fails_clearly(recordings.attempt("-load", 7), 1, "no recording of job 7")
    assert recordings.text("recordings", "prune", "--older-than", "1d") == "Deleted 1 recording.\n"
    assert [job["job_id"] for job in recordings.listed()] == [recent]
    assert recordings.sql("SELECT count(*) FROM jobperf_chunks") == [(1,)]


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        ("-record -load 1", "-record"),
        ("-load run true", "-load"),
        ("export 1 --format xml", "xml"),
        ("--format csv 1", "export"),
        ("recordings delete", "Name a job"),
        ("recordings remove 1", "remove"),
        ("recordings prune", "--older-than"),
        ("recordings prune --older-than 30", "unit"),
        ("recordings --older-than 30d", "prune"),
    ],
)
def test_wrong_usage(recordings, arguments, word):
    assert_fails_clearly(recordings.attempt(*arguments.split()), 2, word)


def test_a_scheduler_that_knows_another_job_by_that_id(recordings, slurm):
    recordings.invent(7, 1, 10)
    slurm.accounts("JobID|JobName\n7|stranger")
    assert slurm.report("-record-db", recordings.path, 7)["job"]["name"] == "stranger"
    loaded = slurm.report("-record-db", recordings.path, "-load", 7)
    assert (loaded["job"]["name"], loaded["job"]["state"]) == ("solver", "UNKNOWN")


def test_a_recording_that_stops_long_before_its_job(recordings, slurm):
    recordings.invent(7, 1, 10)
    slurm.accounts("""
        JobID|Cluster|Start|End|NodeList|TotalCPU|MaxRSS|TRESUsageInTot
        7|invented|1772352000|1772355600|node1|2-00:00:00||
        7.batch|invented|1772352000|1772355600|node1|2-00:00:00|220G|mem=220G
    """)
    report = slurm.report("-record-db", recordings.path, "-load", 7)
    used = report["used"]
    assert (report["job"]["state"], report["nodes"][0]["status"], used["incomplete"]) == ("COMPLETED", "lost", True)
    assert (used["cpu_seconds"], used["memory_peak_bytes"], used["memory_source"]) == (172800, 220 * GIB, "accounting")
    assert recordings.load(7)["used"] == used


def test_a_suspended_command_is_not_pruned(recordings):
    with recordings.start("sleep=600") as recorder:
        job = json.loads(recorder.stderr.readline())["job"]["id"]
        recordings.await_running(job)
        recorder.send_signal(signal.SIGSTOP)
        eventually(lambda: recordings.load(job)["job"]["state"] == "UNKNOWN")
        assert recordings.text("recordings", "prune", "--older-than=0s") == "Deleted 0 recordings.\n"
        os.killpg(recorder.pid, signal.SIGKILL)


def test_an_export_that_is_cut_short_says_so(recordings):
    recordings.invent(7, 1, 5000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(recordings.command("export", 7), env=recordings.environment, **pipes) as export:
        export.stdout.readline()
        recordings.text("recordings", "delete", 7)
        assert ("incomplete" in export.communicate()[1], export.returncode) == (True, 1)


def test_an_export_does_not_overwrite_the_database(recordings):
    recordings.invent(7, 1, 10)
    assert_fails_clearly(recordings.attempt("export", 7, "--output", recordings.path), 1, "is a database")
    assert len(recordings.rows(7)) == 10


def test_jobs_that_share_an_id(recordings):
    job = recordings.run("sleep=0.1")["job"]["id"]
    recordings.invent(job, 1, 10)
    assert "--started" in recordings.load(job)["notes"][0]
    assert_fails_clearly(recordings.attempt("recordings", "delete", job), 1, "Several jobs")
    assert row(recordings.text("-load", job, "--cluster=invented"), "Job Name") == "solver"
    recordings.environment["TZ"] = "UTC"
    assert recordings.text("recordings", "delete", job, "--started", "2026-03-01") == "Deleted 1 recording.\n"
    assert [entry["name"] for entry in recordings.listed()] == ["load"]
