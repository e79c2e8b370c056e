"""Running jobs of known size: CPU seconds within 5 %, and memory within 5 % + 10 MiB."""

import pytest

from support.cluster import Watcher
from support.product import MIB, about_cpu, about_memory, row

EVERYWHERE = ("cgroup", "linuxproc", "v2")
UNDER_CGROUPS = ("cgroup", "v2")
HOLD = "ready sleep=900"


def cpu_unit(cluster):
    """Enough that starting Slurm's own processes, which the job pays for, stays well within 5 %."""
    return 60 if cluster.kind == "v2" else 4


@pytest.mark.on(*EVERYWHERE, "mixed")
def test_several_nodes(cluster):
    cpu = cpu_unit(cluster)
    job = cluster.start(
        f"srun sh -c 'exec load memory=$((200 + 100 * SLURM_NODEID)) cpu={cpu} {HOLD}'", "-N2 --mem=1G", ready=2
    )
    report = cluster.report(job)
    n1, n2 = report["nodes"]
    assert [(node["name"], node["status"], node["cores"], node["memory_limit_bytes"]) for node in (n1, n2)] == [
        ("n1", "ok", 1, 1024 * MIB),
        ("n2", "ok", 1, 1024 * MIB),
    ]
    assert (n1["cpu_seconds"], n2["cpu_seconds"]) == (about_cpu(cpu), about_cpu(cpu))
    assert (n1["memory_bytes"], n2["memory_bytes"]) == (about_memory(200), about_memory(300))
    used = report["used"]
    assert (used["cpu_seconds"], used["memory_peak_bytes"]) == (about_cpu(2 * cpu), about_memory(500))
    assert used["cores_mean"] == pytest.approx(used["cpu_seconds"] / used["walltime_seconds"], abs=0.001)
    assert (n1["method"], used["memory_source"]) == {
        "cgroup": ("cgroup v1", "measured"),
        "v2": ("cgroup v2", "measured"),
        "mixed": ("cgroup v1 and processes", "measured"),
        "linuxproc": ("processes", "processes"),
    }[cluster.kind]


@pytest.mark.on(*EVERYWHERE, "mixed")
def test_idle_node_and_ended_steps(cluster):
    cpu = cpu_unit(cluster)
    step = f"srun -N1 -n1 -w n1 load memory=300 cpu={cpu} sleep=2.5"
    job = cluster.start(f"{step}; exec load memory=50 {HOLD}", "-N2 --mem=1G")
    cluster.await_accounted_step(job)
    report = cluster.report(job)
    busy, idle = report["nodes"]
    assert (busy["cpu_seconds"], busy["memory_bytes"]) == (about_cpu(cpu), about_memory(50))
    assert idle["cpu_seconds"] < 0.05 * cpu
    assert (idle["status"], idle["memory_bytes"]) == ("ok", about_memory(0))
    assert report["used"]["memory_peak_bytes"] == about_memory(300)


@pytest.mark.on("cgroup", "linuxproc")
def test_ended_steps_on_a_node_that_has_forgotten_them(cluster):
    """Without a step there, the second node keeps neither processes nor a job cgroup."""
    job = cluster.start(
        f"srun -N1 -n1 -w n2 load cpu=3; srun -N1 -n1 -w n1 load memory=200 cpu=2 sleep=2.5; sleep 6; load {HOLD}",
        "-N2 --mem=1G",
    )
    report = cluster.report(job)
    assert [node["cpu_seconds"] for node in report["nodes"]] == [about_cpu(2), about_cpu(3)]
    assert report["used"]["cpu_seconds"] == about_cpu(5)


@pytest.mark.on(*EVERYWHERE)
def test_page_cache_is_not_memory(cluster):
    job = cluster.start(f"load write=400 >big; sync; exec load {HOLD}", "--mem=1G")
    report = cluster.report(job)
    node = report["nodes"][0]
    assert (node["memory_bytes"], report["used"]["memory_peak_bytes"]) == (about_memory(0), about_memory(0))
    assert node["written_bytes"] == about_memory(400)
    # The kernel may take cache back at any time.
    assert node["cache_bytes"] is None if cluster.kind == "linuxproc" else 50 * MIB < node["cache_bytes"] < 430 * MIB

    cluster.run("rm big")
    assert cluster.report(job)["used"]["memory_peak_bytes"] == about_memory(0)


@pytest.mark.on(*EVERYWHERE)
def test_forked_workers_share_their_memory(cluster):
    node = cluster.report(cluster.start(f"exec load memory=300 fork=4 threads=3 {HOLD}", "--mem=1G"))["nodes"][0]
    assert (node["memory_bytes"], node["memory_peak_bytes"]) == (about_memory(300), about_memory(300))
    sleepers = 1 if cluster.kind == "v2" else 0  # the extern step's
    assert (node["processes"], node["threads"]) == (4 + sleepers, 6 + sleepers)


@pytest.mark.on(*UNDER_CGROUPS)
def test_dev_shm_is_memory(cluster):
    job = cluster.start(
        f"exec 3>/dev/shm/jobperf-$$; rm /dev/shm/jobperf-$$; load write=250 >&3; exec load {HOLD}", "--mem=1G"
    )
    node = cluster.report(job)["nodes"][0]
    assert (node["memory_bytes"], node["cache_bytes"]) == (about_memory(250), about_memory(0))


