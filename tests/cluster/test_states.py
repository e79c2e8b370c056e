"""Any job, in any state."""

import json

import pytest

from support.cluster import Watcher
from support.product import MIB, about_cpu, about_memory, assert_fails_clearly, eventually, row

HOLD = "ready sleep=900"


def test_pending_job_shows_its_reason(cluster):
    job = cluster.submit("true", "--hold -N2 -n4 --mem-per-cpu=100")
    report = cluster.report(job)
    assert (report["job"]["state"], report["job"]["reason"]) == ("PENDING", "JobHeldUser")
    assert [report["requested"][key] for key in ("nodes", "cores", "memory_bytes")] == [2, 4, 400 * MIB]
    assert report["used"]["cpu_seconds"] is None
    text = cluster.run(f"jobperf {job}")
    assert row(text, "Status") == "PENDING (JobHeldUser)"
    assert "Overall" not in text

    cluster.run(f"scancel {job}")
    report = cluster.report(job)
    assert (report["job"]["state"], report["absent"]["used.cpu_seconds"]) == ("CANCELLED", "the job never ran")


@pytest.mark.on("cgroup", "linuxproc")
def test_ended_job_with_overlapping_steps(cluster):
    step = "srun -n1 -c1 --exact --mem=400 load memory=200 cpu=2 sleep=4"
    job = cluster.finish(f"for i in 1 2 3; do {step} & done; wait", "-N1 -n3 --mem=2G")
    report = cluster.report(job)
    used = report["used"]
    assert (used["cpu_seconds"], used["memory_source"]) == (about_cpu(6), "accounting")
    assert used["memory_peak_bytes"] == pytest.approx(600 * MIB, rel=0.1)
    assert [step["id"] for step in report["steps"] if step["id"] != "extern"] == ["batch", "0", "1", "2"]
    seff = cluster.run(f"jobperf seff {job}")
    assert row(seff, "Memory Utilized:") == f"{used['memory_peak_bytes'] / MIB:.2f} MB"
    assert row(seff, "CPU Utilized:") == "00:00:06"


@pytest.mark.on("cgroup", "linuxproc", "bare")
def test_watch_waits_for_a_pending_job_and_ends_with_a_final_report(cluster):
    job = cluster.submit(
        "until [ -e go-$SLURM_JOB_ID ]; do sleep 1; done; srun load memory=200 cpu=3 sleep=2", "--hold -N2 --mem=1G"
    )
    watcher = Watcher(cluster, job)
    watcher.sees(lambda report: report["job"]["state"] == "PENDING")
    cluster.run(f"scontrol release {job}")
    watcher.sees_statuses("ok", "ok")
    cluster.run(f"touch go-{job}")
    final = watcher.final_report()
    assert final["job"]["state"] == "COMPLETED"
    if cluster.kind == "bare" and final["used"]["incomplete"]:
        # Without accounting, nothing says whether a step ran there in the seconds before the watcher came.
        assert final["totals"]["cpu_seconds"]["unseen"].startswith("on n2, nothing measured what ran from 00:00:00 to")
    else:
        assert not final["used"]["incomplete"]
    assert (final["used"]["cpu_seconds"], final["used"]["memory_peak_bytes"]) == (about_cpu(6), about_memory(400))
    assert [node["cpu_seconds"] for node in final["nodes"]] == [about_cpu(3), about_cpu(3)]


def test_array(cluster):
    job = cluster.submit(
        "load memory=$((100 * (SLURM_ARRAY_TASK_ID + 1))) sleep=2.5 ready sleep=$((SLURM_ARRAY_TASK_ID * 900))",
        "-a 0-5%1 --mem=1G",
    )
    eventually(lambda: "ready" in cluster.log(f"{job}_1"))
    cluster.accounted_ending(f"{job}_0")
    whole = cluster.report(job)
    assert [(part["job"]["id"], part["job"]["state"]) for part in whole["parts"]] == [
        (f"{job}_0", "COMPLETED"),
        (f"{job}_1", "RUNNING"),
        (f"{job}_[2-5%1]", "PENDING"),
    ]
    assert (whole["job"]["count"], whole["used"]["memory_peak_bytes"]) == (6, about_memory(200))

    task = cluster.report(f"{job}_1")
    assert task["nodes"][0]["memory_bytes"] == about_memory(200)
    assert cluster.report(task["job"]["raw_id"])["job"]["id"] == f"{job}_1"
    waiting = cluster.report(f"{job}_4")["job"]
    assert (waiting["id"], waiting["state"], waiting["count"]) == (f"{job}_4", "PENDING", 1)
    assert_fails_clearly(cluster.attempt(f"jobperf {job}_6"), 1, f"no job {job}_6")


