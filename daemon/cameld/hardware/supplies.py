"""Chargers and batteries: whether the machine is plugged in, and how much charge it has left.

The rules are UPower's, so that cameld agrees with the desktop's battery icon: any charger that is
online means external power, a UPS outranks the batteries, and several batteries count by their
energy. We depart from it only where a driver's word is stale, and then believe the supply that
says "unplugged": a wrong "plugged in" would start training on a battery.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from cameld.hardware.sysfs import read_line, read_text

_NOMINAL_VOLTAGES = ("voltage_min_design", "voltage_max_design", "voltage_now")


@dataclass(frozen=True, slots=True)
class Power:
    external: bool
    battery: bool  # the machine has one of its own
    percent: float | None
    capacity_wh: float | None = None  # of all its batteries when full


class Supply:
    """A directory of /sys/class/power_supply, with a file for each property."""

    def __init__(self, directory: str) -> None:
        self.directory = directory
        self._uevent: dict[str, str] = {}
        # Reading `uevent` makes the driver fetch every property, which for a Bluetooth device
        # means a radio exchange of up to seconds. Only a partial copy of sysfs needs it.
        if not any(os.path.exists(f"{directory}/{name}") for name in ("scope", "status", "online")):
            lines = (line.partition("=") for line in read_text(f"{directory}/uevent").splitlines())
            self._uevent = {key.removeprefix("POWER_SUPPLY_").lower(): v for key, _, v in lines}

    def text(self, name: str) -> str:
        return read_line(f"{self.directory}/{name}") or self._uevent.get(name, "").strip()

    def number(self, name: str) -> int | None:
        with suppress(ValueError):
            return int(self.text(name))
        return None

    @property
    def stores_energy(self) -> bool:
        if kind := self.text("type"):
            return kind == "Battery" or (kind == "UPS" and bool(self.text("status")))
        return bool(self.text("capacity") or (self.text("status") and not self.text("online")))

    @property
    def percent(self) -> float | None:
        if (capacity := self.number("capacity")) is not None and capacity >= 0:
            return min(capacity, 100)
        for unit in ("energy", "charge"):
            now, full = self.number(f"{unit}_now"), self.number(f"{unit}_full")
            if now is not None and full:
                return min(100 * now / full, 100)
        return None

    @property
    def capacity_wh(self) -> float | None:
        full_wh = self.energy_wh("full")
        return full_wh or self.energy_wh("full_design") or full_wh  # 0 is a dead battery's

    def energy_wh(self, when: str) -> float | None:
        """`when` is now, full or full_design. A gauge counts either energy or charge."""
        if (energy_uwh := self.number(f"energy_{when}")) is not None:
            return energy_uwh / 1e6
        if (charge_uah := self.number(f"charge_{when}")) is None:
            return None
        voltage_uv = next(filter(None, map(self.number, _NOMINAL_VOLTAGES)), None)
        return voltage_uv and charge_uah * voltage_uv / 1e12


class Supplies(NamedTuple):
    batteries: list[Supply]
    chargers: list[Supply]


def find_supplies(root: Path) -> Supplies:
    """The machine's own: not those of a mouse, nor an empty battery bay."""
    directory = f"{root}/sys/class/power_supply"
    try:
        names = sorted(os.listdir(directory))
    except OSError:
        return Supplies([], [])
    found = Supplies([], [])
    for supply in (Supply(f"{directory}/{name}") for name in names):
        if supply.text("scope") == "Device":
            continue
        if not supply.stores_energy:
            if supply.text("online"):
                found.chargers.append(supply)
        elif supply.text("present") != "0":
            found.batteries.append(supply)
    backups = [battery for battery in found.batteries if battery.text("type") == "UPS"]
    return found._replace(batteries=backups[:1] or found.batteries)


def read_power(root: Path) -> Power:
    batteries, chargers = find_supplies(root)
    if not batteries:
        return Power(external=True, battery=False, percent=None)
    sizes_wh = [battery.capacity_wh for battery in batteries]
    return Power(
        external=_is_plugged_in({battery.text("status") for battery in batteries}, chargers),
        battery=True,
        percent=_percent([battery.percent for battery in batteries], sizes_wh),
        capacity_wh=sum(filter(None, sizes_wh)) or None,
    )


def _is_plugged_in(states: set[str], chargers: list[Supply]) -> bool:
    draining = "Discharging" in states
    online = [charger for charger in chargers if charger.number("online")]
    adapters = [charger for charger in chargers if charger.text("type") == "Mains"]
    if online:
        # A USB-C port can go on saying "online" after the cable has left. If the mains adapter
        # and the battery both contradict it, they are right.
        return not (draining and adapters) or any(adapter in online for adapter in adapters)
    if draining:
        return False  # even if it is charging a second battery
    if "Charging" in states:
        return True  # from a charger that has no driver
    # A battery can go on saying "Full" after it is unplugged, so that counts only as a last resort.
    return not chargers and not states.isdisjoint({"Full", "Not charging"})


def _percent(levels: list[float | None], sizes_wh: list[float | None]) -> float | None:
    known = [level for level in levels if level is not None]
    weights = [size_wh for size_wh in sizes_wh if size_wh is not None]
    if len(known) == len(weights) == len(levels) > 1 and any(weights):
        return fmean(known, weights)
    return fmean(known) if known else None
