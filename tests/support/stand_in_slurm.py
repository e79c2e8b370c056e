"""Answers as Slurm's commands from captured text: for other releases, and for faults that a lab cannot make.

Run as `stand_in_slurm.py COMMAND ARGUMENT...`, it reads the folder $STAND_IN_SLURM, and below that the folder
named by --clusters: sacct.txt (any columns, byte 0x1F between them), jobs.txt, config.txt, partition.txt,
node.txt, sinfo.txt, steps.txt and sstat.txt. A file named "down" makes the controller fail.
"""

import os
import re
import sys
from pathlib import Path


def read_table(text, delimiter):
    header, _, body = text.partition("\n")
    names = header.split(delimiter)
    pattern = f"([^{delimiter}]*)[{delimiter}]" * (len(names) - 1) + f"([^{delimiter}\n]*)\n"
    return [dict(zip(names, values, strict=True)) for values in re.findall(pattern, body)]


def is_selected(row, job):
    ids = (row["JobID"].split(".")[0], row.get("JobIDRaw", "").split(".")[0])
    return job in ids or re.split("[_+]", ids[0])[0] == job


def print_table(rows, options):
    names = options["--format"].split(",")
    delimiter = options.get("--delimiter", "|")
    for values in [names, *([row.get(name, "") for name in names] for row in rows)]:
        print(*values, sep=delimiter, end=delimiter + "\n")


def show_job(text, job):
    base, _, part = job.replace("+", "_").partition("_")
    wanted = rf"(Array|Het)JobId={base} \w+={part} " if part else rf"JobId={base} "
    records = [record for record in text.split("\n\n") if re.search(wanted, record.partition("JobName=")[0])]
    if not records:
        sys.exit("slurm_load_jobs error: Invalid job id specified")
    print(*records, sep="\n\n")


def main(command, *arguments):
    options = dict(argument.partition("=")[::2] for argument in arguments)
    folder = Path(os.environ["STAND_IN_SLURM"], options.get("--clusters", ""))

    def read(name):
        return (folder / name).read_text() if (folder / name).exists() else ""

    if command == "srun":
        print("slurm 21.08.8") if "--version" in options else sys.exit("no step may start on this release")
    elif command in ("sacct", "sstat"):
        jobs = options.get("--jobs", "").split(",")
        rows = read_table(read(f"{command}.txt"), "\x1f" if command == "sacct" else "|")
        print_table([row for row in rows if any(is_selected(row, job) for job in jobs) or not any(jobs)], options)
    elif (folder / "down").exists():
        sys.exit("slurm_load_jobs error: Unable to contact slurm controller (connect failure)")
    elif "job" in options:
        show_job(read("jobs.txt"), arguments[-1])
    elif command == "sinfo":
        print(read("sinfo.txt"))
    elif "step" in options:
        print(read("steps.txt"))
    elif "node" in options:
        print(read("node.txt"))
    else:
        print(read("config.txt" if "config" in options else "partition.txt"))


if __name__ == "__main__":
    main(*sys.argv[1:])
