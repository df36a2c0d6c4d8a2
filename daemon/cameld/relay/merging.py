"""Merges the moves that one read has brought from one input device.

A browser that draws 30 frames a second gains nothing from 120 moves, and pays for each. A touch
move gives a position, so the last one says it all. A touchpad's gives a distance, so they are added
up. Either way the page goes exactly as far. A read that holds anything else from the device, such
as a lift, is left whole, so the browser works out a fling from every move that led to it.
"""

from struct import Struct

from cameld.relay.wire import HEADER, Edit

_SIGNED = Struct("=i")
_WHICH_AT = 4  # in a move's arguments: the finger, or the axis
_AXIS_VALUE_AT = 8


class Merger:
    """For a `wl_touch`, or a `wl_pointer`. Both end each group of events with a `frame`."""

    def __init__(self, is_pointer: bool) -> None:
        self._adds_up = is_pointer
        self._move, self._frame = (4, 5) if is_pointer else (2, 3)
        self._harmless = (6, 10) if is_pointer else ()  # axis_source, axis_relative_direction
        # Of the read in hand: each one's opcode, and where its arguments start.
        self.events: list[tuple[int, int]] = []
        self._in_group = False  # the last read ended in the middle of one

    def edits(self, data: bytes, allowed: bool) -> list[Edit]:
        """Call at the end of every read that has brought `events`."""
        events, self.events = self.events, []
        was_in_group, self._in_group = self._in_group, events[-1][0] != self._frame
        if was_in_group or self._in_group or not allowed:
            return []
        length = 1
        while (opcode := events[length - 1][0]) != self._frame:
            if opcode != self._move and opcode not in self._harmless:
                return []
            length += 1
        if len(events) % length:
            return []
        edits: list[Edit] = []
        for place in range(length):
            *earlier, (opcode, last_at) = events[place::length]
            is_move, total = opcode == self._move, 0
            which = data[last_at + _WHICH_AT : last_at + _WHICH_AT + 4] if is_move else b""
            size = HEADER.unpack_from(data, last_at - 8)[1] >> 16
            header = data[last_at - 8 : last_at]
            for _, at in earlier:
                if data[at - 8 : at] != header or not data.startswith(which, at + _WHICH_AT):
                    return []
                if is_move and self._adds_up:
                    total += _SIGNED.unpack_from(data, at + _AXIS_VALUE_AT)[0]
                edits.append((at - 8, at - 8 + size, b""))
            if total:
                at = last_at + _AXIS_VALUE_AT
                edits.append((at, at + 4, _SIGNED.pack(total + _SIGNED.unpack_from(data, at)[0])))
        return edits
