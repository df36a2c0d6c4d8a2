from dataclasses import replace

import pytest

from cameld.board import Board
from cameld.policy import client
from cameld.policy.events import (
    Apply,
    Began,
    Choppy,
    Conditions,
    Decide,
    Joined,
    Received,
    Refuse,
    Rejected,
    Spent,
    UncertainSample,
)
from cameld.protocol.messages import Hello, Page
from support.policy import PATCHED, Bench, models, only

STOCK = Hello(1)


def test_the_target_is_the_prediction_plus_the_margin_and_erf_delivers_it():
    bench = Bench(replace(PATCHED, input_hz=120))
    actions = bench.gesture("begin", 800)
    assert [type(action) for action in actions] == [Apply, Decide, Began]
    assert bench.decision.target_fps == pytest.approx(28 * 1.1)
    assert 120 / bench.decision.erf == pytest.approx(28 * 1.1)


def test_a_heavier_page_gets_a_faster_setting():
    light, heavy = Bench(work_ms=0.3), Bench(work_ms=1.2)
    light.gesture("begin"), heavy.gesture("begin")
    assert light.level < heavy.level


def test_if_nothing_drops_events_the_target_follows_the_display():
    bench = Bench(Hello(1, reports_frames=True), work_ms=0.3)
    bench.gesture("begin")
    assert (bench.decision.erf, bench.decision.target_fps) == (1, 60)
    level = bench.level
    bench.handle(Joined(0, Hello(1, "", 120, 120, reports_frames=True), models()))
    assert (bench.decision.erf, bench.decision.target_fps) == (1, 120)
    assert bench.level > level


def test_clocks_are_capped_only_where_the_result_can_be_checked():
    bench = Bench(Hello(1, can_drop_events=True))
    bench.gesture("begin")
    assert bench.setting is None
    assert bench.decision.erf > 1
    bench.handle(Conditions(profiled=True))
    assert bench.setting is not None


def test_a_machine_without_cpufreq_still_gets_event_rates():
    bench = Bench(board=Board("none", ()))
    assert not only(Apply, bench.gesture("begin") + bench.frames(30))
    assert bench.decision.erf > 1


def test_standing_by_gives_everything_back_in_mid_gesture():
    bench = Bench()
    bench.gesture("begin")
    bench.handle(Conditions(enabled=False))
    assert (bench.setting, bench.decision.erf) == (None, 1)


def test_a_client_that_neither_paces_nor_reports_is_not_worth_watching():
    bench = Bench(STOCK)
    bench.handle(Conditions(profiled=True))
    assert not bench.controller.can_help(0)
    assert Bench().controller.can_help(0)


def test_the_coming_viewport_depends_on_the_direction():
    bench = Bench(margin=0)
    bench.handle(Received(0, Page(1, {}, ({"extra": 1}, {"extra": 2}, {"extra": 8}), 1000)))
    bench.gesture("begin", scroll_y=1100)
    assert bench.decision.target_fps == pytest.approx(28 + 2 + 8)
    bench.gesture("begin", scroll_y=1000)
    assert bench.decision.target_fps == pytest.approx(28 + 2 + 1)


def test_speed_is_averaged_over_50_ms():
    bench = Bench(margin=0)
    bench.gesture("begin", 400)
    bench.gesture("update", 1200, after_s=0.02)
    assert bench.decision.target_fps == pytest.approx(28)
    bench.gesture("update", 1600, after_s=0.06)
    assert bench.decision.target_fps == pytest.approx(36)


def test_small_changes_of_speed_are_followed_once_they_add_up():
    bench = Bench(margin=0)
    bench.gesture("begin", 800)
    for speed in (820, 840, 860):
        bench.gesture("update", speed, after_s=0.06)
        assert bench.decision.target_fps == pytest.approx(28)
    bench.gesture("update", 880, after_s=0.06)
    assert bench.decision.target_fps > 28.5


def test_a_steady_scroll_still_notices_what_comes_into_view():
    bench = Bench(margin=0)
    bench.handle(Received(0, Page(1, {}, ({}, {}, {"extra": 8}), 1000)))
    bench.gesture("begin", scroll_y=0)
    for step in range(1, 10):
        bench.gesture("update", scroll_y=80 * step)
    assert bench.decision.target_fps == pytest.approx(28 + 8)


def test_turning_round_at_a_steady_speed_is_noticed_at_once():
    bench = Bench(margin=0)
    bench.handle(Received(0, Page(1, {}, ({"extra": 8}, {}, {}), 1000)))
    for phase, scroll_y in (("begin", 1000), ("update", 1020), ("update", 1010)):
        bench.gesture(phase, after_s=0.02, scroll_y=scroll_y)
    assert bench.decision.target_fps == pytest.approx(28 + 8)


def test_a_last_change_of_speed_does_not_reprice_the_whole_gesture():
    def joules(last_speed):
        bench = Bench()
        bench.gesture("begin", 2500), bench.gesture("update", last_speed, after_s=2)
        return only(Spent, bench.gesture("end", after_s=0))[0].usage.estimate().joules

    assert joules(60) == pytest.approx(joules(2500))


