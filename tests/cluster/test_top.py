"""`top`, `attach` and `--processes` in a terminal, on real jobs."""

import re

import pytest

from support.product import MIB, about_memory, eventually, row
from support.terminal import Terminal

DOWN, ESCAPE, CTRL_C, CTRL_Z = "\x1bOB", "\x1b", "\x03", "\x1a"
UNEVEN = """srun -N1 -n1 -w n2 load memory=400 threads=3 ready sleep=900 &
sh -c 'load memory=200 ready sleep=900; true' &
load ready cpu=900"""


def terminal_on(cluster, **size):
    return Terminal([cluster.script, "run", "alice", "login"], cluster.environment, **size)


def node_memory(terminal, node):
    return float(terminal.matches(rf" {node}  .* ([\d.]+)M/1.0G")[1]) * MIB


def commands(text):
    return [line.rstrip(" │|") for line in text.splitlines() if re.match(r"[│|] +\d+ (batch|\d+) +[RSD] ", line)]


@pytest.mark.on("cgroup", "linuxproc")
def test_figures_processes_and_keys_beside_another_job(cluster):
    cluster.start("load memory=333 ready sleep=900", "-w n1 --mem=1G -J other")
    job = cluster.start(UNEVEN, "-N2 -c2 --mem=1G -J wanted", ready=3)
    with terminal_on(cluster) as terminal:
        terminal.type("jobperf top -rate 300ms\n")
        terminal.shows("Your jobs", "other", "wanted")
        terminal.type(DOWN + "\r")
        terminal.shows(f"{job} wanted", "RUNNING", "of 4 cores", "of 00:10:00", " left", "q quit")
        assert (node_memory(terminal, "n1"), node_memory(terminal, "n2")) == (about_memory(205), about_memory(400))

        terminal.type("\r")
        text = terminal.shows("Processes on n1", "load memory=200", "load ready cpu=900", "Cores")
        assert "memory=333" not in text
        assert "jobperf sample" not in text
        terminal.matches(r"batch +S +0 +200M +1 .* load memory=200 ready sleep=900  ")
        terminal.matches(r"by CPU.*\n.*\n.* load ready cpu=900 ")
        terminal.type("s")
        terminal.matches(r"by memory.*\n.*\n.* 200M .* load memory=200 ")
        terminal.type("t")
        terminal.shows("└ load memory=200")
        terminal.type("/CPU=9q\x7f\r")
        terminal.awaits(lambda text: "with 'CPU=9'" in text and "q quit" in text and len(commands(text)) == 1)
        terminal.type(ESCAPE)
        terminal.awaits(lambda text: "with '" not in text)

        terminal.type("n")
        terminal.matches(r"Processes on n2.*\n.*\n.* 0 +S +0 +40\dM +3 .* load memory=400")
        terminal.type(ESCAPE)
        terminal.shows("1 of 2, by name")
        terminal.type("q")
        assert terminal.is_restored()
    eventually(lambda: not cluster.our_processes())

    nodes = cluster.report(job, "--processes")["nodes"]
    [worker] = [process for process in nodes[1]["process_list"] if process["name"] == "load"]
    assert (worker["step"], worker["threads"], worker["memory_bytes"]) == ("0", 3, about_memory(400))
    assert worker["command"].endswith("load memory=400 threads=3 ready sleep=900")
    assert row(cluster.run(f"jobperf --processes {job}"), str(worker["pid"]) + " ")


def test_sizes_locales_signals_and_the_end(cluster):
    job = cluster.start("load memory=100 ready sleep=900", "-N2 --mem=1G -J $'caf\\xc3\\xa9\\e[2J'")
    with terminal_on(cluster, columns=80, rows=24) as terminal:
        terminal.type(f"LANG=C jobperf top -rate 300ms {job}\n")
        terminal.shows("caf?\\x1b[2J", " n2  ")
        terminal.matches(r"\A(.*\n){22}\+-{78}\+\n q quit")
        assert terminal.raw.isascii()
        terminal.resize(20, 5)
        terminal.awaits(lambda text: "q quit" in text.splitlines()[4])
        terminal.resize(132, 40)
        terminal.awaits(lambda text: text.splitlines()[38][131] == "+")

        terminal.type(CTRL_Z)
        terminal.shows("Stopped")
        assert terminal.is_restored()
        terminal.type("fg\n")
        terminal.awaits(lambda text: " n2  " in text and terminal.screen.is_full_screen())
        terminal.type(CTRL_C)
        assert terminal.is_restored()

        terminal.type("jobperf top -rate 300ms\n")
        terminal.shows("café", " n2  ")
        cluster.run(f"scancel {job}")
        terminal.shows("The job has ended: CANCELLED", "peak 10")
        terminal.type("q")
        assert terminal.is_restored()
        terminal.type("jobperf top 999999\n")
        terminal.shows("Slurm knows no job 999999")


