"""`jobperf compare` on LAMMPS with one rank and two, against its own timer. It needs root, and two idle cores."""

import json
import re
import shlex

from harness import Verdicts, run_benchmark
from lab import Lab

MELT = """units lj
lattice fcc 0.8442
region box block 0 24 0 24 0 24
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.44 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
fix 1 all nve
run 2000
"""


def main() -> int:
    with Lab() as lab:
        lab.run(f"printf %s {shlex.quote(MELT)} >melt.in")
        jobs, timers = [], []
        for ranks in (1, 2):
            job = lab.submit("mpirun --bind-to none lmp -in melt.in", f"--wait -J melt-{ranks} -n {ranks} -N 1")
            jobs.append(job)
            timers += [float(text) for text in re.findall(r"Loop time of (\S+)", lab.run(f"cat slurm-{job}.out"))]
        print(lab.run(f"jobperf compare {' '.join(jobs)}"))
        speed_up = json.loads(lab.run(f"jobperf compare --json {' '.join(jobs)}"))["runs"][1]["speed_up"]
    own = timers[0] / timers[1]
    print(f"\nLAMMPS took {timers[0]:.1f} and {timers[1]:.1f} s: a speed-up of {own:.2f}. jobperf says {speed_up:.2f}.")
    verdicts = Verdicts()
    verdicts.add("Error of the speed-up, %", abs(speed_up / own - 1) * 100, 10)
    return 0 if verdicts.all_hold else 1


if __name__ == "__main__":
    run_benchmark(main)
