"""Standard streams that are closed, or whose reader has left."""

import os
import shlex

import pytest

from support.product import JOBPERF, LOAD, about_memory, assert_fails_clearly, execute


def in_shell(sandbox, script, **options):
    return execute(["/bin/bash", "-c", f"{JOBPERF} {script}"], env=sandbox.environment, cwd=sandbox.folder, **options)


@pytest.mark.parametrize("arguments", ["7", "-w 7", "-w -record 7", "--json 7", "seff 7", "list 7", "-help"])
def test_a_closed_stdout_is_named_and_a_reader_that_left_is_not(slurm, arguments):
    slurm.accounts("JobID\n7")
    assert_fails_clearly(in_shell(slurm, f"{arguments} >&-"), 1, "cannot write the report", "Bad file descriptor")
    reader, writer = os.pipe()
    os.close(reader)
    result = in_shell(slurm, arguments, stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("closed", [">&-", ">&- 2>&-", "<&- >&- 2>&-"])
def test_closed_streams_stay_closed_for_the_command_and_out_of_the_recording(recordings, closed):
    script = f"{LOAD} memory=50 sleep=0.5; test -e /proc/self/fd/1 || exit 9"
    command = shlex.join(recordings.command("run", "-record", "-w", "-rate=50ms", "/bin/sh", "-c", script))
    assert execute(["/bin/bash", "-c", f"{command} {closed}"]).returncode == 9
    [job] = recordings.listed()
    assert (job["state"], job["memory_peak_bytes"], recordings.journals()) == ("FAILED", about_memory(50), [])
