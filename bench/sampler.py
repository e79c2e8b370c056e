"""What a sampler costs at one sample a second while it is recorded, beside the floor and prmon. It needs root."""

import csv
import itertools
import json
import shutil
import sys
import time
from dataclasses import dataclass, field
from datetime import datetime

from harness import BUILD, PEERS, Process, Verdicts, find_process, run_benchmark
from lab import Lab

SECONDS = 245  # two whole periods of the rarest scans
GPUS = 2
FLOOR_FILES = (
    "memory/{}/memory.usage_in_bytes",
    "memory/{}/memory.stat",
    "memory/{}/memory.max_usage_in_bytes",
    "cpuacct/{}/cpuacct.usage",
)
# Some twenty processes a second start, take memory and end, beside 63 that stay.
CHURN = "load memory=8 fork=63 sleep=3600 & echo ready; while :; do load memory=8 sleep=0.04; done"


@dataclass
class Meter:
    """A process's CPU time, read again and again."""

    process: Process
    readings: list[tuple[float, float, float]] = field(default_factory=list)
    peak_mib: float = 0

    def read(self) -> None:
        self.readings.append((time.time(), self.process.cpu_seconds(), self.process.first_thread_cpu_seconds()))
        self.peak_mib = self.process.peak_mib()

    def microseconds_a_second(self) -> float:
        first, last = self.readings[0], self.readings[-1]
        return (last[1] - first[1]) / (last[0] - first[0]) * 1e6


class Watched:
    """A job, and a jobperf on the login host that records it."""

    # If samplers woke together, each would warm the caches for the next.
    rates_ms = itertools.count(1000, 7)

    def __init__(self, lab: Lab, processes: int, options: str = "", environment: str = "") -> None:
        self.lab, self.processes, self.environment = lab, processes, environment
        self.job = start_job(lab, processes, options)
        self.database = f"-record-db {self.job}.db"

    def watch(self) -> Meter:
        flags = f"-w -record {self.database} -rate {next(self.rates_ms)}ms"
        self.lab.run_in_background(f"env {self.environment} jobperf {flags} {self.job}")
        self.meter = Meter(self.lab.process("jobperf", "sample", f"environment=SLURM_JOB_ID={self.job}"))
        return self.meter

    def evaluate(self) -> None:
        """From just after one scan to just after a later one, so that scans have their true share."""
        rows = list(csv.DictReader(self.lab.run(f"jobperf export {self.database} {self.job}").splitlines()))
        self.latest = rows[-1]
        times = [datetime.fromisoformat(row["time"]).timestamp() for row in rows]
        scans = [moment for moment, row in zip(times, rows, strict=True) if row["processes"]]
        if {row["processes"] for row in rows} - {"", str(self.processes)}:
            sys.exit(f"the sampler has not seen {self.processes} processes")
        self.oldest_scan_seconds = max(later - earlier for earlier, later in itertools.pairwise([*scans, times[-1]]))

        readings = self.meter.readings
        ends = [scan + 0.3 for scan in scans[1:] if scan + 0.3 < readings[-1][0]]
        first, last = (next(reading for reading in readings if reading[0] > end) for end in (ends[0], ends[-1]))
        self.samples = len(times)
        counted = sum(first[0] < moment <= last[0] for moment in times)
        self.microseconds, self.first_thread_microseconds = ((last[i] - first[i]) / counted * 1e6 for i in (1, 2))


def start_job(lab: Lab, processes: int, options: str = "") -> str:
    return lab.start(f"echo $$; exec load memory=8 fork={processes} ready sleep=3600", f"-w n1 {options}")


def start_busy_job(lab: Lab) -> Meter:
    job = lab.start(CHURN, "-w n1")
    lab.run_in_background(f"jobperf -w -record -record-db {job}.db -rate 1s {job}")
    return Meter(lab.process("jobperf", "sample", f"environment=SLURM_JOB_ID={job}"))


def start_floor(lab: Lab) -> Meter:
    job = start_job(lab, 64)
    cgroup = lab.run(f"cd /sys/fs/cgroup/cpuacct && echo slurm*/uid_*/job_{job}", host="n1")
    lab.run_in_background(" ".join(["floor", *("/sys/fs/cgroup/" + f.format(cgroup) for f in FLOOR_FILES)]), host="n1")
    return Meter(lab.process("floor"))


def start_prmon(lab: Lab) -> Meter:
    job = start_job(lab, 64)
    pid = lab.run(f"head -n 1 slurm-{job}.out")
    files = ["--filename", f"{lab.folder}/prmon.txt", "--json-summary", f"{lab.folder}/prmon.json"]
    lab.run_in_background(f"{PEERS}/prmon --pid {pid} --interval 1 {' '.join(files)}", "root", "n1")
    return Meter(find_process(PEERS / "prmon", *files))


