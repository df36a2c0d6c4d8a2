"""When a tab's compositor handed frames to the display, from Chromium's own trace."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from cameld.chromium.devtools import Json
from cameld.chromium.tab import Tab

_CONFIG = {
    "includedCategories": ["disabled-by-default-devtools.timeline.frame"],
    "excludedCategories": ["*"],
    "traceBufferSizeInKb": 32768,
}


@contextmanager
def record_frames(tab: Tab) -> Iterator[list[float]]:
    """On leaving, the list holds the monotonic time of each frame."""
    devtools = tab.browser.devtools
    by_compositor: defaultdict[tuple[int, int], list[float]] = defaultdict(list)
    complete: list[Json] = []

    def collect(chunk: Json) -> None:
        for event in chunk["value"]:
            if event["name"] == "DrawFrame":
                by_compositor[event["pid"], event["args"]["layerTreeId"]].append(event["ts"] / 1e6)

    devtools.handlers[None, "Tracing.dataCollected"] = collect
    devtools.handlers[None, "Tracing.tracingComplete"] = complete.append
    devtools.call("Tracing.start", {"traceConfig": _CONFIG})
    frames_s: list[float] = []
    yield frames_s
    devtools.call("Tracing.end", {})
    devtools.wait(lambda: complete, "its trace")
    # An embedded frame may have a compositor of its own. The busiest one is the one that moved.
    frames_s += sorted(max(by_compositor.values(), key=len, default=[]))
