"""Recorded jobs whose need is easy to miss. The samples are too far apart to meet any of it."""

import pytest

from support.product import MIB, about_memory, eventually

RECORD = "jobperf -record -w -rate 1m >$SLURM_JOB_ID.log &\nuntil [ -s $SLURM_JOB_ID.log ]; do sleep 0.1; done; sleep 1"
NEEDS = {
    "a spike in huge pages": ("load huge=600 sleep=1", 600),
    "a spike after a pipe": ("load write=1500 | cat >/dev/null; load memory=600 sleep=1", 600),
    "a spike after files": ("load write=300 >$data; load read <$data; load memory=500 sleep=1", 500),
    "a mapped file": ("load write=300 >$data; load map=6 sleep=1 <$data", 300),
    "shared memory": ("load write=300 >/dev/shm/$data; load map=1 fork=4 sleep=1 </dev/shm/$data", 300),
    "a full cache": ("load memory=100 write=1500 >$data; sync $data", 100),
}


def record(cluster, script, options="--mem=1G"):
    ending = "rm -f $data /dev/shm/$data; sleep 1"
    job = cluster.finish(f"data=jobperf-$$-$SLURM_JOB_ID\n{RECORD}\n{script}\n{ending}", options)
    return cluster.report(job)


@pytest.mark.parametrize("case", NEEDS)
def test_the_need_is_found_and_bounded(cluster, case):
    script, need_mib = NEEDS[case]
    used = record(cluster, script)["used"]
    assert used["memory_peak_bytes"] == about_memory(need_mib)
    assert used["memory_peak_upper_bytes"] >= need_mib * MIB


FILL = "dd if=/dev/zero of=$data bs=1M count=400 status=none"
EVICT = "sync $data; dd if=$data iflag=nocache count=0 status=none"


def record_to_the_end(cluster, script):
    """On a busy machine, Slurm can kill the sampler before its last sample, which alone has this job's I/O."""

    def whole_report():
        report = record(cluster, script, "--mem=4G")
        return report["used"]["memory_peak_upper_bytes"] < 4096 * MIB and report

    return eventually(whole_report)


@pytest.mark.parametrize(("passes", "gets_room"), [(1, False), (4, True)])
def test_a_file_gets_room_only_if_it_is_read_again(cluster, passes, gets_room):
    script = f"{FILL}; {EVICT}; for pass in $(seq {passes}); do cksum $data; done"
    job = record_to_the_end(cluster, script)["job"]["id"]
    advice = cluster.run(f"jobperf advise {job}")
    assert ("seems to reread up to 80" in advice) == gets_room, advice


def test_what_a_mapping_takes_from_storage_counts_as_read(cluster):
    used = record_to_the_end(cluster, f"load write=200 >$data; {EVICT}; load map=2 <$data")["used"]
    assert used["read_bytes"] == pytest.approx(200 * MIB, rel=0.25)


def test_a_spike_before_the_recorder_is_bounded_though_cache_took_its_place(cluster):
    job = cluster.finish(f"load huge=400; load write=400 >early; {RECORD}; rm early", "--mem=1G")
    assert cluster.report(job)["used"]["memory_peak_upper_bytes"] >= 400 * MIB


def test_a_spike_after_the_recorder_was_stopped_is_bounded(cluster):
    job = cluster.finish(f"{RECORD}; kill $!; wait $!; load huge=600 sleep=0.5", "--mem=1G")
    assert cluster.report(job)["used"]["memory_peak_upper_bytes"] >= 600 * MIB


def test_mapped_files_that_were_in_the_cache_already_are_needed(cluster):
    cluster.run("for i in 1 2 3 4 5 6; do load write=45 >part$i; done")
    mappers = "for i in 1 2 3 4 5 6; do load map=1 sleep=2 <part$i & all+=($!); done; wait ${all[@]}"
    used = record(cluster, mappers)["used"]
    cluster.run("rm part?")
    assert used["memory_peak_bytes"] == about_memory(270)


def test_the_kernels_memory_for_threads_is_needed(cluster):
    charged = "/sys/fs/cgroup/memory$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)/memory.max_usage_in_bytes"
    report = record(cluster, f"load threads=3000 sleep=2; cat {charged} >charged")
    assert report["used"]["memory_peak_bytes"] == pytest.approx(int(cluster.run("cat charged")), rel=0.25)


def test_a_sampler_that_is_killed_has_told_of_the_peak_but_leaves_no_bound(cluster):
    kill = "pkill -STOP -x jobperf; pkill -KILL -x jobperf"  # so that neither hears of the other's end
    # Accounting covers more of the run than the recording, and sees no mapped files.
    job = cluster.finish(f"{RECORD}; load write=300 >map; load map=1 sleep=1 <map; sleep 4; rm map; {kill}", "--mem=1G")
    used = cluster.report(job)["used"]
    assert (used["memory_peak_bytes"], used["memory_peak_upper_bytes"]) == (about_memory(300), 1024 * MIB)