def check_prmon(lab: Lab) -> None:
    latest = list(csv.DictReader((lab.folder / "prmon.txt").read_text().splitlines(), delimiter="\t"))[-1]
    if int(latest["nprocs"]) < 64:
        sys.exit(f"prmon has seen only {latest['nprocs']} processes; it may need pstree")


def install_nvml(lab: Lab) -> str:
    """The environment in which NVML's stand-in shows busy cards."""
    folder = lab.folder / "home/alice"
    shutil.copy(BUILD / "libbench-nvml.so", folder / "libnvidia-ml.so.1")
    card = {
        "name": "NVIDIA H100 80GB HBM3",
        "gpm": {"1": 88, "2": 71, "3": 40, "5": 55, "10": 33},
        "utilization": 88,
        "memory": {"total": 80 << 30, "reserved": 1 << 29, "used": 61 << 30},
        "milliwatts": 520_000,
        "celsius": 61,
        "sm_megahertz": 1410,
        "memory_megahertz": 1593,
        "throttles": 0,
        "compute": [],
    }
    (folder / "cards").write_text(json.dumps({"cards": [{"uuid": f"GPU-{n}", **card} for n in range(GPUS)]}))
    return f"LD_LIBRARY_PATH={folder} STAND_IN_NVML={folder}/cards"


def main() -> int:
    with Lab("bare", nodes=1) as lab, Lab("linuxproc", nodes=1) as plain_lab:
        small, large = Watched(lab, 64), Watched(lab, 640)
        with_gpus = Watched(lab, 64, f"--gres=gpu:{GPUS}", install_nvml(lab))
        without_cgroups = Watched(plain_lab, 64)
        watched = (small, large, with_gpus, without_cgroups)
        floor, prmon = start_floor(lab), start_prmon(lab)
        busy, busy_without_cgroups = start_busy_job(lab), start_busy_job(plain_lab)
        meters = [floor, prmon, busy, busy_without_cgroups, *(job.watch() for job in watched)]
        deadline = time.time() + SECONDS
        while time.time() < deadline:
            for meter in meters:
                meter.read()
            time.sleep(1.9)
        for job in watched:
            job.evaluate()
        check_prmon(lab)
        if not with_gpus.latest.get(f"gpu{GPUS - 1}_utilization_percent"):
            sys.exit("the GPUs have not been read")
        calls = len((lab.folder / "home/alice/cards.log").read_text().split()) / with_gpus.samples / GPUS

    least = floor.microseconds_a_second()
    verdicts = Verdicts()
    verdicts.add("CPU with 64 processes, over the floor's", small.microseconds / least, 2.5)
    verdicts.add("CPU with 640 processes, over that with 64", large.microseconds / small.microseconds, 1.5)
    verdicts.add("MiB with 64 processes", small.meter.peak_mib, 4.5)
    verdicts.add("% of a core with 64 processes", small.microseconds / 1e4, 0.1)
    verdicts.add("% of a core in a busy job", busy.microseconds_a_second() / 1e4, 0.3)
    verdicts.add(
        "CPU without cgroups, over prmon's", without_cgroups.microseconds / prmon.microseconds_a_second(), 0.25
    )
    verdicts.add("Oldest scan with 64 processes, in seconds", small.oldest_scan_seconds, 30)
    verdicts.add("Oldest scan with 640 processes, in seconds", large.oldest_scan_seconds, 120)
    print(f"\n{'':<42}{'µs a sample':>12}{'over floor':>12}{'MiB':>8}")
    for label, microseconds, meter in (
        ("The floor", least, floor),
        ("jobperf, 64 processes", small.microseconds, small.meter),
        ("jobperf, 640 processes", large.microseconds, large.meter),
        ("jobperf, a busy job", busy.microseconds_a_second(), busy),
        ("jobperf, a busy job without cgroups", busy_without_cgroups.microseconds_a_second(), busy_without_cgroups),
        ("jobperf, 64 without cgroups", without_cgroups.microseconds, without_cgroups.meter),
        (f"jobperf, 64 and {GPUS} GPUs", with_gpus.microseconds, with_gpus.meter),
        ("  without the threads that call NVML", with_gpus.first_thread_microseconds, with_gpus.meter),
        ("prmon, 64 processes", prmon.microseconds_a_second(), prmon),
    ):
        print(f"{label:<42}{microseconds:>12.0f}{microseconds / least:>12.1f}{meter.peak_mib:>8.1f}")
    print(f"A sample makes {calls:.0f} calls to NVML for each GPU.")
    return 0 if verdicts.all_hold else 1


if __name__ == "__main__":
    run_benchmark(main)
