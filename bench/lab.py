"""The tests' Slurm cluster, for benchmarks."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from harness import BUILD, ROOT, Process, find_process

SCRIPT = ROOT / "tests/cluster/lab"
PROGRAMS = {"jobperf": "jobperf", "load": "bench-load", "floor": "floor", "fixed-work": "fixed-work"}


class Lab:
    def __init__(self, kind: str = "cgroup", nodes: int = 2, script: Path = SCRIPT) -> None:
        self.script = script
        self.folder = Path(f"/var/tmp/jobperf-bench-{kind}-{os.getpid()}")
        settings = {"LAB_DIR": self.folder, "LAB_KIND": kind, "LAB_NODES": nodes, "LAB_POLL": 30}  # Slurm's default
        self.environment = {**os.environ, **{name: str(value) for name, value in settings.items()}}

    def control(self, *words: str) -> str:
        result = subprocess.run(
            [self.script, *words], env=self.environment, capture_output=True, text=True, check=True, umask=0o022
        )
        return result.stdout.strip()

    def __enter__(self) -> "Lab":
        self.control("check")
        try:
            self.control("up")
            (self.folder / "bin").mkdir(mode=0o755)
            for name, built in PROGRAMS.items():
                shutil.copy(BUILD / built, self.folder / "bin" / name)
        except BaseException:
            self.control("down")
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.control("down")

    def run(self, command: str, user: str = "alice", host: str = "login") -> str:
        return self.control("run", user, host, "bash", "-c", command)

    def run_in_background(self, command: str, user: str = "alice", host: str = "login") -> None:
        self.run(f"setsid -f {command} </dev/null >/dev/null 2>&1", user, host)

    def submit(self, script: str, options: str = "", program: str = "sbatch") -> str:
        return self.run(f"{program} --parsable {options} --wrap {shlex.quote(script)}").split(";")[0]

    def start(self, script: str, options: str = "", program: str = "sbatch") -> str:
        """Submits a job, and waits until it has printed "ready"."""
        job = self.submit(script, options, program)
        self.run(f"timeout 120 sh -c 'until grep -qs ready slurm-{job}.out; do sleep 0.2; done'")
        return job

    def process(self, program: str, *words: str) -> Process:
        return find_process(self.folder / "bin" / program, *words)

    def acknowledge_at_once(self) -> None:
        """Slurm 22.05's sacct otherwise spends nearly all its time waiting for delayed TCP acknowledgements."""
        self.run("ip route change $(ip route show table local 10.77.0.254) table local quickack 1", "root")

    def cost(self, command: str) -> tuple[float, float]:
        """Seconds by the clock, and of CPU."""
        clock, user, system = self.run(f"TIMEFORMAT='%3R %3U %3S'; {{ time {command} >/dev/null; }} 2>&1").split()
        return float(clock), float(user) + float(system)

    def sql(self, statement: str) -> str:
        return self.control(
            "run", "root", "login", "mariadb", "--no-defaults", "-h127.0.0.1", "-N", "slurm_acct_db", "-e", statement
        )

    def clone_job(self, job: str, first: int, last: int) -> None:
        """Copies a job that has ended, and its steps, as jobs from 1000000 + first."""
        self.run(f"until [ $(sacct -nP -j {job} -o State | grep -c COMPLETED) = 3 ]; do sleep 0.5; done")
        original = f"job_db_inx = (SELECT max(job_db_inx) FROM lab_job_table WHERE id_job = {job})"
        for table, keys in (("lab_step_table", ["job_db_inx"]), ("lab_job_table", ["job_db_inx", "id_job"])):
            names = self.sql(f"SELECT column_name FROM information_schema.columns WHERE table_name = '{table}'").split()
            others = ",".join(f"`{name}`" for name in names if name not in keys)
            self.sql(
                f"INSERT INTO {table} ({','.join(keys)}, {others}) SELECT {'1000000 + seq,' * len(keys)} {others} "
                f"FROM {table}, seq_{first}_to_{last} WHERE {original}"
            )


class Stopwatch:
    """A shell that stays on the login host, so that entering it is no part of what is timed."""

    def __init__(self, lab: Lab, user: str) -> None:
        self.shell = subprocess.Popen(
            [SCRIPT, "run", user, "login", "bash"],
            env=lab.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self) -> "Stopwatch":
        return self

    def __exit__(self, *_: object) -> None:
        self.shell.communicate()

    def seconds(self, command: str) -> float:
        assert self.shell.stdin and self.shell.stdout
        line = f"start=$EPOCHREALTIME; {command} </dev/null >/dev/null; echo $? $start $EPOCHREALTIME"
        print(line, file=self.shell.stdin, flush=True)
        status, start, end = self.shell.stdout.readline().split()
        if status != "0":
            sys.exit(f"{command} has failed")
        return float(end) - float(start)
