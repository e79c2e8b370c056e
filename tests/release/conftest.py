import shutil

import pytest

from support.product import ROOT, execute


def succeed(*command, **options):
    result = execute(command, umask=0o022, **options)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="session")
def packages():
    """The folder with the packages of this checkout."""
    if not shutil.which("micromamba") or not shutil.which("dpkg"):
        pytest.skip("the packages are built on Debian, with micromamba")
    succeed(ROOT / "scripts/package", timeout=3600)
    return ROOT / "build/packages"


@pytest.fixture(scope="session")
def prefixes(packages, tmp_path_factory):
    """The files that each way of installing gives."""
    folder = tmp_path_factory.mktemp("installed")
    succeed("cmake", "--install", ROOT / "build/release", "--prefix", folder / "cmake")
    succeed("tar", "-C", folder, "-xf", *packages.glob("*.tar.gz"))
    for package in packages.glob("*.deb"):
        succeed("dpkg-deb", "--extract", package, folder / "deb")
    [unpacked] = folder.glob("jobperf-*")
    return {"cmake": folder / "cmake", "deb": folder / "deb/usr", "tarball": unpacked}


@pytest.fixture(params=["cmake", "deb", "tarball"])
def way(request):
    return request.param
