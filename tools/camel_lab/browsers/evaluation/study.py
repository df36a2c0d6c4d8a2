"""The parts of the evaluation, and which browsers, gestures and pages each one takes."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path

from camel_lab.browsers.desktop import ARTICLE, Page, Screen
from camel_lab.browsers.evaluation import mixed, overhead, pages
from camel_lab.browsers.evaluation.scrolling import (
    FLICKS,
    GESTURES,
    Arm,
    Gesture,
    Json,
    compare,
    points,
)
from camel_lab.browsers.evaluation.station import (
    STARTING_S,
    Service,
    Station,
    calibrated_daemon,
    station,
)
from camel_lab.common.pages import given_or_generated
from cameld.errors import UserError

Rows = Iterator[tuple[str, Json]]  # each with the name of the list that it belongs in

FIXED_FPS = 30.0
_SAVED_PAGES = 12
# Firefox ignores the first while it takes its frame clock from the compositor.
_FIXED_CAP = {"layout.frame_rate": int(FIXED_FPS), "widget.wayland.vsync.enabled": False}
_CURVE_FPS = {60: (60.0, 45.0, 40.0, 30.0, 20.0), 120: (120.0, 60.0, 40.0)}


@dataclass
class Study:
    daemon: Service
    browsers: Sequence[str]
    gestures: Sequence[str]
    folder: Path | None  # of saved pages
    rounds: int  # pages for each case

    def scrolling(self) -> Rows:
        """30 frames a second, the calibrated targets, and Firefox's own fixed cap."""
        corpus = cycle(self._corpus)
        for browser in self.browsers:
            for compositor in filter(self._on, ("sway", "kwin")):
                with contextlib.ExitStack() as stack:
                    off, on = stack.enter_context(self._pair(compositor, browser))
                    learned = stack.enter_context(self._calibrated(compositor, browser))
                    arms = [
                        Arm("cases", on, FIXED_FPS, FIXED_FPS),
                        Arm("calibrated", learned, "auto", most_pages=self._few),
                    ]
                    if browser == "firefox":
                        capped = stack.enter_context(
                            station(compositor, browser, Screen(), None, _FIXED_CAP)
                        )
                        arms.append(Arm("reference", capped, None, FIXED_FPS, self._few))
                    for gesture in self._on(compositor):
                        chosen = list(islice(corpus, self.rounds))
                        yield from compare(browser, gesture, off, arms, chosen).items()

    def flicks(self) -> Rows:
        """In Firefox, the only browser whose moves the relay merges."""
        for flick in FLICKS:
            if "firefox" in self.browsers and flick.name in self.gestures:
                with self._pair(flick.compositor, "firefox") as (off, on):
                    arms = [Arm("flicks", on, FIXED_FPS, FIXED_FPS)]
                    chosen = [ARTICLE] * self.rounds
                    yield from compare("firefox", flick, off, arms, chosen, tail_s=5).items()

    def fast_display(self) -> Rows:
        corpus = cycle(self._corpus)
        for browser in self.browsers if self._on("sway") else ():
            with self._pair("sway", browser, refresh_hz=120) as (off, on):
                for gesture in self._on("sway"):
                    arms = [Arm("fast_display", on, 60.0, 60.0)]
                    chosen = list(islice(corpus, self._few))
                    yield from compare(browser, gesture, off, arms, chosen).items()

    def overhead(self) -> Rows:
        for browser in self.browsers:
            about = {"browser": browser}
            with self._pair("sway", browser) as (off, on):
                for page in (self._video, pages.ANIMATION):
                    yield "pass_through", about | overhead.pass_through(off, on, page, self._few)
                yield "wake_ups", about | overhead.wake_ups(on)

    def delay(self) -> Rows:
        for browser in self.browsers:
            with self._pair("kwin", browser) as (off, on):
                row = {"browser": browser} | overhead.paced_delay(off, on, 2 * self.rounds)
                yield "delay", row | {"forwarding_ms": overhead.forwarding_delay_ms(on)}

    def mixed(self) -> Rows:
        chosen = [page for page in self._corpus if not page.scripts][:2]
        for browser in self.browsers:
            with (
                self._pair("sway", browser) as (off, on),
                self._calibrated("sway", browser) as learned,
            ):
                arms = [Arm("fixed", on, FIXED_FPS), Arm("calibrated", learned, "auto")]
                for row in mixed.sessions(off, arms, chosen, self._video):
                    yield "mixed", {"browser": browser} | row

    def curve(self) -> Rows:
        """CPU time against the paced rate, on one plain page, for fitting the simulator."""
        setups = [each for each in (("sway", 60), ("kwin", 60), ("sway", 120)) if self._on(each[0])]
        for browser in self.browsers:
            for compositor, refresh_hz in setups:
                with self._pair(compositor, browser, refresh_hz) as (off, on):
                    arms = [Arm(str(fps), on, fps, fps) for fps in _CURVE_FPS[refresh_hz]]
                    for gesture in self._on(compositor):
                        cases = compare(browser, gesture, off, arms, [ARTICLE] * self.rounds)
                        for point in points(list(cases.values())):
                            yield "curve", {"refresh_hz": refresh_hz} | point

    def quick(self) -> Rows:
        """Each browser takes two of the gestures, on one plain page."""
        setups = list(zip(self.browsers, ("kwin", "sway"), strict=False))
        with contextlib.ExitStack() as stack:
            # All start first, so that the last has finished its chores when its turn comes.
            pairs = [stack.enter_context(self._pair(c, b, starting_s=0)) for b, c in setups]
            for (browser, compositor), (off, on) in zip(setups, pairs, strict=True):
                arms = [Arm("cases", on, FIXED_FPS, FIXED_FPS)]
                for gesture in self._on(compositor):
                    yield from compare(browser, gesture, off, arms, [ARTICLE], 1.0).items()

    @contextlib.contextmanager
    def _pair(
        self, compositor: str, browser: str, refresh_hz: int = 60, starting_s: float = STARTING_S
    ) -> Iterator[tuple[Station, Station]]:
        screen = Screen(refresh_hz=refresh_hz)
        self.daemon.choose(FIXED_FPS)
        with (
            station(compositor, browser, screen, None) as off,
            station(compositor, browser, screen, self.daemon) as on,
        ):
            on.require_relay()
            on.browser.await_rest(starting_s)
            yield off, on

    @contextlib.contextmanager
    def _calibrated(self, compositor: str, browser: str) -> Iterator[Station]:
        """It has no relay if cameld finds that one would not pay for this user."""
        self.daemon.choose("auto")
        with station(compositor, browser, Screen(), self.daemon) as learned:
            learned.browser.await_rest(STARTING_S)
            yield learned

    def _on(self, compositor: str) -> list[Gesture]:
        chosen = (gesture for gesture in GESTURES if gesture.name in self.gestures)
        return [gesture for gesture in chosen if gesture.compositor == compositor]

    @property
    def _few(self) -> int:
        return max(self.rounds // 2, 1)

    @cached_property
    def _video(self) -> Page:
        return pages.video_page()

    @cached_property
    def _corpus(self) -> list[Page]:
        """Two saved pages, then a live one, and so on, so that every case gets both kinds."""
        with (
            given_or_generated(self.folder) as folder,
            station("kwin", "chromium", Screen(), None) as judge,
        ):
            saved = list(islice(pages.saved_pages(folder, judge), _SAVED_PAGES))
        if not saved:
            raise UserError(f"No page in {folder} is long enough to scroll.")
        supply = cycle(saved)
        return [page for live in pages.live_pages() for page in (next(supply), next(supply), live)]


def run(
    parts: Sequence[str],
    browsers: Sequence[str],
    gestures: Sequence[str],
    folder: Path | None,
    rounds: int,
) -> Rows:
    with calibrated_daemon() as daemon:
        study = Study(Service.at(daemon.socket), browsers, gestures, folder, rounds)
        for name in parts:
            part: Callable[[], Rows] = getattr(study, name.replace("-", "_"))
            yield from part()
