"""A test cluster with jobperfd on its nodes, the shipped hooks, a folder of reports and a database."""

import json
import re
import shutil
from pathlib import Path

from support.cluster import Cluster
from support.gpus import HOPPER, LOST, StandInNvml, card
from support.product import JOBPERF, ROOT, eventually

JOBPERFD = JOBPERF.with_name("jobperfd")
UNIT = ROOT / "deploy/systemd/jobperfd.service"
NODES = ("n1", "n2")
BUSY = {"n1": (10, 20), "n2": (30, 40)}  # percent; each card also holds a tenth as many GiB
ADMINISTRATORS = 61900  # a group
UNTIL_TOLD = "while [ ! -e go-$SLURM_JOB_ID ]; do sleep 0.3; done"
HEALTHY = {"ecc_corrected": 7, "ecc_uncorrected": 0, "pcie_replays": 3, "xids": [], "fields": {"74": 10**9, "75": 0}}


def parse_metrics(text):
    """{(name, labels): value}, where the labels are sorted pairs."""
    series = re.findall(r"^(\w+)\{(.*)\} (\S+)$", text, re.M)
    return {(name, tuple(sorted(re.findall(r'(\w+)="(.*?)"', labels)))): float(value) for name, labels, value in series}


def parse_rows(lines):
    """What `mariadb -B` prints, as dictionaries, with numbers as floats."""

    def value(text):
        return None if text == "NULL" else float(text) if re.fullmatch(r"[\d.]+(e-?\d+)?", text) else text

    names, *rows = [line.split("\t") for line in lines] or [[]]
    return [dict(zip(names, map(value, row), strict=True)) for row in rows]


def as_under_its_unit():
    """A command that takes away what the shipped unit's capabilities and NoNewPrivileges do."""
    kept = re.search(r"^CapabilityBoundingSet=(.*)", UNIT.read_text(), re.M)[1].lower().replace("cap_", "+").split()
    return ["setpriv", "--no-new-privs", f"--bounding-set=-all,{','.join(kept)}"]


