import csv
import json
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path

import pytest
from click.testing import CliRunner

from camel_lab.common.daemon import Daemon
from camel_lab.main import main
from camel_lab.replay import tables
from camel_lab.replay.users import find_viewer
from camel_lab.sim.calibration import sit
from camel_lab.sim.users import Answerer
from camel_lab.traces import DEMO, read_gestures
from cameld import paths
from cameld.board import board_names, load_board
from cameld.learn.qoe.retrain import learn
from cameld.protocol.messages import Pause
from support import needs
from support.service import short_folder
from support.sysfs import make_tree
from support.touch import evemu, protocol_b, stroke


def lab(*args, exit_code=0, **options):
    result = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False, **options)
    assert result.exit_code == exit_code, result.output
    return result.output


def figures(*args):
    return json.loads(lab(*args, "--json"))


def write_trace(path, frames):
    path.write_text(evemu(protocol_b(frames)))
    return path


@pytest.fixture
def trace(tmp_path):
    """One slow scroll, with no fling after it."""
    return write_trace(tmp_path / "t.evemu", stroke((600, 600, 600, 560), seconds=0.4, rest_s=0.2))


@pytest.fixture
def home():
    with short_folder() as directory:
        yield directory


def test_the_demo_saves_energy_for_a_calibrated_user_and_says_so(monkeypatch):
    monkeypatch.setattr(time, "sleep", None)  # nothing waits in real time
    result = figures("demo")
    rows = result["gestures"]
    assert [row["kind"] for row in rows] == [gesture.kind for gesture in read_gestures(DEMO)]
    assert {row["kind"] for row in rows} == {"scroll", "fling", "pinch"}
    assert result["basis"] == "simulated"
    assert result["user"] == "a calibrated simulated user, typical of the half who gain"
    assert result["decisions"] > len(rows)
    joules, reference = (sum(row[key] for row in rows) for key in ("joules", "schedutil_joules"))
    assert 0.05 < result["saving"] == pytest.approx(1 - joules / reference)
    assert all(row["erf"] >= 1 and 20 < row["fps"] <= 60 for row in rows)


@pytest.mark.parametrize("name", board_names())
def test_every_board_gets_clocks_from_its_own_tables(trace, name):
    result = figures("replay", trace, "--board", name.upper())
    (row,) = result["gestures"]
    assert result["board"] == name
    for cluster, khz in zip(load_board(name).clusters, row["setting"]["max_khz"], strict=True):
        assert khz in [step.khz for step in cluster.steps]


def test_a_board_file_may_list_its_fastest_cluster_first(trace, tmp_path):
    board = json.loads((paths.MODELS / "boards/odroid-xu3.json").read_text())
    little, big = board["clusters"]
    (file := tmp_path / "board.json").write_text(json.dumps(board | {"clusters": [big, little]}))
    assert figures("replay", trace, "--board", file) == figures("replay", trace)
    file.write_text(json.dumps(board | {"clusters": [little, little]}))
    assert "a CPU twice" in lab("replay", trace, "--board", file, exit_code=1)


def test_the_table_loses_no_digit_in_a_narrow_terminal_and_a_plot_is_drawn(trace, tmp_path):
    plot = tmp_path / "timeline.svg"
    output = lab("replay", trace, "--page", "lwn-net", "--plot", plot, env={"COLUMNS": "40"})
    (row,) = [line.split() for line in output.splitlines() if line.startswith("scroll ")]
    assert len(row) == 11
    assert "floor-cap" in output
    assert "are means" in output
    assert all(word in plot.read_text() for word in ("CPUs 4-7", "MHz", "browser on"))
    assert "lwn-net on odroid-xu3" in output
    assert "lwn-net on odroid-xu3" in plot.read_text()


def test_a_saved_page_with_shipped_measurements_needs_no_browser(trace):
    page = needs.shared("pages/kemet-com.mhtml.gz")
    output = lab("replay", trace, "--page", page, "--json", env={"PATH": ""})
    assert json.loads(output)["page"] == "kemet-com"


def test_policies_stand_side_by_side_with_their_violations(tmp_path):
    fast = write_trace(tmp_path / "t", stroke((600, 1200, 600, 100), seconds=1, rest_s=0.2))
    options = "--policy", "Fixed-Cap,perfect", "--policy", "ondemand", "--user", "demanding"
    found = figures("replay", fast, *options)["policies"]
    assert list(found) == ["cameld", "schedutil", "fixed-cap", "perfect", "ondemand"]
    assert found["fixed-cap"]["mean_fps"] == pytest.approx(30, abs=1)
    assert (found["fixed-cap"]["violation_rate"], found["schedutil"]["saving"]) == (1, 0)
    assert found["fixed-cap"]["saving"] > found["perfect"]["saving"]


