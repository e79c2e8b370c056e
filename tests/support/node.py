"""jobperfd and its hooks on this machine, without a scheduler. It takes root, as they do."""

import json
import os
import subprocess
import urllib.request
from contextlib import contextmanager

from support.product import execute
from support.site import JOBPERFD, as_under_its_unit, parse_metrics


class Node:
    def __init__(self, folder):
        self.folder = folder
        self.state = folder / "state"
        self.environment = {"JOBPERF_CONFIG": str(folder / "config.toml")}
        self.configure()

    def configure(self, more=""):
        (self.folder / "config.toml").write_text(
            f'reports.folder = "{self.folder}/reports"\n[service]\nstate_folder = "{self.state}"\ninterval = "1s"\n'
            f'node = "n1"\ndcgm_mapping_folder = "{self.folder}/dcgm"\n{more}\n'
        )

    def hook(self, name, job, then=lambda: None, **variables):
        """On a slow disk a hook leaves its work to a child. This waits for that too, by a pipe that it inherits."""
        environment = self.environment | {"SLURM_JOB_ID": job, "SLURM_JOB_UID": "0"} | variables
        reader, writer = os.pipe()
        result = execute([JOBPERFD, name], env=environment, pass_fds=[writer])
        os.close(writer)
        then()
        os.read(reader, 1)
        os.close(reader)
        assert (result.returncode, result.stdout) == (0, "")
        return result.stderr

    def run_job(self, job, **variables):
        self.hook("prolog", job, **variables)
        self.hook("epilog", job, **variables)

    def attempt(self, *words):
        return execute(
            [JOBPERFD, *words], env=self.environment | {"PATH": "/nonexistent", "HOME": str(self.folder), "TZ": "UTC"}
        )

    def text(self, *words):
        result = self.attempt(*words)
        assert result.returncode == 0, result
        return result.stdout

    def mapping(self):
        return {path.name: path.read_text() for path in (self.folder / "dcgm").iterdir()}

    def reports(self):
        return {path.parent.name: json.loads(path.read_text()) for path in self.folder.glob("reports/*/*/*.json")}

    @contextmanager
    def service(self):
        """In a PID namespace of its own, where it sees no real cluster's jobs."""
        command = ["unshare", "--pid", "--mount-proc", "--kill-child", *as_under_its_unit(), JOBPERFD]
        command += ["--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, env=self.environment, stderr=subprocess.PIPE, text=True) as running:
            try:
                self.log = ""
                while "Serving" not in (line := running.stderr.readline()):
                    assert line, self.log
                    self.log += line
                self.pid = running.pid
                self.url = f"http://127.0.0.1:{line.split()[-1].rstrip('.')}/metrics"
                yield
            finally:
                running.kill()
            self.log += running.stderr.read()

    def metric(self, name, **labels):
        try:
            text = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.url).read().decode()
        except urllib.error.HTTPError:
            return None
        return sum(
            value
            for (own, its), value in parse_metrics(text).items()
            if own == name and set(labels.items()) <= set(its)
        )
