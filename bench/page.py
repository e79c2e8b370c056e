"""How soon Chromium shows the first plots of 64 nodes over seven days at 10 s, and how much it is sent."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import BUILD, SAMPLES_A_DAY, Verdicts, cost_of

ROUNDS = 5
DRIVER = Path(__file__).resolve().parents[1] / "ui/tests/drive.js"

# Two frames after the heat maps are in the page, they are on the screen.
FIRST_PLOTS = """new Promise((done) => {
  const look = () => document.querySelector("#memory .heat canvas") ? frames(2) : requestAnimationFrame(look);
  const frames = (left) => left ? requestAnimationFrame(() => frames(left - 1)) : done({
    seconds: performance.now() / 1000,
    sent: performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0),
    unpacked: performance.getEntries().reduce((sum, entry) => sum + (entry.decodedBodySize ?? 0), 0),
    text: document.body.innerText,
  });
  look();
})"""


def first_plots(link: str) -> tuple[float, float, float]:
    """In a browser that has just started: seconds since the request, and megabytes as sent and as unpacked."""
    calls = [[["goto", [link, {"waitUntil": "commit"}]]], [["evaluate", [FIRST_PLOTS]]]]
    command = ["node", str(DRIVER), shutil.which("chromium") or "chromium", "{}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as driver:
        time.sleep(5)  # the browser's own start is no part of it
        answers = driver.communicate("".join(json.dumps(call) + "\n" for call in calls))[0]
    seen = json.loads(answers.splitlines()[-1])["value"]
    if "node33: 200 GiB" not in seen["text"]:
        sys.exit("thinning has hidden the one sample of 200 GiB")
    return seen["seconds"], seen["sent"] / 1e6, seen["unpacked"] / 1e6


def main() -> int:
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        database, config, log = (Path(folder) / name for name in ("jobstats.db", "config.toml", "log"))
        cost_of(BUILD / "make-recording", database, 1, 64, 7 * SAMPLES_A_DAY)
        config.write_text('http.listen = "127.0.0.1"')
        command = [str(BUILD / "jobperf"), "-load", "-http", "-record-db", str(database), "1"]
        output = os.open(log, os.O_WRONLY | os.O_CREAT, 0o600)
        with subprocess.Popen(
            command, env={"HOME": folder, "JOBPERF_CONFIG": str(config)}, stdout=output, stderr=output
        ) as server:
            try:
                while "#token=" not in log.read_text() and server.poll() is None:
                    time.sleep(0.1)
                link = log.read_text().splitlines()[0].split()[-1]
                rounds = [first_plots(link) for _ in range(ROUNDS)]
            finally:
                server.terminate()
    seconds, sent, unpacked = sorted(rounds)[ROUNDS // 2]
    verdicts = Verdicts()
    verdicts.add("Seconds from the request to the first plots", seconds, 1)
    verdicts.add("Megabytes sent", sent, 2)
    verdicts.add("Megabytes without compression", unpacked, 2)
    return 0 if verdicts.all_hold else 1


if __name__ == "__main__":
    sys.exit(main())
