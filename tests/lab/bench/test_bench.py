"""The measuring tools work. How fast this machine is does not matter here."""

import json
import sys

import pytest
from click.testing import CliRunner

from camel_lab.bench import commands, costs, rig, soak, speed, usage
from camel_lab.main import main
from cameld.errors import UserError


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


def test_replies_are_timed_beside_both_references(common):
    times_us = speed.replies(common, rig.real_pages(), range(3))
    assert times_us.keys() >= {"echo", "first_gesture", "page_cpu", "paper_search"}
    assert all(0 < each["median"] <= each["p99"] for each in times_us.values())


def test_each_of_the_relays_messages_has_a_cpu_time():
    with rig.simulated_daemon("odroid-xu3") as daemon:
        cpu_us = costs.of_messages(daemon, range(1))
    assert cpu_us.keys() >= {"first_gesture", "frames", "renewal", "gesture_end", "page"}
    assert sum(each["mean"] for each in cpu_us.values()) > 0


def test_commands_are_timed_at_both_sizes():
    arguments = ["bench", "--commands", "--only", "camelctl e", "--quick", "--json"]
    export, erase = json.loads(CliRunner().invoke(main, arguments).stdout)["rows"]
    assert (export["name"], export["failure"], erase["failure"]) == ("camelctl export", None, None)
    assert export["tenfold"]["peak_mb"] > export["usual"]["peak_mb"]
    assert export["growth"] == export["tenfold"]["cpu_ms"] / export["usual"]["cpu_ms"]


def test_slow_commands_are_timed_only_by_name():
    [slow] = commands.jobs("evaluate energy")
    assert slow.name not in [job.name for job in commands.jobs(None)]


def test_a_programs_memory_is_its_own_and_its_failure_is_no_figure():
    small, large = (usage.run([sys.executable, "-c", f"b'x' * {n}"]) for n in (0, 50_000_000))
    assert large.peak_mb - small.peak_mb == pytest.approx(50, abs=5)
    with pytest.raises(UserError, match="no good"):
        usage.run([sys.executable, "-c", "exit('no good')"])
