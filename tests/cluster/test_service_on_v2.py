"""jobperfd under cgroup v2, here since the guest is slow to start. tests/site has the rest."""

import json

import pytest

from support.product import about_memory, eventually
from support.site import JOBPERFD

CONFIG = "reports.folder = '/run/reports'\nservice = {interval = '1s', state_folder = '/run/jobperfd', node = 'n1'}"


@pytest.mark.on("v2")
def test_it_measures_a_job_from_its_cgroup(cluster):
    start = f"JOBPERF_CONFIG=/run/jobperfd.toml setsid -f {JOBPERFD} </dev/null >/run/jobperfd.log 2>&1"
    cluster.run(f'mkdir -p /run/reports; echo "{CONFIG}" >/run/jobperfd.toml; {start}', user="root")
    try:
        eventually(lambda: "Serving" in cluster.run("cat /run/jobperfd.log", user="root"))
        job = cluster.finish("load memory=100 cpu=10", "-w n1 --mem=500")
        report = json.loads(eventually(lambda: cluster.attempt(f"cat /run/reports/alice/{job}/*.json").stdout))
    finally:
        cluster.run("pkill -x jobperfd", user="root")
    assert (report["method"], report["complete"], report["memory_limit_bytes"]) == ("cgroup v2", True, 500 * 2**20)
    assert 10 <= report["cpu_seconds"] < 14  # under emulation, starting the job takes about two seconds
    assert report["memory_peak_bytes"] == about_memory(100)
    assert report["cpu_pressure_seconds"] is not None
