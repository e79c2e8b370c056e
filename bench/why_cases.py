"""The cases of the trial of `jobperf why`, and their inputs."""

from dataclasses import dataclass, field
from pathlib import Path

import tomllib

from gauntlet_programs import Program
from harness import ROOT

RESULTS = ROOT / "build/why"
CATALOGUE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())


class Input(Program):
    @property
    def inputs(self) -> Path:
        return RESULTS / "inputs" / self.name


@dataclass(frozen=True)
class Case:
    name: str
    run: str
    cause: str = ""
    also: list[str] = field(default_factory=list)
    marker: str = "^ready$"
    job: str = "-c 2"
    inputs: list[str] = field(default_factory=list)
    timers: bool = False
    cost: bool = False

    def script(self, inputs: Path) -> str:
        return f"#!/bin/bash\nIN={inputs}\n{CATALOGUE['prelude']}{self.run}\n"

    def untrue(self, causes: list[str]) -> list[str]:
        return [cause for cause in causes if cause != self.cause and cause not in self.also]


INPUTS = {name: Input(name, about=name, prepare=recipe) for name, recipe in CATALOGUE["inputs"].items()}
CASES = {name: Case(name, **fields) for name, fields in CATALOGUE["cases"].items()}
