"""Plays the same gestures on the same pages with and without cameld, and compares the cost."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any, NamedTuple

from camel_lab.browsers.desktop import ARTICLE, Hand, Page, Played, rate_hz
from camel_lab.browsers.evaluation.station import Station
from cameld.errors import UserError
from cameld.protocol.messages import Choice

Json = dict[str, Any]

_LEAD_IN_S = 0.25  # before the browser has recognised a gesture and the frame rate is steady
_MOVED_PX = 100


class Gesture(NamedTuple):
    name: str
    compositor: str  # one that has the device
    play: Callable[[Hand], None]
    steady_s: float  # for this long from its start, the page needs every frame


GESTURES = (
    Gesture("touchpad", "sway", lambda hand: hand.swipe(150, 1.25, rest_s=0), 1.25),
    Gesture("wheel", "sway", lambda hand: hand.wheel(10, 1.5), 1.5),
    Gesture("drag", "kwin", lambda hand: hand.drag(480, 1.5), 1.5),
    Gesture("fling", "kwin", lambda hand: hand.fling(2000), 0.9),
)


def _flick(slow: float, fast: float) -> Callable[[float], float]:
    return lambda time_s: slow if time_s < 0.6 else fast


# A slow move that ends in a flick. Merging moves could blur its launch speed, and so its distance.
FLICKS = (
    Gesture("touchpad", "sway", lambda hand: hand.swipe(_flick(30, 250), 0.7, rest_s=0), 0.7),
    Gesture("drag", "kwin", lambda hand: hand.drag(_flick(200, 2000), 0.7, rest_s=0), 0.7),
)


@dataclass(frozen=True)
class Arm:
    """One way to run the browser. Arms that share a station also share its warm caches."""

    name: str
    station: Station
    choice: Choice | None = None  # of smoothness, if it has cameld
    target_fps: float | None = None
    most_pages: int | None = None  # it sits the later ones out, to save time

    def prepare(self) -> None:
        if self.choice and self.station.daemon:
            self.station.daemon.choose(self.choice)


def rotation(arms: list[Arm], pages: Sequence[Page]) -> Iterator[tuple[Page, Arm]]:
    """Every arm on every page, made ready. The order rotates, so that drift falls on all alike."""
    for number, page in enumerate(pages):
        first = number % len(arms)
        for arm in arms[first:] + arms[:first]:
            if arm.most_pages and number >= arm.most_pages:
                continue
            arm.prepare()
            yield page, arm


def compare(
    browser: str,
    gesture: Gesture,
    off: Station,
    arms: Sequence[Arm],
    pages: Sequence[Page],
    tail_s: float | None = None,
) -> dict[str, Json]:
    """One case for each arm. An animated page is watched for `tail_s` after the lift."""
    everyone = [Arm("off", off), *arms]
    tail_s = tail_s or _warm_up(gesture, everyone)
    turns: dict[str, list[Json]] = {arm.name: [] for arm in everyone}
    for page, arm in rotation(everyone, pages):
        with arm.station.showing(page):
            played = arm.station.play(gesture.play, tail_s)
        turns[arm.name].append(_turn(page, gesture, played))
    about = {"browser": browser, "gesture": gesture.name}
    return {
        arm.name: about | {"target_fps": arm.target_fps} | summarise(turns["off"], turns[arm.name])
        for arm in arms
    }


def _warm_up(gesture: Gesture, arms: Sequence[Arm]) -> float:
    """Returns how long frames go on after the lift, which an animated page would hide."""
    tails_s = []
    for arm in {id(arm.station): arm for arm in arms}.values():
        arm.prepare()
        with arm.station.showing(ARTICLE):
            played = arm.station.play(gesture.play)
        tails_s.append(max([played.lift_s, *played.seen.frames_s]) - played.lift_s)
    return tails_s[0] + 0.1


def _turn(page: Page, gesture: Gesture, played: Played) -> Json:
    start_s, end_s = played.start_s + _LEAD_IN_S, played.start_s + gesture.steady_s
    return {
        "page": page.name,
        "live": page.scripts,
        "fps": rate_hz([time_s for time_s in played.seen.frames_s if start_s <= time_s <= end_s]),
        "frames": len(played.seen.frames_s),
        "inputs": len(played.seen.inputs_s),
        "seconds": played.end_s - played.start_s,
        "distance_px": played.distance_px,
        "cpu_s": played.cpu_s,
    }


def total_s(turn: Json) -> float:
    return float(sum(turn["cpu_s"].values()))


def summarise(off: Sequence[Json], on: Sequence[Json]) -> Json:
    """Every page weighs the same. One that did not scroll without cameld is left out."""
    pairs = [pair for pair in zip(off, on, strict=False) if pair[0]["distance_px"] >= _MOVED_PX]
    turns = [
        {
            "off": before,
            "on": after,
            "cpu_saving": 1 - total_s(after) / total_s(before),
            "distance_error": after["distance_px"] / before["distance_px"] - 1,
        }
        for before, after in pairs
    ]
    if not turns:
        raise UserError("No page scrolled. Check that the browser takes input on this compositor.")
    return {
        "fps": median(after["fps"] for _, after in pairs),
        "unpaced_fps": median(before["fps"] for before, _ in pairs),
        "cpu_saving": fmean(turn["cpu_saving"] for turn in turns),
        "shares": {
            part: fmean(after["cpu_s"][part] / total_s(after) for _, after in pairs)
            for part in on[0]["cpu_s"]
        },
        "distance_error": median(abs(turn["distance_error"]) for turn in turns),
        "turns": turns,
    }


def points(cases: Sequence[Json]) -> Iterator[Json]:
    """What each process used, a second, in one gesture's cases. The first point has no relay."""
    sides = [(cases[0], "off", None), *((case, "on", case["target_fps"]) for case in cases)]
    for case, side, target_fps in sides:
        turns = [turn[side] for turn in case["turns"]]
        seconds = sum(turn["seconds"] for turn in turns)
        yield {
            "browser": case["browser"],
            "gesture": case["gesture"],
            "target_fps": target_fps,
            "fps": round(median(turn["fps"] for turn in turns), 1),
            "frames_per_s": round(sum(turn["frames"] for turn in turns) / seconds, 1),
            "inputs_per_s": round(sum(turn["inputs"] for turn in turns) / seconds, 1),
            "cpu_ms_per_s": {
                part: round(1e3 * sum(turn["cpu_s"][part] for turn in turns) / seconds, 1)
                for part in turns[0]["cpu_s"]
            },
        }
