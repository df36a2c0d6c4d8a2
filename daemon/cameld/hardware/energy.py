"""Real energy readings, from the best sensor that the machine has."""

import re
from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import Protocol

from cameld.hardware.supplies import Supply, find_supplies
from cameld.hardware.sysfs import read_int, read_line

# The Odroid XU3's sensors all have one name; only the I²C address tells them apart.
_INA231_RAILS = {"0040": "big cluster", "0041": "memory", "0044": "GPU", "0045": "little cluster"}


class Meter(Protocol):
    name: str
    scope: str  # what it measures

    def joules(self) -> float | None:
        """A running total, or None if the sensor has nothing to say now."""


class PowerMeter:
    """Integrates a sensor of power between calls, so it is as accurate as they are frequent."""

    def __init__(self, name: str, scope: str, watts: Callable[[], float | None]) -> None:
        self.name, self.scope = name, scope
        self._watts = watts
        self._last: tuple[float, float] | None = None
        self._joules = 0.0

    def joules(self) -> float | None:
        now_s, watts = monotonic(), self._watts()
        if watts is None:
            self._last = None
            return None
        if self._last:
            last_s, last_watts = self._last
            self._joules += (now_s - last_s) * (watts + last_watts) / 2
        self._last = now_s, watts
        return self._joules


class RaplMeter:
    name, scope = "RAPL", "CPU package"

    def __init__(self, zones: dict[Path, int]) -> None:
        self._last_uj = zones
        self._total_uj = 0

    def joules(self) -> float | None:
        for zone, last_uj in self._last_uj.items():
            if (now_uj := read_int(zone / "energy_uj")) is None:
                return None
            if now_uj < last_uj:  # the counter has wrapped
                last_uj -= read_int(zone / "max_energy_range_uj") or last_uj
            self._total_uj += now_uj - last_uj
            self._last_uj[zone] = now_uj
        return self._total_uj / 1e6


def find_meter(root: Path) -> Meter | None:
    return _find_ina231(root) or _find_rapl(root) or _find_battery(root)


def _find_ina231(root: Path) -> Meter | None:
    rails = {
        rail: sensor / "power1_input"
        for sensor in sorted(root.glob("sys/class/hwmon/*"))
        if read_line(sensor / "name") == "ina231"
        and (rail := _INA231_RAILS.get((sensor / "device").resolve().name[-4:]))
    }

    def watts() -> float | None:
        readings_uw = [read_int(path) for path in rails.values()]
        return None if None in readings_uw else sum(filter(None, readings_uw)) / 1e6

    return PowerMeter("INA231", ", ".join(sorted(rails)), watts) if rails else None


def _find_rapl(root: Path) -> Meter | None:
    # Zones nest, and `psys` and the MMIO zones count the package again.
    zones = {
        zone: energy_uj
        for zone in root.glob("sys/class/powercap/*")
        if re.fullmatch(r"intel-rapl:\d+", zone.name)
        and read_line(zone / "name").startswith("package")
        and (energy_uj := read_int(zone / "energy_uj")) is not None
    }
    return RaplMeter(zones) if zones else None


def _find_battery(root: Path) -> Meter | None:
    gauges = [battery.directory for battery in find_supplies(root)[0] if _draw(battery) is not None]

    def watts() -> float | None:
        draws = [
            _draw(battery)
            for battery in map(Supply, gauges)
            if battery.text("status") == "Discharging"
        ]
        return sum(filter(None, draws)) or None

    return PowerMeter("battery", "whole device, while unplugged", watts) if gauges else None


def _draw(battery: Supply) -> float | None:
    """In watts. Drivers disagree about the sign."""
    if (power_uw := battery.number("power_now")) is not None:
        return abs(power_uw) / 1e6
    current_ua, voltage_uv = battery.number("current_now"), battery.number("voltage_now")
    return None if current_ua is None or voltage_uv is None else abs(current_ua * voltage_uv) / 1e12
