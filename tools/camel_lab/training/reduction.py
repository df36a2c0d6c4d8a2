"""Chooses a network's page inputs: a correlation filter, then PCA."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cameld.learn.reduction import Reduction, log_features
from cameld.predict.network import Floats
from cameld.protocol.messages import Features

_RAREST = 0.1  # a feature on a smaller share of pages would only name those pages
_TWINS = 0.95  # of two features this correlated, one says it all


def fit_reduction(
    pages: Sequence[Features], outcomes: Floats, *, features: int, components: int
) -> Reduction:
    """Keep the features that best follow any column of `outcomes` (a row per page)."""
    from sklearn.decomposition import PCA  # a second to import, so only to train

    if not features:
        return Reduction((), np.zeros((0, 0), np.float32), np.zeros(0, np.float32))
    counts = Counter(name for page in pages for name, value in page.items() if value)
    names = sorted(name for name, count in counts.items() if count >= _RAREST * len(pages))
    logs = log_features(pages, names)
    scores = _standardised(logs)
    relevance = np.abs(scores.T @ _standardised(outcomes)).max(axis=1)
    kept: list[int] = []
    for index in np.argsort(-relevance, kind="stable"):
        likeness = np.abs(scores[:, kept].T @ scores[:, index]) / len(pages)
        if len(kept) < features and scores[:, index].any() and not (likeness > _TWINS).any():
            kept.append(int(index))
    pca = PCA(min(components, len(kept), len(pages)), svd_solver="full").fit(scores[:, kept])
    projection = pca.components_.T / logs[:, kept].std(axis=0)[:, None]
    offset = -logs[:, kept].mean(axis=0) @ projection
    return Reduction(tuple(names[index] for index in kept), projection, offset)


def _standardised(columns: Floats) -> Floats:
    spread = columns.std(axis=0)
    scores: Floats = (columns - columns.mean(axis=0)) / np.where(spread > 1e-5, spread, np.inf)
    return scores
