"""What each way of installing puts where."""

import json
import re
import shutil

import pytest

from support.product import ROOT, execute

pytestmark = pytest.mark.alone  # they may have to build
VERSION = re.search(r"project\(jobperf VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]


def test_manuals_and_completions_are_where_programs_look(prefixes, way):
    share = prefixes[way] / "share"
    manual, zsh = ("jobperf.1.gz", "vendor-completions") if way == "deb" else ("jobperf.1", "site-functions")
    assert (share / "man/man1" / manual).is_file()
    for shell, path in (("bash", "bash-completion/completions/jobperf"), ("zsh", f"zsh/{zsh}/_jobperf")):
        assert (share / path).read_text() == execute([prefixes[way] / "bin/jobperf", "completion", shell]).stdout
    readme = share / "doc/jobperf/README.md"
    links = re.findall(r"\]\(([^:)#]+)[)#]", readme.read_text())
    assert "docs/usage.md" in links
    assert [link for link in links if not (readme.parent / link).exists()] == []


def test_every_library_has_its_licence(prefixes, way):
    build = (ROOT / "CMakeLists.txt").read_text()
    libraries = {name.lower() for name in re.findall(r"find_package\((\w+)", build)} - {"threads"}
    libraries |= {*json.loads((ROOT / "ui/package.json").read_text())["dependencies"], "ncurses", "gcc-runtime"}
    for program in ["jobperf"] if way == "tarball" else ["jobperf", "jobperfd"]:
        folder = prefixes[way] / "share/doc" / program
        assert (folder / "copyright").read_text() == (ROOT / "LICENSE").read_text()
        assert {path.stem for path in folder.glob("licenses/*.txt")} == libraries
        assert set(re.findall(r"\(([\w-]+)\.txt\)", (folder / "licenses/README.md").read_text())) == libraries


def test_no_program_or_setting_names_the_checkout(prefixes, way):
    files = [path for path in prefixes[way].rglob("*") if path.is_file()]
    assert prefixes[way] / "bin/jobperf" in files
    assert [path for path in files if f"{ROOT}/".encode() in path.read_bytes()] == []


def test_the_service_is_a_package_of_its_own(packages):
    def needs(name):
        depends = execute(["dpkg-deb", "--field", *packages.glob(f"{name}_{VERSION}_*.deb"), "Depends"]).stdout
        return {each.split()[0] for each in depends.split(",")}

    assert needs("jobperf") == {"libc6"}
    assert "libmariadb3" in needs("jobperfd")


@pytest.mark.parametrize("way", ["cmake", "deb"])
def test_the_unit_and_the_hooks_name_the_installed_service(prefixes, way):
    prefix = prefixes[way]
    service = "/usr/sbin/jobperfd" if way == "deb" else f"{prefix}/sbin/jobperfd"
    assert execute([prefix / "sbin/jobperfd", "--version"]).stdout == f"jobperfd {VERSION}\n"
    assert list(prefix.glob("share/man/man8/jobperfd.8*"))
    assert f"ExecStart={service}" in (prefix / "lib/systemd/system/jobperfd.service").read_text()
    assert not list(prefix.rglob("*.wants"))
    for source in (ROOT / "deploy").rglob("*"):
        if source.is_file() and "__pycache__" not in source.parts:
            folder = "lib/systemd/system" if source.parent.name == "systemd" else "share/jobperf"
            copy = prefix / folder / (source.name if "systemd" in folder else source.relative_to(ROOT / "deploy"))
            assert copy.read_text() == source.read_text().replace("/usr/sbin/jobperfd", service)
            assert copy.stat().st_mode & 0o100 == source.stat().st_mode & 0o100


def with_lmod(tree, script):
    start = f"source /usr/share/lmod/lmod/init/bash; module use {tree}"
    return execute(["bash", "-c", f"{start}; {script}"], env={"PATH": "/usr/bin:/bin", "HOME": str(tree)})


@pytest.mark.parametrize("way", ["cmake", "tarball"])
def test_the_module_may_be_linked_into_a_sites_tree(prefixes, way, tmp_path):
    (tmp_path / "jobperf").symlink_to(prefixes[way] / "share/modulefiles/jobperf")
    script = f"module load jobperf/{VERSION}; type -p jobperf; echo ${{MANPATH%%:*}}; module unload jobperf; echo $PATH"
    result = with_lmod(tmp_path, script)
    assert result.stdout.split() == [f"{prefixes[way]}/bin/jobperf", f"{prefixes[way]}/share/man", "/usr/bin:/bin"]


def test_a_copied_module_says_what_is_wrong(prefixes, tmp_path):
    shutil.copytree(prefixes["tarball"] / "share/modulefiles/jobperf", tmp_path / "jobperf")
    result = with_lmod(tmp_path, "module load jobperf")
    assert (result.returncode, "link to it, rather than copy it" in " ".join(result.stderr.split())) == (1, True)
