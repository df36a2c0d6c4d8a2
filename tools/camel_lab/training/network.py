"""Fits the feed-forward networks: Adam, L2 and mean squared logarithmic error."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from camel_lab.training.reduction import fit_reduction
from cameld.learn.reduction import Reduction
from cameld.learn.weights import Weights
from cameld.predict.network import Floats
from cameld.protocol.messages import Features

_COOLING = (1.0, 0.3, 0.1, 0.02)  # shares of the learning rate, a quarter of the epochs each


@dataclass(frozen=True)
class Examples:
    """Row i is `pages[page_index[i]]` under `config_inputs[i]`, and gave `targets[i]` ≥ 0."""

    pages: Sequence[Features]
    page_index: NDArray[np.intp]
    config_inputs: Floats
    targets: Floats

    def select(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Examples":
        """These rows, and only the pages that they use."""
        used, index = np.unique(self.page_index[rows], return_inverse=True)
        return Examples(
            [self.pages[i] for i in used], index, self.config_inputs[rows], self.targets[rows]
        )


@dataclass(frozen=True)
class Recipe:
    hidden: tuple[int, ...] = (32, 32)
    features: int = 24  # kept by the correlation filter
    components: int = 6  # kept by PCA
    epochs: int = 60
    learning_rate: float = 0.005
    l2: float = 1e-4
    batch: int = 256


def fit(examples: Examples, recipe: Recipe, seed: int = 0) -> Weights:
    logs = np.log1p(examples.targets)
    pages = range(len(examples.pages))
    outcomes = np.array([logs[examples.page_index == page].mean(axis=0) for page in pages])
    reduction = fit_reduction(
        examples.pages, outcomes, features=recipe.features, components=recipe.components
    )
    raw = _raw(reduction, examples)
    span = np.ptp(raw, axis=0)
    blank = Weights(reduction, raw.min(axis=0), np.where(span > 0, span, 1), layers=())

    regressor = _regressor(recipe, seed)
    mean = logs.mean(axis=0)
    _descend(regressor, inputs(blank, examples), logs - mean, recipe)
    regressor.intercepts_[-1] += mean
    return replace(blank, layers=tuple(zip(regressor.coefs_, regressor.intercepts_, strict=True)))


def inputs(weights: Weights, examples: Examples) -> Floats:
    """What the first layer sees: every input scaled to 0..1 and clipped there."""
    raw = _raw(weights.reduction, examples)
    scaled: Floats = ((raw - weights.low) / weights.span).clip(0, 1).astype(np.float32)
    return scaled


def _raw(reduction: Reduction, examples: Examples) -> Floats:
    return np.hstack([reduction(examples.pages)[examples.page_index], examples.config_inputs])


def _regressor(recipe: Recipe, seed: int) -> Any:
    from sklearn.neural_network import MLPRegressor  # a second to import, so only to train

    return MLPRegressor(
        hidden_layer_sizes=recipe.hidden,
        solver="adam",
        alpha=recipe.l2,
        max_iter=max(1, recipe.epochs // len(_COOLING)),
        n_iter_no_change=recipe.epochs,
        warm_start=True,
        random_state=np.random.RandomState(seed),
    )


def _descend(regressor: Any, x: Floats, logs: Floats, recipe: Recipe) -> None:
    """Squared error on log(1 + y) is MSLE on y."""
    from sklearn.exceptions import ConvergenceWarning

    y = (logs[:, 0] if logs.shape[1] == 1 else logs).astype(np.float32)
    regressor.set_params(batch_size=min(recipe.batch, len(x)))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for share in _COOLING:
            regressor.set_params(learning_rate_init=recipe.learning_rate * share)
            regressor.fit(x, y)
