"""The tarball's binary, and how it runs in a root folder that holds nothing but glibc 2.28."""

import re
import shutil

import pytest

from support.product import LOAD, ROOT, about_cpu, about_memory, execute, parse_report
from support.terminal import Terminal

pytestmark = pytest.mark.alone  # they may have to build
GLIBC = r"(ld-linux[\w-]*|lib(c|m|dl|pthread|rt))\.so\.\d"
ENTER = """
for each in proc sys dev; do mount --rbind /$each "${0%/*}/$each" || exit; done
exec /usr/sbin/chroot "${0%/*}" "$@"
"""


def test_it_needs_only_glibc_2_28(prefixes):
    listing = execute(["readelf", "--dynamic", "--version-info", prefixes["tarball"] / "bin/jobperf"]).stdout
    needed = re.findall(r"NEEDED.*\[(.*)\]", listing)
    assert "libc.so.6" in needed
    assert [name for name in needed if not re.fullmatch(GLIBC, name)] == []
    assert not re.search("RPATH|RUNPATH", listing)
    versions = re.findall(r"Name: (\S+)", listing)
    assert [name for name in versions if not re.fullmatch(r"GLIBC_2\.[\d.]+", name)] == []
    assert max(int(name.split(".")[1]) for name in versions) <= 28


class OldRoot:
    def __init__(self, folder, jobperf):
        self.folder = folder
        for name in ("bin", "dev", "home", "lib64", "proc", "sys"):
            (folder / name).mkdir(parents=True)
        [libraries] = ROOT.glob("build/portable-kit/tools/*/sysroot/lib64")
        for library in libraries.iterdir():
            if re.fullmatch(GLIBC, library.name):
                shutil.copy(library, folder / "lib64")
        for program in (jobperf, LOAD):
            shutil.copy(program, folder / "bin")
        (folder / "enter").write_text(ENTER)
        self.prefix = ["unshare", "--map-root-user", "--mount", "sh", str(folder / "enter")]

    def attempt(self, *command):
        return execute([*self.prefix, *command], env={"PATH": "/bin:/usr/bin", "HOME": "/home"})


@pytest.fixture
def old(prefixes, tmp_path):
    if execute(["unshare", "--map-root-user", "--mount", "true"]).returncode != 0:
        pytest.skip("it needs the right to make namespaces")
    return OldRoot(tmp_path / "root", prefixes["tarball"] / "bin/jobperf")


def test_that_root_is_too_old_for_the_ordinary_build(old, prefixes):
    assert "version 2.28" in old.attempt("/lib64/libc.so.6").stdout
    shutil.copy(prefixes["cmake"] / "bin/jobperf", old.folder / "bin")
    assert re.search(r"GLIBC_2\.\d+' not found", old.attempt("jobperf", "--version").stderr)


def test_it_measures_records_and_recalls(old):
    result = old.attempt("jobperf", "run", "-record", "-rate=100ms", "--json", "load", "memory=200", "cpu=1", "sleep=1")
    assert result.returncode == 0, result.stderr
    report = parse_report(result.stderr)
    recalled = parse_report(old.attempt("jobperf", "-load", "--json", report["job"]["id"]).stdout)
    for used in (report["used"], recalled["used"]):
        assert (used["cpu_seconds"], used["memory_peak_bytes"]) == (about_cpu(1), about_memory(200))


@pytest.mark.parametrize("place", ["usr/share/terminfo", "usr/lib/terminfo", "lib/terminfo", "etc/terminfo"])
def test_top_finds_terminfo_where_distributions_keep_it(old, recordings, place):
    recordings.invent(7, 2, 30)
    shutil.copytree(recordings.path.parent, old.folder / "home", dirs_exist_ok=True)
    (old.folder / place / "s").mkdir(parents=True)
    shutil.copy("/lib/terminfo/s/screen-256color", old.folder / place / "s")
    with Terminal(environment={"PATH": "/usr/bin:/bin", "HOME": "/home"}) as terminal:
        terminal.type(" ".join(old.prefix) + " jobperf top -record-db /home/jobstats.db -load 7\n")
        terminal.shows("of 128 cores", "node2")
        terminal.type("q")
        assert terminal.is_restored()
