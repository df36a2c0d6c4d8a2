"""Turns a `Setting` into limits on every clock, quickly.

A gesture's first reply waits for this, with cold caches. Nearly every gesture starts from open
limits and asks for one of a few settings, so what was done for each is remembered, and repeated
if the limits read as they did then.
"""

import os
from typing import NamedTuple, cast

from cameld.board import Setting
from cameld.hardware.clock import Clock
from cameld.hardware.devices import Device
from cameld.hardware.faults import Faults
from cameld.hardware.journal import Journal, Snapshot
from cameld.hardware.limit import Limit
from cameld.hardware.sysfs import Node


class _Opening(NamedTuple):
    reads: tuple[tuple[Node, bytes], ...]
    journal: Snapshot
    writes: tuple[tuple[str, Node, bytes], ...]


def asked_of(device: Device, setting: Setting | None) -> tuple[int, int | None]:
    """The floor and cap in kHz; 0 and None ask for none."""
    if setting is None:
        return 0, None
    if device.cluster is None:
        return 0, setting.gpu_max_khz
    return setting.min_khz[device.cluster], setting.max_khz[device.cluster]


def _range_of(device: Device, setting: Setting | None) -> tuple[int, int]:
    """As `Clock` takes it."""
    low_khz, high_khz = asked_of(device, setting)
    return low_khz * device.per_khz, high_khz * device.per_khz if high_khz else device.steps[-1]


class Clocks:
    def __init__(self, devices: list[Device], journal: Journal, faults: Faults) -> None:
        self._clocks = [(device, Clock(device, journal, faults)) for device in devices]
        self._journal, self._faults = journal, faults
        journal.nodes = {
            key: node for _, clock in self._clocks for key, node in clock.nodes.items()
        }
        self._setting: Setting | None = None
        self._openings: dict[Setting, _Opening] = {}

    def set(self, setting: Setting) -> None:
        before, self._setting = self._setting, setting
        at_rest = before is None and not self._journal.records
        if at_rest and (opening := self._openings.get(setting)) and self._repeat(opening):
            return
        touched = []
        for device, clock in self._clocks:
            low, high = asked = _range_of(device, setting)
            if asked == _range_of(device, before) and device.name not in self._faults.current:
                continue
            if before or low or high < device.steps[-1]:
                clock.set(low, high)
                touched.append(clock)
        if at_rest and not self._faults.current and all(clock.found_open for clock in touched):
            self._remember(setting, touched)

    def are_at(self, setting: Setting | None) -> bool:
        return bool(self._clocks) and all(
            clock.stays_at(*_range_of(device, setting)) for device, clock in self._clocks
        )

    def forget(self) -> None:
        """The journal has given every limit back."""
        self._setting = None

    def reopen(self) -> None:
        for _, clock in self._clocks:
            clock.reopen()

    def close(self) -> None:
        self._journal.nodes = {}
        for _, clock in self._clocks:
            clock.close()

    def _remember(self, setting: Setting, touched: list[Clock]) -> None:
        nodes = self._journal.nodes
        limits = cast(dict[str, Limit], self._journal.records)
        self._openings[setting] = _Opening(
            tuple((node, b"%d\n" % value) for clock in touched for node, value in clock.found_open),
            self._journal.snapshot(),
            tuple((key, nodes[key], b"%d\n" % limit.ours[0]) for key, limit in limits.items()),
        )

    def _repeat(self, opening: _Opening) -> bool:
        """False if anything is not as it was. The long way then finds out what."""
        if self._faults.current:
            return False
        reads, snapshot, writes = opening
        try:
            for node, text in reads:
                if os.pread(node.fd, len(text), 0) != text:
                    return False
            for _, node, _ in writes:
                if node.plain and not os.fstat(node.fd).st_nlink:
                    return False
        except OSError:
            return False
        self._journal.repeat(snapshot)
        for index, (_, node, text) in enumerate(writes):
            try:
                os.pwrite(node.fd, text, 0)
            except OSError:
                for key, _, _ in writes[index:]:
                    self._journal.put(key, None)
                return False
        return True
