"""Clocks that disagree between hosts, and step while a job is watched."""

import csv
import time
from datetime import datetime

import pytest

from support.clocks import shifted_clock
from support.cluster import Watcher
from support.product import about_cpu, about_memory

SHIFT_FILE = "/run/clock-shift"  # each host has its own


def set_clocks(cluster, **shifts):
    for host, seconds in shifts.items():
        cluster.run(f"echo {seconds:+} >{SHIFT_FILE}.new; mv {SHIFT_FILE}.new {SHIFT_FILE}", user="root", host=host)


def test_nodes_with_different_clocks_that_step(cluster):
    # srun hands the variables on to the samplers.
    shifted = " ".join(f"{name}={value}" for name, value in shifted_clock(SHIFT_FILE).items())
    set_clocks(cluster, login=0, n1=3600.2, n2=-86400)
    gate = "until [ -e go-$SLURM_JOB_ID ]; do sleep 0.2; done"
    job = cluster.start(f"echo ready; {gate}; srun load memory=200 cpu=2 sleep=1.5 ready sleep=900", "-N2 --mem=1G")
    start = time.time()
    dates = cluster.run(f"{shifted} srun --jobid={job} --overlap date +%s").split()
    assert sorted(int(date) - start for date in dates) == pytest.approx([-86400, 3600], abs=120)

    watcher = Watcher(cluster, job, "-record -rate 500ms", before=shifted)
    watcher.sees_statuses("ok", "ok")
    set_clocks(cluster, login=7200, n1=-7200, n2=86400)
    cluster.run(f"touch go-{job}")
    watcher.sees(lambda report: report["used"]["cpu_seconds"] == about_cpu(4))
    cluster.run(f"scancel {job}")  # until it ends, scontrol counts its walltime by the asking host's clock

    for report in (watcher.final_report(), cluster.report(job, "-load")):
        used = report["used"]
        assert (used["cpu_seconds"], used["memory_peak_bytes"]) == (about_cpu(4), about_memory(400))
        assert used["walltime_seconds"] < time.time() - start + 120
    rows = list(csv.DictReader(cluster.run(f"jobperf export {job} --format csv").splitlines()))
    assert {row["node"] for row in rows} == {"n1", "n2"}
    assert all(start - 120 < datetime.fromisoformat(row["time"]).timestamp() < time.time() + 120 for row in rows)
