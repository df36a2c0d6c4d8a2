"""Lets a finger's moves gather in the socket until just before each paced frame.

Waking for every move costs the relay and the browser more than the moves themselves. So the
compositor's socket is then read once a frame, and the moves are merged. They would not have been
drawn any sooner. It is never done while the client waits for something else, such as a round trip
or another window's frame.

A browser launches a fling at the speed of the last few moves, and that must not change:

- Chromium times all moves by their arrival, and flings at almost any speed. It is never batched.
- Firefox times touches by their arrival too, but does not fling below 500 of the display's own
  pixels a second. Only slower drags are batched.
- Firefox times a touchpad's moves by their stamps, so they can always wait. Merged moves reach
  further back in time, so they are merged only while the speed is steady, or too low to fling.
"""

from cameld.relay.pacer import Pacer

_LEAD_S = 0.004  # for the browser to take the moves in before it is told to draw
_OTHER_WORK_S = 0.1
_STEADY = 0.05  # the change of speed from one read to the next


class Batching:
    def __init__(self, pacer: Pacer) -> None:
        self._pacer = pacer
        self._read_s = self._resume_s = 0.0
        self._speed_px_s = 0.0

    @property
    def read_s(self) -> float:
        """The socket should be left alone until then. 0 if moves are not being batched."""
        if not (self._read_s and self._pacer.target_fps):
            return 0.0
        kind, _, driver, _ = self._pacer.motion
        waits = driver == "touchpad" or (driver == "touch" and self._too_slow_to_fling())
        return self._read_s if waits and kind == "scroll" else 0.0

    def expect_release(self, release_s: float, now_s: float) -> None:
        if now_s >= self._resume_s:
            self._read_s = release_s - _LEAD_S

    def interrupt(self, now_s: float) -> None:
        """The client is waiting for something other than the gesture's next frame."""
        self._read_s, self._resume_s = 0.0, now_s + _OTHER_WORK_S

    def may_merge(self) -> bool:
        """Call once for each batch."""
        _, speed, driver, _ = self._pacer.motion
        before, self._speed_px_s = self._speed_px_s, speed
        steady = abs(speed - before) < _STEADY * before
        return driver == "touch" or self._too_slow_to_fling() or steady

    def _too_slow_to_fling(self) -> bool:
        window = self._pacer.window
        return bool(window and self._pacer.motion.speed_px_s < window.slowest_fling_px_s)
