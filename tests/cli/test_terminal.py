"""`top -load`, completion and the manual page, which need no cluster."""

import re
import sys

import pytest

from support.product import JOBPERF, ROOT, assert_fails_clearly, execute
from support.replayed_pbs import capture
from support.terminal import Terminal

LEFT, END = "\x1bOD", "\x1b[4~"
FLAGS = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", execute([JOBPERF, "-help"]).stdout))


def test_top_steps_through_a_recording_of_a_thousand_nodes(recordings):
    recordings.invent(7, 1000, 30, 2)
    with Terminal(environment={"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "TZ": "UTC"}) as terminal:
        terminal.type(" ".join(recordings.command("top", "-load", 7)) + "\n")
        terminal.shows("recorded 2026-03-01 08:04:50", "of 64000 cores", "of 2000 GPUs", "1 of 1000")
        terminal.type(END)
        terminal.shows("node1000", "1000 of 1000")
        terminal.type(LEFT * 9 + "ss")
        terminal.matches(r"(?s)08:03:20.*by most memory[^\n]*\n[^\n]*\n. node501 [^\n]* 200G/240G")
        terminal.type("\r")
        terminal.shows("Processes on node501", "Invented GPU")
        terminal.type("q")
        assert terminal.is_restored()
    assert_fails_clearly(recordings.attempt("top", "-load", 7), 1, "needs a terminal")


@pytest.mark.parametrize(
    ("shell", "setup"),
    [("bash --norc --noprofile -i", ""), ("zsh -f -i", "autoload compinit; compinit -D -u;")],
)
def test_completion(pbs, shell, setup):
    pbs.prints(capture("array-sub2") + capture("held"))
    (pbs.folder / "bin/jobperf").symlink_to(JOBPERF)
    environment = pbs.environment | {"PATH": f"{pbs.folder}/bin:/usr/bin:/bin"}
    with Terminal(environment=environment, shell=shell) as terminal:
        terminal.type(f'{setup} eval "$(jobperf completion {shell.split()[0]})"\n')
        for typed, completed in [
            ("adv\t-engine pbs --scr\t", "advise -engine pbs --script"),
            ("list --sort gpu-\t", "list --sort gpu-waste"),
            ("list --group-by=part\t", "list --group-by=partition"),
            ("recordings pr\t--ol\t", "recordings prune --older-than"),
            ("run -- whoam\t", "run -- whoami"),
            ("--output /pro\t", "--output /proc"),
            ("top 6\t", "top 68\\[2\\].head"),
        ]:
            # Slurm's commands are in PATH too.
            terminal.type(f"\x15export PBS_JOBID=1.head PBS_NODEFILE=/dev/null; clear\njobperf {typed}")
            terminal.shows(f"jobperf {completed}")


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("recordings ", "words delete prune"),
        ("help recordings ", "words delete prune"),
        ("completion ", "words bash zsh"),
        ("export --format = ", "words csv json html"),
        ("-engine=p", "words auto slurm pbs"),
        ("-rate ", "words"),
        ("advise 7 --script ", "files"),
        ("doctor -", "words --json --output --cluster -engine --timeout -debug -version -help"),
        ("help --o", "words --output --version --help"),
        ("run -w ma", "program 1"),
        ("attach 7 -- ls -l", "program 2"),
    ],
)
def test_what_completion_offers(slurm, line, offered):
    answer = slurm.text("completion", "words", "--", *line.split(" "))
    assert " ".join(row.partition("\t")[0] for row in answer.splitlines() if row) == offered


def test_the_manual_page_is_up_to_date(tmp_path):
    page = ROOT / "share/man/jobperf.1"
    assert execute([sys.executable, ROOT / "scripts/manual", JOBPERF, tmp_path / "page"]).stderr == ""
    assert (tmp_path / "page").read_text() == page.read_text(), "run scripts/manual"
    shown = execute(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=2000n", page])
    assert shown.stderr == ""
    assert FLAGS | {"--since", "--script", "--older-than"} <= set(re.findall(r"--?[a-z][a-z-]*", shown.stdout))
