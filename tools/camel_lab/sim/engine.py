"""Plays gestures on a simulated board, refresh by refresh.

Many gestures run side by side, one per *lane*, so that numpy does the looping. In every array
the lane is the last axis.

A frame puts work on five of the browser's threads, the desktop's compositor and the GPU. It is
presented only if none of them is too far behind; otherwise it waits for the next refresh, and
merges with any that follow. The main thread never holds a frame back, because Chromium scrolls
without it: when late, it skips its turn.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from camel_lab.sim import assumptions
from camel_lab.sim.gpu import SimpleOndemand
from camel_lab.sim.scheduler import Scheduler
from camel_lab.sim.soc import Array, Soc
from camel_lab.sim.workload import (
    BROWSER,
    COMPOSITOR,
    DESKTOP,
    MAIN,
    RASTER,
    THREAD_COUNT,
    VIZ,
    Job,
    WorkTraces,
)
from cameld.board import Board, Setting


@dataclass(frozen=True)
class Outcome:
    joules: Array
    shown: Array  # [refresh, lane]: was a frame presented?
    asked_hz: Array  # [refresh, lane]: the event rate, 0 after the gesture's end
    seconds: Array
    steps: Array  # [refresh, cluster, lane]: the index of each cluster's clock as the refresh ends
    placement: Array  # [refresh, lane]: the cluster that the browser's compositor thread is on
    joules_per_work_s: Array  # on the slowest cluster, at the clocks that it ran at
    pacing_s: Array | float = 0.0  # host seconds charged for the relay and for page features

    @property
    def fps(self) -> Array:
        fps: Array = self.shown.sum(axis=0) / self.seconds
        return fps

    def where(self, lanes: Array, other: "Outcome") -> "Outcome":
        """This one in those lanes, and `other` in the rest."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Outcome(*(np.where(lanes, ours, theirs) for ours, theirs in pairs))

    def charged(self, pacing_s: Array | float, daemon_s: Array | float = 0.0) -> "Outcome":
        """With our own work added. It is light, so the scheduler keeps it on the slowest cores."""
        joules = self.joules + (pacing_s + daemon_s) * self.joules_per_work_s
        return replace(self, joules=joules, pacing_s=pacing_s)


class Governor:
    """Picks the CPU clocks: schedutil, unless a subclass says otherwise.

    One object serves a lane's every gesture, so it may carry what it has learned to the next.
    """

    warm_up_s = 0.0  # it is played this long unscored, to settle as it would have in real use

    def begin(self, simulation: "Simulation") -> None:
        """A gesture starts."""

    def refreshed(self, simulation: "Simulation", refresh: int) -> None:
        """This refresh's frames have been started, or held back."""

    def steps(self, simulation: "Simulation") -> Array:
        """[cluster, lane]: the steps wanted for the next tick."""
        return simulation.scheduler.schedutil_steps()


Steer = Callable[["Simulation", int], None]  # called before each refresh


