"""What the kernel's scheduler can be relied on to do."""

import re
from pathlib import Path

from cameld.hardware.sysfs import read_line

_CPUFREQ_PRESSURE = (6, 10)


def follows_caps(root: Path) -> bool:
    """Whether it places threads by energy, and counts a capped core as the slower core that it is.

    `sched_energy_aware` reads as empty where the kernel cannot schedule that way. On x86, some
    later kernels still do not tell the scheduler of a cap.
    """
    kernel = root / "proc/sys/kernel"
    release = tuple(map(int, re.findall(r"\d+", read_line(kernel / "osrelease"))[:2]))
    return (
        release >= _CPUFREQ_PRESSURE
        and read_line(kernel / "sched_energy_aware") == "1"
        and read_line(kernel / "arch").startswith(("aarch64", "arm"))
    )
