"""Input without an end is cut off, long before any time-out."""

from support.product import assert_fails_clearly


def test_a_command_that_never_stops_printing(slurm):
    slurm.write("bin/sacct", "#!/bin/sh\nexec /bin/cat /dev/zero")
    assert_fails_clearly(slurm.attempt("--timeout=1h", 7), 1, "sacct failed: it printed more than 512 MiB")


def test_a_configuration_of_64_kib_and_no_more(slurm):
    slurm.accounts("JobID\n7")
    slurm.write("deep.toml", "a" + ".a" * 32766 + "=1\n")
    result = slurm.attempt(7, JOBPERF_CONFIG="deep.toml")
    assert (result.returncode, "there is no setting a.a," in result.stderr) == (0, True)
    assert_fails_clearly(slurm.attempt("advise", 7, JOBPERF_CONFIG="/dev/zero"), 1, "larger than 64 KiB")
