"""Sets the cap and floor of one cpufreq or devfreq device, inside what others have set.

We write to a limit only while we know the request that has to go back (see `request`). We do if it
has read wide open since anybody last wrote to it, or if `owners` shows it to be the operator's.
Any other limit is left alone, because a wrong guess would either lose an operator's cap or leave
the device slow. Leaving a floor alone still lets us cap above it. Leaving the cap alone means
leaving the whole device, which the controller then plans with as if it had one step.

A *standing* limit is one that the controller should plan within: one that is or may be an
operator's at once, and a cap of the kernel's once it has lasted. Heat is never one. Nor is a floor
of the kernel's, such as a GPU's boost after idling, because a cap outranks it.
"""

import errno
import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Container
from pathlib import Path
from typing import NamedTuple

from cameld.hardware.devices import Device
from cameld.hardware.faults import Faults
from cameld.hardware.journal import Journal
from cameld.hardware.owners import SETTLE_S, Owners
from cameld.hardware.request import LimitRequest
from cameld.hardware.sysfs import is_plain
from cameld.hardware.thermal import is_cooling
from cameld.hardware.writes import Writes

STANDING_S = 10.0  # how long a cap of the kernel's must last before we plan within it


class _Plan(NamedTuple):
    """For one range: what to write, with None to leave a limit as it was, and how it will read."""

    floor: int | None
    cap: int | None
    least_floor: int  # 0 if the floor does not matter
    expected_cap: int


