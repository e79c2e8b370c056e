"""The real binary loads a stand-in for NVML through the real loader."""

import itertools
import json
import os
import subprocess

import pytest

from support.gpus import (
    HOPPER,
    LOST,
    MISMATCH,
    NO_PERMISSION,
    NOT_LOADED,
    NOT_SUPPORTED,
    StandInNvml,
    card,
    memory,
    own_sleep,
    process,
)
from support.product import GIB, JOBPERF, LOAD, ROOT, about_memory, execute, parse_report, row

WORK, LONG_WORK = own_sleep(0), own_sleep(600)
REPORTS_AT_WORK = 7
STRANGER = {"pid": os.getpid(), "bytes": 30 * GIB, "sm": 60}


@pytest.fixture
def nvml(tmp_path):
    return StandInNvml(tmp_path / "nvml")


def run(nvml, counts, *flags, inside=(), **environment):
    """The command lives until REPORTS_AT_WORK reports count. Returns the last of those, and all that came later."""
    command = [*inside, JOBPERF, "run", "-w", "-rate=250ms", *flags, LOAD, "memory=50", WORK, "read"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env={**nvml.environment, **environment}, **pipes) as jobperf:
        lines = itertools.islice(jobperf.stderr, 500)  # two minutes, as a guard against hanging
        at_work = list(itertools.islice(filter(counts, lines), REPORTS_AT_WORK))
        jobperf.stdin.close()
        later = jobperf.stderr.read()
    assert (jobperf.returncode, len(at_work)) == (0, REPORTS_AT_WORK), later
    return at_work[-1], later


def measure(nvml, inside=(), **environment):
    """A report that saw the command at work. Whatever befalls the GPUs, CPU and memory must go on."""
    # The driver is called on threads of its own, so on a busy machine it may seem to hang where it is not meant to.
    signs = {"init": "has not finished starting", "utilization": "has not returned"}
    passing = [words for call, words in signs.items() if f'"hang": "{call}"' not in nvml.file.read_text()]

    def counts(line):
        parse_report(line)
        return not any(words in line for words in passing)

    at_work, later = run(nvml, counts, "--json", inside=inside, **environment)
    *_, final = map(parse_report, later.splitlines())
    assert final["used"]["memory_peak_bytes"] == about_memory(50)
    assert final["used"]["cpu_seconds"] < 1
    return parse_report(at_work)


def gpus_of(report):
    return report["nodes"][0]["gpus"]


def test_every_figure_of_a_hopper_card(nvml):
    nvml.has(card("GPU-aaaa", 98, 8, **HOPPER, throttles=0x25, compute=[process(WORK, 7)]))
    report = measure(nvml)
    [gpu] = gpus_of(report)
    energy = gpu.pop("energy_joules")
    assert 0 < energy <= gpu.pop("card_energy_joules") <= 300 * report["used"]["walltime_seconds"]
    assert report["used"]["gpu_energy_wh"] == pytest.approx(energy / 3600, abs=1e-4)
    assert 0 < gpu.pop("utilization_mean_percent") <= 98
    assert gpu == {
        "uuid": "GPU-aaaa",
        "model": "NVIDIA H100 80GB HBM3",
        "number": 0,
        "label": "GPU 0",
        "mig": False,
        "shared": True,
        "utilization_percent": 98,
        "memory_bytes": 7 * GIB,
        "memory_peak_bytes": 7 * GIB,
        "memory_total_bytes": 80 * GIB,
        "card_utilization_percent": 98,
        "card_memory_bytes": 8 * GIB,
        "power_watts": 300,
        "temperature_celsius": 61,
        "sm_clock_hertz": 1410e6,
        "memory_clock_hertz": 1593e6,
        "sm_activity_percent": 71,
        "sm_occupancy_percent": 40,
        "tensor_activity_percent": 55,
        "dram_activity_percent": 33,
        "throttle_reasons": ["power_cap", "software_thermal"],
        "processes": [{"pid": int(report["job"]["id"]), "name": "load", "memory_bytes": 7 * GIB}],
    }
    assert nvml.calls().count("init") == 1
    assert "process_utilization" not in nvml.calls()
    assert [key for key in gpu if f"`{key}`" not in (ROOT / "docs/json.md").read_text()] == []


