"""The size of a recording of 64 nodes at 10 s, and the cost of making and loading it, for one day and for ten."""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, SAMPLES_A_DAY, Cost, Verdicts, cost_of

NODES = 64
ROUNDS = 5


@dataclass
class Run:
    recorder: Cost
    first_load: Cost
    load: Cost
    journal_bytes_a_sample: float
    bytes_a_sample: float


def load(database: Path, samples: int) -> Cost:
    cost = cost_of(BUILD / "jobperf", "-load", "-record-db", database, 1)
    if f"{samples} samples recorded" not in cost.output:
        sys.exit(f"not all {samples} samples were loaded:\n{cost.output}")
    return cost


def median(costs: list[Cost]) -> Cost:
    return sorted(costs, key=lambda cost: cost.cpu_seconds)[len(costs) // 2]


def run(days: int) -> Run:
    samples = NODES * SAMPLES_A_DAY * days
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:

        def bytes_a_sample() -> float:
            return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file()) / samples

        database = Path(folder) / "jobstats.db"
        recorder = cost_of(BUILD / "make-recording", database, 1, NODES, SAMPLES_A_DAY * days)
        journal_size = bytes_a_sample()
        [journal] = Path(folder).rglob("*.journal")
        spare = Path(folder) / "spare"
        journal.rename(spare)
        firsts, laters = [], []
        for _ in range(ROUNDS):
            database.unlink(missing_ok=True)
            journal.hardlink_to(spare)
            firsts.append(load(database, samples))
            laters.append(load(database, samples))
        spare.unlink()
        return Run(recorder, median(firsts), median(laters), journal_size, bytes_a_sample())


def main() -> int:
    day, ten_days = run(1), run(10)
    verdicts = Verdicts()
    verdicts.add("Bytes a sample", day.bytes_a_sample, 32)
    verdicts.add("First -load, which folds the journal: CPU seconds", day.first_load.cpu_seconds, 2)
    verdicts.add("First -load: MiB", day.first_load.memory_mib, 64)
    verdicts.add("Later -load: CPU seconds", day.load.cpu_seconds, 0.3)
    verdicts.add("Later -load: MiB", day.load.memory_mib, 64)
    verdicts.add(
        "Ten days over one: first -load's CPU", ten_days.first_load.cpu_seconds / day.first_load.cpu_seconds, 10
    )
    verdicts.add("Ten days over one: later -load's CPU", ten_days.load.cpu_seconds / day.load.cpu_seconds, 10)
    verdicts.add(
        "Ten days over one: the recorder's memory", ten_days.recorder.memory_mib / day.recorder.memory_mib, 1.05
    )
    print(f"Until it is folded, the journal takes {day.journal_bytes_a_sample:.0f} bytes a sample.")
    return 0 if verdicts.all_hold else 1


if __name__ == "__main__":
    sys.exit(main())
