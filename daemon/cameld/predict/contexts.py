"""Reduces what is on screen to the few numbers that the QoE models take."""

import math
from collections.abc import Sequence
from typing import Any

from cameld.protocol.messages import Features, Kind
from cameld.protocol.ratings import FASTEST_PX_S, SLOWEST_PX_S, Context

# The QoE networks' page inputs, in the order of `Context.shares`.
SHARE_NAMES = ("here.image_share", "here.text_share", "coming.image_share", "coming.text_share")

_PICTURE_TAGS = ("tag.img", "tag.video", "tag.canvas")
_GUESSED_COVER = 0.5
# Pictures need more frames, so a page that nobody has described is taken to have as many as the
# measured pages' top tenth, with their usual amount of text.
UNSEEN_PAGE = (0.5, 0.2)
_ALIKE_SPEEDS = math.exp(0.5)  # as a ratio
_ALIKE_SHARES = 0.3  # as a distance


def shares(features: Features) -> tuple[float, float]:
    """The parts of a viewport under pictures and under text."""
    if not features:
        return UNSEEN_PAGE
    if "image_share" in features or "text_share" in features:
        image, text = features.get("image_share", 0.0), features.get("text_share", 0.0)
        return min(image, 1.0), min(text, 1.0)
    # Tags say nothing of sizes, and CSS backgrounds have none, so the guess leans to pictures,
    # which need more frames: one picture weighs as much as four paragraphs.
    pictures = 4 * (1 + sum(features.get(tag, 0.0) for tag in _PICTURE_TAGS))
    pictorial = 0.25 + 0.75 * pictures / (pictures + features.get("tag.p", 0.0))
    return _GUESSED_COVER * pictorial, _GUESSED_COVER * (1 - pictorial)


def context_of(kind: Kind, speed_px_s: float, here: Features, coming: Features) -> Context:
    """Rounded, so that a stored context is no fingerprint of a page."""
    speed_px_s = float(f"{min(max(speed_px_s, SLOWEST_PX_S), FASTEST_PX_S):.2g}")
    return Context(kind, speed_px_s, *(round(share, 2) for share in shares(here) + shares(coming)))


def alike(one: Context, other: Context) -> bool:
    """Whether a person could hardly tell the two apart."""
    return bool(alike_at(one, other.kind, other.shares, other.speed_px_s))


def alike_at(context: Context, kind: Kind, seen: Sequence[float], speed_px_s: Any) -> Any:
    """`alike`, for one speed or for each of an array of them."""
    if kind != context.kind or math.dist(seen, context.shares) >= _ALIKE_SHARES:
        return False
    ratio = speed_px_s / context.speed_px_s
    return (ratio > 1 / _ALIKE_SPEEDS) & (ratio < _ALIKE_SPEEDS)