@pytest.mark.on("cgroup", "linuxproc")
def test_heterogeneous_job(cluster):
    job = cluster.start(
        f"srun load memory=100 cpu=2 {HOLD} : load memory=200 cpu=3 {HOLD}",
        "-n1 --mem=500 : -n1 -c2 --mem=1G",
        ready=2,
    )
    whole = cluster.report(job)
    assert (whole["requested"]["cores"], whole["requested"]["memory_bytes"]) == (3, 1524 * MIB)
    assert [
        (part["job"]["id"], part["used"]["cpu_seconds"], part["used"]["memory_bytes"]) for part in whole["parts"]
    ] == [
        (f"{job}+0", about_cpu(2), about_memory(100)),
        (f"{job}+1", about_cpu(3), about_memory(200)),
    ]
    assert (whole["used"]["cpu_seconds"], whole["used"]["memory_peak_bytes"]) == (about_cpu(5), about_memory(300))
    assert cluster.report(f"{job}+1")["used"]["memory_bytes"] == about_memory(200)


def test_requeue_while_watching(cluster):
    job = cluster.start(f"load memory=$((SLURM_RESTART_COUNT ? 100 : 300)) cpu=2 sleep=1.5 {HOLD}", "--mem=1G")
    watcher = Watcher(cluster, job, "-record -rate 500ms")
    watcher.sees_statuses("ok")
    cluster.run(f"scontrol requeue {job}")
    watcher.sees(lambda report: report["job"]["attempt"] == 2)
    watcher.sees(lambda report: report["job"]["attempt"] == 2 and (report["used"]["cpu_seconds"] or 0) > 1.95)
    assert len(cluster.our_processes(["n1", "n2"])) == 1
    cluster.run(f"scancel {job}")
    for report in (watcher.final_report(), cluster.report(job, "-load")):
        assert [
            (attempt["job"]["state"], attempt["used"]["memory_peak_bytes"], attempt["used"]["cpu_seconds"])
            for attempt in (*report["earlier_attempts"], report)
        ] == [("REQUEUED", about_memory(300), about_cpu(2)), ("CANCELLED", about_memory(100), about_cpu(2))]


def test_a_job_that_shrinks(cluster):
    job = cluster.start(f"load cpu=2 {HOLD}", "-N2")
    watcher = Watcher(cluster, job)
    watcher.sees_statuses("ok", "ok")
    cluster.run(f"scontrol update job={job} NumNodes=1")
    report = watcher.sees_statuses("ok", "released")
    assert (report["requested"]["nodes"], report["used"]["incomplete"]) == (1, False)
    cluster.run(f"scancel {job}")
    final = watcher.final_report()
    assert (final["job"]["attempt"], final["used"]["cpu_seconds"]) == (1, about_cpu(2))


def test_suspended_job(cluster):
    job = cluster.start(f"load {HOLD}")
    cluster.run(f"scontrol suspend {job}", user="root")
    report = cluster.report(job)
    cluster.run(f"scontrol resume {job}", user="root")
    assert (report["job"]["state"], report["nodes"]) == ("SUSPENDED", [])


def test_a_suspension_while_watching(cluster):
    job = cluster.start(f"load memory=100 cpu=2 {HOLD}", "--mem=1G")
    watcher = Watcher(cluster, job, "-record -rate 500ms")
    watcher.sees_statuses("ok")
    samplers = cluster.our_processes(["n1"])
    cluster.run(f"scontrol suspend {job}", user="root")
    try:
        paused = watcher.sees(lambda report: report["job"]["state"] == "SUSPENDED")
        count = len(watcher.reports())
        eventually(lambda: len(watcher.reports()) > count + 2)
        assert watcher.reports()[-1]["used"]["walltime_seconds"] == paused["used"]["walltime_seconds"]
        assert "dead or hung" not in json.dumps(paused)
    finally:
        cluster.run(f"scontrol resume {job}", user="root")
    resumed = watcher.sees(lambda report: (report["job"]["state"], report["nodes"][0]["status"]) == ("RUNNING", "ok"))
    assert (resumed["nodes"][0]["memory_bytes"], cluster.our_processes(["n1"])) == (about_memory(100), samplers)
    cluster.run(f"scancel {job}")
    final = watcher.final_report()
    ran_seconds = int(cluster.run(f"sacct -nXj {job} -o ElapsedRaw"))  # without the suspension
    for report in (final, cluster.report(job, "-load")):
        used = report["used"]
        assert (used["cpu_seconds"], used["walltime_seconds"], used["incomplete"]) == (about_cpu(2), ran_seconds, False)


