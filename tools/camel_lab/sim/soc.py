"""A board's tables as arrays, and each lane's clocks and limits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cameld.board import Board, Setting, Step
from cameld.policy.frontier import efficient
from cameld.predict.fps import step_at

Array = NDArray[Any]

TICK_HZ = 240  # near a kernel's usual 250
CAPACITY = 1024  # the fastest core at its top clock, in the kernel's units
UNPLACED = -1


def side_by_side(series: Sequence[Array]) -> Array:
    """[refresh, lane], padded with zeros."""
    table = np.zeros((max(map(len, series)), len(series)), dtype=np.float32)
    for lane, values in enumerate(series):
        table[: len(values), lane] = values
    return table


class Domain:
    """The steps of one cluster, or of the GPU."""

    def __init__(self, steps: tuple[Step, ...]) -> None:
        self.top = len(steps) - 1
        self.khz = np.array([step.khz for step in steps], np.float32)
        self.speed = np.array([step.speed for step in steps], np.float32)
        self.active_mw = np.array([step.active_mw for step in steps], np.float32)
        self.idle_mw = np.array([step.idle_mw for step in steps], np.float32)
        # With an energy model, cpufreq passes over a step if a faster one does work as cheaply.
        kept = np.array([steps.index(step) for step in efficient(steps)])
        self.next_efficient = kept[kept.searchsorted(np.arange(len(steps)))]

    def step_for_khz(self, khz: Array) -> Array:
        return np.minimum(np.searchsorted(self.khz, khz), self.top)

    def step_for_speed(self, speed: Array) -> Array:
        return np.minimum(np.searchsorted(np.maximum.accumulate(self.speed), speed), self.top)


class Soc:
    def __init__(self, board: Board, lanes: int, refresh_hz: float) -> None:
        self.board = board
        self.ticks_per_refresh = max(round(TICK_HZ / refresh_hz), 1)
        self.tick_hz = self.ticks_per_refresh * refresh_hz
        self.clusters = [Domain(cluster.steps) for cluster in board.clusters]
        self.cores = np.array([[len(cluster.cpus)] for cluster in board.clusters], np.float32)
        self.has_gpu = bool(board.gpu)
        self.top_speed = max(float(cluster.speed.max()) for cluster in self.clusters)
        self.tops = np.array([[cluster.top] for cluster in self.clusters])
        count = len(self.clusters)
        # Indices into the tables, a row per lane; the names below are views of its columns.
        self.limits = np.asfortranarray(np.tile(self.indices(None), (lanes, 1)))
        self.floor, self.cap = self.limits.T[:count], self.limits.T[count:-2]
        self.gpu_cap, self.renderer_cluster = self.limits.T[-2:]
        # Every cluster's table end to end, so that one look-up serves them all.
        self._starts = np.cumsum([0, *(c.top + 1 for c in self.clusters[:-1])])[:, None]
        self._tables = {
            column: np.concatenate([getattr(cluster, column) for cluster in self.clusters])
            for column in ("khz", "speed", "active_mw", "idle_mw", "next_efficient")
        }
        self.step = np.zeros((count, lanes), dtype=np.intp)
        self.speed = self.read("speed", self.step)

    def indices(self, setting: Setting | None) -> list[int]:
        clusters, gpu = self.board.clusters, self.board.gpu
        if setting is None:
            return [0] * len(clusters) + [c.top for c in self.clusters] + [len(gpu) - 1, UNPLACED]
        limits = zip(clusters * 2, setting.min_khz + setting.max_khz, strict=True)
        return [
            *(cluster.steps.index(step_at(cluster.steps, khz)) for cluster, khz in limits),
            gpu.index(step_at(gpu, setting.gpu_max_khz)) if setting.gpu_max_khz else len(gpu) - 1,
            UNPLACED if setting.renderer_cluster is None else setting.renderer_cluster,
        ]

    def clock(self, wanted: Array) -> None:
        """As in the kernel, the cap wins over the floor, and over efficiency."""
        allowed = np.minimum(np.maximum(wanted, self.floor), self.cap)
        better = self.read("next_efficient", allowed)
        self.step = np.where(better <= self.cap, better, allowed)
        self.speed = self.read("speed", self.step)

    def read(self, column: str, steps: Array) -> Array:
        """One column of every cluster's table: [cluster, lane]."""
        values: Array = self._tables[column].take(steps + self._starts)
        return values
