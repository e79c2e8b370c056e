"""What `jobperf submit` costs a job on a real Slurm: its time, and memory on its first node. It needs root."""

import shlex
import statistics
import sys
import time
from pathlib import Path

from harness import MIB, Verdicts, run_benchmark
from lab import Lab

ROUNDS = 15
GATE = "until [ -e go-$SLURM_JOB_ID ]; do sleep 0.5; done"


def job_seconds(lab: Lab, command: str, options: str, script: str) -> float:
    """From the call to the end of the job's last process on its first node."""
    start = time.monotonic()
    job = lab.run(f"{command} --parsable -w n1 {options} --wrap {shlex.quote(f'touch began; {script}')}").split(";")[0]
    began = lab.folder / "home/alice/began"
    while not began.exists():
        time.sleep(0.005)
    while (step := step_cgroup(lab, job)) and read(step / "task_0/cgroup.procs"):
        time.sleep(0.005)
    seconds = time.monotonic() - start
    began.unlink()
    lab.run('while [ "$(squeue -h)" ]; do sleep 0.1; done')
    return seconds


def read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def step_cgroup(lab: Lab, job: str) -> Path | None:
    node = next(
        Path(line) for line in read(lab.folder / "cgroups").split() if "/memory/" in line and line.endswith("n1")
    )
    return next(node.glob(f"slurm*/uid_*/job_{job}/step_batch"), None)


def unreclaimable_bytes(task: Path) -> int:
    """Anonymous and shared memory, and all of the kernel's, though some of that could be given back."""
    stat = dict(line.split() for line in read(task / "memory.stat").splitlines())
    return int(stat.get("rss", 0)) + int(stat.get("shmem", 0)) + int(read(task / "memory.kmem.usage_in_bytes") or 0)


def peak_mib(lab: Lab, command: str, script: str, steps: int) -> float:
    """Of the script's whole cgroup, from its start to its end. Its steps are written into Slurm's database."""
    job = lab.run(f"{command} --parsable -N2 --hold --wrap {shlex.quote(script)}").split(";")[0]
    lab.run(f"scontrol release {job}; until sacct -nj {job}.batch | grep -q batch; do sleep 0.2; done")
    own = f"job_db_inx = (SELECT max(job_db_inx) FROM lab_job_table WHERE id_job = {job})"
    lab.sql(
        "INSERT IGNORE INTO lab_step_table (job_db_inx, id_step, step_name, nodelist, nodes_alloc, state, task_cnt, "
        "time_start, time_end, tres_alloc) SELECT job_db_inx, seq, 'solve', 'n[1-2]', 2, 3, 2, time_start, "
        f"time_start, tres_alloc FROM lab_job_table, seq_2_to_{steps} WHERE {own}"
    )
    step = step_cgroup(lab, job)
    assert step
    (lab.folder / f"home/alice/go-{job}").touch()
    peak = 0
    while read(step / "task_0/cgroup.procs"):
        peak = max(peak, unreclaimable_bytes(step / "task_0"))
        time.sleep(0.002)
    log = read(lab.folder / f"home/alice/slurm-{job}.out")
    if "Job Summary" not in log or "unsampled" in log:
        sys.exit(f"jobperf did not measure both nodes:\n{log}")
    return peak / MIB


def main() -> int:
    verdicts = Verdicts()
    with Lab() as lab:
        # Near Slurm's default of 40,000 steps, jobperf starts no srun, and so would hold less.
        with (lab.folder / "etc/slurm.conf").open("a") as settings:
            settings.write("MaxStepCount=1000000\n")
        lab.run("scontrol reconfigure", "root")
        for label, options, script in (
            ("one node, true", "-N1", "true"),
            ("one node, 2 s", "-N1", "sleep 2"),
            ("two nodes, srun of 2 s", "-N2", "srun sleep 2"),
        ):
            seconds: dict[str, list[float]] = {"sbatch": [], "jobperf submit": []}
            for _ in range(ROUNDS):
                for command, turns in seconds.items():
                    turns.append(job_seconds(lab, command, options, script))
            alone, measured = (statistics.median(turns) for turns in seconds.values())
            verdicts.add(f"Seconds beyond sbatch: {label}", measured - alone, 1)
        for steps in (10, 30_000):
            verdicts.add(
                f"MiB under submit, {steps:,} steps", peak_mib(lab, "jobperf submit", f"{GATE}; sleep 3", steps), 12
            )
            watch = f"{GATE}; jobperf -record -w -rate 10s & sleep 65; kill $!; wait $!"
            verdicts.add(f"MiB with a watch, {steps:,} steps", peak_mib(lab, "sbatch", watch, steps), 12)
    return 0 if verdicts.all_hold else 1


if __name__ == "__main__":
    run_benchmark(main)
