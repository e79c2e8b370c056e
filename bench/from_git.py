"""Builds and installs a fresh clone of the last commit, and tries it on a real job. It needs root.

tests/release does the same with the packages. This way is here because its build takes minutes.
"""

import json
import subprocess
import tempfile
from pathlib import Path

from harness import MIB, ROOT, Verdicts, children_cpu_seconds, run_benchmark
from lab import Lab

JOB_MIB = 200
SCRIPT = f"until [ -e end ]; do sleep 0.2; done | srun load memory={JOB_MIB} ready read"


def install(prefix: Path) -> None:
    """By the commands of docs/install.md. The clone is gone afterwards."""
    with tempfile.TemporaryDirectory() as clone:
        for command in (
            ["git", "clone", ROOT.as_uri(), "."],
            ["scripts/setup", "build"],
            ["cmake", "--preset", "release"],
            ["cmake", "--build", "--preset", "release"],
            ["cmake", "--install", "build/release", "--strip", "--prefix", str(prefix)],
        ):
            subprocess.run(command, cwd=clone, capture_output=True, text=True, check=True, umask=0o022)


def try_on_a_job(lab: Lab, jobperf: Path) -> Verdicts:
    (lab.folder / "bin/jobperf").unlink()
    for host in ("login", "n1", "n2"):
        lab.run(f"mount -t tmpfs hidden {ROOT}", "root", host)
    job = lab.run(f"{jobperf} submit --parsable -t 10 -N2 --mem=1G --wrap '{SCRIPT}'")
    lab.run(f"timeout 120 sh -c 'until [ \"$(grep -cs ready slurm-{job}.out)\" = 2 ]; do sleep 0.2; done'")
    ranks = json.loads(lab.run(f"{jobperf} why --json --for 1s {job}"))["why"]["ranks"]
    lab.run("touch end; timeout 120 sh -c 'while squeue -h | grep -q .; do sleep 0.2; done'")
    peaks = [node["memory_peak_bytes"] / MIB for node in json.loads(lab.run(f"{jobperf} --json {job}"))["nodes"]]

    verdicts = Verdicts()
    verdicts.require("submit: the log ends with a report", "COMPLETED" in lab.run(f"cat slurm-{job}.out"))
    verdicts.require("why: both ranks are seen", [one["rank"] for one in ranks if one["name"] == "load"] == [0, 1])
    verdicts.require("The report has both nodes", len(peaks) == 2)
    verdicts.add("Its worst error in a node's memory peak, in MiB", max(abs(peak - JOB_MIB) for peak in peaks), 20)
    return verdicts


def main() -> int:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        prefix = Path(folder)
        prefix.chmod(0o755)
        before = children_cpu_seconds()
        install(prefix)
        print(f"The build took {children_cpu_seconds() - before:.0f} CPU-s.")
        with Lab("bare") as lab:
            return 0 if try_on_a_job(lab, prefix / "bin/jobperf").all_hold else 1


if __name__ == "__main__":
    run_benchmark(main)
