"""The gauntlet's figures, and whether they meet their targets."""

from gauntlet_runs import Case, Rerun
from harness import MIB

SLACK_MIB = 384
COLUMNS = "{:<16}{:>6}{:>10}{:>14}{:>9}  {:<11}{:<15}{}"


def describe(rerun: Rerun) -> str:
    return rerun.outcome if rerun.has_died else f"same, {rerun.slowdown:.2f}"


def print_heading(title: str) -> None:
    print(f"\n{title}. MiB; the need and the requests are for a node, the peak and its bounds for the job.")
    seff = "seff + 20 %" if title.startswith("accounting") else ""
    print(COLUMNS.format("", "need", "peak", "bounds", "request", "basis", "rerun", seff).rstrip())


def print_row(case: Case) -> None:
    figures = (case.report["used"][f"memory_peak{which}_bytes"] for which in ("", "_lower", "_upper"))
    peak, lower, upper = ("?" if size is None else f"{size / MIB:.0f}" for size in figures)
    seff = f"{case.by_seff.request_mib:.0f}: {describe(case.by_seff)}" if case.by_seff else ""
    cells = case.need_mib, peak, f"{lower}-{upper}", f"{case.advised.request_mib:.0f}", case.basis
    print(COLUMNS.format(case.program.name, *cells, describe(case.advised), seff).rstrip())


def is_tight(case: Case) -> bool:
    return case.advised.request_mib <= 2 * case.need_mib + SLACK_MIB


def check(label: str, offenders: list[Case], tolerated: int = 0) -> bool:
    holds = len(offenders) <= tolerated
    names = " ".join(case.program.name for case in offenders)
    print(f"{label}: {len(offenders)} (target {tolerated}) {names}".rstrip() + ("" if holds else "  MISSED"))
    return holds


def meet_targets(cases: list[Case]) -> bool:
    """They are all of one way."""
    if cases[0].way == "accounting":
        unexcused = [case for case in cases if case.advised.has_died and case.basis != "estimated"]
        return check("Reruns that died, though the basis was not `estimated`", unexcused)
    harmed = [case for case in cases if not case.advised.is_unharmed]
    loose = [case for case in cases if not is_tight(case)]
    fillers = [case for case in cases if case.program.fills_cache]
    loose_fillers = [case for case in fillers if not is_tight(case)]
    checks = [
        check("Reruns that died, differed or were slow", harmed),
        check(f"Requests above twice the need + {SLACK_MIB} MiB", loose, len(cases) // 10),
        check("Those of them that fill the cache", loose_fillers, max(0, len(fillers) - 1)),
    ]
    return all(checks)
