"""The reasoning of scripts/gpu-check, with stand-ins for all that needs a GPU."""

import os
import sys

import pytest

from support.gpus import StandInNvml, card, process
from support.product import JOBPERF, ROOT, execute, row

CUDA_CALLS = (
    "cuInit cuDeviceGet cuDevicePrimaryCtxRetain cuCtxSetCurrent cuMemAlloc_v2 cuModuleLoadData cuModuleGetFunction "
    "cuLaunchKernel"
)


@pytest.mark.parametrize(("watts", "verdict", "status"), [(302, "ok", 0), (150, "DIFFERS", 1)])
def test_it_tells_agreement_from_disagreement(tmp_path, watts, verdict, status):
    nvml = StandInNvml(tmp_path)
    source = "".join(f"int {name}(void) {{ return 0; }}\n" for name in CUDA_CALLS.split())
    # The load lasts at least until the script has seen it at work, and so asks nvidia-smi for figures.
    asked = tmp_path / "asked"
    source += f'#include <unistd.h>\nint cuCtxSynchronize(void) {{ while (access("{asked}", F_OK)) usleep(10000);'
    source += " return 0; }\n"
    assert execute(["cc", "-shared", "-x", "c", "-", "-o", tmp_path / "libcuda.so.1"], input=source).returncode == 0
    answer = f"0, 1024, 81920, {watts}, 61, 1410, [N/A]"
    script = f'case $2 in *=uuid) echo GPU-aaaa;; *) echo "{answer}"; : >{asked};; esac'
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    nvml.has(card("GPU-aaaa", 1, 1, memory_megahertz=None, compute=[process("--load", 1)]))

    command = [sys.executable, ROOT / "scripts/gpu-check", "--jobperf", JOBPERF, "--seconds=1.5", "--rounds=2"]
    result = execute(command, env={**nvml.environment, "PATH": f"{tmp_path}:{os.defpath}"})
    assert result.returncode == status, result
    assert row(result.stdout, "power.draw") == f"300.0 {watts}.0 {verdict}"
    assert row(result.stdout, "clocks.mem") == "- - ok"
    assert "Slowdown of the load" in result.stdout
