"""Advice for workloads, replayed on the Nextflow traces of github.com/dos-group/sizey.

They have no licence, so they are not here: SIZEY_DATA names the folder `data` of a clone, at commit ae61efb.
"""

import csv
import os
import random
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness import BUILD, Verdicts, run_benchmark

TUNED_ON = ("chipseq", "eager", "iwd")
HELD_OUT = ("mag", "methylseq", "rnaseq")
SHUFFLES = 5
FEWEST_TASKS = 34
HISTORY = 0.3


class Task(NamedTuple):
    peak_bytes: float
    seconds: float
    preset_bytes: float


@dataclass
class Outcome:
    """Means over the shuffles."""

    tasks: float = 0
    preset_waste: float = 0  # in GB·h
    waste: float = 0
    killed: float = 0
    timed_out: float = 0

    def add(self, task: Task, request_bytes: float, limit_seconds: float) -> None:
        gb_hours = task.seconds / 3600 / 1e9 / SHUFFLES
        self.tasks += 1 / SHUFFLES
        self.preset_waste += (task.preset_bytes - task.peak_bytes) * gb_hours
        self.killed += (request_bytes < task.peak_bytes) / SHUFFLES
        self.timed_out += (limit_seconds < task.seconds) / SHUFFLES
        while request_bytes < task.peak_bytes:
            self.waste += request_bytes * gb_hours
            request_bytes *= 2
        self.waste += (request_bytes - task.peak_bytes) * gb_hours


def processes_of(trace: Path) -> dict[str, list[Task]]:
    processes = defaultdict(list)
    with trace.open() as file:
        for row in csv.DictReader(file):
            if row["rss"].isdigit() and int(row["rss"]) > 0 and row["memory"].isdigit():
                task = Task(float(row["peak_rss"]), float(row["realtime"]) / 1000, float(row["memory"]))
                processes[row["process"]].append(task)
    return {name: tasks for name, tasks in processes.items() if len(tasks) >= FEWEST_TASKS}


def replay(tasks: list[Task], outcomes: list[Outcome]) -> None:
    history = int(len(tasks) * HISTORY)
    text = f"{history}\n" + "".join(" ".join(map(str, task)) + "\n" for task in tasks)
    answer = subprocess.run([BUILD / "replay-workload"], input=text, capture_output=True, text=True, check=True)
    for task, line in zip(tasks[history:], answer.stdout.splitlines(), strict=True):
        for outcome in outcomes:
            outcome.add(task, *map(float, line.split()))


def main() -> int:
    if "SIZEY_DATA" not in os.environ:
        print("Not run. " + __doc__.splitlines()[-1])
        return 1
    outcomes = {name: Outcome() for name in (*TUNED_ON, "tuned on", *HELD_OUT, "held out", "all")}
    for workflow in TUNED_ON + HELD_OUT:
        sums = [outcomes[name] for name in (workflow, "tuned on" if workflow in TUNED_ON else "held out", "all")]
        for process, tasks in processes_of(Path(os.environ["SIZEY_DATA"], f"trace_{workflow}.csv")).items():
            for seed in range(SHUFFLES):
                replay(random.Random(f"{seed}{process}").sample(tasks, len(tasks)), sums)
    print(f"{'':<10}{'tasks':>8}{'presets, GB·h':>15}{'advice, GB·h':>14}{'share':>8}{'killed':>8}{'timed out':>11}")
    for name, one in outcomes.items():
        wastes = f"{one.preset_waste:>15.0f}{one.waste:>14.0f}{one.waste / one.preset_waste:>8.1%}"
        print(f"{name:<10}{one.tasks:>8.0f}{wastes}{one.killed:>8.1f}{one.timed_out:>11.1f}")
    verdicts = Verdicts()
    verdicts.add("Waste, % of the presets'", 100 * outcomes["all"].waste / outcomes["all"].preset_waste, 11)
    verdicts.add("Tasks killed, %", 100 * outcomes["all"].killed / outcomes["all"].tasks, 0.1)
    return 0 if verdicts.all_hold else 1


if __name__ == "__main__":
    run_benchmark(main)
