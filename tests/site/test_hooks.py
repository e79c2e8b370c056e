"""The hooks and the service's own files, without a scheduler. It takes root, as they do."""

import fcntl
import os
import shutil
from pathlib import Path

import pytest

from support.product import ROOT, eventually, execute
from support.site import JOBPERFD, UNIT

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="it needs root")


def test_hooks_keep_the_mapping_folder_without_the_service(node):
    assert node.hook("prolog", "7", SLURM_JOB_GPUS="0,2") == ""
    node.hook("prolog", "7", SLURM_JOB_GPUS="0,2")
    node.hook("prolog", "8", SLURM_JOB_GPUS="2")
    (node.state / "gpus").write_text("MIG-abc 3.7\n")
    node.hook("prolog", "9", SLURM_JOB_GPUS="5", CUDA_VISIBLE_DEVICES="MIG-abc")
    assert node.mapping() == {"0": "7\n", "2": "7\n8\n", "3.7": "9\n"}
    node.hook("epilog", "7")
    assert node.mapping() == {"0": "", "2": "8\n", "3.7": "9\n"}


def test_a_hook_never_fails(node):
    assert "Neither SLURM_JOB_ID nor PBS_JOBID" in node.hook("prolog", "../7")
    node.configure("interval = 5")
    assert "config.toml, line" in node.hook("epilog", "7")
    node.configure()
    node.state.mkdir(mode=0o777)
    node.state.chmod(0o777)
    assert "Others than root can write" in node.hook("prolog", "7")
    assert execute([ROOT / "deploy/slurm/prolog"], env={}).returncode == 0


