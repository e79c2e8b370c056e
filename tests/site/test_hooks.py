"""The hooks and the service's own files, without a scheduler. It takes root, as they do."""

import fcntl
import json
import os
import shutil
import subprocess
import urllib.request
from contextlib import contextmanager

import pytest

from support.product import ROOT, eventually, execute
from support.site import JOBPERFD, parse_metrics

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="it needs root")


class Node:
    def __init__(self, folder):
        self.folder = folder
        self.state = folder / "state"
        self.environment = {"JOBPERF_CONFIG": str(folder / "config.toml")}
        self.configure()

    def configure(self, more=""):
        (self.folder / "config.toml").write_text(
            f'reports.folder = "{self.folder}/reports"\n[service]\nstate_folder = "{self.state}"\ninterval = "1s"\n'
            f'node = "n1"\ndcgm_mapping_folder = "{self.folder}/dcgm"\n{more}\n'
        )

    def hook(self, name, job, then=lambda: None, **variables):
        """On a slow disk a hook leaves its work to a child. This waits for that too, by a pipe that it inherits."""
        environment = self.environment | {"SLURM_JOB_ID": job, "SLURM_JOB_UID": "0"} | variables
        reader, writer = os.pipe()
        result = execute([JOBPERFD, name], env=environment, pass_fds=[writer])
        os.close(writer)
        then()
        os.read(reader, 1)
        os.close(reader)
        assert (result.returncode, result.stdout) == (0, "")
        return result.stderr

    def mapping(self):
        return {path.name: path.read_text() for path in (self.folder / "dcgm").iterdir()}

    def reports(self):
        return {path.parent.name: json.loads(path.read_text()) for path in self.folder.glob("reports/*/*/*.json")}

    @contextmanager
    def service(self):
        """In a PID namespace of its own, where it sees no real cluster's jobs."""
        command = ["unshare", "--pid", "--mount-proc", "--kill-child", JOBPERFD, "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, env=self.environment, stderr=subprocess.PIPE, text=True) as running:
            try:
                line = next(line for line in running.stderr if "Serving" in line)
                self.url = f"http://127.0.0.1:{line.split()[-1].rstrip('.')}/metrics"
                yield
            finally:
                running.kill()
            running.stderr.read()

    def metric(self, name):
        try:
            text = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.url).read().decode()
        except urllib.error.HTTPError:
            return None
        return sum(value for (own, _), value in parse_metrics(text).items() if own == name)


@pytest.fixture
def node(tmp_path):
    tmp_path.chmod(0o755)
    return Node(tmp_path)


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
