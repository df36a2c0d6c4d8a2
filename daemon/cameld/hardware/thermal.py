"""Asks the kernel's cooling devices whether they are holding a clock down."""

import re
from pathlib import Path

from cameld.hardware.sysfs import read_cpus, read_int, read_line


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
