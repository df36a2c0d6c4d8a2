"""Estimates what a gesture used, and what it would have used without cameld.

No sensor can read the second figure, so both come from one small model of the board. It takes a
typical page's work for each frame, places and clocks each thread as Linux would within the limits
in force, and prices the work from the board's description. cameld's own work is added to its side.

The scheduler sees neither the mean load nor a steady one: it remembers each thread's recent peaks,
and frames are uneven. So the model is averaged over a spread of loads as the scheduler sees them.
That spread was fitted to the lab's simulator, on the measured pages of the training sites.

A gesture only adds up seconds. They are priced after its end has been answered, from a curve of
power against frame rate that is worked out once for each setting.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache, partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cameld.board import Board, Setting, Step
from cameld.policy.costs import MESSAGE_S, PLACEMENT_S, WAKE_UP_S, relay_s
from cameld.policy.frontier import efficient
from cameld.predict.fps import step_at
from cameld.predict.work import whole_frames
from cameld.protocol.messages import Kind

Array = NDArray[np.float64]

# A typical frame in milliseconds of the profiling host: the UI, compositor, main and Viz threads.
_THREADS_MS: dict[Kind, tuple[float, ...]] = {
    "scroll": (0.38, 0.48, 0.33, 0.29),
    "fling": (0.45, 0.33, 0.29, 0.27),
    "pinch": (0.40, 0.47, 0.39, 0.55),
}
_GPU_MS: dict[Kind, float] = {"scroll": 0.66, "fling": 0.60, "pinch": 1.27}
_DESKTOP_CPU_MS, _DESKTOP_GPU_MS = 0.08, 0.18  # the desktop's compositor

_SCHEDULER_MARGIN = 1.25  # with less room than this, Linux raises the clock or moves the thread up
_SEEN_OF_MEAN, _SEEN_FRAMES = 0.89, 3.5  # a thread's utilisation: of its load, plus frames' work
_SPREAD = 0.28  # of its logarithm
_MEAN_OVER_TYPICAL = 1.08  # heavy pages are further from the median than light ones
_GPU_MARGIN = 1.14
_GPU_AT_TOP = 0.05  # the share of its work that is done at the cap, to which its governor jumps
_LOST_WHEN_FULL = 0.29  # the share of frames that are late, and never drawn, on a core with no room
_DEVIATES = np.array([NormalDist().inv_cdf((index + 0.5) / 10) for index in range(10)])
_MOST_CURVES = 256
_RATES = np.linspace(1 / 16, 1, 16)  # of the refresh rate


class Estimate(NamedTuple):
    seconds: float
    joules: float
    reference_joules: float  # without cameld


class PowerModel:
    """A board's curves of power against frame rate."""

    def __init__(self, board: Board) -> None:
        self.known = bool(board.clusters)
        self._curve = lru_cache(_MOST_CURVES)(partial(_curve, board))

    def at(
        self, kind: Kind, refresh_hz: float, setting: Setting | None, fps: float
    ) -> tuple[float, float]:
        """The browser's milliwatts, and those of one host core's work on the slowest cluster."""
        curve = self._curve(kind, refresh_hz, setting)
        position = max(fps / refresh_hz * len(curve) - 1, 0)
        index = min(int(position), len(curve) - 2)
        (low, own_mw), (high, _) = curve[index : index + 2]
        return low + (high - low) * (position - index), own_mw


class Usage:
    """How long one gesture has spent at each setting and frame rate."""

    def __init__(self, model: PowerModel, kind: Kind, refresh_hz: float, relayed: bool) -> None:
        self._model, self._kind, self._refresh_hz = model, kind, refresh_hz
        self._relayed = relayed
        self._seconds: dict[tuple[Setting | None, float, float], float] = defaultdict(float)
        self._daemon_s = 0.0

    def add(self, seconds: float, setting: Setting | None, fps: float, full_fps: float) -> None:
        self._seconds[setting, fps, full_fps] += seconds

    def count_message(self, *, woke: bool) -> None:
        self._daemon_s += MESSAGE_S + WAKE_UP_S * woke

    def estimate(self) -> Estimate:
        total_s, mj, reference_mj = sum(self._seconds.values()), 0.0, 0.0
        if self._model.known and total_s:
            at = partial(self._model.at, self._kind, self._refresh_hz)
            placed = any(each and each.renderer_cluster is not None for each, _, _ in self._seconds)
            daemon_share = (self._daemon_s + 2 * PLACEMENT_S * placed) / total_s
            for (setting, fps, full_fps), seconds in self._seconds.items():
                mw, own_mw = at(setting, fps)
                relay_share = relay_s(1, fps) * self._relayed
                mj += seconds * (mw + own_mw * (daemon_share + relay_share))
                reference_mj += seconds * at(None, full_fps)[0]
        return Estimate(total_s, mj / 1000, reference_mj / 1000)


