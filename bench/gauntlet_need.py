"""Finds the least memory that a program needs a node, by bisecting the limit of a cgroup. jobperf has no part in it."""

import json
import math
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from gauntlet_meter import LOOK_SECONDS, TOLERATED_SLOWDOWN, Meter, child_cgroup, has_oom_kill
from gauntlet_programs import Program
from harness import MIB, ROOT

FOLDER = ROOT / "build/gauntlet/needs"
GENEROUS_MIB = 4096
RESOLUTION_MIB = 16


@dataclass
class Need:
    fingerprint: str
    mib: int
    cpu_seconds: float
    trials: list[str]


@dataclass
class Trial:
    result: str | None  # None if it failed or was stopped.
    errors: str
    meter: Meter
    held_mib: float
    reached_limit: bool


def held_mib(cgroup: Path) -> float:
    stat = dict(line.split() for line in (cgroup / "memory.stat").read_text().splitlines())
    kernel = int((cgroup / "memory.kmem.usage_in_bytes").read_text())
    return (int(stat["rss"]) + max(int(stat["shmem"]), int(stat["mapped_file"])) + kernel) / MIB


def kill_all(cgroup: Path) -> None:
    while processes := (cgroup / "cgroup.procs").read_text().split():
        for process in processes:
            with suppress(ProcessLookupError):
                os.kill(int(process), signal.SIGKILL)
        time.sleep(LOOK_SECONDS)


def run_trial(program: Program, limit_mib: int, patience_seconds: float = math.inf) -> Trial:
    """A cgroup for each rank stands for its node."""
    name = f"jobperf-gauntlet-{os.getpid()}-{program.name}"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        stack.callback(Path("/dev/shm", name).unlink, missing_ok=True)
        nodes = [stack.enter_context(child_cgroup("memory", f"{name}-{rank}")) for rank in range(program.nodes)]
        processor = stack.enter_context(child_cgroup("cpuacct", name))
        stack.callback(kill_all, processor)
        for node in nodes:
            (node / "memory.limit_in_bytes").write_text(f"{limit_mib}M")
            (node / "memory.swappiness").write_text("0")
        (folder / "step").write_text(program.step(name))
        subprocess.run(program.eviction(), shell=True, check=True)

        environment = {
            "PATH": "/usr/bin:/bin",
            "GAUNTLET_CGROUPS": f"{processor} {nodes[0].with_name(name + '-RANK')}",
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_btl_tcp_if_include": "lo",
            "OMPI_MCA_oob_tcp_if_include": "lo",
        }
        launcher = f"mpirun -n {program.nodes} --oversubscribe --bind-to none" if program.nodes > 1 else ""
        command = f"exec {launcher} bash step </dev/null >result 2>errors"
        process = subprocess.Popen(command, shell=True, cwd=folder, env=environment)
        meter, held = Meter(), 0.0
        while process.poll() is None:
            meter.watch([processor])
            held = max(held, *map(held_mib, nodes))
            if meter.seconds > patience_seconds or has_oom_kill(nodes):
                kill_all(processor)
        result = (folder / "result").read_text() if process.returncode == 0 else None
        highest = max(int((node / "memory.max_usage_in_bytes").read_text()) for node in nodes) / MIB
        errors = (folder / "errors").read_text()
    return Trial(result, errors, meter, held, highest > limit_mib - 4)


def least_enough(is_enough: Callable[[int], bool], guess: int) -> int:
    """Walks away from the guess in growing steps until the answer changes, and then halves what lies between."""
    too_little, enough = 0, GENEROUS_MIB
    limit, step = guess, max(RESOLUTION_MIB, guess // 21)
    while enough - too_little > max(RESOLUTION_MIB, enough // 20):
        too_little, enough = (too_little, limit) if is_enough(limit) else (limit, enough)
        middle = (too_little + enough) // 2
        limit = max(middle, limit - step) if limit == enough else min(middle, limit + step)
        step *= 3
    return enough


def bisect(program: Program) -> Need:
    generous = run_trial(program, GENEROUS_MIB)
    if not generous.result:
        raise SystemExit(f"{program.name} fails with {GENEROUS_MIB} MiB:\n{generous.errors}")
    usual = generous.meter
    trials = [f"{GENEROUS_MIB} MiB: {usual.seconds:.1f} s"]

    def is_enough(limit_mib: int) -> bool:
        nonlocal usual
        for _ in range(2):  # Slowness may be chance, so it has to show twice.
            tolerated = TOLERATED_SLOWDOWN * usual.seconds
            trial = run_trial(program, limit_mib, 1.3 * tolerated)
            is_same, seconds = trial.result == generous.result, trial.meter.seconds
            trials.append(f"{limit_mib} MiB: {seconds:.1f} s{'' if is_same else ', no result or another'}")
            if is_same and seconds < usual.seconds:
                usual = trial.meter
            if is_same and (seconds <= tolerated or not trial.reached_limit):
                return True
            if seconds <= tolerated:
                return False
        return False

    mib = least_enough(is_enough, max(RESOLUTION_MIB, math.ceil(1.02 * generous.held_mib) + 4))
    return Need(program.fingerprint, mib, usual.cpu_seconds, trials)


def find_need(program: Program) -> Need:
    """From an earlier search, if the program is still the same."""
    program.make_inputs()
    file = FOLDER / f"{program.name}.json"
    if file.exists() and (known := Need(**json.loads(file.read_text()))).fingerprint == program.fingerprint:
        return known
    need = bisect(program)
    FOLDER.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(asdict(need), indent=1))
    print(f"{program.name} needs {need.mib} MiB, and {need.cpu_seconds:.1f} CPU-seconds")
    return need
