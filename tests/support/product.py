"""The programs under test, and how close a figure must come to the truth."""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
JOBPERF = Path(os.environ.get("JOBPERF_BINARY", ROOT / "build/release/jobperf"))
LOAD = ROOT / "build/dev/load"
KIB, MIB, GIB = 2**10, 2**20, 2**30


def about_cpu(seconds):
    return pytest.approx(seconds, rel=0.05)


def about_memory(mib):
    return pytest.approx(mib * MIB, abs=(0.05 * mib + 10) * MIB)


def execute(command, timeout=180, **options):
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([str(word) for word in command], text=True, timeout=timeout, **streams | options)


def parse_report(text):
    """Also checks that every null has a reason, and no reason lacks its null."""
    report = json.loads(text)
    check_reasons(report)
    return report


def check_reasons(report):
    def nulls(value, path):
        if value is None:
            yield ".".join(path)
        elif isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield from nulls(item, [*path, str(key)])

    nested = ("parts", "earlier_attempts")
    assert set(nulls({key: value for key, value in report.items() if key not in nested}, [])) == set(report["absent"])
    assert not [path for path, reason in report["absent"].items() if reason in ("", "not known")]
    for key in nested:
        for part in report[key]:
            check_reasons(part)


def assert_fails_clearly(result, status, *words):
    assert (result.returncode, result.stdout) == (status, ""), result
    assert result.stderr.startswith("jobperf: ")
    assert result.stderr.count("\n") == 1, result.stderr
    for word in words:
        assert word in result.stderr


def eventually(condition, seconds=120):
    """The time is a guard against hanging, far above what is needed, and no measure of speed."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return result


def rest_of(terminal):
    """What is left on a terminal whose other end is closed. One read may bring only a part of it."""
    data = b""
    with contextlib.suppress(OSError):  # EIO stands for the end
        while part := os.read(terminal, 4096):
            data += part
    os.close(terminal)
    return data


def row(text, label):
    """What follows the label on its line of a text report, with single spaces."""
    line = next(line.strip() for line in text.splitlines() if line.strip().startswith(label))
    return " ".join(line.removeprefix(label).split())


class Sandbox:
    """Runs the binary with a folder as its home, and only the commands in that folder's bin."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "bin").mkdir()
        self.environment = {"PATH": f"{folder}/bin", "HOME": str(folder), "LANG": "C.UTF-8", "TZ": "UTC"}
        self.environment["PBS_CONF_FILE"] = "/nonexistent"

    def attempt(self, *arguments, stderr=subprocess.PIPE, **variables):
        return execute([JOBPERF, *arguments], env=self.environment | variables, cwd=self.folder, stderr=stderr)

    def text(self, *arguments, **variables):
        result = self.attempt(*arguments, **variables)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    def on_a_terminal(self, *arguments):
        terminal, own_end = os.openpty()
        execute([JOBPERF, *arguments], env=self.environment | {"TERM": "xterm"}, stdout=own_end)
        os.close(own_end)
        return rest_of(terminal).decode()

    def report(self, *arguments, **variables):
        return parse_report(self.text("--json", *arguments, **variables))
