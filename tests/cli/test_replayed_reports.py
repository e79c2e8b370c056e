"""Jobs that were rebuilt from public reports of trouble with schedulers and with other tools."""

import json
import os
import time

import pytest

from support.product import GIB, MIB, ROOT, assert_fails_clearly

CASES = ROOT / "tests/data/replayed"
EVER = ("--since", "1970-01-01", "--json")


def replay(slurm, case, nodes="128 512000", partition="", config=""):
    slurm.accounts((CASES / case / "sacct.txt").read_text())
    header, *lines = (slurm.folder / "sacct.txt").read_text().splitlines()
    named = [f"{header}\x1fPartition\x1fUser", *(f"{line}\x1fwork\x1flabuser" for line in lines)]
    slurm.write("sacct.txt", "\n".join(named) + "\n")
    slurm.write("partition.txt", f"PartitionName=work MaxTime=UNLIMITED {partition}\n")
    slurm.write("sinfo.txt", nodes + "\n")
    slurm.write("config.txt", config)


def advise(sandbox, case, job=1):
    """Returns the advice, and the script after it was applied."""
    script = sandbox.folder / "job.sh"
    script.write_text((CASES / case / "script.txt").read_text())
    advice = json.loads(sandbox.text("advise", job, "--script", "job.sh", "--write", "--json"))
    assert not json.loads(sandbox.text("advise", job, "--script", "job.sh", "--json"))["diff"]
    return advice, script.read_text()


def replay_pbs(pbs, case):
    return pbs.prints((CASES / case / "qstat.txt").read_text())


def ids(report):
    return [finding["id"] for finding in report["findings"]]


def test_cpus_that_came_with_the_memory_do_not_divide_it(slurm):
    replay(slurm, "max-mem-per-cpu", partition="DefMemPerNode=UNLIMITED MaxMemPerCPU=500")
    advice, script = advise(slurm, "max-mem-per-cpu")
    assert "#SBATCH --mem-per-cpu=1792M\n" in script
    assert (advice["suggested"]["memory_bytes"], advice["suggested"]["cores"]) == (1792 * MIB, 4)


def test_the_smaller_kind_of_node_can_be_whole_too(slurm):
    replay(slurm, "exclusive-on-smaller-node", nodes="48 192000\n128 512000")
    advice, script = advise(slurm, "exclusive-on-smaller-node")
    assert "#SBATCH --mem=0\n" in script
    for report in (advice, slurm.report(1)):
        assert (report["suggested"]["memory_basis"], ids(report)) == ("kept", ["time-overrequested"])


def test_exclusive_to_a_user_does_not_decide_the_cores(slurm):
    replay(slurm, "exclusive-user")
    assert "#SBATCH --cpus-per-task=1\n" in advise(slurm, "exclusive-user")[1]


def test_gpus_that_accounting_does_not_track_keep_their_cores(slurm):
    replay(slurm, "gpus-not-in-tres", config="AccountingStorageTRES = cpu,mem,node\nGresTypes = gpu\n")
    advice = advise(slurm, "gpus-not-in-tres")[0]
    assert advice["suggested"]["gpus"] == 2
    for report in (advice, slurm.report(1)):
        assert (report["suggested"]["cores"], ids(report)) == (8, ["low-cpu"])

    slurm.write("job.sh", (CASES / "gpus-not-in-tres/script.txt").read_text().replace("#SBATCH --gres=gpu:2\n", ""))
    assert "+#SBATCH --cpus-per-task=1\n" in slurm.text("advise", 1, "--script", "job.sh")
    slurm.write("sinfo.txt", "128 512000 n1 (null)\n64 512000 g1 gpu:4\n")
    slurm.reconfigure()
    assert slurm.report(1)["suggested"]["cores"] == 1


def test_no_more_is_asked_for_than_a_node_can_give(slurm):
    replay(slurm, "mem-spec-limit")
    assert "#SBATCH --mem=0\n" in advise(slurm, "mem-spec-limit")[1]
    slurm.write("sinfo.txt", "128 512000 n[1-9] (null)\n")
    slurm.write("node.txt", "NodeName=n1\n   RealMemory=512000\n   MemSpecLimit=20480\n")
    slurm.reconfigure()
    report = slurm.report(1)
    assert (report["suggested"]["memory_basis"], report["suggested"]["directives"]) == ("kept", [])
    assert report["findings"][0]["message"].endswith("It needs more nodes, or larger ones.")


def test_the_request_fits_an_attempt_that_requeued_itself(slurm):
    replay(slurm, "requeued-attempts")
    suggested = slurm.report(1)["suggested"]
    assert (suggested["memory_bytes"], suggested["walltime_seconds"]) == (20 * GIB, 86400)