class DeviceClock:
    """All values are in the device's own unit: kHz for cpufreq, Hz for devfreq."""

    def __init__(
        self,
        device: Device,
        journal: Journal,
        writes: Writes,
        faults: Faults,
        now_s: Callable[[], float],
    ) -> None:
        self.device = device
        self.top = device.steps[-1]  # the driver's own ceiling, which is lower while boost is off
        self._root, self._faults, self._now_s = journal.root, faults, now_s
        self._cap = LimitRequest(device.cap, device.slack, journal, writes)
        self._floor = LimitRequest(device.floor, device.slack, journal, writes)
        self.requests = self._cap, self._floor  # a floor reads no higher than the cap above it
        self.needs_review = False  # somebody has written since the last one, or it left a doubt
        self._owners = Owners(journal.root, device)
        self._is_left_alone = False  # as of the last review
        self._standing_cap = self.top
        self._standing_floor: int | None = None  # the most that their request can be; 0 is none
        self._kernel_cap: int | None = None  # as last seen, and since when
        self._kernel_cap_s = -math.inf
        self._written_s = -math.inf  # when somebody else last wrote
        self._plans: dict[tuple[int, int], _Plan] = {}  # by range, while the standing limits last
        self._read_back_hot = False  # so a reading may have been heat's, and not our value's
        self._yielded = False  # somebody wrote during this gesture, so the rest of it is theirs

    def fit(self, device: Device, top: int) -> None:
        self.device = self._owners.device = device
        self.top = top
        self._plans.clear()

    @property
    def steps(self) -> tuple[int, ...]:
        """The caps that the standing limits leave us. The last one stands for no cap of ours."""
        steps, slack = self.device.steps, self.device.slack
        end = max(bisect_right(steps, self._standing_cap + slack), 1)
        if self._is_left_alone:
            return steps[end - 1 : end]
        # A cap stays a step above an operator's floor, so that the clock is not locked.
        start = bisect_right(steps, floor + slack) if (floor := self._standing_floor) else 0
        return steps[min(start, end - 1) : end]

    @property
    def left_alone(self) -> str | None:
        """Which limit we do not write, since it may be the kernel's as well as an operator's."""
        if self._is_left_alone:
            return "cap"
        return "floor" if self._standing_floor and self._floor.found is None else None

    def set(self, low: int, high: int) -> None:
        """Ask for a range. A `low` of 0 and a `high` at the top step leave those limits alone."""
        try:
            self.notice(())
            if self._yielded or self._is_left_alone:
                return
            if (self._cap.found is not None and self._standing_floor is not None) or self._learn():
                self._set(low, high)
        except OSError as error:
            self._faults.report(self.device.name, error)
        else:
            self._faults.current.pop(self.device.name, None)

    def release(self) -> dict[str, OSError]:
        """Give both limits back, and return what could not be, by its key in the journal."""
        if self._cap.held or self._floor.held:
            self.notice(())
        self._yielded = False
        return self._give_back()

    def notice(self, written: Container[Path]) -> None:
        """Take in other programs' writes: those in `written`, and any that the files show."""
        for request in self.requests:
            if request.was_modified() or request.path in written:
                self.needs_review = True
                if request.is_watched:  # a file made anew has no earlier value to show
                    self._written_s = self._now_s()
                self._yielded |= bool(self._cap.held or self._floor.held)
                self._owners.note_write(request.path)
                request.forget()
                if request is self._floor:
                    self._standing_floor = None
        if self._yielded:
            self._give_back()  # our cap could override their floor, or our floor lock their cap

    @property
    def is_settling(self) -> bool:
        return self._now_s() - self._written_s < SETTLE_S

    def review(self) -> None:
        """Between gestures: bring the standing limits up to date."""
        try:
            self.notice(())
            if self._read_back_hot and not self._is_cooling():
                self._read_back_hot = False
                for request in self.requests:
                    request.forget_read_backs()
            cap, slack = self._read_cap(), self.device.slack
            if (theirs := self._cap.theirs) and cap > theirs + slack and not self._cap.held:
                self._cap.forget()  # switching boost overwrites the request
            is_known = self._learn()
        except OSError as error:
            self._faults.report(self.device.name, error)
            return
        finally:
            self.needs_review = False
        self._faults.current.pop(self.device.name, None)
        if self.is_settling and not is_known:
            return
        self._is_left_alone = not is_known
        self.needs_review = not is_known and self._owners.needs_another_look
        if cap >= min(self._cap.theirs or self.top, self.top) - slack:
            self._standing_cap, self._kernel_cap = min(cap, self.top), None
        elif not self._is_cooling():
            if cap != self._kernel_cap:
                self._kernel_cap, self._kernel_cap_s = cap, self._now_s()
            has_lasted = self._now_s() - self._kernel_cap_s >= STANDING_S
            if has_lasted or cap > self._standing_cap or self._cap.found is None:
                self._standing_cap = cap

    @property
    def needs_reading_back(self) -> bool:
        return self._cap.needs_reading_back or self._floor.needs_reading_back

    def read_back(self) -> None:
        """Call once the kernel has had time to apply our limits."""
        self.notice(())
        for request in self.requests:
            if request.needs_reading_back:
                request.read_back()
                self._read_back_hot |= self._is_cooling()

    def stays_at(self, low: int, high: int) -> bool:
        """Whether the limits in force are the range that `set` was asked for."""
        _, _, least_floor, expected_cap = self._plans.get((low, high)) or self._plan(low, high)
        try:
            if least_floor and self._floor.read() < least_floor - self.device.slack:
                return False
            return abs(min(self._read_cap(), self.top) - expected_cap) <= self.device.slack
        except OSError:
            return False

    def close(self) -> None:
        for request in self.requests:
            request.close()

    def _step_for(self, asked: int) -> int:
        steps = self.device.steps
        return steps[min(bisect_left(steps, asked), len(steps) - 1)]

    def _read_cap(self) -> int:
        return self.device.cap_meant_by(self._cap.read())

    def _is_cooling(self) -> bool:
        return is_cooling(self._root, self.device.cap.parent)

    def _learn(self) -> bool:
        """Work out the requests that we do not know. False if the device must be left alone."""
        cap, floor = self._cap, self._floor
        self._plans.clear()
        if cap.is_inherited or floor.is_inherited:
            return False
        if cap.found is None and self._is_current(cap):
            reading = cap.read()
            now_cap = self.device.cap_meant_by(reading)
            is_open = now_cap >= self.top - self.device.slack
            if is_open or self._owners.is_operators(cap.path, reading, self._now_s()):
                cap.found, cap.is_open = reading, is_open
                self._standing_cap, self._kernel_cap = min(now_cap, self.top), None
        if cap.found is None:
            return False
        if floor.found is None and self._is_current(floor):
            try:
                self._learn_floor()
            except OSError:
                return True  # the cap can do without it
        return self._standing_floor is not None

    def _learn_floor(self) -> None:
        floor, slack = self._floor, self.device.slack
        cap_before, reading = self._read_cap(), floor.read()
        cap = min(cap_before, self._read_cap())
        if cap <= reading and cap < self.top - slack:
            return  # it is pressed against the cap, and may be higher than it reads
        is_open = reading <= self.device.steps[0] + slack
        if is_open or self._owners.is_operators(floor.path, reading, self._now_s()):
            floor.found, floor.is_open = reading, is_open
        self._standing_floor = 0 if is_open else min(reading, self._standing_floor or reading)

    def _is_current(self, request: LimitRequest) -> bool:
        """Whether a reading shows the latest write. cpufreq applies one a little later."""
        return not self.is_settling or is_plain(request.path)

    def _plan(self, low: int, high: int) -> _Plan:
        steps = self.steps
        index = bisect_left(steps, high)
        cap = steps[index] if index < len(steps) - 1 else None
        floor = None
        if low and self._floor.found is not None:
            floor = min(self._step_for(low), cap or steps[-1])
            if floor <= (self._floor.theirs or self.device.steps[0]) + self.device.slack:
                floor = None
        step = self._step_for(high)
        least_floor = 0 if self.left_alone else min(low, steps[-1], step)
        expected_cap = step if step < steps[-1] else self._standing_cap
        plan = self._plans[low, high] = _Plan(floor, cap, least_floor, expected_cap)
        return plan

    def _set(self, low: int, high: int) -> None:
        floor, cap, _, _ = self._plans.get((low, high)) or self._plan(low, high)
        # Old kernels refuse a floor above the cap, even for a moment.
        if floor and self._cap.held and floor > self._cap.held.ours[-1]:
            self._hold_cap(cap)
            self._floor.hold(floor)
        else:
            if floor or self._floor.held:
                self._floor.hold(floor)
            self._hold_cap(cap)

    def _hold_cap(self, cap: int | None) -> None:
        try:
            self._cap.hold(cap)
        except OSError as error:
            if error.errno != errno.EINVAL or not cap or (floor := self._floor.read()) < cap:
                raise
            # An old kernel refuses a cap under its own floor, so take the first step above that.
            self._cap.hold(next((step for step in self.steps[:-1] if step > floor), None))

    def _give_back(self) -> dict[str, OSError]:
        failed = {}
        for request in self.requests:
            try:
                if request.held:
                    request.hold(None)
            except OSError as error:
                failed[request.key] = error
        return failed
