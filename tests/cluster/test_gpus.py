"""GPU jobs on the real Slurm. The cards behind its device files are a stand-in's.

On the cgroup cluster every job sees both cards of a node. On the mixed one, a device cgroup hides the others'.
"""

import json

import pytest

from support.cluster import Watcher
from support.gpus import HOPPER, StandInNvml, card, process
from support.product import GIB, about_memory, eventually, parse_report, row

BUSY = {"n1": (10, 20), "n2": (30, 40)}


@pytest.fixture
def nvml(cluster):
    nvml = StandInNvml(cluster.folder / "nvml")

    def cards(node, compute):
        return [
            card(
                f"GPU-{node}-{index}",
                busy,
                busy // 10,
                **HOPPER,
                file=f"{cluster.folder}/etc/gpu{index}",
                compute=compute,
            )
            for index, busy in enumerate(BUSY[node])
        ]

    nvml.lists = lambda *compute: nvml.has(**{node: {"cards": cards(node, compute)} for node in BUSY})
    nvml.lists()
    return nvml


def report_of(cluster, nvml, job):
    return parse_report(cluster.run(f"{nvml.prefix} jobperf --json {job}"))


def uuids(report):
    return [[gpu["uuid"] for gpu in node["gpus"]] for node in report["nodes"]]


@pytest.mark.on("cgroup", "mixed")
def test_two_nodes_beside_another_users_job(cluster, nvml):
    other = cluster.submit("sleep 900", "-N2 --gres=gpu:1", user="bob")
    eventually(lambda: cluster.field(other, "JobState") == "RUNNING")
    work = 'srun sh -c "exec load memory=100 ready sleep=91\\$SLURM_NODEID"'
    job = cluster.start(work, "-N2 --gres=gpu:1", ready=2)
    described = json.loads(nvml.file.read_text())
    for number, node in enumerate(BUSY):
        described[node]["cards"][1]["compute"] = [process(f"sleep=91{number}", BUSY[node][1] // 10)]
    nvml.has(**{node: described[node] for node in BUSY})
    report = report_of(cluster, nvml, job)
    assert uuids(report) == [["GPU-n1-1"], ["GPU-n2-1"]]
    gpus = [node["gpus"][0] for node in report["nodes"]]
    assert [(gpu["utilization_percent"], gpu["memory_bytes"], gpu["shared"]) for gpu in gpus] == [
        (20, 2 * GIB, False),
        (40, 4 * GIB, False),
    ]
    assert (report["used"]["gpu_utilization_mean_percent"], report["used"]["gpu_memory_peak_bytes"]) == (30, 6 * GIB)
    assert report["used"]["memory_bytes"] == about_memory(200)

    text = cluster.run(f"{nvml.prefix} jobperf {job}")
    assert row(text, "Avg GPUs Used").partition(" seen for ")[0] == "0.60 30.00 %"  # the job may be seconds old by now
    current = text[text.index("Current Per Node Stats") :]
    assert row(current[current.index("GPU Model") :], "n2") == "H100 80GB HBM3 40 % 4 GiB of 80 GiB 300 W 61 C"
    assert f"n[1-2] in job {job}: 1 x NVIDIA H100" in cluster.run(f"{nvml.prefix} jobperf doctor")


@pytest.mark.on("cgroup", "mixed")
@pytest.mark.parametrize(
    ("shape", "counts"),
    [
        ("-N2 -n2 --gpus=3", [1, 2]),
        ("-N2 -n4 --ntasks-per-node=2 --gpus-per-task=1", [2, 2]),
        ("-N1 --gpus=2", [2]),
        ("-N2 --exclusive", [2, 2]),
        ("-N2", [0, 0]),
    ],
)
def test_every_gpu_of_every_shape(cluster, nvml, shape, counts):
    job = cluster.start("load ready sleep=900", shape)
    assert sorted(len(node) for node in uuids(report_of(cluster, nvml, job))) == counts


@pytest.mark.on("mixed")
def test_shards(cluster, nvml):
    cluster.start("load ready sleep=901", "-w n1 --gres=shard:1")
    job = cluster.start("load ready sleep=902", "-w n1 --gres=shard:1")
    nvml.lists(process("sleep=901", 5, sm=7), process("sleep=902", 2, sm=3))
    [gpu] = report_of(cluster, nvml, job)["nodes"][0]["gpus"]
    assert (gpu["shared"], gpu["utilization_percent"], gpu["memory_bytes"]) == (True, 3, 2 * GIB)


def test_energy_over_a_watch_from_the_script(cluster, nvml):
    job = cluster.finish(
        f"{nvml.prefix} jobperf -w --json -rate 500ms >$SLURM_JOB_ID.json & sleep 10; kill $!; wait", "-N2 --gres=gpu:2"
    )
    first, *_, final = [json.loads(line) for line in cluster.run(f"cat {job}.json").splitlines()]
    assert uuids(final) == [["GPU-n1-0", "GPU-n1-1"], ["GPU-n2-0", "GPU-n2-1"]]
    energies = [[gpu["energy_joules"] for node in report["nodes"] for gpu in node["gpus"]] for report in (first, final)]
    assert all(
        0 < before < after < 300 * (final["used"]["walltime_seconds"] + 1)
        for before, after in zip(*energies, strict=True)
    )
    assert final["used"]["gpu_energy_wh"] == pytest.approx(sum(energies[1]) / 3600, abs=0.001)


def test_without_a_driver(cluster):
    report = cluster.report(cluster.start("load memory=100 ready sleep=900", "--gres=gpu:1"))
    assert report["notes"] == ["GPU figures are missing on n1: no NVIDIA or AMD driver with a GPU was found."]
    assert report["used"]["memory_bytes"] == about_memory(100)


def test_a_driver_that_hangs_does_not_hold_the_job(cluster, nvml):
    nvml.has(hang="init")
    job = cluster.start("load memory=100 ready sleep=900", "-N2 --gres=gpu:1")
    watcher = Watcher(cluster, job, before=nvml.prefix)
    assert watcher.sees_statuses("ok", "ok")["used"]["memory_bytes"] == about_memory(100)
    cluster.run(f"scancel {job}")
    assert watcher.final_report()["notes"] == [
        "GPU figures are missing on n[1-2]: the GPU driver has not finished starting."
    ]
    cluster.await_end(job)
    assert cluster.our_processes() == []
