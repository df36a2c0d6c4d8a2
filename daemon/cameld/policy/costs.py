"""cameld's own work, in seconds of the profiling host. The estimate and the simulator charge it.

Machines differ, so a cost is taken as a share of the browser's. In models/pacing-curve.json,
Chromium and the compositor use 2.35 times the CPU time that the profiled pages do.
"""

# That file's `relay_costs` for Chromium, divided by that factor.
RELAY_SECOND_S = 4600e-6  # for each second of a gesture
RELAY_FRAME_S = 64e-6

# Together a little over what `camel-lab bench` finds for a message, divided likewise.
WAKE_UP_S = 350e-6  # the daemon's, whose caches are cold each time
MESSAGE_S = 80e-6

# Measured by itself, since the benchmark places no process.
PLACEMENT_S = 850e-6  # to confine Chromium by affinity, and as much again to let it go


def relay_s(seconds: float, frames: float) -> float:
    return RELAY_SECOND_S * seconds + RELAY_FRAME_S * frames
