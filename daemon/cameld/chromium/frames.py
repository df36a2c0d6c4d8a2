"""When a tab's compositor handed frames to the display, from Chromium's own trace."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from cameld.chromium.devtools import Json
from cameld.chromium.tab import Tab

_CONFIG = {
    "includedCategories": ["disabled-by-default-devtools.timeline.frame"],
    "excludedCategories": ["*"],
    "traceBufferSizeInKb": 32768,
}


@dataclass(frozen=True)
class Window:
    duration_s: float
    frames_s: list[float]  # on the monotonic clock


class FrameTrace:
    """Chromium gives a trace out only at its end, so frames are learnt one window at a time."""

    def __init__(self, tab: Tab) -> None:
        self.windows: list[Window] = []
        self._devtools = tab.browser.devtools
        self._devtools.handlers[None, "Tracing.dataCollected"] = self._collect
        self._devtools.handlers[None, "Tracing.tracingComplete"] = self._complete
        self._by_compositor: defaultdict[tuple[int, int], list[float]] = defaultdict(list)
        self._start_s = self._end_s = 0.0
        self._open = self._wanted = False

    def cut(self, after_s: float) -> None:
        """Once the window is this long, end it and begin another. It never waits."""
        self._devtools.poll()
        if self._open and time.monotonic() - self._start_s >= after_s:
            self._end()

    def skip_to(self, at_s: float) -> None:
        """Leave the wait for a gesture's first event out of the window."""
        self._start_s = at_s

    def start(self) -> None:
        self._wanted = True
        self._begin()
        self._devtools.wait(lambda: self._open, "starting its trace")

    def stop(self) -> None:
        self._devtools.wait(lambda: self._open, "starting its trace")
        self._wanted, count = False, len(self.windows)
        self._end()
        self._devtools.wait(lambda: len(self.windows) > count, "its trace")

    def _begin(self) -> None:
        self._devtools.send("Tracing.start", {"traceConfig": _CONFIG}, then=self._opened)

    def _opened(self) -> None:
        self._open, self._start_s = True, time.monotonic()

    def _end(self) -> None:
        self._open, self._end_s = False, time.monotonic()
        self._devtools.send("Tracing.end", {})

    def _collect(self, chunk: Json) -> None:
        for event in chunk["value"]:
            if event["name"] == "DrawFrame" and self._start_s <= event["ts"] / 1e6 < self._end_s:
                compositor = event["pid"], event["args"]["layerTreeId"]
                self._by_compositor[compositor].append(event["ts"] / 1e6)

    def _complete(self, _: Json) -> None:
        # An embedded frame may have a compositor of its own. The busiest is the one that moved.
        frames_s = max([[], *self._by_compositor.values()], key=len)
        self._by_compositor.clear()
        self.windows.append(Window(self._end_s - self._start_s, sorted(frames_s)))
        if self._wanted:
            self._begin()


@contextmanager
def record_frames(tab: Tab) -> Iterator[list[float]]:
    """On leaving, the list holds the time of each frame."""
    trace = FrameTrace(tab)
    frames_s: list[float] = []
    trace.start()
    yield frames_s
    trace.stop()
    frames_s += trace.windows[0].frames_s
