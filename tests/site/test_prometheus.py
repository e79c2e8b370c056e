"""deploy/prometheus and deploy/grafana: a real Prometheus scrapes jobperfd while two users' jobs share a node.

    user    node  cores  CPU   memory           reads   writes  GPU
    alice   n1    1      2 s   100 of 1024 MiB  10 MiB  40 MiB  0: 10 %, 1 GiB, 100 W, 50 C
            n2    1      3 s   200 of 1024 MiB  10 MiB  80 MiB  0: 30 %, 3 GiB, 300 W, 70 C
    bob     n1    2      4 s   465 of 500 MiB                   1:  0 %, 2 GiB, 200 W, 60 C

All that work, and known network traffic, falls within one window, over which the dashboards' rates are taken. The
database is down, and w1, which Prometheus also scrapes, has no jobperfd.
"""

import re
import time
from types import SimpleNamespace

import pytest

from support.gpus import HOPPER, card
from support.grafana import Grafana
from support.product import GIB, MIB, ROOT, about_memory, eventually, execute
from support.prometheus import DASHBOARDS, Prometheus, fill_in, panel_of, queries_of
from support.site import HEALTHY, NODES, Site

CARDS = {"n1": [(10, 1, 100, 50), (0, 2, 200, 60)], "n2": [(30, 3, 300, 70), (99, 9, 900, 90)]}
ALICE = (
    "srun bash -c 'n=$((SLURM_NODEID + 1)); exec load memory=$((100 * n)) write=$((40 * n)) threads=3"
    " read cpu=$((n + 1)) ready sleep=900 <gate-$n >out-$n'"
)
BOB = "exec load memory=465 cpu=4 ready sleep=900 <gate-1"
SHORTEST_WINDOW_SECONDS = 20


def set_cards(site, **events):
    def cards(node):
        for index, (busy, gib, watts, celsius) in enumerate(CARDS[node]):
            more = HOPPER | HEALTHY | {"milliwatts": 1000 * watts, "celsius": celsius}
            yield card(f"GPU-{node}-{index}", busy, gib, **more | (events if (node, index) == ("n2", 0) else {}))

    site.nvml.has(**{node: {"cards": list(cards(node))} for node in NODES})


