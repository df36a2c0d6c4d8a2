"""Turns a `Setting` into limits on every clock, and says which steps others' limits leave us."""

from collections.abc import Callable, Container, Iterable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from cameld.board import Board, LimitedBoard, Setting, Step
from cameld.hardware.clock import DeviceClock
from cameld.hardware.devices import Device
from cameld.hardware.faults import Faults
from cameld.hardware.journal import Journal
from cameld.hardware.writes import Writes

_MOST_CHANGES = 256  # from one setting to another


def asked_of(device: Device, setting: Setting | None) -> tuple[int, int | None]:
    """The floor and cap in kHz; 0 and None ask for none."""
    if setting is None:
        return 0, None
    if device.cluster is None:
        return 0, setting.gpu_max_khz
    return setting.min_khz[device.cluster], setting.max_khz[device.cluster]


def _range_of(device: Device, setting: Setting | None) -> tuple[int, int]:
    """As `DeviceClock` takes it."""
    low_khz, high_khz = asked_of(device, setting)
    return low_khz * device.per_khz, high_khz * device.per_khz if high_khz else device.steps[-1]


class Clocks:
    def __init__(
        self, journal: Journal, writes: Writes, faults: Faults, now_s: Callable[[], float]
    ) -> None:
        self._new_clock = partial(
            DeviceClock, journal=journal, writes=writes, faults=faults, now_s=now_s
        )
        self._faults = faults
        self._clocks: dict[Path, DeviceClock] = {}
        self._setting: Setting | None = None
        self._changes = lru_cache(_MOST_CHANGES)(self._find_changes)
        self._limited: tuple[Board, list[tuple[int, ...]], Board] | None = None  # by `limit`, last
        self.keys: set[str] = set()  # of the journal's records that these clocks look after

    def fit(self, devices: Iterable[Device], tops: dict[Path, int]) -> None:
        """Take on new devices and new steps. What is known of each limit is kept."""
        self._changes.cache_clear()
        self._limited = None
        for device in devices:
            clock = self._clocks.get(device.cap) or self._new_clock(device)
            clock.fit(device, tops.get(device.cap.parent, device.steps[-1]))
            self._clocks[device.cap] = clock
            self.keys.update(request.key for request in clock.requests)

    def left_alone(self, device: Device) -> str | None:
        return self._clocks[device.cap].left_alone

    def set(self, setting: Setting, *, again: bool = False) -> None:
        before, self._setting = None if again else self._setting, setting
        for clock, low, high, differs in self._changes(before, setting):
            if differs or clock.device.name in self._faults.current:
                clock.set(low, high)

    def release(self) -> dict[str, OSError]:
        self._setting = None
        failed: dict[str, OSError] = {}
        for clock in self._clocks.values():
            failed |= clock.release()
        return failed

    def notice(self, written: Container[Path]) -> None:
        for clock in self._clocks.values():
            clock.notice(written)

    @property
    def is_set(self) -> bool:
        return self._setting is not None

    @property
    def are_settling(self) -> bool:
        return any(clock.is_settling for clock in self._clocks.values())

    @property
    def need_review(self) -> bool:
        return any(clock.needs_review for clock in self._clocks.values())

    @property
    def need_reading_back(self) -> bool:
        return any(clock.needs_reading_back for clock in self._clocks.values())

    def read_back(self) -> None:
        for clock in self._clocks.values():
            clock.read_back()

    def review(self) -> None:
        for clock in self._clocks.values():
            clock.review()

    def are_at(self, setting: Setting | None) -> bool:
        """Not after another's write, since the setting may no longer mean what it did."""
        for clock, low, high, _ in self._changes(None, setting):
            if clock.needs_review or not clock.stays_at(low, high):
                return False
        return bool(self._clocks)

    def limit(self, board: Board) -> Board:
        """The board without the steps that standing limits rule out."""
        steps = [clock.steps for clock in self._clocks.values()]
        if not self._limited or self._limited[:2] != (board, steps):
            self._limited = board, steps, self._limit(board)
        return self._limited[2]

    def close(self) -> None:
        for clock in self._clocks.values():
            clock.close()

    def _limit(self, board: Board) -> Board:
        clusters = tuple(
            replace(cluster, steps=self._within(cluster.steps, index))
            for index, cluster in enumerate(board.clusters)
        )
        gpu = self._within(board.gpu, None)
        if (clusters, gpu) == (board.clusters, board.gpu):
            return board
        return LimitedBoard(board.name, clusters, gpu, board.compatible, board.source, whole=board)

    def _find_changes(
        self, before: Setting | None, setting: Setting | None
    ) -> list[tuple[DeviceClock, int, int, bool]]:
        """Each clock's range, and whether that differs from before."""
        asked = {clock: _range_of(clock.device, setting) for clock in self._clocks.values()}
        return [(c, *span, span != _range_of(c.device, before)) for c, span in asked.items()]

    def _within(self, steps: tuple[Step, ...], cluster: int | None) -> tuple[Step, ...]:
        """A cluster of several policies keeps each step that one of them can still use."""
        clocks = [clock for clock in self._clocks.values() if clock.device.cluster == cluster]
        if not clocks:
            return steps
        per_khz = clocks[0].device.per_khz
        lowest_khz = min(clock.steps[0] for clock in clocks) // per_khz
        highest_khz = max(clock.steps[-1] for clock in clocks) // per_khz
        # Rounded up, since a top step under a policy's own would cap it when nothing should.
        top_khz = next((step.khz for step in steps if step.khz >= highest_khz), steps[-1].khz)
        return tuple(step for step in steps if min(lowest_khz, top_khz) <= step.khz <= top_khz)
