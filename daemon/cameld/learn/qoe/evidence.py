"""Selects the ratings that a user's model is learned from.

Each calibration is asked without regard to earlier ones, so that it can stand alone. Going back
from the newest, every earlier calibration that agrees with it is pooled with it, which makes the
model surer. The first that contradicts it is left out, with its follow-ups and all before it:
the user, or the user's standards, have changed. Complaints always count.
"""

from collections.abc import Mapping, Sequence

from cameld.learn.qoe.answers import fit_ratings
from cameld.learn.qoe.sessions import split
from cameld.learn.qoe.usual import usual
from cameld.protocol.ratings import Rating

# The root mean square difference between two models over the usual contexts, in standard
# deviations. Two calibrations by the same user usually give 0.5 to 0.9, and a change of a
# tenth in every target gives about 1.4.
_CONTRADICTION = 1.2


def counted(ratings: Sequence[Rating]) -> dict[int, Rating]:
    """By place in `ratings`, oldest first."""
    periods: list[dict[int, Rating]] = []  # each is a calibration and its follow-ups
    for session in split(ratings):
        if session.trusted:
            if not (periods and session.follow_up):
                periods.append({})
            periods[-1] |= session.opinions

    kept = {row: each for row, each in enumerate(ratings) if each.source == "choppy"}
    for period in reversed(periods):
        if period is not periods[-1] and _contradict(period, periods[-1]):
            break
        kept |= period
    return dict(sorted(kept.items()))


def _contradict(one: Mapping[int, Rating], other: Mapping[int, Rating]) -> bool:
    _, x, weights = usual()
    (h, g), (other_h, other_g) = (fit_ratings(tuple(r.values())).predict(x) for r in (one, other))
    return bool(weights @ ((h - other_h) ** 2 / (g**2 + other_g**2)) > _CONTRADICTION**2)
