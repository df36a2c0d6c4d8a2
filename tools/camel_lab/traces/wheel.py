"""Finds the scrolls that a mouse wheel makes.

A wheel does not drag the page. Each turn starts an animation, which carries on after it, and the
animations of turns that follow each other closely run together. Here each turn's distance is spread
evenly over the time that Chromium takes to animate one notch, and a scroll lasts for as long as any
of them is under way.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from camel_lab.traces import input_codes as codes
from camel_lab.traces.model import Event, ForwardClock, TraceGesture, distance_px
from cameld.relay.engines import CHROMIUM

_NOTCH_S = 0.2  # cc/animation/scroll_offset_animation_curve.cc, for up to 120 px
_FINE_STEPS = 120  # to a notch
# Each axis: its code in notches, that in fine steps, and the sign of down or right.
_AXES = (
    (codes.REL_WHEEL, codes.REL_WHEEL_HI_RES, -1),
    (codes.REL_HWHEEL, codes.REL_HWHEEL_HI_RES, 1),
)

Turn = tuple[float, float]  # when, and by how many notches onwards through the page


def read_turns(events: Iterable[Event], origin_s: float) -> list[Turn]:
    moves = [event for event in events if event[1] == codes.EV_REL and event[3]]
    seen = {code for _, _, code, _ in moves}
    # A wheel that reports fine steps reports the same movement in notches too.
    scales = dict(
        (fine, sign / _FINE_STEPS) if fine in seen else (coarse, sign)
        for coarse, fine, sign in _AXES
    )
    clock = ForwardClock()
    return [
        (max(0.0, clock.at(t_s) - origin_s), value * scales[code])
        for t_s, _, code, value in moves
        if code in scales
    ]


def wheel_gestures(turns: Iterable[Turn]) -> Iterator[TraceGesture]:
    """`turns` are in order of time. Turning back starts a new scroll, as a pause does."""
    spin: list[Turn] = []
    for t_s, notches in turns:
        if spin and (t_s - spin[-1][0] > _NOTCH_S or notches * spin[-1][1] < 0):
            yield _scroll(spin)
            spin = []
        spin.append((t_s, notches))
    if spin:
        yield _scroll(spin)


def _scroll(spin: Sequence[Turn]) -> TraceGesture:
    start_s, first_notches = spin[0]
    changes_px_s: defaultdict[float, float] = defaultdict(float)
    for t_s, notches in spin:
        speed_px_s = abs(notches) * CHROMIUM.notch_px / _NOTCH_S
        changes_px_s[round(t_s - start_s, 6)] += speed_px_s
        changes_px_s[round(t_s - start_s + _NOTCH_S, 6)] -= speed_px_s
    *times_s, duration_s = sorted(changes_px_s)
    speeds = accumulate(changes_px_s[t_s] for t_s in times_s)
    samples = tuple((t_s, max(speed, 0.0)) for t_s, speed in zip(times_s, speeds, strict=True))
    mean_px_s = distance_px(samples, duration_s) / duration_s
    direction = 1 if first_notches > 0 else -1
    return TraceGesture("scroll", start_s, duration_s, mean_px_s, samples, direction, "wheel")
