"""Where sources disagree, or saw only a part. Accounting is replayed, and jobperfd's reports are real ones, edited."""

import csv
import ctypes
import json
import os
import pwd
import struct
import subprocess
from datetime import UTC, datetime

import pytest

from support.product import GIB, JOBPERF, MIB, ROOT, eventually, row

USER = pwd.getpwuid(os.getuid()).pw_name
START = 1772352000  # where invented recordings begin
REAL_REPORT = next((ROOT / "tests/data/released/a3fd0bd/reports/alice/3").glob("n1-*.json"))


def flat(text):
    return " ".join(text.split())


def job_rows(job=7, seconds=3600, step=None, **fields):
    common = {"JobID": str(job), "JobIDRaw": str(job), "Cluster": "invented", "User": USER, "State": "COMPLETED"}
    common |= {"Start": str(START), "End": str(START + seconds), "NodeList": "node1", "Timelimit": "02:00:00"}
    common |= {"Elapsed": f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}", "AllocCPUS": "1"}
    common |= {"AllocTRES": "mem=16G", "TotalCPU": "00:00:00", "TRESUsageInTot": "", "MaxRSS": ""} | fields
    return [common, common | {"JobID": f"{common['JobID']}.batch"} | (step or {})]


def leave_report(slurm, job=7, seconds=3600, **fields):
    def at(offset):
        return datetime.fromtimestamp(START + offset, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    report = json.loads(REAL_REPORT.read_text()) | {"job_id": str(job), "cluster": "invented", "node": "node1"}
    report |= {"user": USER, "start_time": at(0), "end_time": at(seconds), "totals_time": at(seconds)}
    report |= {"sampled_seconds": seconds, "memory_limit_bytes": 16 * GIB} | fields
    for gpu in report["gpus"]:
        gpu["counted_seconds"] = gpu["utilization_percent"]["seconds"] = seconds
    folder = slurm.folder / "reports" / USER / str(job)
    folder.mkdir(parents=True)
    (folder / "node1-0.json").write_text(json.dumps(report))
    slurm.write("config.toml", f'[reports]\nfolder = "{slurm.folder}/reports"\n')
    slurm.environment["JOBPERF_CONFIG"] = f"{slurm.folder}/config.toml"
    return folder


def replay(slurm, name):
    slurm.accounts((ROOT / f"tests/data/slurm-22.05/{name}-sacct.txt").read_text().replace("|\n", "\n"))


def listed(slurm, *arguments):
    text = slurm.text("list", "--csv", "--user=all", "--since=1970-01-01", *arguments)
    return list(csv.DictReader(text.splitlines()))


def test_one_more_sample_makes_no_report_worse(slurm, recordings):
    slurm.accounts_rows(job_rows(AllocTRES="mem=240G,gres/gpu=1"))
    peak = {"memory_peak_bytes": 200 * GIB, "memory_peak_upper_bytes": 230 * GIB, "memory_limit_bytes": 240 * GIB}
    leave_report(slurm, cpu_seconds=3500, **peak)
    before = slurm.report(7)
    recordings.invent(7, 1, 1)
    after = slurm.report("-record-db", recordings.path, 7)
    assert after["recording"]["samples"] == 1
    for key in ("cpu_seconds", "memory_peak_bytes", "gpu_utilization_mean_percent", "coverage_percent", "incomplete"):
        assert after["used"][key] == before["used"][key]
    assert (after["used"]["gpu_utilization_mean_percent"], after["used"]["coverage_percent"]) == (10, 100)
    assert (after["suggested"], after["verdict"]) == (before["suggested"], before["verdict"])


def test_every_figure_of_jobperfds_report_arrives(slurm):
    slurm.accounts_rows(job_rows())
    leave_report(slurm, read_bytes=50e9, written_bytes=2e9, oom_kills=1, io_pressure_seconds=12)
    report = slurm.report(7)
    for figures in (report["used"], report["nodes"][0]):
        assert (figures["read_bytes"], figures["written_bytes"], figures["oom_kills"]) == (50e9, 2e9, 1)
    assert report["totals"]["io_pressure_seconds"]["estimate"] == report["nodes"][0]["io_pressure_seconds"] == 12
    assert report["totals"]["read_bytes"]["origin"] == "jobperfd"


def test_a_crash_leaves_a_part_and_the_report_says_which(slurm):
    slurm.accounts_rows(job_rows(seconds=66, State="NODE_FAIL", step={"State": "CANCELLED"}))
    leave_report(slurm, seconds=13, ending="reboot", complete=False, cpu_seconds=1)
    slurm.write("config.toml", (slurm.folder / "config.toml").read_text() + "[advice]\nmin_runtime_seconds = 0\n")
    report = slurm.report(7)
    used = report["used"]
    assert (used["cpu_seconds"], used["incomplete"]) == (1, True)
    assert used["coverage_percent"] == pytest.approx(100 * 13 / 66, abs=0.01)
    assert used["memory_peak_upper_bytes"] == 16 * GIB
    assert report["totals"]["cpu_seconds"]["upper"] is None
    assert [finding["id"] for finding in report["findings"] if finding["id"].startswith(("memory", "low-cpu"))] == []
    assert report["suggested"]["memory_bytes"] == 16 * GIB
    for text in (slurm.text(7), slurm.text("seff", 7)):
        assert "only 19 % of the run: on node1, jobperfd saw only 00:00:00 to 00:00:13" in flat(text)


def test_accounting_after_a_crash_is_a_part_too(slurm):
    replay(slurm, "node-fail")
    report = slurm.report(10)
    assert (report["used"]["cpu_seconds"], report["used"]["incomplete"]) == (pytest.approx(1, abs=0.1), True)
    assert "CPU time: at least 1.01 s" in flat(slurm.text(10))


@pytest.mark.parametrize("usage", ["mem=0", "mem=504K"])
def test_a_step_between_two_polls_has_no_memory_figure(slurm, usage):
    slurm.accounts_rows(job_rows(seconds=10, step={"TotalCPU": "00:01.400", "TRESUsageInTot": usage}))
    report = slurm.report(7)
    assert (report["used"]["memory_peak_bytes"], report["used"]["coverage_percent"]) == (None, 0)
    assert report["suggested"]["memory_bytes"] == 16 * GIB
    assert "Memory was not measured" in flat(slurm.text(7))


def test_an_array_says_how_many_tasks_were_measured(slurm):
    rows = []
    for task in range(12):
        usage = {"TotalCPU": "00:00:09", "TRESUsageInTot": "mem=800M" if task < 2 else "mem=0"}
        rows += job_rows(f"21_{task}", 10, usage, JobIDRaw=str(30 + task), NodeList=f"n{1 + task % 2}")
    rows[14]["State"] = "OUT_OF_MEMORY"
    slurm.accounts_rows(rows)
    report, text = slurm.report(21), slurm.text(21)
    assert (report["array"]["memory_peak_bytes"]["measured"], report["used"]["incomplete"]) == (2, True)
    assert report["used"]["coverage_percent"] == pytest.approx(100 * 2 / 12, abs=0.01)
    assert "(median 800 MiB; only 2 of 12 tasks were measured)" in text
    assert "2 of 12 tasks were measured in full" in flat(text)
    assert row(text, "Nodes") == "2 (n[1-2]), 1 for each task"
    assert "Task 21_7 ran out of memory" in text

    rows[14]["State"] = "COMPLETED"
    slurm.accounts_rows(rows)
    assert slurm.report(21)["suggested"]["memory_bytes"] == 12 * 16 * GIB


def test_a_job_that_shrank_is_one_job_that_held_less_from_then_on(slurm):
    replay(slurm, "resized")
    (job,) = listed(slurm, "11")
    assert (float(job["walltime_seconds"]), float(job["gpu_hours"])) == (38, pytest.approx(55 / 3600, abs=1e-4))
    used = slurm.report(11)["used"]
    assert (used["walltime_seconds"], used["all_attempts_core_seconds"]) == (38, 55)


def test_list_says_how_many_gpu_hours_were_measured(slurm):
    held = "mem=16G,gres/gpu=1"
    slurm.accounts_rows(job_rows(6) + job_rows(7, AllocTRES=held) + job_rows(8, 3 * 3600, AllocTRES=held))
    leave_report(slurm)
    jobs = listed(slurm, "--sort=gpu-waste")
    assert [(job["job_id"], job["gpu_coverage_percent"]) for job in jobs] == [("7", "100"), ("8", "0"), ("6", "")]
    text = slurm.text("list", "--user=all", "--since=1970-01-01", "--sort=gpu-waste")
    assert row(text, "8").endswith("nothing")
    assert "25 % of the 4.0 GPU-hours; the rest is not counted as unused" in text


def test_shards_are_named(slurm):
    replay(slurm, "shards")
    assert row(slurm.text(6), "Total GPUs") == "4 GPU shards"
    assert slurm.report(6)["requested"]["gpu_shards"] == 4


@pytest.mark.parametrize("limit", ["365-00:00:00", "UNLIMITED"])
def test_a_job_without_a_time_limit_is_left_out_of_time_totals(slurm, limit):
    slurm.accounts_rows(job_rows(7) + job_rows(8, Timelimit=limit))
    assert [group["walltime_percent"] for group in listed(slurm, "--group-by=user")] == ["50"]
    slurm.accounts_rows(job_rows("9_1", JobIDRaw="10") + job_rows("9_2", JobIDRaw="11", Timelimit=limit))
    assert slurm.report(9)["efficiency"]["walltime_percent"] == 50


@pytest.mark.parametrize(
    ("state", "cpu", "level", "cpu_tone"),
    [
        ("COMPLETED", "00:58:00", "ok", "ok"),
        ("COMPLETED", "00:45:00", "note", "note"),
        ("COMPLETED", "00:10:00", "warning", "warning"),
        ("CANCELLED", "00:58:00", "note", "ok"),
        ("FAILED", "00:58:00", "failed", "ok"),
    ],
)
def test_text_and_json_have_one_verdict_and_one_tone(slurm, state, cpu, level, cpu_tone):
    usage = {"TotalCPU": cpu, "TRESUsageInTot": "mem=12G"}
    slurm.accounts_rows(job_rows(step=usage, State=state, Timelimit="01:10:00"))
    report = slurm.report(7)
    assert (report["verdict"]["level"], report["tones"]["cpu"]) == (level, cpu_tone)

    colours = {"ok": "\x1b[32m", "note": "\x1b[33m", "warning": "\x1b[31m", "failed": "\x1b[31m"}
    text = slurm.on_a_terminal(7)
    assert row(text, "Verdict") == colours[level] + report["verdict"]["message"] + "\x1b[0m"
    assert row(text, "Status").startswith(colours[report["tones"]["state"]])
    assert colours[cpu_tone] in row(text, "Avg CPU Cores Used")


def test_a_watch_reads_an_ended_tasks_report_once(slurm):
    running = job_rows("21_2", JobIDRaw="32", State="RUNNING", End="Unknown")
    slurm.accounts_rows(job_rows("21_1", JobIDRaw="31") + running)
    slurm.write("jobs.txt", f"JobId=32 ArrayJobId=21 ArrayTaskId=2 JobName=x\n   UserId={USER}(0) JobState=PENDING\n")
    folder = leave_report(slurm, 31)
    libc = ctypes.CDLL(None)
    events, in_open = libc.inotify_init1(os.O_NONBLOCK), 0x20
    # Two like events in a row would be merged, so closing is watched too.
    libc.inotify_add_watch(events, bytes(folder / "node1-0.json"), in_open | 0x10)
    output = slurm.folder / "reports.json"
    command = [JOBPERF, "-w", "--json", "-rate=50ms", "--output", output, "21"]
    with subprocess.Popen(command, env=slurm.environment) as watch:
        eventually(lambda: output.exists() and output.read_text().count("\n") >= 5)
        watch.terminate()
    assert json.loads(output.read_text().splitlines()[4])["used"]["memory_peak_bytes"] > 200 * MIB
    masks = [mask for _, mask, _, _ in struct.iter_unpack("iIII", os.read(events, 65536))]
    os.close(events)
    assert masks.count(in_open) == 1
