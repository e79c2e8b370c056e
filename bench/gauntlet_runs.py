"""Runs a program with a generous request, lets jobperf rewrite the script, and runs that."""

import json
import math
import re
import shlex
import time
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gauntlet_cluster import Cluster, Guest
from gauntlet_meter import TOLERATED_SLOWDOWN, Meter, has_oom_kill
from gauntlet_need import Need
from gauntlet_programs import Program
from harness import MIB

WAYS = ("recorded", "jobperfd", "accounting")
ENDED = {"COMPLETED", "FAILED", "OUT_OF_MEMORY", "TIMEOUT", "CANCELLED", "NODE_FAIL"}
SAMPLED_SECONDS = 22  # Two samples, at 10 s.
POLLED_SECONDS = 160  # Five of Slurm's polls.
HOPELESS_SLOWDOWN = 8
LEAST_CREDIBLE_SLOWDOWN = 0.75
MOST_PAIRS = 3

SCRIPT = """#!/bin/bash
#SBATCH --job-name={name}
#SBATCH --nodes={nodes}
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task={cores}
#SBATCH --mem={mib}M
#SBATCH --time=2:00:00
{monitor}
sleep 3
(cd scratch && exec {launcher} bash ../step >../result) || exit
sleep $((SECONDS < LEAST_SECONDS ? LEAST_SECONDS - SECONDS : 1))
"""


@dataclass
class Run:
    job: str
    state: str
    memory_mib: float  # A node, as Slurm granted it.
    result: str
    seconds: float
    log: str


@dataclass
class Rerun:
    request_mib: float
    outcome: str  # "same", "differs", "crawls", or Slurm's state.
    slowdown: float
    runs: list[Run]

    @property
    def has_died(self) -> bool:
        return self.outcome != "same"

    @property
    def is_unharmed(self) -> bool:
        return not self.has_died and self.slowdown <= TOLERATED_SLOWDOWN


@dataclass
class Case:
    program: Program
    way: str
    need_mib: int
    first: Run
    advised: Rerun
    by_seff: Rerun | None
    warnings: str
    report: dict[str, Any] = field(repr=False)
    advice: dict[str, Any] = field(repr=False)

    @property
    def basis(self) -> str:
        return str((self.advice["suggested"] or {}).get("memory_basis"))


def mib_of(size: str) -> float:
    """As Slurm prints it."""
    number = size.rstrip("KMGT")
    return float(number or 0) * 1024.0 ** " KMGT".index(size[len(number) :] or " ") / MIB


