"""The merging rule applied to a touchscreen's kernel events: bytes in, bytes out, no I/O.

A report that the rule passes goes out byte for byte, behind whatever was held back and is not
superseded by it. The kernel sends only changes, so nothing that is held may be forgotten.
"""

import struct
from collections.abc import Iterable
from typing import NamedTuple

from cameld import input_codes as codes
from cameld.merge import Merger, Touches

EVENT = struct.Struct("llHHi")  # struct input_event
SLOT_AXES = range(codes.ABS_MT_TOUCH_MAJOR, codes.ABS_MT_TOOL_Y + 1)
NO_SLOT = -1
_X, _Y, _ID = codes.ABS_MT_POSITION_X, codes.ABS_MT_POSITION_Y, codes.ABS_MT_TRACKING_ID
_SLOTS = 1 << 16  # a finger's key holds its tracking id and its slot

Values = dict[tuple[int, int, int], int]  # by slot, type and code


class Axis(NamedTuple):
    low: int
    high: int
    px_per_unit: float

    def units(self, px: float) -> int:
        return round(px / self.px_per_unit)

    def clip(self, px: float) -> float:
        return max(self.low * self.px_per_unit, min(self.high * self.px_per_unit, px))


class Stream:
    def __init__(self, x: Axis, y: Axis) -> None:
        self.merger = Merger()
        self.overrun = False  # the kernel dropped events: `restart` from the device's state
        self._x, self._y = x, y
        self._state: Values = {}
        self._ids: dict[int, int] = {}  # of the slots with a finger
        self._touches: Touches = {}  # as of the last whole report
        self._held: Values = {}
        self._report: Values = {}
        self._unfinished = b""
        self._slot = self._first_slot = 0

    @property
    def touched(self) -> bool:
        return bool(self._touches or self._unfinished)

    def restart(self, t_s: float, state: Values, slot: int) -> bytes:
        """Bring the reader to the device's whole state, lifting the fingers that have gone."""
        self._ids = {
            s: value
            for (s, _, code), value in state.items()
            if s != NO_SLOT and code == _ID and value >= 0
        }
        self._state, self._held, self._report, self._unfinished = dict(state), {}, {}, b""
        self._slot = self._first_slot = slot
        self.overrun = False
        touches = self._fingers()
        gone = {
            (key % _SLOTS, codes.EV_ABS, _ID): -1 for key in self._touches.keys() - touches.keys()
        }
        self._touches = touches
        self.merger.feed(t_s, touches)
        self.merger.flush(t_s)
        return self._whole(t_s, gone) + self._whole(t_s, state)

    def feed(self, data: bytes) -> bytes:
        out = []
        start = 0
        for index, (seconds, micros, kind, code, value) in enumerate(EVENT.iter_unpack(data), 1):
            if kind == codes.EV_ABS and code == codes.ABS_MT_SLOT:
                self._slot = value
            elif kind == codes.EV_ABS and code in SLOT_AXES:
                key = (self._slot, kind, code)
                self._report[key] = self._state[key] = value
                if code == _ID and value >= 0:
                    self._ids[self._slot] = value
                elif code == _ID:
                    self._ids.pop(self._slot, None)
            elif kind != codes.EV_SYN:
                self._report[NO_SLOT, kind, code] = value
            elif code == codes.SYN_DROPPED:
                self.overrun = True
                break
            elif code == codes.SYN_REPORT:
                end = index * EVENT.size
                out.append(self._end(seconds + micros / 1e6, self._unfinished + data[start:end]))
                self._report, self._unfinished, self._first_slot = {}, b"", self._slot
                start = end
        self._unfinished += data[start:]
        return b"".join(out)

    def flush(self, t_s: float) -> bytes:
        """Send the held move. Call it at `merger.deadline_s`."""
        self.merger.flush(t_s)
        held, self._held = self._held, {}
        return self._whole(t_s, held)

    def _end(self, t_s: float, report: bytes) -> bytes:
        before, self._touches = self._touches, self._fingers()
        states = self.merger.feed(t_s, self._touches)
        if not states and any(_cannot_wait(kind, code) for _, kind, code in self._report):
            states = self.merger.flush(t_s)
        if not states:
            self._held |= self._report
            return b""

        out = b""
        if len(states) > 1:  # a move that must be seen before a finger lands or lifts
            move = states[0]
            if move != before:
                move = {key: (self._x.clip(x), self._y.clip(y)) for key, (x, y) in move.items()}
            out = self._whole(t_s, self._held | self._positions(move))
            self._held = self._positions(before) if move != before else {}
        if self._held:
            rest = {key: value for key, value in self._held.items() if key not in self._report}
            out += pack(t_s, self._events(rest))
            self._held = {}
        return out + report

    def _fingers(self) -> Touches:
        value = self._state.get
        return {
            tracking_id * _SLOTS + slot: (
                value((slot, codes.EV_ABS, _X), 0) * self._x.px_per_unit,
                value((slot, codes.EV_ABS, _Y), 0) * self._y.px_per_unit,
            )
            for slot, tracking_id in self._ids.items()
        }

    def _positions(self, touches: Touches) -> Values:
        values = {}
        for key, (x, y) in touches.items():
            values[key % _SLOTS, codes.EV_ABS, _X] = self._x.units(x)
            values[key % _SLOTS, codes.EV_ABS, _Y] = self._y.units(y)
        return values

    def _events(self, values: Values) -> list[tuple[int, int, int]]:
        """They end on the slot that the device's next report takes for granted."""
        events = []
        for (slot, kind, code), value in values.items():
            if slot != NO_SLOT:
                events.append((codes.EV_ABS, codes.ABS_MT_SLOT, slot))  # the kernel drops repeats
            events.append((kind, code, value))
        return [*events, (codes.EV_ABS, codes.ABS_MT_SLOT, self._first_slot)]

    def _whole(self, t_s: float, values: Values) -> bytes:
        return pack(t_s, [*self._events(values), (codes.EV_SYN, codes.SYN_REPORT, 0)])


def _cannot_wait(kind: int, code: int) -> bool:
    return kind == codes.EV_KEY or (kind == codes.EV_ABS and code == codes.ABS_MT_TOOL_TYPE)


def pack(t_s: float, events: Iterable[tuple[int, int, int]]) -> bytes:
    seconds, micros = divmod(round(t_s * 1e6), 1_000_000)
    return b"".join([EVENT.pack(seconds, micros, *event) for event in events])
