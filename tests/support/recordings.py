"""A database of recordings, as the real binary sees it on a machine without a scheduler."""

import contextlib
import csv
import json
import sqlite3
import subprocess

from support.product import JOBPERF, LOAD, MIB, ROOT, eventually, execute, parse_report


class Recordings:
    def __init__(self, folder):
        self.path = folder / "jobstats.db"
        self.journal_folder = folder / "jobstats.db.journals"
        self.environment = {"PATH": "/nonexistent", "HOME": str(folder)}

    def command(self, *arguments):
        """Names the database only where it is used: elsewhere the flag gets a warning."""
        is_unused = "url" in arguments or ("run" in arguments and "-record" not in arguments)
        database = [] if is_unused else ["-record-db", self.path]
        return [str(word) for word in (JOBPERF, *database, *arguments)]

    def attempt(self, *arguments):
        return execute(self.command(*arguments), env=self.environment)

    def text(self, *arguments):
        result = self.attempt(*arguments)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    def run(self, *work, rate="100ms"):
        """Records the workload, and returns the report that it got at once."""
        result = self.attempt("run", "-record", "--json", "-rate", rate, LOAD, *work)
        assert result.returncode == 0
        return parse_report(result.stderr)

    def start(self, *work, rate="100ms", stderr=subprocess.PIPE):
        """A usual pipe holds a second of reports, and a recorder whose pipe is full takes no samples."""
        command = self.command("run", "-record", "-w", "--json", "-rate", rate, LOAD, *work)
        options = {"stderr": stderr, "pipesize": MIB, "text": True, "start_new_session": True}
        return subprocess.Popen(command, env=self.environment, **options)

    def await_running(self, job, condition=lambda _: True):
        """A recorder waits only half a second for its disk, so its reports may be ahead of its recording."""

        def fitting_report():
            text = self.attempt("-load", "--json", job).stdout
            report = text and parse_report(text)
            return report and report["job"]["state"] == "RUNNING" and condition(report) and report

        return eventually(fitting_report)

    def invent(self, job, nodes, samples_each, gpus_each=0, meshing=0, gap=range(0)):
        result = execute(
            [
                ROOT / "build/release/make-recording",
                self.path,
                job,
                nodes,
                samples_each,
                gpus_each,
                meshing,
                gap.start,
                gap.stop,
            ]
        )
        assert (result.returncode, result.stderr) == (0, "")

    def load(self, job):
        return parse_report(self.text("-load", "--json", job))

    def rows(self, job):
        return list(csv.DictReader(self.text("export", job, "--format", "csv").splitlines()))

    def listed(self):
        return json.loads(self.text("recordings", "--json"))

    def journals(self):
        return sorted(self.journal_folder.glob("*"))

    def sql(self, statement):
        with contextlib.closing(sqlite3.connect(self.path)) as connection, connection:
            return connection.execute(statement).fetchall()
