"""Faults that users of other tools have met.

The rest are elsewhere: the user's environment in tests/cluster/test_states.py; cgroup paths and page cache in
tests/probe; the three shapes of a duration in tests/scheduler.
"""

import pytest

from support.product import GIB, row


def controller_record(job, user, state, details=""):
    return (
        f"JobId={job} JobName=new\n   UserId={user}(5001) GroupId=g(5001)\n   JobState={state} Reason=None\n"
        "   RunTime=00:01:00 TimeLimit=01:00:00\n   SubmitTime=1777629600\n   StartTime=1777629660 EndTime=Unknown\n"
        f"   NodeList=n01\n   TRES=cpu=2,mem=1G,node=1\n{details}\n"
    )


def test_bar_or_newline_in_a_name(slurm):
    slurm.accounts_rows(
        [
            {"JobID": "100_1", "JobName": "zcat a.gz | wc", "Elapsed": "00:10:00"},
            {"JobID": "100_2", "JobName": "first\nsecond", "Elapsed": "00:05:00"},
        ]
    )
    assert [(part["job"]["name"], part["used"]["walltime_seconds"]) for part in slurm.report(100)["parts"]] == [
        ("zcat a.gz | wc", 600),
        ("first\nsecond", 300),
    ]


def test_words_where_a_time_is_expected(slurm):
    slurm.accounts("""
        JobID|State|Start|Elapsed|Timelimit
        201|COMPLETED|1772352000|02:00:00|UNLIMITED
        202|CANCELLED by 5001|None|00:00:00|Partition_Limit
    """)
    unlimited = slurm.report(201)
    assert (unlimited["used"]["walltime_seconds"], unlimited["efficiency"]["walltime_percent"]) == (7200, None)
    assert set(slurm.report(202)["efficiency"].values()) == {None}
    assert row(slurm.text(202), "Status") == "CANCELLED (by uid 5001, never ran)"


def test_memory_request_suffixes(slurm):
    slurm.accounts("""
        JobID|NNodes|AllocCPUS|ReqMem|AllocTRES
        301|2|8|3Gc|
        302|2|8|3Gn|
        303|2|8|6G|
        304|1|8|0n|
        305|2|8|3Gc|cpu=8,mem=5G
    """)
    requests = [slurm.report(job)["requested"]["memory_bytes"] for job in range(301, 306)]
    assert requests == [24 * GIB, 6 * GIB, 6 * GIB, None, 5 * GIB]
    assert row(slurm.text(304), "Total Mem") == "no explicit amount"


def test_max_rss_is_one_task(slurm):
    slurm.accounts("""
        JobID|NTasks|ReqMem|MaxRSS|TRESUsageInTot
        401||16G||
        401.0|4||3G|mem=10G
    """)
    assert row(slurm.text(401), "Memory Used") == "10 GiB 62.50 %"


def test_steps_one_after_another_are_not_added(slurm):
    slurm.accounts("""
        JobID|Start|End|NTasks|ReqMem|MaxRSS
        501|1000|1900||10G|
        501.0|1000|1300|1||6G
        501.1|1300|1900|1||5G
        501.2|1400|1800|1||3G
    """)
    assert row(slurm.text(501), "Memory Used") == "8 GiB 80.00 %"


def test_foreign_or_incomplete_admin_comment(slurm):
    slurm.accounts("""
        JobID|AllocCPUS|Elapsed|TotalCPU|AdminComment
        701|2|00:10:00|15:00.000|{"site":"alpha","rack":7}
        702|2|00:10:00|15:00.000|JS1:H4sIAAAAAAACA6tWSi8oLVayMtBRystPSQWyqpXyDEFkSX5JYk58bmpuflGlkpWhgZFJbW0tAA==
    """)
    for job in (701, 702):
        report = slurm.report(job)
        assert (report["efficiency"]["cpu_percent"], report["used"]["memory_peak_bytes"]) == (75, None)


