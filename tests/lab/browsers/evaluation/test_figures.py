import pytest

from camel_lab.browsers.evaluation import costs, mixed, report, scrolling
from cameld.errors import UserError


def turn(browser_s, relay_s=0.0, fps=60, distance_px=1000, live=False):
    cpu_s = {"browser": browser_s, "compositor": 0.0, "relay": relay_s, "daemon": relay_s}
    return {"cpu_s": cpu_s, "fps": fps, "distance_px": distance_px, "live": live}


def test_every_page_weighs_the_same_and_our_own_time_is_charged():
    off = [turn(1), turn(10, live=True), turn(1, distance_px=0)]
    on = [turn(0.4, 0.05, 30, 990), turn(9, 0.5, 30, 1030, live=True), turn(0.1, distance_px=0)]
    case = scrolling.summarise(off, on)
    assert case["cpu_saving"] == pytest.approx(0.25)
    assert case["distance_error"] == pytest.approx(0.02)
    assert (case["fps"], case["unpaced_fps"]) == (30, 60)
    overall = report.summary({"cases": [case]})["cases"]
    assert (overall["saved_pages"], overall["live_pages"]) == pytest.approx((0.5, 0))


def curve_point(gesture, inputs_hz, fps):
    """Its gesture fills four fifths of the turn."""
    relay_ms = 0.8 * (0.1 * fps + 0.04 * inputs_hz + 1)
    rates = {"fps": fps, "frames_per_s": 0.8 * fps, "inputs_per_s": 0.8 * inputs_hz}
    about = {"browser": "chromium", "gesture": gesture, "target_fps": fps}
    return about | rates | {"cpu_ms_per_s": {"relay": relay_ms}}


def test_the_relays_costs_are_recovered_from_the_curve():
    drags = [curve_point("drag", 120, fps) for fps in (20, 30, 60)]
    wheels = [curve_point("wheel", 10, fps) for fps in (20, 30, 60)]
    unrelayed = drags[0] | {"target_fps": None, "cpu_ms_per_s": {"relay": 0}}
    assert costs.relay_costs([unrelayed]) == {}
    both = costs.relay_costs([unrelayed, *drags, *wheels])["chromium"]
    assert both == {"frame_us": 100, "input_us": 40, "second_us": 1000 + 40 * 65, "error": 0}
    assert "40 µs an input event" in costs.describe("chromium", both)
    one = costs.relay_costs(drags)["chromium"]
    assert (one["frame_us"], one["input_us"], one["second_us"]) == (100, None, 5800)


def test_a_case_in_which_nothing_moved_is_an_error_and_no_saving():
    with pytest.raises(UserError, match="No page scrolled"):
        scrolling.summarise([turn(1, distance_px=0)], [turn(0.1, distance_px=0)])


@pytest.mark.parametrize(
    ("scrolling_s", "video_s", "expected"),
    [(1.1, 2.2, 0.1), (1.1, 1.9, 0.01 / 0.19), (2.1, 2.2, None)],
    ids=["the whole difference", "our own time, where noise hides it", "no gain"],
)
def test_break_even(scrolling_s, video_s, expected):
    seconds = {"scrolling": 5, "video": 10}
    off = mixed.Account(seconds, {"scrolling": 2, "video": 2})
    on = mixed.Account(seconds, {"scrolling": scrolling_s, "video": video_s}, {"video": 0.1})
    assert mixed.break_even(off, on, ["video"]) == pytest.approx(expected)
