"""`jobperf run`, on the real kernel with workloads of known size."""

import json
import os
import pty
import signal
import subprocess
import sys

import pytest

from support.product import (
    JOBPERF,
    LOAD,
    MIB,
    Sandbox,
    about_cpu,
    about_memory,
    assert_fails_clearly,
    execute,
    parse_report,
    rest_of,
    row,
)


def measure(script, *flags):
    result = execute([JOBPERF, "run", "--json", *flags, "--", "sh", "-c", script])
    assert result.returncode == 0, result
    return parse_report(result.stderr)


def test_all_descendants_count():
    report = measure(f"{LOAD} memory=200 cpu=1 sleep=3 & sh -c '{LOAD} memory=100 cpu=1 sleep=3'; wait", "-rate=200ms")
    assert (report["used"]["cpu_seconds"], report["used"]["memory_peak_bytes"]) == (about_cpu(2), about_memory(300))
    assert (report["job"]["engine"], report["job"]["state"]) == ("local", "COMPLETED")
    assert report["used"]["memory_source"] == "processes"


def test_orphans_count():
    assert measure(f"(setsid env -i {LOAD} cpu=1 &) | cat")["used"]["cpu_seconds"] == about_cpu(1)


def test_many_short_processes_count_once():
    script = f"for i in $(seq 20); do {LOAD} cpu=0.1 write=5; done >/dev/null"
    used = measure(script, "-rate=10ms")["used"]
    assert (used["cpu_seconds"], used["written_bytes"]) == (about_cpu(2), pytest.approx(100 * MIB, rel=0.01))


def test_a_spike_between_samples_is_seen():
    assert measure(f"sleep 1; {LOAD} memory=300", "-rate=1h")["used"]["memory_peak_bytes"] == about_memory(300)


def test_forked_workers_share_their_memory():
    assert measure(f"{LOAD} memory=200 fork=4 sleep=2")["used"]["memory_peak_bytes"] == about_memory(200)


def test_the_bounds_hold_large_forked_workers():
    used = measure(f"{LOAD} memory=1100 fork=2 sleep=3", "-rate=200ms")["used"]
    assert used["memory_peak_lower_bytes"] == about_memory(1100)
    assert used["memory_peak_upper_bytes"] >= 1100 * MIB


def test_work_handed_to_a_launcher_is_said_to_be_missing(tmp_path):
    (tmp_path / "srun").symlink_to(LOAD)
    assert measure(f"{tmp_path}/srun sleep=1; true")["notes"][0].startswith("What srun starts is no descendant")


def test_what_the_replaced_shell_had_used_is_left_out():
    script = f"{LOAD} memory=300 cpu=1; {LOAD} memory=300 sleep=2 & exec {JOBPERF} run --json -- {LOAD} cpu=1"
    used = parse_report(execute(["bash", "-c", script]).stderr)["used"]
    assert (used["cpu_seconds"], used["memory_peak_bytes"]) == (about_cpu(1), about_memory(0))


def test_what_the_replaced_shell_had_started_is_left_out_when_it_ends():
    script = f"{LOAD} sleep=0.3 memory=300 cpu=0.4 & exec {JOBPERF} run --json -- {LOAD} cpu=1 sleep=0.5"
    used = parse_report(execute(["bash", "-c", script]).stderr)["used"]
    assert (used["cpu_seconds"], used["memory_peak_bytes"]) == (about_cpu(1), about_memory(0))


def test_streams_and_status_pass_through(tmp_path):
    command = [
        JOBPERF,
        "run",
        "--output",
        tmp_path / "report",
        "sh",
        "-c",
        'cat; echo "$1" >&2; exit 42',
        "-",
        "--json",
    ]
    result = execute(command, input="in")
    assert (result.returncode, result.stdout, result.stderr) == (42, "in", "--json\n")
    assert row((tmp_path / "report").read_text(), "Status") == "FAILED (exit code 42)"


def test_the_command_starts_as_it_would_alone():
    probe = "sh -c 'grep -E \"^Sig(Blk|Ign)\" /proc/self/status; ls /proc/self/fd; env | grep -v ^_= | sort'"
    outputs = [execute(["bash", "-c", f"trap '' HUP; {before} {probe}"]).stdout for before in ("", f"{JOBPERF} run")]
    assert outputs[0] == outputs[1] != ""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP])
def test_signals_reach_the_command_and_its_death_is_ours(number):
    with subprocess.Popen([JOBPERF, "run", "--json", LOAD, "ready", "sleep=60"], stderr=subprocess.PIPE) as process:
        assert process.stderr.readline() == b"ready\n"
        process.send_signal(number)
        assert json.loads(process.stderr.read())["job"]["exit_signal"] == number
    assert process.returncode == -number


def test_ctrl_c_reaches_the_command_once():
    script = "n=0; trap 'n=$((n+1))' INT; echo ready; until [ $n -gt 0 ]; do sleep 0.1; done; sleep 0.5; exit $n"
    pid, terminal = pty.fork()
    if pid == 0:
        os.execve(JOBPERF, [JOBPERF, "run", "sh", "-c", script], {"PATH": os.defpath, "TERM": "xterm"})
    assert os.read(terminal, 100).startswith(b"ready")
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 1
    assert b"\x1b[1mJob Summary" in rest_of(terminal)


