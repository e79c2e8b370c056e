"""What real releases of OpenPBS printed for jobs whose use is known."""

import re
import time

import pytest

from support.product import GIB, KIB, MIB, about_memory, assert_fails_clearly, row
from support.replayed_pbs import CAPTURES, capture

RELEASES = ["19.1.3", "20.0.1", "22.05.11", "23.06.06", "master"]

# State; requested cores, memory and time; CPU seconds, MiB and seconds used.
JOBS = {
    "finished-ok": ("COMPLETED", 2, 512 * MIB, 300, 15, 300, 40),
    "failed-exit3": ("FAILED", 1, 256 * MIB, 300, 3, 100, 25),
    "qdel-running": ("CANCELLED", 1, 256 * MIB, 300, 4, 100, 37),
    "walltime-killed": ("TIMEOUT", 1, 256 * MIB, 20, 4, 100, 26),
    "multi-node": ("COMPLETED", 8, 2024 * MIB, 600, 15, 600, 181),
    "multi-vnode": ("COMPLETED", 7, 3172 * MIB, None, 2, 100, 20),
    "no-mem-no-walltime": ("COMPLETED", 1, None, None, 3, 100, 45),
    "running-finished": ("COMPLETED", 2, 512 * MIB, 300, 8, 200, 60),
    "suspended-and-requeued": ("COMPLETED", 1, 256 * MIB, 300, 2, 100, 30),
    "suspended-and-requeued-suspended": ("SUSPENDED", 1, 256 * MIB, 300, 2, 100, 11),
    "array-sub2": ("FAILED", 1, 256 * MIB, 300, 4, 100, 45),
    "array-done-while-parent-runs-sub1": ("COMPLETED", 1, 256 * MIB, 300, 2, 50, 45),
    "cgroup-v1-over-memory": ("OUT_OF_MEMORY", 1, 100 * MIB, None, 0, 100, 0),
    "held": ("PENDING", 2, 512 * MIB, 300, None, None, None),
    "queued": ("PENDING", 48, 3 * GIB, 360000, None, None, None),
    "queued-deleted": ("CANCELLED", 48, 3 * GIB, 360000, None, None, None),
    "array-queued-sub3": ("PENDING", 1, 256 * MIB, 300, None, None, None),
    "suspended-and-requeued-requeued": ("PENDING", 1, 256 * MIB, 300, None, None, None),
    "other-request-forms-ncpus-mem": ("PENDING", 2, 1000000, None, None, None, None),
    "other-request-forms-nodes-ppn": ("PENDING", 4, GIB, 90, None, None, None),
    "other-request-forms-words": ("PENDING", 1, 128 * MIB, None, None, None, None),
}


def report_of(pbs, name, release=""):
    return pbs.report(pbs.prints(capture(name, release)))


def as_of_now(text):
    """Moves a capture's times, so that it was last changed just now."""

    def seconds(date):
        return time.mktime(time.strptime(date))

    text = text.decode()
    shift = time.time() - seconds(re.search("mtime = (.*)", text)[1])
    return re.sub(r"(?<== )Fri Dec.*2026", lambda date: time.asctime(time.gmtime(seconds(date[0]) + shift)), text)


@pytest.mark.parametrize("name", JOBS)
def test_states_requests_and_use(pbs, name):
    *request, cpu, memory, walltime = JOBS[name]
    for text in {capture(name, release) for release in RELEASES}:
        report = pbs.report(pbs.prints(text))
        asked, used = report["requested"], report["used"]
        assert [report["job"]["state"], asked["cores"], asked["memory_bytes"], asked["walltime_seconds"]] == request
        assert (used["cpu_seconds"], used["walltime_seconds"]) == (cpu, walltime)
        assert used["memory_peak_bytes"] == (memory and about_memory(memory))


@pytest.mark.parametrize(
    ("name", "state"), [("cgroup-v1-cache-at-limit", "COMPLETED"), ("cgroup-v1-cache-at-limit-exit3", "FAILED")]
)
def test_page_cache_at_the_limit_is_no_shortage_of_memory(pbs, name, state):
    """The job wrote a file of three times its 100 MiB, and the hook says "Cgroup mem limit exceeded"."""
    report = report_of(pbs, name)
    assert (report["job"]["state"], report["findings"]) == (state, [])
    assert "page cache alone" in " ".join(report["notes"])
    assert "mem=" not in pbs.text("advise", report["job"]["id"])


