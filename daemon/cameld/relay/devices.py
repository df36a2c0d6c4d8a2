"""Recognises gestures in the events of a touchscreen, a pointer and a touchpad's pinches.

Positions are local to a surface, in logical pixels. A browser makes one CSS pixel of each, whatever
the output's scale. Speeds come from the events' own times, so a delay on the way changes nothing.
"""

import math
from collections import deque
from struct import Struct
from typing import ClassVar, Literal, NamedTuple

from cameld import velocity
from cameld.protocol.fields import Kind
from cameld.relay.engines import Engine
from cameld.relay.wire import FIXED, WORD

_WINDOW_S = 0.06
_NOTCH_S = 0.15  # about as long as a browser takes to animate one
_PINCH_SPAN_PX = 200.0  # a touchpad gives only a scale; this is a usual gap between two fingers

_TOUCH_DOWN = Struct("=IIIiii")
_TOUCH_UP = Struct("=IIi")
_TOUCH_MOTION = Struct("=Iiii")
_ENTER = Struct("=II")
_AXIS = Struct("=IIi")
_STEPS = Struct("=Ii")
_PINCH_BEGIN = Struct("=III")
_PINCH_UPDATE = Struct("=Iiii")
_FINGER, _CONTINUOUS = 1, 2  # of wl_pointer.axis_source; the others are wheels

# A finger asks for a frame with each move. The browser animates the last two by itself.
Driver = Literal["touch", "touchpad", "wheel", "momentum"]


class Motion(NamedTuple):
    """The page has been moved once more."""

    kind: Kind
    speed_px_s: float
    driver: Driver
    turned: bool = False  # it went the other way before


STOP = Motion("scroll", 0.0, "touch")  # whatever was moving has been stopped


class Speedometer:
    """The mean speed of the last few moves."""

    def __init__(self, driver: Driver = "touchpad") -> None:
        self._driver = driver
        self._samples: deque[tuple[float, float]] = deque(maxlen=64)  # time, distance so far
        self._distance_px = self._dx = self._dy = 0.0
        self._shown_px = 0.0

    def move(self, kind: Kind, time_ms: int, dx: float, dy: float) -> Motion | None:
        """None until the page has gone another whole pixel, since less needs no frame."""
        t_s, samples = time_ms / 1000, self._samples
        self._distance_px += math.hypot(dx, dy)
        samples.append((t_s, self._distance_px))
        # One older sample is kept to span the window, but not one from before a rest.
        while len(samples) > 2 and not (
            0 <= t_s - samples[1][0] < _WINDOW_S and samples[1][0] - samples[0][0] < _WINDOW_S
        ):
            samples.popleft()
        if self._distance_px - self._shown_px < 1 or t_s <= samples[0][0]:
            return None
        turned = dx * self._dx + dy * self._dy < 0
        self._shown_px, self._dx, self._dy = self._distance_px, dx, dy
        return Motion(kind, self._speed_px_s(), self._driver, turned)

    def launch_px_s(self, time_ms: int) -> float:
        """The speed of a lift at this time."""
        moving = self._samples and time_ms / 1000 - self._samples[-1][0] < velocity.LIFT_STOPPED_S
        return self._speed_px_s() if moving else 0.0

    def _speed_px_s(self) -> float:
        (first_s, first_px), (last_s, last_px) = self._samples[0], self._samples[-1]
        return (last_px - first_px) / (last_s - first_s) if last_s > first_s else 0.0


class Touchscreen:
    """A `wl_touch`. One finger scrolls, two scroll or pinch, and a lift in motion flings."""

    MOVE_SIZES: ClassVar = {2: 24, 3: 8}  # in bytes, by opcode: motion and frame

    def __init__(self, _engine: Engine) -> None:
        self.surface = 0
        self._fingers: dict[int, velocity.Point] = {}
        self._time_ms = 0
        self._regroup()

    def event(self, opcode: int, data: bytes, at: int) -> Motion | None:
        if opcode == 2:  # motion
            self._time_ms, finger, x, y = _TOUCH_MOTION.unpack_from(data, at)
            if finger in self._fingers:
                self._fingers[finger] = x / FIXED, y / FIXED
        elif opcode == 3:  # frame
            return self._moved() if self._fingers else None
        elif opcode == 0:  # down
            _, self._time_ms, self.surface, finger, x, y = _TOUCH_DOWN.unpack_from(data, at)
            self._fingers[finger] = x / FIXED, y / FIXED
            self._regroup()
            return STOP
        elif opcode == 1:  # up
            _, time_ms, finger = _TOUCH_UP.unpack_from(data, at)
            self._fingers.pop(finger, None)
            flings = self._kind == "scroll" and not self._fingers
            launch_px_s = math.hypot(*self._tracker.launch(time_ms / 1000)) if flings else 0.0
            self._regroup()
            return _lift(launch_px_s)
        elif opcode == 4:  # cancel
            self._fingers.clear()
            return STOP
        return None

    def _regroup(self) -> None:
        """A finger has come or gone, so the gesture starts afresh."""
        self._kind: Kind | None = None
        self._pan, self._spread = Speedometer("touch"), Speedometer("touch")
        self._tracker = velocity.Tracker()
        self._start = self._last = self._shape() if self._fingers else (0.0, 0.0, 0.0)

    def _shape(self) -> tuple[float, float, float]:
        """The fingers' centre, and their span."""
        points = self._fingers.values()
        if len(points) == 1:
            return (*next(iter(points)), 0.0)
        centre = sum(x for x, _ in points) / len(points), sum(y for _, y in points) / len(points)
        return (*centre, 2 * sum(math.dist(point, centre) for point in points) / len(points))

    def _moved(self) -> Motion | None:
        x, y, span = shape = self._shape()
        last, self._last = self._last, shape
        self._tracker.add(self._time_ms / 1000, (x, y))
        if self._kind != "pinch":
            panned, spread = math.dist((x, y), self._start[:2]), abs(span - self._start[2])
            if spread > max(velocity.SLOP_PX, panned):
                self._kind = "pinch"
            elif panned > velocity.SLOP_PX:
                self._kind = "scroll"
        pinch = self._spread.move("pinch", self._time_ms, span - last[2], 0) if span else None
        if self._kind == "pinch":
            return pinch
        scroll = self._pan.move("scroll", self._time_ms, x - last[0], y - last[1])
        return scroll if self._kind else None


