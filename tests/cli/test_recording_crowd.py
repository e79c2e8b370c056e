"""Many recorders and readers on one database, killed at random."""

import contextlib
import json
import os
import random
import signal
import subprocess
import time
from datetime import datetime

import pytest

from support.product import ROOT, eventually

RECORDERS = 200


def milliseconds(text):
    return round(datetime.fromisoformat(text).timestamp() * 1000)


def reported_samples(log):
    """A recorder reports a sample only after it has recorded it."""
    reports = [json.loads(line) for line in log.read_text().split("\n")[:-1]]
    return reports[0]["job"]["id"], {milliseconds(report["nodes"][0]["sample_time"]) for report in reports}


@pytest.mark.parametrize("locks", ["work", "fail", "do nothing"])
def test_nothing_is_lost_or_doubled(recordings, tmp_path, locks):
    if locks != "work":
        recordings.environment |= {"LD_PRELOAD": str(ROOT / "build/dev/libbroken-fcntl.so"), "FCNTL_LOCKS": locks}
    chance = random.Random(locks)
    logs = [tmp_path / f"{index}.log" for index in range(RECORDERS)]
    recorders, readers = [], []

    def read_and_kill():
        command = recordings.command("recordings")
        readers.append(
            subprocess.Popen(command, env=recordings.environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        )
        time.sleep(chance.uniform(0, 0.15))
        alive = [reader for reader in readers if reader.poll() is None]
        if alive and (len(alive) > 3 or chance.random() < 0.5):
            chance.choice(alive).kill()

    try:
        for log in logs:
            with log.open("w") as file:
                recorders.append(recordings.start("sleep=600", rate="1s", stderr=file))
        eventually(lambda: all("\n" in log.read_text() for log in logs))
        for index, recorder in enumerate(recorders):
            if index % 2:
                read_and_kill()
            if index % 3:
                recorder.terminate()  # it folds its own journal as it ends
            if index % 3 != 1:
                time.sleep(chance.uniform(0, 0.03))
                os.killpg(recorder.pid, signal.SIGKILL)
        for recorder in recorders:
            recorder.wait()
    finally:
        for recorder in recorders:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(recorder.pid, signal.SIGKILL)
    outcomes = {(reader.communicate()[1], reader.returncode) for reader in readers}
    assert (b"", -signal.SIGKILL) in outcomes
    assert outcomes <= {(b"", 0), (b"", -signal.SIGKILL)}

    counts = {job["job_id"]: job["samples"] for job in recordings.listed()}
    assert (len(counts), recordings.journals(), recordings.sql("PRAGMA integrity_check")) == (RECORDERS, [], [("ok",)])
    for job, reported in map(reported_samples, logs):
        times = [milliseconds(row["time"]) for row in recordings.rows(job)]
        assert len(times) == counts[job]
        assert times == sorted(times)
        assert len(times) - len(set(times)) <= 1  # the last sample may fall in the millisecond of the one before
        assert reported <= {stored + rounding for stored in times for rounding in (-1, 0, 1)}
