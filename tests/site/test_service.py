"""jobperfd on the real Slurm, with the shipped hooks and a real MariaDB. The cards are a stand-in's."""

import json
import os
import re

import pytest

from support.gpus import process
from support.product import GIB, MIB, ROOT, about_cpu, about_memory, eventually, execute, row
from support.site import ADMINISTRATORS, UNTIL_TOLD, Site


@pytest.fixture(scope="module")
def running_site():
    site = Site()
    try:
        site.up()
        yield site
    finally:
        site.down()


@pytest.fixture
def site(running_site):
    yield running_site
    running_site.cluster.clear()
    running_site.has_cards()


def await_cpu(site, job, seconds, node="n1"):
    eventually(lambda: site.metrics(node, job_id=job).get("jobperf_job_cpu_seconds_total", 0) >= seconds)


def test_two_users_on_a_node_get_their_own_figures(site):
    cluster = site.cluster
    site.has_cards(process("cpu=3", 1, sm=9) | {"card": 0, "memory": 4}, process("cpu=5", 2, sm=19) | {"card": 1})
    options = "-w n1 --gres=gpu:1 -c2 --mem=1G"
    alices = cluster.submit("exec load memory=100 cpu=3 read < <(" + UNTIL_TOLD + ")", options)
    eventually(lambda: site.metrics("n1", job_id=alices))
    bobs = cluster.submit("exec load memory=300 cpu=5 read < <(" + UNTIL_TOLD + ")", options, user="bob")
    truths = [(alices, "alice", 3, 100, "GPU-n1-0", 10), (bobs, "bob", 5, 300, "GPU-n1-1", 20)]
    await_cpu(site, alices, 3)
    await_cpu(site, bobs, 5)

    spent = {}
    for job, user, cpu, memory, gpu, busy in truths:
        metrics = site.metrics("n1", job_id=job, user=user, node="n1")
        spent[job] = metrics["jobperf_job_cpu_seconds_total"]
        assert spent[job] == pytest.approx(cpu, abs=0.5)  # the script polls
        assert metrics["jobperf_job_memory_bytes"] == about_memory(memory)
        assert (metrics["jobperf_job_cores"], metrics["jobperf_job_memory_limit_bytes"]) == (2, GIB)
        assert site.metrics("n1", job_id=job, gpu=gpu)["jobperf_job_gpu_utilization_percent"] == busy
        assert len(re.findall(rf'gpu_info{{job_id="{job}"', site.scrape("n1"))) == 1
    assert site.metrics("n1", device="eth0")["jobperf_node_network_receive_bytes_total"] > 0
    assert site.root("cat /run/dcgm-jobs/0 /run/dcgm-jobs/1", host="n1").split() == [alices, bobs]
    checked = execute(["promtool", "check", "metrics"], input=site.scrape("n1"))
    assert (checked.returncode, checked.stderr) == (0, "")
    eventually(lambda: site.rows("gpu_snapshots", bobs))

    for job, user, cpu, memory, gpu, busy in truths:
        site.release(job, user)
        report = site.report(job)
        (node_row,) = eventually(lambda job=job: site.rows("nodes", job))
        for figures in (report, node_row):
            assert (figures["user"], figures["cluster"], figures["ending"]) == (user, "lab", "epilog")
            assert figures["complete"]
            assert spent[job] <= figures["cpu_seconds"] + 1e-3 < cpu + 0.6
            assert figures["memory_peak_bytes"] == about_memory(memory)
        (card,) = report["gpus"]
        (gpu_row,) = site.rows("gpus", job)
        assert card["uuid"] == gpu_row["gpu"] == gpu
        assert card["utilization_percent"]["mean"] == gpu_row["utilization_mean_percent"] == busy
        assert card["memory_bytes"]["maximum"] == gpu_row["memory_max_bytes"] == busy // 10 * GIB
        assert (
            card["energy_joules"] == gpu_row["energy_joules"] == pytest.approx(300 * card["counted_seconds"], abs=150)
        )
        assert card["counted_seconds"] == pytest.approx(node_row["run_seconds"], abs=1.5)
        assert [(one["name"], one["utilization_percent"]["mean"]) for one in card["processes"]] == [("load", busy - 1)]
        assert site.rows("node_snapshots", job)[-1]["user"] == user
    eventually(lambda: "job_id" not in site.scrape("n1"))
    assert site.root("cat /run/dcgm-jobs/0 /run/dcgm-jobs/1", host="n1") == ""

    # Each user reads their own, and jobperf shows it though nobody recorded the job.
    text = cluster.run(f"cat {site.reports_folder}/alice/{alices}/n1-*.txt")
    assert row(text, "SM utilisation") == "10.0 % 10.0 % 10.0 %"
    assert row(text, "Memory utilisation") == "5.0 % 5.0 % 5.0 %"
    assert row(text, "Power") == "300.0 W 300.0 W 300.0 W"
    assert row(text, "SM clock") == "1410 MHz 1410 MHz 1410 MHz"
    assert "Permission denied" in cluster.attempt(f"ls {site.reports_folder}/bob").stderr
    site.await_accounting(bobs)
    used = cluster.report(bobs, user="bob")["used"]
    assert (used["gpu_utilization_mean_percent"], used["gpu_memory_peak_bytes"]) == (20, 2 * GIB)
    assert (used["memory_peak_bytes"], used["memory_source"]) == (about_memory(300), "measured")
    assert "H100" in cluster.run(f"jobperf {bobs}", user="bob")
    (listed,) = json.loads(cluster.run(f"jobperf list --json {bobs}", user="bob"))
    assert listed["used"]["gpu_utilization_mean_percent"] == 20
    assert cluster.report(bobs)["used"]["gpu_utilization_mean_percent"] is None


