"""Retrains one user's QoE and conformal models, and decides whether the result may be used."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cameld.learn.answers import UNKNOWN, Answers, fit, surprise, update
from cameld.learn.conformal import fit_scores
from cameld.learn.sitting import ANSWERS
from cameld.learn.store import Store
from cameld.predict.taste import Belief
from cameld.protocol.ratings import History, Rating, Scene, Taste

_FORGETTING = 0.2  # the most that the log loss of an earlier rating may rise, on average


class Verdict(NamedTuple):
    taste: Taste | None  # None: keep the one in use
    reason: str


def learn(ratings: Sequence[Rating]) -> Taste:
    answers = Answers.of(ratings)
    numbers: dict[Scene, int] = {}
    scenes = np.array([numbers.setdefault(rating.scene, len(numbers)) for rating in ratings])
    belief = fit(answers)
    beta, quantile = fit_scores(answers, scenes)
    return Taste(
        format=1,
        mean=tuple(belief.mean.tolist()),
        covariance=tuple(map(tuple, belief.covariance.tolist())),
        beta=beta,
        quantile=quantile,
        calibrated=sum(rating.source == "calibration" for rating in ratings) >= ANSWERS,
    )


def retrain(current: Taste | None, old: Sequence[Rating], new: Sequence[Rating]) -> Verdict:
    """`current` was learned from `old`, and has seen nothing of `new`."""
    candidate = learn([*old, *new])
    count = len(old) + len(new)
    if candidate.calibrated and not (current and current.calibrated):
        return Verdict(candidate, f"calibrated from {count} ratings")  # it only replaces a guess

    incumbent = Belief.of(current) if current else UNKNOWN
    fresh = Answers.of(new)
    if _held_back_surprise(incumbent, fresh) >= surprise(incumbent, fresh).sum() - 1e-9:
        return Verdict(None, "kept the model in use: a new one did no better on held-back ratings")
    if old:
        earlier = Answers.of(old)
        loss = surprise(Belief.of(candidate), earlier) - surprise(incumbent, earlier)
        if loss.mean() > _FORGETTING:
            return Verdict(None, "kept the model in use: a new one contradicted earlier ratings")
    return Verdict(candidate, f"retrained from {count} ratings")


def review(history: History) -> Verdict:
    old = [rating for id_, rating in history.ratings if id_ <= history.learned_upto]
    return retrain(history.taste, old, [rating for _, rating in history.ratings[len(old) :]])


def retrain_user(store: Store, uid: int) -> str | None:
    """Retrain from what is stored, and say what came of it. None if nothing is new."""
    user = store.user(uid)
    if not user.has_news():
        return None
    history = user.history()
    verdict = review(history)
    user.conclude(verdict.taste, verdict.reason, upto=history.ratings[-1][0])
    return verdict.reason


def _held_back_surprise(belief: Belief, answers: Answers) -> float:
    """Each answer is held back until it has been predicted.

    Folds would be unfair here. Questions are put where earlier answers left most doubt, so a
    model that has seen the later answers is pushed the wrong way about a missing one.
    """
    total = 0.0
    for row in range(len(answers.rate)):
        answer = answers.select(np.array([row]))
        total += surprise(belief, answer)[0]
        belief = update(belief, answer)
    return total
