"""The Slurm clusters that the gauntlet runs on: the lab, and the guest that has only cgroup v2."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gauntlet_meter import own_cgroup
from harness import ROOT, Process
from lab import Lab

PACE_PERIOD_MICROSECONDS = 500_000

# A JVM finds its limit only if there is a cpu controller, and if the machine's own mounts do not lie under the node's.
REMOUNT_CGROUPS = """set -e
while mountpoint -q /sys/fs/cgroup; do umount --lazy /sys/fs/cgroup; done
mount -t tmpfs -o mode=755 cgroup /sys/fs/cgroup
for controller in cpu cpuacct cpuset memory freezer devices; do
  mount --mkdir -t cgroup -o $controller cgroup /sys/fs/cgroup/$controller
done"""


class Cluster:
    """The lab, with nodes that take all jobs at once."""

    name = "lab"
    generous_mib = 4096
    script = ROOT / "tests/cluster/lab"

    def __init__(self, binaries: Path) -> None:
        self.binaries = binaries
        self.lab = Lab("stock", script=self.script)
        self.folder = self.lab.folder
        self.run = self.lab.run

    @contextmanager
    def running(self, with_service: bool) -> Iterator[None]:
        self.lab.control("check")
        try:
            self.lab.control("up")
            self.install()
            self.configure(with_service)
            if with_service:
                self.start_service()
            yield
        finally:
            self.lab.control("down")

    def install(self) -> None:
        (self.folder / "bin").mkdir()
        for program in ("jobperf", "jobperfd"):
            shutil.copy(self.binaries / program, self.folder / "bin")

    def configure(self, with_service: bool) -> None:
        etc = self.folder / "etc"
        settings = (etc / "slurm.conf").read_text().replace("CPUs=8 RealMemory=8000", "CPUs=128 RealMemory=256000")
        settings += "TmpFS=/run\n"  # The nodes share /tmp, in which their PMIx servers would collide.
        if with_service:
            for hook in ("prolog", "epilog"):
                shipped = Path(shutil.copy(ROOT / "deploy/slurm" / hook, etc))
                shipped.write_text(shipped.read_text().replace("/usr/sbin/", f"{self.folder}/bin/"))
                settings += f"{hook}={shipped}\n"
            settings += "PrologFlags=contain\n"
        (etc / "slurm.conf").write_text(settings)
        for node in ("n1", "n2"):
            self.run(REMOUNT_CGROUPS, "root", node)
        for daemon, host in (("slurmctld", "login"), ("slurmd", "n1"), ("slurmd", "n2")):
            stop = f"p=$(pgrep -o -x {daemon}); kill $p; while kill -0 $p 2>/dev/null; do sleep 0.1; done"
            self.run(f"{stop}; {daemon} {'-c' * (daemon == 'slurmctld')}", "root", host)

    def start_service(self) -> None:
        (self.folder / "reports").mkdir()
        (self.folder / "etc/jobperf").mkdir()
        (self.folder / "etc/jobperf/config.toml").write_text(
            f'reports.folder = "{self.folder}/reports"\nservice.state_folder = "/run/jobperfd"\n'
        )
        for node in ("n1", "n2"):
            self.run(f"setsid -f jobperfd </dev/null >{self.folder}/log/jobperfd-{node} 2>&1", "root", node)

    def cgroups_of(self, job: str, controller: str) -> list[Path]:
        """The job's cgroups at present, as this machine sees them."""
        return list(own_cgroup(controller).glob(f"{self.folder.name}-n?/slurm*/uid_*/job_{job}"))

    def emulator_seconds(self) -> float:
        return 0

    @contextmanager
    def slowed_to(self, cores: float, name: str) -> Iterator[str]:
        """A cgroup for a job to join, by its path on the nodes."""
        folder = own_cgroup("cpu") / f"{self.folder.name}-{name}"
        folder.mkdir()
        try:
            (folder / "cpu.cfs_period_us").write_text(str(PACE_PERIOD_MICROSECONDS))
            (folder / "cpu.cfs_quota_us").write_text(str(max(1000, int(cores * PACE_PERIOD_MICROSECONDS))))
            shutil.chown(folder / "cgroup.procs", (self.folder / "home/alice").stat().st_uid)
            yield f"/sys/fs/cgroup/cpu/{folder.name}"
        finally:
            (folder / "cpu.cfs_quota_us").write_text("-1")
            subprocess.run(
                ["timeout", "60", "sh", "-c", f"until rmdir {folder}; do sleep 1; done"], capture_output=True
            )


class Guest(Cluster):
    """It has no accounting, and its cgroups cannot be seen from here."""

    name = "guest"
    generous_mib = 2560
    script = ROOT / "tests/cluster/v2-guest"

    def configure(self, with_service: bool) -> None:
        pass  # Its Slurm has PrologFlags=contain already, and jobperfd does without hooks.

    def start_service(self) -> None:
        settings = 'reports.folder = "/run/reports"\nservice = {state_folder = "/run/jobperfd", node = "n1"}'
        self.run(f"mkdir -p /run/reports /etc/jobperf; echo '{settings}' >/etc/jobperf/config.toml", "root")
        self.run(f"setsid -f jobperfd </dev/null >{self.folder}/log/jobperfd 2>&1", "root")
        self.run(f"until grep -q Serving {self.folder}/log/jobperfd; do sleep 1; done", "root")

    def install(self) -> None:
        """Through a folder that the guest does not cache."""
        for program in ("jobperf", "jobperfd"):
            shutil.copy(self.binaries / program, self.folder / "log")
        self.run(f"install -D -t {self.folder}/bin {self.folder}/log/jobperf{{,d}}", "root")

    def cgroups_of(self, job: str, controller: str) -> list[Path]:
        return []

    def emulator_seconds(self) -> float:
        """QEMU's CPU time stands for the job's, since the guest's clocks run on while QEMU waits for a core."""
        return Process(int((self.folder / "pid").read_text())).cpu_seconds()
