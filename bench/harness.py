"""What the benchmarks share."""

import resource
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build/release"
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


class Verdicts:
    def __init__(self) -> None:
        self.all_hold = True
        print(f"{'':<52}{'measured':>10}{'target':>10}{'ratio':>8}")

    def add(self, label: str, measured: float, target: float) -> None:
        self.all_hold = self.all_hold and measured <= target
        remark = "" if measured <= target else "  MISSED"
        print(f"{label:<52}{measured:>10.3g}{target:>10.3g}{measured / target:>8.2f}{remark}")
