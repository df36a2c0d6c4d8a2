"""What a trace is made of, from kernel events up to gestures."""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from camel_lab.traces.merge import Touches
from cameld.protocol.messages import Kind
from cameld.velocity import Samples as Samples

Event = tuple[float, int, int, int]  # seconds, type, code, value

Source = Literal["touchscreen", "touchpad", "wheel"]

NO_GESTURES = "No gestures. Taps, long presses and moves of the pointer do not count."
_CLOCK_RESET_S = 0.25


class Unreadable(Exception):
    def __init__(self, line_number: int, cause: str) -> None:
        super().__init__(f"line {line_number}: {cause}")


class NoEvents(Unreadable):
    """The text is no recording at all, as opposed to a damaged one."""


class Axis(NamedTuple):
    low: int
    high: int
    units_per_mm: int  # 0 if unknown


class Events:
    """Packed, because as tuples they would take several times the memory of their text."""

    _LAYOUT = struct.Struct("dqqq")

    def __init__(self) -> None:
        self._packed = bytearray()

    def append(self, event: Event) -> None:
        self._packed += self._LAYOUT.pack(*event)

    def __iter__(self) -> Iterator[Event]:
        return self._LAYOUT.iter_unpack(self._packed)

    def __bool__(self) -> bool:
        return bool(self._packed)


class ForwardClock:
    """Time that never runs backwards, though a recording's may."""

    def __init__(self) -> None:
        self._now_s, self._shift_s = -math.inf, 0.0

    def at(self, t_s: float) -> float:
        """A small step back is jitter. A large one is a new clock, as in joined recordings."""
        if t_s + self._shift_s < self._now_s - _CLOCK_RESET_S:
            self._shift_s = self._now_s - t_s
        self._now_s = max(self._now_s, t_s + self._shift_s)
        return self._now_s


@dataclass(slots=True)
class Device:
    """One input device: its events, and whatever the recording says about it."""

    name: str = ""
    android: bool = False
    axes: dict[int, Axis] = field(default_factory=dict)
    properties: set[int] = field(default_factory=set)
    events: Events = field(default_factory=Events)


class Frame(NamedTuple):
    t_s: float
    touches: Touches


@dataclass(frozen=True, slots=True)
class TraceGesture:
    kind: Kind
    start_s: float
    duration_s: float
    speed: float  # CSS px/s: the mean, or for a fling the speed at launch
    samples: Samples
    direction: int  # +1 down the page or zooming in, otherwise -1
    source: Source = "touchscreen"

    @property
    def distance_px(self) -> float:
        return distance_px(self.samples, self.duration_s)


def distance_px(samples: Samples, duration_s: float) -> float:
    ends = [t_s for t_s, _ in samples[1:]] + [duration_s]
    return sum(speed * (end_s - t_s) for (t_s, speed), end_s in zip(samples, ends, strict=True))
