"""The cost of merging a look at 1,000 simulated nodes of 64 ranks, and of writing it as text and as JSON."""

import sys

from harness import BUILD, Verdicts, cost_of


def main() -> int:
    cost = cost_of(BUILD / "merge-ranks")
    if "Imbalance between ranks" not in cost.output:
        sys.exit(f"the slow ranks were not found:\n{cost.output}")
    verdicts = Verdicts()
    verdicts.add("CPU seconds for 64,000 ranks", cost.cpu_seconds, 5)
    print(f"It took {cost.memory_mib:.0f} MiB.")
    return 0 if verdicts.all_hold else 1


if __name__ == "__main__":
    sys.exit(main())
