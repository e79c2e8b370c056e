"""Makes samples of what a release stores and prints, on the Slurm lab. It needs root, and takes two minutes.

JOBPERF_BINARY=RELEASE/jobperf PYTHONPATH=tests python3 tests/released/make_samples.py tests/data/released/NAME
"""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

from support.gpus import process
from support.product import eventually
from support.released import COMMANDS, ROUTES, ReplayedRelease
from support.site import NODES, Site

UNTIL_TOLD = "until [ -e go-$SLURM_JOB_ID ]; do sleep 0.3; done"
RECORD = "jobperf -record -w -rate 1s >$SLURM_JOB_ID.log &\nuntil [ -s $SLURM_JOB_ID.log ]; do sleep 0.1; done"
WORK = "srun load memory=200 cpu=3 sleep=4"
TWO_NODES = "-N2 -c2 --mem=1G --gres=gpu:1"
DUMP = "mariadb-dump --no-defaults -S /run/jobs-db --skip-comments --skip-extended-insert jobs"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + "\n")


def await_delivery(site):
    for node in NODES:
        eventually(lambda node=node: site.metrics(node, destination="database")["jobperfd_delivery_waiting"] == 0)


def run_jobs(site):
    """Jobs 1 to 6 and a command, as the samples' README describes them. Returns the command's report."""
    cluster, gpus = site.cluster, site.nvml.prefix
    cluster.finish(f"{gpus} {RECORD}\n{WORK}", f"-J recorded {TWO_NODES}")
    work = (
        "load memory=$((SLURM_RESTART_COUNT ? 50 : 150)) cpu=1 sleep=4 ready sleep=$((SLURM_RESTART_COUNT ? 0 : 600))"
    )
    job = cluster.start(f"{RECORD}\n{work}", "-J requeued -w n1 --mem=500M --requeue")
    site.root(f"scontrol requeue {job}")
    eventually(lambda: cluster.attempt(f"scontrol update job={job} StartTime=now", user="root").returncode == 0)
    cluster.await_end(job)
    cluster.finish(WORK, f"-J unrecorded {TWO_NODES}")
    cluster.finish("load memory=100 cpu=1 sleep=4 memory=$((SLURM_ARRAY_TASK_ID * 150))", "-J array -a 0,2 --mem=300M")
    command = "jobperf run -record --json --processes -rate 1s load memory=100 cpu=1 sleep=3 2>&1"
    report = cluster.run(f"{gpus} {command}", host="n1")
    cluster.run("jobperf recordings")  # It folds the journals, so that the next job's is the only one.
    cluster.finish(f"{gpus} {RECORD}\n{WORK}", f"-J journal {TWO_NODES}")
    eventually(lambda: not cluster.our_processes())
    await_delivery(site)
    return report


def keep_ended_jobs(site, samples):
    cluster = site.cluster
    write(samples / "live/run.json", run_jobs(site))
    shutil.copytree(site.folder / "home/alice/.local/share", samples / "recordings")
    shutil.copytree(site.reports_folder, samples / "reports")
    write(samples / "database/schema.sql", site.root("jobperfd schema"))
    write(samples / "database/dump.sql", site.root(DUMP))
    sacct = "sacct --duplicates --noconvert --parsable2 --format=ALL --delimiter=$'\\x1f'"
    write(samples / "slurm/sacct.txt", cluster.run(f"SLURM_TIME_FORMAT=%s {sacct}"))
    write(samples / "slurm/config.txt", cluster.run("scontrol show config"))
    write(samples / "slurm/partition.txt", cluster.run("scontrol show partition"))


def keep_saved_state(site, samples):
    """Job 7 ends while the database is down, job 8 while jobperfd is down too, and job 9 is never seen."""
    cluster, gpus = site.cluster, site.nvml.prefix
    site.stop_database()
    site.report(cluster.finish(WORK, "-J queued -w n1 -c2 --mem=1G --gres=gpu:1"))
    job = cluster.start(f"{WORK} ready sleep=600", f"-J checkpoint {TWO_NODES}", ready=2)
    write(samples / "live/report.json", cluster.run(f"{gpus} jobperf --json --processes {job}"))
    write(samples / "live/doctor.json", cluster.run(f"{gpus} jobperf doctor --json {job}"))
    write(samples / "live/jobperfd.prom", site.scrape("n1").strip())
    for node in NODES:
        site.stop(node)
    time.sleep(3)
    cluster.run(f"scancel {job}")
    cluster.await_end(job)
    cluster.finish("true", "-J unseen -w n1 --gres=gpu:1")
    # Of the snapshots that wait, the last is enough.
    site.root("ls /run/jobperfd/for-database/snapshot-* | head -n -1 | xargs -r rm", host="n1")
    site.root(f"cp -r /run/jobperfd {samples}/state", host="n1")

    time.sleep(3)
    site.start_database()
    site.start("n1")
    for reported in (job, str(int(job) + 1)):
        eventually(lambda reported=reported: site.rows("nodes", reported))
        write(samples / f"resumed/{reported}.json", json.dumps(site.report(reported), separators=(",", ":")))
    eventually(lambda: site.metrics("n1", destination="database")["jobperfd_delivery_waiting"] == 0)
    tables = [f"jobperf_{name}" for name in ("nodes", "gpus", "node_snapshots", "gpu_snapshots")]
    rows = {table: site.sql(f"SELECT * FROM {table} WHERE job_id >= 7") for table in tables}
    write(samples / "resumed/rows.json", json.dumps(rows))


def keep_printed(samples):
    """From the stored samples alone, just as the tests will ask for it."""
    for name, (has_cluster, arguments) in COMMANDS.items():
        with tempfile.TemporaryDirectory() as home:
            text = ReplayedRelease(samples, Path(home), has_cluster).prints(arguments)
        write(samples / "printed" / name, text.rstrip("\n"))
    with (
        tempfile.TemporaryDirectory() as home,
        ReplayedRelease(samples, Path(home), False).serves("-load", "1") as page,
    ):
        for name, route in ROUTES.items():
            write(samples / "printed" / name, page.request(route).body.decode().rstrip("\n"))


def main(samples):
    site = Site()
    try:
        site.up()
        site.has_cards(process("memory=200", 1, sm=9) | {"card": 0, "memory": 4})
        site.configure(database='snapshot_interval = "4s"')
        for node in NODES:
            site.restart(node)
        keep_ended_jobs(site, samples)
        keep_saved_state(site, samples)
    finally:
        site.down()
    keep_printed(samples)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