def test_text(nvml):
    nvml.has(card("GPU-aaaa", 98, 8, compute=[process(WORK, 7)]))
    line, text = run(nvml, lambda line: " GPU " in line)
    assert line.endswith("  1 GPU 98 %, 7 GiB\n")
    assert row(text, "GPU Memory Used") == "7 GiB 8.75 %"
    assert row(text, "GPU Energy").endswith(" Wh")


def test_a_shared_card(nvml):
    nvml.has(
        card("GPU-aaaa", 80, 35, compute=[STRANGER, process(WORK, 4, sm=20)]),
        card("GPU-bbbb", 60, 30, compute=[STRANGER]),
    )
    shared, foreign = gpus_of(measure(nvml))
    keys = ("utilization_percent", "memory_bytes", "card_utilization_percent", "card_memory_bytes")
    assert [shared[key] for key in keys] == [20, 4 * GIB, 80, 35 * GIB]
    assert shared["energy_joules"] == pytest.approx(shared["card_energy_joules"] / 4, rel=0.01)
    assert [foreign[key] for key in (*keys, "energy_joules", "processes")] == [0, 0, 60, 30 * GIB, 0, []]


def test_mps_clients_have_memory_but_no_utilisation_of_their_own(nvml):
    nvml.has(card("GPU-aaaa", 80, 35, mps=[STRANGER, process(WORK, 4)]))
    report = measure(nvml)
    assert (gpus_of(report)[0]["memory_bytes"], gpus_of(report)[0]["utilization_percent"]) == (4 * GIB, None)
    assert "MPS" in report["absent"]["nodes.0.gpus.0.utilization_percent"]


def test_a_busy_card_that_lists_nobody_has_an_unknown_share(nvml):
    nvml.has(card("GPU-aaaa", 80, 35))
    [gpu] = gpus_of(measure(nvml))
    assert (gpu["utilization_percent"], gpu["card_utilization_percent"]) == (None, 80)


def test_in_a_pid_namespace_a_hidden_strangers_load_is_not_the_jobs(nvml):
    inside = ["/usr/bin/unshare", "--map-root-user", "--pid", "--mount-proc", "--kill-child"]
    if execute([*inside, "/bin/true"]).returncode != 0:
        pytest.skip("no namespace can be made here")
    nvml.has(card("GPU-aaaa", 80, 35, compute=[process(WORK, 4)]), card("GPU-bbbb", 70, 4, compute=[process(WORK, 4)]))
    report = measure(nvml, inside)
    shared, own = gpus_of(report)
    assert (shared["utilization_percent"], shared["energy_joules"], shared["memory_bytes"]) == (None, None, 4 * GIB)
    assert "PID namespace" in report["absent"]["nodes.0.gpus.0.utilization_percent"]
    assert (own["utilization_percent"], own["energy_joules"] > 0) == (70, True)


@pytest.mark.parametrize(
    ("driver", "kind", "size", "reason"),
    [
        ("new", {"numa_node": 1}, 80 * GIB, "the system manages"),
        ("old", {"name": "NVIDIA GH200 480GB"}, 80 * GIB, "the system manages"),
        ("new", {"memory": None}, None, "does not report it"),
        ("new", {"memory": memory(0, 0)}, None, "does not report it"),
    ],
    ids=["GB200", "GH200", "GB10", "0 of 0"],
)
def test_where_the_system_manages_the_memory_only_the_processes_tell_it(tmp_path, driver, kind, size, reason):
    nvml = StandInNvml(tmp_path / "nvml", driver)
    nvml.has(card("GPU-aaaa", 50, 60, compute=[process(WORK, 7)], **kind))
    report = measure(nvml)
    [gpu] = gpus_of(report)
    assert (gpu["memory_peak_bytes"], gpu["card_memory_bytes"], gpu["memory_total_bytes"]) == (7 * GIB, None, size)
    assert reason in report["absent"]["nodes.0.gpus.0.card_memory_bytes"]


def test_hundreds_of_processes_on_a_card(nvml):
    nvml.has(card("GPU-aaaa", compute=[*({"pid": 5_000_000 + n, "bytes": 1} for n in range(300)), process(WORK, 4)]))
    assert gpus_of(measure(nvml))[0]["memory_bytes"] == 4 * GIB


