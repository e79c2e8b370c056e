"""`jobperfd usage` over a million jobs in a real MariaDB, beside the bare SQL for its sums. It needs root."""

import json
import shutil
import statistics
import sys

from harness import BUILD, Verdicts, run_benchmark
from lab import Lab, Stopwatch

JOBS = 1_000_000
ROUNDS = 3
MARIADB = "mariadb --no-defaults -h127.0.0.1 -N jobs"
USAGE = "jobperfd usage --since 2026-03-01 --until 2026-04-01 --json"
# Of 2,000 users in 200 accounts. Every tenth job has a second node, and every tenth of the rest two GPUs.
KEY = "seq, CONCAT('n', {node}), '2026-03-01 01:00' + INTERVAL 2 * seq SECOND"
REST = (
    "'2026-03-01 02:00' + INTERVAL 2 * seq SECOND, 'lab', CONCAT('user', seq * 7 % 2000),"
    " CONCAT('account', seq * 7 % 200), CONCAT('partition', seq % 5), 3600, 3600"
)
COMMON = "job_id, node, start_time, end_time, cluster, user, account, partition_name, run_seconds, sampled_seconds"
FILL = f"""
SET unique_checks = 0, foreign_key_checks = 0;
INSERT INTO jobperf_nodes ({COMMON}, engine, ending, complete, cores, memory_limit_bytes, gpus, cpu_seconds,
                           memory_peak_bytes, counted_seconds)
  SELECT {KEY.format(node="seq % 500 + extra")}, {REST}, 'slurm', 'epilog', TRUE, 8, POW(2, 34), 2 * (seq % 10 = 1),
         ROUND(28800 * RAND(1), 4), ROUND(POW(2, 34) * RAND(2)), 3600
  FROM seq_1_to_{JOBS}, (SELECT 0 AS extra UNION SELECT 1) AS nodes WHERE extra = 0 OR seq % 10 = 0
  ORDER BY CONCAT(seq);
INSERT INTO jobperf_gpus ({COMMON}, gpu, model, shared, counted_seconds, utilization_mean_percent)
  SELECT {KEY.format(node="seq % 500")}, {REST}, card, 'A100', FALSE, 3600, ROUND(100 * RAND(3), 4)
  FROM seq_1_to_{JOBS}_step_10, (SELECT 'a' AS card UNION SELECT 'b') AS cards ORDER BY CONCAT(seq);
ANALYZE TABLE jobperf_nodes, jobperf_gpus;
"""
# It gives neither the worst jobs nor the number of jobs, and does not cut a job at the period's ends.
PERIOD = "WHERE end_time > '2026-03-01' AND start_time < '2026-04-01' GROUP BY user, account, partition_name"
BARE = f"""
SELECT user, account, partition_name, SUM(cores * run_seconds), SUM(cpu_seconds),
       SUM(memory_limit_bytes * run_seconds), SUM(memory_peak_bytes * run_seconds) FROM jobperf_nodes {PERIOD};
SELECT user, account, partition_name, SUM(run_seconds), SUM(utilization_mean_percent * counted_seconds)
FROM jobperf_gpus {PERIOD};
"""


def main() -> int:
    with Lab() as lab:
        shutil.copy(BUILD / "jobperfd", lab.folder / "bin")
        (lab.folder / "etc/jobperf").mkdir()
        (lab.folder / "etc/jobperf/config.toml").write_text('database = {host = "127.0.0.1", name = "jobs"}\n')
        (lab.folder / "fill.sql").write_text(FILL)
        (lab.folder / "bare.sql").write_text(BARE)
        lab.sql("CREATE DATABASE jobs; SET GLOBAL innodb_buffer_pool_size = 1024 * 1024 * 1024")
        lab.run(f"jobperfd migrate && {MARIADB} <fill.sql", "root")

        total = json.loads(lab.run(f"TZ=UTC /usr/bin/time -o peak -f %M {USAGE}", "root"))["total"]
        truth = (JOBS, 8 * (JOBS + JOBS // 10), JOBS // 5)
        if (found := (total["jobs"], round(total["held_core_hours"]), round(total["held_gpu_hours"]))) != truth:
            sys.exit(f"usage has found {found}, and not {truth}")
        with Stopwatch(lab, "root") as watch:
            rounds = [
                (watch.seconds(f"{MARIADB} -e 'source bare.sql'"), watch.seconds(f"TZ=UTC {USAGE}"))
                for _ in range(ROUNDS)
            ]
        bare, ours = (statistics.median(column) for column in zip(*rounds, strict=True))
        peak_mib = int((lab.folder / "peak").read_text()) / 1024
    verdicts = Verdicts()
    verdicts.add("usage over the bare SQL, a million jobs", ours / bare, 2)
    verdicts.add("Its peak, MiB", peak_mib, 100)
    print(f"The SQL took {bare:.1f} s, and usage {ours:.1f} s.")
    return 0 if verdicts.all_hold else 1


if __name__ == "__main__":
    run_benchmark(main)