def test_a_job_that_may_have_lost_a_process_at_its_limit_is_cut_in_nothing(pbs):
    """One of four nodes reached its 100 GiB after 20 minutes, and the script went on and exited with 0."""
    text = capture("cgroup-v1-cache-at-limit").decode()
    for name, value in {
        "resources_used.mem": "115gb",
        "resources_used.walltime": "00:20:00",
        "resources_used.cput": "00:20:00",
        "exec_host": "+".join(f"n{number}/0*8" for number in range(1, 5)),
        "exec_vnode": "+".join(f"(n{number}:ncpus=8:mem=100gb)" for number in range(1, 5)),
        "Resource_List.mem": "400gb",
        "Resource_List.ncpus": "32",
        "Resource_List.nodect": "4",
        "Resource_List.select": "4:ncpus=8:mem=100gb",
        "Resource_List.walltime": "24:00:00",
    }.items():
        text = re.sub(rf"(?m)^( +{name} = ).*", rf"\g<1>{value}", text)
    advice = " ".join(pbs.text("advise", pbs.prints(text.encode())).split())
    assert "#PBS" not in advice
    assert "a process may have been killed" in advice
    without_the_message = re.sub(".*diag_messages.*\n", "", text)
    assert "#PBS -l walltime" in pbs.text("advise", pbs.prints(without_the_message.encode()))


@pytest.mark.parametrize("release", RELEASES)
def test_identity_and_times(pbs, release):
    job = report_of(pbs, "multi-node", release)["job"]
    assert [job[key] for key in ("id", "raw_id", "cluster", "engine", "user", "node_list", "end_time")] == [
        *("108.head", "108", "head", "pbs", "pbsalice", "node[1-2]", "2026-12-25T05:41:52Z")
    ]


@pytest.mark.parametrize(
    ("name", "cpu", "kibibytes"),
    [
        ("accounting-blind-spots-second-node-memory", 16, None),
        ("accounting-blind-spots-setsid", 0, 7192),
        ("accounting-blind-spots-over-memory", 1, None),
        ("cgroup-v1-normal", 2, 309140),
        ("cgroup-v1-page-cache", 0, 206904),
    ],
)
def test_what_pbs_missed_is_marked_as_an_estimate(pbs, name, cpu, kibibytes):
    report = report_of(pbs, name)
    kibibytes = kibibytes or int(re.search(rb"used.mem = (\d+)", capture(name))[1])
    used = report["used"]
    assert (used["cpu_seconds"], used["memory_peak_bytes"], used["memory_source"]) == (
        cpu,
        kibibytes * KIB,
        "accounting",
    )
    assert "PBS's own figures are estimates" in " ".join(report["notes"])


def test_memory_that_was_never_looked_at_is_not_zero(pbs):
    report = report_of(pbs, "accounting-blind-spots-short-job")
    assert (report["used"]["cpu_seconds"], report["absent"]["used.memory_peak_bytes"]) == (
        1,
        "it ended before PBS looked",
    )
    assert report_of(pbs, "running-just-started")["absent"]["used.cpu_seconds"] == "PBS has not polled it yet"


@pytest.mark.parametrize("name", ["running", "running-xf"])
def test_a_running_job_is_rated_over_the_time_that_its_figures_cover(pbs, name):
    report = pbs.report(pbs.prints(as_of_now(capture(name))))
    assert 37 <= report["used"]["walltime_seconds"] < 100
    assert report["used"]["cores_mean"] == pytest.approx(8 / 37, abs=1e-3)
    assert "belongs to pbsalice" in report["notes"][0]


def test_requests_for_each_node(pbs):
    def shares(text):
        return [
            (node["name"], node["cores"], node["memory_limit_bytes"]) for node in pbs.report(pbs.prints(text))["nodes"]
        ]

    assert shares(capture("multi-node-running")) == [("node1", 5, 1000 * MIB), ("node2", 3, GIB)]
    running = capture("multi-vnode").replace(b"job_state = F", b"job_state = R")
    assert shares(running) == [("node2", 6, 3 * GIB), ("node1", 1, 100 * MIB)]


def test_why_a_job_waits(pbs):
    assert "Insufficient amount of resource" in report_of(pbs, "queued")["job"]["reason"]
    assert report_of(pbs, "array-queued-sub3")["job"]["reason"] is None
    job = report_of(pbs, "suspended-and-requeued-requeued")["job"]
    assert (job["reason"], job["attempt"], job["start_time"], job["exit_code"]) == ("held by its owner", 2, None, None)


def test_an_old_release_shows_a_time_limit_only_as_a_signal(pbs):
    text = capture("walltime-killed").replace(b"= -29", b"= 271").replace(b"exceeded resource walltime", b"failed")
    assert pbs.report(pbs.prints(text))["job"]["state"] == "TIMEOUT"


