"""deploy/grafana, without a cluster: in Grafana's types, through its transformations, and over a week in promtool."""

import json
import re

import pytest

from support.grafana import PACKAGE, TOOLS, Grafana
from support.product import GIB, ROOT, execute
from support.prometheus import DASHBOARDS, fill_in, panel_of, queries_of

PANELS = [panel for dashboard in DASHBOARDS.values() for panel in dashboard["panels"] if panel["type"] != "row"]
WEEK_SECONDS = 7 * 86400


@pytest.fixture(scope="module")
def grafana(tmp_path_factory):
    return Grafana(tmp_path_factory.mktemp("grafana"))


def test_the_dashboards_have_grafanas_types_and_mistakes_would_show(tmp_path):
    mistakes = {"graphTooltip": "tooltips", "colorMode": "colourMode", '"dash"': '"dashed"', "renameByName": "rename"}
    texts = {name: json.dumps(dashboard, indent=1) for name, dashboard in DASHBOARDS.items()}
    texts |= {f"wrong{at}": texts["job"].replace(*mistake, 1) for at, mistake in enumerate(mistakes.items())}
    for name, text in texts.items():
        module = f'import type {{ Dashboard }} from "{PACKAGE}/src/dashboard";\nexport const file: Dashboard = {text};'
        (tmp_path / f"{name}.ts").write_text(module)
    (tmp_path / "tsconfig.json").write_text(json.dumps({"extends": f"{PACKAGE}/tsconfig.json", "include": ["."]}))
    errors = execute([TOOLS / "tsc", "--noEmit", "--pretty", "false"], cwd=tmp_path, timeout=300).stdout
    assert set(re.findall(r"^(\S+)\.ts\(", errors, re.M)) == texts.keys() - DASHBOARDS.keys(), errors


def answers_of(labels, rows):
    """From {values of the labels: {query name: value}}."""
    answers = {}
    for key, values in rows.items():
        for name, value in values.items():
            answers.setdefault(name, []).append((dict(zip(labels, key, strict=True)), value))
    return answers


def test_running_jobs_get_a_row_each_whatever_they_lack(grafana):
    panel = panel_of("cluster", "Running jobs")
    jobs = {
        ("71", "alice"): {"age": 5400, "nodes": 2, "cores": 64, "cpu": 93.4, "memory": 41, "gpus": 8, "busy": 77.7},
        ("72", "alice"): {"age": 600, "nodes": 1, "cores": 4, "cpu": 25, "memory": 95},
        ("73", "bob"): {"age": 20, "nodes": 1, "cores": 1, "gpus": 1},
    }
    answers = answers_of(("job_id", "user"), jobs)
    assert grafana.table(panel, answers) == [
        ["Job", "User", "Run time", "Nodes", "Cores", "CPU efficiency", "Memory of limit", "GPUs", "GPU utilisation"],
        ["71", "alice", "01:30:00", "2", "64", "93%", "41%", "8", "78%"],
        ["72", "alice", "00:10:00", "1", "4", "25%", "95%", "–", "–"],
        ["73", "bob", "00:00:20", "1", "1", "–", "–", "1", "–"],
    ]
    [[job_column, *_]] = grafana.columns((panel, answers))
    page = f"/d/{DASHBOARDS['job']['uid']}?var-job="
    assert [link.partition("&")[0] for link in job_column["links"]] == [page + job for job, _ in jobs]


def test_the_nodes_of_a_job_without_gpus_get_a_row_each(grafana):
    nodes = {
        ("n1", "alice"): {"cores": 8, "cpu": 7200, "peak": 3 * GIB, "limit": 16 * GIB},
        ("n2", "alice"): {"cores": 8, "cpu": 30, "peak": GIB / 2, "limit": 16 * GIB},
    }
    assert grafana.table(panel_of("job", "Nodes"), answers_of(("node", "user"), nodes)) == [
        ["Node", "User", "Cores", "CPU time", "Memory peak", "Memory limit", "GPUs", "GPU utilisation"],
        ["n1", "alice", "8", "2 hours", "3 GiB", "16 GiB", "–", "–"],
        ["n2", "alice", "8", "30 s", "512 MiB", "16 GiB", "–", "–"],
    ]


