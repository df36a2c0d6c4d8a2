"""Asks the kernel's cooling devices whether they are holding a clock down."""

import re
from pathlib import Path

from cameld.hardware.sysfs import read_cpus, read_int, read_line

_MARGIN_MILLI_C = 5000


def is_hot(root: Path) -> bool:
    """Whether heat is limiting any clock, or more work would soon make it."""
    for device in root.glob("sys/class/thermal/cooling_device*"):
        if re.search("freq|Processor", read_line(device / "type")) and read_int(
            device / "cur_state"
        ):
            return True
    for kind in root.glob("sys/class/thermal/thermal_zone*/trip_point_*_type"):
        if read_line(kind) == "passive":
            trip = read_int(kind.with_name(kind.name.replace("_type", "_temp"))) or 0
            if 0 < trip - _MARGIN_MILLI_C <= (read_int(kind.with_name("temp")) or 0):
                return True
    return False


def is_cooling(root: Path, directory: Path) -> bool:
    """Whether heat may be limiting the cpufreq or devfreq device in `directory`.

    Newer kernels name the device that they cool. An unnamed one counts for all of its kind.
    """
    is_cpu = (directory / "scaling_max_freq").exists()
    for device in root.glob("sys/class/thermal/cooling_device*"):
        if not read_int(device / "cur_state"):
            continue
        kind = read_line(device / "type")
        if not is_cpu:
            cools = kind == f"devfreq-{directory.name}" or kind.startswith("thermal-devfreq")
        elif named := re.fullmatch(r"cpufreq-cpu(\d+)", kind):
            cools = int(named[1]) in read_cpus(directory / "related_cpus")
        else:
            cools = "cpufreq" in kind or kind == "Processor"
        if cools:
            return True
    return False
