"""How long a report takes on a real Slurm, beside the bare command that it needs and reportseff. It needs root."""

import json
import statistics
import sys
from collections.abc import Callable
from functools import partial

from harness import PEERS, Verdicts, run_benchmark
from lab import Lab, Stopwatch

OTHER_JOBS = 10_000


def medians(rounds: int, *timers: Callable[[], float]) -> list[float]:
    """In turns, so that the machine's speed drifts alike for all."""
    times = [[timer() for timer in timers] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def main() -> int:
    with Lab() as lab, Stopwatch(lab, "alice") as alice, Stopwatch(lab, "root") as root:
        # Advice on memory takes further questions, about the partition.
        plain, advised = (lab.submit("srun load memory=150 cpu=1 sleep=2", f"--mem={size}") for size in ("250M", "4G"))
        running = lab.start("srun load memory=100 ready sleep=3600", "-N2")
        lab.clone_job(advised, 1, 1)
        lab.clone_job(plain, 2, 2)

        def measure_ended() -> list[float]:
            commands = (f"sacct -j {plain}", f"jobperf {plain}", f"jobperf {advised}")
            ours = medians(100, *(partial(alice.seconds, command) for command in commands))
            # As root, since alice may not be allowed into this folder.
            return ours + medians(5, partial(root.seconds, f"{PEERS}/reportseff {plain}"))

        few = measure_ended()
        lab.clone_job(plain, 3, OTHER_JOBS)
        many = measure_ended()

        if {node["status"] for node in json.loads(lab.run(f"jobperf --json {running}"))["nodes"]} != {"ok"}:
            sys.exit("the running job has not been sampled")
        commands = (f"srun --jobid={running} --overlap -N2 true", f"jobperf {running}")
        srun, live = medians(15, *(partial(alice.seconds, command) for command in commands))

    verdicts = Verdicts()
    for label, (sacct, report, with_advice, _) in (("", few), (", 10,000 other jobs", many)):
        verdicts.add(f"Ended, over sacct{label}", report / sacct, 3)
        verdicts.add(f"Ended with advice, over sacct{label}", with_advice / sacct, 3)
    verdicts.add("Running: seconds beyond srun", live - srun, 0.35)
    print(f"\n{'Milliseconds':<20}{'sacct':>12}{'jobperf':>12}{'with advice':>12}{'reportseff':>12}")
    for label, row in (("Few jobs", few), ("10,000 other jobs", many)):
        print(f"{label:<20}" + "".join(f"{seconds * 1000:>12.1f}" for seconds in row))
    print(f"For the running job srun took {srun:.3f} s, and jobperf {live:.3f} s: {live / srun:.1f} times that.")
    return 0 if verdicts.all_hold else 1


if __name__ == "__main__":
    run_benchmark(main)
