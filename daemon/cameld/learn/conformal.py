"""Inductive conformal prediction from yes/no answers.

The score of a held-back scene is the paper's |y − h(x)| ÷ (g(x) + β), in logarithms. Nobody tells
us y: answers only fence it in, and some are wrong. So a scene gives a distribution over its score
where it would give a number, and the quantile is taken over those pooled. With exact ratings this
is the usual split method. Answers are scarce, so each fold is held back in its turn.
"""

import numpy as np
from numpy.typing import NDArray

from cameld.learn.answers import BLUR, Answers, chance, fit
from cameld.predict.taste import BETA, COVERAGE, Reals

_FOLDS = 5
_SCORES = np.linspace(-8, 8, 321)  # signed
# Few answers say little about the tails, so they are pooled with this many assumed scenes.
_ASSUMED_SCENES = 10
_ASSUMED = (1 + _SCORES**2 / 10) ** -6.5  # Student's t with 12 degrees of freedom, variance 1
_ASSUMED /= _ASSUMED.sum()
_ROUNDS = 10


def score_quantile(answers: Answers, scenes: NDArray[np.intp]) -> float:
    """`scenes` numbers each answer's scene, from 0 and without gaps."""
    count = int(scenes.max()) + 1
    evidence = np.zeros((count, len(_SCORES)))
    for fold in range(min(_FOLDS, count)):
        held = scenes % _FOLDS == fold
        tested = answers.select(held)
        h, g = fit(answers.select(~held)).predict(tested.x)
        truths = h[:, None] + _SCORES * (g[:, None] + BETA)
        z = tested.sign[:, None] * (tested.rate[:, None] - truths) / BLUR
        np.add.at(evidence, scenes[held], np.log(chance(z)))
    pooled = _pool(np.exp(evidence - evidence.max(axis=1, keepdims=True)))

    order = np.argsort(np.abs(_SCORES))
    level = COVERAGE * (1 + 1 / (count + _ASSUMED_SCENES))  # the conformal (n + 1) ÷ n
    return float(abs(_SCORES[order[np.searchsorted(pooled[order].cumsum(), level)]]))


def _pool(likelihoods: Reals) -> Reals:
    """The distribution of scores that best explains the answers, by expectation-maximisation."""
    pooled = _ASSUMED
    for _ in range(_ROUNDS):
        each = likelihoods * pooled
        total = (each / each.sum(axis=1, keepdims=True)).sum(axis=0) + _ASSUMED_SCENES * _ASSUMED
        pooled = total / total.sum()
    return pooled
