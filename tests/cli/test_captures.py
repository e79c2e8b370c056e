"""What four releases of Slurm said about jobs whose true use is in tests/data/jobs.tsv."""

import time

import pytest

from support.product import GIB, MIB, row
from support.stand_in_slurm import read_table


@pytest.fixture(params=["22.05", "23.11", "25.11", "26.05"])
def release(request):
    return request.param


@pytest.fixture
def ended(slurm, release):
    slurm.replays(release, "final")
    return slurm


@pytest.fixture
def live(slurm, release):
    slurm.replays(release, "live")
    return slurm


def near(mib):
    return pytest.approx(mib * MIB, rel=0.1)


@pytest.mark.parametrize(
    ("job", "name", "mib", "cpu"),
    [(2, "single", 300, 2), (3, "overlapping", 600, 3), (4, "sequential", 200, 3), (6, "two-nodes", 800, 2)],
)
def test_use_is_within_ten_percent(ended, job, name, mib, cpu):
    report = ended.report(job)
    assert report["job"]["name"] == name
    assert (report["used"]["memory_peak_bytes"], report["used"]["cpu_seconds"]) == (
        near(mib),
        pytest.approx(cpu, rel=0.1),
    )


def test_uneven_tasks_and_why_other_tools_differ(ended):
    used = ended.report(5)["used"]
    assert used["memory_peak_bytes"] == near(750)
    assert (used["memory_peak_seff_bytes"], used["memory_peak_clemson_bytes"]) == (near(2400), near(2400))
    assert ended.report(3)["used"]["memory_peak_seff_bytes"] == near(200)


def test_endings(ended):
    assert row(ended.text(1), "Status") == "TIMEOUT"
    assert ended.report(1)["efficiency"]["walltime_percent"] > 100
    assert row(ended.text(7), "Status") == "OUT_OF_MEMORY"
    assert "needed more than the peak shown" in ended.report(7)["notes"][0]
    assert row(ended.text(8), "Status") == "FAILED (exit code 3)"


def test_whole_node_without_a_time_limit(ended):
    report = ended.report(18)
    assert report["requested"] == {
        "nodes": 1,
        "cores": 8,
        "memory_bytes": 8000 * MIB,
        "gpus": 2,
        "walltime_seconds": None,
        "cores_asked": 1,
    }
    assert report["absent"]["requested.walltime_seconds"] == "unlimited"


def test_array(ended):
    report = ended.report(9)
    assert [(part["job"]["id"], part["used"]["memory_peak_bytes"]) for part in report["parts"]] == [
        (f"9_{task}", near(100 * (task + 1))) for task in range(4)
    ]
    assert (report["job"]["state"], report["used"]["memory_peak_bytes"]) == ("FAILED", near(400))
    assert report["used"]["cpu_seconds"] == pytest.approx(sum(part["used"]["cpu_seconds"] for part in report["parts"]))
    assert ended.report(16)["job"]["id"] == "9_1"
    assert row(ended.text(9), "Tasks") == "4 (3 COMPLETED, 1 FAILED)"


def test_names(ended):
    assert ended.report(10)["job"]["name"].startswith("=a|b ")
    assert ended.report(11)["job"]["name"] == "one\ntwo\x1b[31m"
    assert row(ended.text(11), "Job Name") == r"one\ntwo\x1b[31m"


def test_requeued(ended):
    report = ended.report(12)
    assert (report["job"]["attempt"], report["used"]["memory_peak_bytes"]) == (2, near(200))
    assert [attempt["job"]["state"] for attempt in report["earlier_attempts"]] == ["REQUEUED"]


def test_heterogeneous(ended, release):
    report = ended.report(13)
    assert (report["requested"]["cores"], report["requested"]["memory_bytes"]) == (3, 500 * MIB + GIB)
    unmeasured = release == "22.05"
    assert [part["used"]["memory_peak_bytes"] for part in report["parts"]] == [
        near(100),
        None if unmeasured else near(200),
    ]
    assert report["used"]["incomplete"] == unmeasured
    assert ended.report("13+1")["job"]["raw_id"] == "14"


def test_pending(live):
    report = live.report(20)
    assert (report["job"]["state"], report["job"]["reason"], report["requested"]["memory_bytes"]) == (
        "PENDING",
        "JobHeldUser",
        256 * MIB,
    )
    assert [(part["job"]["id"], part["job"]["count"]) for part in live.report(21)["parts"]] == [
        ("21_1", 1),
        ("21_[3-19:2%1]", 9),
    ]


def test_running_where_no_sampler_may_start(live):
    report = live.report(19)
    assert [(node["name"], node["status"], node["cores"], node["memory_limit_bytes"]) for node in report["nodes"]] == [
        ("n1", "unsampled", 2, 800 * MIB),
        ("n2", "unsampled", 1, 400 * MIB),
    ]
    assert (report["used"]["memory_peak_bytes"], report["used"]["memory_source"]) == (near(450), "accounting")
    assert report["used"]["cpu_seconds"] in (2, 3)  # sstat cuts 2.99 to whole seconds
    assert report["requested"]["gpus"] == 4
    assert "on Slurm 21.08.8 a step of jobperf's could hold back the job's own" in report["notes"][0]


def test_the_controller_and_accounting_agree_on_every_ended_job(live):
    with_controller = {job: live.report(job) for job in (2, 3, 6, 10, 11, 12, 13, 18)}
    live.write("jobs.txt", "")
    for job, report in with_controller.items():
        alone = live.report(job)
        assert [alone[key] for key in ("job", "requested", "used")] == [
            report[key] for key in ("job", "requested", "used")
        ]


def test_the_samplers_step_is_told_by_its_name_where_accounting_lacks_it(slurm):
    slurm.replays("26.05", "live")
    slurm.write("sacct.txt", "JobID\n")
    slurm.write("steps.txt", "StepId=19.0 UserId=61001 Nodes=2 Tasks=3 Name=my solver Network=(null) TRES=cpu=3\n")
    assert [step["name"] for step in slurm.report(19)["steps"] if step["id"] == "0"] == ["my solver"]
    slurm.write("steps.txt", "StepId=19.0 UserId=61001 Nodes=2 Tasks=3 Name=jobperf-sampler Network=(null)\n")
    assert {step["id"] for step in slurm.report(19)["steps"]} == {"batch", "extern"}


def test_an_extern_step_without_figures_is_not_waited_for(slurm):
    slurm.replays("26.05", "final")
    rows = read_table((slurm.folder / "sacct.txt").read_text(), "\x1f")
    slurm.accounts_rows([one | {"End": str(int(time.time()))} for one in rows if one["JobID"].split(".")[0] == "2"])
    assert slurm.report(2)["used"]["memory_peak_bytes"] == near(300)


def test_steps(ended):
    text = ended.text(5, "--steps")
    words = row(text, "0 ").split()
    assert (words[:3], words[-1]) == (["sh", "COMPLETED", "4"], "MiB")
    assert float(words[-2]) * MIB == near(750)