def test_totals_reach_the_jobs_last_moment_on_every_node_and_across_its_cgroups(site):
    """Between the steps, Slurm removes the job's cgroup from the second node."""
    step = "srun -N1 -n1 -w n2 load"
    job = site.cluster.finish(f"{step} memory=200 cpu=2; sleep 1; {step} memory=50 cpu=2.5; load cpu=1.5", "-N2")
    first, second = site.report(job, "n1"), site.report(job, "n2")
    assert first["cpu_seconds"] == pytest.approx(1.5, abs=0.25)  # with srun itself
    assert second["cpu_seconds"] == about_cpu(4.5)
    assert second["memory_peak_bytes"] == about_memory(200)
    site.await_accounting(job)
    assert [node["cpu_seconds"] for node in site.cluster.report(job)["nodes"]] == [
        first["cpu_seconds"],
        second["cpu_seconds"],
    ]


def test_errors_and_slowdowns_count_from_the_jobs_start(site):
    site.has_cards(xids=[13])
    site.await_samples(1)
    job = site.cluster.start(f"echo ready; {UNTIL_TOLD}", "-w n1 --gres=gpu:1")
    eventually(lambda: "jobperf_job_gpu_xid_errors_total" in site.metrics("n1", job_id=job))
    site.await_samples(2)  # the first reading only marks the counters
    faults = {"ecc_corrected": 12, "ecc_uncorrected": 1, "pcie_replays": 5, "xids": [13, 48, 79]}
    site.has_cards(**faults, fields={"74": 15 * 10**8, "75": 25 * 10**7}, milliwatts=None, sm_megahertz=210)
    eventually(lambda: site.metrics("n1", job_id=job)["jobperf_job_gpu_xid_errors_total"] == 2)
    site.await_samples(1)
    site.release(job)
    report = site.report(job)
    (card,) = report["gpus"]
    assert (card["ecc_corrected_errors"], card["ecc_uncorrected_errors"], card["pcie_replays"]) == (5, 1, 2)
    assert [error["code"] for error in card["xids"]] == [48, 79]
    assert (card["power_slowdown_seconds"], card["thermal_slowdown_seconds"]) == (0.5, 0.25)
    assert card["reliability_slowdown_seconds"] is None
    assert report["absent"]["gpus.0.reliability_slowdown_seconds"] == "this GPU does not report it"
    assert (card["sm_clock_hertz"]["minimum"], card["sm_clock_hertz"]["maximum"]) == (210e6, 1410e6)
    site.await_accounting(job)
    assert "reported XID or double-bit ECC errors" in " ".join(site.cluster.report(job)["notes"])
    site.has_cards()
    site.restart("n1")  # the stand-in's list of errors has shrunk


