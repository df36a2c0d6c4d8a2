"""Gestures in, frames paced and counted: the relay's core against a scripted browser."""

import itertools
import math

import pytest

from cameld.relay.engines import CHROMIUM, FIREFOX
from support import wayland as wl


def rate(times):
    return (len(times) - 1) / (times[-1] - times[0])


def refreshes_between(times, hz):
    return {round((b - a) * hz) for a, b in itertools.pairwise(times)}


@pytest.mark.parametrize(
    ("hz", "fps", "lengths"),
    [
        (60, 30, {2}),
        (60, 20, {3}),
        (60, 40, {1, 2}),
        (90, 45, {2}),
        (120, 60, {2}),
        (120, 50, {2, 3}),
    ],
)
def test_a_drag_is_paced_to_the_target_on_the_displays_refreshes(hz, fps, lengths):
    stage = wl.Stage(fps, hz)
    times = stage.play(3, stage.drag(400))[10:]
    assert rate(times) == pytest.approx(fps, rel=0.02)
    assert refreshes_between(times, hz) == lengths
    assert stage.sent("hello")[0]["refresh_hz"] == hz
    for report in stage.sent("frames")[1:]:
        assert (report["fps"], report["asked_fps"]) == pytest.approx((fps, fps), rel=0.05)


def test_nothing_is_paced_or_said_outside_a_gesture():
    stage = wl.Stage()
    assert rate(stage.play(1)) == pytest.approx(60)
    assert (stage.said, stage.pacer.deadline_s) == ([], math.inf)


def test_another_window_keeps_its_rate():
    stage = wl.Stage()
    assert rate(stage.play(1, stage.drag(400), surface=wl.OTHER_WINDOW)) == pytest.approx(60)


def test_a_subsurface_that_is_made_in_mid_gesture_is_paced():
    stage = wl.Stage()
    hand = stage.drag(400)
    stage.play(0.3, hand)
    stage.requests(
        wl.words(wl.COMPOSITOR, 0, 60) + wl.words(wl.SUBCOMPOSITOR, 1, 61, 60, wl.WINDOW)
    )
    assert rate(stage.play(1, hand, surface=60)[2:]) == pytest.approx(30, rel=0.05)


def test_a_program_that_is_no_browser_keeps_its_rate():
    stage = wl.Stage()
    stage.connection.is_browser = False
    assert rate(stage.play(1, stage.drag(400))) == pytest.approx(60)


def test_a_window_follows_the_output_that_it_is_on():
    stage = wl.Stage()
    stage.requests(wl.bind("wl_output", 50))
    stage.events(wl.mode(50, 120) + wl.words(wl.WINDOW, 0, wl.OUTPUT))
    stage.play(0.2, stage.drag(400))
    stage.events(wl.words(wl.WINDOW, 0, 50) + wl.words(wl.WINDOW, 1, wl.OUTPUT))
    stage.play(0.2, stage.drag(400))
    assert [hello["refresh_hz"] for hello in stage.sent("hello")] == [60, 120]


def test_the_interval_is_restated_only_in_a_gesture():
    stage = wl.Stage(engine=FIREFOX)

    def restated_ns():
        stage.requests(wl.words(wl.PRESENTATION, 1, wl.CONTENT, 70))
        passed = stage.events(wl.words(70, 1, 0, 5, 6, 16_666_666, 0, 7, 1) + wl.words(1, 1, 70))
        return next(wl.split(passed))[2][3]

    assert restated_ns() == 16_666_666
    stage.play(0.3, stage.drag(400))
    assert restated_ns() == 33_333_333
    stage.wait(1)
    assert restated_ns() == 16_666_666


def test_a_daemon_that_hangs_is_ignored_within_a_second():
    stage = wl.Stage()
    hand = stage.drag(400)
    stage.play(0.6, hand)
    stage.answers = False
    stage.play(0.9, hand)
    assert rate(stage.play(0.5, hand)) == pytest.approx(60)