def test_a_wrapper_with_a_here_document_is_left_alone(slurm):
    replay(slurm, "script-in-here-document")
    wrapper = (CASES / "script-in-here-document/script.txt").read_text()
    slurm.write("job.sh", wrapper)
    assert_fails_clearly(slurm.attempt("advise", 1, "--script", "job.sh", "--write"), 1, "only submits the job")
    assert (slurm.folder / "job.sh").read_text() == wrapper


@pytest.mark.parametrize(
    ("pattern", "count"), [("mod?le-3", 1), ("mod[éè]le-?", 1), ("*è*", 1), ("mod??le-3", 0), ("mod[éê]le-3", 0)]
)
def test_a_letter_with_an_accent_is_one_letter(slurm, pattern, count):
    slurm.accounts_rows([{"JobID": "1", "User": "alice", "JobName": "modèle-3"}])
    assert len(json.loads(slurm.text("list", "--user", "alice", "--name", pattern, *EVER))) == count


def test_a_login_with_capitals_finds_its_accounting(slurm):
    replay(slurm, "user-name-with-capitals")
    slurm.write("jobs.txt", (CASES / "user-name-with-capitals/scontrol.txt").read_text().replace("=900", "=0"))
    assert len(json.loads(slurm.text("list", "--user", "LabUser", *EVER))) == 1
    report = slurm.report(1)
    assert (report["job"]["user"], report["used"]["cpu_seconds"]) == ("LabUser", 27000)
    slurm.accounts_rows([{"JobID": "2", "User": "labuser", "UID": str(os.getuid())}])
    assert slurm.report(2, USER="LabUser")["job"]["user"] == "LabUser"


def test_the_id_that_sbatch_parsable_prints_names_a_cluster(slurm):
    slurm.accounts("JobID|Cluster\n1200|west", cluster="west")
    job = slurm.report("1200;west")["job"]
    assert (job["id"], job["cluster"]) == ("1200", "west")


def test_a_job_whose_end_was_never_recorded_adds_no_days_to_a_list(slurm):
    day_ago, long_ago = (int(time.time()) - days * 86400 for days in (1, 200))
    slurm.accounts(f"""
        JobID|User|State|Start|End|Elapsed|Timelimit|NodeList|AllocCPUS
        1|alice|RUNNING|{long_ago}|Unknown|200-00:00:00|04:00:00|n1|64
        2|alice|COMPLETED|{day_ago}|{day_ago + 3600}|01:00:00|02:00:00|n2|8""")
    slurm.write("bin/squeue", "#!/bin/sh\n")
    (slurm.folder / "bin/squeue").chmod(0o755)
    assert json.loads(slurm.text("list", "--user", "alice", "--group-by", "user", "--json"))[0]["core_hours"] == 8


def test_a_chunk_without_ncpus_gets_all_of_the_memory(pbs):
    job = replay_pbs(pbs, "pbs-chunk-without-ncpus")
    advice, script = advise(pbs, "pbs-chunk-without-ncpus", job)
    assert "#PBS -l select=1:system=big:mem=152gb\n" in script
    assert [advice["suggested"][key] for key in ("cores", "gpus", "memory_bytes")] == [64, 4, 152 * GIB]


@pytest.mark.parametrize("status", [-28, 271], ids=["named", "up to release 20"])
def test_a_kill_for_cput_raises_cput_and_not_the_walltime(pbs, status):
    job = pbs.prints((CASES / "pbs-cput-limit/qstat.txt").read_text().replace("= -28", f"= {status}"))
    advice, script = advise(pbs, "pbs-cput-limit", job)
    assert "#PBS -l walltime=12:00:00\n#PBS -l cput=16:00:00\n" in script
    assert ids(advice) == ["other-limit"]
    assert "cput limit of 08:00:00" in advice["findings"][0]["message"]


def test_a_kill_for_vmem_raises_vmem_and_not_mem(pbs):
    answer = (CASES / "pbs-cput-limit/qstat.txt").read_text().replace("= -28", "= -26")
    answer = answer.replace("List.cput = 08:00:00", "List.vmem = 20gb").replace(":mem=16gb", ":mem=16gb:vmem=20gb")
    report = pbs.report(pbs.prints(answer))
    assert report["suggested"]["directives"] == ["#PBS -l select=1:ncpus=8:mem=16gb:vmem=40gb"]
    assert (ids(report), report["verdict"]["message"]) == (["other-limit"], "The job exceeded its vmem limit")


def test_a_job_killed_for_using_more_cpus_is_not_told_to_ask_for_fewer(pbs):
    report = pbs.report(replay_pbs(pbs, "pbs-killed-for-cpus"))
    assert (ids(report), report["suggested"]["cores"]) == (["other-limit"], 8)
    assert "more CPUs than it asked for" in report["findings"][0]["message"]


def test_a_walltime_of_zero_gives_way_to_the_start_and_the_end(pbs):
    assert pbs.report(replay_pbs(pbs, "pbs-walltime-zero"))["used"]["walltime_seconds"] == 7200
