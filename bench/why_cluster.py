"""The lab with the trial's programs on it, and a case as a job there."""

import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gauntlet_cluster import Cluster
from why_cases import INPUTS, RESULTS, Case

SOURCES = Path(__file__).with_name("why_programs")
BUILDS = {
    "ranks-openmpi": ("mpicc.openmpi", "mpi_ranks.c"),
    "ranks-mpich": ("mpicc.mpich", "mpi_ranks.c"),
    "omp-threads": ("gcc", "-fopenmp", "omp_threads.c"),
}
START_SECONDS = 180


class BrokenCase(Exception):
    """The trial has failed, rather than jobperf."""


@dataclass(frozen=True)
class Job:
    case: Case
    id: str
    log: Path

    def output(self) -> str:
        return self.log.read_text(errors="replace") if self.log.exists() else ""


class TrialCluster(Cluster):
    def __init__(self, binaries: Path, cases: list[Case]) -> None:
        super().__init__(binaries)
        self.needed = {name for case in cases for name in case.inputs}
        self.inputs = self.folder / "inputs"

    def install(self) -> None:
        """As copies, since the lab's users may be unable to enter the checkout."""
        programs = self.folder / "bin"
        programs.mkdir()
        shutil.copy(self.binaries / "jobperf", programs)
        for name, command in BUILDS.items():
            subprocess.run(
                [*command, "-O2", "-o", programs / name], cwd=SOURCES, capture_output=True, text=True, check=True
            )
        shutil.copytree(SOURCES, self.inputs, copy_function=shutil.copyfile)
        for name in self.needed:
            INPUTS[name].make_inputs()
            shutil.copytree(INPUTS[name].inputs, self.inputs / name)
        # A job is charged only for the pages that it is the first to read, and dirty pages cannot be evicted.
        evict = "-exec sync {} ';' -exec dd if={} iflag=nocache count=0 status=none ';'"
        self.run(f"chmod -R a+rX {self.inputs}; find {self.inputs} -type f {evict}", "root")

    def is_active(self, job: Job) -> bool:
        return job.id in self.run("squeue -h -o %i").split()

    def check_alive(self, job: Job) -> None:
        if not self.is_active(job):
            raise BrokenCase("it has ended by itself")

    def wait_for_marker(self, job: Job) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not re.search(job.case.marker, job.output(), re.MULTILINE):
            self.check_alive(job)
            if time.monotonic() > deadline:
                raise BrokenCase(f"it has not printed its marker in {START_SECONDS} s")
            time.sleep(0.2)

    @contextmanager
    def started(self, case: Case) -> Iterator[Job]:
        """The job is past its start-up on entry, and has left the cores on exit."""
        folder = self.folder / "home/alice" / case.name
        self.run(f"mkdir {folder}")
        (folder / "job.sh").write_text(case.script(self.inputs))
        answer = self.run(f"cd {folder} && sbatch --parsable -J {case.name} -o log -t 60 --mem 4G {case.job} job.sh")
        job = Job(case, answer.split(";")[0], folder / "log")
        try:
            self.wait_for_marker(job)
            yield job
            self.check_alive(job)
        finally:
            self.run(f"scancel --quiet {job.id}")
            while self.is_active(job):
                time.sleep(0.2)
            (RESULTS / f"{case.name}.log").write_text(job.output())
            shutil.rmtree(folder)
