"""Linux's part in the simulation: utilisation tracking, energy-aware placement, sharing cores."""

import math

import numpy as np

from camel_lab.sim import assumptions
from camel_lab.sim.soc import CAPACITY, UNPLACED, Array, Soc
from camel_lab.sim.workload import BROWSER, THREAD_COUNT

MARGIN = 1.25  # of capacity over utilisation, both for clocks and for placement
_DECAY_PER_S = math.log(2) / (32 * 1024e-6)  # PELT's half-life is 32 steps of 1,024 µs
_ESTIMATE_WEIGHT = 0.25  # of a lower sample in util_est; a higher one replaces it


class Scheduler:
    """Work and utilisation are in host seconds, which makes them invariant as the kernel's are."""

    def __init__(self, soc: Soc) -> None:
        self._soc = soc
        self.follows_caps = True  # before Linux 6.10, a capped core still counts as a whole one
        shape = THREAD_COUNT, len(soc.gpu_cap)
        self.backlog_s = np.zeros(shape, dtype=np.float32)
        self.busy_ticks = np.zeros(shape, dtype=np.float32)  # since the start
        self._busy = np.zeros(shape, dtype=np.float32)  # in the last tick
        self.clamp = np.zeros(shape, dtype=np.float32)  # a least utilisation, as uclamp sets
        self._average = np.zeros(shape, dtype=np.float32)
        self._estimate = np.zeros(shape, dtype=np.float32)
        self.cluster = np.zeros(shape, dtype=np.intp)
        self._index_members()
        needed = np.arange(CAPACITY + 1) * MARGIN * soc.top_speed / CAPACITY
        # By utilisation: the step that holds it with the margin, and the cost of work there.
        self._steps = np.array([cluster.step_for_speed(needed) for cluster in soc.clusters])
        self._rows = np.arange(len(soc.clusters))[:, None] * len(needed)
        self._costs = [
            (cluster.active_mw / cluster.speed)[cluster.next_efficient[steps]]
            for cluster, steps in zip(soc.clusters, self._steps, strict=True)
        ]

    def start_browser_on(self, lane: int, cluster: int) -> None:
        self.cluster[BROWSER, lane] = cluster

    def warm_up(self, utilisation: Array) -> None:
        self._index_members()
        self._estimate[:] = np.minimum(utilisation, self._soc.top_speed)

    def place(self) -> None:
        """Each thread goes to the cheapest cluster that holds it, or failing that the fastest."""
        soc = self._soc
        utilisation = np.maximum(np.maximum(self._average, self._estimate), self.clamp)
        units = self._units(utilisation)
        least = np.full(units.shape, np.inf, dtype=np.float32)
        cluster = np.zeros_like(self.cluster)
        capacities = soc.read("speed", soc.cap if self.follows_caps else soc.tops)
        for index, capacity in enumerate(capacities):
            fits = utilisation * MARGIN <= capacity
            cost = np.where(fits, self._costs[index].take(units), 1e9 / capacity)
            cluster[cost < least] = index
            least = np.minimum(least, cost)
        self._spill(cluster, utilisation, capacities[0] * soc.cores[0] / MARGIN)
        placed = soc.renderer_cluster != UNPLACED
        cluster[BROWSER] = np.where(placed, soc.renderer_cluster, cluster[BROWSER])
        if (moved := cluster != self.cluster).any():
            self.cluster = cluster
            self._index_members()
            self.backlog_s += moved * np.float32(assumptions.MIGRATION_S) * self.speeds()

    def _spill(self, cluster: Array, utilisation: Array, room: Array) -> None:
        """Threads that each fit the slowest cluster may not fit it together: the heaviest go up."""
        for _ in range(THREAD_COUNT if len(self._soc.clusters) > 1 else 0):
            here = utilisation * (cluster == 0)
            crowded = np.flatnonzero(here.sum(axis=0) > room)
            if not len(crowded):
                return
            cluster[here[:, crowded].argmax(axis=0), crowded] = 1

    def schedutil_steps(self) -> Array:
        """Only threads that are awake bring their estimate and their clamp to a CPU."""
        awake = self.backlog_s > 0
        utilisation = np.maximum(self._average, np.maximum(self._estimate, self.clamp) * awake)
        units = self._units(self._busiest_core(utilisation))
        steps: Array = self._steps.take(units + self._rows)
        return steps

    def load(self) -> Array:
        """[cluster, lane]: the share of the last tick for which its busiest core ran."""
        return self._busiest_core(self._busy)

    def occupied(self) -> Array:
        return np.asarray(self._members.any(axis=1))

    def speeds(self) -> Array:
        return self._per_thread(self._soc.speed)

    def run_tick(self) -> Array:
        """Run every thread for one tick. Returns the mean power in mW."""
        soc = self._soc
        speeds = self.speeds()
        busy = np.minimum(self.backlog_s * soc.tick_hz / speeds, 1)
        cores_busy = np.einsum("ctl,tl->cl", self._members, busy)
        if (cores_busy > soc.cores).any():
            busy *= self._per_thread(soc.cores / np.maximum(cores_busy, soc.cores))
            shared = np.where(cores_busy > soc.cores, assumptions.SHARED_CORE_SPEED, 1)
            speeds *= self._per_thread(shared.astype(np.float32))
            cores_busy = np.minimum(cores_busy, soc.cores)
        self._busy = busy
        self.busy_ticks += busy

        left_s = self.backlog_s - busy * speeds / soc.tick_hz
        awake = left_s > 1e-9
        fell_asleep = (busy > 0) & ~awake
        self.backlog_s = left_s * awake
        rate = _DECAY_PER_S / soc.tick_hz
        peak = self._average + (speeds - self._average) * busy * rate
        self._average = peak * (1 - (1 - busy) * rate)
        lowered = self._estimate + (peak - self._estimate) * _ESTIMATE_WEIGHT
        self._estimate = np.where(fell_asleep, np.maximum(peak, lowered), self._estimate)
        mw = cores_busy * soc.read("active_mw", soc.step) + soc.read("idle_mw", soc.step)
        total: Array = mw.sum(axis=0)
        return total

    def backlog_mj(self) -> Array:
        cost = self._soc.read("active_mw", self._soc.step) / self._soc.speed
        mj: Array = (self.backlog_s * self._per_thread(cost)).sum(axis=0)
        return mj

    def _units(self, utilisation: Array) -> Array:
        return np.minimum(utilisation * (CAPACITY / self._soc.top_speed), CAPACITY).astype(np.intp)

    def _index_members(self) -> None:
        clusters, lanes = self._soc.step.shape
        # [cluster, thread, lane]: 1 where the thread is.
        self._members = (self.cluster == np.arange(clusters)[:, None, None]).astype(np.float32)
        self._flat_cluster = self.cluster * lanes + np.arange(lanes)

    def _per_thread(self, per_cluster: Array) -> Array:
        values: Array = per_cluster.take(self._flat_cluster)
        return values

    def _busiest_core(self, per_thread: Array) -> Array:
        values = self._members * per_thread
        busiest: Array = np.maximum(values.max(axis=1), values.sum(axis=1) / self._soc.cores)
        return busiest
