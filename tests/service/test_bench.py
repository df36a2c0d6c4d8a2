"""The measuring tools work. How fast this machine is does not matter here."""

import json

from click.testing import CliRunner

from camel_lab.bench import rig, soak, speed
from camel_lab.main import main


def test_a_short_soak_passes():
    result = CliRunner().invoke(main, ["soak", "--events", "4000", "--kills", "2", "--json"])
    report = json.loads(result.stdout[result.stdout.index("{") :])
    assert report["events"] >= 4000
    assert report["released"]
    assert (report["kills"], report["left_behind"]) == (2, 0)


def test_soak_notices_a_limit_left_behind(monkeypatch):
    with rig.simulated_daemon("odroid-xu3") as daemon:
        cap = next(daemon.root.rglob("policy0/scaling_max_freq"))
        monkeypatch.setattr(daemon, "restore", lambda: cap.write_text("600000\n"))
        assert soak.kill(daemon, rig.real_pages(), 1, lambda _: None).left_behind == 1


def test_replies_are_timed_beside_both_yardsticks(common):
    times_us = speed.replies(common, rig.real_pages(), range(3))
    assert times_us.keys() >= {"echo", "first_gesture", "page_cpu", "paper_search"}
    assert all(0 < each["median"] <= each["p99"] for each in times_us.values())
