"""How much longer a CPU-bound job takes with a monitor on its own core, at one sample a second. It needs root."""

import math
import random
import statistics
import sys
from typing import NamedTuple

from harness import PEERS, run_benchmark
from lab import Lab

ROUNDS = 20
STUDENT_T = 2.093  # for 95 % and that many rounds

# Each turn prints its name, the work's seconds and CPU seconds, and the whole job's CPU nanoseconds.
# A monitor's start and end are outside the turn.
SCRIPT = """#!/bin/bash
taskset -pc "$(taskset -pc $$ | grep -oE '[0-9]+$')" $$ >/dev/null
counter=$(echo /sys/fs/cgroup/cpuacct/slurm*/uid_0/job_"$SLURM_JOB_ID"/cpuacct.usage)
load fork=64 sleep=3600 &
for turn in "$@"; do
  case $turn in
    jobperf) jobperf -w -record -rate 1s >>jobperf.log & ;;
    prmon) prmon --pid $$ --interval 1 >/dev/null 2>&1 & ;;
    *) sleep 3600 & ;;
  esac
  monitor=$!
  sleep 0.5
  read -r before <"$counter"
  work=$(fixed-work)
  read -r after <"$counter"
  echo "$turn $work $((after - before))" >>turns
  kill -KILL $monitor || exit
  wait $monitor
done
"""


class Turn(NamedTuple):
    seconds: float
    other_cpu: float  # as a share of the work's own; far less noisy than the clock


def interval(differences: list[float]) -> str:
    error = STUDENT_T * statistics.stdev(differences) / math.sqrt(len(differences))
    return f"{statistics.mean(differences) * 100:+.3f} ± {error * 100:.3f}"


def main() -> int:
    names = ["unwatched", "jobperf", "prmon"]
    order = [name for _ in range(ROUNDS) for name in random.sample(names, len(names))]
    with Lab("bare", nodes=1) as lab:
        home = lab.folder  # root's, since alice may not be allowed to where prmon is
        (home / "job").write_text(SCRIPT)
        lab.run(f"PATH=$PATH:{PEERS} sbatch --wait job {' '.join(order)} || true", "root")
        lines = [line.split() for line in (home / "turns").read_text().splitlines()]
        if len(lines) != len(order) or "cores" not in (home / "jobperf.log").read_text():
            sys.exit("a monitor has not run:\n" + lab.run("cat slurm-*.out", "root"))

    turns: dict[str, list[Turn]] = {name: [] for name in names}
    for name, seconds, own_cpu, all_cpu in lines:
        turns[name].append(Turn(float(seconds), float(all_cpu) / 1e9 / float(own_cpu) - 1))
    print(f"{'In %, with 95 % confidence':<28}{'longer by the clock':>22}{'CPU beside the work':>22}")
    for name in names[1:]:
        pairs = list(zip(turns[name], turns["unwatched"], strict=True))
        longer = [math.log(turn.seconds / base.seconds) for turn, base in pairs]
        taken = [turn.other_cpu - base.other_cpu for turn, base in pairs]
        print(f"{name:<28}{interval(longer):>22}{interval(taken):>22}")
    print(f"An unwatched turn took {statistics.median(turn.seconds for turn in turns['unwatched']):.2f} s.")
    return 0


if __name__ == "__main__":
    run_benchmark(main)
