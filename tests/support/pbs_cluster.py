"""Drives tests/cluster/pbs-lab."""

import re
import shlex

from support.cluster import Cluster
from support.product import ROOT, eventually


class PbsCluster(Cluster):
    def __init__(self, kind):
        super().__init__(kind)
        self.script = ROOT / "tests/cluster/pbs-lab"

    def submit(self, script, options="", select="2:ncpus=2:mem=1024mb", **where):
        text = shlex.quote(f"#!/bin/bash\nexec >>log-$PBS_JOBID 2>&1\n{script}\n")
        return self.run(f"printf %s {text} | qsub -N test -j oe -l place=scatter -l select={select} {options}", **where)

    def log(self, job):
        return self.attempt(f"cat log-{job}").stdout

    def output(self, job):
        """What PBS itself keeps, which is where the streams of tasks lead."""
        return self.run(f"cat test.o{job.split('.')[0]}")

    def task(self, work):
        """The script's line that runs the workload on the second node."""
        return f"pbs_tmrsh n2 /bin/sh -c 'exec {self.folder}/bin/load {work} 2>>log-$PBS_JOBID'"

    def field(self, job, name):
        return re.search(rf"\n +{name} = (.*)", self.run(f"qstat -x -fw {job}"))[1]

    def active_jobs(self):
        return self.run("qselect", user="root")

    def await_end(self, job):
        eventually(lambda: self.attempt(f"qstat -fw {job}").returncode != 0, seconds=400)

    def clear(self):
        self.attempt("qselect | xargs -rn1 qdel", user="root")
        eventually(lambda: not self.active_jobs(), seconds=400)
        self.run("qmgr -c 'set server job_history_enable = true'", user="root")
