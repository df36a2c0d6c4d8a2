"""One guest serves the whole session. docs/virtual-board.md says how to keep one between runs."""

import os
from pathlib import Path

import pytest

from support import needs
from support.package import build_deb, built
from support.vboard import BATTERY, CHARGER, CONFIG, CPUS, footprint
from support.vboard_browser import LAUNCHER, Browser
from vboard import image
from vboard.board import QEMU, Board, boot

INSTALL_TIMEOUT_S = 900

_RESET = f"""
    systemctl stop 'test-*'
    if [ -d /tmp/browser ]; then kill -KILL $(cat /tmp/browser/*.pid) || true; fi
    rm -rf /tmp/browser
    for cpu in {CPUS}/cpu[4-7]; do echo 1 >$cpu/online; done
    for device in /sys/class/thermal/cooling_device*; do
        if [[ $(<$device/type) = *freq-* ]]; then echo 0 >$device/cur_state; fi
    done
    rm -f /etc/default/cpufrequtils
    # A browser is then confined as well as capped, so that there is the most to undo.
    aware=/proc/sys/kernel/sched_energy_aware
    if [ "$(<$aware)" = 1 ]; then echo 0 >$aware; fi
    echo 1 >{CHARGER}; echo 80 >{BATTERY}
    shipped=/usr/lib/cameld/cameld.toml
    # Starting the daemon is slow here, so it is left running if it has nothing to forget.
    learned=$(find /var/lib/cameld -type f ! -name 'days.db*' ! -name speed.json)
    if ! cmp -s $shipped {CONFIG} || [ -n "$learned" ]; then
        systemctl stop cameld.service
        cp $shipped {CONFIG}
        rm -rf /var/lib/cameld/*
    fi
    echo 2147483647 | tee {CPUS}/cpufreq/policy*/scaling_max_freq
    echo 0 | tee {CPUS}/cpufreq/policy*/scaling_min_freq /sys/class/devfreq/*/m??_freq
    systemctl reset-failed
    systemctl start cameld.service
"""


def pytest_collection_modifyitems(items):
    # Whichever test comes first pays for the build and the boot. Each command has its own limit.
    for item in items:
        if item.get_closest_marker("vboard"):
            item.add_marker(pytest.mark.timeout(2400))


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    if folder := os.environ.get("CAMELD_VBOARD"):
        yield Board(Path(folder))
        return
    needs.program(QEMU)
    needs.program("fdtput")
    with boot(built(image.build), tmp_path_factory.mktemp("vboard")) as board:
        yield board


@pytest.fixture(scope="session")
def deb(guest, tmp_path_factory):
    """The work tree's package, by its path in the guest."""
    return guest.put(build_deb("arm64", tmp_path_factory.mktemp("deb")))


@pytest.fixture(scope="session")
def pristine(guest):
    """The guest's footprint before the first install."""
    guest.wait("systemctl is-system-running")
    saved = guest.folder / f"footprint-{guest.run('cat /proc/sys/kernel/random/boot_id')}"
    if not saved.exists():
        saved.write_text("\n".join(footprint(guest)))
    return saved.read_text().splitlines()


@pytest.fixture(scope="session")
def install(guest, deb, pristine):
    def install(options=""):
        guest.run(f"dpkg --install {options} {deb}", timeout_s=INSTALL_TIMEOUT_S)
        guest.run("""
            if ! id -nG user | grep -qw cameld; then
                usermod --append --groups cameld user
                systemctl restart user@1000.service
            fi
        """)

    return install


@pytest.fixture(scope="session")
def upgraded(guest, install):
    """A guest that is kept between runs gets the work tree's package once in each."""
    if not os.environ.get("CAMELD_VBOARD_KEEP"):
        install("--force-confnew")


@pytest.fixture
def board(guest, upgraded, install):
    """The guest, with cameld installed and running, and nothing left of earlier tests."""
    if guest.attempt("test -e /usr/bin/cameld").returncode:
        install()
    cursor = guest.run(f"{{ {_RESET} }} >&2; journalctl -n0 -q --show-cursor").split()[-1]
    yield guest
    # pytest shows this if the test failed.
    print(guest.run(f"journalctl --after-cursor='{cursor}' -o short-monotonic -n 80"))


@pytest.fixture
def browser(board):
    """In mid-gesture, with its clocks capped and its renderer placed by affinity."""
    return Browser(board).scroll()


@pytest.fixture
def launched_browser(board):
    """The same, but started by `camelctl run` and so placed by a cpuset. Slower to start."""
    return Browser(board, launcher=LAUNCHER).scroll()
