"""Says when a limit in force is known to be the operator's request, without writing to it.

A limit's file shows the tighter of userspace's request and the kernel's own limits. Only asking
for more would tell the two apart, and that raises an operator's cap. Nor does it help to have seen
somebody write: the firmware announces nothing, and its cap may have come a moment earlier, as it
does when a laptop is unplugged. So a limit counts as the operator's only on other evidence:

- The file is a plain one, under `--root`, and so holds just what was written to it.
- It is the limit that cpufrequtils sets at boot, as on Armbian, and nobody has written since.
- It is the limit that TLP's current profile sets, and nobody has written since TLP ran.
- The driver publishes the firmware's cap as `bios_limit`, and that is looser. Those drivers have
  no other caps than heat's.

While a cooling device is active, no cap counts. Nor does any limit that has read looser since the
last write, because a request never reads looser than it is.

A cap that shuts out just the boost steps is no exception. SCMI firmware, Qualcomm's limits hardware
and Rockchip's system monitor all set passing caps, at any step, with no cooling device to show.
"""

import re
import time
from bisect import bisect_left, bisect_right
from contextlib import suppress
from pathlib import Path

from cameld.hardware.devices import Device
from cameld.hardware.sysfs import is_plain, read_int, read_line
from cameld.hardware.thermal import is_cooling

SETTLE_S = 0.1  # by when cpufreq shows a change of any request, even on a busy machine

_BOOT_SETTINGS = "etc/default/cpufrequtils"
_TLP_SETTINGS, _TLP_PROFILE = "run/tlp/run.conf", "run/tlp/last_pwr"
_TLP_SUFFIXES = {"0": "ON_AC", "1": "ON_BAT", "2": "ON_SAV"}
_TLP_RUN_S = 5.0  # TLP touches its profile's file as it starts, and has set the limits by then
_MOST_SETTINGS_BYTES = 65536
_ASSIGNMENT = re.compile(r"""^[ \t]*(\w+)=["']?([\w.]{0,20})""", re.MULTILINE)


class Owners:
    """Of one device's limits."""

    def __init__(self, root: Path, device: Device) -> None:
        self._root, self.device = root, device
        self._set_at_boot = _set_at_boot(root)
        self._by_tlp: dict[Path, bool] = {}  # of a limit's last write, if we have seen one
        self._loosest: dict[Path, int] = {}  # reading, since the last write
        self._suggested: dict[Path, tuple[int, float]] = {}  # a reading, and since when

    def note_write(self, path: Path) -> None:
        self._by_tlp[path] = _is_tlp_running(self._root)
        self._loosest.pop(path, None)
        self._suggested.pop(path, None)

    def suggests_operator(self, path: Path, reading: int) -> bool:
        """What a single look says."""
        evident = self._is_evident(path, reading)
        if path != self.device.cap:
            return evident
        firmware_khz = read_int(path.with_name("bios_limit")) or 0
        below_firmware = reading + self.device.slack < firmware_khz
        return (evident or below_firmware) and not is_cooling(self._root, path.parent)

    @property
    def needs_another_look(self) -> bool:
        return bool(self._suggested)

    def is_operators(self, path: Path, reading: int, now_s: float) -> bool:
        looser = max if path == self.device.cap else min
        loosest = self._loosest[path] = looser(reading, self._loosest.get(path, reading))
        if abs(loosest - reading) > self.device.slack or not self.suggests_operator(path, reading):
            self._suggested.pop(path, None)
            return False
        # A cap that the firmware has just lifted shows a moment longer, so it takes two looks.
        seen, since_s = self._suggested.get(path, (None, now_s))
        if seen != reading:
            self._suggested[path] = reading, (since_s := now_s)
        if is_certain := self._is_evident(path, reading) or now_s >= since_s + SETTLE_S:
            del self._suggested[path]
        return is_certain

    def _is_evident(self, path: Path, reading: int) -> bool:
        ranges = [] if path in self._by_tlp else [self._set_at_boot]
        if self._by_tlp.get(path, True):
            ranges.append(_set_by_tlp(self._root))
        configured = (_readings(self.device, low, high).get(path) for low, high in ranges)
        return is_plain(path) or any(
            abs(limit - reading) <= self.device.slack for limit in configured if limit
        )


def _set_at_boot(root: Path) -> tuple[str, str]:
    settings = _settings(root / _BOOT_SETTINGS)
    if settings.get("ENABLE", "true") != "true":
        return "", ""
    return settings.get("MIN_SPEED", ""), settings.get("MAX_SPEED", "")


def _set_by_tlp(root: Path) -> tuple[str, str]:
    settings = _settings(root / _TLP_SETTINGS)
    suffix = _TLP_SUFFIXES.get(read_line(root / _TLP_PROFILE).partition(" ")[0])
    low, high = (settings.get(f"CPU_SCALING_{end}_FREQ_{suffix}", "") for end in ("MIN", "MAX"))
    return low, high


def _is_tlp_running(root: Path) -> bool:
    with suppress(OSError):
        return abs(time.time() - (root / _TLP_PROFILE).stat().st_mtime) < _TLP_RUN_S
    return False


def _settings(path: Path) -> dict[str, str]:
    with suppress(OSError), path.open(encoding="ascii", errors="replace") as file:
        return dict(_ASSIGNMENT.findall(file.read(_MOST_SETTINGS_BYTES)))
    return {}


def _readings(device: Device, low: str, high: str) -> dict[Path, int]:
    """How each limit reads once it has been set to so many kHz.

    A driver with a table rounds toward the inside. Any other stays within the device's slack.
    """
    steps, limits = device.steps, {}
    if device.cluster is None:
        return {}
    if low.isdecimal() and 0 < int(low) <= steps[-1]:
        limits[device.floor] = int(low) if device.slack else steps[bisect_left(steps, int(low))]
    if high.isdecimal() and int(high) >= steps[0]:
        rounded = steps[bisect_right(steps, int(high)) - 1]
        limits[device.cap] = int(high) if device.slack else rounded
    return limits
