"""What one look costs a job, by the job's cgroups."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness import MIB, Process
from why_cluster import BrokenCase, Job, TrialCluster
from why_looks import Look, look

POLL_SECONDS = 0.05


@dataclass(frozen=True)
class LookCost:
    """Each figure is that of the node where it is highest."""

    look: Look
    cores_percent: float
    charged_mib: float
    resident_mib: float


def cpu_seconds(cgroup: Path) -> float:
    return int((cgroup / "cpuacct.usage").read_text()) / 1e9


def cpu_seconds_beside(steps: list[Path], job: Path) -> float:
    """A job's cgroup keeps the time of steps that have gone, so this misses nothing of the sampler's end."""
    # A tick between two reads would count as the sampler's, so the job is read first and the best try is taken.
    return max(cpu_seconds(job) - sum(map(cpu_seconds, steps)) for _ in range(5))


def resident_mib(step: Path) -> float:
    """The peaks of the step's processes, without Slurm's own."""
    pids = {int(pid) for file in step.rglob("cgroup.procs") for pid in file.read_text().split()}
    return sum(Process(pid).peak_mib() for pid in pids if Path(f"/proc/{pid}/comm").read_text() != "slurmstepd\n")


def measure_look(cluster: TrialCluster, job: Job, seconds: int) -> LookCost:
    """The job has started all its own steps by now, so any new one is jobperf's."""

    def memory_steps() -> set[Path]:
        return {step for node in nodes_memory for step in node.glob("step_*")}

    nodes_memory = cluster.cgroups_of(job.id, "memory")
    own_memory_steps = memory_steps()
    own_steps = {node: list(node.glob("step_*")) for node in cluster.cgroups_of(job.id, "cpuacct")}
    cores_a_node = int(cluster.run(f"squeue -h -j {job.id} -o %C")) / len(own_steps)
    before = {node: cpu_seconds_beside(steps, node) for node, steps in own_steps.items()}
    charged = resident = 0.0
    with ThreadPoolExecutor(1) as thread:
        pending = thread.submit(look, cluster, job, seconds, "cost")
        while not pending.done():
            with suppress(OSError, IndexError):  # The step and its processes may go at any time.
                for step in memory_steps() - own_memory_steps:
                    charged = max(charged, int((step / "memory.max_usage_in_bytes").read_text()) / MIB)
                    resident = max(resident, resident_mib(step))
            time.sleep(POLL_SECONDS)
    if pending.result().why and not resident:
        raise BrokenCase("the sampler's step was not found")
    used = max(cpu_seconds_beside(steps, node) - before[node] for node, steps in own_steps.items())
    return LookCost(pending.result(), 100 * used / cores_a_node / seconds, charged, resident)
