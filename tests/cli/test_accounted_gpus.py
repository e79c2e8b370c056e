"""GPU figures of ended jobs, where the site keeps some."""

import base64
import gzip
import json

import pytest

from support.product import GIB, row


def jobstats(summary):
    return "JS1:" + base64.b64encode(gzip.compress(json.dumps(summary).encode())).decode()


def node(cpu_seconds, used_gib, utilizations):
    return {
        "cpus": 4,
        "total_time": cpu_seconds,
        "total_memory": 16 * GIB,
        "used_memory": used_gib * GIB,
        "gpu_utilization": utilizations,
        "gpu_used_memory": dict.fromkeys(utilizations, 10 * GIB),
        "gpu_total_memory": dict.fromkeys(utilizations, 40 * GIB),
    }


def account(slurm, comment="", usage="mem=31G"):
    job = {"JobID": "1", "NNodes": "2", "AllocCPUS": "8", "AllocTRES": "mem=32G,gres/gpu=4", "TotalCPU": "04:00:00"}
    step = {**job, "JobID": "1.0", "AdminComment": "", "TRESUsageInTot": usage}
    slurm.accounts_rows([{**job, "AdminComment": comment, "TRESUsageInTot": ""}, step])


def test_jobstats_summary(slurm):
    account(
        slurm,
        jobstats(
            {"gpus": 4, "nodes": {"a": node(10800, 3, {"0": 90, "1": 70}), "b": node(3600, 1, {"2": 20, "3": -1})}}
        ),
    )
    report = slurm.report(1)
    assert [(one["name"], one["cores_mean"], one["memory_peak_bytes"]) for one in report["nodes"]] == [
        ("a", 3, 3 * GIB),
        ("b", 1, GIB),
    ]
    assert [gpu["utilization_mean_percent"] for one in report["nodes"] for gpu in one["gpus"]] == [90, 70, 20, None]
    used = report["used"]
    assert (used["gpu_utilization_mean_percent"], used["gpu_memory_peak_percent"], used["memory_peak_bytes"]) == (
        60,
        25,
        4 * GIB,
    )
    text = slurm.text(1)
    assert row(text[text.index("Compute Usage") :], "b") == "2 20 % 10 GiB of 40 GiB"


@pytest.mark.parametrize(
    "comment",
    [
        "JS1:Short",
        "JS1:None",
        "JS1:",
        "checked by\nthe help desk",
        jobstats({"nodes": {"a": node(1, 1, {})}})[:-12],
        jobstats([1, 2]),
        jobstats({"nodes": ["a"]}),
        jobstats({"nodes": {"a": 7, "b": {"used_memory": "much", "gpu_utilization": [1]}}}),
        jobstats({"gpus": 0, "nodes": {"n1": {"total_memory": 1024}}}),
    ],
    ids=range(9),
)
def test_other_comments_change_no_total(slurm, comment):
    account(slurm, comment)
    used = slurm.report(1)["used"]
    assert (used["cpu_seconds"], used["memory_peak_bytes"], used["gpu_utilization_mean_percent"]) == (
        14400,
        31 * GIB,
        None,
    )


def test_slurms_own_figures_are_peaks(slurm):
    account(slurm, usage="gres/gpumem=72532M,gres/gpuutil=200,mem=1G")
    used = slurm.report(1)["used"]
    assert (used["gpu_utilization_peak_percent"], used["gpu_utilization_mean_percent"]) == (50, None)
    assert row(slurm.text(1), "GPU Memory Used") == "70.83 GiB -"


def test_slurms_zeros_are_no_measurement(slurm):
    account(slurm, usage="gres/gpumem=0,gres/gpuutil=0,mem=1G")
    assert slurm.report(1)["used"]["gpu_utilization_peak_percent"] is None
    assert "GPU use was not measured" in " ".join(slurm.text(1).split())
