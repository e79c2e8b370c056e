"""What `jobperf -w -record -rate 1s` costs for many simulated nodes, and for 16 real ones, which need root."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, Cost, Process, Verdicts, cost_of, find_process, run_benchmark
from lab import Lab

SETTLING_SECONDS = 10
SECONDS = 50  # two periods of the nodes' process lists
PAGE_SECONDS = 125  # a page's samples are compressed about so often
LOADS = 5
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

    def __init__(self, folder: Path, nodes: int, gpus: int = 0, flags: str = "") -> None:
        self.folder, self.nodes, self.gpus, self.flags = folder / f"{nodes}-{gpus}", nodes, gpus, flags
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
        flags = f"-w -record -rate 1s {self.flags} -record-db {self.database}"
        command = f"exec /usr/bin/time -o peak -f %M {BUILD}/jobperf {flags} 1"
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

    def first_load(self) -> Cost:
        """It folds a copy of the journal, and checks that no sample is missing."""
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            shutil.copytree(f"{self.database}.journals", f"{folder}/copy.db.journals")
            load = cost_of(BUILD / "jobperf", "-load", "--json", "-record-db", f"{folder}/copy.db", 1)
        check_recording(load.output, self.nodes, self.seconds)
        return load

    def ask_page(self, route: str) -> tuple[bytes, float]:
        """The answer, and the CPU seconds that it took."""
        command = [f"{BUILD}/jobperf", "url", "1"]
        link = subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True, check=True
        )
        [(port, secret)] = re.findall(r":(\d+)/\S*token=(\w+)", link.stdout)
        request = urllib.request.Request(f"http://127.0.0.1:{port}/api/{route}", headers={"X-Jobperf-Token": secret})
        before = self.process.cpu_seconds()
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return answer.read(), self.process.cpu_seconds() - before


def check_recording(report: str, nodes: int, seconds: float) -> None:
    samples = json.loads(report)["recording"]["samples"]
    if samples < nodes * (seconds - 2):
        sys.exit(f"only {samples} samples of {nodes} nodes were recorded in {seconds:.0f} s")


def percent_of_a_core(processes: list[Process], seconds: float = SECONDS) -> list[float]:
    time.sleep(SETTLING_SECONDS)
    before = [process.cpu_seconds() for process in processes]
    time.sleep(seconds)
    return [(process.cpu_seconds() - cpu) / seconds * 100 for process, cpu in zip(processes, before, strict=True)]


@dataclass
class PageCost:
    percent_of_a_core: float
    mib: float
    report_cpu_seconds: float
    plots_cpu_seconds: float


def measure_page(folder: Path) -> PageCost:
    """Of 1,000 nodes of 4 GPUs. Nobody opens the page until the end."""
    with Simulation(folder, 1000, 4, "-http") as simulation:
        [percent] = percent_of_a_core([simulation.process], PAGE_SECONDS)
        mib = simulation.process.peak_mib()
        _, report_seconds = simulation.ask_page("report")
        chart, plots_seconds = simulation.ask_page("chart")
    busy = [trace for trace in json.loads(chart)["traces"] if trace["metric"] == "gpu_utilization_percent"]
    if len(busy) != 4000 or any(None in trace["mean"][1:-1] for trace in busy):
        sys.exit("the plots lack some of the GPUs' samples")
    simulation.first_load()
    return PageCost(percent, mib, report_seconds, plots_seconds)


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
            simulation.first_load()
        loads = sorted((simulations[1].first_load() for _ in range(LOADS)), key=lambda cost: cost.cpu_seconds)
        lifetime_mib = simulations[1].peak_mib()
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        page = measure_page(Path(folder))

    verdicts = Verdicts()
    verdicts.add("1,000 nodes: % of a core", cpu[1], 5)
    verdicts.add("1,000 nodes: MiB", lifetime_mib, 100)
    verdicts.add("1,000 nodes of 4 GPUs with -http: % of a core", page.percent_of_a_core, 8)
    verdicts.add("First -load of a minute of 1,000 nodes: CPU seconds", loads[LOADS // 2].cpu_seconds, 0.6)
    verdicts.add("First -load of a minute of 1,000 nodes: MiB", max(load.memory_mib for load in loads), 56)
    for index, label in ((1, "1,000 nodes over 250"), (2, "4,000 nodes over 1,000")):
        verdicts.add(f"{label}: CPU", cpu[index] / cpu[index - 1], 4)
        verdicts.add(f"{label}: memory", mib[index] / mib[index - 1], 4)
    print(f"\n{'':<32}{'% of a core':>12}{'MiB':>8}")
    labels = ("250 nodes", "1,000 nodes", "4,000 nodes", "250 nodes of 4 GPUs", "16 real nodes", "  and their srun")
    for label, percent, peak in zip(labels, [*cpu, real_cpu, srun_cpu], [*mib, real_mib, srun_mib], strict=True):
        print(f"{label:<32}{percent:>12.2f}{peak:>8.1f}")
    print(f"{'1,000 nodes of 4 GPUs, -http':<32}{page.percent_of_a_core:>12.2f}{page.mib:>8.1f}")
    print(f"Its page's report took {page.report_cpu_seconds:.2f} CPU-s, and its plots {page.plots_cpu_seconds:.2f}.")
    return 0 if verdicts.all_hold else 1


if __name__ == "__main__":
    run_benchmark(main)
