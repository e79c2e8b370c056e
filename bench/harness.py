"""What the benchmarks share."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build/release"
PEERS = ROOT / "build/peers/bin"
MIB = 2**20
SAMPLES_A_DAY = 8640


@dataclass
class Cost:
    cpu_seconds: float
    memory_mib: float
    output: str


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost_of(*command: object) -> Cost:
    """Without a scheduler in PATH. GNU time starts it, since a child of Python inherits Python's memory peak."""
    before = children_cpu_seconds()
    result = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *map(str, command)], env={"PATH": "/nonexistent"}, capture_output=True, text=True
    )
    if result.returncode != 0:
        sys.exit(result.stderr)
    return Cost(children_cpu_seconds() - before, int(result.stderr.split()[-1]) / 1024, result.stdout)


@dataclass(frozen=True)
class Process:
    """One that is running, seen from outside."""

    pid: int

    def cpu_seconds(self) -> float:
        """To the nanosecond, without its children."""
        return time.clock_gettime((~self.pid << 3) | 2)  # as clock_getcpuclockid(3) makes it

    def first_thread_cpu_seconds(self) -> float:
        return int(Path(f"/proc/{self.pid}/schedstat").read_text().split()[0]) / 1e9

    def peak_mib(self) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def find_process(program: Path, *words: str) -> Process:
    """Waits for the one that runs that file, with those words among its arguments."""
    wanted = {word.encode() for word in words}
    for _ in range(300):
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                if (folder / "exe").samefile(program) and wanted <= set((folder / "cmdline").read_bytes().split(b"\0")):
                    return Process(int(folder.name))
            except OSError:
                continue
        time.sleep(0.2)
    sys.exit(f"{program} {' '.join(words)} has not started")


def run_benchmark(main: Callable[[], int]) -> None:
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        sys.exit(error.stderr or str(error))


class Verdicts:
    def __init__(self) -> None:
        self.all_hold = True
        print(f"{'':<52}{'measured':>10}{'target':>10}{'ratio':>8}")

    def add(self, label: str, measured: float, target: float) -> None:
        self.all_hold = self.all_hold and measured <= target
        remark = "" if measured <= target else "  MISSED"
        print(f"{label:<52}{measured:>10.3g}{target:>10.3g}{measured / target:>8.2f}{remark}")

    def require(self, label: str, holds: bool) -> None:
        self.all_hold = self.all_hold and holds
        print(f"{label:<52}{'yes' if holds else 'NO':>10}")
