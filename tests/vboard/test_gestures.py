"""What gestures do to a real kernel's clocks and cgroups."""

import pytest

from support.vboard import CPUS, UNLIMITED, limits, status, unit, until
from support.vboard_browser import ALL_CPUS, CLUSTERS, Browser

pytestmark = pytest.mark.vboard


def test_the_board_is_a_cortex_a53_with_unequal_cores(board):
    assert board.run("grep 'CPU part' /proc/cpuinfo | uniq").endswith("0xd03")
    assert board.run(f"cat {CPUS}/cpu?/cpu_capacity | uniq").split() == ["377", "1024"]


def test_a_gesture_changes_cpufreq_devfreq_and_the_cpuset(board, launched_browser):
    during = limits(board)
    assert (during["little"], during["big"]) != (UNLIMITED["little"], UNLIMITED["big"])
    assert during["gpu"] != UNLIMITED["gpu"]
    cgroup = launched_browser.renderer_cgroup().removeprefix("0::")
    assert board.run(f"cat /sys/fs/cgroup{cgroup}/cpuset.cpus.effective") in CLUSTERS
    launched_browser.lift()
    assert launched_browser.is_released()


def test_the_browser_is_confined_with_its_renderer_inside_its_users_scope(board, launched_browser):
    assert "/user@1000.service/" in launched_browser.renderer_cgroup()
    assert launched_browser.renderer_cgroup().endswith(".scope/render")
    cpus = f"taskset --cpu-list --pid {launched_browser.pid}"
    assert board.run(cpus).split()[-1] in CLUSTERS
    launched_browser.lift()
    assert launched_browser.is_released()
    assert board.run(cpus).endswith(ALL_CPUS)


def test_a_browser_started_any_other_way_is_placed_by_affinity(board, browser):
    assert browser.renderer_cgroup().endswith("/test-browser.service")
    browser.lift()
    assert browser.is_released()


def test_an_energy_aware_kernel_gets_parked_big_cores_and_a_free_browser(board):
    board.run("echo 1 >/proc/sys/kernel/sched_energy_aware")
    browser = Browser(board)
    browser.touch()
    until(lambda: limits(board)["big"], (200_000, 200_000))
    assert limits(board)["little"] != UNLIMITED["little"]
    assert browser.renderer_cpus() == ALL_CPUS
    browser.lift()
    assert browser.is_released()


def test_a_pause_releases_a_gesture_in_progress(board, browser):
    try:
        board.run("camelctl pause")
        assert limits(board) == UNLIMITED
    finally:
        board.run("camelctl resume")
    until(lambda: browser.renderer_cpus() in CLUSTERS, True)


def test_the_daemon_recognises_the_board_and_keeps_to_one_little_core(board):
    report = status(board)
    assert (report["board"], report["problems"]) == ("odroid-xu3", [])
    assert board.run(f"taskset --cpu-list --pid {unit(board, 'MainPID')}").split()[-1] in set(
        "0123"
    )
