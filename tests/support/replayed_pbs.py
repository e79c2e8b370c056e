"""A qstat that replays what a real one printed."""

import re

from support.product import ROOT, Sandbox

CAPTURES = ROOT / "tests/data/pbs"


def capture(name, release=""):
    """A release has a file of its own only where it printed something else."""
    own = CAPTURES / f"{name}.v{release}.txt"
    return (own if own.exists() else CAPTURES / f"{name}.txt").read_bytes()


class ReplayedPbs(Sandbox):
    def command(self, name, script):
        path = self.folder / "bin" / name
        path.write_text(f'#!/bin/sh\nPATH=/usr/bin:/bin\ncd {self.folder}\necho {name} "$@" >>asked\n{script}\n')
        path.chmod(0o755)

    def qstat(self, script):
        self.command("qstat", f'[ "$1" = --version ] && echo pbs_version = 23.06.06 && exit\n{script}')

    def prints(self, text):
        """Returns the first job's id."""
        text = text if isinstance(text, bytes) else text.encode()
        (self.folder / "answer").write_bytes(text)
        self.qstat("cat answer")
        self.command("qselect", "sed -n 's/^Job Id: //p' answer")
        return re.search(rb"Job Id: (.*)", text)[1].decode()

    def asked(self):
        return [line for line in (self.folder / "asked").read_text().splitlines() if "--version" not in line]
