"""A user's own frame rate, complaints from a key, and pages that an extension describes."""

import json
import os

import pytest

from camel_lab.common.daemon import Daemon
from cameld.protocol.messages import Calibrating, Erase, Gesture, Page, Record, Smoothness
from support.service import AT_120_HZ, browse, scroll, until

PICTURES, TEXT = {"image_share": 0.9, "text_share": 0.0}, {"image_share": 0.0, "text_share": 0.9}


def relay(client, browser_pid=None):
    client.hello("relay", can_drop_events=True, reports_frames=True, paces_frames=True, **AT_120_HZ)
    client.page(Page(1, {}, browser_pid=browser_pid))
    return client


def targets(client):
    """Scrolls, and returns the table that the relay then holds."""
    client.request(Gesture(1, 1, "scroll", "begin", 300), "decision")
    client.request(Gesture(1, 2, "scroll", "end", 0), "decision")
    while message := client.receive(0):
        if message["type"] == "targets":
            client.table = message["targets"]["scroll"]
    return client.table


def test_a_choice_applies_at_once_survives_a_restart_and_is_the_users_data(home, tree, camelctl):
    with Daemon(home, tree.root, "odroid-xu3") as daemon, daemon.connect() as client:
        assert camelctl(daemon, "smoothness").startswith("auto: cautious")
        assert "No browser of yours is paced" in camelctl(daemon, "smoothness", "30")
        scroll(browse(client))
        assert camelctl(daemon, "smoothness", "25") == "25 frames a second in gestures\n"
        assert client.sync()[-1].target_fps == 25
    with Daemon(home, tree.root, "odroid-xu3") as daemon, daemon.connect() as client:
        assert scroll(browse(client)).target_fps == 25
        assert json.loads(camelctl(daemon, "export"))["smoothness"] == [{"choice": 25}]
        assert camelctl(daemon, "smoothness", "Full") == "full: every frame\n"
        assert scroll(client).target_fps == 60
        client.request(Erase(), "saved")
        assert client.status()["smoothness"] == "auto"


@pytest.mark.parametrize("choice", ["9", "1001", "nan", "fast", ""])
def test_a_choice_that_makes_no_sense_is_refused(common, camelctl, choice):
    result = camelctl(common, "smoothness", choice, exit_code=2)
    assert "from 10 to 1000" in result


@pytest.mark.parametrize(
    ("choice", "refresh_hz", "pays"),
    [
        ("auto", 60, False),
        ("auto", 120, False),
        (60, 120, True),
        (30, 60, True),
        (58, 60, False),
        ("full", 120, False),
    ],
)
def test_a_relay_pays_only_where_the_targets_leave_frames_to_save(
    browser, choice, refresh_hz, pays
):
    assert browser.request(Smoothness(choice, refresh_hz), "smoothness")["pays"] == pays


def test_nothing_is_paced_while_a_calibration_is_connected(daemon, browser):
    browser.request(Smoothness(30), "smoothness")
    with daemon.connect() as calibration:
        calibration.request(Calibrating())
        assert scroll(browser).target_fps == 60
    until(lambda: scroll(browser).target_fps == 30)


def test_choppy_is_about_the_users_last_gesture_in_any_client(daemon, camelctl):
    with daemon.connect() as idle, daemon.connect() as client:
        relay(idle), relay(client)
        assert "no gesture" in camelctl(daemon, "choppy", exit_code=1)
        before = targets(client)
        assert camelctl(daemon, "choppy").startswith("Noted. You will get more")
        assert min(targets(client)) > min(before)
        assert targets(idle) == before
        (rating,) = json.loads(camelctl(daemon, "export"))["ratings"]
        assert (rating["source"], rating["scene"]["speed_px_s"]) == ("choppy", 300)


def test_an_extensions_pages_serve_its_own_browsers_relay_until_it_leaves(daemon):
    with daemon.connect() as own, daemon.connect() as other:
        blank = targets(relay(own, os.getppid()))
        relay(other, daemon.process.pid)
        with daemon.connect() as extension:
            extension.hello("extension", describes_pages=True)
            extension.page(Page(7, TEXT)), extension.sync()
            on_text = targets(own)
            extension.page(Page(8, PICTURES)), extension.sync()
            assert sum(on_text) < sum(targets(own))
            extension.page(Page(7, TEXT)), extension.sync()
            assert targets(other) == blank != on_text
        until(lambda: targets(own) == blank)


def test_an_extension_is_told_what_to_compute_and_rests_without_a_relay(daemon):
    with daemon.connect() as extension:
        extension.send({"type": "hello", "version": 1, "describes_pages": True, "can_rest": True})
        assert "text_share" in extension.receive(20)["viewport_features"]
        assert extension.receive(20)["resting"]
        with daemon.connect() as client:
            relay(client)
            assert not extension.receive(20)["resting"]
        assert extension.receive(20)["resting"]
        with daemon.connect() as recorder:
            recorder.request(Record())
            assert not extension.receive(20)["resting"]