def test_requeued_job(slurm):
    slurm.accounts("""
        JobID|State|Start|Elapsed|AllocCPUS|TotalCPU
        801|REQUEUED|1000|02:00:00|1|01:48:00
        801.batch|CANCELLED|1000|02:00:00|1|01:48:00
        801|COMPLETED|9000|00:30:00|1|27:00.000
        801.batch|COMPLETED|9000|00:30:00|1|27:00.000
    """)
    last = slurm.report(801)
    attempts = [*last["earlier_attempts"], last]
    assert [(one["efficiency"]["cpu_percent"], one["steps"][0]["cpu_seconds"]) for one in attempts] == [
        (90, 6480),
        (90, 1620),
    ]
    assert "2.50 core-hours in all" in slurm.text(801)


@pytest.mark.parametrize(("user", "state"), [("bob", "COMPLETED"), ("alice", "COMPLETED"), ("alice", "NODE_FAIL")])
def test_job_id_wraparound(slurm, user, state):
    slurm.write("jobs.txt", controller_record(901, "alice", "RUNNING"))
    slurm.accounts(f"""
        JobID|User|State|Submit|End|TotalCPU
        901|{user}|{state}|1517648400|1517652000|10:00.000
    """)
    report = slurm.report(901)
    assert (report["job"]["user"], report["job"]["state"], report["job"]["attempt"]) == ("alice", "RUNNING", 1)
    assert (report["used"]["cpu_seconds"], report["earlier_attempts"]) == (None, [])


def test_array_ids_and_tasks_that_never_start(slurm):
    slurm.accounts("""
        JobID|JobIDRaw|State|Start|TotalCPU
        1000_7|1012|COMPLETED|1000|30:00.000
        1000_7.batch|1012.batch|COMPLETED|1000|30:00.000
        1000_[8-11%2]|1000|CANCELLED by 5001|None|00:00:00
    """)
    assert slurm.report(1012)["job"] == slurm.report("1000_7")["job"]
    assert row(slurm.text(1000), "Tasks") == "5 (4 CANCELLED, 1 COMPLETED)"
    assert slurm.report(1000)["efficiency"]["cpu_percent"] == 50
    assert row(slurm.text("1000_9"), "Status") == "CANCELLED (by uid 5001, never ran)"


def test_each_cluster_has_its_own_partition_limit(slurm):
    for cluster, hours in (("east", 2), ("west", 10)):
        slurm.accounts(f"Cluster|JobID|Partition|Timelimit\n{cluster}|1200|cpu|Partition_Limit", cluster)
        slurm.write(
            f"{cluster}/partition.txt", f"PartitionName=cpu\n   MaxNodes=1 MaxTime={hours:02}:00:00 MinNodes=0\n"
        )
    percents = [slurm.report("--cluster", name, 1200)["efficiency"]["walltime_percent"] for name in ("east", "west")]
    assert percents == [50, 10]

    slurm.write("west/down", "")
    report = slurm.report("--cluster", "west", 1200)
    assert (report["requested"]["walltime_seconds"], report["used"]["walltime_seconds"]) == (None, 3600)


def test_hyperthreads(slurm):
    slurm.accounts("JobID|ReqCPUS|AllocCPUS|TotalCPU\n1500|1|2|59:24.000")
    efficiency = slurm.report(1500)["efficiency"]
    assert (efficiency["cpu_percent"], efficiency["cpu_of_asked_percent"]) == (49.5, 99)
    text = slurm.text(1500)
    assert "49.50 %" in text
    assert "99.00 %" in text