def test_a_slow_browser_is_reported_soon():
    stage = wl.Stage()
    hand, turns = stage.drag(400), itertools.count()
    stage.play(0.4, hand, draws=lambda: next(turns) % 4 == 0)
    (report,) = stage.sent("frames")
    assert report["fps"] < 0.6 * report["asked_fps"]


@pytest.mark.parametrize("pause_s", [0.1, 0.2, 1.0])
def test_a_resting_finger_is_no_miss(pause_s):
    stage = wl.Stage()
    hand = stage.drag(400)
    for _ in range(3):
        stage.play(0.3, hand)
        stage.wait(pause_s)
    stage.wait(1)
    assert stage.sent("frames")
    assert all(report["fps"] > 0.95 * report["asked_fps"] for report in stage.sent("frames"))


@pytest.mark.parametrize("touches", [1, 2], ids=["one wl_touch", "two, as in Firefox"])
@pytest.mark.parametrize(("hz", "fps", "moves_hz"), [(60, 30, 22), (60, 60, 40), (120, 120, 65)])
def test_a_frame_for_every_move_is_no_miss_however_few_the_moves(hz, fps, moves_hz, touches):
    stage = wl.Stage(fps, hz)
    stage.requests(wl.words(wl.SEAT, 2, 60))

    def send(events):
        copy = b"".join(wl.words(60, opcode, *words) for _, opcode, words in wl.split(events))
        stage.events(events + copy * (touches - 1))

    send(wl.touch_down(stage.now_ms, 0, 0))
    for step in range(2 * moves_hz):
        send(wl.touch_move(stage.now_ms, (0, 20 + 1.1 * step)))
        stage.wait(0.004)
        stage.requests(wl.frame(wl.CONTENT, 30))
        stage.wait(1 / moves_hz - 0.004)
    assert stage.sent("frames")
    for report in stage.sent("frames"):
        assert (report["fps"], report["asked_fps"]) == pytest.approx((moves_hz, moves_hz))


def test_the_end_of_a_page_is_no_miss_and_frees_the_hardware():
    stage = wl.Stage()
    hand = stage.drag(400)
    stage.play(0.6, hand)
    stage.play(0.6, hand, draws=lambda: False)
    assert stage.said[-1]["phase"] == "end"
    assert rate(stage.play(1, hand)[5:]) == pytest.approx(30, rel=0.05)
    assert all(report["fps"] > 0.9 * report["asked_fps"] for report in stage.sent("frames"))


@pytest.mark.parametrize(
    ("engine", "speed_px_s", "misses"),
    [(FIREFOX, 240, False), (FIREFOX, 120, True), (FIREFOX, 480, True), (CHROMIUM, 240, True)],
)
def test_firefox_stretching_the_end_of_a_page_is_no_miss(engine, speed_px_s, misses):
    stage = wl.Stage(engine=engine)
    stage.play(2, stage.drag(speed_px_s), draws=lambda: stage.now_s * 60 % 4 < 1)
    assert any(each["fps"] < 0.6 * each["asked_fps"] for each in stage.sent("frames")) == misses


def test_turning_back_from_the_end_of_a_page_is_no_miss():
    stage = wl.Stage()

    def scroll(units):
        return lambda: wl.touchpad(stage.now_ms, units)

    stage.play(0.4, scroll(1))
    stage.play(0.3, scroll(1), draws=lambda: False)
    stage.play(0.6, scroll(-1))
    assert all(report["fps"] > 0.9 * report["asked_fps"] for report in stage.sent("frames"))


@pytest.mark.parametrize("engine", [CHROMIUM, FIREFOX])
def test_a_fling_slows_down_and_ends_even_on_an_animated_page(engine):
    stage = wl.Stage(engine=engine)
    stage.play(0.2, stage.drag(2000))
    stage.events(wl.touch_up(stage.now_ms))
    assert rate(stage.play(0.7)[1:]) == pytest.approx(30, rel=0.05)
    stage.play(2.5)
    *speeds, last = stage.sent("gesture", kind="fling")
    assert speeds[0]["speed"] > 1500 > 900 > speeds[-1]["speed"]
    assert last["phase"] == "end"
    assert rate(stage.play(0.5)) == pytest.approx(60)