def test_a_hook_does_not_wait_for_what_hangs(node):
    (node.folder / "dcgm").mkdir()
    lock = os.open(node.folder / "dcgm", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    assert "takes too long" in node.hook("prolog", "7", then=lambda: os.close(lock), SLURM_JOB_GPUS="0")
    eventually(lambda: list((node.state / "events").glob("0*")))


def test_only_root_can_send_events(node):
    node.hook("prolog", "7")
    with open(shutil.copy(JOBPERFD, node.folder), "rb") as program:
        os.fchmod(program.fileno(), 0o755)
        as_user = {"user": 61001, "pass_fds": [program.fileno()], "env": node.environment | {"SLURM_JOB_ID": "8"}}
        result = execute([f"/proc/self/fd/{program.fileno()}", "epilog"], **as_user)
    assert (result.returncode, result.stderr) == (0, "jobperfd: Only root can tell of a job's start or end.\n")
    assert len(list((node.state / "events").iterdir())) == 1
    assert (node.state / "events").stat().st_mode & 0o777 == 0o700


def test_what_waits_is_bounded_and_the_loss_is_told(node):
    node.configure(f"queue_limit = '64K'\nalert_command = 'echo $JOBPERF_ALERT_STATE >>{node.folder}/alerts'")
    for job in map(str, range(100, 120)):
        node.hook("prolog", job)
        node.hook("epilog", job)
    with node.service():
        eventually(lambda: node.metric("jobperfd_delivery_dropped_total") == 4)
        assert node.metric("jobperfd_delivery_waiting_bytes") == 65536
        alerts = node.folder / "alerts"
        eventually(lambda: alerts.exists() and sorted(alerts.read_text().split()) == ["dropping", "failing"])
        (node.folder / "reports").mkdir()
        eventually(lambda: node.metric("jobperfd_delivery_waiting") == 0)
    assert sorted(node.reports()) == [str(job) for job in range(104, 120)]


def test_a_disk_that_cannot_be_written_is_told(node):
    node.configure(f"alert_command = 'echo $JOBPERF_ALERT_STATE $JOBPERF_ALERT_DESTINATION >>{node.folder}/alerts'")
    (node.folder / "reports").mkdir()
    node.hook("prolog", "7")
    obstacle = node.state / ".jobs.tmp"
    obstacle.mkdir()
    with node.service():
        alerts = node.folder / "alerts"
        eventually(lambda: alerts.exists() and alerts.read_text() == "failing disk\n")
        obstacle.rmdir()
        eventually(lambda: alerts.read_text().endswith("recovered disk\n"))


def test_a_reboot_ends_the_jobs_and_a_damaged_line_costs_only_its_own(node):
    (node.folder / "reports").mkdir()
    for job in ("7", "8"):
        node.hook("prolog", job)
    with node.service():
        eventually(lambda: node.metric("jobperfd_jobs") == 2)
    _, first, second = (node.state / "jobs").read_text().splitlines()
    (node.state / "jobs").write_text(f"jobperfd jobs 1 another-boot\n{first}\n{second[:200]}\n")
    with node.service():
        assert {job: report["ending"] for job, report in eventually(node.reports).items()} == {"7": "reboot"}
    assert (node.state / "jobs.damaged").exists()


@pytest.mark.parametrize(
    ("words", "setting", "status", "said"),
    [
        (["--listen", "9477"], "", 2, "--listen takes a numeric address and a port"),
        (["start"], "", 2, "'start' is not understood"),
        ([], "forget_after = 'soon'", 1, 'line 7: service.forget_after must be a time such as "10s"'),
        ([], "[database]\npassword = 'x'", 1, "every user reads this file"),
    ],
)
def test_it_refuses_to_start_with_a_clear_error(node, words, setting, status, said):
    node.configure(setting)
    result = execute([JOBPERFD, *words], env=node.environment)
    assert result.returncode == status
    assert said in result.stderr


@pytest.mark.parametrize("mistake", ["[advice]\nmemory_margin = 0.5", "[notify]\nperiod = 7", "queue_limit = 'much'"])
def test_a_wrong_setting_stops_only_what_needs_it(node, mistake):
    (node.folder / "reports").mkdir()
    node.configure(mistake)
    assert "config.toml, line" in node.hook("prolog", "7")
    node.hook("epilog", "7")
    assert "failed" in node.attempt("check").stdout.splitlines()[0]
    if mistake.startswith("queue_limit"):
        node.configure()
    with node.service():
        assert list(eventually(node.reports)) == ["7"]


@pytest.mark.parametrize("fault", ["link", "folder", "empty", "damaged"])
def test_a_queued_report_that_cannot_be_read_is_kept_and_told(node, fault):
    """A link into nothing cannot be opened, and a folder cannot be read."""
    node.run_job("7")
    with node.service():
        (queued,) = eventually(lambda: list((node.state / "for-reports").glob("job-*")))
    intact = queued.rename(node.folder / "intact")
    faults = {
        "link": lambda: queued.symlink_to("/nonexistent"),
        "folder": queued.mkdir,
        "empty": queued.touch,
        "damaged": lambda: queued.write_text(intact.read_text()[:300]),
    }
    faults[fault]()
    (node.folder / "reports").mkdir()
    node.run_job("8")
    with node.service():
        assert list(eventually(node.reports)) == ["8"]
        eventually(lambda: node.metric("jobperfd_unreadable_files") == 1)
        assert node.metric("jobperfd_delivery_up", destination="reports") == 0
        queued.rmdir() if fault == "folder" else None
        intact.replace(queued)
        eventually(lambda: "7" in node.reports() and node.metric("jobperfd_unreadable_files") == 0)
    assert str(queued) in node.log


def test_a_checkpoint_or_event_that_cannot_be_read_is_set_aside(node):
    (node.folder / "reports").mkdir()
    node.run_job("7")
    (node.state / "jobs").mkdir()
    (node.state / "jobs.damaged").write_text("an earlier one")
    (node.state / "events/00-first").write_text("{")
    with node.service():
        eventually(lambda: node.reports() and node.metric("jobperfd_unreadable_files") == 3)
    assert sorted(path.name for path in node.state.glob("*.damaged")) == [
        "events-00-first.damaged",
        "jobs.2.damaged",
        "jobs.damaged",
    ]
    assert "jobs is kept as" in node.log
    assert "00-first is kept as" in node.log


def test_one_users_trouble_is_no_outage_and_hides_none(node):
    """A folder that its owner has closed is refused as a full quota is, which the kernel here cannot have."""
    alerts = node.folder / "alerts"
    node.configure(f"alert_command = 'echo $JOBPERF_ALERT_STATE >>{alerts}'")
    closed = node.folder / "reports/alice"
    closed.mkdir(mode=0, parents=True)
    os.chown(closed, 61001, 61001)
    node.run_job("7", SLURM_JOB_UID="61001", SLURM_JOB_USER="alice")
    node.run_job("8")
    with node.service():
        eventually(lambda: node.metric("jobperfd_delivery_refused") == 1 and list(node.reports()) == ["8"])
        assert node.metric("jobperfd_delivery_up", destination="reports") == 1
        assert not alerts.exists()
        away = (node.folder / "reports").rename(node.folder / "away")
        eventually(lambda: alerts.exists() and alerts.read_text() == "failing\n")
        (away / "alice").chmod(0o700)
        away.rename(node.folder / "reports")
        eventually(lambda: "7" in node.reports() and node.metric("jobperfd_delivery_refused") == 0)
    assert "job 7 of alice" in node.log


def test_a_user_who_locks_the_mapping_folder_stops_nothing(node):
    (node.folder / "reports").mkdir()
    node.run_job("7", SLURM_JOB_GPUS="0")
    lock = os.open(node.folder / "dcgm", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    with node.service():
        eventually(lambda: node.reports() and node.metric("jobperfd_jobs") == 0)
    os.close(lock)


def test_what_answers_http_has_no_rights_and_no_files(node):
    def only_child(pid):
        (child,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return child

    with node.service():
        eventually(lambda: node.metric("jobperfd_last_sample_time_seconds"))
        service = only_child(node.pid)
        server = Path("/proc", only_child(service))
        status = dict(line.split(":", 1) for line in (server / "status").read_text().splitlines())
        assert set(status["Uid"].split() + status["Gid"].split()) == {"65534"}
        assert (status["Groups"].strip(), int(status["CapPrm"], 16), status["NoNewPrivs"].strip()) == ("", 0, "1")
        assert (server / "root").samefile(node.state)
        assert not [link for link in (server / "fd").iterdir() if int(link.name) > 2 and link.readlink().is_absolute()]
        assert not [link for link in Path(f"/proc/{service}/fd").iterdir() if link.is_socket()]


def test_systemd_rates_the_unit_as_safe():
    result = execute(["systemd-analyze", "security", "--offline=true", "--threshold=40", UNIT])
    assert result.returncode == 0, result.stdout
