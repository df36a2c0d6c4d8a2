"""Runs the energy study: plays every policy on the same sessions, and scores them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from camel_lab.baselines.policies import POLICIES, TRAINED_POLICIES, play
from camel_lab.common.parallel import run_all
from camel_lab.sim.assumptions import Error
from camel_lab.sim.experiment import Experiment, Learned, Scenario
from camel_lab.sim.soc import Array
from camel_lab.sim.users import population
from camel_lab.studies.energy import margins, scores
from camel_lab.studies.energy.sessions import Recordings, generated_sessions, recorded_sessions
from camel_lab.traces.measurements import PageData
from cameld.board import board_names, load_board
from cameld.errors import UserError

FAST_HZ = 120
UNCALIBRATED = "uncalibrated user"
SCENARIOS = {
    UNCALIBRATED: Scenario(calibrated=False),
    "uncalibrated, with a relay all the same": Scenario(calibrated=False, always_paced=True),
    "with the extension": Scenario("extension"),
    "patched browser": Scenario("patched"),
    "without the QoE network": Scenario(without="QoE network"),
    "without the FPS network": Scenario(without="FPS network"),
    "without measured work": Scenario(without="measured work"),
    "CPUs half as fast as described": Scenario(error=Error(cpu_speed=0.5)),
    "CPUs twice as fast as described": Scenario(error=Error(cpu_speed=2)),
    "the same, without measured work": Scenario(without="measured work", error=Error(cpu_speed=2)),
    "GPU half as fast, at twice the power": Scenario(error=Error(gpu_speed=0.5, gpu_power=2)),
    "a kernel before 6.10": Scenario(scheduling="energy-aware"),
    "no idle power": Scenario(error=Error(idle_power=0)),
    "twice the idle power": Scenario(error=Error(idle_power=2)),
    "our own CPU time doubled": Scenario(error=Error(own_work=2)),
}

_EVERYONE = (*POLICIES, *TRAINED_POLICIES)
_PAIR = ("schedutil", "cameld")
_ON_FAST_DISPLAY = (*_PAIR, "fixed-cap", "schedutil+target", "ebs+target")
_TUNING_FOLDS = 3  # the controller was tuned on the sites of the first few
_SHARED_FROM_PAGES = 60  # with so many, each board takes every other page


@dataclass(frozen=True)
class Design:
    pages: Sequence[PageData]  # those scored
    learned: Mapping[str, Learned]  # by site
    recordings: Recordings
    gestures_per_session: int  # and half as many from a recording
    scenarios: Mapping[str, Scenario]
    margins: Sequence[float]  # at which cameld and the paper's method are also played
    fast_display: bool
    user_seed: int = 0

    def experiments(self, refresh_hz: float = 60, recorded: bool = False) -> Iterator[Experiment]:
        """One for each board."""
        users, count = population(self.user_seed), self.gestures_per_session
        shares = 2 if len(self.pages) >= _SHARED_FROM_PAGES else 1
        for seed, name in enumerate(board_names()):
            pages = self.pages[seed % shares :: shares]
            if not recorded:
                sessions = generated_sessions(pages, users, count, seed, refresh_hz)
            elif self.recordings:
                sessions = recorded_sessions(pages, users, self.recordings, -(-count // 2), seed)
            else:
                return
            if sessions:
                yield Experiment(load_board(name), sessions, self.learned)


def run(design: Design) -> dict[str, Any]:
    experiments = list(design.experiments())
    if not experiments:
        raise UserError("no gesture moved any of these pages: profile some that can scroll")
    generated = play_all("Generated gestures", experiments, _EVERYONE)
    parts = [generated]
    if replays := list(design.experiments(recorded=True)):
        parts.append(play_all("Recorded gestures", replays, _EVERYONE))
    everything = scores.joined(parts)
    scenarios = {
        label: _in_scenario(label, experiments, scenario, generated)
        for label, scenario in design.scenarios.items()
    }
    curves = margins.curves(experiments, generated, design.margins)
    users = {u.seed: f"user {n} ({u.group})" for n, u in enumerate(population(design.user_seed), 1)}
    result = {
        "basis": "simulated",
        "pages": len(design.pages),
        "gestures": len(everything.about),
        "policies": scores.score_all(everything),
        "untuned_sites": _among(everything, everything.about["fold"] >= _TUNING_FOLDS),
        "paced_users": _among(everything, everything.about["paced"]),
        "boards": _by(everything, "board"),
        "users": {users[seed]: found for seed, found in _by(everything, "user").items()},
        "generated_policies": scores.score_all(generated),
        "contents": _by(everything, "content"),
        "gesture_sorts": _by(generated, "label"),
        "recordings": _by(parts[1], "label") if replays else {},
        "recordings_by_board": _by(parts[1], "board") if replays else {},
        "uncalibrated": scenarios.pop(UNCALIBRATED),
        "scenarios": scenarios,
        "margins": curves,
        "at_equal_violations": margins.at_equal_violations(curves),
    }
    if design.fast_display:
        fast = list(design.experiments(FAST_HZ))
        played = play_all(f"{FAST_HZ} Hz", fast, _ON_FAST_DISPLAY)
        result["fast_display"] = {
            "refresh_hz": FAST_HZ,
            "policies": scores.score_all(played),
            "boards": _by(played, "board"),
            "uncalibrated": _in_scenario(UNCALIBRATED, fast, SCENARIOS[UNCALIBRATED], played),
        }
    return result


def play_all(
    label: str, experiments: Iterable[Experiment], names: Sequence[str]
) -> scores.Gestures:
    return scores.joined(run_all(label, _play, [(each, names) for each in experiments]))


def _in_scenario(
    label: str, experiments: Sequence[Experiment], scenario: Scenario, usual: scores.Gestures
) -> scores.Scores:
    """schedutil is played again only if the board or its kernel differs."""
    same_board = replace(scenario.error, own_work=1) == Error()
    same_kernel = scenario.scheduling == Scenario().scheduling
    changed = (replace(each, scenario=scenario) for each in experiments)
    names = ("cameld",) if same_board and same_kernel else _PAIR
    return scores.score(usual | play_all(label[0].upper() + label[1:], changed, names))


def _among(gestures: scores.Gestures, rows: Array) -> dict[str, scores.Scores]:
    return scores.score_all(gestures.select(rows)) if rows.any() else {}


def _by(gestures: scores.Gestures, column: str) -> dict[Any, scores.Scores]:
    return {value: scores.score(group) for value, group in gestures.grouped(column).items()}


def _play(experiment: Experiment, names: Sequence[str]) -> scores.Gestures:
    return scores.collect(experiment, play(experiment, names))
