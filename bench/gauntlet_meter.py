"""How long a program takes, in a way that other work on the machine hardly changes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LOOK_SECONDS = 0.1
MOST_THREADS = 48
TOLERATED_SLOWDOWN = 1.5


def own_cgroup(controller: str) -> Path:
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            return Path(f"/sys/fs/cgroup/{controller}{path}")
    raise SystemExit(f"the gauntlet needs cgroup v1's {controller} controller")


@contextmanager
def child_cgroup(controller: str, name: str) -> Iterator[Path]:
    folder = own_cgroup(controller) / name
    folder.mkdir()
    try:
        yield folder
    finally:
        while (folder / "tasks").read_text():
            time.sleep(LOOK_SECONDS)
        folder.rmdir()


def thread_states(cgroup: Path) -> set[str]:
    threads = [thread for tasks in cgroup.rglob("tasks") for thread in tasks.read_text().split()]
    states = set()
    for thread in threads[:MOST_THREADS]:
        with suppress(OSError):
            states.add(Path(f"/proc/{thread}/task/{thread}/stat").read_text().rpartition(") ")[2][:1])
    return states


def has_oom_kill(cgroups: list[Path]) -> bool:
    """In those memory cgroups or below. A pool that has lost a worker would wait for ever."""
    with suppress(OSError):
        files = [file for cgroup in cgroups for file in cgroup.rglob("memory.oom_control")]
        return any("oom_kill 0" not in file.read_text() for file in files)
    return False


class Meter:
    """Adds CPU time to the time in which a thread waits for the disk or for memory, and none can run."""

    def __init__(self, look_seconds: float = LOOK_SECONDS) -> None:
        self.look_seconds = look_seconds
        self.cpu_by_cgroup: dict[Path, float] = {}
        self.blocked_seconds = 0.0

    def watch(self, cgroups: list[Path]) -> None:
        """For one interval. The cgroups are cpuacct's, and may go at any time."""
        time.sleep(self.look_seconds)
        states: set[str] = set()
        for cgroup in cgroups:
            with suppress(OSError):
                self.cpu_by_cgroup[cgroup] = int((cgroup / "cpuacct.usage").read_text()) / 1e9
                states |= thread_states(cgroup)
        if "D" in states and "R" not in states:
            self.blocked_seconds += self.look_seconds

    @property
    def cpu_seconds(self) -> float:
        return sum(self.cpu_by_cgroup.values())

    @property
    def seconds(self) -> float:
        return self.cpu_seconds + self.blocked_seconds
