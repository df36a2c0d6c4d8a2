from dataclasses import replace
from statistics import NormalDist
from types import SimpleNamespace

import numpy as np
import pytest

from camel_lab.sim.calibration import calibrated_models, sit
from camel_lab.sim.users import Answerer
from cameld.learn.qoe.answers import Answers, fit
from cameld.learn.qoe.retrain import learn, retrain, retrain_user
from cameld.learn.qoe.usual import usual
from cameld.predict.contexts import context_of
from cameld.predict.qoe import context_inputs, factory_qoe, personal_qoe
from cameld.predict.user_model import Posterior, bound
from cameld.protocol.ratings import Context
from cameld.store.users import Store
from support.ratings import (
    CONTEXT,
    DEMANDING,
    EASY,
    TEXT,
    Fixed,
    easy_ratings,
    easy_user_model,
    rating,
)

SPEED = np.array([CONTEXT.speed_px_s])
STRANGE = Context("pinch", 5000.0, 1.0, 0.9, 0.0, 0.0)


def target(models):
    fps, uncertain = models["scroll"].targets(TEXT, TEXT, SPEED)
    return fps[0], uncertain[0]


def test_calibration_moves_the_target_to_just_above_the_users_own():
    easy, factory, demanding = (
        target(models)[0]
        for models in (calibrated_models(EASY), factory_qoe(), calibrated_models(DEMANDING))
    )
    assert EASY.true_fps("scroll", 500, TEXT, TEXT) < easy < factory < demanding


def test_the_target_is_a_quantile_of_the_bound_whether_or_not_that_is_wide():
    user_model = easy_user_model()
    expected = bound(user_model, Posterior.of(user_model), context_inputs([CONTEXT]))
    h, high = np.log([expected.fps[0], expected.high_fps[0]])
    fps = np.exp(NormalDist(h, (high - h) / 1.645).inv_cdf(0.9))
    for width, uncertain in (0.01, True), (1.0, False):
        assert target(personal_qoe(user_model, "", width)) == (pytest.approx(fps, 1e-4), uncertain)


def test_a_calibration_is_surest_of_the_page_that_the_relay_assumes():
    contexts = [context_of("scroll", 400, view, view) for view in ({}, TEXT)]
    unseen, text = Posterior.of(easy_user_model()).predict(context_inputs(contexts))[1]
    assert unseen < text


@pytest.mark.parametrize("curve_share", [0, 1])
def test_a_user_may_follow_all_of_the_factorys_curve_or_none_of_it(curve_share):
    def least_fps(contexts):
        return 30 * (np.exp(context_inputs(contexts).typical) / 40) ** curve_share

    def accepts(fps, *context):
        return fps >= least_fps([context_of(*context)])[0]

    models = personal_qoe(learn(sit(SimpleNamespace(accepts=accepts))), "")
    speeds_px_s = np.array([100, 550, 2000])
    contexts = [context_of("scroll", speed_px_s, {}, {}) for speed_px_s in speeds_px_s]
    over = models["scroll"].targets({}, {}, speeds_px_s)[0] / least_fps(contexts)
    assert all(1 < each < 1.25 for each in over)


def test_no_target_is_under_20_whatever_the_ratings_say():
    user_model = learn([rating(fps, True) for fps in [40, 30, 20, 15] + [11] * 26])
    assert target(personal_qoe(user_model, ""))[0] == 20


def test_an_unfinished_calibration_changes_nothing():
    assert retrain(None, [], easy_ratings()[:-1]).user_model is None
    assert retrain(easy_user_model(), easy_ratings(), sit(Fixed(55))[:-1]).user_model is None


def test_rating_a_strange_context_narrows_its_bound():
    def difficulty(ratings):
        return fit(Answers.of(ratings)).predict(context_inputs([STRANGE]))[1][0]

    more = sit(Answerer(EASY), easy_ratings(), easy_user_model(), [STRANGE])
    assert difficulty([*easy_ratings(), *more]) < 0.7 * difficulty(easy_ratings())


