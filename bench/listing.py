"""`jobperf list` over 1,000 to 100,000 jobs on a real Slurm, beside the bare sacct call. It needs root."""

import csv
import statistics
import sys

from harness import Verdicts, run_benchmark
from lab import Lab

ROUNDS = 5
LIST = "jobperf list --csv"
# Its own CPU time alone: sacct's output is replayed from a file.
REPLAY = "PATH=$HOME/replay:$PATH"
REPLAYED = f"{REPLAY} {LIST}"
GROUP = f"{LIST} --group-by workload"
# What a script of one's own would ask, to work out the same efficiencies.
YARDSTICK = (
    "sacct -P -n -o jobid,jobidraw,jobname,user,state,start,end,elapsed,timelimit,alloctres,totalcpu,ntasks,"
    "tresusageinmax,tresusageinmin,tresusageintot -S now-7days"
)


def own_sacct_call(lab: Lab, command: str) -> str:
    lab.run("touch answer; mkdir -p replay; printf '#!/bin/sh\\nexec cat answer' >replay/sacct; chmod +x replay/*")
    debug = lab.run(f"{REPLAY} {command} -debug 2>&1 >/dev/null")
    sacct = next(line.partition("running ")[2] for line in debug.splitlines() if "running sacct" in line)
    return "SLURM_TIME_FORMAT=%s " + sacct.replace(r"\x1f", r"$'\x1f'")


def measure(lab: Lab, jobs: int) -> tuple[float, float, float]:
    """The median seconds of the yardstick and of list, and of list's own CPU."""
    sacct = own_sacct_call(lab, LIST)
    lab.run(f"{sacct} >answer")
    for command in (LIST, REPLAYED):
        if (rows := int(lab.run(f"{command} | wc -l")) - 1) != jobs:
            sys.exit(f"{rows} jobs were listed, not {jobs}")
    if (rows := int(lab.run(f"{YARDSTICK} | grep -c '^[0-9]*|'"))) != jobs:
        sys.exit(f"sacct has listed {rows} jobs, not {jobs}")
    rounds = [(lab.cost(YARDSTICK)[0], lab.cost(LIST)[0], lab.cost(REPLAYED)[1]) for _ in range(ROUNDS)]
    bare, ours, own_cpu = (statistics.median(column) for column in zip(*rounds, strict=True))
    return bare, ours, own_cpu


def measure_grouping(lab: Lab, jobs: int) -> tuple[float, float]:
    """Its seconds over those of the sacct call that it makes, and its own peak in MiB."""
    lab.sql("UPDATE lab_job_table SET job_name = CONCAT('snakejob.rule', id_job % 50, '.', id_job, '.sh')")
    sacct = own_sacct_call(lab, GROUP)
    lab.run(f"{sacct} >answer")
    runs = [row["runs"] for row in csv.DictReader(lab.run(f"{REPLAY} {GROUP}").splitlines())]
    if (len(runs), sum(map(int, runs))) != (50, jobs):
        sys.exit(f"{sum(map(int, runs))} jobs were put into {len(runs)} workloads, not {jobs} into 50")
    # With the real sacct, the peak would be that child's.
    mebibytes = int(lab.run(f"{REPLAY} /usr/bin/time -f %M {GROUP} 2>&1 >/dev/null")) / 1024
    return statistics.median(lab.cost(GROUP)[0] / lab.cost(sacct)[0] for _ in range(3)), mebibytes


def main() -> int:
    with Lab() as lab:
        job = lab.run("sbatch --parsable --wait --wrap 'srun sleep 2'").split(";")[0]
        lab.clone_job(job, 1, 999)
        _, _, small_cpu = measure(lab, 1000)
        lab.clone_job(job, 1000, 9999)
        bare, ours, large_cpu = measure(lab, 10000)
        lab.clone_job(job, 10000, 99999)
        grouping, grouping_mib = measure_grouping(lab, 100000)
    verdicts = Verdicts()
    verdicts.add("list over sacct of 15 fields, 10,000 jobs", ours / bare, 1.3)
    verdicts.add("Own CPU, 10,000 jobs over 1,000", large_cpu / small_cpu, 10)
    verdicts.add("Workloads over sacct, 100,000 jobs", grouping, 1.1)
    verdicts.add("Their memory, MiB", grouping_mib, 100)
    print(f"sacct took {bare:.2f} s, list {ours:.2f} s, of which {large_cpu:.2f} s of CPU are its own.")
    return 0 if verdicts.all_hold else 1


if __name__ == "__main__":
    run_benchmark(main)
