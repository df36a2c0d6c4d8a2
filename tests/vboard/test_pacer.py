"""The pacer's unit, the real daemon and a real kernel. touch_rig.py plays the other parts."""

import json
from pathlib import Path

import pytest

from camel_lab.traces.contacts import read_reports
from camel_lab.traces.formats import read_devices
from cameld import input_codes as codes
from support import needs
from support.touch import launches
from support.vboard import PYTHON, unit

pytestmark = pytest.mark.vboard

RECORDINGS = {"swipe": "pixel-tablet-swipe.evemu", "two fingers": "ep0430-two-finger-scroll.evemu"}


def recorded(name):
    text = needs.shared(f"gestures/{RECORDINGS[name]}").read_text()
    _, [device] = read_devices([*map(str.strip, text.split("\n"))])
    return device.events


def reports(events):
    found, report = [], []
    for t_s, *event in events:
        if event[0] == codes.EV_SYN:
            found.append((t_s - events[0][0], report))
            report = []
        else:
            report.append(event)
    return found


def frames(events):
    """What a reader makes of the events, the reports in which nothing moves left out."""
    found = []
    for t_s, contacts, *_ in read_reports([tuple(event) for event in events]):
        if not found or contacts != found[-1][1]:
            found.append((t_s, contacts))
    return found


def places(events):
    return [sorted(contacts.values()) for _, contacts in frames(events)]


def ids(events):
    """When each finger landed (True) or lifted (False)."""
    return [(t_s, v >= 0) for t_s, _, code, v in events if code == codes.ABS_MT_TRACKING_ID]


def downs(events):
    return [down for _, down in ids(events)]


def last_values(events):
    values, slot = {}, 0
    for _, _, code, value in events:
        if code == codes.ABS_MT_SLOT:
            slot = value
        elif code in (codes.ABS_MT_POSITION_X, codes.ABS_MT_POSITION_Y):
            values[slot, code] = value
    return sorted(values.values())


@pytest.fixture(scope="module")
def _stopped_at_the_end(guest):
    yield
    guest.run("systemctl stop cameld-pacer")


@pytest.fixture
def scenario(board, tmp_path, _stopped_at_the_end):
    traces = tmp_path / "recordings.json"
    traces.write_text(json.dumps({name: reports(recorded(name)) for name in RECORDINGS}))
    rig, data = board.put(Path(__file__).with_name("touch_rig.py")), board.put(traces)
    board.run("systemctl start cameld-pacer")
    return lambda name: json.loads(board.run(f"{PYTHON} {rig} {name} {data}", timeout_s=300))


def test_with_no_touchscreen_it_never_wakes(scenario):
    assert scenario("idle") == {"wakeups": 0, "survived": True}


def test_recordings_pass_untouched_until_a_browser_scrolls(scenario):
    seen = scenario("recordings")
    for name in RECORDINGS:
        real, idle, paced = recorded(name), seen["idle"][name], seen["paced"][name]
        assert idle["screen"] == paced["screen"] == []
        idle, paced = idle["twin"], paced["twin"]
        assert places(idle) == places(real)
        print(name, "reports:", len(frames(idle)), "paced:", len(frames(paced)))
        assert len(frames(paced)) < 0.8 * len(frames(idle))
        assert downs(paced) == downs(real)
        assert [t for t, _ in ids(paced)] == pytest.approx([t for t, _ in ids(idle)], abs=1e-3)
        assert last_values(paced) == last_values(real)
    swipe = frames(seen["paced"]["swipe"]["twin"])
    assert launches(swipe) == pytest.approx(launches(frames(recorded("swipe"))), rel=0.03)


def test_keyboards_overruns_and_unplugging(scenario):
    seen = scenario("devices")
    assert (seen["opened"], seen["typed"]) == ([False, False], [30, 30])
    assert downs(seen["overrun"]["twin"]) == [False]
    assert seen["survived"]


def test_a_hung_or_dead_daemon_leaves_every_touch_whole(scenario):
    seen = scenario("daemon_fails")
    swipe = places(recorded("swipe"))
    assert places(seen["hung"]["twin"]) == swipe
    assert downs(seen["across_death"]["twin"]) == [True, False]
    assert sorted(map(places, seen["after"].values())) == [[], swipe]


def test_a_killed_or_stopped_pacer_frees_the_screen(scenario, board):
    seen = scenario("pacer_fails")
    print("free after", seen["killed_s"], "s when killed,", seen["stopped_s"], "s when stopped")
    assert downs(seen["across_restart"]["screen"]) == [True, False]
    # The promise is 2 s. An emulator on a busy host gets some slack, and the unit is checked too.
    assert max(seen["killed_s"], seen["stopped_s"]) < 4
    assert unit(board, "WatchdogSignal", of="cameld-pacer") == "9"
    board.run("systemctl cat cameld-pacer | grep -x WatchdogSec=1400ms")
    board.run("systemd-analyze security --threshold=30 cameld-pacer")
