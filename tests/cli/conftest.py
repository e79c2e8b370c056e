import os
import sys
import textwrap

import pytest

from support.product import ROOT, Sandbox
from support.replayed_pbs import ReplayedPbs

USUAL = {"State": "COMPLETED", "Start": "1000", "End": "4600", "Elapsed": "01:00:00", "NNodes": "1", "AllocCPUS": "1"}


class StandInSlurm(Sandbox):
    def __init__(self, folder):
        super().__init__(folder)
        self.environment["STAND_IN_SLURM"] = str(folder)
        for command in ("sacct", "scontrol", "sinfo", "sstat", "srun"):
            script = folder / "bin" / command
            script.write_text(
                f'#!/bin/sh\nexec {sys.executable} -S {ROOT}/tests/support/stand_in_slurm.py {command} "$@"\n'
            )
            script.chmod(0o755)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text)

    def reconfigure(self):
        """Reports stop using the limits that they have cached, as when Slurm or its configuration is replaced."""
        (self.folder / "bin/scontrol").touch()

    def accounts(self, table, cluster="."):
        """A table with | between its columns. Columns that it lacks get usual values."""
        header, *lines = textwrap.dedent(table).strip().split("\n")
        self.accounts_rows([dict(zip(header.split("|"), line.split("|"), strict=True)) for line in lines], cluster)

    def accounts_rows(self, rows, cluster="."):
        rows = [{**USUAL, **row, "Cluster": row.get("Cluster", "lab")} for row in rows]
        lines = ["\x1f".join(rows[0]), *("\x1f".join(row.values()) for row in rows)]
        self.write(f"{cluster}/sacct.txt", "\n".join(lines) + "\n")

    def replays(self, release, moment):
        data = ROOT / f"tests/data/slurm-{release}"
        self.write("sacct.txt", (data / f"{moment}-sacct.txt").read_text())
        if moment == "live":
            self.write("jobs.txt", (data / "live-scontrol.txt").read_text().replace("(61001)", f"({os.getuid()})"))
            self.write("sstat.txt", (data / "live-sstat.txt").read_text())


@pytest.fixture
def slurm(tmp_path):
    return StandInSlurm(tmp_path)


@pytest.fixture
def pbs(tmp_path):
    return ReplayedPbs(tmp_path)
