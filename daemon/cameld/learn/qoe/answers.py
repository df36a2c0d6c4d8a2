"""What yes/no answers say about a user's weights, given that some answers are wrong.

A user accepts a frame rate if it is at or above their own least rate. That is a probit
likelihood with a floor, and expectation propagation fits a Gaussian to it in a millisecond.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cameld.learn.numerics import ndtr
from cameld.predict.qoe import context_inputs
from cameld.predict.user_model import AVERAGE_FPS, BLOCKS, SIZE, Inputs, Posterior, Reals
from cameld.protocol.ratings import Rating

LAPSE_RATE = 0.1  # the share of answers assumed to be wrong
BLUR = 0.03  # how sharp the line between yes and no is, as a share of the rate

# The Camel paper's groups average under 35, 35 to 49, and over 49 FPS (VII-C2).
GROUP_FPS = {"low": 30.0, "moderate": 42.0, "high": 53.0}

_LEVEL, _FLATNESS = 0, 1  # the first two columns of the basis
_GROUP_LEVELS = np.log(np.array(list(GROUP_FPS.values())) / AVERAGE_FPS)
_SPREADS = np.concatenate([np.full(columns, spread) for columns, spread in BLOCKS.values()])
# The paper's users had 60 Hz displays. People can tell rates up to 120 Hz and beyond apart, so
# on a faster display users are assumed to differ more, by this power of the ratio.
_USUAL_HZ = 60.0
_WIDENING = 0.5
_SWEEPS = 50
_DAMPING = 0.5
_SETTLED = 1e-3

# The factory's curve is one study's, of scrolling alone and in an uncertain unit of speed, and
# thirty answers cannot undo its sharp peak. So a user starts with part of its rise and fall.
_CURVE_SHARE = 0.4


class Answers(NamedTuple):
    x: Inputs
    rate: Reals  # the logarithm of the rate shown
    sign: Reals  # +1 for yes, −1 for no
    full_hz: float  # of the fastest display that they were given on

    @classmethod
    def of(cls, ratings: Sequence[Rating], full_hz: float = _USUAL_HZ) -> "Answers":
        return cls(
            context_inputs([rating.scene for rating in ratings]),
            np.log([rating.fps for rating in ratings]),
            np.array([1.0 if rating.acceptable else -1.0 for rating in ratings]),
            max([_USUAL_HZ, full_hz, *(rating.full_hz or 0 for rating in ratings)]),
        )

    def select(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Answers":
        return Answers(self.x.select(rows), self.rate[rows], self.sign[rows], self.full_hz)


def chance(z: Reals) -> Reals:
    """Of an answer that agrees with the prediction by `z` deviations."""
    agreeing: Reals = ndtr(z)
    return LAPSE_RATE + (1 - 2 * LAPSE_RATE) * agreeing


def chance_slope(z: Reals) -> Reals:
    return (1 - 2 * LAPSE_RATE) * np.exp(-(z**2) / 2) / float(np.sqrt(2 * np.pi))


def prior(full_hz: float = _USUAL_HZ) -> Posterior:
    """What is assumed of a user who has not answered anything."""
    mean = np.zeros(SIZE)
    mean[_FLATNESS] = _CURVE_SHARE - 1
    return Posterior(mean, np.diag((_SPREADS * (full_hz / _USUAL_HZ) ** _WIDENING) ** 2))


def log_loss(posterior: Posterior, answers: Answers) -> Reals:
    """The log loss of each answer."""
    h, g = posterior.predict(answers.x)
    return -np.log(chance(answers.sign * (answers.rate - h) / np.hypot(g, BLUR)))


def fit(answers: Answers) -> Posterior:
    """Each answer is stood in for by a Gaussian (a site), refined against all the others."""
    basis = answers.x.basis
    precisions, shifts = np.zeros((2, len(basis)))
    posterior = prior(answers.full_hz)
    start, start_precision = posterior.mean.copy(), np.linalg.inv(posterior.covariance)
    for _ in range(_SWEEPS):
        h, g = posterior.predict(answers.x)
        others_variance = 1 / (1 / g**2 - precisions).clip(min=1)
        others_mean = others_variance * ((h - answers.x.typical) / g**2 - shifts)
        mean, variance = _absorb(answers, others_mean, others_variance)
        # A surprising answer would have negative precision, which can make the fit diverge.
        wanted = (1 / variance - 1 / others_variance).clip(min=0)
        precisions += _DAMPING * (wanted - precisions)
        shifts += _DAMPING * (
            mean * (wanted + 1 / others_variance) - others_mean / others_variance - shifts
        )
        start[_LEVEL] = _GROUP_LEVELS[_closest_group(posterior)]
        covariance = np.linalg.inv(start_precision + (basis.T * precisions) @ basis)
        before = posterior.mean
        posterior = Posterior(covariance @ (start_precision @ start + shifts @ basis), covariance)
        if np.abs(posterior.mean - before).max() < _SETTLED:
            break
    return posterior


@lru_cache(maxsize=16)
def fit_ratings(ratings: tuple[Rating, ...], full_hz: float = _USUAL_HZ) -> Posterior:
    """A session works each question out afresh, and so asks for the same fits again and again."""
    return fit(Answers.of(ratings, full_hz))


def update(posterior: Posterior, answer: Answers) -> Posterior:
    """Take in one more answer, without going back over the others."""
    h, g = posterior.predict(answer.x)
    mean, variance = _absorb(answer, h - answer.x.typical, g**2)
    gain = posterior.covariance @ answer.x.basis[0] / g**2
    return Posterior(
        posterior.mean + gain * (mean + answer.x.typical - h),
        posterior.covariance + np.outer(gain, gain) * (variance - g**2),
    )


def _closest_group(posterior: Posterior) -> int:
    return int(np.abs(_GROUP_LEVELS - posterior.mean[_LEVEL]).argmin())


def _absorb(answers: Answers, mean: Reals, variance: Reals) -> tuple[Reals, Reals]:
    """The mean and variance of each context's offset from typical, after its own answer."""
    spread = np.sqrt(variance + BLUR**2)
    z = answers.sign * (answers.rate - answers.x.typical - mean) / spread
    pull = chance_slope(z) / chance(z)
    step = variance / spread
    return mean - answers.sign * pull * step, variance - step**2 * pull * (pull + z)
