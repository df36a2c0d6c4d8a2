"""A simulated board that is new to the factory's models in two ways.

They were not trained on it, and it is not what its description says. Each cluster and the GPU is
up to four times slower, by its own factor, and gains less from its clock, as memory lags behind.
"""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from camel_lab.sim.engine import Governor, Simulation
from camel_lab.sim.strokes import REFRESH_HZ
from camel_lab.sim.workload import Job, Workload
from camel_lab.traces.measurements import PageData
from cameld.board import Board, Step
from cameld.policy.feedback import missed
from cameld.policy.frontier import frontier
from cameld.predict.fps import config_inputs
from cameld.protocol.messages import Kind
from cameld.store.fps import Sample

FACTORY_BOARDS = ("odroid-n2", "rk3399", "rk3588")
NEW_BOARDS = ("odroid-xu3", "pixel-2", "xiaomi-mi-9", "huawei-p9")  # the paper's four
_SLOWER = (1.0, 4.0)  # drawn evenly in logarithms
_CLOCK_EXPONENTS = (0.7, 1.0)


class Play(NamedTuple):
    """A second of one gesture."""

    page: int
    speed_px_s: float
    level: int
    event_hz: float


def as_built(described: Board, seed: int) -> Board:
    random = np.random.default_rng([seed, zlib.crc32(described.name.encode())])

    def built(steps: tuple[Step, ...]) -> tuple[Step, ...]:
        top = steps[-1].speed
        scale = top / np.exp(random.uniform(*np.log(_SLOWER)))
        exponent = random.uniform(*_CLOCK_EXPONENTS)
        return tuple(replace(step, speed=scale * (step.speed / top) ** exponent) for step in steps)

    clusters = tuple(replace(each, steps=built(each.steps)) for each in described.clusters)
    return replace(described, clusters=clusters, gpu=described.gpu and built(described.gpu))


def play(
    described: Board,
    built: Board,
    kind: Kind,
    pages: Sequence[tuple[PageData, Workload]],
    plays: Sequence[Play],
) -> list[Sample]:
    """The settings and the models' inputs follow the description, as in the service."""
    jobs = [
        Job(pages[each.page][1], np.full(REFRESH_HZ, each.speed_px_s), trace_offset=7 * lane)
        for lane, each in enumerate(plays)
    ]
    settings = [frontier(described)[each.level].setting for each in plays]
    simulation = Simulation(built, jobs, Governor(), REFRESH_HZ)
    simulation.rate_hz[:] = [each.event_hz for each in plays]
    for lane, setting in enumerate(settings):
        simulation.limit(lane, setting)
    return [
        Sample(
            kind,
            each.page,
            pages[each.page][0].features,
            config_inputs(described, setting, each.speed_px_s),
            each.event_hz,
            fps,
            missed(each.event_hz, fps, 1.0),
        )
        for each, setting, fps in zip(plays, settings, simulation.run().fps.tolist(), strict=True)
    ]
