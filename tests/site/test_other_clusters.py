"""jobperfd on PBS, and on Slurm without cgroups, accounting or whole GPUs. With LAB_PBS, the PBS is real."""

import json
import os
from contextlib import contextmanager

import pytest

from support.gpus import process
from support.pbs_cluster import PbsCluster
from support.product import GIB, about_cpu, about_memory, eventually
from support.site import UNTIL_TOLD, Site


@contextmanager
def started(site, **options):
    try:
        site.up(with_database=False, **options)
        yield site
    finally:
        site.down()


def test_without_cgroups_it_sums_the_processes():
    with started(Site("linuxproc")) as site:
        job = site.cluster.finish("srun load memory=200 cpu=2 fork=3 sleep=2", "-N2 --mem=1G")
        for node in ("n1", "n2"):
            report = site.report(job, node)
            assert report["method"] == "processes"
            assert report["cpu_seconds"] == pytest.approx(2, abs=0.2)
            assert report["memory_peak_bytes"] == about_memory(200)
        assert site.report(job)["memory_limit_bytes"] == GIB


def test_jobs_on_shards_of_one_card_get_their_own_shares():
    with started(Site("mixed")) as site:
        site.has_cards(process("sleep=601", 2, sm=3) | {"card": 0}, process("sleep=602", 1, sm=6) | {"card": 0})
        alices = site.cluster.submit("load sleep=601", "-w n1 --gres=shard:1")
        bobs = site.cluster.submit("load sleep=602", "-w n1 --gres=shard:1", user="bob")

        def share(job):
            metrics = site.metrics("n1", job_id=job, gpu="GPU-n1-0")
            return metrics.get("jobperf_job_gpu_utilization_percent"), metrics.get("jobperf_job_gpu_memory_bytes")

        eventually(lambda: (share(alices), share(bobs)) == ((3, 2 * GIB), (6, GIB)))
        assert site.root("cat /run/dcgm-jobs/0", host="n1").split() == [alices, bobs]

        site.cluster.clear()
        site.has_cards()
        idle = [site.cluster.submit("sleep 600", "-w n1 --gres=shard:1") for _ in range(2)]
        eventually(lambda: all(site.metrics("n1", job_id=job, gpu="GPU-n1-0") for job in idle))
        site.await_samples(2)
        site.cluster.clear()
        assert [site.report(job)["gpus"][0]["shared"] for job in idle] == [True, True]


def test_without_accounting_list_shows_the_reported_jobs():
    with started(Site("bare")) as site:
        cluster = site.cluster
        alices = cluster.finish("srun load memory=100 cpu=1 sleep=2", "-N2 --mem=1G")
        bobs = cluster.submit(UNTIL_TOLD, "-w n1 --gres=gpu:1", user="bob")
        eventually(lambda: site.metrics("n1", job_id=bobs))
        site.await_samples(2)  # the first may leave out a job that has only just begun
        site.release(bobs, "bob")
        for job, node in ((alices, "n1"), (alices, "n2"), (bobs, "n1")):
            site.report(job, node)

        def listed(flags, user):
            return {
                row["job"]["id"]: row["used"]
                for row in json.loads(cluster.run(f"jobperf list --json {flags}", user=user))
            }

        everyones = listed("--user all", "root")
        assert list(everyones) == [alices, bobs]
        assert everyones[alices]["cpu_seconds"] == pytest.approx(2, abs=0.3)
        assert everyones[bobs]["gpu_utilization_mean_percent"] == 10
        assert list(listed("", "bob")) == [bobs]
        assert list(listed("--user all", "alice")) == [alices]
        assert listed("--user bob", "alice") == listed("--partition other", "alice") == {}
        assert "only the jobs that jobperfd has reported" in cluster.attempt("jobperf list").stderr

        site.root(f"touch -d '8 days ago' {site.reports_folder}/alice/{alices}")
        assert (list(listed("", "alice")), list(listed("--since 9d", "alice"))) == ([], [alices])

        # A namesake on another cluster is left out, and so is a job for as long as it is to run again.
        (path,) = site.report_files(bobs)
        namesake = json.loads(path.read_text()) | {"cluster": "west", "end_time": "2099-01-01T00:00:00Z"}
        path.with_name("w1.json").write_text(json.dumps(namesake))
        assert listed("", "bob") == {bobs: everyones[bobs]}
        again = cluster.start("load cpu=1 ready sleep=600", "-w n1")
        cluster.run(f"scontrol requeuehold {again}")
        site.report(again)
        assert listed("", "alice") == {}
        eventually(lambda: cluster.run(f"squeue -h -j {again} -o %T") == "PENDING")
        cluster.run(f"scontrol release {again}")
        eventually(lambda: cluster.run(f"squeue -h -j {again} -o %T") == "RUNNING")
        eventually(lambda: site.metrics("n1", job_id=again))
        cluster.run(f"scancel {again}")
        eventually(lambda: len(site.report_files(again)) == 2 and not cluster.run("squeue -h"))
        rows = json.loads(cluster.run("jobperf list --json"))
        assert [row["job"]["id"] for row in rows] == [again, again]
        assert min(rows, key=lambda row: row["job"]["start_time"])["used"]["cpu_seconds"] == pytest.approx(1, abs=0.2)


