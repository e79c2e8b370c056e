"""`jobperf list` over 1,000 and 10,000 jobs on a real Slurm, beside the bare sacct call. It needs root."""

import statistics
import sys

from harness import Verdicts, run_benchmark
from lab import Lab

ROUNDS = 5
LIST = "jobperf list --csv"
# Its own CPU time alone: sacct's output is replayed from a file.
REPLAYED = f"PATH=$HOME/replay:$PATH {LIST}"


def measure(lab: Lab, jobs: int) -> tuple[float, float, float]:
    """The median seconds of sacct and of list, and of list's own CPU."""
    debug = lab.run(f"{LIST} -debug 2>&1 >/dev/null")
    sacct = next(line.partition("running ")[2] for line in debug.splitlines() if "running sacct" in line)
    sacct = "SLURM_TIME_FORMAT=%s " + sacct.replace(r"\x1f", r"$'\x1f'")
    lab.run(f"{sacct} >answer; mkdir -p replay; printf '#!/bin/sh\\nexec cat answer' >replay/sacct; chmod +x replay/*")
    for command in (LIST, REPLAYED):
        if (rows := int(lab.run(f"{command} | wc -l")) - 1) != jobs:
            sys.exit(f"{rows} jobs were listed, not {jobs}")
    rounds = [(lab.cost(sacct)[0], lab.cost(LIST)[0], lab.cost(REPLAYED)[1]) for _ in range(ROUNDS)]
    bare, ours, own_cpu = (statistics.median(column) for column in zip(*rounds, strict=True))
    return bare, ours, own_cpu


def main() -> int:
    with Lab() as lab:
        job = lab.run("sbatch --parsable --wait --wrap 'srun sleep 2'").split(";")[0]
        lab.clone_job(job, 1, 999)
        _, _, small_cpu = measure(lab, 1000)
        lab.clone_job(job, 1000, 9999)
        bare, ours, large_cpu = measure(lab, 10000)
    verdicts = Verdicts()
    verdicts.add("list over sacct, 10,000 jobs", ours / bare, 1.1)
    verdicts.add("Own CPU, 10,000 jobs over 1,000", large_cpu / small_cpu, 10)
    print(f"sacct took {bare:.2f} s, list {ours:.2f} s, of which {large_cpu:.2f} s of CPU are its own.")
    return 0 if verdicts.all_hold else 1


if __name__ == "__main__":
    run_benchmark(main)
