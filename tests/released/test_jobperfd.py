"""jobperfd takes over from each release on a real cluster, and what is printed of a running job keeps its form."""

import json
import shutil
from pathlib import Path

import pytest

from support.compatibility import json_breaks, metric_breaks
from support.gpus import process
from support.product import eventually
from support.site import Site

MARIADB = "mariadb --no-defaults -S /run/jobs-db"


@pytest.fixture(scope="module")
def site():
    site = Site("bare")
    try:
        site.up(with_hooks=False)
        # The services make the tables as they start, which must not overlap with loading a release's.
        connected = "SELECT id FROM information_schema.processlist WHERE user = 'jobperf'"
        eventually(lambda: site.sql("SELECT * FROM jobperf_format") and not site.sql(connected))
        yield site
    finally:
        site.down()


def test_it_resumes_from_the_saved_state_and_delivers_into_the_old_tables(site, samples):
    state = Path(shutil.copytree(samples / "state", site.folder / f"state-{samples.name}"))
    # A checkpoint of another boot would mean that the node has been restarted, which ends its jobs.
    heading, jobs = (state / "jobs").read_text().split("\n", 1)
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    (state / "jobs").write_text(f"{heading.rpartition(' ')[0]} {boot}\n{jobs}")
    site.stop("n1")
    site.root(f"rm -r /run/jobperfd && cp -r {state} /run/jobperfd && chmod -R go= /run/jobperfd", host="n1")
    site.root(f"{MARIADB} jobs <{samples}/database/dump.sql")
    resumed = json.loads((samples / "resumed/rows.json").read_text())
    earlier = {table: site.sql(f"SELECT * FROM {table}") for table in resumed}

    site.start("n1")
    for job in ("8", "9"):
        assert list(json_breaks(json.loads((samples / f"resumed/{job}.json").read_text()), site.report(job))) == []
    counts = {table: len(earlier[table] + rows) for table, rows in resumed.items()}
    eventually(lambda: all(len(site.sql(f"SELECT * FROM {table}")) >= count for table, count in counts.items()))
    for table, rows in resumed.items():
        assert list(json_breaks(earlier[table] + rows, site.sql(f"SELECT * FROM {table}"), table)) == []


def test_new_tables_have_the_old_columns(site, samples):
    def columns(database, schema):
        site.root(f"{MARIADB} -e 'CREATE OR REPLACE DATABASE {database}' && {schema} | {MARIADB} {database}")
        rows = site.sql(
            "SELECT table_name, column_name, column_type FROM information_schema.columns"
            f" WHERE table_schema = '{database}'"
        )
        return {tuple(row.values()) for row in rows}

    released = columns("released", f"cat {samples}/database/schema.sql")
    assert ("jobperf_nodes", "cpu_seconds", "double") in released
    assert released - columns("fresh", "jobperfd schema") == set()


def test_a_running_job(site, samples):
    site.has_cards(process("sleep=600", 1, sm=9) | {"card": 0})
    job = site.cluster.start("srun load memory=50 ready sleep=600", "-N2 -c2 --mem=1G --gres=gpu:1", ready=2)
    printed = {}
    for name, arguments in (("report.json", "--processes"), ("doctor.json", "doctor")):
        printed[name] = json.loads(site.cluster.run(f"{site.nvml.prefix} jobperf {arguments} --json {job}"))
        released = json.loads((samples / "live" / name).read_text())
        assert list(json_breaks(released, printed[name], with_values=False)) == []
    node = printed["report.json"]["nodes"][0]
    assert all((node["process_list"], node["gpus"][0]["processes"], printed["doctor.json"]["checks"]))

    # These come last, since they take a scan of the processes or two readings of the GPU.
    late = {"jobperf_job_threads", "jobperf_job_gpu_sm_activity_percent", "jobperf_job_gpu_xid_errors_total"}
    eventually(lambda: late <= set(site.metrics("n1", job_id=job)))
    released = (samples / "live/jobperfd.prom").read_text()
    assert list(metric_breaks(released, site.scrape("n1"), with_values=False)) == []
    site.cluster.clear()