def test_the_jobs_processes_correct_the_schedulers_gpu_order(site):
    site.has_cards(process("sleep=600", 2, sm=20) | {"card": 1})
    job = site.cluster.start("load ready sleep=600", "-w n1 --gres=gpu:1")
    mapping = "cat /run/dcgm-jobs/0; echo :; cat /run/dcgm-jobs/1 || true"  # the second may not be there yet
    eventually(lambda: site.root(mapping, host="n1").split() == [":", job])
    site.cluster.run(f"scancel {job}")
    assert [card["uuid"] for card in site.report(job)["gpus"]] == ["GPU-n1-1"]


def test_a_peak_between_two_samples_is_never_advised_away(site):
    """After much I/O, the kernel's high-water mark could be page cache."""
    site.configure(interval="1h")
    site.restart("n1")
    try:
        job = site.cluster.finish(
            "dd if=/dev/zero of=/dev/null bs=1M count=1000; load memory=600 sleep=3; sleep 1", "-w n1 --mem=2G"
        )
        assert site.report(job)["memory_peak_upper_bytes"] >= 600 * MIB
        site.await_accounting(job)
        report = site.cluster.report(job)
        assert report["used"]["memory_peak_bytes"] == about_memory(600)
        assert json.loads(site.cluster.run(f"jobperf advise --json {job}"))["suggested"]["memory_bytes"] >= 600 * MIB
    finally:
        site.configure()
        site.restart("n1")


def test_a_lost_gpu_keeps_its_past_and_is_not_counted_as_read(site):
    job = site.cluster.start(f"echo ready; {UNTIL_TOLD}", "-w n1 --gres=gpu:2")
    site.await_samples(2)
    site.has_cards(lost=1)
    site.await_samples(2)
    assert site.metrics("n1", job_id=job, gpu="GPU-n1-1")["jobperf_job_gpu_energy_joules_total"] > 0
    site.restart("n1")
    site.await_samples(3)
    site.release(job)
    kept = site.report(job)
    assert "lost" in kept["gpu_problem"]
    assert [(card["uuid"], card["utilization_percent"]["mean"]) for card in kept["gpus"]] == [
        ("GPU-n1-0", 10),
        ("GPU-n1-1", 20),
    ]
    site.await_accounting(job)
    report = site.cluster.report(job)
    assert report["used"]["gpu_energy_wh"] is None
    assert "On n1, GPU-n1-1 was read for only a part of the run." in report["notes"]
    site.has_cards()
    site.restart("n1")


def test_killing_the_service_loses_no_report(site):
    cluster = site.cluster
    work = f"load memory=200 cpu=2 ready; {UNTIL_TOLD}; load cpu=2 ready; rm go-$SLURM_JOB_ID; {UNTIL_TOLD}"
    survivor = cluster.start(work, "-w n1 --gres=gpu:1")
    ends_unseen = cluster.start(f"echo ready; {UNTIL_TOLD}", "-w n1")
    site.await_samples(7)  # by when it has saved what it has
    site.stop("n1", "KILL")
    cluster.run(f"touch go-{survivor}")
    never_seen = cluster.finish("load cpu=0.2", "-w n1 --gres=gpu:1")
    eventually(lambda: cluster.log(survivor).count("ready") == 2 and cluster.attempt(f"ls go-{survivor}").returncode)
    site.release(ends_unseen)  # two seconds or more after it was last read
    assert cluster.field(never_seen, "JobState") == "COMPLETED"
    assert site.root("sinfo -h -n n1 -o %T") == "mixed"

    site.start("n1")
    await_cpu(site, survivor, 4)
    site.release(survivor)
    report = site.report(survivor)
    assert report["complete"]
    assert 4 <= report["cpu_seconds"] < 4.7
    assert report["memory_peak_bytes"] == about_memory(200)
    (stay,) = eventually(lambda: site.rows("nodes", survivor))
    assert stay["sampled_seconds"] < stay["run_seconds"]
    assert report["gpus"][0]["energy_joules"] == pytest.approx(300 * stay["run_seconds"], abs=450)
    assert not site.report(ends_unseen)["complete"]
    site.await_accounting(ends_unseen)
    assert "jobperfd saw only 00:00:00 to" in cluster.report(ends_unseen)["absent"]["nodes.0.cpu_seconds"]
    unseen = site.report(never_seen)
    assert (unseen["cpu_seconds"], unseen["gpu_count"], unseen["user"]) == (None, 1, "alice")
    eventually(lambda: site.rows("nodes", ends_unseen) and site.rows("nodes", never_seen))
    assert [len(site.rows("nodes", job)) for job in (ends_unseen, never_seen)] == [1, 1]


