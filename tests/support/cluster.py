"""Drives tests/cluster/lab and tests/cluster/v2-guest."""

import contextlib
import itertools
import json
import os
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

from support.product import JOBPERF, LOAD, ROOT, eventually, execute, parse_report


class Cluster:
    numbers = itertools.count()

    def __init__(self, kind):
        self.kind = kind
        self.script = ROOT / "tests/cluster" / ("v2-guest" if kind == "v2" else "lab")
        # Not in /tmp, which may be a tmpfs: files written there would be shared memory, not page cache.
        parent = Path(tempfile.gettempdir() if kind == "v2" else "/var/tmp")
        self.folder = parent / f"jobperf-{kind}-{os.getpid()}-{next(self.numbers)}"
        self.environment = {**os.environ, "LAB_DIR": str(self.folder), "LAB_KIND": kind, "TERM": "xterm"}
        self.names = itertools.count()
        self.has_stepmgr = bool(os.environ.get("LAB_STEPMGR")) and kind not in ("linuxproc", "v2")

    def control(self, *words, **options):
        return execute([self.script, *words], env=self.environment, umask=0o022, **options)

    def up(self):
        check = self.control("check")
        if check.returncode != 0:
            pytest.skip(check.stderr.strip())
        (self.folder / "bin").mkdir(parents=True)
        for path in (self.folder, self.folder / "bin"):
            path.chmod(0o755)
        for name, program in (("jobperf", JOBPERF), ("load", LOAD)):
            Path(shutil.copy(program, self.folder / "bin" / name)).chmod(0o755)
        started = self.control("up", timeout=600)
        assert started.returncode == 0, started.stderr

    def down(self):
        self.control("down")

    def attempt(self, command, user="alice", host="login"):
        return self.control("run", user, host, "bash", "-c", command, timeout=300)

    def run(self, command, **where):
        result = self.attempt(command, **where)
        assert result.returncode == 0, result
        return result.stdout.strip()

    def submit(self, script, options="", shell="/bin/bash", **where):
        text = shlex.quote(f"#!{shell}\n{script}\n")
        return self.run(f"printf %s {text} | sbatch --parsable -t 10 {options}", **where).split(";")[0]

    def start(self, script, options="", ready=1, **more):
        """Submits a job, and waits until it has printed "ready" that many times."""
        job = self.submit(script, options, **more)
        eventually(lambda: self.log(job).count("ready\n") >= ready, seconds=400)
        return job

    def finish(self, script, options="", **more):
        job = self.submit(script, options, **more)
        self.await_end(job)
        return job

    def log(self, job):
        return self.attempt(f"cat slurm-{job}.out").stdout

    def field(self, job, name):
        return self.run(f"scontrol -do show job {job}").split(f" {name}=")[1].split()[0]

    def release(self):
        """Such as (22, 5)."""
        return tuple(int(part) for part in self.run("sinfo --version").split()[-1].split(".")[:2])

    def active_jobs(self):
        return self.run("squeue -h", user="root")

    def await_end(self, job, **where):
        eventually(lambda: not self.attempt(f"squeue -h -j {job}", **where).stdout, seconds=400)

    def await_accounted_step(self, job):
        """Accounting hears of the end of a running job's first step some time after srun has returned."""
        if self.kind not in ("bare", "v2"):
            eventually(lambda: f"{job}.0|COMPLETED" in self.run(f"sacct -nP -j {job} -o JobID,State"))

    def accounted_ending(self, job):
        """Waits until accounting has the end of the job's last attempt, and gives its state and exit code."""

        def ending():
            state, _, code = self.run(f"sacct -nPX -j {job} -o State,ExitCode").split("\n")[-1].partition("|")
            return state not in ("", "PENDING", "RUNNING", "REQUEUED") and f"{state.split()[0]} {code}"

        return eventually(ending)

    def await_recording(self, job, condition=lambda node: True):
        """Waits until the job's recording has a sample of every node, and each node meets the condition."""

        def is_recorded():
            loaded = self.attempt(f"jobperf -load --json {job}")
            nodes = json.loads(loaded.stdout)["nodes"] if loaded.returncode == 0 else []
            return nodes and all(node["sample_time"] and condition(node) for node in nodes)

        eventually(is_recorded)

    def link(self, job):
        """A server announces its page even if a slow disk still holds up the file with the link."""
        return eventually(lambda: self.attempt(f"jobperf url {job}").stdout.strip())

    def report(self, job, flags="", **where):
        return parse_report(self.run(f"jobperf --json {flags} {job}", **where))

    def our_processes(self, hosts=("login", "n1", "n2")):
        """Monitors, samplers, and the srun commands that start them."""
        pattern = "'^([^ ]*/)?jobperf |^srun .*jobperf-sample[r]'"
        return [line for host in hosts for line in self.attempt(f"pgrep -af {pattern}", host=host).stdout.splitlines()]

    @contextlib.contextmanager
    def settings(self, *lines):
        """More lines for the controller's slurm.conf, for a while."""
        path = self.folder / "etc/slurm.conf"
        size = path.stat().st_size
        try:
            # Daemons and commands read the file at any time, so it must never be empty.
            with path.open("a") as file:
                file.write("".join(f"{line}\n" for line in lines))
            self.run("scontrol reconfigure", user="root")
            yield
        finally:
            os.truncate(path, size)
            self.run("scontrol reconfigure", user="root")

    def clear(self):
        self.run("scancel --user=alice; scancel --user=bob", user="root")
        eventually(lambda: not self.active_jobs(), seconds=400)


class Watcher:
    """`jobperf -w --json` in the background on the login host."""

    def __init__(self, cluster, job, flags="-rate 500ms", before=""):
        self.cluster = cluster
        self.name = f"watch-{next(cluster.names)}"
        command = f"echo $$ >{self.name}.pid; {before} exec jobperf -w --json {flags} {job}"
        cluster.run(
            f"touch {self.name}.out; setsid -f sh -c "
            + shlex.quote(f"sh -c {shlex.quote(command)}; echo $? >{self.name}.status")
            + f" >{self.name}.out 2>{self.name}.err"
        )

    def read(self, ending):
        return self.cluster.attempt(f"cat {self.name}.{ending}").stdout

    def reports(self):
        return [json.loads(line) for line in self.read("out").split("\n")[:-1]]

    def sees(self, condition):
        """Waits until the latest report meets the condition, and returns it."""
        return eventually(lambda: next((report for report in self.reports()[-1:] if condition(report)), None))

    def sees_statuses(self, *statuses):
        return self.sees(lambda report: tuple(node["status"] for node in report["nodes"]) == statuses)

    def signal(self, name):
        self.cluster.run(f"kill -{name} $(cat {self.name}.pid)")

    def final_report(self):
        assert eventually(lambda: self.read("status"), seconds=200) == "0\n", self.read("err")
        return parse_report(self.read("out").splitlines()[-1])
