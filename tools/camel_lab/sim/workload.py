"""What a gesture costs on one page, from the runs that were measured on it.

The runs cover a few speeds and event rates. To play any other, each thread's work is fitted as
so much per frame, per pixel moved and per second. What the fit leaves over is kept, frame by
frame, as a tape of factors, so bursts and slow frames come back as they were measured.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from camel_lab.measurements import THREADS, PageData, Run
from camel_lab.sim.soc import Array
from cameld.protocol.messages import KINDS, Kind

THREAD_COUNT = len(THREADS)
COMPOSITOR, MAIN, RASTER, VIZ = map(THREADS.index, ("compositor", "main", "raster", "gpu"))
RENDERER = slice(COMPOSITOR, RASTER + 1)


@dataclass(frozen=True, eq=False)
class Workload:
    kind: Kind
    cost_s: Array  # [per frame / per px / per second, thread], in host seconds
    tape: Array  # [frame, thread]


@dataclass(frozen=True)
class Job:
    workload: Workload
    speed_px_s: Array  # at each refresh
    tape_offset: int = 0


def workloads(page: PageData) -> dict[Kind, Workload]:
    """One for each gesture that moved this page."""
    free = [run for run in page.runs if run.cpu_quota is None]
    runs = {kind: [run for run in free if run.kind == kind] for kind in KINDS}
    return {kind: fit(runs[kind]) for kind in KINDS if runs[kind]}


def fit(runs: Sequence[Run]) -> Workload:
    amounts = np.array([(len(run.frame_s), run.moved_px, run.duration_s) for run in runs])
    totals_s = np.array([run.work_ms.sum(axis=0) for run in runs], dtype=float) / 1000
    cost_s = np.array([nnls(amounts, total_s)[0] for total_s in totals_s.T]).T
    tapes = [
        run.work_ms / 1000 / np.maximum(amount @ cost_s / len(run.frame_s), 1e-9)
        for run, amount in zip(runs, amounts, strict=True)
    ]
    return Workload(runs[0].kind, cost_s, np.concatenate(tapes).astype(np.float32))


class Tapes:
    """Many jobs as arrays, and the place that each has reached on its tape."""

    def __init__(self, jobs: Sequence[Job], refresh_hz: float) -> None:
        self.refreshes = np.array([len(job.speed_px_s) for job in jobs])
        self.speed_px_s = np.zeros((self.refreshes.max(), len(jobs)), dtype=np.float32)
        for lane, job in enumerate(jobs):
            self.speed_px_s[: len(job.speed_px_s), lane] = job.speed_px_s

        numbers: dict[Workload, int] = {}
        which = [numbers.setdefault(job.workload, len(numbers)) for job in jobs]
        lengths = np.array([len(workload.tape) for workload in numbers])
        self.flings = np.array([workload.kind == "fling" for workload in numbers])[which]
        costs_s = np.stack([workload.cost_s for workload in numbers], axis=-1, dtype=np.float32)
        self._frame_s, self._px_s, self._second_s = costs_s.take(which, axis=-1)
        self._tape = np.concatenate([workload.tape for workload in numbers]).T.copy()
        self._start = (np.cumsum(lengths) - lengths)[which]
        self._length = lengths[which]
        self._position = np.array([job.tape_offset for job in jobs])
        self._refresh_hz = refresh_hz

    def steady_work(self, fps: Array) -> Array:
        """[thread, lane]: mean work per second at the opening speed."""
        work_s: Array = self._frame_s * fps + self._px_s * self.speed_px_s[0] + self._second_s
        return work_s

    def advance(self, drawing: Array, moved_px: Array) -> Array:
        """[thread, lane]: the work that one refresh brings."""
        factor = self._tape.take(self._start + self._position % self._length, axis=1)
        self._position += drawing
        frame_s = (self._frame_s + self._px_s * moved_px) * drawing
        work_s: Array = (frame_s + self._second_s / self._refresh_hz) * factor
        return work_s
