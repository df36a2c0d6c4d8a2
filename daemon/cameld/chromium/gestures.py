"""Plays steady scrolls, flings and pinches into a tab, and measures each."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import islice, pairwise

import numpy as np

from cameld.chromium.cpu import CpuMeter, probe_ms, settle
from cameld.chromium.frames import record_frames
from cameld.chromium.runs import Array, Run, work_by_frame
from cameld.chromium.scroller import Scroller
from cameld.chromium.tab import Tab
from cameld.chromium.touch import FRAME_S, REFRESH_HZ, Finger, Pinch, ticks
from cameld.protocol.messages import Kind

SLOP_PX = 20  # Chromium takes a finger to be still until it has gone 15 px
_SWIPE_TICKS = 6
# The gap between two fingers: where they land, and the range that zooms 1.25 to 3.75 times.
LANDING_GAP_PX, MIN_GAP_PX, MAX_GAP_PX = 160, 200, 600

During = AbstractContextManager[object]


@dataclass(frozen=True)
class Stroke:
    """A gesture to measure. It is played for `lead_s` more, first, to get up to speed."""

    kind: Kind
    speed_px_s: float
    event_hz: float = REFRESH_HZ  # a whole fraction of the refresh rate; a fling animates itself
    duration_s: float = 0.6
    lead_s: float = 0.05

    def events(self, seconds: float) -> int:
        return max(1, round(seconds * self.event_hz))


@dataclass(frozen=True)
class _Recording:
    frame_s: Array
    sample_s: Array
    total_ms: Array
    probe_ms: float
    moved_px: float = 0.0


def bounce(start: float, step: float, low: float, high: float) -> Iterator[float]:
    """Positions after each equal step, turning round before a bound would be crossed."""
    step = float(np.clip(step, (low - high) / 2, (high - low) / 2))
    position = start
    while True:
        if (position + step > high) if step > 0 else (position + step < low):
            step = -step
        position += step
        yield position


class Player:
    """Each gesture goes on from where the last one stopped, as a reader's would.

    So tiles are as likely to be rastered already as they are in use.
    """

    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._finger = Finger(tab)
        self._direction = 1
        self.scroller = Scroller(tab)

    def play(self, stroke: Stroke, during: During | None = None) -> Run | None:
        """None if the page did not move as told. `during` is held only while events are sent."""
        settle(self._tab.browser)
        gesture = {"scroll": self._scroll, "fling": self._fling, "pinch": self._pinch}[stroke.kind]
        seen = gesture(stroke, during or nullcontext())
        if not seen or seen.moved_px <= 0 or not len(seen.frame_s):
            return None
        duration_s = float(seen.sample_s[-1] - seen.sample_s[0])
        return Run(
            kind=stroke.kind,
            speed_px_s=stroke.speed_px_s if stroke.kind == "fling" else seen.moved_px / duration_s,
            event_hz=stroke.event_hz,
            duration_s=duration_s,
            moved_px=seen.moved_px,
            frame_s=seen.frame_s - seen.sample_s[0],
            work_ms=work_by_frame(seen.frame_s, seen.sample_s, seen.total_ms),
            probe_ms=seen.probe_ms,
        )

    def _scroll(self, stroke: Stroke, during: During) -> _Recording | None:
        start_px = self._face_room(stroke.speed_px_s * (stroke.lead_s + stroke.duration_s))
        x, y = self.scroller.point
        # The page trails the finger by the slop, so the finger turns that much short of the ends.
        path = _path(
            stroke,
            start_px + self._direction * SLOP_PX,
            self._direction,
            (SLOP_PX, self.scroller.room_px - SLOP_PX),
        )
        seen = self._follow(
            stroke,
            path,
            lambda at_s: self._finger.down((x, y), at_s),
            lambda to_px, at_s: self._finger.move((x, y + start_px - to_px), at_s),
            during,
        )
        self._finger.cancel()

        def followed() -> bool:
            reached_px = self.scroller.position_px()
            missed_px = abs(reached_px - path[-1])
            return reached_px != start_px and missed_px <= SLOP_PX + seen.moved_px / 10

        return seen if _comes_true(followed) else None

    def _pinch(self, stroke: Stroke, during: During) -> _Recording | None:
        start_px = self.scroller.position_px()
        pinch = Pinch(self._tab)
        path = _path(stroke, MIN_GAP_PX, 1, (MIN_GAP_PX, MAX_GAP_PX))
        seen = self._follow(
            stroke,
            path,
            lambda _: pinch.begin(),
            lambda gap_px, _: pinch.zoom(gap_px / LANDING_GAP_PX),
            during,
        )
        pinch.end()
        zoomed = _comes_true(
            lambda: abs(self.scroller.zoom() * LANDING_GAP_PX / path[-1] - 1) < 0.15
        )
        settle(self._tab.browser)
        self.scroller.reset_zoom()
        self.scroller.jump(start_px)
        return seen if zoomed else None

    def _fling(self, stroke: Stroke, during: During) -> _Recording | None:
        start_px = self._face_room(stroke.speed_px_s * stroke.duration_s)
        x, y = self.scroller.point
        step_px = self._direction * stroke.speed_px_s * FRAME_S

        def swipe(tick: int, at_s: float) -> None:
            if tick == 0:
                self._finger.down((x, y), at_s)
            elif tick <= _SWIPE_TICKS:
                self._finger.move((x, y - step_px * tick), at_s)
            if tick == _SWIPE_TICKS:
                self._finger.up(at_s)

        seen = self._record(swipe, _SWIPE_TICKS + 1, round(stroke.duration_s * REFRESH_HZ), during)
        self._finger.down((x, y), time.monotonic())  # a touch stops it
        self._finger.cancel()
        if len(seen.frame_s) < _SWIPE_TICKS:
            return None
        # It may have come to rest, or to the page's end, before the time was up.
        kept = np.searchsorted(seen.sample_s, seen.frame_s[-1], side="right") + 1
        coasted_px = abs(self.scroller.position_px() - start_px) - abs(step_px) * _SWIPE_TICKS
        return replace(
            seen, sample_s=seen.sample_s[:kept], total_ms=seen.total_ms[:kept], moved_px=coasted_px
        )

    def _face_room(self, travel_px: float) -> float:
        """Turn round if the page ends too soon ahead, and return where it is now."""
        position_px = self.scroller.position_px()
        ahead_px = self.scroller.room_px - position_px if self._direction > 0 else position_px
        if ahead_px < min(travel_px + 2 * SLOP_PX, self.scroller.room_px / 2):
            self._direction = -self._direction
        return position_px

    def _follow(
        self,
        stroke: Stroke,
        path: list[float],
        land: Callable[[float], None],
        move: Callable[[float, float], None],
        during: During,
    ) -> _Recording:
        every = round(REFRESH_HZ / stroke.event_hz)
        lead = 1 + stroke.events(stroke.lead_s)

        def act(tick: int, at_s: float) -> None:
            event, between = divmod(tick - 1, every)
            if tick == 0:
                land(at_s)
            elif not between:
                move(path[event], at_s)

        seen = self._record(act, 1 + lead * every, (len(path) - lead) * every, during)
        return replace(seen, moved_px=sum(abs(b - a) for a, b in pairwise(path[lead - 1 :])))

    def _record(
        self, act: Callable[[int, float], None], lead: int, measured: int, during: During
    ) -> _Recording:
        """Call `act` before each refresh, and measure all but the first `lead` of them."""
        samples: list[list[float]] = []
        probes_ms: list[float] = []
        with record_frames(self._tab) as frames_s, CpuMeter(self._tab.browser) as meter, during:
            for tick, at_s in enumerate(islice(ticks(), lead + measured + 1)):
                if tick >= lead:
                    samples.append([time.monotonic(), *meter.read_ms()])
                if tick < lead + measured:
                    act(tick, at_s)
                probes_ms.append(probe_ms())
        table = np.array(samples)
        inside = [at_s for at_s in frames_s if table[0, 0] <= at_s < table[-1, 0]]
        return _Recording(np.array(inside), table[:, 0], table[:, 1:], float(np.median(probes_ms)))


def _path(stroke: Stroke, first: float, direction: int, bounds: tuple[float, float]) -> list[float]:
    """One position for each event: `first`, which clears the slop, then equal steps."""
    walk = bounce(first, direction * stroke.speed_px_s / stroke.event_hz, *bounds)
    return [first, *islice(walk, stroke.events(stroke.lead_s) + stroke.events(stroke.duration_s))]


def _comes_true(condition: Callable[[], bool]) -> bool:
    """The page's scripts learn of a move only after the compositor has made it."""
    return any(condition() for _ in islice(ticks(), REFRESH_HZ))
