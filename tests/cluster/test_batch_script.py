"""`jobperf -w &` inside the job that it watches."""

import contextlib
import json
import shlex

import pytest

from support.product import about_cpu, about_memory, eventually, row

BOTH = ("cgroup", "linuxproc")
WATCH = "jobperf -w --json -rate 200ms >$SLURM_JOB_ID.json"
FIRST_REPORT = "until [ -s $SLURM_JOB_ID.json ]; do sleep 0.1; done"


def reports(cluster, job):
    return [json.loads(line) for line in cluster.run(f"cat {job}.json; echo end").split("\n")[:-1]]


@pytest.mark.on(*BOTH)
@pytest.mark.parametrize("shell", ["/bin/bash", "/bin/sh"])
def test_a_bare_wait_returns_and_the_watch_goes_on(cluster, shell):
    job = cluster.finish(
        f"{WATCH} &\n{FIRST_REPORT}\nload cpu=1 ready &\nwait\necho waited\n"
        "srun load memory=200 cpu=2 sleep=1.5\nsleep 1\nexit 5",
        "-N2 --mem=1G",
        shell=shell,
    )
    assert cluster.log(job) == "ready\nwaited\n"
    assert cluster.field(job, "ExitCode") == "5:0"
    eventually(lambda: not cluster.our_processes())
    last = reports(cluster, job)[-1]
    assert last["job"]["id"] == job
    assert (last["used"]["cpu_seconds"], last["used"]["memory_peak_bytes"]) == (about_cpu(5), about_memory(400))


@pytest.mark.on(*BOTH)
def test_kill_stops_it_with_a_final_report(cluster):
    job = cluster.start(
        f"jobperf -w -rate 200ms >$SLURM_JOB_ID.json &\n{FIRST_REPORT}\nload memory=150 cpu=2 sleep=1\n"
        "kill $!; wait $!; echo status $?; load ready sleep=900",
        "-N2 --mem=1G",
    )
    assert cluster.our_processes() == []
    assert cluster.log(job) == "status 0\nready\n"
    text = cluster.run(f"cat {job}.json")
    assert "  n2  cores 0.00 of 1  memory " in text
    final = text[text.rindex("Job Summary") :]
    assert float(row(final, "Memory Used").split()[0]) * 2**20 == about_memory(150)


@pytest.mark.on(*BOTH)
def test_steps_between_two_samples_reach_the_final_report(cluster):
    job = cluster.finish(
        f"jobperf -w --json -rate 1h >$SLURM_JOB_ID.json &\n{FIRST_REPORT}\n"
        "srun load memory=300 cpu=2 sleep=2.5; sleep 6; kill $!; wait $!",
        "-N2 --mem=1G",
    )
    used = reports(cluster, job)[-1]["used"]
    assert (used["cpu_seconds"], used["memory_peak_bytes"]) == (about_cpu(4), about_memory(600))
    assert cluster.field(job, "DerivedExitCode") == "0:0"


def test_timeout_stops_it(cluster):
    cluster.start("timeout 2 jobperf -w; load ready sleep=900")
    assert cluster.our_processes() == []


def test_kill_9_stops_it(cluster):
    cluster.start(f"{WATCH} &\n{FIRST_REPORT}\nkill -9 $!; load ready sleep=900", "-N2")
    eventually(lambda: not cluster.our_processes())


@pytest.mark.parametrize(
    "script",
    [
        "jobperf -w &\nwait",
        "jobperf -w $SLURM_JOB_ID &\njobperf -w --json &\nsleep 1 &\nwait",
        "jobperf -w --json | cat | tee out.json &\nsleep 1 &\nwait",
        "exec > >(tee out.txt) 2>&1\njobperf -w &\nwait $!",
        "(jobperf -w; true) &\nwait",
        "sleep 2 &\njobperf -w",
    ],
    ids=["alone", "two", "pipeline", "logged through tee", "subshell", "foreground"],
)
def test_scripts_as_people_write_them_end(cluster, script):
    job = cluster.finish(script)
    assert (cluster.field(job, "JobState"), cluster.field(job, "ExitCode")) == ("COMPLETED", "0:0")


