"""Grades calibration, conformal bounds and retraining, with simulated users on real pages.

Each user goes through what the product does, by yes/no answers alone: a calibration; then some
browsing of sites that are mostly text, with a follow-up whenever uncertain samples have queued;
then a shift to unseen sites of every sort; and last a change of mind about one gesture, which only
a spot check can find. The shift is also tested as the Camel paper does it, from exact labels.
docs/learning.md defines the figures.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from camel_lab.common.folds import fold_of
from camel_lab.sim.calibration import calibrate, sit, views
from camel_lab.sim.users import Answerer, User, population
from camel_lab.traces import measurements
from camel_lab.traces.measurements import PageData
from cameld.learn.qoe.answers import BLUR, prior
from cameld.learn.qoe.retrain import learn, retrain
from cameld.learn.qoe.sessions import calibrations, split
from cameld.policy.targets import TargetRule
from cameld.policy.tuning import Tuning
from cameld.predict.contexts import alike, context_of, shares
from cameld.predict.qoe import QoeModel, context_inputs, factory_qoe, personal_qoe
from cameld.predict.user_model import (
    AVERAGE_FPS,
    COVERAGE,
    UNCERTAIN_WIDTH,
    Bound,
    Inputs,
    Posterior,
    Reals,
    bound,
)
from cameld.protocol.messages import KINDS, Features, Kind
from cameld.protocol.ratings import Context, UserModel

WRONG = 0.05  # the paper calls a prediction wrong beyond this error

_SPEEDS_PX_S = {"scroll": (60, 2000), "fling": (250, 4000), "pinch": (60, 1000)}
_CONTEXTS = 300  # on each side of the shift
_SESSIONS = 8  # about uncertain samples, before the shift
_QUICK_SESSIONS = 3
_FLAGGED_PAGES = 4  # as many as one follow-up asks about
_CHANGE_FPS = 10.0  # that a user comes to want on top, in flings
_SESSIONS_AFTER_CHANGE = 3
_GUESSERS = 3  # for each user
_FAST_HZ = 120
_BETAS = (0.002, 0.01, 0.02, 0.04, 0.08)

ROWS = {
    "calibration_error": "Error of the user model after a calibration",
    "calibration_error_worst": "The same for the worst user",
    "no_model_error": f"Error with no model: {AVERAGE_FPS:.0f} FPS for everyone",
    "factory_error": "Error of the factory's typical user",
    "own_rate_error": "Error of each user's own median rate, if it were known",
    "calibrated_within_7": "Users within 7%",
    "calibration_error_120": f"Error of the user model at {_FAST_HZ} Hz",
    "no_model_error_120": f"Error with no model at {_FAST_HZ} Hz",
    "factory_shortfall": "Gestures given too few frames, uncalibrated",
    "calibrated_shortfall": "The same after a calibration",
    "calibrated_shortfall_120": f"The same at {_FAST_HZ} Hz",
    "guessers_caught": "Calibrations by coin toss that fail the checks",
    "honest_refused": "First calibrations by the simulated users that fail them",
    "calibration_coverage": "Coverage of the 90% bound after a calibration",
    "coverage": "Coverage of the 90% bound after the workload shift",
    "drift_wrong": "Predictions over 5% off after the shift",
    "drift_recall": "Of those, flagged",
    "drift_false_alarms": "Of the others, flagged",
    "drift_missed_shortfall": "Gestures given too little and not flagged, after the shift",
    "regained_before": "Accuracy beside a model of all the true targets, after the shift",
    "regained": "The same after one follow-up about flagged pages",
    "changed_missed_shortfall": f"Unflagged shortfalls once flings need {_CHANGE_FPS:.0f} FPS more",
    "spot_checked_missed_shortfall": f"The same after {_SESSIONS_AFTER_CHANGE} follow-ups",
    "spot_check_false_alarms": "Follow-ups whose spot checks fail before that change",
    "exact_error": "With exact labels, as in the paper: error after the shift",
    "exact_coverage": "Coverage of the 90% bound",
    "exact_drift_wrong": "Predictions over 5% off",
    "exact_drift_recall": "Of those, flagged",
    "exact_drift_false_alarms": "Of the others, flagged",
}


@dataclass(frozen=True)
class Workload:
    """Random gestures on real viewports, each with its page's name."""

    pages: list[str]
    contexts: list[Context]

    @classmethod
    def on(cls, pages: Sequence[PageData], random: np.random.Generator) -> "Workload":
        chosen = [pages[index % len(pages)] for index in random.permutation(_CONTEXTS)]
        return cls([page.name for page in chosen], [_context(page, random) for page in chosen])

    def truth(self, user: User) -> Reals:
        return np.array(
            [
                user.on_page(page).true_fps(context.kind, context.speed_px_s, *views(context))
                for page, context in zip(self.pages, self.contexts, strict=True)
            ]
        )

    def bound(self, user_model: UserModel) -> Bound:
        return bound(user_model, Posterior.of(user_model), context_inputs(self.contexts))

    def targets(self, models: Mapping[Kind, QoeModel]) -> Reals:
        each = (models[s.kind].targets(*views(s), np.array([s.speed_px_s])) for s in self.contexts)
        return np.concatenate([fps for fps, _ in each])

    def uncertain_samples(self, user_model: UserModel, start: int = 0) -> dict[str, Context]:
        """The first few flagged contexts from `start` on, each unlike the others, one to a page."""
        queued: dict[str, Context] = {}
        flagged = np.flatnonzero(self.bound(user_model).wider_than(UNCERTAIN_WIDTH))
        for row in sorted(flagged, key=lambda row: (row - start) % len(self.contexts)):
            context = self.contexts[row]
            if len(queued) < _FLAGGED_PAGES and not any(alike(context, s) for s in queued.values()):
                queued.setdefault(self.pages[row], context)
        return queued


