"""The browsing sessions that the energy study gives to every policy."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from camel_lab.sim.sessions import BrowsingSession, session_on
from camel_lab.sim.strokes import SPEEDS_PX_S, steady
from camel_lab.sim.users import User
from camel_lab.sim.workload import workloads
from camel_lab.traces import TraceGesture
from camel_lab.traces.measurements import PageData
from camel_lab.traces.wheel import wheel_gestures

Recordings = Mapping[str, Sequence[TraceGesture]]
Labelled = tuple[str, TraceGesture]

_LONGEST_RECORDED_S = 2.0
# Assumed shapes. Two fingers speed up and then lift, and the page coasts.
_SWIPE_S, _COAST_S = 0.3, 0.35
_NOTCHES_HZ = np.geomspace(6, 25, len(SPEEDS_PX_S))


def some(pages: Sequence[PageData], count: int) -> list[PageData]:
    """A seeded sample."""
    return [pages[index] for index in np.random.default_rng(0).permutation(len(pages))[:count]]


def generated_sessions(
    pages: Sequence[PageData], users: Sequence[User], count: int, seed: int, refresh_hz: float = 60
) -> list[BrowsingSession]:
    """On each page, `count` one-second gestures, drawn from five sorts at ten speeds."""
    random = np.random.default_rng(seed)
    gestures = list(_generated())
    shuffled = [[gestures[i] for i in random.permutation(len(gestures))] for _ in pages]
    return _sessions(pages, users, shuffled, count, random, refresh_hz)


def recorded_sessions(
    pages: Sequence[PageData], users: Sequence[User], recordings: Recordings, count: int, seed: int
) -> list[BrowsingSession]:
    """On each page, `count` gestures in a row from one of the recordings."""
    random = np.random.default_rng(seed)
    names, chosen = list(recordings), []
    for index in np.resize(random.permutation(len(names)), len(pages)).tolist():
        gestures = [
            (names[index], replace(each, duration_s=min(each.duration_s, _LONGEST_RECORDED_S)))
            for each in recordings[names[index]]
        ]
        start = random.integers(len(gestures))
        chosen.append(gestures[start:] + gestures[:start])
    return _sessions(pages, users, chosen, count, random, 60)


def _generated() -> Iterator[Labelled]:
    times_s = np.arange(0, 1, 1 / 120)
    swipe = np.where(
        times_s < _SWIPE_S,
        np.sin((times_s + 0.02) / _SWIPE_S * np.pi / 2),
        np.exp((_SWIPE_S - times_s) / _COAST_S),
    )
    for speed, notches_hz in zip(SPEEDS_PX_S.tolist(), _NOTCHES_HZ.tolist(), strict=True):
        yield "touch drag", steady("scroll", speed)
        yield "touch fling", steady("fling", speed)
        yield "pinch", steady("pinch", speed)
        samples = tuple(zip(times_s.tolist(), (swipe * speed / swipe.mean()).tolist(), strict=True))
        yield "touchpad", replace(steady("scroll", speed), samples=samples)
        turns = [(t_s, 1.0) for t_s in np.arange(0, 0.8, 1 / notches_hz).tolist()]
        yield "wheel", next(wheel_gestures(turns))


def _sessions(
    pages: Sequence[PageData],
    users: Sequence[User],
    gestures: Sequence[Sequence[Labelled]],
    count: int,
    random: np.random.Generator,
    refresh_hz: float,
) -> list[BrowsingSession]:
    sessions = []
    turns = np.resize(random.permutation(len(users)), len(pages)).tolist()
    for page, turn, wanted in zip(pages, turns, gestures, strict=True):
        if possible := [each for each in wanted if each[1].kind in workloads(page)]:
            labels, chosen = zip(*islice(cycle(possible), count), strict=True)
            session = session_on(page, users[turn], chosen, refresh_hz, int(random.integers(2**32)))
            sessions.append(replace(session, labels=labels))
    return sessions
