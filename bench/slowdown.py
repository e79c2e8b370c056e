"""How much longer a CPU-bound job takes with a monitor on its own core, at one sample a second. It needs root."""

import math
import random
import statistics
import sys

from harness import PEERS, run_benchmark
from lab import Lab

ROUNDS = 20
STUDENT_T = 2.093  # for 95 % and that many rounds

# Each turn prints its name, its seconds and its CPU seconds. A monitor's start and end are outside the turn.
SCRIPT = """#!/bin/bash
taskset -pc "$(taskset -pc $$ | grep -oE '[0-9]+$')" $$ >/dev/null
load fork=64 sleep=3600 &
for turn in "$@"; do
  case $turn in
    jobperf) jobperf -w -record -rate 1s >>jobperf.log & ;;
    prmon) prmon --pid $$ --interval 1 >/dev/null 2>&1 & ;;
    *) sleep 3600 & ;;
  esac
  monitor=$!
  sleep 0.5
  echo "$turn $(fixed-work)" >>turns
  kill -KILL $monitor || exit
  wait $monitor
done
"""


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

    turns = {name: [(float(wall), float(cpu)) for turn, wall, cpu in lines if turn == name] for name in names}
    print(f"{'In %, with 95 % confidence':<28}{'longer':>20}{'more time off its core':>26}")
    for name in names[1:]:
        pairs = list(zip(turns[name], turns["unwatched"], strict=True))
        longer = [math.log(wall / base_wall) for (wall, _), (base_wall, _) in pairs]
        displaced = [base_cpu / base_wall - cpu / wall for (wall, cpu), (base_wall, base_cpu) in pairs]
        print(f"{name:<28}{interval(longer):>20}{interval(displaced):>26}")
    print(f"{ROUNDS} rounds; an unwatched turn took {statistics.median(wall for wall, _ in turns['unwatched']):.2f} s.")
    return 0


if __name__ == "__main__":
    run_benchmark(main)
