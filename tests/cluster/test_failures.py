"""What breaks costs only its own figures, and is named."""

from contextlib import contextmanager

from support.cluster import Watcher
from support.product import about_cpu, about_memory, assert_fails_clearly, eventually

TWO_NODES = "srun load memory=100 cpu=2 sleep=1.5 ready sleep=900"


@contextmanager
def while_broken(cluster, host, damage, repair):
    cluster.run(damage, user="root", host=host)
    try:
        yield
    finally:
        cluster.run(repair, user="root", host=host)


def while_stopped(cluster, host, names):
    return while_broken(cluster, host, f"pkill -STOP -x '{names}'", f"pkill -CONT -x '{names}'")


def test_unknown_job(cluster):
    assert_fails_clearly(cluster.attempt("jobperf 999999"), 1, "no job 999999")
    assert_fails_clearly(cluster.attempt("jobperf -w 999999"), 1, "no job 999999")


def test_another_users_job(cluster):
    job = cluster.start(TWO_NODES, "-N2", ready=2)
    report = cluster.report(job, user="bob")
    assert (report["job"]["user"], report["requested"]["nodes"]) == ("alice", 2)
    assert (report["used"]["cpu_seconds"], report["used"]["memory_peak_bytes"]) == (None, None)
    assert report["used"]["walltime_seconds"] > 0
    assert report["notes"] == ["No live figures from n[1-2]: the job belongs to alice."]


def test_a_binary_that_the_nodes_cannot_see(cluster):
    job = cluster.start("load memory=100 cpu=2.5 sleep=2 ready sleep=900")
    cluster.run("cp bin/jobperf /run/jobperf", user="root")
    text = cluster.run(f"/run/jobperf {job}")
    assert "cannot run /run/jobperf" in " ".join(text.split())
    assert "CPU time: 2.00 s, from the scheduler's accounting" in text  # sstat has whole seconds
    assert cluster.field(job, "DerivedExitCode") == "0:0"


def test_a_node_that_cannot_run_the_binary(cluster):
    job = cluster.start(TWO_NODES, "-N2", ready=2)
    with while_broken(cluster, "n2", "mount --bind -o noexec bin bin", "umount bin"):
        report = cluster.report(job)
    assert [node["status"] for node in report["nodes"]] == ["ok", "unsampled"]
    assert "Permission denied" in report["absent"]["nodes.1.cpu_seconds"]
    assert report["used"]["incomplete"]
    assert cluster.field(job, "DerivedExitCode") == "0:0"


def test_a_node_that_hangs_while_watched(cluster):
    job = cluster.start(TWO_NODES, "-N2", ready=2)
    watcher = Watcher(cluster, job)
    watcher.sees_statuses("ok", "ok")
    with while_stopped(cluster, "n2", "jobperf|slurmstepd|slurmd"):
        first = watcher.sees_statuses("ok", "silent")
        later = watcher.sees(lambda report: report["nodes"][0]["sample_time"] != first["nodes"][0]["sample_time"])
    good, hung = later["nodes"]
    assert (good["memory_bytes"], hung["memory_bytes"], hung["cpu_seconds"]) == (about_memory(100), None, about_cpu(2))
    assert later["used"]["incomplete"]
    watcher.sees_statuses("ok", "ok")


def test_a_sampler_that_is_killed(cluster):
    job = cluster.start(TWO_NODES, "-N2", ready=2)
    watcher = Watcher(cluster, job)
    watcher.sees_statuses("ok", "ok")
    cluster.run("pkill -KILL -x jobperf", host="n2")
    watcher.sees_statuses("ok", "silent")
    cluster.run("pkill -KILL -x jobperf", host="n1")
    again = watcher.sees_statuses("ok", "ok")
    assert again["used"]["cpu_seconds"] == about_cpu(4)


def test_a_node_that_is_dead_from_the_start(cluster):
    job = cluster.start(TWO_NODES, "-N2", ready=2)
    with while_broken(cluster, "n2", "ip link set eth0 down", "ip link set eth0 up"):
        # While the node's hardware address is remembered, srun waits for it. Later it gives up, and kills n1's sampler.
        n2 = "$(getent hosts n2 | cut -d' ' -f1) dev br0"
        remember = f"ip neighbour replace {n2} lladdr 02:00:00:00:00:01 nud permanent"
        with while_broken(cluster, "login", remember, f"ip neighbour delete {n2}"):
            just_dead = cluster.report(job)
        for report in (just_dead, cluster.report(job)):
            assert [node["status"] for node in report["nodes"]] == ["ok", "silent"]
            assert report["nodes"][0]["memory_bytes"] == about_memory(100)
            assert any(note.startswith("No live figures from n2") for note in report["notes"])

        watcher = Watcher(cluster, job)
        watcher.sees_statuses("ok", "silent")
        count = len(watcher.reports())
        eventually(lambda: len(watcher.reports()) > count + 10)
        watcher.sees_statuses("ok", "silent")
        watcher.signal("TERM")
        watcher.final_report()
    assert cluster.field(job, "JobState") == "RUNNING"
    eventually(lambda: not cluster.our_processes())


def test_a_controller_that_hangs(cluster):
    ended = cluster.finish("load cpu=2")
    cluster.report(ended)
    running = cluster.start("load ready sleep=900")
    with while_stopped(cluster, "login", "slurmctld"):
        assert_fails_clearly(cluster.attempt(f"jobperf --timeout 2s {running}"), 1, "did not answer within 2 s")
        assert_fails_clearly(cluster.attempt("jobperf --timeout 2s"), 1, "did not answer within 2 s")
        assert cluster.report(ended, "--timeout 3s")["used"]["cpu_seconds"] == about_cpu(2)
        assert cluster.attempt("pgrep -x 'scontrol|squeue'").stdout == ""


def test_accounting_that_hangs(cluster):
    job = cluster.start("load cpu=2 ready sleep=900")
    with while_stopped(cluster, "login", "slurmdbd"):
        assert cluster.report(job, "--timeout 3s")["used"]["cpu_seconds"] == about_cpu(2)
        assert_fails_clearly(cluster.attempt("jobperf --timeout 3s 999999"), 1, "sacct did not answer")


def test_a_scheduler_that_is_down(cluster):
    unreachable = "sed 's/SlurmctldPort=.*/SlurmctldPort=9/; $a AccountingStoragePort=9' $SLURM_CONF >down.conf"
    cluster.run(unreachable)
    assert_fails_clearly(cluster.attempt("SLURM_CONF=down.conf jobperf 1"), 1, "Slurm cannot be reached")
    doctor = cluster.attempt("SLURM_CONF=down.conf jobperf doctor --timeout 2s")
    assert (doctor.returncode, doctor.stdout.split()[:2]) == (1, ["failed", "Scheduler"])
