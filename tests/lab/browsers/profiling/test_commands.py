import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from camel_lab.browsers.profiling import plan
from camel_lab.browsers.profiling.quota import cpu_hierarchy
from camel_lab.browsers.reference import pacing
from camel_lab.replay import compare
from camel_lab.replay.inputs import Recording
from camel_lab.traces import DEMO, measurements, read_gestures
from cameld import paths
from cameld.chromium.gestures import Stroke
from cameld.chromium.saved_page import read_page
from support import needs
from support.commands import lab
from support.service import short_folder, until

pytestmark = pytest.mark.browser


@pytest.fixture
def pages(tmp_path):
    needs.program("chromium")
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages" / "good.html").write_text("<p>Some text to move." * 200)
    return tmp_path / "pages"


def test_features_prints_json(pages):
    assert (
        json.loads(lab("features", pages / "good.html", "--json").stdout)["features"]["nodes"]
        == 203
    )


def test_a_missing_browser_is_named(pages, monkeypatch):
    monkeypatch.setenv("PATH", str(pages))
    result = lab("profile", "--pages", pages, "--out", pages / "out")
    assert (result.exit_code, "apt install chromium" in result.output) == (1, True)


def test_profile_passes_over_a_bad_page_and_resumes(pages, tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "spread", lambda _: [plan.Step(Stroke("scroll", 500))] * 2)
    (pages / "bad.html").write_bytes(b"\0")
    command = ("profile", "--pages", pages, "--out", tmp_path / "out", "--gestures-only")
    assert "bad: skipped" in lab(*command).output
    (stored,) = measurements.load(tmp_path / "out")
    assert (stored.name, stored.digest) == ("good", read_page(pages / "good.html").digest)
    (pages / "bad.html").unlink()
    again = lab(*command)
    assert (again.exit_code, "good:" in again.output) == (0, False)
    assert "other --cpu-quota" in lab(*command, "--cpu-quota", 0.1).output


def test_a_quota_limits_the_whole_browser(pages, tmp_path, monkeypatch):
    if not os.access(cpu_hierarchy(), os.W_OK):
        pytest.skip("needs a cgroup tree that we may write to")
    step = plan.Step(Stroke("scroll", 800, duration_s=1.5), 0.08)
    monkeypatch.setattr(plan, "under_quotas", lambda *_: [step])
    lab("profile", "--pages", pages, "--out", tmp_path / "out", "--cpu-quota", 0.08)
    (limited,) = measurements.load(tmp_path / "out")[0].runs
    assert limited.cpu_quota == 0.08
    assert limited.work_ms.sum() / limited.duration_s < 80 * 1.25
    assert not (cpu_hierarchy() / f"camel-lab-{os.getpid()}").exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_nothing_behind(pages, tmp_path, how):
    command = [sys.executable, "-c", "from camel_lab.main import main; main()", "profile"]
    with short_folder() as scratch:  # Chromium puts sockets in it
        process = psutil.Popen(
            [*command, "--pages", pages, "--out", tmp_path / "out"],
            env=os.environ | {"TMPDIR": str(scratch)},
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )
        until(lambda: len(process.children(recursive=True)) >= 8, timeout_s=120)
        children = process.children(recursive=True)
        process.send_signal(how)
        assert process.wait() != 0
        assert not list(scratch.iterdir())
    assert not [c for c in children if c.is_running() and c.status() != psutil.STATUS_ZOMBIE]


def test_pacing_loses_no_drag_distance(pages):
    result = json.loads(lab("evaluate", "pacing", "--pages", pages, "--quick", "--json").stdout)
    assert result["drag_distance_error"] < 0.1
    assert result["pages"]["good"]["cpu_saving"] == result["cpu_saving"]


def test_the_shipped_scrolls_cost_less_at_half_the_rate():
    assert pacing.profiled_cpu_saving(measurements.load(paths.MODELS / "measurements")) > 0.2


def test_the_reference_client_plays_every_kind_through_the_real_daemon(pages):
    gestures = list({gesture.kind: gesture for gesture in read_gestures(DEMO)}.values())
    result = compare.compare([Recording("demo", gestures)], pages / "good.html", None, None)
    assert {row["kind"] for row in result["gestures"]} == {"scroll", "fling", "pinch"}
    assert result["decisions"] >= 2 * len(gestures)
    assert all(
        row["with"]["cpu_ms"] > 0 and row["without"]["cpu_ms"] > 0 for row in result["gestures"]
    )
    assert max(row["with"]["erf"] for row in result["gestures"]) > 1
