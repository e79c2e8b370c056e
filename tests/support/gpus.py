"""Describes cards to the stand-in for NVML in tests/gpu/stand_in_nvml.cpp."""

import json
import os
import shutil

from support.product import GIB, ROOT

HOPPER = {"name": "NVIDIA H100 80GB HBM3", "gpm": {"1": 88, "2": 71, "3": 40, "5": 55, "10": 33}}
NOT_SUPPORTED, NO_PERMISSION, NOT_LOADED, LOST, MISMATCH = 3, 4, 9, 15, 18


def memory(used_gib, total_gib=80):
    return {"total": total_gib * GIB, "reserved": GIB // 2, "used": used_gib * GIB}


def card(uuid, utilization=0, used_gib=0, **more):
    usual = {
        "uuid": uuid,
        "name": "NVIDIA A100-SXM4-80GB",
        "utilization": utilization,
        "memory": memory(used_gib),
        "milliwatts": 300_000,
        "celsius": 61,
        "sm_megahertz": 1410,
        "memory_megahertz": 1593,
        "throttles": 0,
        "compute": [],
    }
    return {key: value for key, value in {**usual, **more}.items() if value is not None}


def process(argument, gib, sm=0):
    """The workload that has this among its arguments."""
    return {"argument": argument, "bytes": gib * GIB, "sm": sm}


def own_sleep(seconds):
    """An argument for the workload. The stand-in searches the whole machine for it, so no other test may use it."""
    return f"sleep={seconds:.3f}{os.getpid():07}"


class StandInNvml:
    def __init__(self, folder, driver="new"):
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
        shutil.copy(ROOT / f"build/dev/nvml-{driver}/libnvidia-ml.so.1", folder)
        (folder / "libnvidia-ml.so.1").chmod(0o755)
        self.file = folder / "cards.json"
        self.environment = {"LD_LIBRARY_PATH": str(folder), "STAND_IN_NVML": str(self.file)}
        self.prefix = " ".join(f"{name}={value}" for name, value in self.environment.items())

    def has(self, *cards, **more):
        """More may be a description for each host name, or how initialising fails."""
        draft = self.file.with_suffix(".new")
        draft.write_text(json.dumps({"cards": cards, **more}))
        draft.chmod(0o644)
        draft.rename(self.file)

    def calls(self):
        return self.file.with_suffix(".json.log").read_text().split()
