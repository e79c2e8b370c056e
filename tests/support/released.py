"""What a release stored, laid out so that the binary under test can read it without a cluster."""

import json
import os
import pwd
import shutil
import sys
from types import SimpleNamespace

from support.browser import Served
from support.product import JOBPERF, ROOT, Sandbox

RELEASES = ROOT / "tests/data/released"
USER = pwd.getpwuid(os.getuid()).pw_name
SINCE = "--since 2020-01-01 --user all"

# By the file in a release's printed/ folder: whether Slurm and jobperfd's reports are there, and the arguments.
COMMANDS = {
    "report-recorded.json": (True, "--json 1"),
    "report-requeued.json": (True, "--json 2"),
    "report-from-jobperfd.json": (True, "--json 3"),
    "report-array.json": (True, "--json 4"),
    "list.json": (True, f"list --json {SINCE}"),
    "list.csv": (True, f"list --csv {SINCE}"),
    "list-by-name.json": (True, f"list --json --group-by name {SINCE}"),
    "list-by-name.csv": (True, f"list --csv --group-by name {SINCE}"),
    "advise.json": (True, "advise --json 1 3"),
    "recordings.json": (False, "recordings --json"),
    "load-database.json": (False, "-load --json --processes 1"),
    "load-requeued.json": (False, "-load --json 2"),
    "load-journal.json": (False, "-load --json 6"),
    "load-run.json": (False, "-load --json {run}"),
    "export.json": (False, "export --format json 1"),
    "export.csv": (False, "export --format csv 1"),
    "export-journal.csv": (False, "export --format csv 6"),
}
# The same for the page of job 1's recording.
ROUTES = {
    "page-report.json": "/api/report",
    "page-status.json": "/api/status",
    "page-chart.json": "/api/chart?points=4",
    "page.prom": "/metrics",
}


class ReplayedRelease(Sandbox):
    """jobperf reads a folder of reports only if its name is its owner's, so alice's jobs become this user's."""

    def __init__(self, samples, folder, has_cluster):
        super().__init__(folder)
        self.samples = samples
        self.database = folder / ".local/share/jobstats.db"
        shutil.copytree(samples / "recordings", self.database.parent)
        if has_cluster:
            self.add_cluster()

    def add_cluster(self):
        folder = self.folder
        shutil.copytree(self.samples / "slurm", folder / "slurm")
        shutil.copytree(self.samples / "reports/alice", folder / "reports" / USER)
        for path in (folder / "slurm/sacct.txt", *folder.glob("reports/*/*/*.json")):
            path.write_text(path.read_text().replace("alice", USER))
        (folder / "config.toml").write_text(f'[reports]\nfolder = "{folder}/reports"\n')
        self.environment |= {"STAND_IN_SLURM": f"{folder}/slurm", "JOBPERF_CONFIG": f"{folder}/config.toml"}
        stand_in = f"{sys.executable} -S {ROOT}/tests/support/stand_in_slurm.py"
        for command in ("sacct", "scontrol"):
            (folder / "bin" / command).write_text(f'#!/bin/sh\nexec {stand_in} {command} "$@"\n')
            (folder / "bin" / command).chmod(0o755)

    def prints(self, arguments):
        run = json.loads((self.samples / "live/run.json").read_text())["job"]["id"]
        text = self.text(*arguments.format(run=run).split())
        return text.replace(f'"{USER}"', '"alice"').replace(f",{USER},", ",alice,")

    def serves(self, *arguments):
        home = SimpleNamespace(path=self.database, environment=self.environment, command=lambda *all: [JOBPERF, *all])
        return Served(home, *arguments)
