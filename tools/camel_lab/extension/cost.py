"""What the extension costs Chromium: CPU time while scrolling, and the length of its idle slices.

Whole runs of a browser differ by far more than 2%. So one browser scrolls one page back and forth,
with the extension switched on and off for the site, and each such pair gives one difference.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import psutil

from camel_lab.daemon import Daemon
from camel_lab.extension import setup
from camel_lab.sim.sysfs import write_sysfs
from cameld.board import load_board
from cameld.chromium.browser import HEIGHT_PX, WIDTH_PX, Browser
from cameld.chromium.cpu import CpuMeter, settle
from cameld.chromium.devtools import Json
from cameld.chromium.saved_page import SavedPage
from cameld.chromium.tab import Tab, open_tab
from cameld.chromium.touch import Finger, ticks
from cameld.errors import UserError
from cameld.protocol.client import Client
from cameld.protocol.messages import Record

_BOARD = "odroid-xu3"
_OFF_KEY = "off:local files"  # as content.js makes it
_DRAG_FRAMES = 90
_DRAG_STEP_PX = 8
_SWITCH_S = 1.1  # switching on also measures the refresh rate, which is no part of scrolling
_PATIENCE_S = 60


@dataclass(frozen=True)
class Slices:
    elements: int
    count: int
    total_cpu_ms: float
    p99_ms: float
    longest_ms: float
    longest_cpu_ms: float  # without the time for which the thread was kept off the CPU
    over_4_ms: int


@dataclass(frozen=True)
class Scrolling:
    drags: int
    messages_per_drag: float
    browser_ms_per_drag: float  # with the extension off
    extra_ms_per_drag: float  # the browser's and the host's
    cpu_cost: float
    cpu_cost_95: tuple[float, float]


class Bench:
    def __init__(self, tab: Tab, worker: Tab, recorder: Client) -> None:
        self._tab = tab
        self._worker = worker
        self._recorder = recorder

    def slices(self) -> Slices:
        """Trace the first survey of the page, from outside the extension."""
        devtools = self._tab.browser.devtools
        events: list[Json] = []
        complete: list[Json] = []
        devtools.handlers[None, "Tracing.dataCollected"] = lambda got: events.extend(got["value"])
        devtools.handlers[None, "Tracing.tracingComplete"] = complete.append
        config = {"includedCategories": ["devtools.timeline"], "excludedCategories": ["*"]}
        devtools.call("Tracing.start", {"traceConfig": config})
        _switch(self._worker, on=True)
        page = self._await("page")
        devtools.call("Tracing.end", {})
        devtools.wait(lambda: complete, "its trace")
        fired = [event for event in events if event["name"] == "FireIdleCallback"]
        wall_ms = np.array([event.get("dur", 0) for event in fired]) / 1000
        cpu_ms = np.array([event.get("tdur", 0) for event in fired]) / 1000
        return Slices(
            elements=round(page["features"]["nodes"]),
            count=len(fired),
            total_cpu_ms=float(cpu_ms.sum()),
            p99_ms=float(np.percentile(wall_ms, 99)),
            longest_ms=float(wall_ms.max()),
            longest_cpu_ms=float(cpu_ms.max()),
            over_4_ms=int((wall_ms > 4).sum()),
        )

    def scrolling(self, pairs: int, advance: Callable[[], None]) -> Scrolling:
        children = self._tab.browser.processes()
        host = next(each for each in children if "cameld-host" in " ".join(each.cmdline()))
        self._there_and_back(host)  # fills the caches
        messages = 0
        on_ms, off_ms = np.zeros((2, pairs))
        for pair in range(pairs):
            # Consecutive pairs run on, off, off, on, which cancels a drift.
            for on in (True, False) if pair % 2 == 0 else (False, True):
                _switch(self._worker, on)
                time.sleep(_SWITCH_S)
                list(self._heard())
                (on_ms if on else off_ms)[pair] = self._there_and_back(host) / 2
                messages += sum(event["type"] == "gesture" for event in self._heard())
            advance()
        if not messages:
            raise UserError("The extension saw no scrolling. Choose a page that scrolls.")
        extra_ms, base_ms = on_ms - off_ms, float(off_ms.mean())
        resampled = np.random.default_rng(0).choice(extra_ms, (2000, pairs)).mean(axis=1)
        low, high = np.percentile(resampled, [2.5, 97.5]) / base_ms
        return Scrolling(
            drags=4 * pairs,
            messages_per_drag=messages / (2 * pairs),
            browser_ms_per_drag=base_ms,
            extra_ms_per_drag=float(extra_ms.mean()),
            cpu_cost=float(extra_ms.mean()) / base_ms,
            cpu_cost_95=(float(low), float(high)),
        )

    def _there_and_back(self, host: psutil.Process) -> float:
        """CPU ms for two drags, from the first touch until the last `end` has been relayed."""
        finger = Finger(self._tab)
        schedstat = Path(f"/proc/{host.pid}/schedstat")
        with CpuMeter(self._tab.browser) as meter:

            def used_ms() -> float:
                return sum(meter.read_ms()) + int(schedstat.read_text().split()[0]) / 1e6

            before_ms = used_ms()
            for direction in (-1, 1):
                start_px = (HEIGHT_PX - direction * _DRAG_FRAMES * _DRAG_STEP_PX) / 2
                for frame, due_s in enumerate(islice(ticks(), _DRAG_FRAMES + 1)):
                    point = (WIDTH_PX / 2, start_px + direction * frame * _DRAG_STEP_PX)
                    (finger.move if frame else finger.down)(point, due_s)
                finger.cancel()
                settle(self._tab.browser)
            return used_ms() - before_ms

    def _heard(self) -> Iterator[Json]:
        while push := self._recorder.receive(0):
            yield push["event"]

    def _await(self, kind: str) -> Json:
        while push := self._recorder.receive(_PATIENCE_S):
            event: Json = push["event"]
            if event["type"] == kind:
                return event
        raise UserError("The extension reported nothing. It does not run in MHTML pages.")


@contextmanager
def bench(page: SavedPage, folder: Path) -> Iterator[Bench]:
    """A daemon, and Chromium with the extension off on `page`. All files go in `folder`."""
    write_sysfs(load_board(_BOARD), folder / "root")
    with (
        Daemon(folder, folder / "root", _BOARD) as daemon,
        daemon.connect() as recorder,
        setup.chromium(setup.install(folder / "home", daemon.socket)) as browser,
    ):
        recorder.request(Record())
        worker = _worker(browser)
        _switch(worker, on=False)
        with open_tab(browser, page) as tab:
            # The page's own scripts have missed their turn, and the extension's need theirs.
            tab.call("Emulation.setScriptExecutionDisabled", value=False)
            settle(browser, limit_s=3)
            yield Bench(tab, worker, recorder)


def _worker(browser: Browser) -> Tab:
    found: list[Json] = []
    browser.devtools.handlers[None, "Target.targetCreated"] = found.append
    only_workers = {"discover": True, "filter": [{"type": "service_worker"}]}
    browser.devtools.call("Target.setDiscoverTargets", only_workers)
    browser.devtools.wait(lambda: found, "loading the extension")
    return Tab(browser, found[0]["targetInfo"]["targetId"])


def _switch(worker: Tab, on: bool) -> None:
    change = f"remove({_OFF_KEY!r})" if on else f"set({{{_OFF_KEY!r}: true}})"
    worker.call("Runtime.evaluate", expression=f"chrome.storage.local.{change}", awaitPromise=True)
