"""Moves are batched and merged only where that changes neither distance nor a fling."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cameld.relay.engines import CHROMIUM, FIREFOX
from support import wayland as wl


def batching(engine=FIREFOX, touch_px_s=None, units=1):
    stage = wl.Stage(engine=engine)
    hand = stage.drag(touch_px_s) if touch_px_s else lambda: wl.touchpad(stage.now_ms, units)
    stage.play(0.4, hand)
    return stage


def batch(stage, data):
    return stage.connection.events(data, stage.now_s, just_sent=False)


@pytest.mark.parametrize(
    ("engine", "touch_px_s", "waits"),
    [(FIREFOX, None, True), (FIREFOX, 300, True), (FIREFOX, 700, False), (CHROMIUM, None, False)],
)
def test_only_moves_that_cannot_change_a_fling_wait(engine, touch_px_s, waits):
    stage = batching(engine, touch_px_s)
    read_s = stage.connection.batching.read_s if stage.connection.batching else 0
    assert bool(read_s) == waits
    assert read_s < stage.now_s + 1 / 30


def test_a_dense_display_flings_at_lower_speeds_so_those_do_not_wait():
    stage = wl.Stage(engine=FIREFOX)
    stage.events(wl.words(wl.OUTPUT, 3, 2))
    stage.play(0.4, stage.drag(300))
    assert stage.pacer.target_fps
    assert not stage.connection.batching.read_s


def test_a_flick_from_a_rest_is_seen_at_its_own_speed_and_does_not_wait():
    stage = batching(touch_px_s=100)
    stage.wait(0.2)
    for step in (1, 2):
        stage.wait(0.008)
        stage.events(wl.touch_move(stage.now_ms, (0, 40 + 12 * step)))
    assert stage.pacer.motion.speed_px_s == pytest.approx(1500)
    assert not stage.connection.batching.read_s


@pytest.mark.parametrize("other", [wl.words(wl.DISPLAY, 0, 90), wl.frame(wl.OTHER_WINDOW, 90)])
def test_a_round_trip_or_another_window_does_not_wait(other):
    stage = batching()
    stage.requests(other)
    assert not stage.connection.batching.read_s


def test_touch_moves_are_merged_into_the_last_unless_the_finger_lifts():
    stage = batching(touch_px_s=100)
    moves = [wl.touch_move(stage.now_ms + 8 * n, (0, 40 + n)) for n in range(8)]
    assert batch(stage, b"".join(moves[:4])) == moves[3]
    with_lift = b"".join(moves[4:]) + wl.touch_up(stage.now_ms + 64)
    assert batch(stage, with_lift) == with_lift


def test_a_touchpad_that_speeds_up_keeps_every_move():
    stage = batching()
    flick = b"".join(wl.touchpad(stage.now_ms + 8 * n, 5 * n) for n in range(1, 5))
    assert batch(stage, flick) == flick


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(-200, 200), min_size=2, max_size=12), st.integers(0, 500))
def test_a_touchpads_distance_is_kept_exactly_wherever_a_read_ends(steps, cut):
    stage = batching(units=0.5)
    data = b"".join(wl.touchpad(stage.now_ms + 8 * n, step / 256) for n, step in enumerate(steps))
    passed = list(wl.split(batch(stage, data[:cut]) + batch(stage, data[cut:])))
    assert sum(words[2] for _, opcode, words in passed if opcode == 4) % 2**32 == sum(steps) % 2**32
    assert [opcode for _, opcode, _ in passed] == [6, 4, 5] * (len(passed) // 3)
    assert cut or len(passed) == 3
