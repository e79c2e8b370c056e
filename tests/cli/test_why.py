"""`jobperf why -- CMD` and the table of programs, on the real kernel."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from support.product import JOBPERF, LOAD, MIB, assert_fails_clearly, execute, parse_report, row
from support.stages import assert_stages_are_told_apart, write_stages

LOCKED = "import threading; lock = threading.Lock(); lock.acquire(); print(flush=True); lock.acquire()"


def answer(*words, seconds=2):
    """What `why --json` says while the command still runs, which is then ended."""
    command = [JOBPERF, "why", "--json", f"--for={seconds}s", *words]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as why:
        text = "".join(iter(why.stderr.readline, "}\n"))
        why.terminate()
    return parse_report(text + "}")


def test_steady_computing_is_healthy_and_its_function_is_named():
    report = answer("--", LOAD, "cpu=600")
    why = report["why"]
    assert (why["method"], why["causes"], why["seconds"] >= 2) == ("stacks", [], True)
    assert why["time"]["compute_percent"] + why["time"]["cpu_wait_percent"] > 90
    assert [(one["name"], one["call"].endswith("compute_until")) for one in why["ranks"]] == [("load", True)]
    assert [program["name"] for program in report["programs"]] == ["load"]


def test_a_lock_that_nobody_can_free_is_a_hang_even_without_stacks():
    report = answer("--no-stacks", "--", sys.executable, "-S", "-c", LOCKED, seconds=4)
    assert (report["why"]["method"], report["why"]["time"]["mpi_percent"]) == ("proc", None)
    assert [cause["id"] for cause in report["why"]["causes"]] == ["hang"]
    assert report["verdict"]["level"] == "warning"


@pytest.mark.parametrize("wait", ["time.sleep(600)", "threading.Event().wait(600)", "pair[0].recv(1)"])
def test_a_wait_that_can_end_is_no_hang(wait):
    program = f"import socket, threading, time; pair = socket.socketpair(); {wait}"
    assert answer("--", sys.executable, "-S", "-c", program)["why"]["causes"] == []


def test_two_threads_bound_to_one_cpu_are_starved():
    script = f"{LOAD} cpu=600 & first=$!; {LOAD} cpu=600 & trap 'kill $first $!' TERM; wait"
    why = answer("--", "taskset", "-c", min(os.sched_getaffinity(0)), "bash", "-c", script)["why"]
    assert [cause["id"] for cause in why["causes"]] == ["cpu-starved"]


def test_the_command_runs_to_its_end_and_keeps_its_status():
    result = execute([JOBPERF, "why", "--for=1s", "--", "sh", "-c", f"{LOAD} cpu=2; echo done; exit 3"])
    assert (result.returncode, result.stdout) == (3, "done\n")
    assert result.stderr.count("What Holds It Back") == 1
    assert re.fullmatch(r"\d+ %", row(result.stderr, "Computing"))


def test_a_deleted_binary_with_an_odd_name_stays_text(tmp_path):
    program = tmp_path / "a\x1b[2J,b"
    shutil.copy(LOAD, program)
    result = execute([JOBPERF, "why", "--", "sh", "-c", '"$0" cpu=2 & sleep 0.2; rm "$0"; wait', program])
    assert result.returncode == 0
    assert "\x1b" not in result.stderr
    assert "[2J,b computes in" in result.stderr


def test_a_job_and_a_command_together_are_refused():
    assert_fails_clearly(execute([JOBPERF, "why", "12", "--", "true"]), 2, "not both")


def test_each_stage_of_a_pipeline_has_its_own_figures(tmp_path):
    result = execute([JOBPERF, "run", "--json", "--", "sh", write_stages(tmp_path)])
    assert_stages_are_told_apart(parse_report(result.stderr))


def test_user_and_system_time_are_told_apart():
    script = f"{LOAD} cpu=0.7 memory=20 sleep=0.3; dd if=/dev/zero of=/dev/null bs=1M count=20000 status=none"
    report = parse_report(execute([JOBPERF, "run", "--json", "--", "sh", "-c", script]).stderr)
    load, dd = (next(one for one in report["programs"] if one["name"] == name) for name in ("load", "dd"))
    assert load["cpu_user_seconds"] > 3 * load["cpu_system_seconds"]
    assert dd["cpu_system_seconds"] > 3 * dd["cpu_user_seconds"]
    assert load["memory_peak_bytes"] > 20 * MIB > dd["memory_peak_bytes"]
    used = report["used"]
    assert used["cpu_user_seconds"] + used["cpu_system_seconds"] == pytest.approx(used["cpu_seconds"], abs=1e-3)
    assert used["cpu_user_seconds"] == pytest.approx(0.7, abs=0.2)
