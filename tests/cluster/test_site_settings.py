"""Settings under which Slurm tells a user less."""

import json

from support.product import eventually


def test_a_job_that_the_controller_hides_is_not_taken_for_lost(cluster):
    job = cluster.start("load ready sleep=900")
    eventually(lambda: cluster.run(f"sacct -nPX -j {job} -o State") == "RUNNING")
    with cluster.settings("PrivateData=jobs"):
        assert cluster.attempt(f"scontrol show job {job}", user="bob").returncode != 0
        report = cluster.report(job, user="bob")
        (listed,) = json.loads(cluster.run(f"jobperf list --json {job}", user="bob"))
    for one in (report, listed):
        assert one["job"]["state"] == "RUNNING"
        assert "PrivateData" in " ".join(one["notes"])


def test_the_limits_of_a_hidden_partition_are_known(cluster):
    with cluster.settings("PartitionName=secret Nodes=ALL Hidden=YES MaxMemPerNode=300"):
        job = cluster.finish("exec load memory=900", "-p secret --mem=200M")
        assert cluster.accounted_ending(job).startswith("OUT_OF_MEMORY")
        assert "#SBATCH --mem=300M" in cluster.run(f"jobperf advise {job}")
