"""jobperfd with 128 Slurm jobs on its node: hooks, reports, a database, and a scrape every 10 s."""

import shutil
import time
from pathlib import Path

from harness import BUILD, ROOT, Process, Verdicts, run_benchmark
from lab import Lab

JOBS = 128
SECONDS = 120
SCRAPE = "exec 3<>/dev/tcp/127.0.0.1/9477 && printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&3 && cat <&3"


def set_up(lab: Lab) -> None:
    etc = lab.folder / "etc"
    program = shutil.copy(BUILD / "jobperfd", lab.folder / "bin")
    settings = (etc / "slurm.conf").read_text().replace("CPUs=8 ", f"CPUs={JOBS} ")
    for hook in ("prolog", "epilog"):
        (etc / hook).write_text((ROOT / "deploy/slurm" / hook).read_text().replace("/usr/sbin/jobperfd", str(program)))
        (etc / hook).chmod(0o755)
        settings += f"{hook}={etc / hook}\n"
    (etc / "slurm.conf").write_text(settings + "PrologFlags=contain\n")
    for daemon, host in (("slurmctld", "login"), ("slurmd", "n1")):
        pid = f"pgrep -o -x {daemon}"
        lab.run(f"p=$({pid}); kill $p; while kill -0 $p 2>/dev/null; do sleep 0.1; done; {daemon}", "root", host)

    (lab.folder / "reports").mkdir()
    (etc / "jobperf").mkdir()
    (etc / "jobperf/config.toml").write_text(
        f'reports.folder = "{lab.folder}/reports"\nservice.state_folder = "{lab.folder}/state"\n'
        f'database = {{host = "127.0.0.1", name = "test", snapshot_interval = {SECONDS}}}\n'
    )
    data = f"--no-defaults --datadir={lab.folder}/jobs-db"
    lab.run(f"mariadb-install-db {data}", "root", "n1")
    lab.run_in_background(f"mariadbd {data} --user=root --skip-grant-tables --bind-address=127.0.0.1", "root", "n1")
    lab.run_in_background("jobperfd", "root", "n1")


def service_and_its_server(lab: Lab) -> list[Process]:
    service = lab.process("jobperfd")
    if Path(f"/proc/{service.pid}/comm").read_text() != "jobperfd\n":
        service = Process(int(Path(f"/proc/{service.pid}/stat").read_text().split()[3]))
    return [service, Process(int(Path(f"/proc/{service.pid}/task/{service.pid}/children").read_text()))]


def main() -> int:
    with Lab() as lab:
        set_up(lab)
        time.sleep(2)
        parts = service_and_its_server(lab)
        for _ in range(JOBS):  # one by one: slurmd loses some of a hundred launches that come at once
            lab.start("load memory=4 ready sleep=3000; true", "-w n1 --mem=32")
        time.sleep(20)

        start_time, cpu_before = time.monotonic(), sum(part.cpu_seconds() for part in parts)
        for tick in range(1, SECONDS // 10 + 1):
            metrics = lab.run(SCRAPE, "root", "n1")
            time.sleep(max(0, start_time + 10 * tick - time.monotonic()))
        percent = 100 * (sum(part.cpu_seconds() for part in parts) - cpu_before) / (time.monotonic() - start_time)
        count = "SELECT COUNT(DISTINCT job_id) FROM test.jobperf_node_snapshots"
        stored = int(lab.run(f"mariadb --no-defaults -h127.0.0.1 -N -e '{count}'", "root", "n1"))
        if not metrics.count("\njobperf_job_cpu_seconds_total{") == stored == JOBS:
            raise SystemExit(f"not all {JOBS} jobs were measured and stored")

        verdicts = Verdicts()
        verdicts.add(f"{JOBS} jobs at 10 s: % of a core", percent, 0.2)
        verdicts.add(f"{JOBS} jobs at 10 s: peak MiB", sum(part.peak_mib() for part in parts), 20)
        return 0 if verdicts.all_hold else 1


if __name__ == "__main__":
    run_benchmark(main)
