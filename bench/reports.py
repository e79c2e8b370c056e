"""How long a report takes on a real Slurm, beside the bare command that it needs and reportseff. It needs root."""

import json
import statistics
import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from harness import PEERS, Verdicts, run_benchmark
from lab import Lab, Stopwatch

OTHER_JOBS = 10_000


class Times(NamedTuple):
    sacct: float
    ended: float
    ended_with_advice: float
    first_with_advice: float
    squeue: float
    sacct_of_recorded: float
    recorded: float
    reportseff: float
    srun: float
    running: float


def medians(rounds: int, *timers: Callable[[], float]) -> list[float]:
    """In turns, so that the machine's speed drifts alike for all."""
    times = [[timer() for timer in timers] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def main() -> int:
    with Lab() as lab, Stopwatch(lab, "alice") as alice, Stopwatch(lab, "root") as root:
        script = "srun load memory=150 cpu=1 sleep=2"
        plain, advised = (lab.submit(script, f"--acctg-freq=1 -t 10 --mem={size}") for size in ("250M", "4G"))
        running = lab.start("srun load memory=100 ready sleep=3600", "-N2")
        recorded = lab.start("srun load memory=100 ready sleep=3600", "-N2", "jobperf submit")
        lab.clone_job(advised, 1, 1)
        lab.clone_job(plain, 2, 2)
        lab.run("echo 'advice.min_runtime_seconds = 0' >judge.toml")
        with_advice = f"JOBPERF_CONFIG=judge.toml jobperf {advised}"
        if "running sinfo" not in lab.run(f"{with_advice} -debug 2>&1"):
            sys.exit("the advice has not needed the partition's rules")
        if {node["status"] for node in json.loads(lab.run(f"jobperf --json {running}"))["nodes"]} != {"ok"}:
            sys.exit("the running job has not been sampled")
        if "running srun" in lab.run(f"jobperf -debug {recorded} 2>&1"):
            sys.exit("the report on the recorded job has run srun")

        def first_with_advice() -> float:
            alice.seconds("rm -rf /tmp/jobperf-cache-$UID")
            return alice.seconds(with_advice)

        def measure(rounds: int) -> Times:
            def timers(*commands: str) -> list[Callable[[], float]]:
                return [partial(alice.seconds, command) for command in commands]

            return Times(
                *medians(rounds, *timers(f"sacct -j {plain}", f"jobperf {plain}", with_advice), first_with_advice),
                *medians(rounds, *timers(f"squeue -j {recorded}", f"sacct -j {recorded}", f"jobperf {recorded}")),
                # As root, since alice may not be allowed into this folder.
                *medians(5, partial(root.seconds, f"{PEERS}/reportseff {plain}")),
                *medians(11, *timers(f"srun --jobid={running} --overlap -N2 true", f"jobperf {running}")),
            )

        stalled = measure(11)
        lab.acknowledge_at_once()
        few = measure(101)
        lab.clone_job(plain, 3, OTHER_JOBS)
        many = measure(101)

    verdicts = Verdicts()
    columns = {"few jobs": few, "10,000 other jobs": many, "sacct stalling": stalled}
    for label, times in columns.items():
        verdicts.add(f"Ended over sacct, {label}", times.ended / times.sacct, 3)
        verdicts.add(f"Ended with advice over sacct, {label}", times.ended_with_advice / times.sacct, 3.5)
        verdicts.add(f"Running, seconds beyond srun, {label}", times.running - times.srun, 0.35)
        bare = times.squeue + times.sacct_of_recorded
        verdicts.add(f"Recorded over squeue + sacct, {label}", times.recorded / bare, 3)
    print(f"\n{'Milliseconds':<20}" + "".join(f"{label:>20}" for label in columns))
    for index, name in enumerate(Times._fields):
        print(f"{name:<20}" + "".join(f"{times[index] * 1000:>20.1f}" for times in columns.values()))
    return 0 if verdicts.all_hold else 1


if __name__ == "__main__":
    run_benchmark(main)
