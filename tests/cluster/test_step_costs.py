"""jobperf's step takes nothing that the job needs: its steps, ports, GPU clocks or last memory."""

import contextlib
import re

import pytest

from support.cluster import Watcher
from support.product import about_memory, eventually

GATE = "echo ready; until [ -e go-$SLURM_JOB_ID ]; do sleep 0.2; done"


def our_steps(cluster, job, field="JobID"):
    rows = cluster.run(f"sacct -nP -j {job} -o JobName,{field}").splitlines()
    return [row.split("|")[1] for row in rows if row.startswith("jobperf-")]


@pytest.mark.on("cgroup", "bare")
def test_looks_stop_well_before_the_job_runs_out_of_steps(cluster):
    with cluster.settings("MaxStepCount=25"):
        job = cluster.start(f"{GATE}; for i in $(seq 20); do srun true || exit; done")
        nodes = []
        for _ in range(26):
            nodes.append(cluster.report(job)["nodes"][0])
            # Steps are counted from accounting, and with so few to spare, its lag would matter.
            if nodes[-1]["status"] == "ok" and cluster.kind != "bare":
                eventually(lambda: len(our_steps(cluster, job)) >= sum(node["status"] == "ok" for node in nodes))
        assert (nodes[0]["status"], nodes[-1]["status"]) == ("ok", "unsampled")
        assert "MaxStepCount" in cluster.run(f"jobperf {job}")
        assert cluster.run(f"jobperf attach {job} -- echo inside") == "inside"
        cluster.run(f"touch go-{job}")
        cluster.await_end(job)
    assert cluster.field(job, "JobState") == "COMPLETED"


def test_a_fresh_recording_spares_the_job_a_step(cluster):
    job = cluster.start("jobperf -record -w -rate 500ms >/dev/null &\nload memory=150 ready sleep=900")
    cluster.await_recording(job, lambda node: node["memory_bytes"] == about_memory(150))
    report = cluster.report(job)
    assert (report["nodes"][0]["status"], report["used"]["memory_bytes"]) == ("ok", about_memory(150))
    assert "running srun" not in cluster.attempt(f"jobperf -debug {job}").stderr
    assert "load" in cluster.run(f"jobperf --processes {job}")
    assert eventually(lambda: our_steps(cluster, job)) == [f"{job}.0"]


def test_a_report_from_a_recording_says_how_old_that_is(cluster):
    job = cluster.start(
        "load cpu=2; jobperf -record -w -rate 24h >$SLURM_JOB_ID.log &\n"
        "until [ -s $SLURM_JOB_ID.log ]; do sleep 0.1; done; load sleep=8 ready sleep=900"
    )
    report = cluster.report(job)
    assert any("as of its last sample" in note for note in report["notes"])
    assert report["used"]["cpu_seconds"] / report["used"]["cores_mean"] < report["used"]["walltime_seconds"] - 5


def test_the_step_reserves_no_port(cluster):
    """There are two, which is what the job's own step needs. Under stepmgr, the job has three of the site's."""
    with contextlib.nullcontext() if cluster.has_stepmgr else cluster.settings("MpiParams=ports=12000-12001"):
        job = cluster.start(f"{GATE}; srun --immediate=5 printenv SLURM_STEP_RESV_PORTS", "-N2 --ntasks-per-node=1")
        Watcher(cluster, job).sees_statuses("ok", "ok")
        assert cluster.attempt(f"jobperf attach {job} -- printenv SLURM_STEP_RESV_PORTS").stdout == ""
        cluster.run(f"touch go-{job}")
        cluster.await_end(job)
    assert re.fullmatch(r"ready\n(12\d+-12\d+\n){2}", cluster.log(job))


def test_the_step_holds_no_gpu_whose_clocks_it_would_set(cluster):
    job = cluster.start("load ready sleep=900", "--gres=gpu:1")
    with cluster.settings("GpuFreqDef=low"):
        look = cluster.attempt(f"jobperf -debug {job}")
    # A launcher's step sees the GPUs without holding them, and needs no excuse.
    if "--external-launcher" not in look.stderr:
        assert "GpuFreqDef" in look.stdout
        assert "gres/gpu" not in eventually(lambda: our_steps(cluster, job, "AllocTRES"))[0]
    assert "--gpus" not in look.stderr


def test_a_script_with_gpus_samples_its_own_node_without_a_step(cluster):
    log = cluster.log(cluster.finish("jobperf -debug", "--gres=gpu:1"))
    assert ("Job Summary" in log, "running srun" in log) == (True, False)


def test_no_sampler_starts_in_a_job_at_its_limit(cluster):
    job = cluster.start("exec load memory=196 sleep=2.5 ready sleep=900", "--mem=200M")
    watcher = Watcher(cluster, job)
    report = watcher.sees_statuses("unsampled")
    assert any("no room for a sampler" in note for note in report["notes"])
    assert (cluster.field(job, "JobState"), our_steps(cluster, job)) == ("RUNNING", [])


def test_a_watch_inside_a_job_of_many_steps_reads_none(cluster):
    job = cluster.start(f"srun true; {GATE}; jobperf -debug --steps")
    cluster.await_accounted_step(job)
    own = f"job_db_inx = (SELECT max(job_db_inx) FROM lab_job_table WHERE id_job = {job})"
    copy = (
        "INSERT INTO lab_step_table (job_db_inx, id_step, step_name, nodelist, nodes_alloc, state, task_cnt) "
        f"SELECT job_db_inx, seq, step_name, nodelist, 1, state, 1 FROM lab_step_table, seq_1_to_300 WHERE {own} "
        "AND id_step = 0"
    )
    cluster.run(f'mariadb --no-defaults -h127.0.0.1 slurm_acct_db -e "{copy}"; touch home/alice/go-{job}', user="root")
    cluster.await_end(job)
    log = cluster.log(job)
    assert "more than 200 steps" in log
    assert ["--allocations" in line for line in log.splitlines() if "sacct --parsable --noconvert" in line] == [True]
    assert len(cluster.report(job)["steps"]) == 302 + cluster.has_stepmgr