@pytest.mark.parametrize(("scale", "fps"), [(1, 60), (2, 30)])
def test_an_animation_is_not_paced_after_a_lift_too_slow_for_firefox_to_fling(scale, fps):
    stage = wl.Stage(engine=FIREFOX)
    stage.events(wl.words(wl.OUTPUT, 3, scale))
    stage.play(0.3, stage.drag(400))
    stage.events(wl.touch_up(stage.now_ms))
    assert rate(stage.play(1)[1:]) == pytest.approx(fps, rel=0.05)


def test_a_fractional_scale_counts_where_the_browser_draws_at_it():
    stage = wl.Stage(engine=FIREFOX)
    manager = wl.bind("wp_fractional_scale_manager_v1", 50)
    stage.requests(manager + wl.words(50, 1, 51, wl.CONTENT))
    stage.events(wl.words(wl.OUTPUT, 3, 2) + wl.words(51, 0, 150))
    stage.play(0.2, stage.drag(400))
    assert stage.pacer.window.slowest_fling_px_s == 500 / 1.25


def test_a_fling_is_over_when_its_frames_stop_or_a_finger_catches_it():
    for ending in (lambda s: s.wait(0.55), lambda s: s.events(wl.touch_down(s.now_ms, 0, 0))):
        stage = wl.Stage(engine=FIREFOX)
        stage.play(0.2, stage.drag(4000))
        stage.events(wl.touch_up(stage.now_ms))
        stage.play(0.2)
        ending(stage)
        assert (stage.said[-1]["phase"], stage.pacer.window) == ("end", None)


def test_the_table_is_followed_without_asking_until_the_hardware_must_change():
    stage = wl.Stage()
    stage.speeds, stage.targets, stage.suited = [200, 800, 2000], [20, 30, 60], {"most_fps": 30}
    for units, fps, said in [(0.2, 20, 1), (0.6, 30, 1)]:
        stage.play(0.15, lambda units=units: wl.touchpad(stage.now_ms, units))
        assert (stage.pacer.target_fps, len(stage.sent("gesture"))) == (fps, said)
    stage.play(0.1, lambda: wl.touchpad(stage.now_ms, 2))
    assert stage.pacer.target_fps is None
    assert stage.sent("gesture")[1]["speed"] > 800


def test_a_short_gesture_is_paced_without_waking_the_daemon():
    stage = wl.Stage()
    stage.quiet_s = 0.15
    stage.play(0.1, lambda: wl.touchpad(stage.now_ms, 1))
    stage.wait(1)
    stage.said.clear()
    stage.play(0.1, stage.drag(400))
    assert stage.pacer.target_fps == 30
    stage.events(wl.touch_down(stage.now_ms, 0, 0))
    stage.wait(1)
    assert stage.said == []
    stage.play(0.3, lambda: wl.touchpad(stage.now_ms, 1))
    assert [each["phase"] for each in stage.sent("gesture")] == ["begin"]


def test_the_gesture_after_a_long_one_is_reported_at_once():
    stage = wl.Stage()
    stage.quiet_s = 0.15

    def begins(seconds):
        stage.said.clear()
        stage.play(seconds, stage.drag(2000))
        stage.events(wl.touch_down(stage.now_ms, 0, 0))
        stage.wait(1)
        return [each["lasted_ms"] for each in stage.sent("gesture", phase="begin")]

    begins(0.1)  # this fetches the table
    waited = [pytest.approx(165, abs=20)]
    assert [begins(s) for s in (0.4, 0.6, 0.6, 0.1, 0.1)] == [waited, waited, [None], [None], []]


def test_pacing_returns_with_the_daemons_answers():
    stage = wl.Stage()
    stage.play(0.3, stage.drag(400))
    stage.answers = False
    stage.wait(1)
    assert rate(stage.play(0.5, lambda: wl.touchpad(stage.now_ms, 1))) == pytest.approx(60)
    stage.answers = True
    times = stage.play(1.5, lambda: wl.touchpad(stage.now_ms, 1))
    assert rate(times[-15:]) == pytest.approx(30, rel=0.02)
