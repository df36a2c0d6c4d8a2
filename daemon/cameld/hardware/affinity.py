"""Confines a renderer to a cluster, thread by thread."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cameld.hardware.processes import Process
from cameld.hardware.sysfs import CPU, format_cpus, parse_cpus, read_cpus, read_int

_MAX_PASSES = 8  # a thread born during one pass may have inherited our mask


class Affinity(NamedTuple):
    process: Process
    home: frozenset[int]  # the main thread's mask before; threads with another are left alone
    ours: frozenset[int]
    exempt: frozenset[int]  # threads that had chosen our mask for themselves
    movers: tuple[int, ...] = ()  # threads to confine; not journalled, since more will be born

    @classmethod
    def plan(cls, process: Process, cpus: frozenset[int]) -> "Affinity | None":
        """None if it has gone, may not use those CPUs, or is confined to them already."""
        if not process.is_alive():
            return None
        home = frozenset(_mask(process.pid))
        ours = home & cpus
        if not ours or ours == home:
            return None
        masks = [(thread, _mask(thread)) for thread in process.threads()]
        exempt = frozenset(thread for thread, mask in masks if mask == ours)
        movers = tuple(thread for thread, mask in masks if mask == home)
        # A mask reads without its offline CPUs, which must not be lost for good.
        if home != _possible():
            if _are_offline(_possible() - home):
                home = _possible()
            elif _mask(process.pid) != home:  # a CPU has just come back
                return cls.plan(process, cpus)
        return cls(process, home, ours, exempt, movers)

    @classmethod
    def parse(cls, text: str) -> "Affinity":
        pid, start_ticks, *masks = text.split(" ")
        home, ours, exempt = map(parse_cpus, masks)
        return cls(Process(int(pid), int(start_ticks)), home, ours, exempt)

    def line(self) -> str:
        masks = " ".join(map(format_cpus, (self.home, self.ours, self.exempt)))
        return f"affinity {self.process.pid} {self.process.start_ticks} {masks}"

    @property
    def key(self) -> str:
        return f"process {self.process.pid}"

    def apply(self, root: Path) -> None:
        _confine(self.movers, self.ours)

    def undo(self, root: Path) -> None:
        if not self.process.is_alive():
            return
        online = read_cpus(f"/{CPU}/online")
        placed = self.ours & online or online  # the kernel widens a mask that is wholly offline
        seen = set(self.exempt)
        for _ in range(_MAX_PASSES):
            if not (fresh := self.process.threads() - seen):
                break
            seen |= fresh
            _confine([thread for thread in fresh if _mask(thread) == placed], self.home)


@cache
def _possible() -> frozenset[int]:
    return read_cpus(f"/{CPU}/possible")


def _are_offline(cpus: frozenset[int]) -> bool:
    """A CPU in mid-hotplug is in no mask but is listed as online. Its own file waits for it."""
    listed = cpus & read_cpus(f"/{CPU}/online")
    return all(read_int(f"/{CPU}/cpu{cpu}/online") == 0 for cpu in listed)


def _confine(threads: Iterable[int], cpus: frozenset[int]) -> None:
    for thread in threads:
        try:
            os.sched_setaffinity(thread, cpus)
        except ProcessLookupError:
            continue


def _mask(thread: int) -> set[int]:
    try:
        return os.sched_getaffinity(thread)
    except ProcessLookupError:
        return set()