class Pointer:
    """A `wl_pointer`: a touchpad's scrolls with their kinetic tail, and a wheel's."""

    # axis, frame, axis_source and axis_relative_direction
    MOVE_SIZES: ClassVar = {4: 20, 5: 8, 6: 12, 10: 16}

    def __init__(self, engine: Engine) -> None:
        self.surface = 0
        self._engine = engine
        self._speedometer = Speedometer()
        self._notches: deque[tuple[int, float]] = deque(maxlen=64)  # time, distance
        self._time_ms = 0
        self._clear()

    def _clear(self) -> None:
        self._axes, self._steps = [0.0, 0.0], 0.0
        self._scrolled = self._smooth = self._lifted = False

    def event(self, opcode: int, data: bytes, at: int) -> Motion | None:
        if opcode == 5:  # frame
            if self._scrolled:
                motion = self._frame()
                self._clear()
                return motion
        elif opcode == 4:  # axis
            self._time_ms, axis, value = _AXIS.unpack_from(data, at)
            self._axes[axis & 1] += value / FIXED
            self._scrolled = True
        elif opcode == 6:  # axis_source
            self._smooth = WORD.unpack_from(data, at)[0] in (_FINGER, _CONTINUOUS)
        elif opcode == 7:  # axis_stop
            (self._time_ms,) = WORD.unpack_from(data, at)
            self._scrolled = self._lifted = True
        elif opcode in (8, 9):  # axis_discrete, axis_value120
            self._steps += _STEPS.unpack_from(data, at)[1] / (1 if opcode == 8 else 120)
        elif opcode == 0:  # enter
            _, self.surface = _ENTER.unpack_from(data, at)
        elif opcode == 3:  # button
            return STOP
        return None

    def _frame(self) -> Motion | None:
        dy, dx = self._axes
        if self._lifted and not (dx or dy):  # one axis may stop while the other goes on
            speedometer, self._speedometer = self._speedometer, Speedometer()
            return _lift(speedometer.launch_px_s(self._time_ms))
        if self._smooth:
            gain = self._engine.touchpad_gain
            return self._speedometer.move("scroll", self._time_ms, dx * gain, dy * gain)
        # Compositors that count no steps send ten units for one.
        return self._wheel((self._steps or (dx + dy) / 10) * self._engine.notch_px)

    def _wheel(self, distance_px: float) -> Motion:
        notches, now_ms = self._notches, self._time_ms
        turned = bool(notches) and notches[-1][1] * distance_px < 0
        notches.append((now_ms, distance_px))
        while not 0 <= now_ms - notches[0][0] <= 2000 * _NOTCH_S:
            notches.popleft()
        seconds = (now_ms - notches[0][0]) / 1000
        spun_px = sum(abs(px) for _, px in notches) - abs(notches[0][1])
        speed_px_s = max(abs(distance_px) / _NOTCH_S, spun_px / seconds if seconds else 0)
        return Motion("scroll", speed_px_s, "wheel", turned)


class TouchpadPinch:
    """A `zwp_pointer_gesture_pinch_v1`."""

    MOVE_SIZES: ClassVar = {1: 28}  # update

    def __init__(self, _engine: Engine) -> None:
        self.surface = 0
        self._speedometer = Speedometer()
        self._scale = 1.0

    def event(self, opcode: int, data: bytes, at: int) -> Motion | None:
        if opcode == 1:  # update
            time_ms, _, _, scale = _PINCH_UPDATE.unpack_from(data, at)
            before, self._scale = self._scale, scale / FIXED
            spread_px = (self._scale - before) * _PINCH_SPAN_PX
            return self._speedometer.move("pinch", time_ms, spread_px, 0)
        if opcode == 0:  # begin
            _, _, self.surface = _PINCH_BEGIN.unpack_from(data, at)
            self._speedometer, self._scale = Speedometer(), 1.0
        return STOP


InputDevice = Touchscreen | Pointer | TouchpadPinch


def _lift(launch_px_s: float) -> Motion:
    if launch_px_s <= velocity.MIN_FLING_PX_S:
        return STOP
    return Motion("fling", min(launch_px_s, velocity.MAX_FLING_PX_S), "momentum")
