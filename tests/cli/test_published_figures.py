"""Worked examples from the documentation of Clemson's Palmetto cluster."""

import pytest

from support.product import GIB, KIB, row


def test_job_at_its_time_limit(slurm):
    slurm.accounts("""
        JobID|State|Elapsed|Timelimit|NNodes|AllocCPUS|AllocTRES|TotalCPU|TRESUsageInTot
        1|TIMEOUT|12:00:24|12:00:00|4|64|cpu=64,mem=248G,node=4|30-17:26:58|
        1.0|CANCELLED|12:00:24||4|64||30-17:26:58|mem=27084840K
    """)
    text = slurm.text(1)
    assert row(text, "Walltime Used") == "12:00:24 100.06 %"
    assert row(text, "Memory Used") == "25.83 GiB 10.42 %"
    assert row(text, "Avg CPU Cores Used").startswith("61.42 ")
    assert slurm.report(1)["efficiency"]["cpu_percent"] == pytest.approx(95.96, abs=0.01)


def test_four_steps_at_once(slurm):
    slurm.accounts("""
        JobID|User|Group|Elapsed|AllocCPUS|AllocTRES|TotalCPU|NTasks|TRESUsageInMax|TRESUsageInTot
        2|ann|lab|00:10:39|16|cpu=16,mem=128G,node=1|01:06:03|||
        2.batch|||00:10:39|16|||1|mem=338256K|mem=338256K
        2.0|||00:10:39|4|||1|mem=22998628K|mem=22998628K
        2.1|||00:10:39|4|||1|mem=21843172K|mem=21843172K
        2.2|||00:10:39|4|||1|mem=22477272K|mem=22477272K
        2.3|||00:10:39|4|||1|mem=21848644K|mem=21848644K
    """)
    assert slurm.text("seff", 2).splitlines() == [
        "Job ID: 2",
        "Cluster: lab",
        "User/Group: ann/lab",
        "State: COMPLETED (exit code 0)",
        "Nodes: 1",
        "Cores per node: 16",
        "CPU Utilized: 01:06:03",
        "CPU Efficiency: 38.76% of 02:50:24 core-walltime",
        "Job Wall-clock time: 00:10:39",
        "Memory Utilized: 85.36 GB",
        "Memory Efficiency: 66.69% of 128.00 GB (128.00 GB/node)",
    ]
    as_seff_has_it = slurm.report(2)["used"]["memory_peak_seff_bytes"] / GIB
    assert (round(as_seff_has_it, 2), round(as_seff_has_it / 128 * 100, 2)) == (21.93, 17.14)


def test_twenty_tasks(slurm):
    slurm.accounts("""
        JobID|NTasks|TRESUsageInMax
        3||
        3.0|20|mem=337392K
    """)
    peak = slurm.report(3)["used"]["memory_peak_bytes"]
    assert (peak, round(peak / GIB, 1)) == (20 * 337392 * KIB, 6.4)
