"""Which questions a session asks, and which sessions are believed."""

import itertools
from dataclasses import replace
from types import SimpleNamespace

import pytest

from camel_lab.sim.calibration import sit
from cameld.learn.qoe.questions import CalibrationSession
from cameld.learn.qoe.retrain import learn, retrain
from cameld.learn.qoe.sessions import Session, calibrations, outdated, right_answer, split
from support.ratings import CONTEXT, Fixed, rating, target

QUEUE = [replace(CONTEXT, speed_px_s=speed_px_s) for speed_px_s in (100.0, 500.0, 2000.0)]


class Presser:
    """Answers without looking."""

    def __init__(self, answers):
        self._answers = iter(answers)

    def accepts(self, *_question):
        return next(self._answers)


@pytest.fixture(scope="module")
def earlier():
    return sit(Fixed(40))


@pytest.fixture(scope="module")
def user_model(earlier):
    return learn(earlier)


@pytest.mark.parametrize("pattern", ["y", "n", "yn", "ny", "yyn", "nny", "yynn"])
@pytest.mark.parametrize("refresh_hz", [60, 120])
def test_a_user_who_does_not_look_changes_nothing(pattern, refresh_hz, earlier, user_model):
    ratings = sit(Presser(key == "y" for key in itertools.cycle(pattern)), refresh_hz=refresh_hz)
    assert split(ratings)[0].failed
    assert retrain(None, [], ratings).user_model is None
    assert retrain(user_model, earlier, ratings).user_model is None


def test_answering_fine_to_everything_is_stopped_early_and_an_honest_retry_stands_alone(earlier):
    careless = sit(Presser(itertools.repeat(True)))
    assert len(careless) < 10
    assert learn([*careless, *sit(Fixed(40), careless)]).mean == learn(earlier).mean


def test_a_follow_up_is_checked_too(earlier, user_model):
    careless = sit(Presser(itertools.repeat(True)), earlier, user_model, QUEUE)
    assert retrain(user_model, earlier, careless).user_model is None


@pytest.mark.parametrize(("right", "least", "most"), [(0.5, 0, 0.08), (0.9, 0.96, 1)])
def test_a_guesser_seldom_passes_the_checks_and_an_attentive_user_seldom_fails(right, least, most):
    def chance_of_passing(checks):
        session = Session(follow_up=False, answers=dict(enumerate(checks)))
        if session.failed or not session.checks_left:
            return not session.failed
        hit, miss = (chance_of_passing([*checks, rating(8, said)]) for said in (False, True))
        return right * hit + (1 - right) * miss

    assert least < chance_of_passing([]) < most


def test_thirty_fines_stored_by_the_first_release_do_not_count_as_a_calibration():
    assert not calibrations([rating(fps) for fps in [40, 30, 20, 14] + [10] * 26])
    assert calibrations([rating(fps, fps >= 40) for fps in range(25, 55)])


def test_one_missed_check_only_brings_more_checks(earlier):
    answers = itertools.count(1)
    slipper = SimpleNamespace(accepts=lambda fps, *_: next(answers) == 2 or fps >= 40)
    [session] = calibrations(sit(slipper))
    assert (len(session.misses), len(session.checks)) == (1, 8)
    assert list(session.opinions.values())[:-1] == list(split(earlier)[0].opinions.values())[:-1]


@pytest.mark.parametrize(
    ("full_hz", "wanted_fps"), [(48, 30), (60, 40), (90, 75), (120, 40), (120, 100)]
)
def test_questions_can_be_shown_and_find_the_rate_on_any_display(full_hz, wanted_fps):
    ratings = sit(Fixed(wanted_fps), refresh_hz=full_hz)
    assert len(ratings) <= 33
    assert all(18 <= each.fps < full_hz for each in ratings if right_answer(each) is None)
    assert wanted_fps <= target(learn(ratings)) < 1.2 * wanted_fps


@pytest.mark.parametrize("wanted_fps", [15, 59])
def test_a_calibration_ends_early_once_it_is_sure(wanted_fps):
    ratings = sit(Fixed(wanted_fps))
    assert len(ratings) < 20
    assert calibrations(ratings)


@pytest.mark.parametrize("done", [1, 8, 13])
def test_a_stopped_session_resumes_with_the_question_it_would_have_asked(done, earlier, user_model):
    complaint = rating(20, False, "choppy", replace(CONTEXT, kind="pinch"))
    resumed = CalibrationSession([*earlier[:done], complaint])
    assert resumed.done == done
    assert resumed.rating(resumed.question(60), earlier[done].acceptable, 60) == earlier[done]

    later = sit(Fixed(40), earlier, user_model, QUEUE)
    resumed = CalibrationSession([*earlier, *later[:done]], user_model, QUEUE)
    assert resumed.done == done
    assert resumed.rating(resumed.question(60), later[done].acceptable, 60) == later[done]


def test_a_follow_up_rates_each_queued_context_and_makes_a_few_spot_checks(earlier, user_model):
    [session] = split(sit(Fixed(40), earlier, user_model, QUEUE))
    opinions = list(session.opinions.values())
    assert [each.scene for each in opinions[:18]] == [c for c in QUEUE for _ in range(6)]
    assert [each.spot_check for each in opinions] == [False] * 18 + [True] * 3
    assert len(session.answers) == CalibrationSession(earlier, user_model, QUEUE).total
    assert not session.shortfalls


def test_a_spot_check_finds_a_wrong_target_that_nothing_flagged(earlier, user_model):
    later = sit(Fixed(54), earlier, user_model, uncertain_samples=[])
    shortfalls = split(later)[0].shortfalls.values()
    mended, _ = retrain(user_model, earlier, later)
    assert shortfalls
    assert all(target(mended, each.scene) > each.fps for each in shortfalls)
    assert outdated([*earlier, *later])
    assert not outdated([*earlier, *later, *sit(Fixed(54))])