def test_rows_wait_for_the_database_and_arrive_once(site):
    def delivery(name):
        return site.metrics("n1", destination="database")[f"jobperfd_delivery_{name}"]

    alerts = site.folder / "alerts-n1"
    site.stop_database()
    job = site.cluster.finish("load cpu=0.5 sleep=4", "-w n1 --gres=gpu:2")
    assert site.report(job)["complete"]
    eventually(lambda: delivery("up") == 0 and delivery("waiting") >= 2 and delivery("failures_total") > 0)
    eventually(lambda: alerts.exists() and "failing Delivery to the database fails" in alerts.read_text())

    # What a crash between a commit and its record leaves: the same items again.
    site.stop("n1", "KILL")
    site.root("cp -a /run/jobperfd/for-database /run/again", host="n1")
    site.start("n1")
    eventually(lambda: delivery("up") == 0)
    site.start_database()
    eventually(lambda: delivery("waiting") == 0 and delivery("up") == 1)
    eventually(lambda: "recovered Delivery to the database works again." in alerts.read_text())
    tables = ("nodes", "gpus", "node_snapshots", "gpu_snapshots")
    arrived = [site.rows(table, job) for table in tables]
    assert [len(rows) for rows in arrived[:2]] == [1, 2]
    assert len(arrived[3]) == 2 * len(arrived[2]) > 0
    site.stop("n1")
    site.root("cp -a /run/again/. /run/jobperfd/for-database", host="n1")
    site.start("n1")
    eventually(lambda: delivery("waiting") == 0 and delivery("up") == 1)
    assert [site.rows(table, job) for table in tables] == arrived


def test_the_documented_queries_find_who_left_gpus_idle(site):
    description = json.loads(site.nvml.file.read_text())
    description["n2"]["cards"][0]["utilization"] = 0
    site.nvml.has(**{node: description[node] for node in ("n1", "n2")})
    job = site.cluster.finish("sleep 3", "-w n2 --gres=gpu:2", user="bob")
    eventually(lambda: site.rows("gpus", job))
    queries = re.findall(r"```sql\n(SELECT.*?)```", (ROOT / "docs/site-database.md").read_text(), re.S)
    answers = [site.sql(query) for query in queries]
    assert len(answers) >= 3
    assert [(one["user"], one["jobs"]) for one in answers[0]] == [("bob", 1)]


def test_no_name_hides_a_process(site):
    names = ("jobperf", "slurmstepd", "batch-parent")
    script = "".join(f"cp $(command -v load) {name}; ./{name} memory=100 cpu=1 ready sleep=600 & " for name in names)
    job = site.cluster.start(script + "wait", "-w n1 --mem=1G", ready=len(names))
    site.restart("n1")  # so that it scans the processes now
    eventually(lambda: site.metrics("n1", job_id=job).get("jobperf_job_processes") == len(names) + 1)
    metrics = site.metrics("n1", job_id=job)
    assert metrics["jobperf_job_memory_bytes"] == about_memory(300)
    assert metrics["jobperf_job_cpu_seconds_total"] == pytest.approx(3, abs=0.3)


