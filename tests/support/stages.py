"""A pipeline of five programs whose needs are known."""

import pytest

from support.product import LOAD, MIB

# Each has its MiB, its CPU seconds, and what it does. Two are joined by a pipe.
# In a virtual machine, touching 400 MiB can take a second of CPU time, and the seconds leave room for that.
STAGES = {
    "trim": (100, 2, "memory=100 cpu=2"),
    "align": (400, 2, "cpu=0.5 memory=400 free cpu=2 sleep=1"),
    "unpack": (60, 1, "memory=60 sleep=1 cpu=1"),
    "order": (200, 1, "memory=200 cpu=1 read sleep=1"),
    "call": (150, 1.5, "sleep=0.5 memory=150 cpu=1.5"),
}


def write_stages(folder, load=LOAD):
    for name in STAGES:
        (folder / name).symlink_to(load)
    trim, align, unpack, order, call = (f"{folder / name} {work}" for name, (_, _, work) in STAGES.items())
    script = folder / "stages.sh"
    script.write_text(f"#!/bin/sh\n{trim}\n{align}\n{unpack} | {order}\n{call}\ntrue\n")
    return script


def assert_stages_are_told_apart(report):
    programs = {program["name"]: program for program in report["programs"] if program["name"] in STAGES}
    assert {name: (one["memory_peak_bytes"], one["cpu_seconds"]) for name, one in programs.items()} == {
        name: (pytest.approx(mib * MIB, rel=0.1), pytest.approx(seconds, rel=0.2))
        for name, (mib, seconds, _) in STAGES.items()
    }
    assert programs["trim"]["first_time"] < programs["align"]["last_time"] < programs["call"]["last_time"]