def test_the_user_the_config_and_the_display_each_move_the_target(trace, tmp_path):
    def played(*options):
        return figures("replay", trace, *options)["gestures"][0]

    (tmp_path / "c.toml").write_text("[policy]\nmargin = 0.3\n")
    tolerant = played("--user", "tolerant")["mean_target_fps"]
    assert played("--user", "demanding")["mean_target_fps"] > tolerant
    assert played("--user", "tolerant", "--config", tmp_path / "c.toml")["target_fps"] > tolerant
    assert played("--refresh", 119.88)["schedutil_fps"] > 90


def test_says_why_a_user_who_needs_every_frame_saves_nothing(trace):
    output = lab("replay", trace, "--user", "uncalibrated")
    assert "too high to pay for a relay" in output
    assert figures("replay", trace, "--user", "uncalibrated")["saving"] == 0


def test_an_exported_user_model_gives_that_users_targets(trace, tmp_path):
    model = learn(sit(Answerer(find_viewer("tolerant").user)))
    (tmp_path / "me.json").write_text(json.dumps({"cameld_export": 1, "model": asdict(model)}))
    exported, simulated = (
        figures("replay", trace, "--user", user)["gestures"][0]
        for user in (tmp_path / "me.json", "tolerant")
    )
    assert exported["mean_target_fps"] == pytest.approx(simulated["mean_target_fps"])
    assert exported["mean_needed_fps"] != simulated["mean_needed_fps"]


def test_a_folder_of_traces_keeps_their_names_as_text(trace, tmp_path):
    for name in ("=1+1", "a\x1b[2J\nb", 'c,"d'):
        (tmp_path / name).write_text(trace.read_text())
    (tmp_path / "README").write_text("My traces")
    (tmp_path / "more").mkdir()
    output = lab("replay", tmp_path, trace, "--csv", tmp_path / "out.csv", color=True)
    assert "Left out, as folders or other files: README, more/." in output
    assert "\x1b" not in output
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["trace"] for row in rows[::2]] == ["'=1+1", r"a\x1b[2J\nb", 'c,"d', "t.evemu"]
    assert len({(row["policy"], row["joules"]) for row in rows}) == 2  # each starts afresh

    (tmp_path / "damaged").write_text(trace.read_text().replace("0036", "oops", 1))
    assert "damaged, line" in lab("replay", tmp_path, exit_code=1)


def test_traces_of_one_name_are_both_played(trace, tmp_path):
    (tmp_path / "other").mkdir()
    (twin := tmp_path / "other" / trace.name).write_text(trace.read_text())
    assert [each["trace"] for each in figures("replay", trace, twin)["traces"]] == [
        str(trace),
        str(twin),
    ]


def test_a_description_sets_the_scale(trace, tmp_path):
    (tmp_path / "desc").write_text("A: 35 0 1279 0 0 2\nA: 36 0 1279 0 0 2\n")
    plain, described = (
        figures("replay", trace, *options)["gestures"][0]["speed"]
        for options in ((), ("--device", tmp_path / "desc"))
    )
    assert described / plain == pytest.approx(96 / 25.4 / 2, rel=0.05)


def test_among_several_traces_each_keeps_its_own_description(trace, tmp_path):
    (tmp_path / "desc").write_text("A: 35 0 1279 0 0 2\nA: 36 0 1279 0 0 2\n")
    (folder := tmp_path / "traces").mkdir()
    events = "".join(line for line in trace.read_text().splitlines(True) if line.startswith("E:"))
    (folder / "run-10").write_text("A: 35 0 1279 0 0 4\nA: 36 0 1279 0 0 4\n" + events)
    (folder / "run-2").write_text(events)
    plot = tmp_path / "plot.svg"
    options = "--device", tmp_path / "desc", "--plot", plot
    bare, described = figures("replay", folder, *options)["gestures"]
    assert (bare["trace"], described["trace"]) == ("run-2", "run-10")
    assert bare["speed"] / described["speed"] == pytest.approx(2, rel=0.05)
    assert "run-10" in plot.read_text()


@pytest.mark.parametrize(
    "command", [("replay",), ("gestures",), ("features",), ("layout", "train", "--dry-run")]
)
def test_an_error_spells_out_the_escapes_in_a_name(tmp_path, command):
    (path := tmp_path / "a\x1b[2J\nAll is well").write_text("nothing")
    output = lab(*command, path, exit_code=1, color=True)
    assert r"a\x1b[2J\nAll is well" in output
    assert output.count("\n") == 1