def test_the_documented_query_finds_memory_that_only_the_cache_filled(site):
    site.sql("DELETE FROM jobperf_nodes")
    job = site.cluster.finish("load write=600 >big; sync big; load memory=50 sleep=2; rm big", "-w n1 --mem=500M")
    (stay,) = eventually(lambda: site.rows("nodes", job))
    query = re.findall(r"```sql\n(SELECT.*?)```", (ROOT / "docs/site-database.md").read_text(), re.S)[-1]
    (answer,) = site.sql(query.replace("POW(2, 30) / 3600", "POW(2, 20)"))
    assert answer["gib_hours"] == pytest.approx(440 * stay["run_seconds"], rel=0.06)


def test_a_step_that_was_missed_leaves_the_report_incomplete(site):
    """The service is stopped for the middle one, as if that had come and gone between two looks."""
    step = "srun -N1 -n1 -w n2 load"
    hold = f"echo ready; {UNTIL_TOLD}; rm go-$SLURM_JOB_ID"
    site.configure(interval="1h")
    site.restart("n2")
    try:
        job = site.cluster.start(f"{step} sleep=1; {hold}; {step} memory=200; {hold}; {step} sleep=1", "-N2")
        site.root("pkill -STOP -x jobperfd", host="n2")
        site.cluster.run(f"touch go-{job}")
        eventually(lambda: site.cluster.log(job).count("ready") == 2)
        eventually(lambda: site.cluster.attempt(rf"pgrep -f '^slurmstepd: \[{job}\.1'", host="n2").returncode)
        site.root("pkill -CONT -x jobperfd", host="n2")
        site.release(job)
        report = site.report(job, "n2")
        assert (report["complete"], report["seen_steps"]) == (False, ["0", "2"])
        eventually(lambda: len(site.rows("nodes", job)) == 2)
        assert [stay["complete"] for stay in site.rows("nodes", job)] == [1, 0]
        site.await_accounting(job)
        assert (site.cluster.report(job)["nodes"][1]["memory_peak_upper_bytes"] or GIB) >= 200 * MIB
    finally:
        site.root("pkill -CONT -x jobperfd", host="n2")
        site.configure()
        site.restart("n2")


def test_reports_where_root_is_squashed(site):
    """Without these capabilities, root has no more right to another's files than on such an NFS export."""
    usual, site.reports_folder = site.reports_folder, site.folder / "squashed"
    site.reports_folder.mkdir()
    os.chown(site.reports_folder, 61999, ADMINISTRATORS)
    site.reports_folder.chmod(0o3773)
    site.configure()
    site.restart("n1", before="setpriv --bounding-set=-chown,-dac_override,-dac_read_search,-fowner,-fsetid")
    try:
        site.cluster.run(f"mkdir -m 777 {site.reports_folder}/bob")  # a squatter
        bobs = site.cluster.finish("true", "-w n1", user="bob")
        job = site.cluster.finish("load cpu=0.5", "-w n1")
        assert site.report(job)["user"] == "alice"
        path = site.report_files(job)[0]

        def can_read(identity):
            return execute(["setpriv", *identity.split(), "cat", path]).returncode == 0

        assert can_read("--reuid=61001 --regid=61001 --clear-groups")
        assert can_read(f"--reuid=61003 --regid=61003 --groups={ADMINISTRATORS}")
        assert not can_read("--reuid=61002 --regid=61001 --clear-groups")
        # The kernel takes the folder's set-group-id bit away, since alice is not of its group.
        site.cluster.run(f"chmod u+w {site.reports_folder}/alice; chmod g= {site.reports_folder}/alice")
        site.await_accounting(job)
        as_staff = f"setpriv --reuid=61002 --regid=61002 --groups={ADMINISTRATORS} jobperf {job} 2>&1"
        assert "alice has closed them to you" in site.root(as_staff)
        later = site.cluster.finish("true", "-w n1")
        (path,) = eventually(lambda: site.report_files(later))
        assert can_read(f"--reuid=61003 --regid=61003 --groups={ADMINISTRATORS}")
        alerts = site.folder / "alerts-n1"
        eventually(lambda: alerts.exists() and "the folder bob belongs to another user" in alerts.read_text())
        (site.reports_folder / "bob").rmdir()
        assert site.report(bobs)["user"] == "bob"
    finally:
        site.reports_folder = usual
        site.configure()
        site.restart("n1")