@pytest.mark.on(*EVERYWHERE)
@pytest.mark.parametrize(
    "script",
    [
        f"load memory=400 free memory=50 {HOLD}",
        f"load memory=400 sleep=3; load memory=50 {HOLD}",
        f"srun -N1 -n1 -w n2 load memory=400 sleep=3; sleep 6; load memory=50 {HOLD}",
    ],
    ids=["in a living process", "in an ended process", "in an ended step"],
)
def test_bounds_hold_a_peak_before_the_monitor(cluster, script):
    job = cluster.start(script, "-N2 --mem=1G")
    report = cluster.report(job)
    used = report["used"]
    assert used["memory_peak_lower_bytes"] == about_memory(50)
    assert used["memory_peak_bytes"] >= 400 * MIB or used["memory_peak_bytes"] == about_memory(400)
    upper = used["memory_peak_upper_bytes"]
    if cluster.kind == "linuxproc" and upper is None:  # after a late look, for nothing enforces a limit
        assert "before measuring began" in report["absent"]["used.memory_peak_upper_bytes"]
        return
    # A node that has forgotten the step is bounded only by its limit.
    most_mib = 1024 + 160 if cluster.kind == "cgroup" and "srun" in script else 560
    assert max(400 * MIB, used["memory_peak_bytes"]) <= upper <= most_mib * MIB
    assert any("lies between" in note for note in report["notes"])


@pytest.mark.on("cgroup", "linuxproc")
def test_a_past_peak_is_told_from_what_went_through_a_pipe(cluster):
    job = cluster.start(f"load write=2000 >/dev/null; load memory=400 sleep=3; exec load {HOLD}", "--mem=1G")
    used = cluster.report(job)["used"]
    source = "measured" if cluster.kind == "cgroup" else "accounting"
    assert (used["memory_peak_bytes"], used["memory_source"]) == (about_memory(400), source)


@pytest.mark.on("v2")
def test_the_cache_of_a_step_that_nobody_saw_is_not_memory(cluster):
    job = cluster.start(f"srun sh -c 'load write=400 >big; rm big'; exec load {HOLD}", "--mem=1G")
    assert cluster.report(job)["used"]["memory_peak_bytes"] == about_memory(0)


@pytest.mark.on("linuxproc")
def test_orphans_count_and_other_jobs_do_not(cluster):
    cluster.start(f"load memory=400 cpu=1 {HOLD}", "-w n1 --mem=1G")
    job = cluster.start(
        f"setsid -f load memory=100 cpu=2 ready sleep=30; env -i $(which load) memory=200 cpu=2 {HOLD}",
        "-w n1 --mem=1G",
        ready=2,
    )
    used = cluster.report(job)["used"]
    cluster.run("pkill -f '^load memory=100'", host="n1")
    assert (used["cpu_seconds"], used["memory_bytes"]) == (about_cpu(4), about_memory(300))


@pytest.mark.on("cgroup", "linuxproc")
def test_cores_now_follows_the_present(cluster):
    job = cluster.start("echo ready; until [ -e go-$SLURM_JOB_ID ]; do sleep 0.2; done; load cpu=4 sleep=900")
    watcher = Watcher(cluster, job)
    watcher.sees_statuses("ok")
    cluster.run(f"touch go-{job}")
    watcher.sees(lambda report: report["used"]["cpu_seconds"] > 3.9 and report["used"]["cores_now"] < 0.05)
    assert 0.1 < max(report["nodes"][0]["cores_now"] for report in watcher.reports()) < 1.2


@pytest.mark.on(*UNDER_CGROUPS)
def test_out_of_memory_kills(cluster):
    job = cluster.start(f"load memory=600; load {HOLD}", "--mem=200")
    report = cluster.report(job)
    assert (report["nodes"][0]["oom_kills"], report["nodes"][0]["swap_bytes"]) == (1, 0)
    assert any("killed for lack of memory" in note for note in report["notes"])


@pytest.mark.on("v2")
def test_pressure(cluster):
    job = cluster.start(f"for i in 1 2 3; do taskset -c 0 load cpu=2 & done; wait; load {HOLD}")
    node = cluster.report(job)["nodes"][0]
    assert node["cpu_pressure_seconds"] > 1
    assert None not in (node["memory_pressure_seconds"], node["io_pressure_seconds"])


def test_text_report_has_every_section(cluster):
    job = cluster.start(f"srun load memory=100 {HOLD}", "-N2 -n3 --mem-per-cpu=400 --gres=gpu:1 -J solve", ready=3)
    text = cluster.run(f"jobperf {job} --steps")
    assert [line for line in text.splitlines() if line and line[0] != " " and line != "Programs"][:5] == [
        "Job Summary",
        "Overall Job Resource Usage",
        "Average Per Node Stats Over Whole Job",
        "Current Per Node Stats",
        "Steps",
    ]
    labels = ("Job Name", "Nodes", "Total CPU Cores", "Total Mem", "Total GPUs", "Walltime Requested", "Status")
    assert [row(text, label) for label in labels] == [
        "solve",
        "2 (n[1-2])",
        "3",
        "1.17 GiB",
        "2",
        "00:10:00",
        "RUNNING",
    ]
    assert "jobperf-sampler" not in text
    assert "\x1b" not in text
