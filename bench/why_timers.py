"""Compares each rank's share in MPI with the program's own timers."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass

from why_cluster import BrokenCase
from why_looks import Look

TIMER = re.compile(r"^timer (\d+) ([\d.]+) ([\d.]+)\n", re.MULTILINE)


@dataclass(frozen=True)
class MpiShare:
    rank: int
    timed_percent: float
    reported_percent: float | None

    @property
    def error(self) -> float:
        return math.inf if self.reported_percent is None else abs(self.reported_percent - self.timed_percent)


def mpi_shares(output: str, look: Look) -> list[MpiShare]:
    """The answer does not say when the look began, so it is taken to lie in the middle of the call."""
    margin = max(0, look.extra_seconds / 2)
    readings = defaultdict(list)
    for rank, moment, in_mpi in TIMER.findall(output):
        if look.start + margin <= float(moment) <= look.end - margin:
            readings[int(rank)].append((float(moment), float(in_mpi)))
    if look.why and (len(readings) < 2 or any(len(own) < 2 for own in readings.values())):
        raise BrokenCase("its ranks have not printed their timers")
    reported = {rank["rank"]: rank["time"].get("mpi_percent") for rank in look.why.get("ranks", [])}
    return [
        MpiShare(rank, 100 * (own[-1][1] - own[0][1]) / (own[-1][0] - own[0][0]), reported.get(rank))
        for rank, own in sorted(readings.items())
        if len(own) > 1
    ]
