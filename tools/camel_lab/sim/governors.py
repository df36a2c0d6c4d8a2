"""The kernel's governors that run beneath cameld's limits: schedutil, and the GPU's."""

from typing import TYPE_CHECKING

import numpy as np

from camel_lab.sim.soc import TICK_HZ, Array, Domain, Soc

if TYPE_CHECKING:
    from camel_lab.sim.engine import Simulation


class Governor:
    """schedutil, unless a subclass says otherwise. One object serves a lane's every gesture."""

    def begin(self, simulation: "Simulation") -> None:
        """A gesture starts."""

    def refreshed(self, simulation: "Simulation", refresh: int) -> None:
        """This refresh's frames have been started, or held back."""

    def steps(self, simulation: "Simulation") -> Array:
        """[cluster, lane]: the steps wanted for the next tick."""
        return simulation.scheduler.schedutil_steps()


class SimpleOndemand:
    """The GPU under devfreq's default governor and thresholds, whichever policy has the CPUs."""

    _UP, _HOLD, _AIM = 0.90, 0.85, 0.88
    _POLL_TICKS = round(0.05 * TICK_HZ)

    def __init__(self, soc: Soc) -> None:
        self._soc = soc
        self._step = np.zeros_like(soc.gpu_cap)
        self._busy = np.zeros(len(self._step), dtype=np.float32)
        self._ticks = 0
        if soc.has_gpu:
            self._gpu = Domain(soc.board.gpu)

    def warm_up(self, utilisation: Array) -> None:
        if self._soc.has_gpu:
            self._step = self._gpu.step_for_speed(utilisation / self._AIM)

    def speed(self) -> Array:
        return self._gpu.speed.take(self._capped())

    def active_mw(self) -> Array:
        return self._gpu.active_mw.take(self._capped())

    def run_tick(self, backlog_s: Array) -> Array:
        """Work off `backlog_s` in place. Returns the mean power in mW."""
        gpu, step = self._gpu, self._capped()
        speed = gpu.speed.take(step)
        busy = np.minimum(backlog_s * TICK_HZ / speed, 1)
        backlog_s -= busy * speed / TICK_HZ
        self._busy += busy
        self._ticks += 1
        if self._ticks % self._POLL_TICKS == 0:
            load = self._busy / self._POLL_TICKS
            self._busy[:] = 0
            lower = gpu.step_for_speed(load * speed / self._AIM)
            self._step = np.select([load > self._UP, load > self._HOLD], [gpu.top, step], lower)
        mw: Array = busy * gpu.active_mw.take(step) + gpu.idle_mw.take(step)
        return mw

    def _capped(self) -> Array:
        step: Array = np.minimum(self._step, self._soc.gpu_cap)
        return step
