"""Grafana's own npm packages, which `scripts/setup grafana` installs in tests/grafana."""

import json

from support.product import ROOT, execute

PACKAGE = ROOT / "tests/grafana"
TOOLS = ROOT / "ui/node_modules/.bin"
DRIVER = """
import { show } from "./src/show";
const cases = JSON.parse(require("fs").readFileSync(0, "utf8"));
Promise.all(cases.map((one) => show(...one))).then((shown) => console.log(JSON.stringify(shown)));
"""


class Grafana:
    def __init__(self, folder):
        self.bundle = folder / "show.cjs"
        command = [TOOLS / "esbuild", "--bundle", "--platform=node", f"--outfile={self.bundle}"]
        result = execute(command, input=DRIVER, cwd=PACKAGE)
        assert result.returncode == 0, result.stderr

    def columns(self, *cases):
        """For each (panel, {query name: [(labels, value)]}), its columns as src/show.ts describes them."""
        result = execute(["node", self.bundle], input=json.dumps(cases))
        assert (result.returncode, result.stderr) == (0, ""), result.stderr
        return json.loads(result.stdout)

    def table(self, panel, answers):
        """The heading, and then the rows."""
        [columns] = self.columns((panel, answers))
        return [list(row) for row in zip(*([column["name"], *column["texts"]] for column in columns), strict=True)]
