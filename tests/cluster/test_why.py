"""`jobperf why` on real MPI jobs. bench/why.py has many more, which need cores to themselves."""

import pytest

from support.product import ROOT, about_memory, assert_fails_clearly, eventually, execute, parse_report
from support.stages import assert_stages_are_told_apart, write_stages

OVER_TCP = "OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp SLURM_PMIX_TMPDIR=/run/slurmd srun --mpi=pmix ranks"


@pytest.fixture
def mpi(cluster):
    program = cluster.folder / "bin/ranks"
    if not program.exists():
        built = execute(["mpicc.openmpi", "-O1", "-o", program, ROOT / "bench/why_programs/mpi_ranks.c"], umask=0o022)
        assert built.returncode == 0, built.stderr
    return cluster


def look(cluster, job, flags="--for 3s"):
    return parse_report(cluster.run(f"jobperf why --json {flags} {job}"))


def causes(report):
    return [cause["id"] for cause in report["why"]["causes"]]


@pytest.mark.on("cgroup", "linuxproc")
def test_a_deadlock_on_two_nodes_is_a_hang_and_the_recording_keeps_it(mpi):
    job = mpi.run(f"jobperf submit --parsable -t 10 -N2 --wrap '{OVER_TCP} deadlock'")
    eventually(lambda: "ready" in mpi.log(job))
    mpi.await_recording(job)
    blind = look(mpi, job, "--for 1s --no-stacks")
    assert (blind["why"]["method"], causes(blind)) == ("proc", [])
    # Ranks that poll are mostly in the kernel, which gives few samples.
    report = look(mpi, job, "--for 10s")
    assert (report["why"]["method"], causes(report)) == ("stacks", ["hang"])
    assert [(one["rank"], one["node"], one["call"]) for one in report["why"]["ranks"]] == [
        (0, "n1", "MPI_Recv"),
        (1, "n2", "MPI_Recv"),
    ]
    mpi.run(f"scancel {job}")
    mpi.await_end(job)
    assert mpi.report(job, "-load")["why"] == report["why"] | {"end_time": mpi.report(job)["why"]["end_time"]}
    assert "ranks 0-1 wait in MPI_Recv" in mpi.run(f"jobperf why {job}")
    eventually(lambda: not mpi.our_processes())


@pytest.mark.alone
@pytest.mark.parametrize(("mode", "expected"), [("imbalance", [("rank-imbalance", [0])]), ("balance", [])])
def test_ranks_that_wait_for_one_are_told_from_ranks_that_do_not(mpi, mode, expected):
    job = mpi.start(f"{OVER_TCP} {mode}", "-N2")
    assert [(cause["id"], cause["ranks"]) for cause in look(mpi, job)["why"]["causes"]] == expected


def test_a_job_with_little_memory_to_spare_gets_an_answer_from_proc(cluster):
    job = cluster.start("load memory=150 ready cpu=600", "-c4 --mem=200M")
    report = look(cluster, job, "--for 2s")
    assert report["why"]["method"] == "proc"
    assert "less than 64" in report["why"]["notes"][0]
    cluster.run(f"scancel {job}")
    cluster.await_end(job)
    assert_fails_clearly(cluster.attempt(f"jobperf why {job}"), 1, "has ended")


def test_a_command_under_why_counts_for_the_job_around_it_and_the_look_does_not(cluster):
    script = "jobperf why --for 2s -- load memory=100 cpu=2 sleep=1"
    job = cluster.run(f"jobperf submit --parsable -t 10 --mem=1G --wrap '{script}'")
    cluster.await_end(job)
    used = cluster.report(job, "-load")["used"]
    assert (used["cpu_seconds"], used["memory_peak_bytes"]) == (pytest.approx(2.1, abs=0.15), about_memory(100))


@pytest.mark.on("linuxproc")
def test_the_log_of_a_job_that_hangs_to_its_limit_says_so(cluster):
    program = "import threading; lock = threading.Lock(); lock.acquire(); lock.acquire()"
    job = cluster.run(f"""jobperf submit --parsable -t 1 --wrap 'exec /usr/bin/python3 -c "{program}"'""")
    cluster.await_end(job)
    log = " ".join(cluster.log(job).split())
    assert "python3 waits for a lock" in log
    assert "and so ran into the time limit. More time would not help" in log
    assert "--time" not in log


def test_a_recording_tells_the_stages_of_a_pipeline_apart(cluster):
    folder = cluster.folder / "stages"
    folder.mkdir()
    folder.chmod(0o755)
    script = write_stages(folder, cluster.folder / "bin/load")
    script.chmod(0o755)
    job = cluster.run(f"jobperf submit --parsable -t 10 -c2 --mem=1G {script}")
    cluster.await_end(job)
    assert_stages_are_told_apart(cluster.report(job, "-load"))
    assert "Programs" in cluster.log(job)