def reported_on_n1(site, script):
    job = site.cluster.submit(f"{script}; {UNTIL_TOLD.replace('SLURM_JOB_ID', 'PBS_JOBID')}")
    eventually(lambda: site.metrics("n1", job_id=job))
    site.release(job)
    if not os.environ.get("LAB_PBS"):
        site.root(f"PBS_JOBID={job} jobperfd epilog", host="n1")
    site.report(job, "n1")
    return job


@pytest.mark.parametrize("kind", ["pbs", "pbs-cgroup"])
def test_pbs_jobs_on_both_nodes(kind):
    with started(Site(cluster=PbsCluster(kind)), with_hooks=False) as site:
        cluster = site.cluster
        site.has_cards(process("memory=200", 2, sm=20) | {"card": 1})
        if os.environ.get("LAB_PBS"):
            hook = site.shipped("pbs/jobperfd_hook.py")
            for line in hook.read_text().splitlines():
                if line.startswith("qmgr"):
                    site.root(line.replace("/usr/share/jobperf/pbs/jobperfd_hook.py", str(hook)))
            for node in ("n1", "n2"):
                eventually(lambda node=node: site.root("ls /run/pbs/mom_priv/hooks", host=node).count("jobperfd") > 1)
        site.root("qmgr -c 'set server job_history_enable = false'")
        job = cluster.submit(
            f"{cluster.task('memory=100 cpu=1 sleep=3')} & load memory=200 cpu=2 sleep=3; wait",
            select="2:ncpus=2:mem=1024mb:ngpus=1",
        )
        if not os.environ.get("LAB_PBS"):  # the stand-in runs no hooks
            told = f"PBS_JOBID={job} JOBPERF_UID=61001 JOBPERF_CORES=2 JOBPERF_GPUS=1 JOBPERF_MEMORY=1048576kb"
            site.root(f"{told} jobperfd prolog", host="n1")
        eventually(lambda: site.metrics("n2", job_id=job, user="alice"))
        cluster.await_end(job)
        if not os.environ.get("LAB_PBS"):
            for node in ("n1", "n2"):
                site.root(f"PBS_JOBID={job} jobperfd epilog", host=node)

        first, second = site.report(job, "n1"), site.report(job, "n2")
        assert (first["engine"], first["user"], first["cores"], first["memory_limit_bytes"]) == ("pbs", "alice", 2, GIB)
        assert first["method"] == second["method"] == ("processes" if kind == "pbs" else "cgroup v1")
        assert first["cpu_seconds"] == pytest.approx(2, abs=0.4)  # with the login shell and pbs_tmrsh
        assert second["cpu_seconds"] == about_cpu(1)
        assert (first["memory_peak_bytes"], second["memory_peak_bytes"]) == (about_memory(205), about_memory(100))
        assert [(card["uuid"], card["utilization_percent"]["mean"]) for card in first["gpus"]] == [("GPU-n1-1", 20)]

        # PBS has forgotten it.
        report = cluster.report(job)
        assert (report["job"]["state"], report["used"]["gpu_utilization_mean_percent"]) == ("UNKNOWN", 20)
        assert [node["name"] for node in report["nodes"]] == ["n1", "n2"]
        path = site.report_files(job)[0]
        elsewhere = path.parent.with_name("999")
        elsewhere.mkdir()
        (elsewhere / path.name).write_text(json.dumps(json.loads(path.read_text()) | {"job_id": "999.other"}))
        (listed,) = json.loads(cluster.run("jobperf list --json"))
        assert listed["job"]["cluster"] == job.partition(".")[2]
        assert (listed["job"]["id"], listed["used"]["gpu_utilization_mean_percent"]) == (job, 20)

        # A recording adds what the reports lack.
        recorded = reported_on_n1(site, "timeout 5 jobperf -record -w -rate 1s")
        assert [row["job"]["id"] for row in json.loads(cluster.run("jobperf list --json --name test"))] == [recorded]

        # One that PBS remembers is listed once, and as PBS knows it.
        site.root("qmgr -c 'set server job_history_enable = true'")
        remembered = reported_on_n1(site, "load sleep=3")
        rows = [row["job"] for row in json.loads(cluster.run("jobperf list --json"))]
        assert [row["state"] for row in rows if row["id"] == remembered] == ["COMPLETED"]
