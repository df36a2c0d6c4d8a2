"""Corrects the event rate and the FPS model from the frames that were really presented."""

from dataclasses import dataclass

_TOLERANCE = 0.03  # on top of the one frame that a window's edges can cut off
_RECOVERY_S = 15.0  # the time constant of trust's return
_LEAST_EASING_PER_S = 1.04
_LEAST_TRUST = 0.05
_REPAY_S = 0.13
_MOST_DEBT_FRAMES = 8.0
_FORGIVEN_FRAMES = 0.9  # a window's edges cut off up to one
_SERIOUS_FRAMES = 1.5
_SLIDING_FRAMES = 3.0
_CUSHION = 0.15
_CUSHION_S = 5.0  # of gestures in which no frames are lost


def missed(asked_fps: float, fps: float, window_s: float) -> bool:
    return fps < asked_fps * (1 - _TOLERANCE) - 1 / window_s


@dataclass(slots=True)
class Due:
    """The frames that were asked for since the last report."""

    counted_s: float
    _frames: float = 0.0
    _seconds: float = 0.0

    def add(self, fps: float, now_s: float) -> None:
        seconds = max(now_s - self.counted_s, 1e-9)
        self._frames += fps * seconds
        self._seconds += seconds
        self.counted_s = now_s

    def take_fps(self) -> float:
        fps = self._frames / self._seconds
        self._frames = self._seconds = 0.0
        return fps


@dataclass(slots=True)
class Trust:
    """The share of its predicted capacity that a setting is believed to have on one page.

    It falls at once, as far as the evidence says, and recovers slowly: a missed frame is seen
    by the user, while a clock that stays high for a few more seconds is not.
    """

    share: float = 1.0

    def fall(self, share: float) -> None:
        self.share = max(min(self.share, share), _LEAST_TRUST)

    def ease(self, window_s: float) -> None:
        per_s = max(self.share ** (-1 / _RECOVERY_S), _LEAST_EASING_PER_S)
        self.share = min(self.share * per_s ** min(window_s, 1.0), 1.0)


@dataclass(slots=True)
class Cushion:
    """A wider margin for a browser that has just lost frames.

    Some pages stall now and then at any clock, and one stall foretells the next. At the full rate
    there were frames to spare for that. Giving some back to those pages alone is cheaper than a
    margin wide enough for them everywhere.
    """

    left_s: float = 0.0

    def count(self, lost_frames: float, window_s: float) -> None:
        self.left_s = _CUSHION_S if lost_frames >= _SERIOUS_FRAMES else self.left_s - window_s

    @property
    def margin(self) -> float:
        return _CUSHION if self.left_s > 0 else 0.0


@dataclass(slots=True)
class Debt:
    """Frames that a gesture has fallen behind its target.

    One slow frame can cost another at any clock. Answering a few more events afterwards makes
    that good, which is cheaper than a margin wide enough for it at all times.
    """

    frames: float = 0.0

    def add(self, target_fps: float, fps: float, window_s: float) -> None:
        self.frames = min(max(self.frames + (target_fps - fps) * window_s, -1), _MOST_DEBT_FRAMES)

    def blames_clocks(self, target_fps: float, fps: float, window_s: float) -> bool:
        """After `add`: whether that window was a plain miss, or one more in a slow slide.

        A small debt comes of one heavy frame that the governor was slow to meet. No cap cures that.
        """
        if self.frames >= _SLIDING_FRAMES:
            return fps < target_fps * (1 - _TOLERANCE)
        return self.frames >= _SERIOUS_FRAMES and missed(target_fps, fps, window_s)

    @property
    def extra_hz(self) -> float:
        return self.frames / _REPAY_S if self.frames > _FORGIVEN_FRAMES else 0.0
