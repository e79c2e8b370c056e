"""A clock that steps, and a home folder that hangs."""

import itertools
import json
import subprocess
from datetime import datetime

import pytest

from support.clocks import shifted_clock
from support.product import JOBPERF, LOAD, about_cpu, about_memory, assert_fails_clearly, execute, parse_report


@pytest.mark.parametrize("step", [-86400, 86400])
def test_a_clock_step_changes_no_figure(recordings, tmp_path, step):
    shift = tmp_path / "shift"
    shift.write_text("+0")
    # The command steps the clock, and shows that it has. The file is read all the time, so it must never be empty.
    (tmp_path / "new").write_text(f"{step:+}")
    change = f"/bin/mv {tmp_path}/new {shift}"
    script = f"{LOAD} cpu=0.5; /bin/date +%s; {change}; /bin/date +%s; {LOAD} cpu=0.5 sleep=1.5"
    command = recordings.command("run", "-record", "-w", "--json", "-rate=100ms", "/bin/sh", "-c", script)
    result = execute(command, env=recordings.environment | shifted_clock(shift))
    before, after = map(int, result.stdout.split())
    assert after - before == pytest.approx(step, abs=120)

    final = parse_report(result.stderr.splitlines()[-1])
    times = [datetime.fromisoformat(row["time"]).timestamp() for row in recordings.rows(final["job"]["id"])]
    for report in (final, recordings.load(final["job"]["id"])):
        assert report["used"]["cpu_seconds"] == about_cpu(1)
        assert 2 <= report["used"]["walltime_seconds"] < 120
    assert all(0 <= later - earlier < 120 for earlier, later in itertools.pairwise(times))
    assert len([time for time in times if time > before + 1]) >= 2, "sampling went on"


def with_hung_home(sandbox, *command):
    """Its home is a FUSE mount, in a namespace of its own, whose server never answers."""
    home = sandbox.folder / "hung"
    home.mkdir(exist_ok=True)
    mount = f"exec 9<>/dev/fuse && /bin/mount -ict fuse -o fd=9,rootmode=40000,user_id=0,group_id=0 hung {home}"
    words = ["/usr/bin/unshare", "-rm", "/bin/sh", "-c", f'{mount} && HOME={home} exec "$@"', "-", *map(str, command)]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(words, env=sandbox.environment, text=True, **streams)


def outcome(process):
    try:
        stdout, stderr = process.communicate(timeout=120)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def test_a_home_folder_that_hangs(slurm):
    control = outcome(with_hung_home(slurm, "/usr/bin/timeout", "0.2", "/bin/ls", slurm.folder / "hung"))
    if control.returncode != 124:
        pytest.skip(f"no FUSE file system can be mounted here: {control.stderr}")
    slurm.accounts("JobID|TotalCPU\n7|00:30:00")
    work = ("/bin/sh", "-c", f"{LOAD} memory=100 cpu=1; exit 9")
    # Side by side, since each waits out its patience.
    started = [
        with_hung_home(slurm, JOBPERF, *arguments)
        for arguments in (
            ("--json", "--timeout=5s", 7),
            ("-w", "-record", "--json", "--timeout=5s", 7),
            ("list", "--json", "--timeout=5s", 7),
            ("run", "-record", "-http", "-rate=100ms", "--json", "--output", slurm.folder / "report", *work),
            ("advise", 7),
        )
    ]
    report, watch, listing, run, advice = map(outcome, started)

    for result in (report, watch, listing):
        assert (result.returncode, "Recordings are left out" in result.stderr) == (0, True), result
    assert parse_report(report.stdout)["used"]["cpu_seconds"] == 1800
    assert parse_report(watch.stdout)["used"]["cpu_seconds"] == 1800
    assert [entry["job"]["id"] for entry in json.loads(listing.stdout)] == ["7"]
    assert (run.returncode, "file system does not answer" in run.stderr) == (9, True)
    used = parse_report((slurm.folder / "report").read_text())["used"]
    assert (used["cpu_seconds"], used["memory_peak_bytes"]) == (about_cpu(1), about_memory(100))
    assert_fails_clearly(advice, 1, "check your home folder")
