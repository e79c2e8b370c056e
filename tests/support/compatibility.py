"""Finds what would break a program that was written against a release's JSON, CSV or metrics. Additions break none."""

import csv
import math
import re

from support.site import parse_metrics

# Sentences for a reader, and advice, which gets better: these keep only their types.
FREE_VALUES = {"notes", "message", "suggested"}
# The releases' bounds did not always hold, so these may have become wider or unknown. Those in samples are as stored.
CORRECTED_BOUNDS = {"memory_peak_lower_bytes", "memory_peak_upper_bytes"}
# The releases gave these for a run that they had seen in part as if they had seen all of it.
CORRECTED_IF_SEEN_IN_PART = {"incomplete", "cores_mean", "efficiency"}


# Release a3fd0bd took no I/O from jobperfd's reports, and nothing at all where the job had a recording. With them,
# these may have grown, and the other figures have moved a little.
GROWN_WITH_JOBPERFD = ("read_bytes", "written_bytes", "energy_joules", "energy_wh")


def is_corrected_by_jobperfd(sentence):
    path, released, current = re.fullmatch(r"(\S+) was (.*), and is (.*)|.*", sentence).groups()
    if path and path.endswith("cpu_source"):
        return current == "'measured'"
    if not path or not all(re.fullmatch(r"[\d.]+", text) for text in (released, current)) or "time" in path:
        return False
    if path.endswith(GROWN_WITH_JOBPERFD):
        return float(current) > float(released)
    return math.isclose(float(released), float(current), rel_tol=0.03)


def type_of(value):
    return "number" if type(value) in (int, float) else type(value).__name__


def is_same(released, current):
    if type_of(released) == type_of(current) == "number":
        return math.isclose(released, current, rel_tol=1e-9, abs_tol=1e-4)  # JSON has four decimals
    return released == current


def json_breaks(released, current, path="", with_values=True, free=frozenset(FREE_VALUES | CORRECTED_BOUNDS)):
    """A sentence for each key that has gone, or has another type or value. What was null may have become known.

    Without values, any figure may be null, and each item of a list must be like the first released one.
    """
    if released is None or (current is None and not with_values):
        return
    if type_of(released) != type_of(current):
        yield f"{path} was {released!r}, and is {current!r}"
    elif isinstance(released, dict):
        if "schema" in released:
            free |= {"time"}  # of the report itself
        if released.get("job", {}).get("state") == "UNKNOWN":
            free |= CORRECTED_IF_SEEN_IN_PART
        for key, value in released.items():
            if key not in current:
                yield f"{path}.{key} has gone"
            elif key != "absent":
                free_below = frozenset() if key == "samples" else free
                yield from json_breaks(
                    value, current[key], f"{path}.{key}", with_values and key not in free, free_below
                )
    elif isinstance(released, list):
        if with_values and len(released) != len(current):
            yield f"{path} had {len(released)} items, and has {len(current)}"
        models = released if with_values else released[:1] * len(current)
        for index, (model, item) in enumerate(zip(models, current, strict=False)):
            yield from json_breaks(model, item, f"{path}.{index}", with_values, free)
    elif with_values and not is_same(released, current):
        yield f"{path} was {released!r}, and is {current!r}"
    elif path.endswith("_bytes") and isinstance(released, int) and not isinstance(current, int):
        yield f"{path} was a whole number, and is {current!r}"


def csv_breaks(released, current):
    def cell(text):
        return float(text) if re.fullmatch(r"-?\d+(\.\d+)?", text) else text or None

    def rows(text):
        return [{name: cell(value) for name, value in row.items()} for row in csv.DictReader(text.splitlines())]

    return json_breaks(rows(released), rows(current), free=frozenset())


def metric_breaks(released, current, with_values=True):
    """Without values, a series needs only its labels' names."""
    types = set(re.findall(r"^# TYPE (\w+) (\w+)$", current, re.M))
    for name, kind in re.findall(r"^# TYPE (\w+) (\w+)$", released, re.M):
        if (name, kind) not in types:
            yield f"{name} is no longer a {kind}"

    def identity(labels):
        return set(labels) if with_values else set(dict(labels))

    series = parse_metrics(current)
    for (name, labels), value in parse_metrics(released).items():
        found = [now for (other, own), now in series.items() if other == name and identity(labels) <= identity(own)]
        is_corrected = name.removeprefix("jobperf_job_") in CORRECTED_BOUNDS
        if not found:
            yield f"{name}{dict(labels)} has gone"
        elif with_values and not is_corrected and not (len(found) == 1 and is_same(value, found[0])):
            yield f"{name}{dict(labels)} was {value}, and is {found}"