@pytest.mark.on(*BOTH)
def test_a_cancelled_job_leaves_nothing(cluster):
    job = cluster.start(f"{WATCH} &\n{FIRST_REPORT}\nwait\nload ready sleep=900", "-N2")
    assert cluster.our_processes(["n2"])
    cluster.run(f"scancel {job}")
    eventually(lambda: not cluster.our_processes())


def test_one_node_needs_no_step(cluster):
    job = cluster.finish(f"{WATCH} &\n{FIRST_REPORT}\nsrun printenv SLURM_STEP_ID")
    assert cluster.log(job) == "0\n"


def test_an_array_task_watches_only_itself(cluster):
    job = cluster.finish("jobperf --json >task-$SLURM_ARRAY_JOB_ID-$SLURM_ARRAY_TASK_ID.json", "-a 0-1")
    for task in (0, 1):
        report = json.loads(cluster.run(f"cat task-{job}-{task}.json"))
        assert (report["job"]["id"], report["nodes"][0]["status"]) == (f"{job}_{task}", "ok")


def test_the_monitor_is_left_out_of_the_figures(cluster):
    """At a hundred samples a second it uses far more than the idle job."""
    job = cluster.start(
        "jobperf -w --json -rate 10ms >$SLURM_JOB_ID.json &\nload sleep=10; kill $!; wait; load ready sleep=900"
    )
    first, last = (json.loads(cluster.run(f"{end} -n 1 {job}.json"))["used"] for end in ("head", "tail"))
    with_monitor = cluster.report(job)["used"]
    assert last["cpu_seconds"] - first["cpu_seconds"] < (with_monitor["cpu_seconds"] - first["cpu_seconds"]) / 4


RECORD = "jobperf -record -w -rate 10s"
THROTTLE = """
for i in 1 2; do
    while [ $(jobs -rp | wc -l) -ge 1 ]; do sleep 0.1; done
    sleep 0.5 &
done
wait"""
PERL_GATE = 'select undef, undef, undef, 0.2 until -e "go-$ENV{SLURM_JOB_ID}"'
# Each would run to its time limit if the watch held a pipe, a slot or a wait.
HOLDING = {
    "piped into tee": "./inner.sh 2>&1 | tee log",
    "a group piped into tee": f"{{ {RECORD} & sleep 2; }} | tee log",
    "only stderr piped": "./inner.sh 2>&1 >log | cat",
    "a substitution": "result=$(./inner.sh)",
    "a substitution that ends at once": f"result=$({RECORD} &); sleep 1",
    "captured by Python": """/usr/bin/python3 -c 'import subprocess as s; s.run("./inner.sh", capture_output=True)'""",
    "two watches in a pipe": f"{{ {RECORD} & jobperf -w & sleep 2; }} | cat",
    "a wait in a pipe": f"{{ {RECORD} & sleep 1 & wait; sleep 1; }} | cat",
    "another descriptor": f"{{ {RECORD} >log 2>&1 & sleep 1; }} 3>&1 | cat",
    "a lock": f"(flock 9; {RECORD} & sleep 1) 9>lock-$$; flock lock-$$ true",
    "a logger that is waited for": f"exec > >(cat) 2>&1; logger=$!; {RECORD} & sleep 1; exec >&- 2>&-; wait $logger",
    "timeout": f"timeout 1h {RECORD} & sleep 2 & wait",
    "timeout before a pipe": f"timeout 1h {RECORD} | tee log & sleep 2 & wait",
    "a named pipe": f"mkfifo $$.fifo; cat <$$.fifo & reader=$!; {{ {RECORD} & sleep 2; }} >$$.fifo 2>&1; wait $reader",
    "timeout in a pipe": f"{{ timeout 1h {RECORD} & sleep 2; }} | cat",
    "exec of a waiter": f"{RECORD} &\nexec perl -e 'sleep 1; 1 while wait != -1; {PERL_GATE}'",
    "exec of a poller": f"{RECORD} &\nexec perl -e 'sleep 1 while waitpid(-1, 1) != -1; sleep 1; {PERL_GATE}'",
    "a throttle": f"{RECORD} &{THROTTLE}",
    "a throttle beside a pipeline": f"{RECORD} | tee log &{THROTTLE}",
    "a throttle in another file": f'{RECORD} &\nsource "${{SLURM_SUBMIT_DIR}}/throttle.sh"',
    "a throttle by wait -n": f"{RECORD} &\nsleep 1 & wait -n; wait -n; true",
}


