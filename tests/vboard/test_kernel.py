"""Sharing the hardware with the kernel and the operator."""

import pytest

from support.vboard import BATTERY, CHARGER, CLOCKS, CPUS, UNLIMITED, limits, status, unit, until
from support.vboard_browser import Browser

pytestmark = pytest.mark.vboard

BIG_CAP, GPU_CAP = CLOCKS["big"][0], CLOCKS["gpu"][0]
HOT = {**UNLIMITED, "big": (200_000, 400_000), "gpu": (177_000_000, 266_000_000)}
OPERATORS = {**UNLIMITED, "big": (200_000, 1_700_000), "gpu": (177_000_000, 543_000_000)}


def heat(board, on):
    for device, state in (("cpufreq-cpu4", 16), ("devfreq-panfrost", 5)):
        folder = f"$(dirname $(grep -l {device} /sys/class/thermal/*/type))"
        board.run(f"echo {state * on} >{folder}/cur_state")


def set_operators_caps(board):
    board.run(f"echo 1700000 >{BIG_CAP}; echo 543000000 >{GPU_CAP}")


def set_big_cluster(board, online):
    board.run(f"for cpu in {CPUS}/cpu[4-7]; do echo {online:d} >$cpu/online; done")


def test_a_thermal_cap_from_before_the_start_is_not_made_permanent(board):
    heat(board, on=True)
    board.run("systemctl restart cameld.service")
    browser = Browser(board).scroll()
    browser.lift()
    assert browser.is_released(to=HOT)
    heat(board, on=False)
    assert browser.is_released()


def test_a_thermal_cap_that_comes_in_mid_gesture_is_not_made_permanent(board, browser):
    heat(board, on=True)
    browser.lift()
    assert browser.is_released(to=HOT)
    heat(board, on=False)
    assert browser.is_released()


@pytest.mark.parametrize("before_the_start", [False, True])
def test_a_cap_that_could_be_anybodys_is_left_alone(board, before_the_start):
    set_operators_caps(board)
    if before_the_start:
        board.run("systemctl restart cameld.service")
    until(lambda: [row["left_alone"] for row in status(board)["limits"]], [None, "cap", "cap"])
    browser = Browser(board).scroll()
    during = limits(board)
    assert (during["big"], during["gpu"]) == (OPERATORS["big"], OPERATORS["gpu"])
    browser.lift()
    assert browser.is_released(to=OPERATORS)


def test_a_cap_from_the_boot_settings_is_capped_below_and_not_lost(board):
    board.run(f"""
        echo MAX_SPEED=1700000 >/etc/default/cpufrequtils; echo 1700000 >{BIG_CAP}
        systemctl restart cameld.service
    """)
    browser = Browser(board).scroll()
    until(lambda: limits(board)["big"][1] < OPERATORS["big"][1], True)
    browser.lift()
    assert browser.is_released(to={**UNLIMITED, "big": OPERATORS["big"]})


def test_an_operators_cap_set_in_mid_gesture_stays(board, browser):
    set_operators_caps(board)
    browser.lift()
    assert browser.is_released(to=OPERATORS)


def test_a_write_of_the_very_cap_that_we_hold_stays(board, browser):
    """Only inotify can show this one, so it also proves that the sandbox lets those through."""
    script = f"cap=$(<{BIG_CAP}); echo $cap | dd of={BIG_CAP} conv=notrunc status=none; echo $cap"
    cap_khz = int(board.run(script))
    assert cap_khz < UNLIMITED["big"][1]
    browser.lift()
    assert browser.is_released(to={**UNLIMITED, "big": (200_000, cap_khz)})


def test_a_cap_set_in_mid_gesture_under_a_thermal_one_stays(board, browser):
    heat(board, on=True)
    set_operators_caps(board)
    browser.lift()
    assert browser.is_released(to=HOT)
    heat(board, on=False)
    assert browser.is_released(to=OPERATORS)


def test_a_cap_written_through_another_mount_of_sysfs_stays(board, browser):
    write = f"mount -t sysfs sysfs /mnt; echo 1700000 >/mnt{BIG_CAP.removeprefix('/sys')}"
    board.run(f"unshare --net --mount sh -ec '{write}'")
    browser.lift()
    assert browser.is_released(to={**UNLIMITED, "big": OPERATORS["big"]})


def test_an_operators_cap_hidden_under_a_thermal_one_comes_back(board):
    set_operators_caps(board)
    heat(board, on=True)
    browser = Browser(board).scroll()
    browser.lift()
    assert browser.is_released(to=HOT)
    heat(board, on=False)
    assert browser.is_released(to=OPERATORS)


def test_a_cluster_that_goes_offline_in_mid_gesture_comes_back_uncapped(board, launched_browser):
    assert limits(board)["big"] != UNLIMITED["big"]
    pid = unit(board, "MainPID")
    set_big_cluster(board, online=False)
    launched_browser.lift()
    until(lambda: status(board)["clients"][0]["gesturing"], False)
    set_big_cluster(board, online=True)
    assert launched_browser.is_released()
    assert unit(board, "MainPID") == pid
    assert status(board)["problems"] == []


def test_a_cap_left_on_an_offline_cluster_by_a_killed_daemon_is_lifted(board, browser):
    set_big_cluster(board, online=False)
    board.run(f"kill -KILL {unit(board, 'MainPID')}")
    board.wait("test -e /tmp/browser/host.status; systemctl start cameld.service")
    set_big_cluster(board, online=True)
    assert browser.is_released()
    until(lambda: status(board)["board"], "odroid-xu3")


def test_a_cap_left_on_an_offline_cluster_by_a_stopped_daemon_is_lifted(board, browser):
    set_big_cluster(board, online=False)
    board.run("systemctl stop cameld.service")
    set_big_cluster(board, online=True)
    assert browser.is_released()
    assert unit(board, "MainPID") == "0"


def test_charger_and_battery_events_start_and_stop_the_saving(board, browser):
    board.run("camelctl mode low-battery 30")
    assert browser.is_released()
    board.run(f"echo 0 >{CHARGER}; echo 20 >{BATTERY}")
    browser.scroll()
    board.run(f"echo 1 >{CHARGER}")
    assert browser.is_released()


def test_limits_are_lifted_before_a_suspend_and_work_after_it(board, browser):
    pid = unit(board, "MainPID")
    files = " ".join(file for file, _ in CLOCKS.values())
    hook = "/usr/lib/systemd/system-sleep/test"
    driver = "/sys/bus/virtio/drivers/9pnet_virtio"
    # The 9p driver does not survive a suspend, so it sits this one out.
    device = board.run(f"basename {driver}/virtio*")
    board.run(f"""
        mkdir -p $(dirname {hook})
        printf '#!/bin/sh\\ncat {files} >/run/caps-$1\\n' >{hook}; chmod +x {hook}
        umount /share; echo {device} >{driver}/unbind
    """)
    try:
        # One command, since what reaches a suspended serial port is lost.
        board.run("systemctl suspend; until test -e /run/caps-post; do sleep 0.5; done")
        assert board.run("cat /sys/power/suspend_stats/success") != "0"
    finally:
        board.run(f"""
            rm -r $(dirname {hook}); echo {device} >{driver}/bind
            mount -t 9p -o trans=virtio,msize=512000 share /share
        """)
    assert board.run("cat /run/caps-pre; rm /run/caps-*").split() == [
        str(top) for _, top in CLOCKS.values()
    ]
    browser.scroll()
    assert unit(board, "MainPID") == pid
    browser.lift()
    assert browser.is_released()
