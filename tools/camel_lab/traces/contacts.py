"""From kernel events to the fingers on the surface, in the device's own units."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from camel_lab.traces import input_codes as codes
from camel_lab.traces.model import Event, Events, ForwardClock
from cameld.velocity import Point

MAX_FINGERS = 20
_X, _Y, _ID = codes.ABS_MT_POSITION_X, codes.ABS_MT_POSITION_Y, codes.ABS_MT_TRACKING_ID
_FINGER_COUNTS = {
    codes.BTN_TOOL_FINGER: 1,
    codes.BTN_TOOL_DOUBLETAP: 2,
    codes.BTN_TOOL_TRIPLETAP: 3,
    codes.BTN_TOOL_QUADTAP: 4,
    codes.BTN_TOOL_QUINTTAP: 5,
}


class Report(NamedTuple):
    t_s: float
    contacts: dict[int, Point]  # a finger keeps its number, and no other ever gets it
    fingers: int  # as a touchpad counts them, which may be more than it can locate; else 0
    clicked: bool


class _Slots:
    """Protocol B: each slot holds a contact, and only changes are sent."""

    def __init__(self, events: Iterable[Event]) -> None:
        self._numbers = itertools.count()
        self._slot = 0
        self._down: dict[int, int] = {}
        self._empty: set[int] = set()  # any other slot may hold a finger that we did not see land
        # A coordinate that is as it was before the recording began is not sent, so each starts
        # at the first value that is.
        self._values: dict[tuple[int, int], int] = {}
        slot = 0
        for _, kind, code, value in events:
            if kind == codes.EV_ABS:
                if code == codes.ABS_MT_SLOT:
                    slot = value
                elif code in (_X, _Y):
                    self._values.setdefault((slot, code), value)

    def axis(self, code: int, value: int) -> None:
        slot = self._slot
        if code == codes.ABS_MT_SLOT:
            self._slot = value
        elif code == _ID and value < 0:
            self._down.pop(slot, None)
            self._empty.add(slot)
        elif code == _ID:
            if self._values.get((slot, _ID)) != value or slot not in self._down:
                self._land(slot)
        elif code in (_X, _Y) and slot not in self._down and slot not in self._empty:
            self._land(slot)
        self._values[slot, code] = value

    def _land(self, slot: int) -> None:
        if slot in self._down or len(self._down) < MAX_FINGERS:
            self._down[slot] = next(self._numbers)

    def end_contact(self) -> None:
        pass

    def forget(self) -> None:
        self._down.clear()
        self._empty.clear()

    def contacts(self) -> dict[int, Point]:
        value = self._values.get
        return {
            number: (value((slot, _X), 0), value((slot, _Y), 0))
            for slot, number in self._down.items()
            if value((slot, codes.ABS_MT_TOOL_TYPE)) != codes.MT_TOOL_PALM
        }


class _Lists:
    """Protocol A: each report lists every contact, in any order."""

    def __init__(self, events: Iterable[Event]) -> None:
        self._numbers = itertools.count()
        self._values: dict[int, int] = {}
        self._listed: list[Point] = []
        self._previous: dict[int, Point] = {}
        # Some drivers lift a finger by listing it with no size. Others never give a size.
        used = {code for _, kind, code, value in events if kind == codes.EV_ABS and value}
        self._sizes = used & {codes.ABS_MT_PRESSURE, codes.ABS_MT_TOUCH_MAJOR}

    def axis(self, code: int, value: int) -> None:
        self._values[code] = value

    def end_contact(self) -> None:
        values, self._values = self._values, {}
        touching = values.get(_ID, 0) >= 0 and all(values.get(code, 1) for code in self._sizes)
        if touching and _X in values and _Y in values and len(self._listed) < MAX_FINGERS:
            self._listed.append((values[_X], values[_Y]))

    def forget(self) -> None:
        self._values, self._listed, self._previous = {}, [], {}

    def contacts(self) -> dict[int, Point]:
        """Nearest pairs are the same finger. Tracking ids are optional, and often mere indices."""
        unmatched = dict(enumerate(self._listed))
        pairs = sorted(
            (math.dist(before, point), number, index)
            for number, before in self._previous.items()
            for index, point in unmatched.items()
        )
        found: dict[int, Point] = {}
        for _, number, index in pairs:
            if number not in found and index in unmatched:
                found[number] = unmatched.pop(index)
        found.update((next(self._numbers), point) for point in unmatched.values())
        self._values, self._listed, self._previous = {}, [], found
        return found


class _Single:
    """One position, which counts while BTN_TOUCH is down."""

    def __init__(self, events: Iterable[Event]) -> None:
        self._number = 0
        self._values: dict[int, int] = {}
        for _, kind, code, value in events:
            if kind == codes.EV_ABS:
                self._values.setdefault(code, value)

    def axis(self, code: int, value: int) -> None:
        self._values[code] = value

    def end_contact(self) -> None:
        pass

    def forget(self) -> None:
        self._number += 1

    def contacts(self) -> dict[int, Point]:
        return {self._number: (self._values.get(codes.ABS_X, 0), self._values.get(codes.ABS_Y, 0))}


def read_reports(events: Events) -> Iterator[Report]:
    """Nothing, if the events are not from a touch device. Time never runs backwards."""
    seen = {event[1:3] for event in events}
    multitouch = (codes.EV_ABS, _X) in seen or (codes.EV_ABS, _Y) in seen
    button = codes.BTN_TOUCH if (codes.EV_KEY, codes.BTN_TOUCH) in seen else codes.BTN_LEFT
    protocol: _Slots | _Lists | _Single
    if multitouch:
        listed = (codes.EV_SYN, codes.SYN_MT_REPORT) in seen
        protocol, button = _Lists(events) if listed else _Slots(events), codes.BTN_TOUCH
    elif (codes.EV_KEY, button) in seen and seen & {
        (codes.EV_ABS, codes.ABS_X),
        (codes.EV_ABS, codes.ABS_Y),
    }:
        protocol = _Single(events)
    else:
        return

    touching, fingers, clicked, dropping = multitouch, 0, False, False
    clock = ForwardClock()
    for t_s, kind, code, value in events:
        if kind == codes.EV_ABS:
            if not dropping:
                protocol.axis(code, value)
        elif kind == codes.EV_KEY:
            if code == button:
                touching = value != 0
                if not touching and not multitouch:
                    protocol.forget()
            elif code == codes.BTN_LEFT:
                clicked = value != 0
            elif count := _FINGER_COUNTS.get(code):
                fingers = count if value else 0 if count == fingers else fingers
        elif kind != codes.EV_SYN:
            continue
        elif code == codes.SYN_MT_REPORT:
            protocol.end_contact()
        elif code == codes.SYN_DROPPED:
            dropping = True
        elif code == codes.SYN_REPORT and dropping:
            # Fingers may have come and gone unseen, so those that move next are new ones.
            protocol.forget()
            touching, dropping = touching or multitouch, False
        elif code == codes.SYN_REPORT:
            contacts = protocol.contacts()
            yield Report(clock.at(t_s), contacts if touching else {}, fingers, clicked)