def evaluate_qoe(pages: Sequence[PageData], quick: bool) -> dict[str, float]:
    """The figures of `ROWS`, and `calibration_answers`. Quick takes fewer users and sessions.

    Users start on shipped pages of other sites. If `pages` would leave few, half are scored.
    """
    shipped = measurements.load(measurements.SHIPPED)
    unseen = [page for page in pages if len(pages) < len(shipped) / 2 or fold_of(page.site, 2)]
    sites = {page.site for page in unseen}
    known = [page for page in shipped if page.site not in sites]
    known.sort(key=lambda page: fmean(shares(view)[0] for view in _viewports(page)))
    random = np.random.default_rng(0)
    before = Workload.on(known[: (len(known) + 1) // 2], random)
    after = Workload.on(unseen, random)
    users = population()[:: 3 if quick else 1]
    each = [
        _follow(user, before, after, _QUICK_SESSIONS if quick else _SESSIONS)
        | _without_a_model(user, after)
        | _on_a_fast_display(user, after)
        | _with_exact_labels(user, before, after)
        | {"guessers_caught": _guessers_caught(user)}
        for user in users
    ]

    errors = [figures["calibration_error"] for figures in each]
    mean = {name: fmean(figures[name] for figures in each) for name in each[0]}
    mean["calibration_error_worst"] = max(errors)
    mean["calibrated_within_7"] = fmean(error <= 0.07 for error in errors)
    for test in "drift", "exact_drift":
        wrong = mean[f"{test}_wrong"]
        mean[f"{test}_recall"] = mean[f"{test}_wrong_and_flagged"] / wrong if wrong else 1.0
        mean[f"{test}_false_alarms"] = mean[f"{test}_right_and_flagged"] / (1 - wrong)
    return {name: mean[name] for name in (*ROWS, "calibration_answers")}


class _Judge:
    """Holds predictions against what one user really accepts on a workload."""

    def __init__(self, user: User, workload: Workload) -> None:
        self._workload = workload
        self._refresh_hz = user.refresh_hz
        self.truth = workload.truth(user)

    def errors(self, fps: Reals | float) -> Reals:
        return np.abs(np.minimum(fps, self._refresh_hz) - self.truth) / self.truth

    def coverage(self, interval: Bound) -> float:
        low_fps = np.minimum(interval.low_fps, self._refresh_hz)
        return fmean((low_fps <= self.truth) & (self.truth <= interval.high_fps))

    def short(self, user_model: UserModel | None) -> NDArray[np.bool_]:
        models = personal_qoe(user_model, "study") if user_model else factory_qoe()
        rule = TargetRule(self._refresh_hz, Tuning().margin, 1.0, user_model is not None, None)
        given_fps = np.array([rule.fps(fps) for fps in self._workload.targets(models)])
        return given_fps < self.truth - 1e-9

    def missed_shortfall(self, user_model: UserModel) -> float:
        flagged = self._workload.bound(user_model).wider_than(UNCERTAIN_WIDTH)
        return fmean(self.short(user_model) & ~flagged)

    def detection(self, test: str, interval: Bound) -> dict[str, float]:
        flagged, wrong = interval.wider_than(UNCERTAIN_WIDTH), self.errors(interval.fps) > WRONG
        return {
            f"{test}_wrong": fmean(wrong),
            f"{test}_wrong_and_flagged": fmean(wrong & flagged),
            f"{test}_right_and_flagged": fmean(~wrong & flagged),
        }


class _Learner:
    """A calibrated user's ratings and model, kept as the store would keep them."""

    def __init__(self, user: User) -> None:
        self.answerer = Answerer(user)
        self._refresh_hz = user.refresh_hz
        self.ratings = calibrate(self.answerer, user.refresh_hz)
        self._learned = len(self.ratings)
        self.user_model = learn(self.ratings)

    def follow_up(self, uncertain_samples: Iterable[Context]) -> None:
        queued = list(uncertain_samples)
        self.ratings += sit(self.answerer, self.ratings, self.user_model, queued, self._refresh_hz)
        self._retrain()

    def recalibrate(self) -> None:
        self.ratings += calibrate(self.answerer, self._refresh_hz)
        self._retrain()

    def _retrain(self) -> None:
        old, new = self.ratings[: self._learned], self.ratings[self._learned :]
        if user_model := retrain(self.user_model, old, new).user_model:
            self.user_model, self._learned = user_model, len(self.ratings)


def _follow(user: User, before: Workload, after: Workload, sessions: int) -> dict[str, float]:
    judge, learner = _Judge(user, after), _Learner(user)
    first = after.bound(learner.user_model)
    figures = {
        "calibration_answers": len(calibrations(learner.ratings)[0].answers),
        "honest_refused": float(split(learner.ratings)[0].failed),
        "calibration_error": fmean(judge.errors(first.fps)),
        "calibration_coverage": judge.coverage(first),
        "calibrated_shortfall": fmean(judge.short(learner.user_model)),
    }

    for session in range(sessions):
        if queued := before.uncertain_samples(learner.user_model, session * _CONTEXTS // sessions):
            learner.follow_up(queued.values())
    shifted = after.bound(learner.user_model)
    figures |= judge.detection("drift", shifted)
    figures["coverage"] = judge.coverage(shifted)
    figures["drift_missed_shortfall"] = judge.missed_shortfall(learner.user_model)

    if rated := after.uncertain_samples(learner.user_model):
        learner.follow_up(rated.values())
    unrated = np.array([page not in rated for page in after.pages])
    unrated |= not unrated.any()
    x = context_inputs(before.contexts + after.contexts)
    best = _fit_exactly(x, np.concatenate([before.truth(user), judge.truth]))
    best_fps = np.exp(best.predict(context_inputs(after.contexts))[0])
    for name, interval in (
        ("regained_before", shifted),
        ("regained", after.bound(learner.user_model)),
    ):
        accuracy, best_accuracy = (
            1 - fmean(judge.errors(fps)[unrated]) for fps in (interval.fps, best_fps)
        )
        figures[name] = accuracy / best_accuracy

    figures["spot_check_false_alarms"] = fmean(
        [bool(each.shortfalls) for each in split(learner.ratings) if each.follow_up] or [0]
    )
    return figures | _after_a_change(user, learner, after)


def _after_a_change(user: User, learner: _Learner, after: Workload) -> dict[str, float]:
    """The user calibrates again if a spot check fails, as the page advises."""
    kind_fps = {**user.kind_fps, "fling": user.kind_fps["fling"] + _CHANGE_FPS}
    changed = replace(user, kind_fps=kind_fps)
    judge, learner.answerer = _Judge(changed, after), Answerer(changed)
    at_first = judge.missed_shortfall(learner.user_model)
    for _ in range(_SESSIONS_AFTER_CHANGE):
        learner.follow_up(after.uncertain_samples(learner.user_model).values())
        if split(learner.ratings)[-1].shortfalls:
            learner.recalibrate()
            break
    return {
        "changed_missed_shortfall": at_first,
        "spot_checked_missed_shortfall": judge.missed_shortfall(learner.user_model),
    }


def _without_a_model(user: User, workload: Workload) -> dict[str, float]:
    judge = _Judge(user, workload)
    return {
        "factory_shortfall": fmean(judge.short(None)),
        "no_model_error": fmean(judge.errors(AVERAGE_FPS)),
        "factory_error": fmean(judge.errors(np.exp(context_inputs(workload.contexts).typical))),
        "own_rate_error": fmean(judge.errors(float(np.median(judge.truth)))),
    }


def _on_a_fast_display(user: User, workload: Workload) -> dict[str, float]:
    user = user.on_display(_FAST_HZ)
    judge, user_model = _Judge(user, workload), _Learner(user).user_model
    return {
        "calibration_error_120": fmean(judge.errors(workload.bound(user_model).fps)),
        "no_model_error_120": fmean(judge.errors(AVERAGE_FPS)),
        "calibrated_shortfall_120": fmean(judge.short(user_model)),
    }


class _Guesser(Answerer):
    def accepts(self, *_question: object) -> bool:
        return bool(self._random.random() < 0.5)


def _guessers_caught(user: User) -> float:
    guesser = _Guesser(user)
    return fmean(not calibrations(sit(guesser)) for _ in range(_GUESSERS))


def _with_exact_labels(user: User, before: Workload, after: Workload) -> dict[str, float]:
    """The paper's test: split conformal prediction, trained on one half of the pages' true rates.

    A third of those pages is held back for the scores, and β is the one that bounds them tightest.
    """
    x, truth = context_inputs(before.contexts), before.truth(user)
    held = np.unique(before.pages, return_inverse=True)[1] % 3 == 0
    posterior = _fit_exactly(x.select(~held), truth[~held])
    h, g = posterior.predict(x.select(held))
    level = min(COVERAGE * (1 + 1 / held.sum()), 1)

    def quantile(beta: float) -> float:
        scores = np.abs(np.log(truth[held]) - h) / (g + beta)
        return float(np.quantile(scores, level, method="higher"))

    beta = min(_BETAS, key=lambda beta: quantile(beta) * fmean(g + beta))
    after_h, after_g = posterior.predict(context_inputs(after.contexts))
    interval = Bound.around(after_h, quantile(beta) * (after_g + beta))
    judge = _Judge(user, after)
    return judge.detection("exact_drift", interval) | {
        "exact_error": fmean(judge.errors(interval.fps)),
        "exact_coverage": judge.coverage(interval),
    }


def _fit_exactly(x: Inputs, true_fps: Reals) -> Posterior:
    """The same last layer, by Bayesian linear regression on true rates."""
    start = prior()
    covariance = np.linalg.inv(np.linalg.inv(start.covariance) + x.basis.T @ x.basis / BLUR**2)
    offsets = np.log(true_fps) - start.predict(x)[0]
    return Posterior(start.mean + covariance @ x.basis.T @ offsets / BLUR**2, covariance)


def _viewports(page: PageData) -> tuple[Features, ...]:
    return page.viewports or (page.features,)


def _context(page: PageData, random: np.random.Generator) -> Context:
    kind = KINDS[random.integers(len(KINDS))]
    speed_px_s = np.exp(random.uniform(*np.log(_SPEEDS_PX_S[kind])))
    viewports = _viewports(page)
    here = int(random.integers(len(viewports)))
    coming = here if kind == "pinch" else min(here + 1, len(viewports) - 1)
    return context_of(kind, speed_px_s, viewports[here], viewports[coming])
