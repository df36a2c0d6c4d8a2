"""Says when a limit in force is known to be the operator's request, without writing to it.

A limit's file shows the tighter of userspace's request and the kernel's own limits. Only asking
for more would tell the two apart, and that raises an operator's cap. Nor does it help to have seen
somebody write: the firmware announces nothing, and its cap may have come a moment earlier, as it
does when a laptop is unplugged. So a limit counts as the operator's only on other evidence:

- The file is a plain one, under `--root`, and so holds just what was written to it.
- It is the limit that cpufrequtils sets at boot, as on Armbian, and nobody has written since.
- The driver publishes the firmware's cap as `bios_limit`, and that is looser. Those drivers have
  no other caps than heat's.

While a cooling device is active, no cap counts.
"""

import re
from bisect import bisect_left, bisect_right
from pathlib import Path

from cameld.hardware.devices import Device
from cameld.hardware.sysfs import is_plain, read_int, read_text
from cameld.hardware.thermal import is_cooling

SETTLE_S = 0.1  # by when cpufreq shows a change of any request, even on a busy machine

_BOOT_SETTINGS = "etc/default/cpufrequtils"
_ASSIGNMENT = re.compile(r"""^\s*(\w+)=["']?([\w.]*)""", re.MULTILINE)


class Owners:
    """Of one device's limits."""

    def __init__(self, root: Path, device: Device) -> None:
        self._root, self._device = root, device
        self._set_at_boot = _set_at_boot(root, device)
        self._suggested: dict[Path, tuple[int, float]] = {}  # a reading, and since when

    def note_write(self, path: Path) -> None:
        self._set_at_boot.pop(path, None)
        self._suggested.pop(path, None)

    def suggests_operator(self, path: Path, reading: int) -> bool:
        """What a single look says."""
        evident = self._is_evident(path, reading)
        if path != self._device.cap:
            return evident
        firmware_khz = read_int(path.with_name("bios_limit")) or 0
        below_firmware = reading + self._device.slack < firmware_khz
        return (evident or below_firmware) and not is_cooling(self._root, path.parent)

    def is_operators(self, path: Path, reading: int, now_s: float) -> bool:
        if not self.suggests_operator(path, reading):
            self._suggested.pop(path, None)
            return False
        # A cap that the firmware has just lifted shows a moment longer, so it takes two looks.
        seen, since_s = self._suggested.get(path, (None, now_s))
        if seen != reading:
            self._suggested[path] = reading, (since_s := now_s)
        return self._is_evident(path, reading) or now_s - since_s >= SETTLE_S

    def _is_evident(self, path: Path, reading: int) -> bool:
        return is_plain(path) or self._set_at_boot.get(path) == reading


def _set_at_boot(root: Path, device: Device) -> dict[Path, int]:
    """How each limit reads after cpufrequtils has set it. The kernel rounds toward the inside."""
    settings = dict(_ASSIGNMENT.findall(read_text(root / _BOOT_SETTINGS)))
    if device.cluster is None or settings.get("ENABLE", "true") != "true":
        return {}
    steps, limits = device.steps, {}
    if (low := settings.get("MIN_SPEED", "")).isdecimal() and 0 < int(low) <= steps[-1]:
        limits[device.floor] = steps[bisect_left(steps, int(low))]
    if (high := settings.get("MAX_SPEED", "")).isdecimal() and int(high) >= steps[0]:
        limits[device.cap] = steps[bisect_right(steps, int(high)) - 1]
    return limits
