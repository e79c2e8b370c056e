#!/usr/bin/env python3
"""Logs a job's nodes and GPUs to a Weights & Biases run of their own.

    jobperf -w --json -rate 30s [JOB] | jobperf_wandb.py

WANDB_PROJECT, WANDB_RUN_GROUP, WANDB_MODE, WANDB_DIR and the like apply as usual.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import signal
import sys
import tempfile
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NoReturn

Json = dict[str, Any]

JOB_FIGURES = ("cores_now", "cpu_seconds", "memory_bytes", "gpu_utilization_mean_percent", "gpu_energy_wh")
NODE_FIGURES = ("cores_now", "cpu_seconds", "memory_bytes", "cache_bytes", "read_bytes", "written_bytes")
GPU_FIGURES = (
    "utilization_percent",
    "memory_bytes",
    "energy_joules",
    "power_watts",
    "temperature_celsius",
    "sm_activity_percent",
    "tensor_activity_percent",
    "dram_activity_percent",
)
# These are meant for the job's own run, which a second writer would damage.
OTHER_RUN_VARIABLES = ("WANDB_RUN_ID", "WANDB_RESUME", "WANDB_NAME", "WANDB_SWEEP_ID", "WANDB_SERVICE")
FINAL_REPORT_SECONDS = 2


def keep_out_of_the_way() -> None:
    with suppress(OSError):
        Path("/proc/self/comm").write_text("jobperf")  # which is left out of the figures, with its children
        Path("/proc/self/oom_score_adj").write_text("1000")  # rather us than the job
    for name in OTHER_RUN_VARIABLES:
        os.environ.pop(name, None)
    for number in (signal.SIGUSR1, signal.SIGUSR2):  # `scancel --full --signal` means them for the job
        signal.signal(number, signal.SIG_IGN)
    # jobperf has often had the same signal, and answers it with a final report. Then input ends where it runs dry.
    signal.signal(signal.SIGALRM, lambda *_: os.set_blocking(sys.stdin.fileno(), False))
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: signal.alarm(FINAL_REPORT_SECONDS))


def fail(message: str) -> NoReturn:
    print(f"jobperf_wandb: {message}", file=sys.stderr, flush=True)
    os._exit(1)  # without W&B's waiting at exit


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """W&B retries without end, and the job's script may be waiting for us."""
    timer = threading.Timer(seconds, fail, [f"W&B did not answer within {seconds:g} s."])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def read_reports(lines: Iterable[bytes]) -> Iterator[Json]:
    for number, line in enumerate(lines, 1):
        report = None
        with suppress(ValueError):
            report = json.loads(line)
        if isinstance(report, dict) and "schema" in report:
            if report["job"]["state"] != "PENDING":
                yield report
        elif number == 1:
            fail("the input is not that of 'jobperf -w --json', which has one report a line.")
        else:  # as when its writer was killed
            print(f"jobperf_wandb: line {number} is not a report, and was skipped.", file=sys.stderr)


def present(prefix: str, values: Json, names: Iterable[str] = ()) -> Json:
    return {prefix + name: values[name] for name in names or values if values.get(name) is not None}


def seconds_of(time: str) -> float:
    return datetime.fromisoformat(time.replace("Z", "+00:00")).timestamp()


def parts_of(report: Json) -> Iterator[tuple[str, Json]]:
    """The tasks of an array (123_4, 123[4]) or the components of a heterogeneous job (123+1), with their prefixes."""
    if not report["parts"]:
        yield "", report
    for part in report["parts"]:
        if index := re.match(r"\d+[_+\[](\d+)", part["job"]["id"]):
            yield f"part{index[1]}.", part


