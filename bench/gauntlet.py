"""Reruns real programs on jobperf's advice, on a real Slurm that enforces it. It needs root."""

import argparse
import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from gauntlet_cluster import Cluster, Guest
from gauntlet_need import Need, find_need
from gauntlet_programs import PROGRAMS, Program
from gauntlet_runs import WAYS, Case, Experiment
from gauntlet_table import meet_targets, print_heading, print_row
from harness import BUILD, ROOT, run_benchmark

REPORTS = ROOT / "build/gauntlet/reports"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench gauntlet", description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, metavar="NAME", help=", ".join(PROGRAMS))
    parser.add_argument("--ways", nargs="*", choices=WAYS, help="all by default; with none, only the needs are found")
    parser.add_argument("--guest", action="store_true", help="under cgroup v2, by default with the cheap programs")
    parser.add_argument("--jobs", type=int, default=2 * (os.cpu_count() or 1), help="how many run side by side")
    parser.add_argument("--binaries", type=Path, default=BUILD, help="the folder with jobperf and jobperfd")
    arguments = parser.parse_args()
    if arguments.ways is None:
        arguments.ways = [way for way in WAYS if way != "accounting" or not arguments.guest]
    if arguments.programs is None:
        arguments.programs = [name for name, program in PROGRAMS.items() if program.cheap or not arguments.guest]
    if arguments.guest and ("accounting" in arguments.ways or any(PROGRAMS[n].nodes > 1 for n in arguments.programs)):
        parser.error("the guest has no accounting, and only one host")
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    if os.geteuid() != 0:
        parser.error("it needs root")
    return arguments


def keep(case: Case, cluster: Cluster) -> None:
    folder = REPORTS / f"{cluster.name}-{case.way}"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{case.program.name}.json").write_text(json.dumps(asdict(case), indent=1))


def run_way(cluster: Cluster, way: str, needs: dict[Program, Need], jobs: int) -> bool:
    experiments = [Experiment(cluster, program, need, way) for program, need in needs.items()]
    cases = []
    with (
        cluster.running(with_service=way == "jobperfd"),
        ThreadPoolExecutor(len(experiments) if way == "accounting" else jobs) as first_runs,  # Those mostly wait.
        ThreadPoolExecutor(jobs) as reruns,
    ):
        print_heading(f"{way}, on the {cluster.name}")
        firsts = list(first_runs.map(Experiment.begin, experiments))
        for case in reruns.map(Experiment.finish, experiments, firsts):
            print_row(case)
            keep(case, cluster)
            cases.append(case)
    return meet_targets(cases)


def main() -> int:
    arguments = parse_arguments()
    os.umask(0o022)
    programs = [PROGRAMS[name] for name in arguments.programs]
    with ThreadPoolExecutor(min(arguments.jobs, os.cpu_count() or 1)) as searches:
        needs = dict(zip(programs, searches.map(find_need, programs), strict=True))
    cluster, jobs = (Guest(arguments.binaries), 1) if arguments.guest else (Cluster(arguments.binaries), arguments.jobs)
    held = [run_way(cluster, way, needs, jobs) for way in arguments.ways]
    return 0 if all(held) else 1


if __name__ == "__main__":
    run_benchmark(main)