def test_every_unit_is_known_and_every_override_finds_its_column(grafana):
    labels = {"job_id": "7", "node": "n1", "user": "alice"}
    cases = [(panel, {query["refId"]: [(labels, 1)] for query in panel["targets"]}) for panel in PANELS]
    for panel, columns in zip(PANELS, grafana.columns(*cases), strict=True):
        names = {"byName": {one["name"] for one in columns}, "byFrameRefID": {one["query"] for one in columns}}
        for override in panel["fieldConfig"]["overrides"]:
            assert override["matcher"]["options"] in names[override["matcher"]["id"]], panel["title"]
        assert {order["displayName"] for order in panel["options"].get("sortBy", [])} <= names["byName"]


def test_no_variable_takes_another_value_when_the_time_moves():
    """Where its value is no longer offered, Grafana gives a variable the first that is, or All if it has that."""
    for dashboard in DASHBOARDS.values():
        for variable in dashboard["templating"]["list"]:
            assert variable["type"] != "query" or variable.get("includeAll"), variable["name"]


def test_a_rate_spans_four_scrapes_and_a_present_one_no_more_over_a_week():
    """Grafana's window is four of the query's own intervals, or one more than the panel's step if that is longer."""
    scrape = int(re.search(r"scrape_interval: (\d+)s", (ROOT / "deploy/prometheus/prometheus.yml").read_text())[1])
    rates = [(panel, query) for panel in PANELS for query in panel["targets"] if "$__rate_interval" in query["expr"]]
    assert rates
    for panel, query in rates:
        assert query.get("interval") == f"{scrape}s", panel["title"]
        if query.get("instant"):
            assert WEEK_SECONDS / panel["maxDataPoints"] <= 3 * scrape, panel["title"]


def test_a_short_job_has_its_run_time_and_efficiency_a_week_later(tmp_path):
    """It starts at 3,000 s. It has 4 cores of n1 for 10 minutes and uses 3, and 4 of n2 for 5 minutes and uses 1."""
    series = {}
    for node, scrapes, used in (("n1", 20, 3), ("n2", 10, 1)):
        job = f'{{job_id="7", node="{node}", user="alice"}}'
        series |= {
            f'jobperfd_last_sample_time_seconds{{node="{node}"}}': "0+30x200",
            f"jobperf_job_start_time_seconds{job}": f"_x100 3000+0x{scrapes} stale",
            f"jobperf_job_cores{job}": f"_x100 4+0x{scrapes} stale",
            f"jobperf_job_cpu_seconds_total{job}": f"_x100 0+{30 * used}x{scrapes} stale",
        }
    variables = {"job": "7", "node": "(n1|n2)", "__range": f"{WEEK_SECONDS}s"}
    checks = [
        {
            "expr": fill_in(queries_of("job")[title, "value"]["expr"], variables),
            "eval_time": "7d",
            "exp_samples": [{"labels": "{}", "value": truth}],
        }
        for title, truth in (("Run time", 600), ("CPU efficiency", 100 * (1800 + 300) / (2400 + 1200)))
    ]
    inputs = [{"series": name, "values": values} for name, values in series.items()]
    case = {"interval": "30s", "input_series": inputs, "promql_expr_test": checks}
    (tmp_path / "week.yml").write_text(json.dumps({"evaluation_interval": "1d", "tests": [case]}))
    result = execute(["promtool", "test", "rules", tmp_path / "week.yml"])
    assert result.returncode == 0, result.stdout + result.stderr
    assert all(query["instant"] for panel in PANELS if panel["type"] == "stat" for query in panel["targets"])
