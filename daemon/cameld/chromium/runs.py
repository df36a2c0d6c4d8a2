"""What one measured gesture yields."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cameld.protocol.messages import Kind

THREADS = ("browser", "compositor", "main", "raster", "gpu")

# The probe's time on the machine that made the shipped measurements, with nothing else running.
REFERENCE_PROBE_MS = 0.035
# Fitted to those measurements: when the probe slows, the browser slows a little less.
_PROBE_EXPONENT = 0.8

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Run:
    kind: Kind
    speed_px_s: float  # of the finger; for a pinch, of the gap between two; for a fling, at launch
    event_hz: float
    duration_s: float
    moved_px: float  # the length of the path, there and back included
    frame_s: Array  # [n] when each frame was presented, from the start
    work_ms: Array  # [n, len(THREADS)] CPU time from each frame's start to the next one's
    cpu_quota: float | None = None  # in cores, for the whole browser
    probe_ms: float = REFERENCE_PROBE_MS  # the median of `cpu.probe_ms` during the run

    @property
    def fps(self) -> float:
        return len(self.frame_s) / self.duration_s

    def at_reference_speed(self) -> "Run":
        """With the machine's passing state (clock, neighbours, caches) taken out of the work."""
        scale = (REFERENCE_PROBE_MS / self.probe_ms) ** _PROBE_EXPONENT
        return replace(self, work_ms=self.work_ms * scale, probe_ms=REFERENCE_PROBE_MS)


def work_by_frame(frame_s: Array, sample_s: Array, total_ms: Array) -> Array:
    """Share out running totals of CPU time, sampled just before each refresh, among the frames.

    Nothing is lost: what is done in a refresh without a frame goes to the frame before it.
    """
    refresh = np.searchsorted(sample_s, frame_s, side="right") - 1
    starts_s = np.where(np.diff(refresh, prepend=-1) > 0, sample_s[refresh], frame_s)
    edges_s = np.concatenate([sample_s[:1], starts_s[1:], sample_s[-1:]])
    # A process and its threads are not read at one instant, so a total can seem to step back.
    rising_ms = np.maximum.accumulate(total_ms, axis=0)
    at_edges_ms = np.column_stack([np.interp(edges_s, sample_s, group) for group in rising_ms.T])
    return np.diff(at_edges_ms, axis=0)
