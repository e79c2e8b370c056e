"""Our NVML declarations against NVIDIA's own header, which may not be kept in this repository."""

import pytest

from support.product import ROOT, execute

CHECK = ROOT / "tests/gpu/nvml_header_check.cpp"


@pytest.fixture(scope="module")
def header_folder():
    fetched = execute([ROOT / "scripts/setup", "nvml"], timeout=900)
    if fetched.returncode != 0:
        pytest.skip(f"nvml.h could not be fetched: {fetched.stderr}")
    return next((ROOT / "build/nvml").rglob("nvml.h")).parent


def compile_check(header_folder, source_folder):
    flags = ["-std=c++20", "-fsyntax-only", "-w", "-isystem", header_folder, "-I", source_folder, "-I", ROOT / "src"]
    return execute(["c++", *flags, CHECK])


def test_declarations_agree(header_folder):
    result = compile_check(header_folder, ROOT / "src")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("0x02000028", "2"),
        ("U64 free;\n  U64 used;", "U64 used;\n  U64 free;"),
        ("Device, U64*)", "Device, unsigned*)"),
    ],
    ids=["constant", "offset", "signature"],
)
def test_the_check_notices_a_mistake(header_folder, tmp_path, right, wrong):
    declarations = (ROOT / "src/probe/gpu/nvml.hpp").read_text()
    (tmp_path / "probe/gpu").mkdir(parents=True)
    (tmp_path / "probe/gpu/nvml.hpp").write_text(declarations.replace(right, wrong))
    assert "static assertion failed" in compile_check(header_folder, tmp_path).stderr