class Site:
    """The database is a MariaDB of its own on the login host, so that it can be stopped without Slurm's."""

    def __init__(self, kind="cgroup", cluster=None):
        self.cluster = cluster or Cluster(kind)
        self.cluster.folder = self.folder = self.cluster.folder.with_name(self.cluster.folder.name + "-site")
        self.cluster.environment["LAB_DIR"] = str(self.folder)
        self.reports_folder = self.folder / "reports"

    def up(self, with_database=True, with_hooks=True):
        self.cluster.up()
        shutil.copy(JOBPERFD, self.folder / "bin")
        self.reports_folder.mkdir()
        self.reports_folder.chmod(0o755)
        self.nvml = StandInNvml(self.folder / "nvml")
        self.has_cards()
        self.with_database = with_database
        if with_database:
            self.make_database()
        self.configure()
        if with_hooks:
            self.set_slurm(Prolog=self.shipped("slurm/prolog"), Epilog=self.shipped("slurm/epilog"))
        for node in NODES:
            self.start(node)

    def down(self):
        self.cluster.down()

    def root(self, command, host="login"):
        return self.cluster.run(command, user="root", host=host)

    def shipped(self, name):
        """A copy of a file in deploy/ that names this cluster's jobperfd."""
        copy = Path(shutil.copy(ROOT / "deploy" / name, self.folder / "etc"))
        copy.write_text(copy.read_text().replace("/usr/sbin/jobperfd", f"{self.folder}/bin/jobperfd"))
        return copy

    def set_slurm(self, **settings):
        """None takes a setting away."""
        path = self.folder / "etc/slurm.conf"
        kept = [line for line in path.read_text().splitlines() if line.split("=")[0] not in settings]
        path.write_text("\n".join(kept + [f"{name}={value}" for name, value in settings.items() if value]) + "\n")
        self.root("scontrol reconfigure")
        for node in NODES:  # a node takes its time to reread the file, and can hang if it is asked to end meanwhile
            self.root("pkill -KILL -x slurmd; while pgrep -x slurmd; do sleep 0.1; done; slurmd", host=node)
        eventually(lambda: self.root("sinfo -h -n n1,n2 -o %T") == "idle")

    def configure(self, service="", interval="1s", database='snapshot_interval = "2s"'):
        """More lines for those sections. The services read them when they start."""
        text = f"""
            [reports]
            folder = "{self.reports_folder}"
            [service]
            interval = "{interval}"
            state_folder = "/run/jobperfd"
            dcgm_mapping_folder = "/run/dcgm-jobs"
            alert_command = 'echo "$JOBPERF_ALERT_STATE $JOBPERF_ALERT" >>{self.folder}/alerts-$JOBPERF_ALERT_NODE'
            {service}
        """
        if self.with_database:
            text += f"""
                [database]
                host = "login"
                port = 3307
                name = "jobs"
                user = "jobperf"
                options_file = "{self.folder}/etc/jobperf/database.cnf"
                {database}
            """
        folder = self.folder / "etc/jobperf"
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
        (folder / "database.cnf").write_text("[client]\npassword = sesame\n")
        (folder / "config.toml").write_text(text)
        (folder / "config.toml").chmod(0o644)

    def has_cards(self, *compute, lost=None, **more):
        """Two on each node, as in BUSY. A process is listed on the card whose index is its "card"."""

        def card_of(node, index):
            busy = BUSY[node][index]
            on_it = [process for process in compute if process.get("card", index) == index]
            description = HOPPER | HEALTHY | {"memory_utilization": busy // 2, "compute": on_it} | more
            if index == lost:
                description["fail"] = {"*": LOST}
            return card(f"GPU-{node}-{index}", busy, busy // 10, **description)

        self.nvml.has(**{node: {"cards": [card_of(node, 0), card_of(node, 1)]} for node in NODES})

    def start(self, node, before="", flags="--listen :9477"):
        log = f"{self.folder}/log/jobperfd-{node}"
        before = before or " ".join(as_under_its_unit())
        self.root(f"{self.nvml.prefix} setsid -f {before} jobperfd {flags} </dev/null >>{log} 2>&1", host=node)
        eventually(lambda: "jobperfd_jobs" in self.scrape(node))

    def stop(self, node, signal="TERM"):
        command = f"p=$(pgrep -x jobperfd) && kill -{signal} $p; while pgrep -x jobperfd -r R,S,D; do sleep 0.1; done"
        # Its other threads may outlast the first, and keep the lock and the port.
        self.root(f"{command}; flock /run/jobperfd true", host=node)

    def restart(self, node, **options):
        self.stop(node)
        self.start(node, **options)

    def scrape(self, node, address="127.0.0.1"):
        request = f"exec 3<>/dev/tcp/{address}/9477 && printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&3 && cat <&3"
        return self.cluster.attempt(request, host=node).stdout.partition("\n\n")[2]

    def metrics(self, node, /, **labels):
        """{name: value} of the series that have these labels."""
        found = parse_metrics(self.scrape(node)).items()
        return {name: value for (name, own), value in found if set(labels.items()) <= set(own)}

    def await_samples(self, count, node="n1"):
        for _ in range(count):
            before = self.metrics(node)["jobperfd_last_sample_time_seconds"]
            eventually(lambda before=before: self.metrics(node)["jobperfd_last_sample_time_seconds"] > before)

    def release(self, job, user="alice"):
        """Ends a job's UNTIL_TOLD, and waits until it has left the queue."""
        self.cluster.run(f"touch go-{job}", user=user)
        self.cluster.await_end(job)

    def await_accounting(self, job):
        """slurmdbd hears of a job's end, and of its steps', some time after the job has left the queue."""

        def is_complete():
            text = self.root(f"sacct -nP -o State,End -j {job}")
            return text.startswith("COMPLETED") and "Unknown" not in text

        eventually(is_complete)

    def report_files(self, job, node="*"):
        return sorted(self.reports_folder.glob(f"*/{job.split('.')[0]}/{node}-*.json"))

    def report(self, job, node="n1"):
        (path,) = eventually(lambda: self.report_files(job, node))
        return json.loads(path.read_text())

    def make_database(self):
        self.root(f"mariadb-install-db --no-defaults --datadir={self.folder}/jobs-db --tmpdir=/run --skip-test-db")
        self.start_database()
        grant = "CREATE USER jobperf IDENTIFIED BY 'sesame'; GRANT CREATE, SELECT, INSERT ON jobs.* TO jobperf"
        self.root(f'mariadb --no-defaults -S /run/jobs-db -e "CREATE DATABASE jobs; {grant}"')

    def start_database(self):
        self.root(
            f"setsid -f mariadbd --no-defaults --user=root --datadir={self.folder}/jobs-db --port=3307"
            f" --tmpdir=/run --socket=/run/jobs-db --skip-name-resolve </dev/null >>{self.folder}/log/jobs-db 2>&1"
        )
        eventually(lambda: self.cluster.attempt("mariadb-admin -S /run/jobs-db ping", user="root").returncode == 0)

    def stop_database(self):
        self.root("mariadb-admin -S /run/jobs-db shutdown")

    def sql(self, query):
        (self.folder / "query.sql").write_text(query)
        lines = self.root(f"mariadb --no-defaults -S /run/jobs-db -B jobs <{self.folder}/query.sql; echo .").split("\n")
        return parse_rows(lines[:-1])

    def rows(self, table, job):
        return self.sql(f"SELECT * FROM jobperf_{table} WHERE job_id = '{job}' ORDER BY node, start_time")
