"""What the kernel's scheduler can be relied on to do."""

import re
from pathlib import Path

from cameld.board import Scheduling
from cameld.hardware.sysfs import read_line

_CPUFREQ_PRESSURE = (6, 10)


def read_scheduling(root: Path) -> Scheduling:
    """`sched_energy_aware` reads as empty where the kernel cannot schedule that way.

    Before Linux 6.7 it may read 1 all the same, so nothing unsafe follows from that alone. On x86,
    some kernels after 6.10 still do not tell the scheduler of a cap.
    """
    kernel = root / "proc/sys/kernel"
    if read_line(kernel / "sched_energy_aware") != "1":
        return "plain"
    release = tuple(map(int, re.findall(r"\d+", read_line(kernel / "osrelease"))[:2]))
    is_arm = read_line(kernel / "arch").startswith(("aarch64", "arm"))
    return "cap-aware" if is_arm and release >= _CPUFREQ_PRESSURE else "energy-aware"