def set_infiniband(site, received_mib, sent_mib):
    """The kernel counts words of four bytes."""
    folder = "/sys/class/infiniband/mlx5_0/ports/1/counters"
    counts = {"port_rcv_data": received_mib * MIB // 4, "port_xmit_data": sent_mib * MIB // 4}
    writes = "; ".join(f"echo {count} >new; mv new {name}" for name, count in counts.items())
    site.root(
        f"mountpoint -q /sys/class || mount -t tmpfs class /sys/class; mkdir -p {folder}; cd {folder}; {writes}", "n2"
    )


def send_to_n1(site, mib):
    sink = "import socket; c, _ = socket.create_server(('', 9000)).accept(); c.makefile('rb').read()"
    site.root(f'setsid -f python3 -c "{sink}" </dev/null &>/dev/null', "n1")
    eventually(lambda: site.cluster.attempt(f"load write={mib} >/dev/tcp/n1/9000", host="n2").returncode == 0)


def firing(prometheus, moment):
    names = ("alertname", "user", "node", "destination")
    alerts = [labels for labels, _ in prometheus.series('ALERTS{alertstate="firing"}', time=moment)]
    return sorted(" ".join(labels[name] for name in names if name in labels) for labels in alerts)


def settled_moment(prometheus, window_start):
    """A time at which both nodes had been scraped, a scan had seen the jobs' I/O, and the alerts had had their time."""
    moment = int(time.time()) - 2
    has_read = len(prometheus.series(f"jobperf_job_read_bytes_total >= {10 * MIB}", time=moment)) == 2
    is_steady = len(prometheus.series("min_over_time(up[8s]) == 1", time=moment)) == 2
    return has_read and is_steady and moment - window_start >= SHORTEST_WINDOW_SECONDS and moment


def play(site):
    cluster, began = site.cluster, time.time()
    site.stop_database()
    set_cards(site)
    set_infiniband(site, 1000, 1000)
    prometheus = Prometheus(cluster, (*NODES, "w1"))
    for user in ("alice", "bob"):
        cluster.run("mkfifo gate-1 gate-2", user=user)
    submitted = time.time()
    alice = cluster.submit(ALICE, "-N2 --gres=gpu:1 --mem=1G")
    eventually(lambda: site.metrics("n1", job_id=alice))  # so that the first card is hers
    bob = cluster.submit(BOB, "-w n1 -c2 --gres=gpu:1 --mem=500M", user="bob")
    eventually(lambda: site.metrics("n1", job_id=bob))
    started = time.time()
    eventually(lambda: len(prometheus.series("count_over_time(jobperf_job_gpu_energy_joules_total[1m]) >= 4")) == 3)

    window_start = int(time.time()) - 2
    cluster.run("load write=10 >gate-1 & load write=10 >gate-2; wait")
    cluster.run(": >gate-1", user="bob")
    send_to_n1(site, 50)
    set_infiniband(site, 1300, 1700)
    set_cards(site, xids=[79], ecc_uncorrected=2)
    eventually(lambda: cluster.log(alice).count("ready") == 2)
    eventually(lambda: cluster.attempt(f"grep ready slurm-{bob}.out", user="bob").stdout)
    earliest = time.time() + 7
    moment = eventually(lambda: (moment := settled_moment(prometheus, window_start)) > earliest and moment)
    scrapes = [site.scrape(node) for node in NODES]

    cluster.clear()
    eventually(lambda: not prometheus.series("jobperf_job_info") and len(prometheus.series("up == 1")) == 2)
    return SimpleNamespace(
        prometheus=prometheus,
        scrapes=scrapes,
        alice=alice,
        bob=bob,
        began=began,
        moment=moment,
        ended=time.time(),
        window=moment - window_start,
        ages=(moment - started - 3, moment - submitted + 1),  # the least and most that the jobs have run
    )


@pytest.fixture(scope="module")
def scene():
    site = Site()
    try:
        site.up()
        yield play(site)
    finally:
        site.down()


def between(lowest, highest):
    return pytest.approx((lowest + highest) / 2, abs=(highest - lowest) / 2)


def near(value):
    """For rates, which Prometheus extrapolates from a scrape a second."""
    return pytest.approx(value, rel=0.15)


def job_truths(scene):
    (youngest, oldest), window = scene.ages, scene.window

    def nodes(n1, n2, suffix=""):
        return {f"n1{suffix}": n1, f"n2{suffix}": n2}

    def mib(count):
        return pytest.approx(count * MIB, abs=MIB)

    def traffic(count):
        return pytest.approx(count * MIB / window, rel=0.15, abs=MIB / window)

    memory = about_memory(100), about_memory(200)
    return {
        ("Run time", "value"): {"": between(youngest, oldest)},
        ("CPU efficiency", "value"): {"": between(100 * 5 / (2 * oldest), 100 * 5.6 / (2 * youngest))},
        ("Memory peak", "value"): {"": pytest.approx(100 * 200 / 1024, abs=2)},
        ("Memory kills", "value"): {"": 0},
        ("GPU utilisation", "value"): {"": pytest.approx(20)},
        ("GPU energy", "value"): {"": between(400 * youngest / 3600, 400 * oldest / 3600)},
        ("XID errors", "value"): {"": 1},
        ("ECC errors", "value"): {"": 2},
        ("Nodes", "cores"): nodes(1, 1, " alice"),
        ("Nodes", "cpu"): nodes(between(1.9, 2.4), between(2.9, 3.4), " alice"),
        ("Nodes", "peak"): nodes(*memory, " alice"),
        ("Nodes", "limit"): nodes(GIB, GIB, " alice"),
        ("Nodes", "gpus"): nodes(1, 1, " alice"),
        ("Nodes", "busy"): nodes(10, 30, " alice"),
        ("Cores", "used"): nodes(near(2 / window), near(3 / window)),
        ("Cores", "held"): nodes(1, 1, " held"),
        ("Memory", "used"): nodes(*memory),
        ("Memory", "limit"): nodes(GIB, GIB, " limit"),
        ("Bytes read and written", "read"): nodes(mib(10), mib(10), " read"),
        ("Bytes read and written", "written"): nodes(mib(40), mib(80), " written"),
        # What was written, less what the kernel has chosen to reclaim.
        ("Page cache", "cache"): nodes(between(1, 55 * MIB), between(1, 95 * MIB)),
        # The first node also has the script, and the two processes of srun.
        ("Processes and threads", "processes"): nodes(4, 1, " processes"),
        ("Processes and threads", "threads"): nodes(between(6, 16), 3, " threads"),
        ("Utilisation", "value"): nodes(10, 30, " GPU 0"),
        ("GPU memory", "used"): nodes(GIB, 3 * GIB, " GPU 0"),
        ("GPU memory", "size"): {"card": 80 * GIB},
        ("Power", "value"): nodes(100, 300, " GPU 0"),
        ("Temperature", "value"): nodes(50, 70, " GPU 0"),
        ("Clock", "value"): nodes(1410e6, 1410e6, " GPU 0"),
        ("Activity", "sm"): {"multiprocessors": 71},
        ("Activity", "tensor"): {"tensor cores": 55},
        ("Activity", "dram"): {"memory bandwidth": 33},
        ("Ethernet", "received"): nodes(traffic(50), traffic(0), " received"),
        ("Ethernet", "sent"): nodes(traffic(0), traffic(50), " sent"),
        ("InfiniBand", "received"): {"n2 received": traffic(300)},
        ("InfiniBand", "sent"): {"n2 sent": traffic(700)},
    }


def cluster_truths(scene):
    window = scene.window

    def users(alice, bob):
        return {"alice": alice, "bob": bob}

    def jobs(alice, bob):
        return {f"{scene.alice} alice": alice, f"{scene.bob} bob": bob}

    def unused_cores(seconds):
        return pytest.approx(2 - seconds / window, abs=0.15 * seconds / window)

    def unused_memory(mib):
        return pytest.approx(mib * MIB, abs=25 * MIB)

    return {
        ("Jobs", "value"): {"": 2},
        ("Cores held", "value"): {"": 4},
        ("CPU efficiency", "value"): {"": near(100 * 9 / (4 * window))},
        ("GPUs held", "value"): {"": 3},
        ("GPU utilisation", "value"): {"": pytest.approx(40 / 3)},
        ("Idle GPUs", "value"): {"": 1},
        ("GPU power", "value"): {"": near(600)},
        ("Nodes unheard", "value"): {"": 1},
        ("Cores", "used"): {"in use": near(9 / window)},
        ("Cores", "held"): {"held": 4},
        ("Memory", "used"): {"in use": about_memory(765)},
        ("Memory", "held"): {"held": 2548 * MIB},
        ("GPUs", "used"): {"in use": 0.4},
        ("GPUs", "held"): {"held": 3},
        ("Running jobs", "age"): jobs(between(*scene.ages), between(*scene.ages)),
        ("Running jobs", "nodes"): jobs(2, 1),
        ("Running jobs", "cores"): jobs(2, 2),
        ("Running jobs", "cpu"): jobs(near(100 * 5 / (2 * window)), near(100 * 4 / (2 * window))),
        ("Running jobs", "memory"): jobs(pytest.approx(100 * 200 / 1024, abs=2), pytest.approx(93, abs=3)),
        ("Running jobs", "gpus"): jobs(2, 1),
        ("Running jobs", "busy"): jobs(20, 0),
        ("Unused cores by user", "value"): users(unused_cores(5), unused_cores(4)),
        ("Unused memory by user", "value"): users(unused_memory(2048 - 300), unused_memory(35)),
        ("Unused GPUs by user", "value"): users(pytest.approx(1.6), 1),
        ("Hottest GPU", "value"): {"hottest": 70},
        ("Ethernet", "received"): {"received": near(50 * MIB / window)},
        ("Ethernet", "sent"): {"sent": near(50 * MIB / window)},
        ("InfiniBand", "received"): {"received": near(300 * MIB / window)},
        ("InfiniBand", "sent"): {"sent": near(700 * MIB / window)},
        ("Age of the oldest sample", "value"): {"oldest": between(-1, 8)},
        ("Nodes that cannot deliver", "value"): {"database": 2, "reports": 0, "disk": 0},
        # Each of two nodes takes a snapshot every 2 s.
        ("Items waiting", "waiting"): {
            "database": between(scene.ages[0] / 2, scene.ages[1] + 2),
            "reports": 0,
            "disk": 0,
        },
        ("Items waiting", "dropped"): {"database dropped": 0, "reports dropped": 0, "disk dropped": 0},
    }


TRUTHS = {"job": job_truths, "cluster": cluster_truths}


def shown(scene, dashboard, query, end=None, **variables):
    usual = {"user": ".*", "node": ".*", "job": scene.alice, "__rate_interval": f"{scene.window}s"}
    return scene.prometheus.shown(queries_of(dashboard)[query], scene.began, end or scene.moment, **usual | variables)


@pytest.mark.parametrize(
    "command",
    [
        ("check", "config", ROOT / "deploy/prometheus/prometheus.yml"),
        ("test", "rules", ROOT / "tests/site/alert_cases.yml"),
    ],
    ids=["configuration", "rules"],
)
def test_promtool_accepts(command):
    result = execute(["promtool", *command])
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_metrics_are_well_formed_and_documented(scene):
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/prometheus.md").read_text()))
    for text in scene.scrapes:
        result = execute(["promtool", "check", "metrics"], input=text)
        assert (result.returncode, result.stderr) == (0, "")
        names = set(re.findall(r"^# TYPE (?:jobperf_job_(?:gpu_)?)?(\w+)", text, re.M))
        assert "cpu_seconds_total" in names
        assert names - documented == set()


@pytest.mark.parametrize(
    ("dashboard", "panel", "name"), [(dashboard, *query) for dashboard in DASHBOARDS for query in queries_of(dashboard)]
)
def test_every_query_returns_the_truth(scene, dashboard, panel, name):
    assert shown(scene, dashboard, (panel, name)) == TRUTHS[dashboard](scene)[panel, name]


def test_variables_offer_what_there_is(scene):
    assert scene.prometheus.choices("cluster") == {"user": ["alice", "bob"], "node": ["n1", "n2"]}
    assert scene.prometheus.choices("job", job=scene.alice) == {"node": ["n1", "n2"]}
    assert scene.prometheus.choices("job", job=scene.bob) == {"node": ["n1"]}


def test_grafana_makes_one_table_of_the_answers(scene, tmp_path):
    panel = panel_of("cluster", "Running jobs")
    variables = {"user": ".*", "node": ".*", "__rate_interval": f"{scene.window}s"}
    answers = {
        query["refId"]: scene.prometheus.series(fill_in(query["expr"], variables), time=scene.moment)
        for query in panel["targets"]
    }
    heading, *rows = Grafana(tmp_path).table(panel, answers)
    places = [heading.index(name) for name in ("Job", "User", "Nodes", "Cores", "GPUs", "GPU utilisation")]
    assert sorted([row[place] for place in places] for row in rows) == [
        [scene.alice, "alice", "2", "2", "2", "20%"],
        [scene.bob, "bob", "1", "2", "1", "0%"],
    ]


def test_variables_narrow_the_panels(scene):
    assert shown(scene, "cluster", ("Running jobs", "cores"), user="bob") == {f"{scene.bob} bob": 2}
    assert shown(scene, "cluster", ("GPU utilisation", "value"), node="n2") == {"": 30}
    assert shown(scene, "job", ("Power", "value"), node="n2") == {"n2 GPU 0": 300}
    assert shown(scene, "job", ("Power", "value"), job=scene.bob) == {"n1 GPU 1": 200}
    assert list(shown(scene, "job", ("Ethernet", "sent"), job=scene.bob)) == ["n1 sent"]


def test_alerts_name_the_right_job_and_nodes(scene):
    assert firing(scene.prometheus, scene.moment) == [
        "JobGpuIdle bob",
        "JobGpuUnderused alice",
        "JobNearMemoryLimit bob n1",
        "JobperfdDeliveryFailing n1 database",
        "JobperfdDeliveryFailing n2 database",
        "JobperfdDown",
    ]


def test_an_ended_job_leaves_the_cluster_and_keeps_its_page(scene):
    assert shown(scene, "cluster", ("Jobs", "value"), scene.ended) == {"": 0}
    for query in queries_of("cluster"):
        if query[0] in ("Running jobs", "CPU efficiency", "GPU power"):
            assert shown(scene, "cluster", query, scene.ended) == {}
    for query in (("Nodes", "cpu"), ("Memory peak", "value"), ("GPU utilisation", "value"), ("ECC errors", "value")):
        assert shown(scene, "job", query, scene.ended) == job_truths(scene)[query]
    assert shown(scene, "job", ("Run time", "value"), scene.ended) == {
        "": between(scene.ages[0], scene.ages[1] + scene.ended - scene.moment)
    }
