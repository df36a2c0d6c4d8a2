"""Plays measured pages at random settings and speeds, to make examples for the FPS models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from camel_lab.sim.engine import Governor, Simulation
from camel_lab.sim.fixed_clocks import fixed_clocks
from camel_lab.sim.soc import TICK_HZ, Array
from camel_lab.sim.strokes import REFRESH_HZ
from camel_lab.sim.workload import Job, workloads
from camel_lab.traces.measurements import PageData
from camel_lab.training.network import Examples
from cameld.board import Board
from cameld.errors import UserError
from cameld.policy.frontier import frontier
from cameld.policy.tuning import Tuning
from cameld.predict.fps import config_inputs
from cameld.predict.work import measured_capacity
from cameld.protocol.messages import Features, Kind

_SLOWEST_PX_S, _FASTEST_PX_S = 50, 5000
_USUAL_FPS = 45
_SINGLES = ("tag.", "attr.", "css.property.", "css.selector.")
# The paper's eight whole-number fractions of 120 Hz input, from the first that fills the display.
EVENT_RATES_HZ = 120 / np.arange(2, 10)


@dataclass(frozen=True)
class Sweep:
    """`examples.targets` is the frame rate that was presented at each of these event rates."""

    examples: Examples
    event_hz: Array
    jobs: Sequence[tuple[Board, Sequence[Job]]]

    @property
    def fps(self) -> Array:
        return self.examples.targets[:, 0]

    def with_rate_as_input(self) -> Examples:
        """As the paper's network takes them."""
        return replace(
            self.examples, config_inputs=add_rate(self.examples.config_inputs, self.event_hz)
        )


def add_rate(rows: Array, event_hz: Array) -> Array:
    return np.column_stack([rows, np.log(event_hz)]).astype(np.float32)


def sweep(
    pages: Sequence[PageData],
    kind: Kind,
    boards: Sequence[Board],
    per_page: int,
    seed: int,
    *,
    capacity: bool = False,
    pin: bool = False,
) -> Sweep:
    """`per_page` one-second gestures on each page and board.

    With `capacity`, events and refreshes come far faster than any display's, so that the
    setting alone limits the frame rate.
    """
    random = np.random.default_rng(seed)
    usable = [(page, found[kind]) for page in pages if kind in (found := workloads(page))]
    if not usable:
        raise UserError(f"no page has a {kind} that moved it: profile more pages")
    refresh_hz = TICK_HZ if capacity else REFRESH_HZ
    index = np.arange(len(usable)).repeat(per_page)
    rows, rates, fps, played = [], [], [], []
    for board in boards:
        speeds = _speeds(random, len(index))
        jobs = [
            Job(usable[page][1], np.full(refresh_hz, speed), int(random.integers(2**16)))
            for page, speed in zip(index, speeds, strict=True)
        ]
        simulation = Simulation(board, jobs, Governor(), refresh_hz, REFRESH_HZ)
        if not capacity:
            simulation.rate_hz[:] = random.choice(EVENT_RATES_HZ, len(jobs))
        settings = fixed_clocks(board) if pin else [level.setting for level in frontier(board)]
        for lane, speed in enumerate(speeds):
            setting = settings[random.integers(len(settings))]
            now = int(random.integers(len(board.clusters)))
            simulation.limit(lane, setting)
            simulation.scheduler.start_browser_on(lane, now)
            rows.append(config_inputs(board, setting, speed, now))
        played.append((board, jobs))
        rates.append(simulation.rate_hz)
        fps.append(simulation.run().fps)
    examples = Examples(
        [_totals(page.features) for page, _ in usable],
        np.tile(index, len(boards)),
        np.array(rows, dtype=np.float32),
        np.concatenate(fps, dtype=np.float32)[:, None],
    )
    return Sweep(examples, np.concatenate(rates), played)


def earlier_gestures(test: Sweep, kind: Kind, seed: int) -> tuple[Array, Array]:
    """For each example, an earlier gesture's inputs, and the capacity that its CPU time gave."""
    random = np.random.default_rng(seed)
    found = [_weigh(board, kind, jobs, random) for board, jobs in test.jobs]
    inputs, capacities = map(np.concatenate, zip(*found, strict=True))
    return inputs, capacities


def _weigh(
    board: Board, kind: Kind, jobs: Sequence[Job], random: np.random.Generator
) -> tuple[Array, Array]:
    """Plays each page at another speed, at the level that a usual target would start from."""
    levels = frontier(board)
    needed_fps = _USUAL_FPS * (1 + Tuning().headroom)
    level = next((each for each in levels[:-1] if each.typical_fps >= needed_fps), levels[-2])
    speeds = _speeds(random, len(jobs))
    others = [
        Job(job.workload, np.full(REFRESH_HZ, speed), int(random.integers(2**16)))
        for job, speed in zip(jobs, speeds, strict=True)
    ]
    simulation = Simulation(board, others, Governor())
    simulation.rate_hz[:] = _USUAL_FPS
    simulation.limit(slice(None), level.parked)
    shown_fps, cores = simulation.run().fps, len(board.clusters[0].cpus)
    readings = zip(simulation.cpu_s(slice(None)), shown_fps, strict=True)
    return (
        np.array([config_inputs(board, level.setting, speed) for speed in speeds], np.float32),
        np.array([measured_capacity(kind, cpu_s, fps, cores) for cpu_s, fps in readings]),
    )


def _speeds(random: np.random.Generator, count: int) -> Array:
    speeds: Array = _SLOWEST_PX_S * (_FASTEST_PX_S / _SLOWEST_PX_S) ** random.random(count)
    return speeds


def _totals(features: Features) -> Features:
    """Among hundreds of single tags and properties, 150 pages show only chance correlations."""
    return {name: value for name, value in features.items() if not name.startswith(_SINGLES)}