@pytest.mark.parametrize(
    ("visible", "uuids"),
    [("1", ["GPU-bbbb"]), ("2,0", ["GPU-aaaa", "GPU-cccc"]), ("GPU-cc", ["GPU-cccc"]), ("", []), ("-1", [])],
)
def test_indices_or_uuids_in_the_environment(nvml, visible, uuids):
    nvml.has(card("GPU-aaaa"), card("GPU-bbbb"), card("GPU-cccc"))
    assert [gpu["uuid"] for gpu in gpus_of(measure(nvml, CUDA_VISIBLE_DEVICES=visible))] == uuids


@pytest.mark.parametrize("others", [{"fail": {"handle": NO_PERMISSION}}, {}], ids=["device cgroup", "none"])
def test_index_0_is_not_the_hosts_first_card(nvml, others):
    ours = card("GPU-cccc", 95, compute=[process(WORK, 1)])
    nvml.has(card("GPU-aaaa", **others), card("GPU-bbbb", **others), ours)
    [gpu] = gpus_of(measure(nvml, CUDA_VISIBLE_DEVICES="0"))
    assert (gpu["uuid"], gpu["utilization_percent"]) == ("GPU-cccc", 95)


@pytest.mark.parametrize("visible", ["MIG-1111", "MIG-GPU-aaaa/1/0"])
@pytest.mark.parametrize(
    ("generation", "utilization"), [({}, None), ({"gpm": HOPPER["gpm"]}, 88)], ids=["Ampere", "Hopper"]
)
def test_mig(nvml, visible, generation, utilization):
    instances = [
        None,
        {"uuid": "MIG-1111", "name": "1g.10gb", "memory": memory(4, 10), "compute": [process(WORK, 4)], **generation},
        {"uuid": "MIG-2222", "name": "3g.40gb", "memory": memory(30, 40), "compute": [STRANGER], **generation},
    ]
    nvml.has(card("GPU-aaaa", None, 34, mig=instances, **generation))
    report = measure(nvml, CUDA_VISIBLE_DEVICES=visible)
    [gpu] = gpus_of(report)
    assert (gpu["uuid"], gpu["mig"], gpu["utilization_percent"], gpu["power_watts"]) == (
        "MIG-1111",
        True,
        utilization,
        300,
    )
    assert (report["used"]["gpu_memory_peak_percent"], report["used"]["gpu_energy_wh"]) == (40, None)
    if utilization is None:
        assert report["used"]["gpu_utilization_mean_percent"] is None


def test_an_old_driver(tmp_path):
    nvml = StandInNvml(tmp_path / "nvml", driver="old")
    nvml.has(card("GPU-aaaa", 50, 8, throttles=0x4, compute=[process(WORK, 7)]))
    report = measure(nvml)
    [gpu] = gpus_of(report)
    keys = ("utilization_percent", "memory_bytes", "card_memory_bytes", "temperature_celsius", "throttle_reasons")
    assert [gpu[key] for key in keys] == [50, 7 * GIB, 8.5 * GIB, 61, ["power_cap"]]
    assert 0 < gpu["energy_joules"] <= 300 * report["used"]["walltime_seconds"]
    assert report["absent"]["nodes.0.gpus.0.sm_activity_percent"] == "the NVIDIA driver is too old for it"


def test_an_unsupported_field_costs_only_itself(nvml):
    nvml.has(card("GPU-aaaa", 50, fail={"milliwatts": NOT_SUPPORTED}, compute=[process(WORK, 7)]))
    report = measure(nvml)
    [gpu] = gpus_of(report)
    assert (gpu["utilization_percent"], gpu["power_watts"], gpu["energy_joules"]) == (50, None, None)
    assert report["absent"]["nodes.0.gpus.0.power_watts"] == "this GPU does not report it"
    assert report["absent"]["nodes.0.gpus.0.tensor_activity_percent"] == "it needs a Hopper or later GPU"


