"""One call of `jobperf why`, and what it answered."""

import json
import time
from dataclasses import dataclass
from typing import Any

from why_cases import RESULTS
from why_cluster import Job, TrialCluster

PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Look:
    why: dict[str, Any]  # It is empty if there was no answer.
    seconds: int
    start: float
    end: float

    @property
    def causes(self) -> list[str]:
        return [cause["id"] for cause in self.why.get("causes", [])]

    @property
    def extra_seconds(self) -> float:
        return self.end - self.start - self.seconds


def look(cluster: TrialCluster, job: Job, seconds: int, label: str, flags: str = "") -> Look:
    """As the job's owner, on the login host. The answer and any complaints are kept under that label."""
    complaints = job.log.with_name(f"{label}.err")
    command = f"timeout -k 5 {seconds + PATIENCE_SECONDS} jobperf why --json --for {seconds}s {flags} {job.id}"
    start = time.time()
    answer = cluster.run(f"{command} </dev/null 2>{complaints} || echo status $? >>{complaints}")
    end = time.time()
    (RESULTS / f"{job.case.name}.{label}.json").write_text(answer + "\n")
    if text := complaints.read_text(errors="replace"):
        (RESULTS / f"{job.case.name}.{label}.err").write_text(text)
    try:
        why = json.loads(answer).get("why") or {}
    except json.JSONDecodeError:
        why = {}
    return Look(why, seconds, start, end)