@pytest.mark.parametrize("typed", ["68", "68[]", "68[].head"])
def test_an_array_is_the_sum_of_its_sub_jobs(pbs, typed):
    pbs.prints(capture("array-xtfw"))
    pbs.qstat('case "$*" in *-t*68\\[\\]*) cat answer;; *) echo qstat: Unknown Job Id 68.head >&2; exit 153;; esac')
    report = pbs.report(typed)
    assert (report["job"]["id"], report["job"]["state"], report["used"]["cpu_seconds"]) == ("68[].head", "FAILED", 12)
    assert [(part["job"]["id"], part["job"]["exit_code"]) for part in report["parts"]] == [
        (f"68[{index}].head", code) for index, code in ((1, 0), (2, 3), (3, 0))
    ]
    assert report["used"]["memory_peak_bytes"] == about_memory(150)


@pytest.mark.parametrize("file", sorted(CAPTURES.glob("odd-*")), ids=lambda file: file.stem)
def test_odd_names_and_environments(pbs, file):
    result = pbs.attempt("--json", "-debug", pbs.prints(file.read_bytes()))
    name = re.search(rb"Job_Name = (.*)", file.read_bytes())[1].decode()
    assert f'"name": "{name}"' in result.stdout
    assert '"state": "PENDING"' in result.stdout
    assert "PBS_O_" not in result.stdout + result.stderr


def test_broken_json_is_never_asked_for(pbs):
    job = pbs.prints(
        "Job Id: 24.srv\n    job_state = F\n    exec_host = n/0\n    stime = 1000\n"
        + ("    Variable_List = RUN=007,LIST=a\\,b\n    resources_used.mem = 2048kb\n    Exit_status = 0\n")
    )
    assert pbs.report(job)["used"]["memory_peak_bytes"] == 2 * MIB
    assert pbs.asked() == ["qstat -x -fw 24.srv"]


@pytest.mark.parametrize(("cput", "percent"), [("04:00:00", "25.00 %"), ("20:00:00", "125.00 %")])
def test_cpupercent_is_no_efficiency(pbs, cput, percent):
    values = {"Resource_List.ncpus": 8, "resources_used.cpupercent": 790, "resources_used.cput": cput}
    values |= {"resources_used.walltime": "02:00:00", "job_state": "F", "exec_host": "n/0", "stime": 1000}
    text = pbs.text(pbs.prints("Job Id: 5.srv\n" + "".join(f"    {key} = {value}\n" for key, value in values.items())))
    assert row(text, "Avg CPU Cores Used").endswith(percent)
    assert ("more cores than it was given" in text) == (cput == "20:00:00")


def test_without_history_it_asks_again(pbs):
    job = pbs.prints(capture("held"))
    refusal = '[ "$1" = -x ] && echo qstat: PBS is not configured to maintain job history "$3" >&2 && exit\n'
    pbs.qstat(refusal + "cat answer")
    assert pbs.report(job)["job"]["state"] == "PENDING"
    pbs.qstat(refusal + "echo qstat: Unknown Job Id 75.head >&2; exit 153")
    assert_fails_clearly(pbs.attempt(job), 1, "keeps no history", "-record")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo qstat: Unknown Job Id 9.head >&2; exit 153", "PBS knows no job 9;"),
        ("exit 0", "lets only its owner see it"),
        (
            "echo Connection refused >&2; echo 'qstat: cannot connect to server head (errno=15010)' >&2; exit 255",
            "PBS cannot be reached (cannot connect to server head)",
        ),
        ("exec sleep 100", "qstat did not answer within 3 s"),
    ],
)
def test_failures_are_one_sentence(pbs, script, words):
    pbs.qstat(script)
    assert_fails_clearly(pbs.attempt("--timeout", "3s", "9"), 1, words)


def test_detection(pbs):
    assert_fails_clearly(pbs.attempt("-engine", "pbs", "9"), 1, "qstat is not in your PATH")
    pbs.command("qstat", "echo slurm 23.11.4")
    assert_fails_clearly(pbs.attempt("9"), 1, "No scheduler's commands")
    job = pbs.prints(capture("held"))
    assert_fails_clearly(pbs.attempt("9_1"), 2, "no PBS job id")
    pbs.command("sacct", "exit 1")
    assert pbs.report("-engine", "pbs", job)["job"]["engine"] == "pbs"
    assert pbs.report(PBS_JOBID=job, PBS_NODEFILE="/dev/null")["job"]["id"] == job


def test_without_a_job_it_lists_the_users(pbs):
    pbs.prints(capture("several-ids"))
    assert [row(pbs.text(), f"{number}.head").split()[-1] for number in (1, 2)] == ["qdel", "no-mem-no-walltime.sh"]
