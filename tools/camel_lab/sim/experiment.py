"""A set of browsing sessions on one board, ready to be played under any policy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import cycle
from typing import Literal

import numpy as np

from camel_lab.sim import assumptions, scoring
from camel_lab.sim.calibration import calibrated_models
from camel_lab.sim.engine import Governor, Outcome, Simulation, Steer, at_rates
from camel_lab.sim.no_model import OneRate, TypicalFrame
from camel_lab.sim.relay import ClientKind, DirectLink, Link, Relay, steer_all
from camel_lab.sim.sessions import BrowsingSession
from camel_lab.sim.soc import Array, side_by_side
from camel_lab.sim.users import User
from camel_lab.sim.workload import Job
from cameld.board import Board, Setting
from cameld.policy.events import Conditions
from cameld.policy.targets import TargetRule, pacing_pays
from cameld.policy.tuning import Tuning
from cameld.predict.fps import FpsModel
from cameld.predict.models import Models, factory_models
from cameld.predict.qoe import QoeModel, factory_qoe
from cameld.protocol.messages import KINDS, Kind


@dataclass(frozen=True)
class Learned:
    """What was trained for a site, without it."""

    fps: Mapping[Kind, bytes]
    paper_fps: Mapping[Kind, bytes]
    phases: Mapping[tuple[str, Kind], Setting]  # by board name


@dataclass(frozen=True)
class Scenario:
    """The circumstances that cameld runs in."""

    client: ClientKind = "relay"
    calibrated: bool = True  # each simulated user has gone through the real calibration
    qoe: Mapping[Kind, QoeModel] | None = None  # if given, everybody's models instead
    always_paced: bool = False  # even where `camelctl run` would start no relay
    scheduling: Literal["energy-aware", "cap-aware"] = "cap-aware"
    without: Literal["FPS network", "QoE network", "measured work"] | None = None
    error: assumptions.Error = field(default_factory=assumptions.Error)
    tuning: Tuning = field(default_factory=Tuning)


@dataclass(frozen=True)
class Experiment:
    board: Board  # as described to the policies
    sessions: Sequence[BrowsingSession]
    # By site. A site that is not listed gets the shipped models.
    learned: Mapping[str, Learned] = field(default_factory=dict)
    scenario: Scenario = field(default_factory=Scenario)
    links: Sequence[Link] = ()  # if given, each session's way to cameld

    @property
    def turns(self) -> range:
        """Every session has as many strokes, and a turn plays one of each."""
        return range(len(self.sessions[0].strokes))

    @property
    def refresh_hz(self) -> float:
        return self.sessions[0].strokes[0].refresh_hz

    def jobs(self, turn: int) -> list[Job]:
        return [session.jobs[turn] for session in self.sessions]

    def true_fps(self, turn: int) -> Array:
        """[refresh, lane]: each user's true minimum, and 0 after the gesture's end."""
        return side_by_side([session.true_fps[turn] for session in self.sessions])

    def violated(self, turn: int, outcome: Outcome) -> Array:
        """[lane]: whether the worst 250 ms of this turn's gesture had too few frames."""
        return scoring.violated(outcome.shown, self.true_fps(turn), self.refresh_hz)

    def qoe(self, session: BrowsingSession) -> Mapping[Kind, QoeModel]:
        scenario = self.scenario
        own = scenario.qoe or (_calibrated(session.user) if scenario.calibrated else factory_qoe())
        return dict.fromkeys(own, OneRate(own)) if scenario.without == "QoE network" else own

    def fps_models(self, session: BrowsingSession) -> Mapping[Kind, FpsModel]:
        if self.scenario.without == "FPS network":
            return dict.fromkeys(KINDS, TypicalFrame())
        if learned := self.learned.get(session.page.site):
            return {kind: _fps_model(model) for kind, model in learned.fps.items()}
        return _shipped_models().fps

    def is_paced(self, session: BrowsingSession) -> bool:
        """`camelctl run` starts no relay for a user whose targets are too high to pay for one."""
        scenario, models = self.scenario, self.qoe(session)
        calibrated = all(model.calibrated for model in models.values())
        rule = TargetRule(self.refresh_hz, scenario.tuning.margin, 1.0, calibrated, None)
        always = scenario.always_paced or scenario.client == "patched"
        return always or pacing_pays(models.values(), rule)

    def direct_link(self, session: BrowsingSession) -> DirectLink:
        models = Models(self.fps_models(session), self.qoe(session))
        scenario = self.scenario
        conditions = Conditions(scheduling=scenario.scheduling)
        reads_cpu_time = scenario.without != "measured work"
        return DirectLink(self.board, models, scenario.tuning, conditions, reads_cpu_time)

    def play_turn(self, turn: int, governor: Governor, steer: Steer | None = None) -> Outcome:
        return self._simulation(turn, governor).run(steer)

    def play(self, governor: Governor, like: Sequence[Outcome] = ()) -> list[Outcome]:
        """With `like`, frames are asked for exactly as in those outcomes, and at their cost."""

        def play_turn(turn: int) -> Outcome:
            if not like:
                return self.play_turn(turn, governor)
            outcome = self.play_turn(turn, governor, at_rates(like[turn].asked_hz))
            return outcome.charged(like[turn].pacing_s)

        warm_s, turns = 0.0, cycle(reversed(self.turns))
        while warm_s < governor.warm_up_s:
            warm_s += float(np.median(play_turn(next(turns)).seconds))
        return list(map(play_turn, self.turns))

    def play_capped(self, fps: float) -> list[Outcome]:
        """schedutil under a fixed cap, which a browser can apply to itself at no cost."""
        return [
            self.play_turn(turn, Governor(), at_rates(np.full_like(self.true_fps(turn), fps)))
            for turn in self.turns
        ]

    def play_cameld(self) -> list[Outcome]:
        """The daemon's own controller over schedutil, with every cost of ours charged."""
        scenario, outcomes = self.scenario, []
        links = self.links or list(map(self.direct_link, self.sessions))
        relays = {
            lane: Relay(links[lane], session.page, scenario.client)
            for lane, session in enumerate(self.sessions)
            if self.is_paced(session)
        }
        for turn in self.turns:
            for lane, relay in relays.items():
                relay.start(self.sessions[lane].strokes[turn])
            simulation = self._simulation(turn, Governor())
            outcome = simulation.run(steer_all(relays))
            spent_s = np.zeros((2, len(self.sessions)))
            for lane, relay in relays.items():
                spent_s[:, lane] = relay.finish(simulation, lane)
            outcomes.append(outcome.charged(*spent_s * scenario.error.own_work))
        return outcomes

    def _simulation(self, turn: int, governor: Governor) -> Simulation:
        board = self.scenario.error(self.board)
        simulation = Simulation(board, self.jobs(turn), governor, self.refresh_hz)
        simulation.scheduler.follows_caps = self.scenario.scheduling == "cap-aware"
        return simulation


_fps_model = cache(FpsModel)
_shipped_models = cache(factory_models)
_calibrations: dict[tuple[int, float], Mapping[Kind, QoeModel]] = {}


def _calibrated(user: User) -> Mapping[Kind, QoeModel]:
    key = user.seed, user.refresh_hz
    if key not in _calibrations:
        _calibrations[key] = calibrated_models(user, user.refresh_hz)
    return _calibrations[key]
