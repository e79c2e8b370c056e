"""Plants faults in real programs on a real Slurm, and asks `jobperf why`. It needs root, and two idle cores."""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import BUILD, run_benchmark
from why_cases import CASES, RESULTS, Case
from why_cluster import BrokenCase, TrialCluster
from why_cost import measure_look
from why_looks import look
from why_table import Outcome, meet_targets, print_heading, print_row
from why_timers import mpi_shares

TIMED_SECONDS = 30


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench why", description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES, metavar="NAME", help=", ".join(CASES))
    parser.add_argument("--for", dest="seconds", type=int, default=10, help="the length of a look")
    parser.add_argument("--binaries", type=Path, default=BUILD, help="the folder with jobperf")
    parser.add_argument("--causes-only", action="store_true", help="without the further looks, for timers and cost")
    parser.add_argument("--start-only", action="store_true", help="only see that each case gets past its start-up")
    arguments = parser.parse_args()
    if arguments.seconds < 1:
        parser.error("--for must be at least 1")
    if not (arguments.binaries / "jobperf").is_file():
        parser.error(f"there is no jobperf in {arguments.binaries}")
    if os.geteuid() != 0:
        parser.error("it needs root")
    return arguments


def try_starting(cluster: TrialCluster, case: Case) -> None:
    start = time.monotonic()
    with cluster.started(case):
        print(f"{case.name:<25}started in {time.monotonic() - start:.1f} s")


def try_case(cluster: TrialCluster, case: Case, seconds: int, causes_only: bool) -> Outcome:
    for earlier in RESULTS.glob(f"{case.name}.*"):
        earlier.unlink()
    with cluster.started(case) as job, ThreadPoolExecutor(1) as thread:
        # The cost comes first, so that no other look has read the job's libraries for it.
        cost = measure_look(cluster, job, seconds) if case.cost and not causes_only else None
        proc = thread.submit(look, cluster, job, seconds, "proc", "--no-stacks")
        outcome = Outcome(case, look(cluster, job, seconds, "stacks"), proc.result(), cost)
        if case.timers and not causes_only:
            outcome.timed = look(cluster, job, TIMED_SECONDS, "timed")
            outcome.mpi_shares = mpi_shares(job.output(), outcome.timed)
    return outcome


def main() -> int:
    arguments = parse_arguments()
    os.umask(0o022)
    RESULTS.mkdir(parents=True, exist_ok=True)
    cases = [CASES[name] for name in arguments.cases]
    cluster = TrialCluster(arguments.binaries, cases)
    outcomes, all_ran = [], True
    with cluster.running(with_service=False):
        if not arguments.start_only:
            print_heading()
        for case in cases:
            try:
                if arguments.start_only:
                    try_starting(cluster, case)
                else:
                    outcomes.append(try_case(cluster, case, arguments.seconds, arguments.causes_only))
                    print_row(outcomes[-1])
            except BrokenCase as error:
                print(f"{case.name:<25}BROKEN: {error}; see {RESULTS / case.name}.log")
                all_ran = False
    return 0 if (arguments.start_only or meet_targets(outcomes)) and all_ran else 1


if __name__ == "__main__":
    run_benchmark(main)
