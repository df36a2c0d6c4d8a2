"""Limits that are not ours: an operator's, the firmware's and heat's."""

import os

import pytest

from cameld.board import Setting
from cameld.hardware.checkup import examine
from cameld.hardware.restore import restore
from cameld.store.fps import fingerprint
from support.kernel import NO_CAP, Kernel, kill
from support.limits import CAP, FLOOR, big, left_alone, planned_mhz, rehearse_every_level, run_tlp


@pytest.mark.parametrize("lag_reads", [0, 3])
@pytest.mark.parametrize("evidence", ["cpufrequtils", "tlp", "bios_limit"])
def test_we_plan_cap_and_learn_within_limits_known_to_be_the_operators(
    tree, monkeypatch, start, time, evidence, lag_reads
):
    kernel = Kernel(tree, monkeypatch, lag_reads=lag_reads)
    with start() as unlimited:
        stored_as = fingerprint(unlimited.board)
    if evidence == "bios_limit":
        kernel.firmware("policy4", None)
    elif evidence == "tlp":
        run_tlp(tree, "1 1", MIN_FREQ_ON_BAT=480_000, MAX_FREQ_ON_BAT=1_512_000)
    else:
        settings = '# Armbian\r\nENABLE="true"\r\nMIN_SPEED=480000\r\nMAX_SPEED=1512000 # hot\r\n'
        tree.write({"/etc/default/cpufrequtils": settings})
    kernel.write(CAP, 1_500_000)
    kernel.write(FLOOR, 500_000)
    theirs, machine = dict(kernel.requests), start()
    time.run(machine, 10)
    assert planned_mhz(machine) == (600, 1500)
    assert left_alone(machine) == ({"cpu4-7": "floor"} if evidence == "bios_limit" else {})
    assert fingerprint(machine.board) == stored_as
    for setting in rehearse_every_level(machine, kernel):
        assert kernel.range("policy4")[1] == setting.max_khz[1]
    machine.apply(big(900_000, 700_000), ())
    machine.release()
    assert kernel.requests == theirs
    assert max(khz for key, khz in kernel.writes if key == CAP) == 1_500_000
    kernel.write(CAP, NO_CAP)
    time.run(machine)
    assert planned_mhz(machine) == (600, 2000)


@pytest.mark.parametrize("whose", ["operator", "operator, later", "firmware", "both"])
def test_a_cap_of_unknown_owner_is_never_written_but_is_planned_and_learned_with(
    kernel, start, time, whose
):
    machine = start() if "later" in whose else None
    if whose != "firmware":
        kernel.write(CAP, 1_700_000 if whose == "both" else 1_200_000)
    if "operator" not in whose:
        kernel.heat("policy4", 1_200_000, visibly=False)
    theirs, machine = dict(kernel.requests), machine or start()
    time.run(machine, 60)
    assert kernel.writes == []
    assert (planned_mhz(machine), left_alone(machine)) == ((1200, 1200), {"cpu4-7": "cap"})
    assert "leaves this clock alone" in str(examine(kernel.tree.root)["findings"])
    assert len(list(rehearse_every_level(machine, kernel))) > 1
    assert {key.partition("/")[0] for key, _ in kernel.writes} == {"policy0", "gpu"}
    assert (kernel.requests, machine.problems()) == (theirs, [])
    kernel.heat("policy4", None)
    if whose != "firmware":
        kernel.write(CAP, NO_CAP)
    time.run(machine, 60)
    assert (planned_mhz(machine), left_alone(machine)) == ((200, 2000), {})


@pytest.mark.parametrize("mid_gesture", [False, True])
@pytest.mark.parametrize("published", [False, True])
@pytest.mark.parametrize("theirs_khz", [1_700_000, NO_CAP])
def test_a_firmware_cap_just_before_a_looser_write_is_not_made_permanent(
    kernel, start, time, theirs_khz, published, mid_gesture
):
    machine = start()
    machine.apply(big(900_000) if mid_gesture else None, ())
    if published:
        kernel.firmware("policy4", 1_200_000)
    else:
        kernel.heat("policy4", 1_200_000, visibly=False)
    kernel.write(CAP, theirs_khz)
    for _ in range(3):
        time.run(machine, 10)
        machine.apply(big(900_000), ())
        machine.release()
    kernel.heat("policy4", None)
    assert kernel.range("policy4")[1] == min(theirs_khz, 2_000_000)


def test_a_firmware_cap_that_still_shows_after_its_lifting_is_not_the_operators(
    kernel, start, time
):
    kernel.firmware("policy4", 1_200_000)
    machine = start()
    kernel._stale["policy4"] = kernel.range("policy4"), 10**6
    kernel.firmware("policy4", None)
    time.now_s += 10
    machine.retry()
    kernel.settle()
    machine.apply(big(900_000), ())
    machine.release()
    assert kernel.is_open()


