"""Whether somebody may be looking at the machine."""

from pathlib import Path

from cameld.hardware.sysfs import read_line


def is_lit(root: Path) -> bool:
    return any(
        read_line(connector / "enabled") == "enabled" and read_line(connector / "dpms") == "On"
        for connector in root.glob("sys/class/drm/card*-*")
    )