@pytest.mark.parametrize(
    ("driver", "reason", "noted"),
    [
        ({"fail": {"init": NOT_LOADED}}, "the NVIDIA driver is not loaded", False),
        ({"fail": {"init": MISMATCH}}, "the NVIDIA driver and its library are of different versions", True),
        ({"hang": "init"}, "the GPU driver has not finished starting", True),
    ],
)
def test_a_driver_that_does_not_start(nvml, driver, reason, noted):
    nvml.has(card("GPU-aaaa"), **driver)
    report = measure(nvml)
    assert (gpus_of(report), report["absent"]["used.gpu_utilization_mean_percent"]) == ([], reason)
    assert any(reason in note for note in report["notes"]) == noted


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        ({"fail": {"*": LOST}}, "the GPU is lost"),
        ({"fail": {"handle": LOST}}, "the GPU is lost"),
        ({"hang": "utilization"}, "has not returned"),
    ],
)
def test_one_bad_card_costs_only_its_figures(nvml, damage, reason):
    nvml.has(card("GPU-aaaa", **damage), card("GPU-bbbb", 70, compute=[process(WORK, 1)]))
    report = measure(nvml)
    assert [gpu["utilization_percent"] for gpu in gpus_of(report)] == [None, 70]
    assert any(reason in note for note in report["notes"])


def test_a_card_that_hangs_as_it_is_opened(nvml):
    nvml.has(card("GPU-aaaa", hang="handle"), card("GPU-bbbb", 70, compute=[process(LONG_WORK, 1)]))
    command = [JOBPERF, "run", "-w", "--json", "-rate=250ms", LOAD, LONG_WORK]
    with subprocess.Popen(command, env=nvml.environment, stderr=subprocess.PIPE) as jobperf:
        reports = map(json.loads, jobperf.stderr)
        report = next(report for report in reports if any(gpu["card_utilization_percent"] for gpu in gpus_of(report)))
        jobperf.terminate()
    assert [gpu["card_utilization_percent"] for gpu in gpus_of(report)] == [None, 70]
    assert any("has not returned" in note for note in report["notes"])


@pytest.mark.parametrize("damage", [{"fail": {"*": LOST}}, {"hang": "celsius"}], ids=["lost", "hung"])
def test_a_card_that_fails_midway_keeps_its_past(nvml, damage):
    healthy = card("GPU-aaaa", 70, compute=[process(LONG_WORK, 5)])
    nvml.has(healthy)
    command = [JOBPERF, "run", "-w", "--json", "-rate=250ms", LOAD, LONG_WORK]
    with subprocess.Popen(command, env=nvml.environment, stderr=subprocess.PIPE) as jobperf:
        gpus = (gpu for line in jobperf.stderr for gpu in gpus_of(json.loads(line)))
        next(gpu for gpu in gpus if gpu["utilization_percent"] == 70)
        nvml.has({**healthy, **damage})
        next(gpu for gpu in gpus if gpu["utilization_percent"] is None)
        gpu = next(gpus)  # the damage may have come in the middle of that reading
        jobperf.terminate()
    assert gpu["utilization_percent"] is None
    assert (gpu["memory_bytes"], gpu["memory_peak_bytes"], gpu["utilization_mean_percent"] > 0) == (None, 5 * GIB, True)


def test_doctor(nvml):
    nvml.has(card("GPU-aaaa", **HOPPER), card("GPU-bbbb", **HOPPER))
    checks = json.loads(execute([JOBPERF, "doctor", "--json"], env=nvml.environment).stdout)["checks"]
    assert checks[-1] == {"subject": "GPUs here", "verdict": "ok", "detail": "2 x NVIDIA H100 80GB HBM3"}
    nvml.has(fail={"init": MISMATCH})
    assert "different versions" in execute([JOBPERF, "doctor"], env=nvml.environment).stdout


def test_the_stand_in_is_no_part_of_the_product():
    assert b"STAND_IN" not in JOBPERF.read_bytes()


@pytest.mark.parametrize(("busy", "expected"), [(5, ["gpu-starved"]), (95, [])])
def test_why_blames_an_idle_gpu_on_the_busy_core_beside_it(nvml, busy, expected):
    nvml.has(card("GPU-aaaa", busy, 8, **HOPPER, compute=[process(WORK, 7, sm=busy)]))
    command = [JOBPERF, "why", "--json", "--for=2s", "--", LOAD, WORK, "cpu=3"]
    why = parse_report(execute(command, env=nvml.environment).stderr)["why"]
    assert [cause["id"] for cause in why["causes"]] == expected