def test_a_real_browsers_figures_say_which_trace_they_are_from(tmp_path):
    sides = {"with": {"target_fps": 30.0, "fps": 29.6}, "without": {"fps": 60.0}}
    row = {"kind": "scroll", "start_s": 1.0, "speed": 500.0, **sides}
    result = {"page": "=a", "gestures": [{"trace": name, **row} for name in ("one", "two")]}
    shown = tables.measured_table(result, {"target_fps": "aim", "fps": "fps"}).splitlines()
    assert shown[2].split() == ["two", "scroll", "1.0", "500", "30", "30", "/", "60"]
    tables.write_measured_csv(tmp_path / "out.csv", result)
    assert (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()[:3] == [
        "page,trace,kind,start_s,speed,cameld,target_fps,fps",
        "'=a,one,scroll,1.0,500.0,with,30.0,29.6",
        "'=a,one,scroll,1.0,500.0,without,,60.0",
    ]


def test_a_replay_starts_without_the_training_libraries():
    script = "import sys, camel_lab.replay.tables; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"sklearn", "onnx", "matplotlib"} & set(loaded)
    script = "import sys, camel_lab.baselines.published; print(*sys.modules)"
    assert (
        "sklearn" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()
    )


def test_taps_decide_nothing(tmp_path):
    taps = write_trace(tmp_path / "taps.evemu", stroke((600, 600, 601, 600), seconds=0.1))
    result = figures("replay", taps, "--plot", tmp_path / "taps.png")
    assert (result["decisions"], result["saving"], result["gestures"]) == (0, 0, [])
    assert "No gestures" in lab("replay", taps)


def test_a_running_daemon_is_used_and_learns_nothing(trace, home):
    tree = make_tree(home / "root")
    before = tree.limits()
    with Daemon(home, tree.root) as daemon, daemon.connect() as client:
        result = figures("replay", trace, "--socket", daemon.socket)
        assert result["board"] == "odroid-xu3"
        assert result["gestures"][0]["setting"]
        status = client.status()
        assert (status["gestures"], status["frames"]["presented"]) == (1, 0)
        assert tree.limits() == before

        # Both have two clusters, so the XU3's clocks could pass for this board's.
        other = "replay", trace, "--socket", daemon.socket, "--board", "rk3399"
        output = lab(*other)
        assert "board is odroid-xu3, not rk3399" in output
        assert output.count("free") == 2
        client.request(Pause())
        assert "standing by (paused)" in lab(*other)


@pytest.mark.parametrize(
    ("options", "exit_code", "said"),
    [
        (("--page", "lwn.net"), 1, "did you mean lwn-net?"),
        (("--page", "0123"), 1, "neither a file nor a measured page"),
        (("--page", "."), 2, "is a directory"),
        (("--page", "empty"), 1, "neither HTML nor MHTML"),
        (("--board", "odroid-xu9"), 1, "one of huawei-p9"),
        (("--board", "empty"), 1, "not a board description"),
        (("--board", "bare.json"), 1, "no CPU cluster"),
        (("--socket", "absent"), 1, "cannot reach cameld"),
        (("--plot", "timeline.txt"), 2, ".png or .svg or .pdf"),
        (("--csv", "t.evemu"), 2, "in .csv"),
        (("--refresh", "nan"), 2, "from 30 to 240"),
        (("--browser", "--refresh", "120"), 1, "only at 60 Hz"),
        (("--browser", "--page", "lwn-net"), 1, "takes a saved page"),
        (("--policy", "camel-paper"), 1, "needs training"),
        (("--policy", "fast"), 1, "no policy 'fast'"),
        (("--user", "me"), 1, "neither a file nor one of tolerant"),
        (("--user", "bare.json"), 1, "not what `camelctl export` prints"),
        (("--config", "bare.json"), 1, "not TOML"),
        (("--socket", "absent", "--config", "empty"), 2, "no effect with --socket"),
        (("--plot", "absent/timeline.png"), 2, "no folder absent"),
    ],
)
def test_a_mistake_is_named_before_any_work(trace, tmp_path, monkeypatch, options, exit_code, said):
    monkeypatch.chdir(tmp_path)
    Path("empty").touch()
    Path("bare.json").write_text('{"name": "bare", "clusters": []}')
    output = lab("replay", trace, *options, exit_code=exit_code)
    assert said in output
    assert "Measuring" not in output
    assert "Violations" not in output
