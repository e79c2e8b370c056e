"""The tests' Slurm cluster, for benchmarks."""

import os
import shutil
import subprocess
from pathlib import Path

from harness import BUILD

SCRIPT = Path(__file__).resolve().parents[1] / "tests/cluster/lab"


class Lab:
    def __init__(self) -> None:
        self.folder = Path(f"/var/tmp/jobperf-bench-{os.getpid()}")

    def control(self, *words: str) -> str:
        environment = {**os.environ, "LAB_DIR": str(self.folder)}
        result = subprocess.run(
            [SCRIPT, *words], env=environment, capture_output=True, text=True, check=True, umask=0o022
        )
        return result.stdout.strip()

    def __enter__(self) -> "Lab":
        self.control("check")
        self.control("up")
        (self.folder / "bin").mkdir(mode=0o755)
        shutil.copy(BUILD / "jobperf", self.folder / "bin")
        return self

    def __exit__(self, *_: object) -> None:
        self.control("down")

    def run(self, command: str) -> str:
        return self.control("run", "alice", "login", "bash", "-c", command)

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
