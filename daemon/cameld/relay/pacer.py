"""The one gesture in progress, from its first motion to its end, and the rate to pace it to.

Invariants:
- Only the gesture's own window is paced, and only while the daemon's decision is fresh.
- A gesture ends when it is stopped, when its finger rests, or when its animation has run out. An
  animated page cannot keep it alive.
- A window that draws nothing although it is being moved has reached the end of its page, or cannot
  keep up. Either way the hardware is given back until frames flow again.
- Moves that were postponed are read before anything that depends on them, with their own times.
"""

import math
from bisect import bisect_right
from collections.abc import Callable
from typing import NamedTuple

from cameld.relay.conversation import Conversation
from cameld.relay.devices import STOP, Motion
from cameld.relay.engines import Engine
from cameld.relay.frames import STALL_S, FrameCounter
from cameld.velocity import Samples

_REST_S = 0.25  # a gesture is over this long after its last move or notch
_NOTCH_S = 0.1  # a browser animates a notch for at least this long
_FLOWING_S = 0.1  # frames this close together end a stall
_REVIEW_S = 0.03  # the speed is not looked at more often than this
_POSTPONE_S = 0.04  # and moves are read at once, if no frame has brought a look for this long
_SURE_TO_DRAW_PX = 2.0  # in one frame of a fling; our curve is only an estimate of the browser's


class Window(NamedTuple):
    connection: object
    surface: int  # at the root of its subsurfaces
    refresh_hz: float
    scale: float
    pid: int
    engine: Engine

    @property
    def slowest_fling_px_s(self) -> float:
        return self.engine.slowest_fling_px_s / self.scale


class _Gesture:
    def __init__(self, window: Window, motion: Motion, now_s: float) -> None:
        self.window = window
        self.motion = motion
        self.frames = FrameCounter(window.refresh_hz, window.engine.stretch_px / window.scale)
        self.alive_s = self.moved_s = self.ends_s = now_s
        self.reviewed_s = -math.inf
        self.fling: Samples = ()
        self.stalled = False

    def speed_px_s(self, now_s: float) -> float:
        if not self.fling:
            return self.motion.speed_px_s
        return self.fling[bisect_right(self.fling, (now_s - self.moved_s, math.inf)) - 1][1]


class Pacer:
    def __init__(self, conversation: Conversation) -> None:
        self.window: Window | None = None  # whose frames are wanted
        self.target_fps: float | None = None  # None unless it is below the refresh rate
        self.deadline_s = math.inf  # when `tick` is due
        self.motion = STOP  # the latest
        self.has_moved = False  # since `review` was called
        # Moves that have not been read yet: what reads them, their bytes, and when they came.
        self.postponed: list[tuple[Callable[[bytes, float], None], bytes, float]] = []
        self.postpones_until_s = -math.inf
        self._conversation = conversation
        self._gesture: _Gesture | None = None

    def move(self, window: Window, motion: Motion, now_s: float) -> None:
        """Call `review` after the last of the moves that came together."""
        if motion.driver == "momentum" and motion.speed_px_s < window.slowest_fling_px_s:
            motion = STOP
        if motion is STOP or window is not self.window:
            self.stop(now_s)
            if motion is STOP:
                return
        urgent = not self._gesture or motion.kind != self.motion.kind
        gesture = self._gesture = self._gesture or _Gesture(window, motion, now_s)
        self.window, gesture.motion, gesture.moved_s = window, motion, now_s
        self.motion, self.has_moved = motion, True
        if motion.driver == "momentum":
            duration_s, gesture.fling = window.engine.fling(motion.speed_px_s)
            gesture.ends_s = now_s + duration_s
        else:
            gesture.fling, gesture.ends_s = (), now_s + _REST_S
            finger_px_s = 0.0 if motion.driver == "wheel" else motion.speed_px_s
            gesture.frames.moved(now_s, motion.turned, finger_px_s)
        if urgent:
            self._review(gesture, now_s)

    def catch_up(self) -> None:
        """Read the moves that were postponed."""
        postponed, self.postponed = self.postponed, []
        for read, data, came_s in postponed:
            read(data, came_s)

    def review(self, now_s: float) -> None:
        """Look at the speed, unless that was done a moment ago."""
        self.has_moved = False
        if (gesture := self._gesture) and now_s >= gesture.reviewed_s + _REVIEW_S:
            self._review(gesture, now_s)

    def frame(self, now_s: float) -> None:
        """The gesture's window has committed a new buffer."""
        if self.postponed:
            self.catch_up()
        if not (gesture := self._gesture):
            return
        frames, motion = gesture.frames, gesture.motion
        asked_fps = self.target_fps or gesture.window.refresh_hz
        if motion.driver == "momentum":
            animating = gesture.speed_px_s(now_s) >= asked_fps * _SURE_TO_DRAW_PX
        else:
            # The notch came before the last frame, so that all of this gap was animated.
            animating = motion.driver == "wheel" and 0 < frames.drawn_s - gesture.moved_s < _NOTCH_S
        before_s = frames.drawn_s
        frames.frame(now_s, asked_fps, animating)
        if not gesture.stalled or 0 < frames.drawn_s - before_s < _FLOWING_S:
            gesture.stalled, gesture.alive_s = False, now_s
        if self.has_moved or motion.driver in ("wheel", "momentum"):
            self.review(now_s)

    def tick(self, now_s: float) -> None:
        """Call at `deadline_s`, and after the daemon has said something."""
        self.catch_up()
        self.has_moved = False
        if self._gesture:
            self._review(self._gesture, now_s)

    def stop(self, now_s: float) -> None:
        if self._gesture:
            self._conversation.end(self._gesture.frames, now_s)
        self.abandon()

    def abandon(self) -> None:
        """Stop, without a word to the daemon."""
        self._gesture = self.window = self.target_fps = None
        self.deadline_s, self.postpones_until_s = math.inf, -math.inf
        self.postponed.clear()

    def _review(self, gesture: _Gesture, now_s: float) -> None:
        gesture.reviewed_s, self.postpones_until_s = now_s, now_s + _POSTPONE_S
        gesture.stalled |= now_s >= gesture.alive_s + STALL_S
        if now_s >= gesture.ends_s or (gesture.stalled and gesture.fling):
            self.stop(now_s)
            return
        window, conversation = gesture.window, self._conversation
        # Moves and frames bring the next review. This deadline matters only when they cease.
        self.deadline_s = min(gesture.ends_s, now_s + _REST_S / 2)
        if gesture.stalled:
            conversation.end(gesture.frames, now_s)
            self.target_fps = None
            return
        conversation.introduce(window.pid, window.refresh_hz)
        speed_px_s = gesture.speed_px_s(now_s)
        fps = conversation.follow(
            window.pid, gesture.motion.kind, speed_px_s, gesture.frames, now_s
        )
        self.target_fps = fps if fps and fps < window.refresh_hz * 0.99 else None
