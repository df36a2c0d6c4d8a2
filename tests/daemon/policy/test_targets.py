"""Even cadences until a user consents, the user's own choice, and the relay's table."""

import math
from bisect import bisect_left

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cameld.policy.events import Advise, Choppy, Conditions, Decide, Erased, Joined, Received, Tick
from cameld.policy.targets import TargetRule
from cameld.policy.tuning import Tuning
from cameld.protocol.messages import Frames, Gesture, Hello, Page
from support.policy import PATCHED, Bench, models, only

RELAY = Hello(1, can_drop_events=True, reports_frames=True, paces_frames=True)


@settings(max_examples=200, derandomize=True, database=None)
@given(st.floats(20, 200), st.sampled_from([59.94, 60, 90, 120, 144]), st.floats(0, 1))
def test_an_uncalibrated_user_gets_the_lowest_even_rate_that_is_enough(least_fps, hz, margin):
    refreshes = hz / TargetRule(hz, margin, 1, False, None).fps(least_fps)
    wanted_fps = least_fps * (1 + margin)
    if hz > 60:  # a frame may outlast a refresh by as much as it could at 60 Hz
        wanted_fps = 1 / (1 / hz + max(1 / wanted_fps - 1 / 60, 0))
    assert refreshes == pytest.approx(round(refreshes))
    assert hz / refreshes >= min(wanted_fps, hz) * 0.99
    assert hz / (refreshes + 1) < wanted_fps


def test_an_uncalibrated_user_is_given_no_uneven_frames_to_catch_up():
    bench = Bench()
    bench.handle(Joined(0, PATCHED, models(calibrated=False)))
    bench.gesture("begin", 100)
    bench.frames(20)
    assert bench.decision.target_fps == 30
    bench.handle(Choppy(0, 1))
    assert bench.decision.target_fps == 60


@pytest.mark.parametrize("hello", [PATCHED, RELAY])
@pytest.mark.parametrize(("chosen", "fps"), [(15, 15), (45, 45), (90, 60), (math.inf, 60)])
def test_a_choice_holds_at_every_speed_and_at_once(hello, chosen, fps):
    bench = Bench(hello)
    bench.gesture("begin", 100)
    bench.handle(Joined(0, hello, models(), chosen))
    assert bench.decision.target_fps == fps
    bench.gesture("update", 5000, after_s=0.3)
    bench.frames(10)
    assert bench.decision.target_fps == fps


def test_a_choice_of_30_is_every_other_refresh_at_59_94_hz():
    assert TargetRule(59.94, 0, 1, False, 30).fps(50) == 29.97


@pytest.mark.parametrize("speed", [5, 130, 800, 3000, 20000])
def test_the_table_is_never_below_the_curve_and_agrees_with_the_decision(speed):
    bench = Bench(RELAY, work_ms=2)
    speeds, targets = bench.table.speeds, bench.table.targets["scroll"]
    (decide,) = only(Decide, bench.gesture("begin", speed))
    least_fps, most_fps = decide.suited
    fps = targets[bisect_left(speeds, speed, hi=len(speeds) - 1)]
    curve_fps = min((20 + speed / 100) * 1.1, 60)
    assert curve_fps <= fps == decide.decision.target_fps < curve_fps * 1.15
    assert least_fps < fps <= most_fps


def test_beyond_the_tables_range_the_hardware_changes():
    bench = Bench(RELAY, work_ms=0.8)
    (decide,) = only(Decide, bench.gesture("begin", 100))
    speeds, targets = bench.table.speeds, bench.table.targets["scroll"]
    most_fps = decide.suited.most_fps
    level, within = bench.level, sum(fps <= most_fps for fps in targets)
    bench.gesture("update", speeds[within - 1])
    assert bench.level == level
    bench.gesture("update", speeds[within])
    assert bench.level > level


def test_the_table_is_sent_again_whenever_it_changes_and_only_then():
    bench, own = Bench(RELAY), models()
    bench.gesture("begin", 100)
    bench.gesture("end")

    def slowest_fps(event):
        return [each.table.targets["scroll"][0] for each in only(Advise, bench.handle(event))]

    assert slowest_fps(Joined(0, RELAY, own)) == []
    assert slowest_fps(Conditions(profiled=True)) == []
    assert slowest_fps(Conditions(enabled=False)) == [60]
    assert slowest_fps(Conditions()) == [pytest.approx(22.1, abs=0.1)]
    assert slowest_fps(Tuning(margin=0)) == [pytest.approx(20.1, abs=0.1)]
    assert slowest_fps(Choppy(0, 1)) == [pytest.approx(25.2, abs=0.1)]
    assert slowest_fps(Erased(0)) == [pytest.approx(20.1, abs=0.1)]
    assert slowest_fps(Received(0, Page(1, {"extra": 5}))) == [pytest.approx(30.1, abs=0.1)]
    assert slowest_fps(Joined(0, RELAY, own, 40)) == [40]


def test_the_table_follows_the_page_in_use():
    bench = Bench(RELAY)
    bench.handle(Received(0, Page(2, {})))
    assert bench.table.page == 2
    actions = bench.gesture("begin", page=1)
    assert [type(each) for each in only(Advise | Decide, actions)] == [Advise, Decide]
    assert bench.table.page == 1


def test_a_recording_misses_no_gesture():
    bench = Bench(RELAY)
    assert bench.table.quiet_s > 0
    bench.handle(Conditions(recording=True))
    assert bench.table.quiet_s == 0


def test_a_report_is_judged_by_the_rate_that_the_relay_asked_for():
    bench = Bench(RELAY)
    bench.gesture("begin", 3000)
    level = bench.level
    bench.handle(Received(0, Frames(1, 25, 500, asked_fps=25)), 0.5)
    assert bench.level == level
    bench.handle(Received(0, Frames(1, 25, 500, asked_fps=50)), 0.5)
    assert bench.level > level


def test_no_model_runs_before_a_reply_even_in_a_new_viewport():
    bench, own = Bench(), models()
    bench.handle(Joined(0, PATCHED, own))
    bench.handle(Received(0, Page(1, {}, ({}, {}, {}, {"extra": 10}), 500)))
    runs = own.qoe["scroll"].runs
    bench.handle(Received(0, Gesture(1, 7, "scroll", "begin", 800, 1000)))
    assert (own.qoe["scroll"].runs, bench.controller.deadline_s) == (runs, bench.now_s)
    before_fps = bench.decision.target_fps
    bench.handle(Tick())
    assert bench.decision.target_fps == pytest.approx(before_fps + 11)
    assert bench.controller.deadline_s > bench.now_s + 1


def test_lost_frames_widen_the_tables_margin_for_a_while():
    bench = Bench(RELAY)
    usual = bench.table.targets["scroll"][0]
    bench.gesture("begin", 100)
    bench.frames(bench.decision.target_fps - 1, ms=1000)
    assert bench.table.targets["scroll"][0] == usual
    bench.frames(bench.decision.target_fps - 2, ms=1000)
    for _ in range(5):
        assert bench.table.targets["scroll"][0] == pytest.approx(usual * 1.25 / 1.1)
        bench.frames(bench.decision.target_fps, ms=1000)
    assert bench.table.targets["scroll"][0] == usual


@pytest.mark.parametrize(("calibrated", "chosen"), [(False, None), (True, 45)])
def test_lost_frames_change_no_even_or_chosen_rate(calibrated, chosen):
    bench = Bench(RELAY)
    bench.handle(Joined(0, RELAY, models(calibrated), chosen))
    bench.gesture("begin", 700)
    assert not only(Advise, bench.frames(5, ms=1000))
