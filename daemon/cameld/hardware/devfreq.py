"""Finds the GPU among the devfreq devices, which also include buses, memory and NPUs."""

import re
from dataclasses import dataclass
from pathlib import Path

from cameld.hardware.sysfs import read_ints, read_line

CAP, FLOOR = "max_freq", "min_freq"
SLACK_HZ = 999  # the kernel keeps these limits in kHz

_DRIVERS = {"adreno", "etnaviv-gpu", "kgsl-3d", "lima", "mali", "panfrost", "panthor"}
# Whole names only: `soc:qcom,gpubw` is a bus.
_NAME = re.compile(r"([0-9a-f]+\.)?(gpu|gpu_mali\w*|gpufreq|mali|(qcom,)?kgsl-3d0)")


@dataclass(frozen=True, slots=True)
class Gpu:
    directory: Path
    steps_hz: tuple[int, ...]  # rising
    governor: str


def find_gpu(root: Path) -> Gpu | None:
    candidates = [
        directory
        for directory in sorted(root.glob("sys/class/devfreq/*"))
        if (directory / "device/driver").resolve().name in _DRIVERS
        or _NAME.fullmatch(directory.name)
    ]
    for directory in [*candidates, root / "sys/class/kgsl/kgsl-3d0/devfreq"]:
        by_khz = {hz // 1000: hz for hz in read_ints(directory / "available_frequencies")}
        if steps := sorted(hz for khz, hz in by_khz.items() if khz):
            return Gpu(directory, tuple(steps), read_line(directory / "governor"))
    return None
