"""Chooses the next question of a calibration session. No I/O.

Nothing is kept between questions: each is worked out from the stored ratings. So a stopped session
resumes where it was, and taking an answer back brings its question back.

A calibration asks whatever would teach it most, until it is sure or has had its two minutes. A
follow-up asks about the contexts where the model was uncertain, and then makes spot checks where it
was sure, because a wrong target inside a narrow bound would never be queued. Both are interleaved
with the checks that `sessions` describes.
"""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cameld.learn.qoe.answers import BLUR, chance, chance_slope, fit_ratings
from cameld.learn.qoe.evidence import counted
from cameld.learn.qoe.sessions import CRAWL_FPS, Session, right_answer, split
from cameld.learn.qoe.usual import usual
from cameld.predict.qoe import LEAST_FPS, context_inputs
from cameld.predict.user_model import UNCERTAIN_WIDTH, Posterior, Reals, bound
from cameld.protocol.ratings import Context, Rating, Source, UserModel

ANSWERS = 30  # in a usual session, checks included
# Beside a sample that is itself choppy, a user calls nearly anything fine.
LEAST_FULL_HZ = 45

_FEWEST_OPINIONS, _MOST_OPINIONS = 12, 28  # in a calibration
_SURE = 0.06  # the mean deviation of the targets, as a share, at which a calibration ends
# A target that is too low costs more than one that is too high, so questions are put this many
# deviations above the prediction, where they rule out the high side.
_ABOVE = 0.25
_HIGHEST_SHARE = 0.95  # of the full rate; anything higher could not be told from it
_LOWEST_SHARE = 0.9  # of the lowest target

_SAMPLES = 4  # uncertain ones, in a follow-up
_ANSWERS_PER_SAMPLE = 6
_SPOT_CHECKS = 2  # and one more for each uncertain sample that is lacking
_ANSWERS_PER_SPOT_CHECK = 4  # at most
_SPOT_CHECK_STEP = 1.2

_OPINIONS_PER_CHECK = 4
_RIGHT_ANSWERS = (False, True, False, False, True)
_LONGEST_RHYTHM = 4  # answers
_CHECKED = (Context("scroll", 500, 0.3, 0.15, 0.3, 0.15), Context("scroll", 1000, *[0.1, 0.2] * 2))


class Question(NamedTuple):
    context: Context
    fps: float
    spot_check: bool = False


