import json
import os
import signal
import subprocess
import sys

import pytest

from camel_lab.traces import read_gestures
from cameld.protocol.messages import Frames
from support.service import AT_120_HZ, browse, program, scroll, until


def test_status_tells_the_story(daemon, browser, camelctl):
    decision = scroll(browse(browser, **AT_120_HZ))
    browser.send(Frames(1, decision.target_fps - 10, 1000.0))
    assert "in a gesture" in camelctl(daemon, "status")
    scroll(browser, "end")
    status = camelctl(daemon, "status", "--json")
    assert (status["board"], status["gestures"], status["frames"]["missed"]) == (
        "odroid-xu3",
        1,
        10,
    )
    assert "missed frames" in status["last_decision"]["reason"]
    assert status["energy"]["saved_j"] > 0
    assert status["energy"]["basis"] == "estimated"
    assert status["models"]["fps"]["pinch"] in camelctl(daemon, "status")


def test_frames_that_were_never_due_are_not_missed(daemon, camelctl):
    with daemon.connect() as client:
        browse(client, refresh_hz=120, input_hz=60, can_drop_events=False)
        scroll(client)
        client.send(Frames(1, 60.0, 1000.0))  # one for each input event
        scroll(client, "update", speed=0.0)
        client.send(Frames(1, 0.0, 1000.0))  # the finger rests
        scroll(client, "end")
    assert camelctl(daemon, "status", "--json")["frames"] == {"presented": 60, "missed": 0}


def test_a_clients_name_stays_text(common, camelctl):
    with common.connect() as client:
        browse(client, "\x1b[2J[red]\nHealth     fine")
        shown = camelctl(common, "watch", "--count", 2, "--interval", 0.05)
    assert shown.count(r"'\x1b[2J[red]\nHealth     fine'") == 2


@pytest.mark.parametrize(
    ("package", "word", "printed"),
    [
        ("cameld.ctl", "status", "odroid-xu3"),
        ("cameld.ctl", "--help", "doctor"),
        ("camel_lab", "--help", "replay"),
    ],
)
def test_status_and_help_import_nothing_heavy(common, package, word, printed):
    env = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1", "CAMELD_SOCKET": str(common.socket)}
    result = program(f"{package}.main", word, env=env)
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert printed in result.stdout
    assert not imported & {"numpy", "pydantic", "rich", "structlog"}


def test_no_daemon_is_a_plain_error(tmp_path):
    result = program("cameld.ctl.main", "--socket", tmp_path / "none", "status")
    assert result.returncode == 1
    assert result.stderr.startswith("Error: cannot reach cameld")


def test_pause_releases_in_mid_gesture_and_ends(tree, start, camelctl):
    daemon, before = start(), tree.limits()
    with daemon.connect() as browser:
        scroll(browse(browser, **AT_120_HZ))
        assert "until `camelctl resume`" in camelctl(daemon, "pause")
        assert tree.limits() == before
        assert [decision.erf for decision in browser.sync()] == [1]
        assert camelctl(daemon, "resume", "--json")["active"]
        paused = camelctl(daemon, "pause", "1h30m", "--json")
        assert paused["resumes_in_s"] == pytest.approx(5400, 0.01)
        daemon.skip(5400)
        assert scroll(browser).erf > 1


@pytest.mark.parametrize("duration", ["soon", "0", "1h30", "5x", "nan", "400d", ""])
def test_unclear_durations_are_refused(common, camelctl, duration):
    assert "not a duration" in camelctl(common, "pause", duration, exit_code=2)


def test_modes_follow_the_supply_and_survive_a_kill(tree, daemon, camelctl):
    def active(*mode):
        return camelctl(daemon, "mode", *mode, "--json")["active"]

    daemon.stop()
    tree.supply("ac", type="Mains", online=1)
    tree.supply("bat", type="Battery", status="Charging", capacity=50)
    daemon.start()
    assert [active("always"), active("off"), active("battery")] == [True, False, False]
    tree.supply("ac", type="Mains", online=0)
    tree.supply("bat", type="Battery", status="Discharging", capacity=50)
    assert [active(), active("low-battery", 40)] == [True, False]
    daemon.stop(signal.SIGKILL)
    daemon.start()
    assert "low-battery (below 40%); standing by" in camelctl(daemon, "mode")
    tree.supply("bat", type="Battery", status="Discharging", capacity=39)
    assert active()


@pytest.mark.parametrize(("saved", "exit_code"), [('{"format": 2}', 1), ("{", 0)])
def test_an_unreadable_mode_means_off_and_a_newer_one_is_kept(daemon, camelctl, saved, exit_code):
    daemon.stop()
    (daemon.state_dir / "mode.json").write_text(saved)
    daemon.start()
    status = camelctl(daemon, "status", "--json")
    assert (status["mode"]["name"], status["degraded"]) == ("off", True)
    camelctl(daemon, "mode", "always", exit_code=exit_code)
    assert ((daemon.state_dir / "mode.json").read_text() == saved) == bool(exit_code)


def test_record_saves_a_private_trace_that_reads_back(home, daemon, browser, camelctl):
    path = home / "trace.jsonl"
    code = "from cameld.ctl.main import main; main()"
    command = [sys.executable, "-c", code, "--socket", daemon.socket, "record", path, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as recorder:
        try:
            until(lambda: path.exists() and '"page"' in path.read_text())
            for phase in ("begin", "update", "end"):
                scroll(browser, phase)
            until(lambda: '"end"' in path.read_text())
        finally:
            recorder.terminate()
        assert json.load(recorder.stdout)["gestures"] == 1
    assert [gesture.kind for gesture in read_gestures(path)] == ["scroll"]
    assert path.stat().st_mode & 0o077 == 0
    assert "--force" in camelctl(daemon, "record", path, exit_code=1)


def test_completion(common, camelctl):
    assert "_CAMELCTL_COMPLETE" in camelctl(common, "completion", "zsh")


def test_help_cuts_no_commands_summary_short():
    _, commands = program("cameld.ctl.main", "--help").stdout.split("Commands:")
    assert "and if not, what to do next." in " ".join(commands.split())
    assert "..." not in commands
