"""Corrects the FPS model, page by page, from the frames that were really presented."""

from dataclasses import dataclass

_TOLERANCE = 0.03  # on top of the one frame that a window's edges can cut off
_EASING_PER_S = 1.04
_LEAST, _MOST = 0.05, 1.0


def missed(asked_fps: float, fps: float, window_s: float) -> bool:
    return fps < asked_fps * (1 - _TOLERANCE) - 1 / window_s


@dataclass(slots=True)
class Trust:
    """The share of its predicted capacity that a setting is believed to have on one page.

    It falls at once, as far as the evidence says, and recovers slowly: a missed frame is seen
    by the user, while a clock that stays high for a few more seconds is not.
    """

    share: float = 1.0

    def fall(self, share: float) -> None:
        self.share = max(min(self.share, share), _LEAST)

    def ease(self, window_s: float) -> None:
        self.share = min(self.share * _EASING_PER_S ** min(window_s, 1.0), _MOST)