class CalibrationSession:
    """The session that `ratings` leave unfinished, or else a new one.

    Given `follow_up_of`, it is a follow-up of that model, and otherwise a calibration.
    """

    def __init__(
        self,
        ratings: Sequence[Rating],
        follow_up_of: UserModel | None = None,
        uncertain_samples: Sequence[Context] = (),
    ) -> None:
        self._ratings = list(ratings)
        self._user_model = follow_up_of
        self._queue = uncertain_samples
        self.session = Session(follow_up=follow_up_of is not None)
        for last in split(ratings)[-1:]:
            if not last.finished and last.follow_up == self.session.follow_up:
                self.session = last
        self._opinions = list(self.session.opinions.values())

    @property
    def done(self) -> int:
        return len(self.session.answers)

    @property
    def total(self) -> int:
        """An estimate, since the answers decide how many more are needed."""
        planned = ANSWERS
        if self.session.follow_up:
            planned = (
                _ANSWERS_PER_SAMPLE * len(self._samples())
                + self._spot_checks()
                + Session(follow_up=True).checks_left
            )
        return max(planned, self.done + max(self.session.checks_left, 1))

    def question(self, full_hz: float) -> Question:
        """`full_hz` is the highest rate that the page can show."""
        # On another display, or without its queue, a resumed session may have nothing to ask.
        return self._next(full_hz) or self._check(full_hz)

    def rating(self, question: Question, acceptable: bool, full_hz: float) -> Rating:
        """The answer as it is to be stored, marked as final if it ends the session."""
        source: Source = "doubt" if self.session.follow_up else "calibration"
        rating = Rating(
            question.context, question.fps, acceptable, source, full_hz, question.spot_check
        )
        after = CalibrationSession([*self._ratings, rating], self._user_model, self._queue)
        return replace(rating, final=after._next(full_hz) is None)

    def _next(self, full_hz: float) -> Question | None:
        session = self.session
        if session.failed:
            return None
        check_is_due = len(self._opinions) > _OPINIONS_PER_CHECK * (
            len(session.checks) - 2 * len(session.misses)
        )
        if session.checks_left and check_is_due:
            return self._check(full_hz)
        if self._user_model:
            question = self._about_a_sample(full_hz) or self._spot_check(self._user_model, full_hz)
        else:
            question = self._most_informative(full_hz)
        return question or (self._check(full_hz) if session.checks_left else None)

    def _check(self, full_hz: float) -> Question:
        checks = self.session.checks
        fine = _RIGHT_ANSWERS[len(checks) % len(_RIGHT_ANSWERS)]
        if checks and checks[-1].acceptable != right_answer(checks[-1]):
            fine = not checks[-1].acceptable  # the same again, in case one button is all they press
        if (next_press := _by_rhythm(self.session)) is not None:
            fine = not next_press
        return Question(_CHECKED[len(checks) % len(_CHECKED)], full_hz if fine else CRAWL_FPS)

    def _most_informative(self, full_hz: float) -> Question | None:
        """The question whose answer is expected to cut the variance of the targets the most."""
        contexts, x, weights = usual()
        posterior = fit_ratings(tuple(self._opinions), full_hz)
        h, g = posterior.predict(x)
        # Doubt about a target under the floor, or over the full rate, changes nothing.
        low, high = np.clip([h - g, h + g], np.log(LEAST_FPS), np.log(full_hz))
        sure = len(self._opinions) >= _FEWEST_OPINIONS and weights @ (high - low) / 2 <= _SURE
        if sure or len(self._opinions) >= _MOST_OPINIONS:
            return None
        fps = _showable(np.exp(h + _ABOVE * g), full_hz)
        spread = np.hypot(g, BLUR)
        z = (np.log(fps) - h) / spread
        information = (chance_slope(z) / spread) ** 2 / (chance(z) * chance(-z))
        reach = weights @ (x.basis @ posterior.covariance @ x.basis.T) ** 2
        best = int((information * reach).argmax())
        return Question(contexts[best], float(fps[best]))

    def _samples(self) -> list[Context]:
        """They stay queued until the session ends, but the queue may be lost before that."""
        begun = [each.scene for each in self._opinions if not each.spot_check]
        return list(dict.fromkeys([*begun, *self._queue]))[:_SAMPLES]

    def _about_a_sample(self, full_hz: float) -> Question | None:
        asked = Counter(each.scene for each in self._opinions if not each.spot_check)
        for context in self._samples():
            if asked[context] < _ANSWERS_PER_SAMPLE:
                known = (*counted(self._ratings).values(), *self._opinions)
                h, g = fit_ratings(known).predict(context_inputs([context]))
                # Come down from a rate that is probably acceptable, then close in on the line.
                fps = _showable(np.exp(h if asked[context] else h + g), full_hz)
                return Question(context, float(fps[0]))
        return None

    def _spot_checks(self) -> int:
        return _SPOT_CHECKS + _SAMPLES - len(self._samples())

    def _spot_check(self, user_model: UserModel, full_hz: float) -> Question | None:
        """Ask at the high end of a narrow bound. Confirm a refusal, and then climb from there."""
        asked = [each for each in self._opinions if each.spot_check]
        if asked and not asked[-1].acceptable:
            last = asked[-1]
            refusals = sum(each.scene == last.scene for each in asked)
            fps = last.fps * (_SPOT_CHECK_STEP if refusals > 1 else 1)
            if refusals < _ANSWERS_PER_SPOT_CHECK and fps <= _HIGHEST_SHARE * full_hz:
                return Question(last.scene, round(fps, 1), spot_check=True)
        checked = {each.scene for each in asked}
        if len(checked) >= self._spot_checks():
            return None

        # The contexts of the user's own browsing that were once rated, and the usual ones.
        pool = list(dict.fromkeys([*(r.scene for r in self._ratings), *usual().contexts]))
        expected = bound(user_model, Posterior.of(user_model), context_inputs(pool))
        fps_of = dict(zip(pool, np.maximum(expected.high_fps, LEAST_FPS).round(1), strict=True))
        uncertain = dict(zip(pool, expected.wider_than(UNCERTAIN_WIDTH), strict=True))
        earlier = {each.scene for each in self._ratings if each.spot_check}
        choices = [c for c in pool if c not in checked and fps_of[c] <= _HIGHEST_SHARE * full_hz]
        random.Random(len(self._ratings)).shuffle(choices)
        asked_of_kind = Counter(context.kind for context in earlier)
        choices.sort(key=lambda c: (uncertain[c], asked_of_kind[c.kind], c in earlier))
        return Question(choices[0], float(fps_of[choices[0]]), spot_check=True) if choices else None


def _by_rhythm(session: Session) -> bool | None:
    """The next answer, if the latest ones repeat as they would from someone who is not looking."""
    said = [each.acceptable for each in session.answers.values()][-2 * _LONGEST_RHYTHM :]
    for period in range(1, len(said) // 2 + 1):
        if said[period:] == said[:-period]:
            return said[-period]
    return None


def _showable(fps: Reals, full_hz: float) -> Reals:
    return fps.clip(_LOWEST_SHARE * LEAST_FPS, _HIGHEST_SHARE * full_hz).round(1)