@pytest.mark.parametrize(
    ("release", "cgroups", "parameters", "warns"),
    [
        ("22.05.8", "cgroup/v2", "", False),
        ("24.05.8", "autodetect", "(null)", True),
        ("24.05.8", "cgroup/v1", "(null)", False),
        ("24.11.0", "cgroup/v1", "(null)", True),
        ("25.05.3", "cgroup/v2", "no_file_cache", True),
        ("25.11.7", "cgroup/v2", "no_file_cache", False),
        ("25.11.7", "cgroup/v1", "no_file_cache", True),
    ],
)
def test_accounted_memory_may_be_cache(slurm, release, cgroups, parameters, warns):
    slurm.accounts("JobID|ReqMem|MaxRSS\n1600|10G|\n1600.batch||10220M")
    slurm.write(
        "config.txt",
        f"JobAcctGatherType = jobacct_gather/cgroup\nJobAcctGatherParams = {parameters}\nSLURM_VERSION = {release}\n"
        f"CgroupPlugin = {cgroups}\n",
    )
    assert ["page cache" in note for note in slurm.report(1600)["notes"]] == [True] * warns


def test_absent_accounting_is_not_zero(slurm):
    slurm.accounts("""
        JobID|AllocCPUS|TotalCPU|MaxRSS|TRESUsageInTot
        1700|4|00:00:00||
        1700.batch|4|00:00:00|1G|cpu=03:00:00,mem=1G
        1701|4|00:00:00||
        1701.batch|4|00:00:00||
    """)
    assert slurm.report(1700)["efficiency"]["cpu_percent"] == 75
    used = slurm.report(1701)["used"]
    assert (used["cpu_seconds"], used["memory_peak_bytes"]) == (None, None)
    assert "not measured" in slurm.text(1701)
    assert row(slurm.text("seff", 1701), "CPU Efficiency:").startswith("N/A")


def test_work_on_the_first_node_only(slurm):
    slurm.accounts("""
        JobID|NNodes|AllocCPUS|Elapsed|TotalCPU
        1800|4|64|10:00:00|6-16:00:00
        1800.batch|1|16|10:00:00|6-16:00:00
    """)
    report = slurm.report(1800)
    assert report["efficiency"]["cpu_percent"] == 25
    [note] = report["notes"]
    assert "no step on the other 3 nodes: either they were idle, or ranks were started outside" in note


def test_counting_gpus(slurm):
    slurm.accounts("""
        JobID|AllocTRES
        1|cpu=4,gres/gpu:a100=2
        2|cpu=4,gres/gpu=2,gres/gpu:a100=2
        3|cpu=4,gres/gpu:a100=1,gres/gpu:v100=1,gres/gpumem=0
    """)
    assert [slurm.report(job)["requested"]["gpus"] for job in (1, 2, 3)] == [2, 2, 2]


def test_cores_come_from_text_not_from_slurms_changing_json(slurm):
    """CPU_IDs lists four threads here, of which the job holds two."""
    slurm.write("jobs.txt", controller_record(2300, "alice", "RUNNING", "     Nodes=n01 CPU_IDs=0-3 Mem=1024 GRES=\n"))
    report = slurm.report(2300)
    assert (report["job"]["state"], report["requested"]["cores"], report["nodes"][0]["cores"]) == ("RUNNING", 2, 2)
    assert "--json" not in slurm.attempt("-debug", 2300).stderr


def test_the_monitors_own_steps_are_left_out(slurm):
    slurm.accounts("""
        JobID|JobName|TotalCPU|MaxRSS
        2400|job|01:10.000|
        2400.0|jobperf|01:00.000|1G
        2400.1|jobperf-sampler|00:10.000|1G
    """)
    report = slurm.report(2400)
    assert (report["used"]["cpu_seconds"], report["used"]["memory_peak_bytes"], len(report["steps"])) == (60, GIB, 1)


def test_a_job_whose_end_was_never_recorded_is_not_running(slurm):
    slurm.accounts("JobID|State|End|Elapsed\n2500|RUNNING|Unknown|400-00:00:00")
    report = slurm.report(2500)
    assert (report["job"]["state"], report["used"]["walltime_seconds"]) == ("UNKNOWN", None)
