"""Real energy readings, from the best sensor that the machine has."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import Protocol

from cameld.hardware.supplies import Supply, find_supplies
from cameld.hardware.sysfs import read_int, read_line

# The Odroid XU3's sensors all have one name; only the I²C address tells them apart.
_INA231_RAILS = {"0040": "big cluster", "0041": "memory", "0044": "GPU", "0045": "little cluster"}
_BATTERY = "battery", "whole device, while unplugged"
_GAUGE_S = 0.9  # few have news sooner, and asking runs firmware or crosses a slow bus


class Meter(Protocol):
    name: str
    scope: str  # what it measures

    def joules(self) -> float | None:
        """A running total, or None if the sensor has nothing to say now."""


class PowerMeter:
    """Integrates a sensor of power between calls, so it is as accurate as they are frequent."""

    def __init__(
        self, name: str, scope: str, watts: Callable[[], float | None], fresh_s: float = 0.0
    ) -> None:
        self.name, self.scope = name, scope
        self._watts, self._fresh_s = watts, fresh_s
        self._read_s = -math.inf
        self._last: tuple[float, float] | None = None
        self._joules = 0.0

    def joules(self) -> float | None:
        now_s, watts = monotonic(), self._last[1] if self._last else None
        if now_s - self._read_s >= self._fresh_s:
            self._read_s, watts = now_s, self._watts()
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


class ChargeMeter:
    """Follows the energy left in batteries whose gauges do not report their draw.

    Every call asks the gauge. An older reading at a gesture's end would leave out part of it.
    """

    name, scope = _BATTERY

    def __init__(self, gauges: list[str]) -> None:
        self._gauges = gauges
        self._last_wh: float | None = None
        self._joules = 0.0

    def joules(self) -> float | None:
        batteries = [Supply(gauge) for gauge in self._gauges]
        levels_wh = [battery.energy_wh("now") for battery in batteries]
        if None in levels_wh or not any(map(_is_draining, batteries)):
            self._last_wh = None
            return None
        left_wh = sum(filter(None, levels_wh))
        if self._last_wh is not None:
            self._joules += (self._last_wh - left_wh) * 3600
        self._last_wh = left_wh
        return self._joules


def find_meter(root: Path) -> Meter | None:
    return _find_ina231(root) or _find_rapl(root) or find_battery_meter(root)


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


def find_battery_meter(root: Path) -> Meter | None:
    """The only sensor that sees the whole device, display included.

    It reads None while the machine is plugged in. Gauges update every 1 to 30 seconds, so poll it
    about once a second, and compare only runs that last minutes.
    """
    batteries = find_supplies(root).batteries
    gauges = [battery.directory for battery in batteries if _draw(battery) is not None]

    def watts() -> float | None:
        draws = [_draw(battery) for battery in map(Supply, gauges) if _is_draining(battery)]
        return sum(filter(None, draws)) or None

    if gauges:
        return PowerMeter(*_BATTERY, watts, _GAUGE_S)
    counters = [each.directory for each in batteries if each.energy_wh("now") is not None]
    return ChargeMeter(counters) if counters else None


def _is_draining(battery: Supply) -> bool:
    return battery.text("status") == "Discharging"


def _draw(battery: Supply) -> float | None:
    """In watts. Drivers disagree about the sign."""
    if (power_uw := battery.number("power_now")) is not None:
        return abs(power_uw) / 1e6
    current_ua, voltage_uv = battery.number("current_now"), battery.number("voltage_now")
    return None if current_ua is None or voltage_uv is None else abs(current_ua * voltage_uv) / 1e12
