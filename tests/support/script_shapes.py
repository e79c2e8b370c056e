"""Runs each script of tests/cluster/script_shapes.toml twice: as the scheduler's own job, and under jobperf submit."""

import re
import shlex
from dataclasses import dataclass

import tomllib

from support.product import ROOT, eventually

SHAPES = tomllib.loads((ROOT / "tests/cluster/script_shapes.toml").read_text())
WAYS = ("without", "through")  # of equal length, since scripts print their folders
REPORT = re.compile(r"\nJob Summary\n(  .*\n|\n[A-Z].*\n(?=  ))*")
# What differs between any two jobs.
NUMBERED = [
    (r"(without|through)/", "WAY/"),
    (r"^(slurmstepd|srun|\[[-\dT:.]+\] error).*\n", ""),
    (r"job0*\d+/", "jobN/"),
    (r"\d+\.login", "N.login"),
    (r"^(SLURM_JOB_?ID|SLURM_TASK_PID|SLURM_TOPOLOGY_ADDR|SLURMD_NODENAME|SLURM_(JOB_)?NODELIST|HOSTNAME)=.*", r"\1"),
]


@dataclass
class Outcome:
    printed: str
    files: dict
    ending: str
    reports: int


def without_numbers(text):
    for pattern, replacement in NUMBERED:
        text = re.sub(pattern, replacement, text, flags=re.M)
    return text


def run_shapes(cluster, names, commands, ending_of):
    """Gives {way: {name: Outcome}}. `commands` has the line that stands for SUBMIT in each way."""
    top = cluster.folder / "home/alice" / f"shapes-{next(cluster.names)}"
    lines = []
    for name in names:
        for way, command in zip(WAYS, commands, strict=True):
            shape = SHAPES[name]
            script = shape.get("script", "")
            (top / way / name).mkdir(parents=True)
            is_whole = script.startswith("#!") or shape.get("bare")
            (top / way / name / "job.sh").write_text(script if is_whole else f"#!/bin/bash\n{script}\n")
            line = shape.get("submit", "SUBMIT job.sh").replace("SUBMIT", command)
            lines.append(f"(cd {way}/{name}; bash -c {shlex.quote(line)}) >{way}/{name}.printed 2>&1")
    (top / "submit-all").write_text("\n".join(lines))
    cluster.run(f"chown -R alice {top}", user="root")
    cluster.run(f"cd {top}; bash submit-all; true")
    eventually(lambda: not cluster.active_jobs(), seconds=400)

    def outcome(folder):
        printed = folder.with_suffix(".printed").read_text()
        job = re.search(r"\d+", printed)
        assert job, (folder.name, printed)
        texts = {
            re.sub(rf"(?<!task-){job[0]}\b", "N", str(path.relative_to(folder))): path.read_text(errors="replace")
            for path in folder.rglob("*")
            if path.is_file() and path.name != "job.sh"
        }
        return Outcome(
            printed.replace(job[0], "N"),
            {name: without_numbers(REPORT.sub("", text)) for name, text in texts.items()},
            ending_of(job[0]),
            sum(len(REPORT.findall(text)) for text in texts.values()),
        )

    return {way: {name: outcome(top / way / name) for name in names} for way in WAYS}


def assert_alike(outcomes, expected_ending):
    """It names every shape that differs, and not only the first."""
    faults = []
    for name, alone in outcomes["without"].items():
        shape, measured = SHAPES[name], outcomes["through"][name]
        is_as_described = alone.ending == expected_ending(shape.get("ends", "COMPLETED 0:0")) and any(
            shape["shows"] in text for text in alone.files.values()
        )
        if not is_as_described or measured != Outcome(
            alone.printed, alone.files, alone.ending, shape.get("reports", 1)
        ):
            faults.append(f"{name}\n  alone:    {alone}\n  measured: {measured}")
    assert not faults, "\n".join(faults)
