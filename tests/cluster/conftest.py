import pytest

from support.cluster import Cluster
from support.pbs_cluster import PbsCluster


def pytest_configure(config):
    config.addinivalue_line("markers", "on(*kinds): the kinds of cluster that a test runs on; cgroup if not given")


def pytest_generate_tests(metafunc):
    if "cluster" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("on")
        # A guest takes the time that it waits for a core for CPU time that its processes have used.
        kinds = [
            pytest.param(kind, marks=[pytest.mark.alone] if kind == "v2" else [])
            for kind in (marker.args if marker else ["cgroup"])
        ]
        metafunc.parametrize("cluster", kinds, indirect=True)


@pytest.fixture(scope="session")
def running_clusters():
    clusters = {}
    yield clusters
    for cluster in clusters.values():
        cluster.down()


@pytest.fixture
def cluster(request, running_clusters):
    if request.param not in running_clusters:
        while running_clusters:
            running_clusters.popitem()[1].down()
        fresh = (PbsCluster if request.param.startswith("pbs") else Cluster)(request.param)
        try:
            fresh.up()
        except BaseException:
            fresh.down()
            raise
        running_clusters[request.param] = fresh
    yield running_clusters[request.param]
    running_clusters[request.param].clear()
