"""Each way of installing, on a real Slurm cluster whose hosts do not see the checkout."""

import re
import shutil

import pytest

from support.browser import open_browser
from support.cluster import Cluster
from support.product import ROOT, about_cpu, about_memory, eventually, execute, parse_report, row

pytestmark = pytest.mark.alone  # they may have to build
DPKG = "dpkg --no-triggers --log=/dev/null"
# What dpkg changes goes to the host's own /run, and not to this machine.
SHIELD = """set -e
for folder in /usr /var/lib/dpkg; do
  mkdir -p /run/changes$folder/{upper,work}
  mount -t overlay -o lowerdir=$folder,upperdir=/run/changes$folder/upper,workdir=/run/changes$folder/work new $folder
done
"""


def on_every_host(lab, command):
    for host in ("login", "n1", "n2"):
        lab.run(command, user="root", host=host)


@pytest.fixture(scope="module")
def lab(packages):
    cluster = Cluster("bare")
    try:
        cluster.up()
        (cluster.folder / "bin/jobperf").unlink()
        shutil.copytree(packages, cluster.folder / "packages")
        on_every_host(cluster, f"{SHIELD} mount -t tmpfs hidden {ROOT}")
        yield cluster
    finally:
        cluster.down()


@pytest.fixture
def jobperf(lab, prefixes, way):
    """What a user types to run it."""
    assert lab.attempt("type jobperf").returncode == 1
    if way == "deb":
        on_every_host(lab, f"{DPKG} --install packages/*.deb")
        yield "jobperf"
        on_every_host(lab, f"{DPKG} --purge jobperfd jobperf")
    else:
        prefix = shutil.copytree(prefixes[way], lab.folder / way, dirs_exist_ok=True)
        lmod = "source /usr/share/lmod/lmod/init/bash"
        yield f"{lmod}; module use {prefix}/share/modulefiles; module load jobperf; jobperf"
    lab.clear()


def test_a_command_a_job_and_its_page(lab, jobperf):
    used = parse_report(lab.run(f"{jobperf} run --json load memory=100 cpu=1 sleep=1 2>&1"))["used"]
    assert (used["cpu_seconds"], used["memory_peak_bytes"]) == (about_cpu(1), about_memory(100))

    job = lab.start("srun load memory=200 ready sleep=900", "-N2 -J installed --mem=1G", ready=2)
    nodes = parse_report(lab.run(f"{jobperf} --json {job}"))["nodes"]
    assert [(node["status"], node["memory_bytes"]) for node in nodes] == [("ok", about_memory(200))] * 2

    lab.run(f"{jobperf} -http -w -rate 500ms {job} >/dev/null 2>&1 &")
    link = eventually(lambda: lab.attempt(f"{jobperf} url {job}").stdout.strip())
    with open_browser(["nsenter", "-n", "-t", (lab.folder / "pid-login").read_text().strip()]) as browser:
        browser.do("goto", link.replace("//login", "//127.0.0.1"))
        browser.sees("h1", f"installed {job}")
        eventually(lambda: len(re.findall(r"n[12] 2[01]\d MiB", browser.text("#memory .legend"))) == 2)


def test_submit_a_report_and_why(lab, jobperf, way):
    """bench/from_git.py does the same with a fresh clone, which takes minutes to build."""
    script = f"until [ -e end-{way} ]; do sleep 0.2; done | srun load memory=200 ready read"
    job = lab.run(f"{jobperf} submit --parsable -t 10 -N2 --mem=1G --wrap '{script}'")
    eventually(lambda: lab.log(job).count("ready\n") == 2)

    ranks = parse_report(lab.run(f"{jobperf} why --json --for 1s {job}"))["why"]["ranks"]
    assert [(rank["rank"], rank["node"]) for rank in ranks if rank["name"] == "load"] == [(0, "n1"), (1, "n2")]

    lab.run(f"touch end-{way}")
    lab.await_end(job)
    assert row(lab.log(job), "Status") == "COMPLETED"
    report = parse_report(lab.run(f"{jobperf} --json {job}"))
    assert report["recording"]["samples"] >= 2
    assert [node["memory_peak_bytes"] for node in report["nodes"]] == [about_memory(200)] * 2


def test_the_readmes_demo_reports_on_its_workload():
    result = execute([ROOT / "scripts/demo"], timeout=1800)
    assert result.returncode == 0, result
    assert row(result.stderr, "Status") == "COMPLETED"
    assert re.fullmatch(r"1 .* \d{3}(\.\d+)? MiB .*", row(result.stderr, "sort"))
