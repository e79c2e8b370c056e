"""What `jobperf -w -record -rate 1s` costs for many simulated nodes, and for 16 real ones, which need root."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from harness import BUILD, Process, Verdicts, cost_of, find_process, run_benchmark
from lab import Lab

SETTLING_SECONDS = 6
SECONDS = 50  # two periods of the nodes' process lists
REAL_NODES = 16


def scontrol_record(nodes: int) -> str:
    now = int(time.time())
    return f"""JobId=1 JobName=solver
   UserId=user({os.getuid()}) GroupId=user({os.getgid()})
   JobState=RUNNING Reason=None
   RunTime=00:00:01 TimeLimit=10:00:00
   SubmitTime={now} StartTime={now} EndTime={now + 36000}
   Partition=work
   NodeList=n[1-{nodes}]
   NumNodes={nodes} NumCPUs={nodes * 64} NumTasks={nodes * 64} CPUs/Task=1
   TRES=cpu={nodes * 64},mem={nodes * 240}G,node={nodes}
     Nodes=n[1-{nodes}] CPU_IDs=0-63 Mem=245760 GRES=
"""


class Simulation:
    """The real command, with stand-ins for Slurm's."""

    def __init__(self, folder: Path, nodes: int, gpus: int = 0) -> None:
        self.folder, self.nodes = folder / f"{nodes}-{gpus}", nodes
        self.folder.mkdir()
        (self.folder / "job").write_text(scontrol_record(nodes))
        for name, script in {
            "scontrol": 'case "$*" in *job*) cat job ;; *config*) echo "ClusterName = simulated" ;; esac',
            "srun": f'[ "$1" = --version ] && echo slurm 25.11.0 || exec {BUILD}/simulated-nodes {nodes} {gpus}',
            **dict.fromkeys(("sacct", "sstat", "squeue", "sinfo"), ""),
        }.items():
            (self.folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (self.folder / name).chmod(0o755)
        self.database = str(self.folder / "jobstats.db")
        self.environment = {"PATH": f"{self.folder}:/usr/bin:/bin", "HOME": str(self.folder)}

    def __enter__(self) -> "Simulation":
        command = f"exec /usr/bin/time -o peak -f %M {BUILD}/jobperf -w -record -rate 1s -record-db {self.database} 1"
        self.start_time = time.time()
        self.timer = subprocess.Popen(f"{command} >log", shell=True, cwd=self.folder, env=self.environment)
        self.process = find_process(BUILD / "jobperf", self.database)
        return self

    def __exit__(self, *_: object) -> None:
        self.seconds = time.time() - self.start_time
        os.kill(self.process.pid, signal.SIGTERM)
        self.timer.wait()

    def peak_mib(self) -> float:
        """Over its whole life, with its last report."""
        return int((self.folder / "peak").read_text()) / 1024

    def check(self) -> None:
        self.load = cost_of(BUILD / "jobperf", "-load", "--json", "-record-db", self.database, 1)
        check_recording(self.load.output, self.nodes, self.seconds)


def check_recording(report: str, nodes: int, seconds: float) -> None:
    samples = json.loads(report)["recording"]["samples"]
    if samples < nodes * (seconds - 2):
        sys.exit(f"only {samples} samples of {nodes} nodes were recorded in {seconds:.0f} s")


def percent_of_a_core(processes: list[Process]) -> list[float]:
    time.sleep(SETTLING_SECONDS)
    before = [process.cpu_seconds() for process in processes]
    time.sleep(SECONDS)
    return [(process.cpu_seconds() - cpu) / SECONDS * 100 for process, cpu in zip(processes, before, strict=True)]


def main() -> int:
    with tempfile.TemporaryDirectory(dir=BUILD) as folder, Lab("bare", REAL_NODES) as lab:
        job = lab.start("srun load memory=20 ready sleep=3600", f"-N{REAL_NODES}")
        lab.run_in_background(f"jobperf -w -record -rate 1s {job}")
        real, srun = (
            lab.process("jobperf", "-record"),
            find_process(Path("/usr/bin/srun"), f"--nodes={REAL_NODES}", "--label"),
        )
        simulations = [Simulation(Path(folder), *size) for size in ((250, 0), (1000, 0), (4000, 0), (250, 4))]
        with ExitStack() as running:
            processes = [running.enter_context(simulation).process for simulation in simulations]
            *cpu, real_cpu, srun_cpu = percent_of_a_core([*processes, real, srun])
            *mib, real_mib, srun_mib = (process.peak_mib() for process in [*processes, real, srun])
        check_recording(lab.run(f"jobperf -load --json {job}"), REAL_NODES, SECONDS + SETTLING_SECONDS)
        for simulation in simulations:
            simulation.check()
        lifetime_mib = simulations[1].peak_mib()

    verdicts = Verdicts()
    verdicts.add("1,000 nodes: % of a core", cpu[1], 5)
    verdicts.add("1,000 nodes: MiB", lifetime_mib, 100)
    for index, label in ((1, "1,000 nodes over 250"), (2, "4,000 nodes over 1,000")):
        verdicts.add(f"{label}: CPU", cpu[index] / cpu[index - 1], 4)
        verdicts.add(f"{label}: memory", mib[index] / mib[index - 1], 4)
    print(f"\n{'':<32}{'% of a core':>12}{'MiB':>8}")
    labels = ("250 nodes", "1,000 nodes", "4,000 nodes", "250 nodes of 4 GPUs", "16 real nodes", "  and their srun")
    for label, percent, peak in zip(labels, [*cpu, real_cpu, srun_cpu], [*mib, real_mib, srun_mib], strict=True):
        print(f"{label:<32}{percent:>12.2f}{peak:>8.1f}")
    load = simulations[1].load
    print(f"The first -load --json of 1,000 nodes took {load.cpu_seconds:.1f} CPU-s and {load.memory_mib:.0f} MiB.")
    return 0 if verdicts.all_hold else 1


if __name__ == "__main__":
    run_benchmark(main)
