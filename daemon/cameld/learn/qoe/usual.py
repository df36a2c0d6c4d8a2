"""The contexts that a calibration is meant to get right, and how much each matters.

Thirty noisy answers hold at most 16 bits, so they are spent where targets are used. Behind the
relay, cameld cannot see the page and gives every page the target of `UNSEEN_PAGE`, so that page
matters most. Text counts only with the extension or a patched browser.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from cameld.predict.contexts import UNSEEN_PAGE
from cameld.predict.qoe import context_inputs
from cameld.predict.user_model import Inputs, Reals
from cameld.protocol.messages import Kind
from cameld.protocol.ratings import Context

_SPEEDS_PX_S: dict[Kind, tuple[int, ...]] = {
    "scroll": (100, 200, 400, 800, 1600, 3200),
    "fling": (200, 400, 800, 1600, 3200),
    "pinch": (125, 250, 500, 1000),  # any faster, and the sample would flicker in and out
}
# The weights are assumed. Drags, touchpads and wheels all scroll.
_KINDS: dict[Kind, float] = {"scroll": 2, "fling": 1, "pinch": 1}
_PAGES = {UNSEEN_PAGE: 0.85, (0.0, 0.3): 0.15}  # by their shares of pictures and text


class Usual(NamedTuple):
    contexts: list[Context]
    x: Inputs
    weights: Reals  # they add up to 1


@cache
def usual() -> Usual:
    weights = {
        Context(kind, speed_px_s, *page, *page): _KINDS[kind] * _PAGES[page]
        for kind, speeds_px_s in _SPEEDS_PX_S.items()
        for speed_px_s, page in product(speeds_px_s, _PAGES)
    }
    contexts, each = list(weights), np.array(list(weights.values()))
    return Usual(contexts, context_inputs(contexts), each / each.sum())
