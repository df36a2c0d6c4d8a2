"""Camel as published, and three of its baselines, rebuilt from the paper's descriptions.

Each chooses an event rate and a setting from what it learned beforehand, and never looks at frames.
"""

from collections.abc import Sequence
from functools import cache
from typing import Protocol

import numpy as np

from camel_lab.sim.browser import page_message
from camel_lab.sim.engine import Governor, Outcome, Simulation
from camel_lab.sim.experiment import Experiment
from camel_lab.sim.fixed_clocks import fixed_clocks
from camel_lab.sim.sessions import BrowsingSession
from camel_lab.sim.soc import Array
from camel_lab.sim.strokes import REFRESH_HZ, SPEEDS_PX_S, Stroke
from camel_lab.sim.workload import Job, workloads
from camel_lab.traces.measurements import PageData
from camel_lab.training.fps import PRESETS, all_boards
from camel_lab.training.network import Recipe, fit
from camel_lab.training.sweep import EVENT_RATES_HZ, add_rate, sweep
from cameld.board import Board, Setting
from cameld.policy.predictions import view_at, view_features
from cameld.predict.fps import config_inputs
from cameld.predict.network import Network
from cameld.protocol.messages import Kind

MARGIN = 0.10
_SATURATED = 0.97  # a network never quite predicts the full event rate
_LOOK_S, _STALE_S, _SPEED_CHANGE = 0.05, 0.25, 0.2
_AVERAGE_VIEW = {"image_share": 0.2, "text_share": 0.25}
_network = cache(Network)


class Choose(Protocol):
    def __call__(
        self, experiment: Experiment, session: BrowsingSession, stroke: Stroke, refresh: int
    ) -> tuple[float, Setting | None]: ...


def play(experiment: Experiment, choose: Choose) -> list[Outcome]:
    """Asks again whenever the speed changes, and is charged nothing for its own work."""
    look, stale = (max(round(s * experiment.refresh_hz), 1) for s in (_LOOK_S, _STALE_S))

    def play_turn(turn: int) -> Outcome:
        chosen_at = [-stale] * len(experiment.sessions)

        def steer(simulation: Simulation, refresh: int) -> None:
            for lane, session in enumerate(() if refresh % look else experiment.sessions):
                stroke, last = session.strokes[turn], chosen_at[lane]
                speeds = stroke.speed_px_s
                if refresh >= len(speeds):
                    continue
                if refresh - last >= stale or abs(speeds[refresh] - speeds[last]) > (
                    speeds[last] * _SPEED_CHANGE
                ):
                    chosen_at[lane] = refresh
                    simulation.rate_hz[lane], setting = choose(experiment, session, stroke, refresh)
                    simulation.limit(lane, setting)

        return experiment.play_turn(turn, Governor(), steer)

    return [play_turn(turn) for turn in experiment.turns]


def camel_paper(
    experiment: Experiment,
    session: BrowsingSession,
    stroke: Stroke,
    refresh: int,
    margin: float = MARGIN,
) -> tuple[float, Setting]:
    """Scores every frontier setting at every event rate. Its QoE model is cameld's."""
    speed, page = float(stroke.speed_px_s[refresh]), page_message(session.page)
    direction = -1 if stroke.scroll_y[refresh] < stroke.scroll_y[max(refresh - 1, 0)] else 1
    view = view_features(page, view_at(page, stroke.scroll_y[refresh], speed, direction))
    least_fps = experiment.qoe(session)[stroke.kind].targets(*view, np.array([speed]))[0][0]
    return _search(
        experiment, session, stroke.kind, speed, min(least_fps * (1 + margin), REFRESH_HZ)
    )


def ml_governor(
    experiment: Experiment, session: BrowsingSession, stroke: Stroke, refresh: int
) -> tuple[float, Setting]:
    """Learned clocks for a fixed target: the refresh rate, which every user accepts."""
    return _search(experiment, session, stroke.kind, float(stroke.speed_px_s[refresh]), REFRESH_HZ)


def phase_aware(
    experiment: Experiment, session: BrowsingSession, stroke: Stroke, refresh: int
) -> tuple[float, Setting]:
    phases = experiment.learned[session.page.site].phases
    return REFRESH_HZ, phases[experiment.board.name, stroke.kind]


def ebrowser(
    experiment: Experiment, session: BrowsingSession, stroke: Stroke, refresh: int
) -> tuple[float, None]:
    """This user's event rate for this speed, whatever the page shows. Clocks are left alone."""
    speeds = stroke.speed_px_s[refresh : refresh + 1]
    fps, _ = experiment.qoe(session)[stroke.kind].targets(_AVERAGE_VIEW, _AVERAGE_VIEW, speeds)
    return fps[0] * (1 + MARGIN), None


def train_paper_fps(
    pages: Sequence[PageData], kind: Kind, per_page: int, recipe: Recipe = PRESETS["paper"]
) -> bytes:
    """From as many simulated gestures on the same pages as cameld's model gets."""
    examples = sweep(pages, kind, all_boards(), per_page, 0, pin=True).with_rate_as_input()
    return fit(examples, recipe).to_onnx(kind=kind)


def train_phase(pages: Sequence[PageData], kind: Kind, board: Board) -> Setting:
    """The cheapest setting that keeps 97% of the frames that the fastest one presents."""
    loads = [found[kind] for page in pages if kind in (found := workloads(page))]
    speeds = np.resize(SPEEDS_PX_S, len(loads))
    jobs = [
        Job(load, np.full(REFRESH_HZ, speed)) for load, speed in zip(loads, speeds, strict=True)
    ]
    settings = fixed_clocks(board)
    simulation = Simulation(board, [job for job in jobs for _ in settings], Governor())
    for index, setting in enumerate(settings):
        simulation.limit(slice(index, None, len(settings)), setting)
    fps = simulation.run().fps.reshape(len(jobs), -1)
    return settings[int(np.argmax(fps.mean(axis=0) >= 0.97 * fps.mean(axis=0).max()))]


def _search(
    experiment: Experiment,
    session: BrowsingSession,
    kind: Kind,
    speed_px_s: float,
    target_fps: float,
) -> tuple[float, Setting]:
    # A lower event rate cannot meet the target and a higher one costs more, so scoring only this
    # one gives what scoring all eight would.
    rate_hz = float(EVENT_RATES_HZ[target_fps <= EVENT_RATES_HZ].min())
    rows = _level_inputs(experiment.board).copy()
    rows[:, 0] = np.log1p(speed_px_s)
    network = _network(experiment.learned[session.page.site].paper_fps[kind])
    rows = add_rate(rows, np.full(len(rows), rate_hz))
    fps = network.run(network.vector(session.page.features), rows)[:, 0]
    enough = fps >= min(target_fps, _SATURATED * min(rate_hz, fps.max()))
    return rate_hz, fixed_clocks(experiment.board)[int(np.argmax(enough))]


@cache
def _level_inputs(board: Board) -> Array:
    return np.array([config_inputs(board, setting, 0) for setting in fixed_clocks(board)])