def test_a_wavering_speed_does_not_make_it_flap():
    bench = Bench()
    bench.gesture("begin", 1000)
    actions = [a for i in range(100) for a in bench.gesture("update", 900 + i % 2 * 100, 0.06)]
    assert not only(Apply, actions)
    assert len({action.decision for action in only(Decide, actions)}) == 1


def test_the_more_demanding_of_two_clients_is_served():
    bench = Bench(work_ms=0.3)
    bench.join(1, work_ms=1.2)
    bench.gesture("begin", client=1)
    heavy = bench.level
    bench.gesture("begin")
    assert bench.level == heavy
    bench.gesture("end", client=1)
    assert bench.level < heavy
    bench.join(2, STOCK)
    bench.gesture("begin", client=2)
    assert bench.setting is None


def test_a_complaint_raises_the_target_and_becomes_a_rating():
    bench = Bench()
    assert only(Refuse, bench.handle(Choppy(0, 1)))
    bench.gesture("begin", 800), bench.gesture("update", 100, 1), bench.gesture("end")
    (rating,) = only(Rejected, bench.handle(Choppy(0, 1)))
    assert (rating.raw_context.speed_px_s, rating.fps) == (800, pytest.approx(30.8))
    bench.gesture("begin", 800)
    assert bench.decision.target_fps > 1.2 * rating.fps


def test_uncertain_samples_and_the_energy_estimate_wait_for_the_end():
    bench = Bench(uncertain=1)
    assert not only(UncertainSample, bench.gesture("begin"))
    actions = bench.gesture("end", after_s=1)
    assert len(only(UncertainSample, actions)) == 1
    (spent,) = only(Spent, actions)
    estimate = spent.usage.estimate()
    assert 0 < estimate.joules < estimate.reference_joules


def test_past_the_limit_the_page_used_longest_ago_is_forgotten():
    bench = Bench()
    for number in range(2, client.MAX_PAGES + 2):
        bench.gesture("end")  # page 1 stays in use
        bench.handle(Received(0, Page(number, {})))
    assert only(Decide, bench.gesture("begin", page=1))
    assert [refusal.code for refusal in bench.gesture("begin", page=2)] == ["unknown_page"]


@pytest.mark.parametrize("work_ms", [0.3, 3])
def test_the_slowest_cluster_is_held_up_only_while_frames_are_paced(work_ms):
    paced, demanding = Bench(work_ms=work_ms), Bench(work_ms=work_ms, extra=20)
    stock = Bench(Hello(1, reports_frames=True), work_ms=work_ms)
    for bench in (paced, demanding, stock):
        bench.gesture("begin")
    assert paced.setting.min_khz[0] > 0
    assert demanding.setting.min_khz == stock.setting.min_khz == (0, 0)


@pytest.mark.parametrize("work_ms", [0.5, 1.2])
def test_leaving_out_a_few_frames_does_not_pay_for_a_floor(work_ms):
    bench = Bench(margin=0, work_ms=work_ms, extra=13.5)
    bench.gesture("begin")
    assert bench.decision.target_fps == pytest.approx(55)
    assert bench.setting.min_khz == (0, 0)


@pytest.mark.parametrize(
    ("scheduling", "max_khz", "cluster"),
    [
        ("cap-aware", (900_000, 200_000), None),
        ("energy-aware", (1_400_000, 700_000), None),
        ("plain", (1_400_000, 700_000), 0),
    ],
)
def test_a_light_page_is_kept_on_the_little_cores_as_the_scheduler_allows(
    scheduling, max_khz, cluster
):
    bench = Bench(scheduling=scheduling)
    bench.gesture("begin")
    assert bench.setting[:2] == ((600_000, 0), max_khz)
    assert bench.setting.renderer_cluster == cluster


@pytest.mark.parametrize("scheduling", ["cap-aware", "energy-aware", "plain"])
def test_a_heavy_page_is_left_free_to_use_the_big_cores(scheduling):
    bench = Bench(scheduling=scheduling, work_ms=1.2)
    bench.gesture("begin")
    assert bench.setting.max_khz[1] >= 1_200_000
    assert bench.setting.renderer_cluster is None


@pytest.mark.parametrize("scheduling", ["cap-aware", "energy-aware", "plain"])
def test_each_serious_miss_at_the_full_rate_changes_the_hardware(scheduling):
    bench = Bench(Hello(1, reports_frames=True), scheduling=scheduling, work_ms=0.2)
    bench.gesture("begin")
    for _ in range(3):
        before = bench.setting
        bench.frames(50)
        assert bench.setting != before


def test_a_page_may_shrink_in_mid_gesture():
    bench = Bench(margin=0)
    bench.handle(Received(0, Page(1, {}, ({},) * 10, 1000)))
    bench.gesture("begin", scroll_y=5000)
    bench.handle(Received(0, Page(1, {"extra": 3})))
    bench.frames(30)
    assert bench.decision.target_fps == pytest.approx(28 + 3 + 3)
    assert only(Rejected, bench.handle(Choppy(0, 1)))