class Simulation:
    """One gesture per lane. Between refreshes, a policy may set `rate_hz` and call `limit`."""

    def __init__(
        self,
        board: Board,
        jobs: Sequence[Job],
        governor: Governor,
        refresh_hz: float = 60,
        display_hz: float | None = None,
    ) -> None:
        """With `display_hz`, frames cost and queue as on that display, however often they come."""
        display_hz = display_hz or refresh_hz
        lanes = len(jobs)
        self.soc = Soc(board, lanes, refresh_hz)
        self.refresh_hz = refresh_hz
        self.rate_hz = np.full(lanes, refresh_hz, dtype=np.float32)
        self.traces = WorkTraces(jobs, refresh_hz, display_hz)
        self.shown = np.zeros(self.traces.speed_px_s.shape, dtype=bool)
        self.running = np.ones(lanes, dtype=bool)
        self.scheduler = Scheduler(self.soc)
        self.frame_work_s = np.zeros((THREAD_COUNT, lanes), dtype=np.float32)
        # A stage this far behind holds the next frame back.
        self._slack_s = 1 / display_hz
        self._governor = governor
        self._gpu = SimpleOndemand(self.soc)
        self._gpu_backlog_s = np.zeros(lanes, dtype=np.float32)
        self._indices = cache(self.soc.indices)

    def limit(self, lanes: int | slice | Array, setting: Setting | None) -> None:
        self.soc.limits[lanes] = self._indices(setting)

    def cpu_s(self, lanes: int | slice) -> Array:
        """The CPU time of the browser's drawing processes so far, as the kernel would count it."""
        seconds: Array = self.scheduler.busy_ticks[BROWSER, lanes].sum(axis=0) / self.soc.tick_hz
        return seconds

    def run(self, steer: Steer | None = None) -> Outcome:
        traces, scheduler = self.traces, self.scheduler
        lanes = len(self.rate_hz)
        asked_hz = np.zeros(self.shown.shape, dtype=np.float32)
        steps = np.zeros((len(self.shown), *self.soc.step.shape), dtype=np.uint8)
        placement = np.zeros(self.shown.shape, dtype=np.uint8)
        joules = np.zeros(lanes)
        credit = np.full(lanes, 1 - 1e-4, dtype=np.float32)  # the first event comes at once
        waiting = np.zeros(lanes, dtype=bool)
        unshown_px = np.zeros(lanes, dtype=np.float32)
        busy_ticks = np.zeros_like(scheduler.busy_ticks)  # as each lane's gesture ends
        for refresh, speed_px_s in enumerate(traces.speed_px_s):
            if steer:
                steer(self, refresh)
            if refresh == 0:
                self._warm_up()
            running = self.running = refresh < traces.refreshes
            asked_hz[refresh] = np.minimum(self.rate_hz, self.refresh_hz) * running
            credit += asked_hz[refresh] / self.refresh_hz
            waiting |= credit >= 1
            credit -= credit >= 1
            unshown_px += speed_px_s / self.refresh_hz

            scheduler.place()
            shown = self.shown[refresh] = waiting & running & self._start_frame(unshown_px, waiting)
            waiting &= ~shown
            unshown_px *= ~shown
            self._governor.refreshed(self, refresh)
            for _ in range(self.soc.ticks_per_refresh):
                joules += self._tick() * running
            steps[refresh], placement[refresh] = self.soc.step, scheduler.cluster[COMPOSITOR]
            if (ending := traces.refreshes == refresh + 1).any():
                joules += self._unfinished_joules() * ending
                busy_ticks[:, ending] = scheduler.busy_ticks[:, ending]
        scheduler.busy_ticks = busy_ticks  # or a lane's CPU time would grow with the longest lane
        seconds = traces.refreshes / self.refresh_hz
        slowest = self.soc.clusters[0]
        costs = (slowest.active_mw / slowest.speed / 1000)[steps[:, 0]]
        cost = (costs * (asked_hz > 0)).sum(axis=0) / traces.refreshes
        return Outcome(joules, self.shown, asked_hz, seconds, steps, placement, cost)

    def _warm_up(self) -> None:
        """A sleeping thread keeps its utilisation estimate, so a gesture does not start cold."""
        work_s = self.traces.steady_work(np.minimum(self.rate_hz, self.refresh_hz))
        self._gpu.warm_up(self._offload(work_s))
        self.scheduler.warm_up(work_s)
        self._governor.begin(self)
        self.soc.clock(self._governor.steps(self))

    def _start_frame(self, unshown_px: Array, waiting: Array) -> Array:
        behind_s = self.scheduler.backlog_s / self.scheduler.speeds()
        on_time = behind_s < self._slack_s
        on_time[RASTER] = behind_s[RASTER] < assumptions.RASTER_SLACK_S
        ready = np.asarray(np.delete(on_time, MAIN, axis=0).all(axis=0))
        if self.soc.has_gpu:
            ready &= self._gpu_backlog_s < self._slack_s * self._gpu.speed()

        work_s = self.traces.advance(ready & waiting, on_time, unshown_px)
        work_s[MAIN] *= on_time[MAIN]
        self._gpu_backlog_s += self._offload(work_s)
        self.scheduler.backlog_s += work_s
        self.frame_work_s = work_s
        return ready

    def _offload(self, work_s: Array) -> Array:
        """Take the GPU's part out of the compositing threads' work, and return it."""
        share = (1 - assumptions.GPU_THREAD_CPU_SHARE) * self.soc.has_gpu
        gpu_s: Array = (work_s[VIZ] + work_s[DESKTOP]) * share
        work_s[[VIZ, DESKTOP]] *= 1 - share
        return gpu_s

    def _tick(self) -> Array:
        self.soc.clock(self._governor.steps(self))
        mw = self.scheduler.run_tick()
        if self.soc.has_gpu:
            mw += self._gpu.run_tick(self._gpu_backlog_s)
        joules: Array = mw / (1000 * self.soc.tick_hz)
        return joules

    def _unfinished_joules(self) -> Array:
        """Work left over at the end is still paid for, or being late would look like a saving."""
        mj = self.scheduler.backlog_mj()
        if self.soc.has_gpu:
            mj += self._gpu_backlog_s * self._gpu.active_mw() / self._gpu.speed()
        joules: Array = mj / 1000
        return joules


def at_rates(rate_hz: Array) -> Steer:
    """Asks for `rate_hz[refresh, lane]` frames a second."""

    def steer(simulation: Simulation, refresh: int) -> None:
        np.copyto(simulation.rate_hz, rate_hz[refresh], where=rate_hz[refresh] > 0)

    return steer
