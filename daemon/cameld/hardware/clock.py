"""Sets the cap and floor of one cpufreq or devfreq device, inside what others have set."""

from bisect import bisect_left, bisect_right
from typing import cast

from cameld.hardware.devices import Device
from cameld.hardware.faults import Faults
from cameld.hardware.journal import Journal
from cameld.hardware.limit import Limit
from cameld.hardware.sysfs import Node
from cameld.hardware.thermal import is_cooling


class Clock:
    """All values are in the device's own unit: kHz for cpufreq, Hz for devfreq."""

    def __init__(self, device: Device, journal: Journal, faults: Faults) -> None:
        name, _, floor, cap, steps, slack, _ = device
        self._name = name
        self._floor, self._cap = Node(floor), Node(cap)
        self._floor_key = str(floor.relative_to(journal.root))
        self._cap_key = str(cap.relative_to(journal.root))
        self._steps, self._slack = steps, slack
        self._journal, self._faults = journal, faults
        self._held = cast(dict[str, Limit], journal.records)  # as far as our two keys go
        self.nodes = {self._floor_key: self._floor, self._cap_key: self._cap}
        self.found_open: tuple[tuple[Node, int], ...] = ()  # what `set` read, if nothing limited it
        self.reopen()

    def reopen(self) -> None:
        """Have working descriptors ahead of the next gesture."""
        self.close()
        try:
            self._read()
        except OSError as error:
            self._faults.report(self._name, error)
        else:
            self._faults.current.pop(self._name, None)

    def set(self, low: int, high: int) -> None:
        """Ask for a range. A `low` of 0 and a `high` at the top step leave those limits alone."""
        self.found_open = ()
        try:
            self._set(low, high)
        except OSError as error:
            self._faults.report(self._name, error)
        else:
            self._faults.current.pop(self._name, None)

    def stays_at(self, low: int, high: int) -> bool:
        """Whether the limits in force are the range that `set` was asked for."""
        try:
            floor, cap = self._read()
        except OSError:
            return False
        steps = self._steps
        step = steps[min(bisect_left(steps, high), len(steps) - 1)]
        held_up = not low or (floor or 0) >= min(low, step) - self._slack
        return held_up and abs(min(cap, steps[-1]) - step) <= self._slack

    def close(self) -> None:
        self._floor.close()
        self._cap.close()

    def _read(self) -> tuple[int | None, int]:
        cap = self._cap.read()
        try:
            return self._floor.read(), cap
        except OSError:
            return None, cap

    def _set(self, low: int, high: int) -> None:
        now_floor, now_cap = self._read()
        floor, cap = self._held.get(self._floor_key), self._held.get(self._cap_key)
        # An operator's floor may hide behind a clock that we have pinned: unpin it to see.
        hidden = floor and cap and low != floor.ours[-1] >= cap.ours[-1]
        if hidden or ((floor or cap) and self._disturbed(floor, cap, now_floor, now_cap)):
            self._journal.undo(self._cap_key)
            self._journal.undo(self._floor_key)
            floor = cap = None
            now_floor, now_cap = self._read()
        lowest, highest = self._steps[0] + self._slack, self._steps[-1] - self._slack
        if now_floor is not None and now_floor <= lowest and now_cap >= highest:
            self.found_open = (self._floor, now_floor), (self._cap, now_cap)
        new_floor, new_cap = self._choose(
            low, high, floor.found if floor else now_floor, cap.found if cap else now_cap
        )
        # Old kernels refuse a floor above the cap, even for a moment.
        cap_first = new_floor is not None and new_floor > now_cap
        if cap_first:
            self._move(self._cap, self._cap_key, cap, now_cap, new_cap)
        if now_floor is not None and (floor or new_floor):
            self._move(self._floor, self._floor_key, floor, now_floor, new_floor)
        if not cap_first:
            self._move(self._cap, self._cap_key, cap, now_cap, new_cap)

    def _disturbed(
        self, floor: Limit | None, cap: Limit | None, now_floor: int | None, now_cap: int
    ) -> bool:
        """Whether an operator or the kernel has moved a limit since we last did."""
        if cap and not self._shows(cap, self._cap, now_cap):
            return True
        if floor:
            return now_floor is None or not self._shows(floor, self._floor, now_floor)
        return now_floor is not None and now_floor >= now_cap > self._steps[0]

    @staticmethod
    def _shows(limit: Limit, node: Node, now: int) -> bool:
        return limit.shows_ours(now) or (now == limit.found and not node.plain)  # not applied yet

    def _choose(
        self, low: int, high: int, their_floor: int | None, their_cap: int
    ) -> tuple[int | None, int | None]:
        """The floor and cap to hold, given the limits that we found. None leaves one alone."""
        steps, plain = self._steps, self._cap.plain
        # An operator's cap and the kernel's read the same, and once we write, the first is gone
        # and only a guess could bring it back. A plain file is the request itself.
        capped = their_cap < steps[-1] - self._slack
        if capped and (not plain or is_cooling(self._journal.root, self._cap.path.parent)):
            return None, None
        index = bisect_left(steps, high)
        floored = their_floor is not None and their_floor > steps[0] + self._slack
        if floored:  # stay a step above it, so that the clock is not locked
            index = max(index, bisect_right(steps, cast(int, their_floor) + self._slack))
        cap = steps[index] if index < len(steps) - 1 and steps[index] < their_cap else None
        if not low or their_floor is None or (floored and not plain):
            return None, cap
        floor = min(steps[min(bisect_left(steps, low), len(steps) - 1)], cap or their_cap)
        return floor if floor > their_floor + self._slack else None, cap

    def _move(self, node: Node, key: str, held: Limit | None, now: int, value: int | None) -> None:
        if value is None:
            self._journal.undo(key)
            return
        if held is None:
            limit = Limit(key, now, (value,), self._slack)
        elif value == held.ours[-1]:
            return
        else:
            applied = abs(now - held.ours[-1]) <= self._slack
            earlier = held.ours[-1:] if applied else tuple(dict.fromkeys(held.ours))
            limit = Limit(key, held.found, (*earlier, value), self._slack)
        self._journal.put(key, limit)
        try:
            node.write(value)
        except OSError:
            self._journal.put(key, held)
            raise
        if held and abs(node.read() - value) <= self._slack:
            # From now on, the earlier value can only come from an operator.
            self._journal.put(key, limit._replace(ours=(value,)))
