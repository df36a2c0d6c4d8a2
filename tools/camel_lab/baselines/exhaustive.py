"""Policies with hindsight, which try every setting on the very gesture that they are scored on."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import get_args

import numpy as np

from camel_lab.sim.engine import Governor, Outcome, Simulation, at_rates
from camel_lab.sim.fixed_clocks import fixed_clocks
from camel_lab.sim.scoring import TOLERATED_FRAMES, missing_frames
from camel_lab.sim.soc import Array
from camel_lab.sim.workload import Job
from cameld.board import Board, Scheduling, Setting
from cameld.policy.frontier import frontier, setting_for

_EXTRA_HZ = (2, 5, 12, 30)
_RETRIED = 8
_NEAR_FRAMES = 2.5  # a setting that lacks fewer than this may do with a higher rate
_LANES = 6000  # more at once no longer fit the cache


@cache
def every_setting(board: Board) -> tuple[Setting, ...]:
    """cameld's levels and the paper's, and around each the other ways to limit and place."""
    tops = tuple(cluster.steps[-1].khz for cluster in board.clusters)
    gpu_khz = board.gpu[0].khz if board.gpu else None
    levels, fixed = frontier(board), fixed_clocks(board)
    free = [each._replace(renderer_cluster=None) for each in fixed]
    floors_only = [each._replace(max_khz=(tops[0], *each.max_khz[1:])) for each in free]
    settings = [*fixed, *free, *floors_only]
    for index, level in enumerate(levels):
        for paced, scheduling in product((False, True), get_args(Scheduling)):
            settings.append(setting_for(levels, index, paced, scheduling))
        settings += [
            level.setting,
            level.parked._replace(renderer_cluster=level.setting.renderer_cluster),
            level.parked._replace(max_khz=tops),
            level.parked._replace(max_khz=(tops[0], *level.parked.max_khz[1:])),
            level.parked._replace(gpu_max_khz=gpu_khz),
        ]
    return tuple(dict.fromkeys(settings))


def _try(
    board: Board,
    jobs: Sequence[Job],
    rate_hz: Array,
    settings: Sequence[Setting],
    refresh_hz: float,
    chosen: Array,
    extra_hz: Array,
) -> Iterator[tuple[slice, Outcome]]:
    """Plays the jobs a batch at a time, with a lane for each setting of each job.

    `rate_hz` is [refresh, job]. Each job tries the settings that `chosen[job]` lists, each with
    its own `extra_hz` on top of that rate.
    """
    each = chosen.shape[1]
    size = max(_LANES // each, 1)
    for start in range(0, len(jobs), size):
        batch = slice(start, start + size)
        lanes = [job for job in jobs[batch] for _ in range(each)]
        simulation = Simulation(board, lanes, Governor(), refresh_hz)
        limits = np.array([simulation.soc.indices(setting) for setting in settings])
        simulation.soc.limits[:] = limits[chosen[batch].ravel()]
        rates_hz = (rate_hz[:, batch, None] + extra_hz).reshape(len(rate_hz), -1)
        yield batch, simulation.run(at_rates(rates_hz))


def cheapest_that_delivers(
    board: Board, jobs: Sequence[Job], fps: Array, refresh_hz: float
) -> Outcome:
    """The cheapest configuration whose worst window holds `fps[refresh, job]`.

    Where none does, it is the cheapest of those that come nearest. Every setting is tried at that
    very rate. Asking for a few more frames can be cheaper than never losing one, so the most
    promising settings are then tried at higher rates too.
    """
    settings = every_setting(board)

    def scored(extra_hz: Array, chosen: Array) -> tuple[Array, Array]:
        joules, missing = [], []
        for batch, outcome in _try(board, jobs, fps, settings, refresh_hz, chosen, extra_hz):
            due = fps[: len(outcome.shown), batch].repeat(len(extra_hz), axis=1)
            joules.append(outcome.joules)
            missing.append(missing_frames(outcome.shown, due, refresh_hz).clip(TOLERATED_FRAMES))
        return np.hstack(joules).reshape(chosen.shape), np.hstack(missing).reshape(chosen.shape)

    everything = np.tile(np.arange(len(settings)), (len(jobs), 1))
    first = scored(np.zeros(len(settings)), everything)
    promising = np.lexsort((first[0], np.ceil(first[1] / _NEAR_FRAMES)))[:, :_RETRIED]
    retried, raised_hz = (
        np.tile(promising, len(_EXTRA_HZ)),
        np.repeat(_EXTRA_HZ, promising.shape[1]),
    )
    joules, missing = map(np.hstack, zip(first, scored(raised_hz, retried), strict=True))
    best = np.lexsort((joules, missing.round(2)))[:, 0]
    simulation = Simulation(board, jobs, Governor(), refresh_hz)
    for lane, tried in enumerate(np.hstack([everything, retried])):
        simulation.limit(lane, settings[tried[best[lane]]])
    return simulation.run(at_rates(fps + np.pad(raised_hz, (len(settings), 0))[best]))
