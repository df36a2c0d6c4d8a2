import json
import re
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from camel_lab.baselines.policies import play
from camel_lab.common.folds import FOLDS, split
from camel_lab.main import main
from camel_lab.sim.assumptions import Error
from camel_lab.sim.experiment import Experiment, Scenario
from camel_lab.sim.users import population, ranked
from camel_lab.studies.energy import margins, report, scores, study, tables
from camel_lab.studies.energy.sessions import generated_sessions, some
from camel_lab.traces import measurements
from camel_lab.training import fps as training
from cameld import paths
from cameld.board import board_names, load_board
from support import needs


@pytest.fixture(scope="module")
def pages():
    return measurements.load(paths.MODELS / "measurements")


def run(*arguments):
    result = CliRunner().invoke(main, [*map(str, arguments), "--json"])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_no_site_is_on_both_sides_of_a_split(pages):
    for fold in range(FOLDS):
        seen, unseen = ({page.site for page in side} for side in split(pages, fold))
        assert unseen
        assert seen.isdisjoint(unseen)


def test_the_fps_model_beats_having_no_model_on_unseen_sites(pages):
    seen, unseen = split(pages, 4)
    test = training.held_out_sweep(unseen, "scroll")
    model = training.train_fps(seen, "scroll", per_page=4)
    error = training.score(training.predict(model, test.examples), test)
    blind = training.score(np.full(len(test.fps), np.inf), test)
    assert error.overall < blind.overall
    assert error.limited < 0.8 * blind.limited


def gestures(users, **by_policy):
    about = np.array([("board", user, "", "", 0, True) for user in users], dtype=scores.ABOUT)
    return scores.Gestures(
        about,
        {
            name: np.array([(joules, 40, bad, 0) for joules, bad in rows], dtype=scores.RECORD)
            for name, rows in by_policy.items()
        },
    )


def test_a_saving_is_a_geometric_mean_and_schedutils_violations_are_not_added():
    both = gestures([1, 2], schedutil=[(4, False), (4, True)], cameld=[(1, False), (4, True)])
    found = scores.score(both)
    assert found["saving"] == pytest.approx(0.5)
    assert (found["violation_rate"], found["added_violation_rate"]) == (0.5, 0)


def test_more_gestures_of_the_same_users_do_not_narrow_an_interval():
    def interval(repeats):
        ours = [(joules, False) for joules in range(1, 11)] * repeats
        played = gestures([*range(10)] * repeats, schedutil=[(10, False)] * len(ours), cameld=ours)
        return scores.score(played)["saving_interval"]

    low, high = interval(1)
    assert high - low > 0.2
    assert interval(50) == pytest.approx([low, high])


def test_savings_are_compared_only_at_violation_rates_that_both_reach():
    def curve(*points):
        return [{"violation_rate": rate, "saving": saving} for rate, saving in points]

    ours, paper = curve((0.05, 0.3), (0.01, 0.1)), curve((0.09, 0.3), (0.03, 0.0))
    rows = margins.at_equal_violations({"cameld": ours, "camel-paper": paper})
    assert rows == [
        pytest.approx({"violation_rate": 0.03, "cameld": 0.2, "camel-paper": 0.0}),
        pytest.approx({"violation_rate": 0.05, "cameld": 0.3, "camel-paper": 0.1}),
    ]


def played(pages, scenario, board="odroid-xu3", refresh_hz=60):
    sessions = generated_sessions(some(pages, 45), population(1), 4, 0, refresh_hz)
    experiment = Experiment(load_board(board), sessions, scenario=scenario)
    return scores.score(study.play_all("Playing", [experiment], ("schedutil", "cameld")))


def test_measured_work_corrects_a_board_that_is_not_as_described(pages):
    slow, fast = Scenario(error=Error(cpu_speed=0.5)), Scenario(error=Error(cpu_speed=2))
    slow_blind, fast_blind = (replace(each, without="measured work") for each in (slow, fast))
    on_slow = played(pages, slow)
    assert on_slow["saving"] > 0
    assert on_slow["violation_rate"] < played(pages, slow_blind)["violation_rate"]
    assert played(pages, fast)["saving"] > max(played(pages, fast_blind)["saving"], 0)


@pytest.mark.parametrize("refresh_hz", [60, 90, 120])
def test_an_uncalibrated_user_loses_neither_energy_nor_frames(pages, refresh_hz):
    usual, forced = (
        played(pages, Scenario(calibrated=False, always_paced=paced), "sdm845", refresh_hz)
        for paced in (False, True)
    )
    assert usual["saving"] > -0.01
    assert max(usual["added_violation_rate"], forced["added_violation_rate"]) <= 0.02


def test_a_baseline_with_our_target_leaves_an_unpaced_user_to_schedutil(pages):
    sessions = generated_sessions(pages[:2], [ranked(0.1), ranked(0.99)], 1, 0)
    experiment = Experiment(load_board("pixel-2"), sessions)
    (theirs,), (reference,) = play(experiment, ["adpf+target", "schedutil"]).values()
    paced = list(map(experiment.is_paced, sessions))
    assert sorted(paced) == [False, True]
    assert (theirs.joules != reference.joules).tolist() == paced


def test_wanting_more_frames_costs_no_more_than_having_no_cameld(tmp_path):
    (config := tmp_path / "cameld.toml").write_text("[policy]\nmargin = 0.3\n")
    trace = needs.shared("gestures/galaxys5-settings.getevent-t.txt")
    result = run("replay", trace, "--page", "bbc-com", "--board", "rk3399", "--config", config)
    assert result["saving"] >= -0.01


def test_the_quick_study_ranks_the_policies_and_writes_one_page(tmp_path):
    result = run("evaluate", "energy", "--quick", "--report", tmp_path / "report.html")
    saving = {name: found["saving"] for name, found in result["policies"].items()}
    assert saving["schedutil"] == 0
    assert saving["perfect"] > saving["cameld"] > 0
    assert result["boards"].keys() == set(board_names())
    assert result["uncalibrated"].keys() >= {"saving", "added_violation_rate"}
    page = (tmp_path / "report.html").read_text()
    ours = tables.percent(saving["cameld"])
    assert f"cameld uses {ours} less" in page.split("<table>")[0]
    assert re.search(f'<tr class="ours"><td><a [^>]*>cameld</a></td><td>{ours}</td>', page)
    assert all(f">{name}</dt>" in page for name in saving)
    assert set(re.findall('href="#(.*?)"', page)) <= set(re.findall('id="(.*?)"', page))
    assert "http" not in page.split("base64")[0]
    result["boards"]["<script>"] = result["boards"]["pixel-2"]
    assert "<script>" not in report.page(result)


def test_a_report_with_nowhere_to_go_is_refused_before_the_study(tmp_path):
    result = CliRunner().invoke(main, ["evaluate", "energy", "--report", f"{tmp_path}/no/r.html"])
    assert (result.exit_code, "there is no folder" in result.output) == (2, True)


def test_the_simulator_is_compared_only_where_a_quota_limits():
    result = run("evaluate", "simulator")
    assert result["pages"] > 40
    assert all(case["measured_fps"] <= 54 for case in result["cases"])
    assert result["fps_error"] < 0.13
