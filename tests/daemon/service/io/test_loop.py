import math
import socket
from contextlib import closing
from functools import partial

import pytest

from cameld.service.io.clock import Clock
from cameld.service.io.loop import Loop


@pytest.fixture
def now():
    return [0.0]


@pytest.fixture
def loop(now):
    with closing(Loop(Clock(lambda: now[0], lambda: now[0]))) as loop:
        yield loop


@pytest.mark.parametrize(
    ("moved_to_s", "calls"), [(1, [1, 1, 1]), (3, [0, 0, 1]), (None, [0, 0, 0])]
)
def test_only_a_callbacks_latest_timer_counts(loop, now, moved_to_s, calls):
    called = []

    def callback():
        called.append(now[0])

    loop.call_at(2, callback)
    loop.call_at(moved_to_s, callback)
    for now[0], expected in zip((1, 2, 3), calls, strict=True):
        loop.stop()
        loop.run()
        assert len(called) == expected
    assert not loop.has_timers


@pytest.mark.parametrize("every_s", [1 / 60, 0.25, 1.0])
def test_a_deadline_that_keeps_moving_wakes_nothing(loop, now, monkeypatch, every_s):
    monkeypatch.setattr(loop, "_fire", lambda _: 1 / 0)
    for message in range(round(5 / every_s)):
        now[0] = message * every_s
        loop.stop()
        loop.run()
        loop.call_at(now[0] + 2, pytest.fail)
    assert loop.has_timers


def test_a_fault_in_a_callback_ends_the_loop(loop):
    loop.call_at(0, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        loop.run()


def test_a_timer_that_sets_itself_again_does_not_keep_a_descriptor_waiting(loop):
    order, (ours, theirs) = [], socket.socketpair()

    def again():
        order.append("timer")
        theirs.send(b"x")
        loop.call_at(0, again)

    def read(_events):
        order.append(ours.recv(9))
        loop.stop()

    with ours, theirs:
        loop.watch(ours.fileno(), read)
        loop.call_at(0, again)
        loop.run()
    assert order[:3] == ["timer", b"x", "timer"]


def test_due_timers_run_in_order_unless_an_earlier_one_cancels_them(loop, now):
    order = []
    second, third = partial(order.append, 2), partial(order.append, 3)
    loop.call_at(3, third)
    loop.call_at(2, second)
    loop.call_at(1, lambda: (order.append(1), loop.call_at(None, second)))
    now[0] = 3
    loop.stop()
    loop.run()
    assert order == [1, 3]


def test_a_deadline_may_be_endless(loop):
    loop.call_at(math.inf, pytest.fail)
    loop.stop()
    loop.run()
    assert loop.has_timers
