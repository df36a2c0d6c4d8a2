"""What cameld costs where it saves nothing: in video and animation, at rest, and in delay."""

import contextlib
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean, median

from camel_lab.browsers.desktop import ARTICLE, Page
from camel_lab.browsers.desktop.compositors import SOCKET
from camel_lab.browsers.desktop.wire import WaylandClient
from camel_lab.browsers.evaluation.scrolling import Json
from camel_lab.browsers.evaluation.station import Station

OURS = ("relay", "daemon")

_WATCH_S = 2.5
_REST_S = 5.0
_ROUND_TRIPS = 200


def in_turn(off: Station, on: Station, rounds: int) -> Iterator[tuple[str, Station]]:
    """Off, on, on, off and so on: a steady drift then falls on both alike."""
    for number in range(rounds):
        yield from [("off", off), ("on", on)][:: -1 if number % 2 else 1]


def pass_through(off: Station, on: Station, page: Page, rounds: int) -> Json:
    """`cost` is our own processes' time. `added` is the whole difference, with its noise."""
    theirs_s, ours_s = {"off": 0.0, "on": 0.0}, 0.0
    rates: dict[str, list[float]] = {"off": [], "on": []}
    for side, station in in_turn(off, on, rounds):
        with station.showing(page):
            played = station.play(lambda _: time.sleep(_WATCH_S), tail_s=0)
        own_s = sum(played.cpu_s[part] for part in OURS)
        theirs_s[side] += sum(played.cpu_s.values()) - own_s
        ours_s += own_s
        rates[side].append(played.fps)
    return {
        "page": page.name,
        "cost": ours_s / theirs_s["on"],
        "added": (theirs_s["on"] + ours_s) / theirs_s["off"] - 1,
        "fps": median(rates["on"]),
        "unpaced_fps": median(rates["off"]),
    }


def wake_ups(on: Station) -> Json:
    """On a page that was scrolled a little while ago. `fps` shows whether the browser rested."""
    relay = on.browser.relay()
    assert relay
    assert on.daemon
    pids = {"relay": relay.pid, "daemon": on.daemon.pid}
    with on.showing(ARTICLE):
        on.play(lambda hand: hand.wheel(10, 0.5))
        time.sleep(_REST_S)
        before = {part: _switches(pid) for part, pid in pids.items()}
        start_s = time.monotonic()
        time.sleep(_REST_S)
        woken = {part: (_switches(pid) - before[part]) / _REST_S for part, pid in pids.items()}
        return woken | {"fps": len(on.desktop.probe.seen(start_s).frames_s) / _REST_S}


def _switches(pid: int) -> int:
    """How often its threads have been given a CPU."""
    files = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[2]) for file in files)


def paced_delay(off: Station, on: Station, rounds: int) -> Json:
    """From a drag's last move to the last frame, which is the one that shows it.

    The next frame after a move need not show that move, if the browser queues frames. Only where
    the finger stops is it known which frame does. Drags vary in length, to stop at any phase.
    """
    lags_ms: dict[str, list[float]] = {"off": [], "on": []}
    lengths = random.Random(0)
    with off.showing(ARTICLE), on.showing(ARTICLE):
        for side, station in in_turn(off, on, rounds):
            duration_s = lengths.uniform(0.4, 0.5)
            played = station.play(lambda hand: hand.drag(480, duration_s), tail_s=0)  # noqa: B023
            frames_s = [time_s for time_s in played.seen.frames_s if time_s < played.lift_s]
            lags_ms[side].append((frames_s[-1] - played.seen.inputs_s[-1]) * 1e3)
    return {
        "off_ms": fmean(lags_ms["off"]),
        "on_ms": fmean(lags_ms["on"]),
        "added_ms": fmean(lags_ms["on"]) - fmean(lags_ms["off"]),
        "most_added_ms": max(lags_ms["on"]) - max(lags_ms["off"]),
    }


def forwarding_delay_ms(on: Station) -> float:
    """What the relay adds to a round trip: as much as to an input and the frame that answers it."""
    (relayed,) = on.desktop.folder.glob("*-cameld")
    with (
        contextlib.closing(WaylandClient(on.desktop.folder / SOCKET)) as direct,
        contextlib.closing(WaylandClient(relayed)) as through,
    ):
        trips = [(_timed(through.roundtrip), _timed(direct.roundtrip)) for _ in range(_ROUND_TRIPS)]
    return median(longer_s - shorter_s for longer_s, shorter_s in trips) * 1e3


def _timed(work: Callable[[], None]) -> float:
    time.sleep(0.008)  # so that each process must wake, as it does for an input event
    start_s = time.perf_counter()
    work()
    return time.perf_counter() - start_s