@pytest.mark.parametrize("whim", [0.03, 0.1])
def test_the_bound_covers_whims_that_no_input_explains(whim):
    random, ratings = np.random.default_rng(0), []
    for index, least in enumerate(35 * random.lognormal(0, whim, size=60)):
        context = replace(CONTEXT, speed_px_s=500.0 + index)
        ratings += [rating(fps, fps >= least, "doubt", context) for fps in range(26, 48)]
    user_model = learn(ratings)
    _, low_fps, high_fps, _ = bound(user_model, Posterior.of(user_model), context_inputs([CONTEXT]))
    unseen = 35 * random.lognormal(0, np.hypot(whim, 0.045), size=1000)  # real pages differ too
    assert 0.8 < np.mean((low_fps < unseen) & (unseen < high_fps)) < 0.97


@pytest.mark.parametrize("calibrated", [True, False])
@pytest.mark.parametrize("rejected_fps", [[53], [42, 53], [42, 53, 53, 53]])
def test_retraining_never_returns_to_a_rate_that_was_called_choppy(calibrated, rejected_fps):
    current, old = (easy_user_model(), easy_ratings()) if calibrated else (None, ())
    user_model, _ = retrain(current, old, [rating(fps, False, "choppy") for fps in rejected_fps])
    assert target(personal_qoe(user_model, ""))[0] > 53


def test_a_complaint_reaches_only_like_contexts_and_a_later_yes_lifts_it():
    complaint = rating(55, False, "choppy")
    user_model, _ = retrain(easy_user_model(), easy_ratings(), [complaint])
    speeds = np.array([100.0, 500.0, 2000.0])
    for kind, raised in ("scroll", [False, True, False]), ("fling", [False] * 3):
        before, after = (
            personal_qoe(each, "")[kind].targets(TEXT, TEXT, speeds)[0]
            for each in (easy_user_model(), user_model)
        )
        assert list(after > before) == raised
    assert learn(
        [complaint, rating(57, True, "doubt"), rating(40, True, "doubt", STRANGE)]
    ).complaints == (complaint,)
    assert (
        retrain(
            user_model, [*easy_ratings(), complaint], [rating(40, True, "doubt")]
        ).user_model.complaints
        == ()
    )


def test_a_slow_trainer_does_not_replace_a_model_of_later_ratings(tmp_path):
    user = Store(tmp_path).user(1000)
    user.ratings.append(easy_ratings())
    user.conclude(easy_user_model(), "the session's end", upto=len(easy_ratings()))
    user.conclude(learn([rating(source="choppy")]), "begun in a pause", upto=9)
    assert user.user_model().value.calibrated
    assert not user.has_pending_data()


def test_a_model_that_is_no_better_on_held_back_ratings_is_refused():
    least = bound(
        easy_user_model(), Posterior.of(easy_user_model()), context_inputs([CONTEXT])
    ).fps[0]
    coin_tosses = [rating(least, said, "doubt") for said in (True, False) * 3]
    user_model, reason = retrain(easy_user_model(), easy_ratings(), coin_tosses)
    assert user_model is None
    assert "held-back" in reason


def test_a_follow_up_that_makes_the_model_forget_is_refused():
    guest, a_guest = Answerer(DEMANDING), []
    for start in range(8):
        contexts = usual().contexts[start::8]
        a_guest += sit(guest, [*easy_ratings(), *a_guest], easy_user_model(), contexts)
    _, reason = retrain(easy_user_model(), easy_ratings(), a_guest)
    assert reason.startswith("kept")


@pytest.mark.parametrize(("old_fps", "new_fps"), [(12, 45), (50, 30), (36, 42)])
def test_a_new_calibration_replaces_one_that_it_contradicts(old_fps, new_fps):
    old, new = sit(Fixed(old_fps)), sit(Fixed(new_fps))
    user_model, _ = retrain(learn(old), old, new)
    assert user_model.mean == learn(new).mean


def test_a_new_calibration_is_pooled_with_one_that_agrees():
    old, new = sit(Fixed(40)), sit(Fixed(41))
    user_model, _ = retrain(learn(old), old, new)
    assert np.trace(user_model.covariance) < np.trace(learn(new).covariance)


def test_stored_ratings_are_learned_once_and_a_rollback_lasts(tmp_path):
    store = Store(tmp_path)
    assert retrain_user(store, 1000) is None
    store.user(1000).ratings.append(easy_ratings())
    assert retrain_user(store, 1000).startswith("calibrated from")
    assert store.user(1000).user_model().value == easy_user_model()
    store.user(1000).model_store.rollback()
    assert retrain_user(store, 1000) is None
    assert store.user(1000).user_model().value is None
