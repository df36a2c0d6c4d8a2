"""Makes a candidate FPS model, and decides whether it may replace the one in use."""

from typing import NamedTuple

import numpy as np

from cameld.learn.fps.transfer import Array, Table, capacity, fine_tune
from cameld.learn.weights import Weights
from cameld.predict.fps import CONFIG_INPUTS
from cameld.predict.fps_bound import ASSUMED, ErrorBound, difficulty_terms
from cameld.predict.user_model import COVERAGE
from cameld.protocol.messages import Kind

FOLDS = 3
_GAIN = 0.95  # the share of the held-back error that may remain
_LEAST_GAIN = 0.002  # a smaller fall in that error comes of fitting noise
_FORGETTING = 0.03  # the most that the error on earlier samples may rise
_FEWEST_SCORES = 10  # with fewer there is no 90% quantile


class Review(NamedTuple):
    weights: Weights | None  # None: keep the model in use
    bound: ErrorBound
    reason: str

    def to_onnx(self, kind: Kind, tuned_from: str) -> bytes | None:
        if self.weights is None:
            return None
        return self.weights.to_onnx(
            kind=kind,
            knobs=CONFIG_INPUTS,
            bound=self.bound,
            tuned_from=tuned_from,
            basis="measured",
        )


def error(predicted: Array, table: Table) -> float:
    """Of the frame rate, in logarithms. Each page counts once, however long it was read."""
    errors = np.abs(np.log1p(np.minimum(predicted, table.asked_fps)) - np.log1p(table.fps))
    pages = np.unique(table.page, return_inverse=True)[1]
    return float((np.bincount(pages, errors) / np.bincount(pages)).mean())


def review(start: Weights, current: Weights, table: Table, new: Array) -> Review:
    """Tune `start` on the table. `current` is in use, and has not seen the rows marked `new`.

    Whole pages are held back, a third at a time, so a candidate must be right about other pages
    than those that it learned from.
    """
    pages = np.unique(table.page, return_inverse=True)[1]
    if pages.max() + 1 < FOLDS or not new.any():
        return Review(None, ASSUMED, f"kept: it takes new samples, and {FOLDS} pages or more")
    held_back = np.zeros(len(pages))
    for fold in range(FOLDS):
        held = pages % FOLDS == fold
        held_back[held] = capacity(fine_tune(start, table.select(~held)), table.select(held))

    in_use = capacity(current, table)
    before, after = (error(each[new], table.select(new)) for each in (in_use, held_back))
    change = f"error on held-back pages {before:.1%} before, {after:.1%} after"
    if after >= min(before * _GAIN, before - _LEAST_GAIN):
        return Review(None, ASSUMED, f"kept: a new model did no better ({change})")
    candidate = fine_tune(start, table)
    fitted = capacity(candidate, table)
    if not new.all():
        earlier = table.select(~new)
        if error(fitted[~new], earlier) > error(in_use[~new], earlier) + _FORGETTING:
            return Review(None, ASSUMED, "kept: a new model did worse on earlier samples")
    known = table.limited
    bound = fit_bound(table.select(known), fitted[known], held_back[known])
    return Review(candidate, bound, f"retrained: {change}")


def fit_bound(table: Table, fitted: Array, held_back: Array) -> ErrorBound:
    """g and β come from the training errors, and the quantile from the held-back ones."""
    count = len(fitted)
    if count < _FEWEST_SCORES:
        return ASSUMED
    errors = np.abs(np.log1p(table.fps) - np.log1p(fitted))
    a, b, c = np.linalg.lstsq(difficulty_terms(table.config_inputs, fitted), errors)[0].tolist()
    bound = ErrorBound((a, b, c), beta=max(float(errors.mean()), 0.01), quantile=0.0)
    scores = np.sort(bound.scores(table.config_inputs, held_back, table.fps))
    return bound._replace(quantile=float(scores[int(np.ceil((count + 1) * COVERAGE)) - 1]))
