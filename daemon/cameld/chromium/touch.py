"""A touchscreen for a tab, and the display's beat to play it by."""

import math
import time
from collections.abc import Iterator

from cameld.chromium.browser import HEIGHT_PX, WIDTH_PX
from cameld.chromium.tab import Tab

Point = tuple[float, float]

REFRESH_HZ = 60
# Headless Chromium begins a frame whenever the monotonic clock is a multiple of this.
FRAME_S = 0.016666
# Input sent this early always makes the next frame, and the last frame's work is over by then.
_LEAD_S = 0.003


def ticks() -> Iterator[float]:
    """Wake just before each frame, and give the time that was aimed for."""
    frame = (time.monotonic() + _LEAD_S) // FRAME_S
    while True:
        frame += 1
        due_s = frame * FRAME_S - _LEAD_S
        time.sleep(max(0.0, due_s - time.monotonic()))
        yield due_s


class Finger:
    """Never waits for the browser, as a real one does not.

    Each event carries its own monotonic time, so a late one does not change a fling's speed.
    """

    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._epoch_s = time.time() - time.monotonic()

    def down(self, point: Point, at_s: float) -> None:
        self._send("touchStart", [point], at_s)

    def move(self, point: Point, at_s: float) -> None:
        self._send("touchMove", [point], at_s)

    def up(self, at_s: float) -> None:
        self._send("touchEnd", [], at_s)

    def cancel(self) -> None:
        """End the touch with neither a fling nor a tap, and wait until the page has seen it all."""
        self._tab.call("Input.dispatchTouchEvent", type="touchCancel", touchPoints=[])

    def _send(self, kind: str, points: list[Point], at_s: float) -> None:
        self._tab.send(
            "Input.dispatchTouchEvent",
            type=kind,
            touchPoints=[{"x": x, "y": y} for x, y in points],
            timestamp=self._epoch_s + at_s,
        )


class Pinch:
    """Zooms through the touch emulator, which turns a drag with Shift held into pinch events.

    Two dispatched fingers will not do: DevTools multiplies their positions by the zoom that they
    have caused so far, so the zoom runs away.
    """

    _SHIFT = 8
    _LOG_ZOOM_PER_PX = 0.002
    _ANCHOR_Y = HEIGHT_PX * 0.75  # leaves room to zoom in four times

    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._factor = 1.0

    def begin(self) -> None:
        self._factor = 1.0
        self._tab.send("Emulation.setEmitTouchEventsForMouse", enabled=True)
        self._send("mousePressed")

    def zoom(self, factor: float) -> None:
        """`factor` is from the start of the pinch."""
        self._factor = factor
        self._send("mouseMoved")

    def end(self) -> None:
        self._send("mouseReleased")
        self._tab.call("Emulation.setEmitTouchEventsForMouse", enabled=False)

    def _send(self, kind: str) -> None:
        y = round(self._ANCHOR_Y - math.log(self._factor) / self._LOG_ZOOM_PER_PX)
        self._tab.send(
            "Input.emulateTouchFromMouseEvent",
            type=kind,
            x=WIDTH_PX // 2,
            y=y,
            button="left",
            clickCount=1,
            modifiers=self._SHIFT,
        )
