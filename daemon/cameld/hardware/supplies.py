"""Chargers and batteries."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from cameld.hardware.sysfs import read_line, read_text

_PLUGGED_IN = {"Charging", "Full", "Not charging"}


@dataclass(frozen=True, slots=True)
class Power:
    external: bool
    battery: bool  # the machine has one of its own
    percent: float | None


class Supply:
    """One reading of a supply. Each property is a file, a line of `uevent`, or both."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        lines = (line.partition("=") for line in read_text(directory / "uevent").splitlines())
        self._uevent = {key.removeprefix("POWER_SUPPLY_").lower(): text for key, _, text in lines}

    def text(self, name: str) -> str:
        return read_line(self.directory / name) or self._uevent.get(name, "").strip()

    def number(self, name: str) -> int | None:
        with suppress(ValueError):
            return int(self.text(name))
        return None

    @property
    def is_battery(self) -> bool:
        if kind := self.text("type"):
            return kind == "Battery"
        return bool(self.text("capacity") or (self.text("status") and not self.text("online")))

    @property
    def percent(self) -> float | None:
        if (capacity := self.number("capacity")) is not None:
            return capacity
        for unit in ("energy", "charge"):
            now, full = self.number(f"{unit}_now"), self.number(f"{unit}_full")
            if now is not None and full:
                return 100 * now / full
        return None


def find_supplies(root: Path) -> tuple[list[Supply], list[Supply]]:
    """The machine's own batteries and chargers: not those of a mouse, nor an empty bay."""
    directory = f"{root}/sys/class/power_supply"
    try:
        names = sorted(os.listdir(directory))
    except OSError:
        names = []
    supplies = (Supply(Path(directory, name)) for name in names)
    own = [supply for supply in supplies if supply.text("scope") != "Device"]
    return (
        [supply for supply in own if supply.is_battery and supply.text("present") != "0"],
        [supply for supply in own if not supply.is_battery and supply.text("online")],
    )


def read_power(root: Path) -> Power:
    batteries, chargers = find_supplies(root)
    states = {battery.text("status") for battery in batteries}
    if any(charger.number("online") for charger in chargers):
        external = True
    elif not batteries:
        # An idle USB port says nothing; a mains adapter that is offline does.
        external = not any(charger.text("type") == "Mains" for charger in chargers)
    elif chargers:
        external = "Charging" in states  # from a charger that has no driver
    else:
        external = bool(states & _PLUGGED_IN) and "Discharging" not in states
    levels = [level for battery in batteries if (level := battery.percent) is not None]
    return Power(external, bool(batteries), min(fmean(levels), 100.0) if levels else None)
