"""What some drivers do to limits: lower read-backs, boost, floors of their own, and zeros."""

import pytest

from cameld.board import Setting
from cameld.hardware.checkup import examine
from cameld.hardware.restore import restore
from cameld.policy.frontier import frontier
from support.kernel import Kernel, kill
from support.limits import CAP, big, case, planned_mhz
from support.sysfs import make_tree


@pytest.mark.parametrize("theirs_khz", [None, 3_000_000])
def test_a_cap_that_reads_back_lower_delays_nothing(
    tmp_path, monkeypatch, start, forbid_sleep, theirs_khz
):
    tree, facts = case("hybrid-reads-back-lower", tmp_path)
    kernel = Kernel(tree, monkeypatch)
    kernel.shares = facts["read_back_share"]
    kernel.requests["policy0/scaling_max_freq"] = theirs_khz
    before, machine = dict(kernel.requests), start(tree.root)
    forbid_sleep()
    for khz in (2_000_000, 1_000_000):
        machine.apply(Setting((0, 0), (khz, khz), None, None), ())
        assert theirs_khz or kernel.range("policy0")[1] < khz
    machine.release()
    assert kernel.requests == before


@pytest.mark.parametrize("earlier_gestures", [0, 1])
def test_a_cap_that_reads_back_lower_does_not_outlast_a_kill(
    tmp_path, monkeypatch, start, time, journal_dir, earlier_gestures
):
    tree, facts = case("hybrid-reads-back-lower", tmp_path)
    kernel = Kernel(tree, monkeypatch)
    kernel.shares = facts["read_back_share"]
    machine, slow = start(tree.root), Setting((0, 0), (2_000_000, 2_000_000), None, None)
    machine.apply(slow, ())
    time.run(machine)
    for _ in range(earlier_gestures):
        machine.release()
        machine.apply(slow, ())
    assert machine.retry_in_s is None
    kill(machine)
    assert (restore(tree.root, journal_dir).owed, kernel.is_open()) == ([], True)


def test_how_a_cap_read_under_heat_is_not_taken_for_ours_later(kernel, start, time, journal_dir):
    machine = start()
    for heat_khz in (600_000, None):
        kernel.heat("policy4", heat_khz)
        time.run(machine, 10)
        machine.apply(big(900_000), ())
        time.run(machine)
        if heat_khz:
            machine.release()
    kill(machine)
    kernel.write(CAP, 600_000)
    restore(kernel.tree.root, journal_dir)
    assert kernel.requests[CAP] == 600_000


@pytest.mark.parametrize("whose", ["operator", "firmware"])
def test_a_cap_that_shuts_out_just_boost_is_neither_lost_nor_kept(boosted, start, time, whose):
    if whose == "operator":
        boosted.write("policy0/scaling_max_freq", 1_800_000)
    else:
        boosted.heat("policy0", 1_800_000, visibly=False)
    machine = start(boosted.tree.root)
    time.run(machine, 10)
    machine.apply(Setting((0,), (816_000,), None, None), ())
    machine.release()
    boosted.heat("policy0", None)
    assert boosted.range("policy0")[1] == (1_800_000 if whose == "operator" else 1_992_000)


@pytest.mark.parametrize("remedy", ["switch boost off", "cpufrequtils"])
def test_we_cap_below_boost_that_the_kernel_never_reaches(boosted, start, time, remedy):
    boosted.heat("policy0", 1_800_000, visibly=False)
    assert "switch boost off" in str(examine(boosted.tree.root)["findings"])
    if remedy == "cpufrequtils":
        boosted.tree.write({"/etc/default/cpufrequtils": "MAX_SPEED=1800000"})
    machine = start(boosted.tree.root)
    if remedy == "switch boost off":
        boosted.boost(False)
    time.run(machine)
    machine.apply(Setting((0,), (816_000,), None, None), ())
    assert boosted.range("policy0")[1] == 816_000
    machine.release()
    assert boosted.range("policy0")[1] == 1_800_000


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("mid_gesture", [False, True])
@pytest.mark.parametrize("on", [False, True])
def test_boost_is_followed_and_left_as_set(boosted, start, time, on, mid_gesture, killed):
    slow, top_khz = Setting((0,), (816_000,), None, None), 1_992_000 if on else 1_800_000
    boosted.boost(not on)
    machine = start(boosted.tree.root)
    machine.apply(slow if mid_gesture else None, ())
    boosted.boost(on)
    time.run(machine)
    machine.release()
    time.run(machine)
    assert (planned_mhz(machine)[1] * 1000, boosted.range("policy0")[1]) == (top_khz, top_khz)
    machine.apply(slow, ())
    assert (boosted.range("policy0")[1], machine.throttled()) == (816_000, False)
    if killed:
        kill(machine)
        machine = start(boosted.tree.root)
    machine.release()
    assert boosted.range("policy0")[1] == top_khz


@pytest.mark.parametrize("served", [False, True])
def test_caps_go_on_after_turbo_is_switched_off(tmp_path, start, time, served):
    tree, facts = case("turbo-off-after-start", tmp_path)
    machine = start(tree.root)
    tree.write(facts["then"])
    before = tree.limits()
    if served:
        time.run(machine)
        assert planned_mhz(machine)[1] <= 1800
        machine.apply(frontier(machine.board)[-1].setting, ())
        assert (tree.limits(), machine.throttled()) == (before, False)
    machine.apply(Setting((0,), (700_000,), None, None), ())
    assert {tree.get(f"policy{cpu}/scaling_max_freq") for cpu in range(8)} == {700_000}
    machine.release()
    assert tree.limits() == before


@pytest.mark.parametrize("before_the_start", [True, False])
@pytest.mark.parametrize(("old", "cap_khz"), [(False, 600_000), (True, 1_100_000)])
def test_a_floor_of_the_kernels_does_not_raise_our_cap(
    kernel, start, time, before_the_start, old, cap_khz
):
    boosts = {"policy4": 1_000_000, "gpu": 480_000_000}
    kernel.floors = boosts if before_the_start else {}
    machine = start()
    kernel.floors = {}  # once it has been seen to lift, it is known to be the kernel's
    time.run(machine, 10)
    kernel.floors = boosts
    kernel.refuses_crossed = old
    machine.apply(big(600_000), ())
    assert kernel.range("policy4")[1] == cap_khz
    assert kernel.range("gpu")[1] == (543_000_000 if old else 350_000_000)
    machine.release()
    assert (kernel.is_open(), machine.problems()) == (True, [])


def test_devfreq_limits_that_read_0_are_open(tmp_path, start):
    tree = make_tree(tmp_path / "old")
    tree.set("gpu/min_freq", 0)
    tree.set("gpu/max_freq", 0)
    assert "capped" not in str(examine(tree.root)["findings"])
    before, machine = tree.limits(), start(tree.root)
    assert machine.limits()[-1]["effective_max_khz"] == 600_000
    machine.apply(big(900_000), ())
    assert (tree.get("gpu/max_freq"), machine.throttled()) == (350_000_000, False)
    machine.release()
    assert tree.limits() == before
