"""`top -load`, completion and the manual page, which need no cluster."""

import re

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
            ("top 6\t", "top 68\\[2\\].head"),
        ]:
            # Slurm's commands are in PATH too.
            terminal.type(f"\x15export PBS_JOBID=1.head PBS_NODEFILE=/dev/null; clear\njobperf {typed}")
            terminal.shows(f"jobperf {completed}")


def test_the_manual_page_and_the_completions_know_every_flag():
    page = execute(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=2000n", ROOT / "share/man/jobperf.1"])
    assert page.stderr == ""
    for text in (page.stdout, *(execute([JOBPERF, "completion", shell]).stdout for shell in ("bash", "zsh"))):
        assert FLAGS - set(re.findall(r"--?[a-z][a-z-]*", text)) == set()
