"""A real Prometheus on a test cluster's login host, and the shipped dashboards' queries as Grafana would put them."""

import json
import re
import shlex
from urllib.parse import urlencode

from support.product import ROOT, eventually

DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(ROOT.glob("deploy/grafana/*.json"))}


def queries_of(dashboard):
    """{(panel title, query name): query}"""
    pairs = [(panel, target) for panel in DASHBOARDS[dashboard]["panels"] for target in panel.get("targets", [])]
    queries = {(panel["title"], target["refId"]): target for panel, target in pairs}
    assert len(queries) == len(pairs)
    return queries


def panel_of(dashboard, title):
    [panel] = [panel for panel in DASHBOARDS[dashboard]["panels"] if panel["title"] == title]
    return panel


def fill_in(expression, variables):
    return re.sub(r"\$(\w+)", lambda name: str(variables[name[1]]), expression)


class Prometheus:
    """It has the shipped configuration and rules, with other addresses and shorter times."""

    def __init__(self, cluster, nodes):
        self.cluster = cluster
        shipped, folder = ROOT / "deploy/prometheus", cluster.folder / "prometheus"
        folder.mkdir()
        targets = json.dumps([f"{node}:9477" for node in nodes])
        configuration = re.sub(r"targets: .*", f"targets: {targets}", (shipped / "prometheus.yml").read_text())
        (folder / "prometheus.yml").write_text(configuration.replace("30s", "1s"))
        (folder / "jobperf.rules.yml").write_text(
            re.sub(r"\b\d+m\b", "4s", (shipped / "jobperf.rules.yml").read_text())
        )
        cluster.run(
            f"cd {folder}; setsid -f prometheus --config.file=prometheus.yml --storage.tsdb.path=data"
            " --web.listen-address=127.0.0.1:9090 </dev/null >log 2>&1",
            user="root",
        )
        eventually(lambda: "is Ready" in self.get("/-/ready"))

    def get(self, path):
        request = shlex.quote(f"GET {path} HTTP/1.0\r\n\r\n")
        answer = self.cluster.attempt(f"exec 3<>/dev/tcp/127.0.0.1/9090 && printf %s {request} >&3 && cat <&3")
        return answer.stdout.partition("\n\n")[2]

    def ask(self, route, **parameters):
        answer = json.loads(self.get(f"/api/v1/{route}?{urlencode(parameters)}"))
        assert answer["status"] == "success", answer
        return answer["data"]

    def series(self, expression, **when):
        """[(labels, value)], now or at the given time."""
        return [
            (one["metric"], float(one["value"][1])) for one in self.ask("query", query=expression, **when)["result"]
        ]

    def shown(self, target, start, end, **variables):
        """{legend: last value} of a panel's query. Without a legend, it is the values of the labels."""
        seconds = int(end - start)
        expression = fill_in(target["expr"].replace(":30s]", ":1s]"), {"__range": f"{seconds}s"} | variables)
        if target.get("instant"):
            found = self.series(expression, time=end)
        else:
            lines = self.ask("query_range", query=expression, start=end - seconds, end=end, step=1)["result"]
            found = [(line["metric"], float(line["values"][-1][1])) for line in lines]

        def legend(labels):
            if "legendFormat" not in target:
                return " ".join(value for _, value in sorted(labels.items()))
            return re.sub(r"\{\{(\w+)\}\}", lambda name: labels[name[1]], target["legendFormat"])

        shown = {legend(labels): value for labels, value in found}
        assert len(shown) == len(found), "two series have one legend"
        return shown

    def choices(self, dashboard, **variables):
        """What each of its variables offers."""
        offers = {}
        for variable in DASHBOARDS[dashboard]["templating"]["list"]:
            if variable["type"] == "query":
                selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
                offers[variable["name"]] = self.ask(
                    f"label/{label}/values", **{"match[]": fill_in(selector, variables)}
                )
        return offers
