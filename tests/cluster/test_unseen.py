"""Work that neither a sampler nor Slurm's polls saw, at Slurm's default of one poll in 30 s."""

import re

import pytest

from support.product import GIB, MIB, about_memory, parse_report


def assert_true_or_unknown(cluster, report, node, mib):
    figures = report["nodes"][node]
    # Newer accounting reads the kernel's peak as a step ends, and under stepmgr an extern step keeps that peak.
    if cluster.has_stepmgr or (cluster.kind == "stock" and cluster.release() >= (24, 11)):
        assert figures["memory_peak_bytes"] == about_memory(mib)
        return
    assert (figures["memory_peak_bytes"], report["used"]["memory_peak_bytes"]) == (None, None)
    assert "nothing measured what ran from" in report["absent"][f"nodes.{node}.memory_peak_bytes"]
    assert mib * MIB <= figures["memory_peak_upper_bytes"] <= report["used"]["memory_peak_upper_bytes"] <= 2 * GIB
    assert (report["used"]["incomplete"], report["used"]["coverage_percent"] < 100) == (True, True)
    assert report["suggested"]["memory_bytes"] == 2 * GIB


@pytest.mark.on("stock", "bare")
def test_a_step_that_ended_before_the_look_in_an_allocation(cluster):
    work = "srun load memory=309 sleep=4; jobperf --json"
    report = parse_report(cluster.run(f"salloc -Q -N2 -t 10 --mem=1G sh -c '{work}'"))
    for node in (0, 1):
        assert_true_or_unknown(cluster, report, node, 309)


@pytest.mark.on("stock", "bare")
def test_a_step_on_the_second_node_before_the_scripts_last_line(cluster):
    job = cluster.finish("srun -N1 -n1 -w n2 load memory=700 sleep=4; jobperf --json", "-N2 --mem=1G")
    report = parse_report(cluster.log(job))
    assert_true_or_unknown(cluster, report, 1, 700)
    assert report["nodes"][0]["memory_peak_bytes"] == about_memory(0)


def test_the_label_of_a_bound_names_its_source(cluster):
    ranks = "srun sh -c 'exec load memory=$((413 - 300 * SLURM_NODEID)) sleep=6'"
    script = f"jobperf -record -w -rate 2s >/dev/null & monitor=$!\nsleep 3; {ranks}; kill $monitor; wait $monitor"
    report = cluster.report(cluster.finish(script, "-N2 --mem=1G"))
    used = report["used"]
    assert used["memory_peak_bytes"] == about_memory(526)
    upper = used["memory_peak_upper_bytes"]
    assert upper == pytest.approx(560 * MIB, abs=35 * MIB) or upper >= GIB
    for note in report["notes"]:
        if re.search(r"and [\d.]+ .iB \(the kernel's high-water mark, which includes page cache\)", note):
            assert upper < 600 * MIB
        assert ("the job's limit" in note) <= (upper >= GIB)
