"""The cost of looking at one job beside 20,000 recordings and beside 10, and of folding that many journals."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness import BUILD, Verdicts, cost_of

FEW, MANY = 10, 20000
SAMPLES_EACH = 30
ROUNDS = 21


def jobperf_seconds(database: Path, *arguments: object, expected: str = "solver") -> float:
    cost = cost_of(BUILD / "jobperf", "-record-db", database, *arguments)
    if expected not in cost.output:
        sys.exit(f"'{expected}' is missing from:\n{cost.output}")
    return cost.cpu_seconds


def compare(few: Path, many: Path, *arguments: object) -> tuple[float, float]:
    """The median CPU seconds of each. They take turns, so that the machine's speed drifts alike for both."""
    rounds = [(jobperf_seconds(few, *arguments), jobperf_seconds(many, *arguments)) for _ in range(ROUNDS)]
    beside_few, beside_many = (statistics.median(column) for column in zip(*rounds, strict=True))
    return beside_few, beside_many


def main() -> int:
    costs: dict[tuple[str, str], tuple[float, float]] = {}
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        few, many = Path(folder, "few.db"), Path(folder, "many.db")
        cost_of(BUILD / "make-recording", few, f"1-{FEW}", 1, SAMPLES_EACH)
        cost_of(BUILD / "make-recording", many, f"1-{MANY}", 1, SAMPLES_EACH)
        for command in ("list", "-load"):
            costs[command, "journals"] = compare(few, many, command, FEW)
        jobperf_seconds(few, "recordings")
        start = time.monotonic()
        fold_cpu_seconds = jobperf_seconds(many, "recordings", expected=str(MANY))
        fold_seconds = time.monotonic() - start
        for command in ("list", "-load"):
            costs[command, "recordings"] = compare(few, many, command, FEW)

    verdicts = Verdicts()
    for (command, others), (beside_few, beside_many) in costs.items():
        if others == "recordings":
            verdicts.add(f"{command} JOB beside {MANY:,} recordings over {FEW}", beside_many / beside_few, 2)
    for (command, others), seconds in costs.items():
        few_ms, many_ms = (1000 * value for value in seconds)
        print(f"{command} JOB: {few_ms:.1f} CPU-ms beside {FEW} {others}, {many_ms:.1f} beside {MANY:,}.")
    print(f"Folding and listing the {MANY:,} journals took {fold_seconds:.1f} s, and {fold_cpu_seconds:.1f} CPU-s.")
    return 0 if verdicts.all_hold else 1


if __name__ == "__main__":
    sys.exit(main())
