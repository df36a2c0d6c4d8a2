"""What gestures do to a real kernel's clocks and cgroups."""

import json

import pytest

from support.vboard import CLOCKS, CONFIG, UNLIMITED, limits, status, unit, until
from support.vboard_browser import ALL_CPUS, CLUSTERS, FOLDER, LAUNCHER, Browser

pytestmark = pytest.mark.vboard


def slow_scroll(seconds):
    """A trace in the format of `camelctl record`."""
    phases = ["begin", *["update"] * (seconds * 10), "end"]
    common = {"type": "gesture", "client": 1, "page": 1, "kind": "scroll", "speed": 100}
    lines = [{"t_s": step / 10, "phase": phase, **common} for step, phase in enumerate(phases)]
    return "\n".join(map(json.dumps, [{"cameld_trace": 1}, *lines]))


def test_a_replayed_trace_changes_cpufreq_devfreq_and_the_cpuset(board):
    (board.share / "trace.jsonl").write_text(slow_scroll(seconds=3))
    replay = "camel-lab replay /share/trace.jsonl --socket /run/cameld/cameld.sock --json"
    # With nothing to spare, any model chooses clocks so low that the little cluster will do.
    board.run(
        f"printf '[policy]\\nmargin = 0\\nheadroom = 0\\n' >{CONFIG}; systemctl reload cameld"
    )
    browser = Browser(board, host=replay, launcher=LAUNCHER)
    # Watched from inside, where a busy host slows the watcher no more than the replay.
    samples = board.run(
        f"""
        scope=/sys/fs/cgroup$(cut -d: -f3 /proc/{browser.pid}/cgroup)/..
        while [ ! -e {FOLDER}/host.status ]; do
            cat {" ".join(file for file, _ in CLOCKS.values())} \
                $scope/render/cpuset.cpus.effective | xargs
            sleep 0.3
        done
        """,
        timeout_s=900,
    )
    little, big, gpu, cpuset = zip(*map(str.split, samples.splitlines()), strict=True)

    assert board.run(f"cat {FOLDER}/host.status") == "0"
    assert json.loads(board.run(f"cat {FOLDER}/host.out"))["decisions"] > 0
    assert min(map(int, little)) < 1_400_000 or min(map(int, big)) < 2_000_000
    assert min(map(int, gpu)) < 600_000_000
    assert CLUSTERS & set(cpuset)
    assert browser.is_released()


def test_only_the_renderer_is_confined_and_it_stays_in_its_users_scope(board, launched_browser):
    assert "/user@1000.service/" in launched_browser.renderer_cgroup()
    assert launched_browser.renderer_cgroup().endswith(".scope/render")
    assert board.run(f"taskset --cpu-list --pid {launched_browser.pid}").endswith(ALL_CPUS)
    launched_browser.lift()
    assert launched_browser.is_released()


def test_a_browser_started_any_other_way_is_placed_by_affinity(board, browser):
    assert browser.renderer_cgroup().endswith("/test-browser.service")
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
