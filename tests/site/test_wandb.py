"""The bridge to Weights & Biases, with the real client: always offline, and on hosts that have no route out."""

import copy
import json
import shutil
import textwrap
from pathlib import Path

import pytest

from support.cluster import Cluster
from support.gpus import HOPPER, StandInNvml, card
from support.product import GIB, MIB, ROOT, about_cpu, about_memory, eventually, execute

BUSY = {"n1": (10, 20), "n2": (30, 40)}
WATCH = "jobperf -w --json -rate 500ms"


def fetch_client():
    prefix = ROOT / "build/wandb"
    if not (prefix / "bin/wandb").exists():
        if not shutil.which("micromamba"):
            pytest.skip("wandb comes from conda-forge, which needs micromamba")
        options = ["--quiet", "--yes", "--prefix", prefix, "--channel", "conda-forge"]
        fetched = execute(["micromamba", "create", *options, "wandb=0.25"], timeout=900)
        if fetched.returncode != 0:
            pytest.skip(f"wandb could not be fetched: {fetched.stderr}")
    return prefix


class Lab(Cluster):
    def __init__(self):
        super().__init__("cgroup")
        self.folder = self.folder.with_name(f"{self.folder.name}-wandb")
        self.environment["LAB_DIR"] = str(self.folder)

    def equip(self, client):
        (self.folder / "client").mkdir()
        for host in ("login", *BUSY):  # users may not be able to enter the checkout
            self.run(f"mount --bind -o ro {client} {self.folder}/client", user="root", host=host)
        for program in (ROOT / "deploy/wandb/jobperf_wandb.py", ROOT / "tests/site/read_wandb_run.py"):
            Path(shutil.copy(program, self.folder / "bin")).chmod(0o755)

        def cards(node):
            # The first has no thermometer, and only the second knows its activity.
            extras = ({"celsius": None}, HOPPER)
            return [
                card(f"GPU-{node}-{index}", busy, busy // 10, file=f"{self.folder}/etc/gpu{index}", **extras[index])
                for index, busy in enumerate(BUSY[node])
            ]

        self.nvml = StandInNvml(self.folder / "nvml")
        self.nvml.has(**{node: {"cards": cards(node)} for node in BUSY})

    def exports(self, name):
        """Makes a shell put its runs in the folder of that name."""
        client = f"PATH={self.folder}/client/bin:$PATH WANDB_MODE=offline WANDB_ERROR_REPORTING=false"
        return f"export {client} WANDB_DIR={name} {self.nvml.prefix}\n"

    def logged(self, name):
        [file] = (self.folder / "home/alice" / name).glob("wandb/*/*.wandb")
        return json.loads(self.run(f"{self.exports(name)} read_wandb_run.py {file}"))


@pytest.fixture(scope="module")
def lab():
    client, lab = fetch_client(), Lab()
    try:
        lab.up()
        lab.equip(client)
        yield lab
    finally:
        lab.down()


def documented_script(lab, name, work):
    """The manual's, sampling faster, keeping a copy of the reports, and with other work."""
    example = (ROOT / "docs/wandb.md").read_text().split("## In a batch script\n\n")[1].split("\n\n")[0]
    script = textwrap.dedent(example).replace("-rate 30s |", f"-rate 500ms | tee {name}.json |")
    # tee would die of the signal that jobperf answers with its final report.
    script = script.replace("| tee", "| env --ignore-signal=TERM tee")
    return "set -e\n" + lab.exports(name) + script.replace("srun ./train", f"{started(name)}\n{work}")


def started(name):
    return f"until ls {name}/wandb/*/*.wandb >/dev/null 2>&1; do sleep 0.5; done"


def reports_in(lab, name):
    return [json.loads(line) for line in lab.run(f"cat {name}.json").splitlines()]


def with_bridge(mib):
    """The bridge counts until the next scan of processes, which a short job does not live to see."""
    return pytest.approx((mib + 40) * MIB, abs=50 * MIB)


def column(run, key):
    return [row[key] for row in run["history"] if key in row]


@pytest.fixture(scope="module")
def finished(lab):
    work = "srun load memory=200 cpu=3 sleep=2\nsleep 1\nexit 7"
    script = "export WANDB_RUN_ID=training WANDB_NAME=training\n" + documented_script(lab, "known", work)
    return lab.finish(script, "-J solver -N2 --gres=gpu:2 --mem=1G")


def test_every_node_and_gpu_of_a_known_job(lab, finished):
    run = lab.logged("known")
    assert run["finished"]
    assert max(column(run, "node0/memory_bytes")) == with_bridge(200)
    assert max(column(run, "node1/memory_bytes")) == about_memory(200)
    assert column(run, "node1/cpu_seconds")[-1] == about_cpu(3)
    for number, node in enumerate(BUSY):
        assert run["summary"][f"node{number}/name"] == node
        for index, busy in enumerate(BUSY[node]):
            gpu = f"node{number}.gpu{index}"
            assert run["summary"][f"{gpu}/name"] == f"GPU-{node}-{index}"
            assert set(column(run, f"{gpu}/utilization_percent")) == {busy}
            assert set(column(run, f"{gpu}/memory_bytes")) == {busy // 10 * GIB}
            assert set(column(run, f"{gpu}/power_watts")) == {300}
        assert set(column(run, f"node{number}.gpu1/temperature_celsius")) == {61}
        assert set(column(run, f"node{number}.gpu1/tensor_activity_percent")) == {55}
        assert column(run, f"node{number}.gpu0/temperature_celsius") == []
        assert column(run, f"node{number}.gpu0/tensor_activity_percent") == []
    assert run["summary"]["used/memory_peak_bytes"] == with_bridge(400)
    assert run["summary"]["used/gpu_utilization_mean_percent"] == 25
    assert run["summary"]["used/walltime_seconds"] == reports_in(lab, "known")[-1]["used"]["walltime_seconds"]
    assert (run["config"]["job"]["id"], run["config"]["requested"]["gpus"]) == (finished, 4)
    assert run["axes"]["node1.gpu1/power_watts"] == "elapsed_seconds"


def test_the_job_keeps_its_status_and_its_own_run(lab, finished):
    assert lab.field(finished, "ExitCode") == "7:0"
    assert lab.log(finished).startswith("jobperf_wandb: logging to ")
    run = lab.logged("known")
    assert (run["name"], run["group"]) == (f"solver-{finished}", f"job-{finished}")
    assert run["id"] != "training"


def test_a_cancelled_job_loses_no_row(lab):
    job = lab.start(documented_script(lab, "cancelled", "srun load memory=100 sleep=2 ready sleep=900"), "-N2", ready=2)
    assert lab.report(job)["used"]["memory_bytes"] == about_memory(200)  # a scan leaves the bridge out

    def has_seen_the_load():  # The next sample may be still to come, and the last line may be half written.
        reports = map(json.loads, lab.run("head -n -1 cancelled.json").splitlines())
        return any((report["used"]["memory_bytes"] or 0) >= 200 * MIB for report in reports)

    eventually(has_seen_the_load)
    lab.run(f"scancel {job}")
    lab.await_end(job)
    run, reports = lab.logged("cancelled"), reports_in(lab, "cancelled")
    assert run["finished"]
    assert column(run, "node0/cpu_seconds") == [
        report["nodes"][0]["cpu_seconds"]
        for report in reports
        if (report["job"]["state"], report["nodes"][0]["status"]) == ("RUNNING", "ok")
    ]
    assert max(column(run, "job/memory_bytes")) == with_bridge(200)


@pytest.mark.parametrize("ending", ["wait", "kill $!; wait $!"], ids=["wait", "kill"])
def test_scripts_end_with_the_run_saved(lab, ending):
    name = ending[:4]
    script = f"{WATCH} | jobperf_wandb.py &\n{started(name)}\npkill -USR1 -P $$\nload memory=150 sleep=1.5\n{ending}"
    job = lab.finish(lab.exports(name) + script)
    run = lab.logged(name)
    assert (lab.field(job, "JobState"), run["finished"]) == ("COMPLETED", True)
    assert run["summary"]["used/memory_peak_bytes"] == with_bridge(150)


def test_a_client_that_hangs_does_not_hold_the_job(lab):
    # On a busy machine, the bridge may give up before the client has even started.
    hang = "until pkill -STOP -P $! wandb-core || ! kill -0 $!; do sleep 0.1; done"
    script = f"{WATCH} | jobperf_wandb.py --timeout 2 &\n{hang}\nwait"
    job = lab.finish(lab.exports("hung") + script)
    assert lab.field(job, "JobState") == "COMPLETED"
    assert "jobperf_wandb: W&B did not answer within 2 s.\n" in lab.log(job)


@pytest.mark.parametrize(
    ("name", "script", "options"),
    [
        ("array", "load memory=$((100 * (SLURM_ARRAY_TASK_ID + 1))) HOLD", "-a 0-1 -o slurm-%A.out --open-mode=append"),
        ("mixture", "srun load memory=100 HOLD : load memory=200 HOLD", "-n1 --mem=500 : -n1"),
    ],
    ids=["array", "heterogeneous"],
)
def test_parts_watched_from_outside(lab, name, script, options):
    job = lab.start(script.replace("HOLD", "ready sleep=900"), f"{options} --mem=500", ready=2)
    pipeline = f"{WATCH} {job} | tee {name}.json | jobperf_wandb.py"
    lab.run(f"touch {name}.json; ({lab.exports(name)} {pipeline}; touch {name}.done) &>/dev/null &")
    eventually(lambda: lab.run(f"cat {name}.json").count('"status":"ok"') >= 6)
    lab.run(f"scancel {job}")
    eventually((lab.folder / f"home/alice/{name}.done").exists)
    run = lab.logged(name)
    peaks = [max(column(run, f"{place}/memory_bytes")) for place in ("part0.node0", "part1.node0", "job")]
    assert peaks == [about_memory(100), about_memory(200), about_memory(300)]
    assert run["summary"]["state"] == "CANCELLED"


def test_kept_reports_with_a_silent_node_and_a_torn_end(lab, finished):
    whole = reports_in(lab, "known")[-2]
    silent = copy.deepcopy(whole) | {"time": "2040-01-01T00:00:00.000Z"}
    silent["nodes"][1]["status"], silent["used"]["incomplete"] = "silent", True
    (lab.folder / "kept.json").write_text(f"{json.dumps(whole)}\n{json.dumps(silent)}\n{json.dumps(whole)[:99]}")
    (lab.folder / "kept.json").chmod(0o644)
    result = lab.attempt(f"{lab.exports('kept')} jobperf_wandb.py <{lab.folder}/kept.json")
    assert result.returncode == 0
    assert "line 3 is not a report" in result.stderr
    first, second = lab.logged("kept")["history"]
    assert {key.split("/")[0] for key in first.keys() - second.keys()} == {"job", "node1", "node1.gpu0", "node1.gpu1"}
    assert second["_timestamp"] == 2208988800


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("jobperf run --json -- true 2>&1 | jobperf_wandb.py", "the input is not that of 'jobperf -w --json'"),
        ("jobperf_wandb.py </dev/null", "the input has no report"),
        ("/usr/bin/python3 -S $(which jobperf_wandb.py) <known.json", "No module named 'wandb'"),
    ],
    ids=["without -w", "empty", "without wandb"],
)
def test_mistakes_get_one_line(lab, finished, command, complaint):
    result = lab.attempt(lab.exports("mistake") + command)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert complaint in result.stderr