def test_another_cluster(cluster):
    job = cluster.submit(f"exec load memory=150 cpu=2 {HOLD}", "-M west -J western --mem=1G -o west.out")
    eventually(lambda: "ready" in cluster.attempt("cat west.out").stdout)
    try:
        report = cluster.report(job, "--cluster west")
        assert (report["job"]["cluster"], report["job"]["name"]) == ("west", "western")
        assert (report["nodes"][0]["name"], report["nodes"][0]["memory_bytes"]) == ("w1", about_memory(150))
        assert row(cluster.run(f"SLURM_CLUSTERS=west jobperf {job}"), "Job Name") == "western"
    finally:
        cluster.run(f"scancel -M west {job}")
    cluster.await_end(job, host="w1")
    assert cluster.report(job, "--cluster west")["used"]["cpu_seconds"] == about_cpu(2)
    assert_fails_clearly(cluster.attempt(f"jobperf --cluster nowhere {job}"), 1, "cluster")


@pytest.mark.on("bare")
def test_cluster_without_accounting(cluster):
    job = cluster.start(f"load memory=100 cpu=2 {HOLD}", "--mem=1G")
    report = cluster.report(job, "--steps")
    assert (report["job"]["cluster"], report["used"]["cpu_seconds"]) == ("lab", about_cpu(2))
    assert [step["id"] for step in report["steps"] if step["id"] != "extern"] == ["batch"]
    cluster.run(f"scancel {job}")
    cluster.await_end(job)
    report = cluster.report(job)
    assert (report["job"]["state"], report["absent"]["used.cpu_seconds"]) == (
        "CANCELLED",
        "this cluster keeps no accounting",
    )
    assert_fails_clearly(cluster.attempt("jobperf 99999"), 1, "99999", "no accounting")
    assert "keeps no accounting" in cluster.run("jobperf doctor")


def test_without_an_id(cluster):
    ended = cluster.finish("true", "-J done")
    first = cluster.start(f"load {HOLD}", "-J 'first|one'")
    assert cluster.report("")["job"]["id"] == first

    second = cluster.start(f"load {HOLD}")
    eventually(lambda: f"  {ended} " in cluster.run("jobperf"))
    assert row(cluster.run("jobperf"), first + " ").endswith("first|one")
    assert [report["job"]["id"] for report in json.loads(cluster.run("jobperf --json"))][-2:] == [first, second]


def test_names_stay_text(cluster):
    name = 'a|b "<i>" größe 模型\nJobState=FAILED \x1b[31m\x1f'
    job = cluster.start(f"load {HOLD}", r"""-J $'a|b "<i>" größe 模型\nJobState=FAILED \e[31m\x1f'""")
    assert (cluster.report(job)["job"]["name"], cluster.report(job)["job"]["state"]) == (name, "RUNNING")
    assert row(cluster.run(f"jobperf {job}"), "Job Name") == r'a|b "<i>" größe 模型\nJobState=FAILED \x1b[31m\x1f'
    cluster.run(f"scancel {job}")
    assert cluster.report(job)["job"]["name"].replace("`", '"') == name  # older databases swap the quotes


def test_the_users_environment_changes_nothing(cluster):
    job = cluster.finish("load cpu=1")
    running = cluster.start(f"load {HOLD}", "-N2")
    noise = (
        "SLURM_TIME_FORMAT=relative SACCT_FORMAT=jobname SQUEUE_STATES=PD SQUEUE_USERS=bob SQUEUE_FORMAT=%i "
        "SQUEUE_PARTITION=none SLURM_NTASKS_PER_GPU=2 SRUN_CPUS_PER_TASK=64 SLURM_UNBUFFEREDIO=1 SLURM_CLUSTERS=all"
    )
    assert cluster.run(f"{noise} jobperf --steps {job}") == cluster.run(f"jobperf --steps {job}")
    report = json.loads(cluster.run(f"{noise} jobperf --json"))
    assert (report["job"]["id"], [node["status"] for node in report["nodes"]]) == (running, ["ok", "ok"])


def test_doctor_tries_the_nodes(cluster):
    job = cluster.start(f"load {HOLD}", "-N2")
    checks = {check["subject"]: check for check in json.loads(cluster.run("jobperf doctor --json"))["checks"]}
    assert checks["Scheduler"]["verdict"] == checks["Running jobs"]["verdict"] == "ok"
    assert checks["Nodes"]["detail"].startswith(f"n[1-2] in job {job}: measured from cgroup v1; no cpu_pressure")