class Experiment:
    def __init__(self, cluster: Cluster, program: Program, need: Need, way: str) -> None:
        self.cluster, self.program, self.need, self.way = cluster, program, need, way
        self.shared_name = f"{cluster.folder.name}-{program.name}"
        self.generous_seconds: list[float] = []

    def shell(self, command: str) -> str:
        return self.cluster.run(f"mkdir -p {self.program.name} && cd {self.program.name} && {{ {command}\n}}")

    def write_scripts(self) -> None:
        script = SCRIPT.format(
            name=self.program.name,
            nodes=self.program.nodes,
            cores=self.program.cores,
            mib=self.cluster.generous_mib,
            monitor="jobperf -record -w -rate 10s &" if self.way == "recorded" else "",
            launcher="srun --mpi=pmix" if self.program.nodes > 1 else "",
        )
        step = self.program.step(self.shared_name)
        self.shell(
            f"printf %s {shlex.quote(script)} | tee generous.sh >advised.sh; printf %s {shlex.quote(step)} >step"
        )

    def wait_for(self, job: str, meter: Meter, patience_seconds: float) -> dict[str, str]:
        """Slurm's fields of the job once it has ended. One that crawls or has lost a process is cancelled."""
        fate: dict[str, str] = {}
        while True:
            ask_slurm_at = time.monotonic() + 10  # It may leave a killed job's cgroups behind.
            while time.monotonic() < ask_slurm_at and (cgroups := self.cluster.cgroups_of(job, "cpuacct")):
                meter.watch(cgroups)
                is_killed = has_oom_kill(self.cluster.cgroups_of(job, "memory"))
                if not fate and (is_killed or meter.seconds > patience_seconds):
                    fate = {"JobState": "OUT_OF_MEMORY" if is_killed else "CANCELLED"}
                    self.shell(f"scancel --quiet {job}")
            fields = dict(re.findall(r"(\w+)=(\S*)", self.shell(f"scontrol -o show job {job}")))
            if fields["JobState"] in ENDED:
                return fields | fate
            time.sleep(10 if isinstance(self.cluster, Guest) else 1)

    def run(self, arguments: str, least_seconds: int = 0, cgroup: str = "", patience_seconds: float = math.inf) -> Run:
        job = self.shell(
            f"rm -f result; mkdir scratch; {self.program.eviction()}; "
            f"GAUNTLET_CGROUPS={cgroup} LEAST_SECONDS={least_seconds} sbatch --parsable {arguments}"
        ).split(";")[0]
        meter = Meter(2) if least_seconds == POLLED_SECONDS else Meter()  # Those are many, and are not compared.
        emulated_before = self.cluster.emulator_seconds()
        try:
            fields = self.wait_for(job, meter, patience_seconds)
        finally:
            Path("/dev/shm", self.shared_name).unlink(missing_ok=True)
        seconds = meter.seconds + self.cluster.emulator_seconds() - emulated_before
        result, log = self.shell(
            f"cat result; printf '\\0'; tail -40 slurm-{job}.out; rm -rf scratch /dev/shm/{self.shared_name}"
        ).split("\0", 1)
        return Run(job, fields["JobState"], mib_of(fields["MinMemoryNode"]), result, seconds, log)

    def run_first(self) -> Run:
        """For accounting it is slowed down, so that Slurm's polls meet it at work as they would a longer program."""
        if self.way != "accounting":
            return self.run("generous.sh", SAMPLED_SECONDS)
        cores = self.need.cpu_seconds / POLLED_SECONDS
        with nullcontext("") if self.program.spike else self.cluster.slowed_to(cores, self.program.name) as cgroup:
            return self.run("generous.sh", POLLED_SECONDS, cgroup)

    def rerun(self, arguments: str, first: Run) -> Rerun:
        """A pair that seems slow, or too fast to be true, is repeated, and the fastest of each side count."""
        runs: list[Run] = []
        while True:
            runs.append(last := self.run(arguments, patience_seconds=HOPELESS_SLOWDOWN * max(first.seconds, 2)))
            outcome = {"COMPLETED": "same" if last.result == first.result else "differs", "CANCELLED": "crawls"}
            slowdown = min(run.seconds for run in runs) / min(self.generous_seconds, default=self.need.cpu_seconds)
            rerun = Rerun(last.memory_mib, outcome.get(last.state, last.state), slowdown, runs)
            if rerun.has_died or LEAST_CREDIBLE_SLOWDOWN <= slowdown <= TOLERATED_SLOWDOWN or len(runs) == MOST_PAIRS:
                return rerun
            self.generous_seconds.append(self.run("generous.sh").seconds)

    def wait_for_records(self, job: str) -> None:
        if isinstance(self.cluster, Guest):
            checks = [f"ls /run/reports/alice/{job}/*.json"] if self.way == "jobperfd" else []
        else:
            checks = [f"! sacct -nP -j {job} -o State | grep -e RUNNING -e PENDING"]
            if self.way == "jobperfd":
                checks += [f"[ $(ls {self.cluster.folder}/reports/alice/{job}/*.json | wc -l) = {self.program.nodes} ]"]
        for check in checks:
            self.shell(f"timeout 250 bash -c {shlex.quote(f'until {check}; do sleep 1; done')}")

    def seff_request_mib(self, job: str) -> int:
        """seff takes the largest task of a step times its tasks, and the highest of the steps."""
        steps = [line.split("|") for line in self.shell(f"sacct -nP -j {job} -o MaxRSS,NTasks").splitlines()]
        peak = max(mib_of(largest) * int(tasks or 0) for largest, tasks in steps)
        return max(1, math.ceil(1.2 * peak / self.program.nodes))

    def begin(self) -> Run:
        self.write_scripts()
        first = self.run_first()
        if first.state != "COMPLETED" or not first.result:
            raise SystemExit(f"{self.program.name} ends as {first.state} with the generous request:\n{first.log}")
        if self.way != "accounting":  # There, slowing the first run down has added to its CPU time.
            self.generous_seconds.append(first.seconds)
        self.wait_for_records(first.job)
        return first

    def finish(self, first: Run) -> Case:
        report = json.loads(self.shell(f"jobperf {first.job} --json 2>warnings"))
        advice = json.loads(self.shell(f"jobperf advise {first.job} --script advised.sh --write --json 2>>warnings"))
        warnings = self.shell("cat warnings")
        advised, by_seff = self.rerun("advised.sh", first), None
        if self.way == "accounting":
            by_seff = self.rerun(f"--mem={self.seff_request_mib(first.job)}M generous.sh", first)
        return Case(self.program, self.way, self.need.mib, first, advised, by_seff, warnings, report, advice)
