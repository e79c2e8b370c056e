"""Prints the outcomes of the trial of `jobperf why`, and holds them against the targets."""

from dataclasses import dataclass, field

from harness import Verdicts
from why_cases import Case
from why_cost import LookCost
from why_looks import Look
from why_timers import MpiShare

SHARES = {"compute": "comp", "mpi": "mpi", "thread_wait": "thr", "io": "io", "cpu_wait": "cpu", "idle": "idle"}
NONE = 0.5  # A target for a count that must be 0, since the verdicts divide by it.


@dataclass
class Outcome:
    case: Case
    stacks: Look
    proc: Look
    cost: LookCost | None = None
    timed: Look | None = None
    mpi_shares: list[MpiShare] = field(default_factory=list)

    @property
    def looks(self) -> list[Look]:
        return [look for look in (self.stacks, self.proc, self.cost and self.cost.look, self.timed) if look]

    @property
    def stacks_are_right(self) -> bool:
        return bool(self.stacks.why) and self.stacks.causes[:1] == ([self.case.cause] if self.case.cause else [])

    @property
    def proc_is_true(self) -> bool:
        return bool(self.proc.why) and not self.case.untrue(self.proc.causes)


def said(look: Look, method: str) -> str:
    if not look.why:
        return "no answer"
    return (",".join(look.causes) or "-") + ("" if look.why["method"] == method else f" ({look.why['method']})")


def percent(value: float | None) -> str:
    return "?" if value is None else f"{value:.0f}"


def print_heading() -> None:
    print(f"{'':<25}{'expected':<16}{'stacks':<27}{'/proc':<23}" + "".join(f"{name:>5}" for name in SHARES.values()))


def print_row(outcome: Outcome) -> None:
    case, time = outcome.case, outcome.stacks.why.get("time", {})
    shares = "".join(f"{percent(time.get(f'{name}_percent')):>5}" for name in SHARES)
    remark = "  MISSED" * (not outcome.stacks_are_right) + "  WRONG IN /proc" * (not outcome.proc_is_true)
    answers = f"{said(outcome.stacks, 'stacks'):<26} {said(outcome.proc, 'proc'):<23}"
    print(f"{case.name:<25}{case.cause or '-':<16}{answers}{shares}{remark}")
    for share in outcome.mpi_shares:
        print(f"  rank {share.rank}: {percent(share.reported_percent)} % in MPI; timed, {share.timed_percent:.1f} %")
    if cost := outcome.cost:
        memory = f"{cost.charged_mib:.1f} MiB charged, {cost.resident_mib:.1f} MiB resident"
        print(f"  a look: {cost.look.end - cost.look.start:.1f} s, {cost.cores_percent:.2f} % of the cores, {memory}")


def meet_targets(outcomes: list[Outcome]) -> bool:
    """A target is left out if none of its cases was run."""
    faults = [outcome for outcome in outcomes if outcome.case.cause]
    healthy = [outcome for outcome in outcomes if not outcome.case.cause]
    looks = [look for outcome in outcomes for look in outcome.looks]
    errors = [share.error for outcome in outcomes for share in outcome.mpi_shares]
    costs = [outcome.cost for outcome in outcomes if outcome.cost]
    print()
    verdicts = Verdicts()
    if looks:
        verdicts.add(f"Looks without an answer, of {len(looks)}", sum(not look.why for look in looks), NONE)
        verdicts.add("Seconds that an answer takes beyond its look", max(look.extra_seconds for look in looks), 5)
    if faults:
        missed = sum(not outcome.stacks_are_right for outcome in faults)
        verdicts.add(f"% of {len(faults)} faults with a wrong first cause or none", 100 * missed / len(faults), 5)
        wrong = sum(bool(outcome.case.untrue(outcome.proc.causes)) for outcome in faults)
        verdicts.add("Faults of which /proc says something untrue", wrong, NONE)
    if healthy:
        accused = sum(any(look.causes for look in outcome.looks) for outcome in healthy)
        verdicts.add(f"Healthy runs with a cause, of {len(healthy)}", accused, NONE)
    if errors:
        verdicts.add("Points between a rank's MPI share and its timers", max(errors), 5)
    if costs:
        verdicts.add("% of the job's cores that a look takes", max(cost.cores_percent for cost in costs), 1)
        verdicts.add("MiB a node, charged to the step", max(cost.charged_mib for cost in costs), 32)
        verdicts.add("MiB a node, resident", max(cost.resident_mib for cost in costs), 32)
    if faults:
        named = sum(outcome.proc.causes[:1] == [outcome.case.cause] for outcome in faults)
        untrue = [outcome.case.name for outcome in faults if outcome.case.untrue(outcome.stacks.causes)]
        print(f"/proc alone has the right first cause in {named} of {len(faults)}.")
        print(f"With stacks, something untrue is among the causes of: {', '.join(untrue) or 'none'}.")
    return verdicts.all_hold
