"""Moves that are passed on unread, and decoded together at the next frame."""

import pytest

from cameld.relay.engines import FIREFOX
from support import wayland as wl


def flick(stage, hand, lift):
    """A frame for every fourth move. Returns the most reads that waited, and the fling."""
    most = 0
    for step in range(119):
        moves = hand(stage.now_ms, step)
        assert stage.events(moves) == moves
        most = max(most, len(stage.pacer.postponed))
        if step % 4 == 3:
            stage.requests(wl.frame(wl.CONTENT, 30))
        stage.wait(1 / 120)
    stage.events(lift(stage.now_ms))
    return most, stage.pacer.motion


@pytest.mark.parametrize(
    ("hand", "lift"),
    [
        (lambda ms, step: wl.touch_move(ms, (0, step**2 / 10)), wl.touch_up),
        (
            lambda ms, step: wl.touchpad(ms, step / 50),
            lambda ms: wl.words(wl.POINTER, 7, ms, 0) + wl.words(wl.POINTER, 5),
        ),
    ],
    ids=["touch", "touchpad"],
)
def test_the_fling_and_the_frames_are_those_of_moves_read_at_once(hand, lift):
    late, prompt = wl.Stage(), wl.Stage()
    prompt.connection.postpone = lambda *_: False
    results = []
    for stage in (late, prompt):
        stage.events(wl.touch_down(stage.now_ms, 0, 0))
        most, fling = flick(stage, hand, lift)
        reported_ms = sum(each["ms"] for each in stage.sent("frames"))
        assert all(each["fps"] == pytest.approx(30) for each in stage.sent("frames"))
        results.append((most, fling, round(reported_ms)))
    assert [most for most, _, _ in results] == [4, 0]
    assert results[0][1:] == results[1][1:]
    assert results[0][1].kind == "fling"


def test_a_change_of_speed_is_seen_soon_although_no_frame_comes():
    stage = wl.Stage()
    stage.speeds, stage.targets = [800], [20, 40]
    stage.play(0.2, lambda: wl.touchpad(stage.now_ms, 0.5))
    assert stage.pacer.target_fps == 20
    stage.play(0.06, lambda: wl.touchpad(stage.now_ms, 10), draws=lambda: False)
    assert stage.pacer.target_fps == 40


def test_the_id_of_a_device_that_is_gone_is_no_longer_taken_for_it():
    stage = wl.Stage()
    hand = stage.drag(400)
    stage.play(0.2, hand)
    stage.pacer.tick(stage.now_s)
    stage.events(hand())
    assert stage.pacer.postponed
    stage.events(wl.words(wl.DISPLAY, 1, wl.TOUCH))
    stage.events(hand())
    assert not stage.pacer.postponed


def test_firefoxs_moves_are_read_at_once_since_its_batches_depend_on_the_speed():
    stage = wl.Stage(engine=FIREFOX)
    hand = stage.drag(900)
    stage.play(0.2, hand)
    assert not stage.connection.postpone(hand(), stage.now_s)
