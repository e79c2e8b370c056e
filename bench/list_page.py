"""How soon the page of `jobperf list -http` can be used once 10,000 jobs have arrived, and how soon it withdraws."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import BUILD, ROOT, Verdicts

JOBS = 10_000
COLUMNS = "JobID JobName User State Submit Start End Elapsed Timelimit NNodes NodeList AllocCPUS ReqMem TotalCPU MaxRSS"

# Two frames after a change, it is on the screen.
TIMINGS = """(async () => {
  const frame = () => new Promise(requestAnimationFrame);
  const shown = async (condition) => { while (!condition()) await frame(); await frame(); await frame(); };
  const timed = async (act) => {
    const start = performance.now();
    act();
    await shown(() => true);
    return performance.now() - start;
  };
  await shown(() => document.querySelector("tbody tr"));
  const arrived = performance.getEntries().find((entry) => entry.name.endsWith("api/jobs")).responseEnd;
  const first = performance.now() - arrived;
  const count = document.querySelector("#count").innerText;
  const sorting = await timed(() => document.querySelector("[aria-label='Sort by Name']").click());
  const search = document.querySelector("#search");
  search.value = "rule7";
  const filtering = await timed(() => search.dispatchEvent(new Event("input", { bubbles: true })));
  const grouping = await timed(() => document.querySelector("#grouped").click());
  return { count, seconds: [first, sorting, filtering, grouping].map((milliseconds) => milliseconds / 1000) };
})()"""


def write_scheduler(folder: Path) -> None:
    """The jobs are invented, since only the browser is timed."""
    rows = [COLUMNS.split()]
    for number in range(1, JOBS + 1):
        start = int(time.time()) - 7200 - number * 30
        times = f"{start} {start} {start + 3600} 01:00:00 04:00:00"
        figures = f"alice COMPLETED {times} 1 n1 4 16G {number % 240}:00".split()
        rows.append([str(number), f"snakejob.rule{number % 50}.{number}.sh", *figures, ""])
        rows.append([f"{number}.batch", "batch", *figures, f"{number}M"])
    (folder / "answer").write_text("".join("\x1f".join(row) + "\x1f\n" for row in rows))
    for command, script in (("sacct", f"exec /bin/cat {folder}/answer"), ("scontrol", "true"), ("squeue", "true")):
        (folder / command).write_text(f"#!/bin/sh\n{script}\n")
        (folder / command).chmod(0o755)


def main() -> int:
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        folder = Path(name)
        write_scheduler(folder)
        (folder / "config.toml").write_text('http.listen = "127.0.0.1"')
        environment = {"HOME": name, "PATH": name, "JOBPERF_CONFIG": f"{name}/config.toml"}
        output = os.open(folder / "log", os.O_WRONLY | os.O_CREAT, 0o600)
        command = [str(BUILD / "jobperf"), "list", "-http", "--user=alice"]
        browser = ["node", str(ROOT / "ui/tests/drive.js"), shutil.which("chromium") or "chromium", "{}"]
        with (
            subprocess.Popen(command, env=environment, stdout=output, stderr=output) as server,
            subprocess.Popen(browser, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as driver,
        ):

            def call(method: str, argument: str) -> str:
                assert driver.stdin and driver.stdout
                print(json.dumps([[method, [argument]]]), file=driver.stdin, flush=True)
                return driver.stdout.readline()

            try:
                time.sleep(5)  # the browser's own start is no part of it
                call("goto", (folder / "log").read_text().splitlines()[0].split()[-1])
                seen = json.loads(call("evaluate", TIMINGS))["value"]
                server.send_signal(signal.SIGSTOP)
                stalled = time.monotonic()
                call("waitForSelector", "#connection.trouble")
                withdrawal_seconds = time.monotonic() - stalled
            finally:
                server.kill()
    if seen["count"].strip() != f"{JOBS} jobs":
        sys.exit(f"the page shows {seen['count']}")
    verdicts = Verdicts()
    labels = ("from the data to the first rows", "to sort", "to filter", "to group")
    for label, seconds in zip(labels, seen["seconds"], strict=True):
        verdicts.add(f"Seconds {label}", seconds, 1)
    verdicts.add("Seconds from a stall to saying so", withdrawal_seconds, 5)
    return 0 if verdicts.all_hold else 1


if __name__ == "__main__":
    sys.exit(main())
