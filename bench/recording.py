"""The size of a recording of 64 nodes at 10 s, and the cost of making and loading it, for one day and for ten."""

import sys
import tempfile
from pathlib import Path

from harness import BUILD, SAMPLES_A_DAY, Cost, Verdicts, cost_of

NODES = 64
ROUNDS = 5


def median(costs: list[Cost]) -> Cost:
    return sorted(costs, key=lambda cost: cost.cpu_seconds)[len(costs) // 2]


class Recording:
    def __init__(self, folder: Path, days: int) -> None:
        self.samples = NODES * SAMPLES_A_DAY * days
        self.database = folder / f"{days}.db"
        self.recorder = cost_of(BUILD / "make-recording", self.database, 1, NODES, SAMPLES_A_DAY * days)
        [self.journal] = folder.glob(f"{days}.db.journals/*")
        self.spare_journal = self.journal.rename(folder / f"{days}.spare")
        self.first_loads: list[Cost] = []
        self.later_loads: list[Cost] = []

    def load_twice(self) -> None:
        self.database.unlink(missing_ok=True)
        self.journal.hardlink_to(self.spare_journal)
        for costs in (self.first_loads, self.later_loads):
            costs.append(cost_of(BUILD / "jobperf", "-load", "-record-db", self.database, 1))
            if f"{self.samples} samples recorded" not in costs[-1].output:
                sys.exit(f"not all {self.samples} samples were loaded:\n{costs[-1].output}")


def main() -> int:
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        day, ten_days = Recording(Path(folder), 1), Recording(Path(folder), 10)
        for _ in range(ROUNDS):  # in turns, so that the machine's speed drifts alike for both
            day.load_twice()
            ten_days.load_twice()
        stored_bytes, journal_bytes = (path.stat().st_size for path in (day.database, day.spare_journal))

    first, later = median(day.first_loads), median(day.later_loads)
    verdicts = Verdicts()
    verdicts.add("Bytes a sample", stored_bytes / day.samples, 32)
    verdicts.add("First -load, which folds the journal: CPU seconds", first.cpu_seconds, 2)
    verdicts.add("First -load: MiB", first.memory_mib, 64)
    verdicts.add("Later -load: CPU seconds", later.cpu_seconds, 0.3)
    verdicts.add("Later -load: MiB", later.memory_mib, 64)
    verdicts.add(
        "Ten days over one: first -load's CPU", median(ten_days.first_loads).cpu_seconds / first.cpu_seconds, 10
    )
    verdicts.add(
        "Ten days over one: later -load's CPU", median(ten_days.later_loads).cpu_seconds / later.cpu_seconds, 10
    )
    verdicts.add(
        "Ten days over one: the recorder's memory", ten_days.recorder.memory_mib / day.recorder.memory_mib, 1.05
    )
    print(f"Until it is folded, the journal takes {journal_bytes / day.samples:.0f} bytes a sample.")
    return 0 if verdicts.all_hold else 1


if __name__ == "__main__":
    sys.exit(main())