def test_commands_that_cannot_run(tmp_path):
    assert_fails_clearly(execute([JOBPERF, "run", "no-such-program"]), 127, "no-such-program", "No such file")
    assert_fails_clearly(execute([JOBPERF, "run", tmp_path]), 126, "Permission denied")


def test_an_unwritable_report_is_known_before_the_command_starts(tmp_path):
    result = execute([JOBPERF, "run", "--output", tmp_path / "no/report", "echo", "started"])
    assert_fails_clearly(result, 1, "no/report")


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full", "2> >(true)", "<&- >&- 2>&-"])
def test_a_report_that_fails_keeps_the_status(redirection):
    script = f"{JOBPERF} run -w -rate 50ms sh -c 'sleep 0.3; exit 9' {redirection}"
    assert execute(["bash", "-c", script]).returncode == 9


def test_watching_gives_a_report_a_line():
    result = execute([JOBPERF, "run", "-w", "--json", "-rate", "100ms", LOAD, "memory=100", "sleep=2"])
    *running, final = [parse_report(line) for line in result.stderr.splitlines()]
    assert {report["job"]["state"] for report in running} == {"RUNNING"}
    assert running[-1]["nodes"][0]["memory_peak_bytes"] == about_memory(100)
    assert (final["job"]["state"], final["used"]["memory_peak_bytes"]) == ("COMPLETED", about_memory(100))


def test_workers_that_hold_memory_together_for_a_moment_are_added_up(tmp_path):
    # They let go as soon as all four are ready. With a fixed time, they may never overlap on a busy machine.
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    workers = f"for i in 1 2 3 4; do {LOAD} memory=100 ready read <{gate} & done; wait"
    for delay in (0.48, 0.5, 0.52, 0.54):  # so that some end during a glance
        used = measure(f"sleep {delay}; ({workers}) 2>&1 | head -n 4 >{gate}")["used"]
        assert used["memory_peak_upper_bytes"] >= 400 * MIB


def test_one_fork_does_not_double_a_large_process():
    assert measure(f"{LOAD} memory=1200 fork=2 sleep=1.5")["used"]["memory_peak_bytes"] == about_memory(1200)


def test_traffic_that_met_no_storage_is_said_to_be_no_file_io():
    notes = measure(f"{LOAD} write=400 | cat >/dev/null")["notes"]
    assert any("The rest went through pipes or sockets" in note for note in notes)


def test_a_mapped_file_in_use_is_needed(tmp_path):
    (tmp_path / "data").write_bytes(bytes(200 * MIB))
    used = measure(f"{LOAD} map=3 sleep=1.5 <{tmp_path}/data")["used"]
    assert used["memory_peak_bytes"] == about_memory(200)


def test_children_whose_ends_are_ignored_are_said_to_be_missing():
    program = f"""import os, signal, time
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
for _ in range(50):
    if os.fork() == 0:
        os.execl("{LOAD}", "load", "cpu=0.02")
    time.sleep(0.03)"""
    report = measure(f"{sys.executable} -c '{program}'")
    assert any("SIGCHLD" in note for note in report["notes"])


def test_the_bound_allows_for_what_the_kernel_holds_for_threads():
    used = measure(f"{LOAD} threads=2000 sleep=1")["used"]
    assert used["memory_peak_upper_bytes"] > used["memory_peak_lower_bytes"] + 2000 * 16 * 1024  # their stacks


def test_it_measures_under_a_stack_limit_that_leaves_no_room_for_threads(tmp_path):
    line = f"ulimit -s 4000000 -v 3000000; HOME={tmp_path} exec {JOBPERF} run -record -- sh -c 'sleep 0.3; exit 7'"
    result = execute(["bash", "-c", line])
    assert (result.returncode, row(result.stderr, "Status")) == (7, "FAILED (exit code 7)")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become a user who has no other processes")
@pytest.mark.parametrize(("most_tasks", "flag"), [(1, "-debug=false"), (1, "-record"), (2, "-w")])
def test_the_command_keeps_its_status_where_no_thread_can_start(most_tasks, flag):
    with JOBPERF.open("rb") as program:
        limited = ["setpriv", f"--reuid={62000 + most_tasks}", "prlimit", f"--nproc={most_tasks}"]
        run = [f"/proc/self/fd/{program.fileno()}", "run", flag, "-rate", "50ms", "--"]
        script = "select undef, undef, undef, 0.5; print 'done'; exit 7"
        result = execute([*limited, *run, "perl", "-e", script], pass_fds=[program.fileno()], cwd="/")
    assert (result.returncode, result.stdout) == (7, "done")
    assert "The command is not measured" in result.stderr


def test_batch_outside_a_job_measures_like_run(tmp_path):
    result = Sandbox(tmp_path).attempt("batch", "--", "/bin/sh", "-c", "exit 3")
    assert result.returncode == 3
    assert "not inside a job" in result.stderr
    assert "Job Summary" in result.stderr
