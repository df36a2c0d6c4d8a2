"""What the simulator assumes, or was fitted to. No figure here was measured on a board."""

from dataclasses import dataclass, replace

from cameld.board import Board, Step

# Each board's fastest core, where one core of the host that profiled the pages (an AMD Zen 5)
# is 1. Rough ratios of single-thread benchmark scores.
TOP_SPEED = {
    "odroid-xu3": 0.09,
    "odroid-n2": 0.14,
    "rk3399": 0.14,
    "rk3588": 0.34,
    "pixel-2": 0.17,
    "sdm845": 0.25,
    "xiaomi-mi-9": 0.40,
    "huawei-p9": 0.18,
}

# The host composites in software. On a board this share of that thread's work stays on a CPU
# (Viz and the driver), and the GPU does the rest, this many times faster than the fastest core.
GPU_THREAD_CPU_SHARE = 0.3
GPU_SPEEDUP = 4.0

# Where no coefficient is published, a busy GPU draws this at its top clock, and follows f·V².
GPU_TOP_MW = 1500.0
GPU_LOWEST_VOLTAGE = 0.75  # of the top one, where voltages are not published either

# Where no idle power is published, a domain idles at this share of one busy core at that clock.
CLUSTER_IDLE_SHARE = 0.10
GPU_IDLE_SHARE = 0.03

# The Kirin 955's coefficients overstate power. Reported figures for one core at its top clock
# set the scale (little, big), and the coefficients give only the shape.
TOP_CORE_MW = {"huawei-p9": (200.0, 1100.0)}

# Threads that take turns on a core refill its caches. Fitted to Chromium under CPU quotas.
SHARED_CORE_SPEED = 0.8
MIGRATION_S = 0.0003  # lost to cold caches by a thread that changes cluster
RASTER_SLACK_S = 0.25  # tiles are painted ahead, so raster may fall this far behind

# Fitted to Chromium behind the relay, in models/pacing-curve.json.
# This share of a frame's work at 60 Hz goes on whatever the frame rate, for input and timers.
UNPACED_SHARE = 0.32
DESKTOP_FRAME_S = 260e-6  # in host seconds, of which the GPU takes its usual part

# Measured one by one, in host seconds. Our other costs are in `cameld.policy.costs`.
TABLE_S = 500e-6  # for a new table of targets, which is most of a page without features
PAGE_MESSAGE_S = 1700e-6  # with features, from `camel-lab bench`
# For a page's features, by client: the two that the models read, or all of them for each viewport.
EXTRACTION_S = {"relay": 0.0, "extension": 0.010, "patched": 0.053}


@dataclass(frozen=True)
class Error:
    """Factors by which the simulated board differs from the description that cameld is given."""

    cpu_speed: float = 1.0
    cpu_power: float = 1.0
    gpu_speed: float = 1.0
    gpu_power: float = 1.0
    idle_power: float = 1.0
    own_work: float = 1.0  # the daemon's, the relay's and the extension's

    def __call__(self, board: Board) -> Board:
        def scaled(steps: tuple[Step, ...], speed: float, power: float) -> tuple[Step, ...]:
            return tuple(
                Step(s.khz, s.speed * speed, s.active_mw * power, s.idle_mw * self.idle_power)
                for s in steps
            )

        return replace(
            board,
            clusters=tuple(
                replace(cluster, steps=scaled(cluster.steps, self.cpu_speed, self.cpu_power))
                for cluster in board.clusters
            ),
            gpu=scaled(board.gpu, self.gpu_speed, self.gpu_power),
        )