@pytest.mark.parametrize("why_not", ["disabled", "another value", "written since"])
def test_the_boot_settings_vouch_for_no_other_cap(kernel, start, time, why_not):
    enable, khz = why_not != "disabled", 1_500_000 if why_not == "another value" else 1_200_000
    kernel.tree.write(
        {"/etc/default/cpufrequtils": f"ENABLE={enable}\nMAX_SPEED={khz}".replace("True", "true")}
    )
    kernel.heat("policy4", 1_200_000, visibly=False)
    machine = start()
    if why_not == "written since":
        kernel.write(CAP, NO_CAP)
    time.run(machine, 10)
    machine.apply(big(900_000), ())
    machine.release()
    assert kernel.requests[CAP] is None


def test_tlp_vouches_for_the_cap_of_its_current_profile_and_no_other(kernel, start, time):
    machine, limits = start(), {"MAX_FREQ_ON_AC": 2_000_000, "MAX_FREQ_ON_BAT": 1_200_000}
    run_tlp(kernel.tree, "1", **limits)
    kernel.write(CAP, 1_200_000)
    time.run(machine)
    machine.apply(big(900_000), ())
    assert kernel.range("policy4")[1] == 900_000
    machine.release()
    assert kernel.requests[CAP] == 1_200_000
    run_tlp(kernel.tree, "0", **limits)
    kernel.heat("policy4", 1_200_000, visibly=False)
    kernel.write(CAP, 2_000_000)
    time.run(machine)
    machine.apply(big(900_000), ())
    machine.release()
    assert (kernel.requests[CAP], left_alone(machine)) == (2_000_000, {"cpu4-7": "cap"})


@pytest.mark.parametrize("why_not", ["written since", "has read looser", "boost has come"])
def test_tlps_files_do_not_make_a_cap_of_the_kernels_permanent(boosted, start, time, why_not):
    cap, tree = "policy0/scaling_max_freq", boosted.tree
    run_tlp(tree, "1", MAX_FREQ_ON_BAT=9_999_999 if why_not == "boost has come" else 1_800_000)
    if why_not == "written since":
        os.utime(tree.root / "run/tlp/last_pwr", (0, 0))
    if why_not == "has read looser":
        run_tlp(tree, "1", MAX_FREQ_ON_BAT=1_416_000)
        boosted.heat("policy0", 1_608_000, visibly=False)
        machine = start(tree.root)
        boosted.heat("policy0", 1_416_000, visibly=False)
    else:
        boosted.boost(False)
        machine = start(tree.root)
        boosted.boost(True)
        boosted.heat("policy0", 1_800_000, visibly=False)
        boosted.write(cap, 9_999_999)
    time.run(machine, 10)
    machine.apply(Setting((0,), (816_000,), None, None), ())
    machine.release()
    boosted.heat("policy0", None)
    assert boosted.range("policy0")[1] == 1_992_000


@pytest.mark.parametrize(
    "text",
    ['CPU_SCALING_MAX_FREQ_ON_BAT="' + "9" * 5000 + '"', "\n" * 3_000_000, "\0\u0663=\xff"],
    ids=["long number", "blank lines", "not text"],
)
def test_nonsense_in_tlps_settings_vouches_for_nothing(kernel, start, text):
    kernel.tree.write({"/run/tlp/run.conf": text, "/run/tlp/last_pwr": "1"})
    kernel.write(CAP, 1_200_000)
    assert left_alone(start()) == {"cpu4-7": "cap"}


def test_we_cap_and_learn_above_a_floor_of_unknown_owner(kernel, start):
    kernel.write("policy0/scaling_min_freq", 500_000)
    machine = start()
    assert (planned_mhz(machine, 0), left_alone(machine)) == ((600, 1400), {"cpu0-3": "floor"})
    for setting in rehearse_every_level(machine, kernel):
        assert kernel.range("policy0") == (500_000, setting.max_khz[0])


def test_we_cap_below_a_firmware_cap_that_comes_later_and_never_make_it_ours(kernel, start, time):
    machine = start()
    kernel.heat("policy4", 1_200_000, visibly=False)
    for _ in range(2):
        time.run(machine, 10)
    machine.apply(big(900_000), ())
    assert (kernel.range("policy4")[1], machine.throttled()) == (900_000, False)
    machine.release()
    assert kernel.is_open()
    kernel.heat("policy4", None)
    time.run(machine, 10)
    assert planned_mhz(machine) == (200, 2000)


@pytest.mark.parametrize(("visibly", "top_mhz"), [(True, 2000), (False, 1200)])
def test_a_cap_of_the_kernels_stands_once_it_has_lasted_but_heat_never(
    kernel, start, time, visibly, top_mhz
):
    machine = start()
    kernel.heat("policy4", 1_200_000, visibly=visibly)
    time.run(machine, 10)
    assert planned_mhz(machine) == (200, 2000)
    time.run(machine, 10)
    assert planned_mhz(machine) == (200, top_mhz)
    assert machine.retry_in_s is None