def test_the_watch_holds_nothing_up_and_goes_on_recording(cluster):
    files = {"inner.sh": f"#!/bin/bash\n{RECORD} &\nsleep 2\n", "throttle.sh": THROTTLE}
    for name, text in files.items():
        cluster.run(f"printf %s {shlex.quote(text)} >{name}; chmod +x {name}")
    after = "\nuntil [ -e go-$SLURM_JOB_ID ]; do sleep 0.2; done; load memory=100 sleep=1.5"
    jobs = {name: cluster.submit(script + after * ("\nexec " not in script)) for name, script in HOLDING.items()}
    # With so many at once, a recorder can take longer to start than its script would last.
    waiting = set(jobs.values())

    def release_the_recorded():
        for entry in json.loads(cluster.run("jobperf recordings --json")):
            if entry["job_id"] in waiting and entry["samples"]:
                waiting.remove(entry["job_id"])
                (cluster.folder / f"home/alice/go-{entry['job_id']}").touch()
        return not waiting

    with contextlib.suppress(AssertionError):
        eventually(release_the_recorded)
        eventually(lambda: not cluster.active_jobs())
    assert {name: cluster.field(job, "JobState") for name, job in jobs.items()} == dict.fromkeys(jobs, "COMPLETED")
    peaks = {name: cluster.report(job, "-load")["used"]["memory_peak_bytes"] for name, job in jobs.items()}
    assert peaks == {name: about_memory(0 if "\nexec " in script else 100) for name, script in HOLDING.items()}


def test_a_pipeline_of_its_own_is_kept(cluster):
    job = cluster.finish(
        "(jobperf -w --json -rate 200ms | cat >$SLURM_JOB_ID.json &)\n"
        "until [ $(cat $SLURM_JOB_ID.json | wc -l) -ge 10 ]; do sleep 0.2; done"
    )
    assert cluster.field(job, "JobState") == "COMPLETED"


def test_wait_after_kill_waits_for_the_final_report(cluster):
    """The scheduler is slow, so the report takes longer than a bare wait is kept waiting."""
    slow = """mkdir -p slow; echo 'sleep 1.5; PATH=${PATH#*:} exec scontrol "$@"' >slow/scontrol; chmod +x slow/*"""
    job = cluster.finish(
        f"{slow}\nPATH=$PWD/slow:$PATH jobperf -w >$SLURM_JOB_ID.json &\nmonitor=$!\n{FIRST_REPORT}\n"
        "kill $monitor; wait $monitor; grep -c 'Job Summary' $SLURM_JOB_ID.json"
    )
    assert cluster.log(job) == "2\n"


def test_signals_for_the_whole_job_leave_the_watch_alone(cluster):
    names = "ALRM XCPU HUP QUIT USR1"
    # scancel returns before the signal arrives, and a late one would kill the load.
    arrival = 'until [ "$got" = $name ]; do setsid -w sleep 0.1; done'
    job = cluster.finish(
        f"for name in {names}; do trap got=$name $name; done\n{WATCH} &\n{FIRST_REPORT}\n"
        f"for name in {names}; do setsid -w scancel --full --signal=$name $SLURM_JOB_ID; {arrival}; done\n"
        "load memory=100 sleep=1; kill $! && wait $!; echo status $?"
    )
    assert cluster.log(job).endswith("status 0\n")
    assert reports(cluster, job)[-1]["used"]["memory_peak_bytes"] == about_memory(100)


def test_a_controller_that_stalls_as_the_watch_starts(cluster):
    job = cluster.start(
        "echo ready; until [ -e go-$SLURM_JOB_ID ]; do sleep 0.2; done\n"
        f"{WATCH} -record --timeout 1s &\nload cpu=2\n{FIRST_REPORT}\nkill $! && wait $!"
    )
    try:
        cluster.run(f"pkill -STOP -x slurmctld; touch home/alice/go-{job}", user="root")
        eventually(lambda: "Measuring begins once the scheduler answers" in cluster.log(job))
    finally:
        cluster.run("pkill -CONT -x slurmctld", user="root")
    cluster.await_end(job)
    report = cluster.report(job, "-load")
    assert (report["job"]["state"], report["nodes"][0]["cpu_seconds"]) == ("COMPLETED", pytest.approx(2, abs=0.5))