def test_five_thousand_processes_are_all_there(cluster):
    job = cluster.start("load fork=5000 ready sleep=900", "--mem=4G")
    processes = cluster.report(job, "--processes")["nodes"][0]["process_list"]
    assert sum(process["name"] == "load" for process in processes) == 5000
    with terminal_on(cluster) as terminal:
        terminal.type(f"jobperf top {job}\n")
        terminal.shows(" n1  ")
        terminal.type("\r/fork\r")
        terminal.shows("5000 of 500")


def test_attach_reaches_the_job_that_was_named(cluster):
    first, second = (cluster.start("load ready sleep=900", "-N2 -c3 --gres=gpu:1") for _ in range(2))
    facts = "$SLURM_JOB_ID $(hostname) $SLURM_CPUS_ON_NODE $CUDA_VISIBLE_DEVICES"
    where = f"sh -c 'echo {facts}; cat /proc/self/cgroup -; exit 7'"
    result = cluster.attempt(f"echo typed | jobperf attach {first} --node n2 -- {where}")
    assert (result.returncode, result.stdout.splitlines()[0], result.stdout[-6:]) == (7, f"{first} n2 3 0", "typed\n")
    assert (f"/job_{first}/" in result.stdout, "session ended" in result.stderr) == (True, False)
    for command, words in [("attach", "2 running jobs"), (f"attach {first} --node n9", "one of n[1-2]")]:
        assert words in cluster.attempt(f"jobperf {command}").stderr
    assert "belongs to alice" in cluster.attempt(f"jobperf attach {first}", user="bob").stderr

    with terminal_on(cluster) as terminal:
        terminal.type(f"SHELL=/bin/sh PS1='inside> ' jobperf attach {second}\n")
        terminal.matches(r"(?m)^inside> ")
        assert terminal.answers("echo $SLURM_JOB_ID $(hostname) $CUDA_VISIBLE_DEVICES") == f"{second} n1 1"
        traps = "trap '' TERM; trap 'touch told; exit' HUP"
        terminal.type(f"exec sh -c \"{traps}; echo de''af; while :; do sleep 0.2; done\"\n")
        terminal.shows("deaf")
        cluster.run(f"scancel {second}")
        terminal.shows(f"The session ended because job {second} did")
        assert terminal.is_restored()
    cluster.run("rm told")  # it was hung up on, and not left to hold the node until it is killed
    assert cluster.field(first, "JobState") == "RUNNING"


@pytest.mark.on("pbs-cgroup")
def test_top_and_attach_on_pbs(cluster):
    first = cluster.start("load memory=111 ready sleep=900", "-v CUDA_VISIBLE_DEVICES=GPU-aaaa")
    second = cluster.start("load memory=222 ready sleep=900")
    where = 'sh -c \'echo $PBS_JOBID $CUDA_VISIBLE_DEVICES "$1"; cat /proc/self/cgroup; exit 7\' - "it\'s \\$1!"'
    result = cluster.attempt(f"jobperf attach {first} -- {where}")
    assert (result.returncode, result.stdout.splitlines()[0]) == (7, f"{first} GPU-aaaa it's $1!")
    assert f"/jobid/{first}" in result.stdout

    with terminal_on(cluster) as terminal:
        terminal.type(f"jobperf top {second}\n")
        terminal.shows(" n2  ")
        terminal.type("\r")
        assert "memory=111" not in terminal.shows("memory=222")
        terminal.type("q")
        assert terminal.is_restored()
        terminal.type(f"SHELL=/bin/sh jobperf attach {second} --node n2\n")
        terminal.matches(r"(?m)^\$ ")
        assert terminal.answers("echo $PBS_JOBID $(hostname)") == f"{second} n2"
        cluster.run(f"qdel {second}")
        terminal.shows(f"The session ended because job {second} did")
