"""Confines a renderer to a cluster, thread by thread."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cameld.hardware.processes import Process
from cameld.hardware.sysfs import CPU, format_cpus, parse_cpus, read_cpus

_MAX_PASSES = 8  # a thread born during one pass may have inherited the old mask


class Affinity(NamedTuple):
    process: Process
    home: frozenset[int]  # the main thread's mask before; threads with another are left alone
    ours: frozenset[int]
    exempt: frozenset[int]  # threads that had chosen our mask for themselves

    @classmethod
    def plan(cls, process: Process, cpus: frozenset[int]) -> "Affinity | None":
        """None if it has gone, may not use those CPUs, or is confined to them already."""
        if not process.is_alive():
            return None
        home = _mask(process.pid)
        ours = home & cpus
        if not ours or ours == home:
            return None
        exempt = frozenset(thread for thread in process.threads() if _mask(thread) == ours)
        # A mask reads without its offline CPUs, which must not be lost for good.
        if home == read_cpus(f"/{CPU}/online"):
            home = read_cpus(f"/{CPU}/possible")
        return cls(process, home, ours, exempt)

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
        self._move(_mask(self.process.pid), self.ours)

    def undo(self, root: Path) -> None:
        if self.process.is_alive():
            online = read_cpus(f"/{CPU}/online")
            # The kernel widens a mask whose CPUs have all gone offline.
            self._move(self.ours & online or online, self.home)

    def _move(self, old: frozenset[int], new: frozenset[int]) -> None:
        seen = set(self.exempt)
        for _ in range(_MAX_PASSES):
            fresh = self.process.threads() - seen
            if not fresh:
                break
            seen |= fresh
            for thread in fresh:
                if _mask(thread) == old:
                    with suppress(ProcessLookupError):
                        os.sched_setaffinity(thread, new)


def _mask(thread: int) -> frozenset[int]:
    try:
        return frozenset(os.sched_getaffinity(thread))
    except ProcessLookupError:
        return frozenset()
