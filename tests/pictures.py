"""Takes the manual's pictures. scripts/pictures runs it."""

import html
import itertools
import sys
import tempfile
import time
from pathlib import Path

from support.browser import browser_on_login, open_browser
from support.cluster import Cluster
from support.gpus import HOPPER, StandInNvml, card
from support.product import ROOT, eventually, execute
from support.terminal import PROMPT, Terminal

COLOURS = {
    "green": "#4cc882",
    "brown": "#e8b04a",
    "red": "#ff7a72",
    "cyan": "#4fd0e6",
    "blue": "#5aa2ff",
}
BACKGROUND = "#14171d"
MESH = "srun -J mesh load memory=300 cpu=12"
SOLVE = "srun -J solve load memory=900 ready cpu=900"


def colour_of(name, usual):
    return usual if name == "default" else COLOURS.get(name, f"#{name}")


def style_of(letter):
    ink, paper = colour_of(letter.fg, "#e6e9ee"), colour_of(letter.bg, BACKGROUND)
    ink, paper = (paper, ink) if letter.reverse else (ink, paper)
    return f"color:{ink};background:{paper};font-weight:{700 if letter.bold else 400}"


def cell_of(letter):
    """The font lacks the dots of top's graphs, and those of another are wider."""
    is_braille = "\u2800" <= letter.data <= "\u28ff"
    return (
        f'<span style="display:inline-block;width:1ch">{letter.data}</span>' if is_braille else html.escape(letter.data)
    )


def screen_as_html(terminal):
    terminal.text()
    screen = terminal.screen
    lines = []
    for row, text in enumerate(screen.display):
        letters = [screen.buffer[row][column] for column in range(screen.columns)]
        runs = itertools.groupby(letters, style_of) if text.strip() not in ("", PROMPT) else []
        lines.append("".join(f'<span style="{style}">{"".join(map(cell_of, run))}</span>' for style, run in runs))
    return "\n".join(lines).strip("\n")


def save_screens(screens, path):
    style = f"display:inline-block;margin:0;padding:14px;background:{BACKGROUND};font:13px/1.25 'DejaVu Sans Mono'"
    with (
        tempfile.NamedTemporaryFile("w", suffix=".html") as page,
        open_browser(viewport={"width": 1300, "height": 1500}) as browser,
    ):
        page.write(f'<meta charset="utf-8"><pre style="{style}">' + "\n\n".join(screens) + "</pre>")
        page.flush()
        browser.do("goto", f"file://{page.name}")
        assert browser.page.locator("pre").screenshot({"path": str(path)}).now


def terminal_on(cluster, nvml, rows):
    prefix = [cluster.script, "run", "alice", "login", "env", "LANG=C.UTF-8", *nvml.prefix.split()]
    return Terminal(prefix, cluster.environment, columns=112, rows=rows)


def picture_of_command(cluster, nvml, command, path):
    with terminal_on(cluster, nvml, 90) as terminal:
        terminal.type(f"{command}\n")
        terminal.awaits(lambda text: text.count(PROMPT) == 2)
        save_screens([screen_as_html(terminal).replace(html.escape(PROMPT), "$")], path)


def picture_of_page(cluster, link, awaited, path, height):
    with browser_on_login(cluster, viewport={"width": 1280, "height": height}) as browser:
        browser.do("goto", link)
        browser.sees(*awaited)
        browser.do("screenshot", {"path": str(path)})


def take_pictures(cluster, folder):
    nvml = StandInNvml(cluster.folder / "nvml")

    def cards(node, busy):
        files = [f"{cluster.folder}/etc/gpu{index}" for index in (0, 1)]
        return [
            card(f"GPU-{node}{index}f3a9c2-d1", busy - 9 * index, 61, **HOPPER, file=files[index]) for index in (0, 1)
        ]

    nvml.has(n1={"cards": cards("1", 93)}, n2={"cards": cards("2", 88)})
    cluster.run("mkdir -p .config/jobperf; printf '[advice]\\nmin_runtime_seconds = 20' >.config/jobperf/config.toml")
    submit = f"{nvml.prefix} jobperf submit -rate 1s --parsable -t 10"
    for sample in (1, 2, 3):
        cluster.run(f"{submit} --wait -J align_S{sample} --mem=4G --wrap 'load memory={sample}50 cpu=2'")
    cluster.attempt(f"{submit} --wait -J merge --mem=200M --wrap 'load memory=400'")

    job = cluster.run(f"{submit} -J heat-flow -N2 --mem=2G --gres=gpu:2 --wrap '{MESH}; {SOLVE}'")
    cluster.run(f"sbatch -J plot --dependency=afterok:{job} --mem=1G --wrap true")
    eventually(lambda: "ready" in cluster.log(job))
    time.sleep(25)
    picture_of_command(cluster, nvml, f"jobperf {job}", folder / "report.png")
    with terminal_on(cluster, nvml, 24) as terminal:
        terminal.type(f"jobperf top -rate 500ms {job}\n")
        terminal.shows("n2", "heat-flow")
        time.sleep(12)
        screens = [screen_as_html(terminal)]
        terminal.type("\n")
        terminal.shows("load")
        time.sleep(2)
        save_screens([*screens, screen_as_html(terminal)], folder / "top.png")
    cluster.run(f"{nvml.prefix} setsid -f jobperf list -http >/dev/null 2>&1")
    link = cluster.link("list")
    picture_of_page(cluster, link, ("[aria-label=Jobs]", "align_S1"), folder / "list.png", 440)
    picture_of_page(cluster, f"{link}&job={job}", ("#gpu .legend", "n2 GPU 1"), folder / "page.png", 1110)
    cluster.run("pkill -x jobperf")
    cluster.clear()

    built = execute(
        ["mpicc.openmpi", "-O1", "-o", cluster.folder / "bin/solver", ROOT / "bench/why_programs/mpi_ranks.c"],
        umask=0o022,
    )
    assert built.returncode == 0, built.stderr
    mpi = "OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp SLURM_PMIX_TMPDIR=/run/slurmd srun --mpi=pmix"
    job = cluster.start(f"{mpi} solver imbalance", "-N2 -J solver --mem=1G")
    picture_of_command(cluster, nvml, f"jobperf why {job}", folder / "why.png")


if __name__ == "__main__":
    lab = Cluster("cgroup")
    try:
        lab.up()
        take_pictures(lab, Path(sys.argv[1]).resolve())
    finally:
        lab.down()