@pytest.mark.parametrize("limit", ["cap", "floor"])
def test_a_kill_does_not_bring_back_a_limit_that_the_kernel_has_lifted(
    kernel, start, time, journal_dir, limit
):
    kernels_own = kernel.thermal if limit == "cap" else kernel.floors
    kernels_own["policy4"] = 1_000_000
    machine = start()
    del kernels_own["policy4"]
    time.run(machine, 60)
    machine.apply(big(1_500_000, 600_000), ())
    assert kernel.range("policy4") == (600_000, 1_500_000)
    kill(machine)
    restore(kernel.tree.root, journal_dir)
    assert kernel.is_open()


@pytest.mark.parametrize("whose", ["operator", "firmware"])
def test_after_a_kill_a_tighter_cap_is_not_raised_and_ours_does_not_outlast_it(
    kernel, start, time, journal_dir, whose
):
    machine = start()
    machine.apply(big(900_000), ())
    kill(machine)
    if whose == "operator":
        kernel.write(CAP, 500_000)
    else:
        kernel.heat("policy4", 500_000, visibly=False)
    kernel.writes.clear()
    assert "Once it has lifted" in restore(kernel.tree.root, journal_dir).owed[0]
    machine = start()
    machine.apply(big(300_000), ())
    machine.release()
    time.run(machine)
    assert CAP not in dict(kernel.writes)
    assert "may be yours" in machine.problems()[0]
    if whose == "operator":
        kernel.write(CAP, NO_CAP)
    kernel.heat("policy4", None)
    time.run(machine)
    assert (kernel.is_open(), machine.problems(), machine.retry_in_s) == (True, [], None)


def test_a_write_hidden_by_the_firmwares_cap_is_kept(kernel, start, time):
    kernel.heat("policy4", 1_200_000, visibly=False)
    machine = start()
    kernel.write(CAP, 1_700_000)
    time.run(machine)
    machine.apply(big(900_000), ())
    machine.release()
    assert kernel.requests[CAP] == 1_700_000


@pytest.mark.parametrize("theirs_khz", [1_500_000, None])
def test_a_cap_that_heat_hid_at_the_start_is_not_guessed_at(kernel, start, time, theirs_khz):
    kernel.requests[CAP] = theirs_khz
    kernel.heat("policy4", 1_000_000)
    machine = start()
    kernel.heat("policy4", None if theirs_khz else 1_500_000, visibly=False)  # the firmware's
    time.run(machine, 10)
    machine.apply(big(900_000), ())
    machine.release()
    assert kernel.requests[CAP] == theirs_khz
    kernel.heat("policy4", None)
    kernel.write(CAP, NO_CAP)
    time.run(machine)
    machine.apply(big(900_000), ())
    assert kernel.range("policy4")[1] == 900_000


@pytest.mark.parametrize(
    ("theirs_khz", "hot", "seen"),
    [
        (900_000, False, True),  # the very value that we hold
        (500_000, True, True),
        (1_700_000, True, True),
        (500_000, False, False),
        (1_700_000, False, False),
    ],
)
def test_a_cap_written_in_mid_gesture_is_never_lost(kernel, start, time, theirs_khz, hot, seen):
    machine = start()
    machine.apply(big(900_000, 300_000), ())
    kernel.heat("policy4", 400_000 if hot else None)
    kernel.write(CAP, theirs_khz, seen=seen)
    kernel.writes.clear()
    machine.apply(big(800_000, 300_000), ())
    machine.release()
    assert CAP not in dict(kernel.writes)  # so no kill could have lost it either
    for _ in range(2):
        time.run(machine, 10)
        machine.apply(big(300_000), ())
        machine.release()
        assert (kernel.requests[CAP], kernel.requests[FLOOR]) == (theirs_khz, None)
        kernel.heat("policy4", None)


def test_a_write_that_the_kernel_has_not_applied_yet_is_not_overwritten(kernel, start, time):
    machine = start()
    kernel._stale["policy4"] = kernel.range("policy4"), 10**6
    kernel.write(CAP, 1_500_000)
    machine.apply(big(900_000), ())
    assert kernel.requests[CAP] == 1_500_000
    kernel.settle()
    time.run(machine)
    machine.release()
    assert kernel.requests[CAP] == 1_500_000


def test_doctor_is_not_taken_for_an_operator(tree, start):
    before, machine = tree.limits(), start()
    machine.apply(big(900_000), ())
    examine(tree.root)
    machine.release()
    assert tree.limits() == before


def test_a_fling_right_after_a_scroll_is_capped(tree, monkeypatch, start, forbid_sleep):
    kernel = Kernel(tree, monkeypatch, lag_reads=1000)
    machine = start()
    forbid_sleep()
    machine.apply(big(600_000), ())
    kernel.settle()
    machine.release()
    machine.apply(big(900_000), ())
    assert kernel.requests[CAP] == 900_000
    machine.release()
    assert kernel.is_open()
