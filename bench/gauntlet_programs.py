"""The gauntlet's programs, their inputs, and the folder in which one runs."""

import hashlib
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import tomllib

INPUTS = Path("/var/tmp/jobperf-gauntlet")  # The lab's users may be unable to enter the checkout.
CATALOGUE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())

# Each rank starts here. It joins the cgroups that it is given, in which RANK stands for its number.
STEP = """#!/bin/bash
set -eo pipefail
export RANK=${{OMPI_COMM_WORLD_RANK:-${{SLURM_PROCID:-0}}}} IN={inputs} SHARED={shared} HOME=$PWD TMPDIR=$PWD
export LC_ALL=C OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1
export OMPI_MCA_btl=self,tcp
for cgroup in $GAUNTLET_CGROUPS; do echo $$ >"${{cgroup/RANK/$RANK}}/cgroup.procs"; done
{run}
"""


@dataclass(frozen=True)
class Program:
    name: str
    about: str
    prepare: str = ""
    run: str = ""
    python: str = ""
    cores: int = 1
    nodes: int = 1
    fills_cache: bool = False
    spike: bool = False
    cheap: bool = False

    @property
    def inputs(self) -> Path:
        return INPUTS / self.name

    @property
    def recipe(self) -> str:
        return f"{CATALOGUE['generators']}\n{self.prepare}"

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256((self.recipe + self.run + self.python).encode()).hexdigest()[:16]

    def make_inputs(self) -> None:
        stamp = self.inputs / ".recipe"
        if stamp.exists() and stamp.read_text() == self.recipe:
            return
        shutil.rmtree(self.inputs, ignore_errors=True)
        self.inputs.mkdir(parents=True)
        recipe = f"{self.recipe}\nfind . -type f -exec sync {{}} +"  # Dirty pages cannot be evicted.
        subprocess.run(["bash", "-ec", recipe], cwd=self.inputs, capture_output=True, text=True, check=True)
        stamp.write_text(self.recipe)

    def eviction(self) -> str:
        """A command that drops the inputs from the page cache, so that the next reader is charged for them."""
        return f"find {self.inputs} -type f -exec dd if={{}} iflag=nocache count=0 status=none ';'"

    def step(self, shared_name: str) -> str:
        """A script that runs it in the current folder."""
        run = f"/usr/bin/python3 - <<'END'\n{self.python}END" if self.python else self.run
        return STEP.format(inputs=self.inputs, shared=shared_name, run=run)


PROGRAMS = {name: Program(name, **fields) for name, fields in CATALOGUE["programs"].items()}
