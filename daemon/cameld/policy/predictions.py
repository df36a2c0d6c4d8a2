"""The models' answers for one page, worked out before the user touches it.

A gesture then costs two table look-ups, and no model runs while the finger is waiting.
"""

import math
from bisect import bisect_left
from collections.abc import MutableMapping, Sequence
from functools import cache, partial
from weakref import WeakKeyDictionary

import numpy as np

from cameld.board import Board, Scheduling, Setting
from cameld.policy.energy import PowerModel
from cameld.policy.events import RawContext
from cameld.policy.frontier import Level, setting_for
from cameld.policy.probing import Probe
from cameld.policy.targets import TargetRule
from cameld.predict.fps import FpsModel, config_inputs
from cameld.predict.models import Models
from cameld.protocol.messages import KINDS, Features, Kind, Page

_SLOWEST_PX_S = 12.5
_SPEEDS_PX_S = _SLOWEST_PX_S * 2 ** (np.arange(20, dtype=np.float32) / 2)  # half octaves, to 9,000
_LAST = len(_SPEEDS_PX_S) - 1
STEPS_PX_S = [round(_SLOWEST_PX_S * 2 ** (step / 4)) for step in range(2 * _LAST + 1)]
_LOOK_AHEAD_S = 0.25

View = tuple[int, int]  # the viewport on screen, and the one that is coming
_Targets = tuple[list[float], list[bool]]  # at each tabled speed: the rate, and if it is uncertain


class LevelTable:
    """A board's frontier, with the FPS model's inputs for every level at every tabled speed."""

    def __init__(self, board: Board, levels: Sequence[Level]) -> None:
        self.board = board
        self.levels = levels
        self.power = PowerModel(board)
        self.top = len(levels) - 1
        self.scheduling: Scheduling = "plain"
        self._setting = cache(partial(setting_for, levels))
        # At rest: the first input, the speed, is the caller's to fill in.
        self.config_inputs = [config_inputs(board, level.setting, 0) for level in levels]
        # A model that reads no page features gives every page the same answers.
        self.shared: MutableMapping[FpsModel, Sequence[float]] = WeakKeyDictionary()

    def setting(self, level: int, paced: bool) -> Setting:
        return self._setting(level, paced, self.scheduling)

    def capacities(self, model: FpsModel, features: Features) -> Sequence[float]:
        """At each tabled speed in turn, one for each level."""
        rows = np.tile(np.array(self.config_inputs, dtype=np.float32), (len(_SPEEDS_PX_S), 1))
        rows[:, 0] = np.log1p(_SPEEDS_PX_S).repeat(len(self.levels))
        found = model.capacity(features, rows).reshape(len(_SPEEDS_PX_S), -1)
        return np.maximum.accumulate(np.fmax(found, 1), axis=1).ravel().data


class PredictionCache:
    def __init__(self, page: Page, models: Models, level_table: LevelTable) -> None:
        self.page = page
        self.models = models
        self._level_table = level_table
        self.missing: tuple[Kind, View] | None = None  # asked for, but not yet worked out
        self._targets: dict[tuple[Kind, View], _Targets] = {}
        self._latest: dict[Kind, _Targets] = {}
        self._steps: dict[Kind, tuple[TargetRule, list[float]]] = {}
        self._capacities: dict[FpsModel, Sequence[float]] = {}

    def prepare(self, *, targets: bool, capacities: bool) -> None:
        """Fill in what a first gesture would need. Anything else is filled in on first use."""
        for kind in KINDS:
            if targets:
                self.target(kind, view_at(self.page, 0, 0, 1), 0)
            if capacities:
                self.capacities(kind, 0, Probe())

    def raw_context(self, kind: Kind, view: View, speed_px_s: float) -> RawContext:
        return RawContext(kind, speed_px_s, *view_features(self.page, view))

    def target(self, kind: Kind, view: View, speed_px_s: float) -> tuple[float, bool]:
        """The lowest frame rate that the user accepts, and whether the model is uncertain.

        For a view that is new, the latest one answers until `complete` has been called.
        """
        if (table := self._targets.get((kind, view))) is None:
            if table := self._latest.get(kind):
                self.missing = kind, view
            else:
                table = self._run_qoe(kind, view)
        fps, uncertain = self._latest[kind] = table
        position = _position(speed_px_s)
        low = min(int(position), _LAST - 1)
        return fps[low] + (fps[low + 1] - fps[low]) * (position - low), uncertain[round(position)]

    def complete(self) -> None:
        if self.missing:
            self._run_qoe(*self.missing)
            self.missing = None

    def target_steps(self, kind: Kind, rule: TargetRule) -> list[float]:
        """The highest target within each step up to `STEPS_PX_S`, for the top of the page."""
        if (known := self._steps.get(kind)) is None or known[0] != rule:
            view = view_at(self.page, 0, 0, 1)
            fps, _ = self._targets.get((kind, view)) or self._run_qoe(kind, view)
            edges = np.interp(np.arange(-1, len(STEPS_PX_S)) / 2, np.arange(len(fps)), fps)
            highest = np.maximum(edges[:-1], edges[1:]).tolist()
            known = self._steps[kind] = rule, [rule.fps(least) for least in highest]
        return known[1]

    def _run_qoe(self, kind: Kind, view: View) -> _Targets:
        if len(self._targets) > 64:
            self._targets.clear()  # a long page has thousands of views, and few come back
        fps, uncertain = self.models.qoe[kind].targets(
            *view_features(self.page, view), _SPEEDS_PX_S
        )
        table = self._targets[kind, view] = fps.tolist(), uncertain.tolist()
        return table

    def capacities(
        self, kind: Kind, speed_px_s: float, probe: Probe | None = None
    ) -> Sequence[float]:
        """For each level, the highest frame rate that it or a cheaper one is predicted to hold."""
        own = self._tabled(self.models.fps[kind], speed_px_s)
        if not (probe and self.models.board_fps):
            return own
        boards = self._tabled(self.models.board_fps[kind], speed_px_s)
        return probe.capacities(own, boards) if probe.steps else own

    def _tabled(self, model: FpsModel, speed_px_s: float) -> Sequence[float]:
        count = len(self._level_table.levels)
        tables = self._capacities if model.feature_names else self._level_table.shared
        if (table := tables.get(model)) is None:
            table = tables[model] = self._level_table.capacities(model, self.page.features)
        start = round(_position(speed_px_s)) * count
        return table[start : start + count]


def view_at(page: Page, scroll_y: float, speed_px_s: float, direction: int) -> View:
    last, height = len(page.viewports) - 1, page.viewport_px
    if last < 1 or height < 1:
        return 0, 0
    here = min(max(round(scroll_y / height), 0), last)
    coming = here + direction * (1 + int(speed_px_s * _LOOK_AHEAD_S / height))
    return here, min(max(coming, 0), last)


def view_features(page: Page, view: View) -> tuple[Features, Features]:
    """A page that was sent without viewports stands in for them."""
    viewports = page.viewports or (page.features,)
    last = len(viewports) - 1  # the page may have been sent again, shorter, since `view` was taken
    return viewports[min(view[0], last)], viewports[min(view[1], last)]


def cheapest(capacities: Sequence[float], fps: float) -> int:
    """The search: the first level that holds `fps`, or else the top one."""
    return bisect_left(capacities, fps, hi=len(capacities) - 1)


def _position(speed_px_s: float) -> float:
    return (
        min(2 * math.log2(speed_px_s / _SLOWEST_PX_S), _LAST) if speed_px_s > _SLOWEST_PX_S else 0
    )