class History:
    """Turns reports into rows. Each pass over it starts from the first row."""

    def __init__(self, first: Json, later: Iterator[Json], kept_rows: IO[str]) -> None:
        self.latest = first
        self.start = seconds_of(first["job"]["start_time"] or first["time"])
        self.reports = chain([first], later)
        self.kept_rows = kept_rows
        self.places: dict[str, list[str]] = {}

    def __iter__(self) -> Iterator[Json]:
        self.kept_rows.seek(0)
        yield from map(json.loads, self.kept_rows)
        for report in self.reports:
            self.latest, now = report, seconds_of(report["time"])
            if row := self.figures(report):
                row |= {"elapsed_seconds": round(now - self.start, 3), "_timestamp": now}
                print(json.dumps(row), file=self.kept_rows)
                yield row

    def figures(self, report: Json) -> Json:
        """Leaves out what would pass for present and whole: ended parts, silent nodes, and sums that lack one."""
        is_whole = report["job"]["state"] == "RUNNING" and not report["used"]["incomplete"]
        row = present("job/", report["used"], JOB_FIGURES) if is_whole else {}
        for prefix, part in parts_of(report):
            for node in part["nodes"]:
                place = self.number(f"{prefix}node", node["name"])
                if part["job"]["state"] == "RUNNING" and node["status"] == "ok":
                    row |= present(f"{place}/", node, NODE_FIGURES)
                    for gpu in node["gpus"]:
                        row |= present(self.number(f"{place}.gpu", gpu["uuid"]) + "/", gpu, GPU_FIGURES)
        return row

    def number(self, kind: str, name: str) -> str:
        """Numbers and not names, so that the charts of runs on different hosts overlay."""
        names = self.places.setdefault(kind, [])
        if name not in names:
            names.append(name)
        return f"{kind}{names.index(name)}"

    def summary(self) -> Json:
        report = self.latest
        names = {f"{self.number(kind, name)}/name": name for kind, names in self.places.items() for name in names}
        findings = [finding["message"] for finding in report["findings"]]
        words = {"state": report["job"]["state"], "findings": findings, "notes": report["notes"]}
        return present("used/", report["used"]) | present("efficiency/", report["efficiency"]) | names | words


def publish(history: History, run_id: str, patience: float, folders: list[Path]) -> None:
    """Adds the run's folder to the list. If the server knows the run, it goes on from its last step."""
    import wandb  # type: ignore[import]  # slow, so only once signals are handled

    job = history.latest["job"]
    about = present("", job, ("id", "cluster", "name", "user", "account", "partition"))
    settings = wandb.Settings(console="off", symlink=False, silent=True, x_disable_stats=True, x_disable_meta=True)
    try:
        with within(patience):
            run = wandb.init(
                id=run_id,
                resume="allow" if folders else None,
                name=f"{job['name']}-{job['id']}",
                job_type="jobperf",
                config={"job": about, "requested": present("", history.latest["requested"])},
                settings=settings,
            )
            folders.append(Path(run.dir).parent)
            print(f"jobperf_wandb: logging to {folders[-1] if run.offline else run.url}", file=sys.stderr)
            run.define_metric("elapsed_seconds", hidden=True)
            run.define_metric("*", step_metric="elapsed_seconds")
            rows = islice(history, run.step, None)
        for row in rows:
            with within(patience):
                run.log(row)
        with within(patience):
            run.summary.update(history.summary())
            run.finish()
    finally:
        with within(patience), suppress(Exception, SystemExit):
            wandb.teardown()


def log_job(reports: Iterator[Json], patience: float) -> None:
    first = next(reports, None) or fail("the input has no report of a job that has started.")
    run_id, home = uuid.uuid4().hex[:12], Path(os.environ.get("WANDB_DIR", "."))
    folders: list[Path] = []
    home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile("w+", dir=home) as kept_rows:  # not in /tmp, which may be the job's memory
        history = History(first, reports, kept_rows)
        try:
            publish(history, run_id, patience, folders)
        except Exception:
            # A scheduler sends SIGTERM to every process of a job, and W&B's helper dies of it without saving.
            publish(history, run_id, patience, folders)
            if folders[0] != folders[-1]:
                shutil.rmtree(folders[0])


def main() -> None:
    keep_out_of_the_way()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--timeout", type=float, default=30, metavar="SECONDS", help="how long to wait for W&B (30)")
    patience = parser.parse_args().timeout
    if not 0 < patience < threading.TIMEOUT_MAX:
        parser.error("--timeout takes a positive number of seconds")
    if sys.stdin.isatty():
        parser.error("pipe 'jobperf -w --json' into this")
    try:
        log_job(read_reports(sys.stdin.buffer), patience)
    except Exception as error:
        fail(f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