def test_it_listens_on_loopback_unless_told_otherwise(site):
    assert "jobperfd_jobs" in site.scrape("login", address="n2")
    site.restart("n2", flags="")
    assert site.scrape("login", address="n2") == ""
    second = site.cluster.attempt("jobperfd --listen 127.0.0.1:9999", user="root", host="n2")
    assert (second.returncode, second.stderr) == (1, "jobperfd: Another jobperfd uses /run/jobperfd; stop it first.\n")


def test_a_missed_epilog_and_a_requeue(site):
    site.set_slurm(Epilog=None)
    site.configure(service='forget_after = "3s"')
    for node in ("n1", "n2"):
        site.restart(node)
    job = site.cluster.finish("srun load memory=100 cpu=1.5", "-N2 --gres=gpu:1")
    for node in ("n1", "n2"):
        report = site.report(job, node)
        # On the second node, nothing shows that its step was the job's last.
        assert (report["ending"], report["complete"], report["may_lack_steps"]) == ("gone", node == "n1", node == "n2")
        assert report["cpu_seconds"] == pytest.approx(1.5, abs=0.2)
        eventually(lambda node=node: "job_id" not in site.scrape(node))  # the report may be out before that
        assert site.root("cat /run/dcgm-jobs/0", host=node) == ""
    eventually(lambda: len(site.rows("nodes", job)) == len(site.rows("gpus", job)) == 2)

    job = site.cluster.start(
        "load memory=$((SLURM_RESTART_COUNT ? 50 : 150)) ready sleep=$((SLURM_RESTART_COUNT ? 2 : 600))",
        "-w n1 --requeue",
    )
    eventually(lambda: site.metrics("n1", job_id=job).get("jobperf_job_memory_bytes", 0) >= 150 * MIB)
    site.root(f"scontrol requeue {job}; scontrol update job={job} StartTime=now || true")
    site.cluster.await_end(job)
    eventually(lambda: len(site.report_files(job)) == len(site.rows("nodes", job)) == 2)
    site.await_accounting(job)
    report = site.cluster.report(job)
    peaks = [one["nodes"][0]["memory_peak_bytes"] for one in (*report["earlier_attempts"], report)]
    assert peaks == [about_memory(150), about_memory(50)]


def test_a_job_that_has_left_is_not_charged_for_what_its_card_does_next(site):
    site.set_slurm(Prolog=None, Epilog=None)
    site.configure()
    site.restart("n1")
    job = site.cluster.run("srun -w n1 --gres=gpu:1 sh -c 'echo $SLURM_JOB_ID; sleep 3'")
    eventually(lambda: not site.metrics("n1", job_id=job))
    eventually(lambda: site.metrics("n1", destination="database")["jobperfd_delivery_waiting"] == 0)
    snapshots = site.rows("gpu_snapshots", job)
    site.has_cards(milliwatts=900_000)
    site.await_samples(2)
    site.restart("n1")
    site.await_samples(3)
    site.cluster.run("setsid -f srun -w n1 --gres=gpu:1 sleep 600 </dev/null &>/dev/null", user="bob")
    (card,) = site.report(job)["gpus"]
    assert card["power_watts"]["maximum"] == 300
    assert card["energy_joules"] < 300 * 5
    assert len(site.rows("gpu_snapshots", job)) <= len(snapshots) + 1


def test_without_hooks_it_finds_jobs_by_their_processes(site):
    site.set_slurm(Prolog=None, Epilog=None, PrologFlags="contain")
    job = site.cluster.finish("sleep 1.5; load memory=100 cpu=1.5", "-N2 -c2 --gres=gpu:2 --mem=500", user="bob")
    report = site.report(job)
    assert (report["user"], report["cores"], report["memory_limit_bytes"]) == ("bob", 2, 500 * MIB)
    assert report["cpu_seconds"] == pytest.approx(1.5, abs=0.15)
    assert [card["utilization_percent"]["mean"] for card in report["gpus"]] == [10, 20]
    idle = eventually(lambda: [one for one in site.rows("nodes", job) if one["node"] == "n2"])
    assert idle[0]["cpu_seconds"] < 0.1
    assert site.report(job, "n2")["user"] == "bob"
