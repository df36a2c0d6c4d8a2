"""The personal last layer of the QoE model, and its conformal bound.

In logarithms, a user's least acceptable frame rate is the factory network's typical rate plus
`basis(x) · w`. The weights w are Gaussian, so one matrix product gives both the prediction h(x)
and its difficulty g(x). The basis is part of the stored format: change `UserModel.format` with it.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cameld.protocol.messages import KINDS
from cameld.protocol.ratings import FASTEST_PX_S, SLOWEST_PX_S, UserModel

Reals = NDArray[np.float64]

COVERAGE = 0.9
TARGET_QUANTILE = 0.9  # the chance that a target, before the margin, is enough
UNCERTAIN_WIDTH = 0.2  # of the bound, end to end, as a share of the prediction
AVERAGE_FPS = 40.0

# Ratings are of a made-up page, so they cannot show how real pages that look alike to the model
# differ to the user. Its deviation is assumed to be half-way between two figures from eBrowser's
# published feedback: 2% among one user's corrections, and 7% for their average size.
_PAGE_DEVIATION = 0.045

_BOUND_Z, _TARGET_Z = map(NormalDist().inv_cdf, ((1 + COVERAGE) / 2, TARGET_QUANTILE))

_SPEED_KNOTS = np.linspace(np.log(SLOWEST_PX_S), np.log(FASTEST_PX_S), 6)
_CONTENT_KNOTS = np.array([(i, t) for i in (0.0, 0.3, 0.6, 0.9) for t in (0.0, 0.3, 0.6)])

# Each block of the basis: its columns, and how far users are assumed to differ along them.
BLOCKS = {
    "level": (1, 0.2),
    "flatness": (1, 0.25),
    "kind": (3, 0.07),
    "speed": (len(_SPEED_KNOTS), 0.11),
    "kind_slope": (3, 0.03),
    "shares": (4, 0.1),
    "content": (len(_CONTENT_KNOTS), 0.04),
    "content_slope": (2, 0.05),
}
SIZE = sum(columns for columns, _ in BLOCKS.values())


class Inputs(NamedTuple):
    """Some contexts, one a row, as the last layer sees them."""

    basis: Reals
    typical: Reals  # the logarithm of the typical user's rate

    def select(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Inputs":
        return Inputs(self.basis[rows], self.typical[rows])


def inputs(
    kinds: NDArray[np.intp], speeds_px_s: Reals, shares: Reals, typical_fps: Reals
) -> Inputs:
    """`kinds` are indices into `KINDS`; `shares` has the columns of `Context.shares`."""
    typical = np.log(typical_fps)
    speed = np.log(speeds_px_s.clip(SLOWEST_PX_S, FASTEST_PX_S))[:, None]
    slope = speed - np.log(500)
    kind = np.eye(len(KINDS))[kinds]
    content = (shares[:, :2] + shares[:, 2:]) / 2
    blocks = [
        np.ones_like(speed),
        typical[:, None] - np.log(AVERAGE_FPS),
        kind,
        np.exp(-0.5 * (speed - _SPEED_KNOTS) ** 2),
        kind * slope,
        shares - 0.25,
        np.exp(-0.5 * (((content[:, None] - _CONTENT_KNOTS) / 0.25) ** 2).sum(axis=2)),
        (content - 0.25) * slope,
    ]
    return Inputs(np.hstack(blocks), typical)


class Posterior(NamedTuple):
    """The distribution of one user's weights."""

    mean: Reals
    covariance: Reals

    @classmethod
    def of(cls, user_model: UserModel) -> "Posterior":
        """Raises ValueError if the numbers do not fit the basis."""
        return cls(
            np.reshape(user_model.mean, SIZE), np.reshape(user_model.covariance, (SIZE, SIZE))
        )

    def predict(self, x: Inputs) -> tuple[Reals, Reals]:
        """h(x) and g(x): the logarithm of the least acceptable rate, and its deviation."""
        variance = ((x.basis @ self.covariance) * x.basis).sum(axis=1)
        return x.typical + x.basis @ self.mean, np.sqrt(variance.clip(min=1e-12))


class Bound(NamedTuple):
    """A prediction, and an interval that holds the truth with probability `COVERAGE`."""

    fps: Reals
    low_fps: Reals
    high_fps: Reals
    # End to end, as a share of the prediction, of the part that more ratings would narrow.
    width: Reals

    @classmethod
    def around(cls, h: Reals, reach: Reals, fixed_reach: float = 0.0) -> "Bound":
        """From logarithms. The two reaches cover errors that are independent of each other."""
        whole = np.hypot(reach, fixed_reach)
        fps, low_fps, high_fps = np.exp(np.clip([h, h - whole, h + whole], 0, np.log(1000)))
        return cls(fps, low_fps, high_fps, 2 * np.sinh(np.minimum(reach, 10)))

    @property
    def target_fps(self) -> Reals:
        """The `TARGET_QUANTILE` of the log-normal distribution that has this interval."""
        target_fps: Reals = self.fps * (self.high_fps / self.fps) ** (_TARGET_Z / _BOUND_Z)
        return target_fps

    def wider_than(self, share: float) -> NDArray[np.bool_]:
        return self.width > share


def bound(user_model: UserModel, posterior: Posterior, x: Inputs) -> Bound:
    """`posterior` is `Posterior.of(user_model)`, which is too slow to make on every call."""
    h, g = posterior.predict(x)
    return Bound.around(h, user_model.quantile * (g + user_model.beta), _BOUND_Z * _PAGE_DEVIATION)