def _curve(
    board: Board, kind: Kind, refresh_hz: float, setting: Setting | None
) -> list[tuple[float, float]]:
    """Both powers at each of `_RATES`. The arrays' axes are thread, deviate and rate."""
    fps = _RATES * refresh_hz
    frames = np.array(list(map(whole_frames, fps)))
    work = frames * _MEAN_OVER_TYPICAL
    loads = np.array([*np.outer(_THREADS_MS[kind], work), _DESKTOP_CPU_MS * fps])[:, None] / 1000
    gpu_load = (_GPU_MS[kind] * work + _DESKTOP_GPU_MS * fps) / 1000
    if not board.gpu:
        loads[-2] += gpu_load
    spread = np.exp(_DEVIATES * _SPREAD)[:, None]
    peak = _SEEN_OF_MEAN + _SEEN_FRAMES / frames
    needs = loads * spread * peak * _SCHEDULER_MARGIN
    tops = [cluster.steps[-1].khz for cluster in board.clusters]
    limits = (setting.min_khz, setting.max_khz) if setting else ([0] * len(tops), tops)
    domains = [
        _Domain(each.steps, *khz) for each, *khz in zip(board.clusters, *limits, strict=True)
    ]
    places = np.argmin([domain.price(needs) for domain in domains], axis=0)
    if setting and setting.renderer_cluster is not None:
        places[:-1] = setting.renderer_cluster

    idle_mw, active_mw, fullest = (np.zeros(needs.shape[1:]) for _ in range(3))
    costs = []
    for index, (cluster, domain) in enumerate(zip(board.clusters, domains, strict=True)):
        here, cores = places == index, len(cluster.cpus)
        need = _busiest_core(needs * here, cores)
        speed, cost, _ = domain.step_for(need)
        costs.append(cost)
        active_mw += (loads * here).sum(axis=0) * cost
        idle_mw += domain.step_for(need / peak)[2]  # between frames the peaks are out of sight
        fullest = np.maximum(fullest, np.minimum(_busiest_core(loads * here, cores) / speed, 1))
    if board.gpu:
        gpu = _Domain(board.gpu, 0, setting.gpu_max_khz if setting else None, skips=False)
        usual = gpu.step_for(gpu_load * spread * _GPU_MARGIN)
        _, cost, gpu_idle_mw = usual + (gpu.step_for(spread * np.inf) - usual) * _GPU_AT_TOP
        active_mw += gpu_load * cost
        idle_mw += gpu_idle_mw
    mw = idle_mw + active_mw * (1 - _LOST_WHEN_FULL * fullest**2)
    return list(zip(mw.mean(axis=0).tolist(), costs[0].mean(axis=0).tolist(), strict=True))


def _busiest_core(loads: Array, cores: int) -> Array:
    busiest: Array = np.maximum(loads.max(axis=0), loads.sum(axis=0) / cores)
    return busiest


class _Domain:
    """The steps that a governor would use between two limits. cpufreq skips inefficient ones."""

    def __init__(
        self, steps: Sequence[Step], min_khz: int, max_khz: int | None, skips: bool = True
    ) -> None:
        cap = step_at(tuple(steps), max_khz or steps[-1].khz)
        used = efficient(steps) if skips else steps
        kept = [*(step for step in used if min_khz <= step.khz < cap.khz), cap]
        self._table = np.array([(s.speed, s.active_mw / s.speed, s.idle_mw) for s in kept]).T

    def step_for(self, need: Array) -> Array:
        """Its speed, its energy for a host second of work, and its idle power."""
        step: Array = self._table[:, np.searchsorted(self._table[0, :-1], need)]
        return step

    def price(self, need: Array) -> Array:
        """A thread goes to the cheapest cluster that holds it, or failing that to the fastest."""
        speed, cost, _ = self.step_for(need)
        price: Array = np.where(need <= speed, cost, 1e9 / speed)
        return price
