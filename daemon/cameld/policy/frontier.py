"""A board's performance levels: the few settings, out of thousands, that are worth choosing.

A lower frame rate lowers the load, and the kernel's governor lowers the clock to match. That is
most of the saving. But a browser's frames are uneven, and at a low clock one heavy frame stalls the
page before the governor has noticed. The governor then overshoots, and moves threads to big cores,
where the same work can cost several times the energy.

So the lower levels hold the slowest cluster in a band of clocks. The floor is high enough that a
heavy frame does not stall, and the cap stops the overshoot. How the browser is kept there depends
on the kernel's scheduler:

- A cap-aware one does it unasked, once the bigger clusters are parked at their lowest clocks.
- Any other might put a thread on a parked core, so the bigger clusters stay as fast as the band.
  It would also take a full core under a cap for one with room to spare, and leave a heavy thread
  there. So the band loses its cap.
- A plain one does not even prefer the cheaper cores, so the browser is confined to them.

Where the highest band is not enough, the bigger clusters are capped and the scheduler is left free.
Holding one of them up would make such a page smoother than it is without cameld, but at more energy
than that too.

Levels are compared on a typical frame. A real page scales that work up or down, which moves it
along the levels but hardly changes their order.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from cameld.board import Board, Scheduling, Setting, Step

# A typical frame's work in seconds of the profiling host: means over the measured scrolls.
_THREADS_S = (0.38e-3, 0.50e-3, 0.37e-3, 0.03e-3, 0.28e-3)  # UI, compositor, main, raster, Viz
_GPU_S = 0.87e-3  # with the desktop's compositor

_TYPICAL_FPS = 45  # weighs idle power against the energy of a frame
_LEAST_FPS = 30  # a level that cannot hold this on a typical frame is of no use
_FINEST = 1.08  # levels closer than this in both speed and power are not worth telling apart
_BAND = 1.35  # the slowest cluster's cap over its floor
_BEYOND = 1.3  # a bigger cluster is called on only for this much more than the slowest can give
_LITTLE_COST = 0.55  # of a bigger cluster's energy for the same work
_GPU_OVER_FLOOR = 2.5  # in speed; a pinch draws twice the pixels of a scroll
_SAME_COST = 1.005  # steps at one voltage cost the same, but for the rounding of their tables


class Level(NamedTuple):
    setting: Setting  # the same on any kernel, so the FPS model predicts it and a profile tries it
    parked: Setting  # for a cap-aware scheduler
    typical_fps: float  # what it could sustain on a typical frame
    frame_mj: float  # of that frame
    idle_mw: float

    def power_mw(self, typical_fps: float = _TYPICAL_FPS) -> float:
        return self.idle_mw + self.frame_mj * typical_fps


@cache
def frontier(board: Board) -> tuple[Level, ...]:
    """Slowest and cheapest first. The last level limits nothing."""
    if not board.clusters:
        return ()
    tops = [cluster.steps[-1] for cluster in board.clusters]
    levels = [_capped(board, tops, board.gpu[-1] if board.gpu else None)]
    for level in sorted(_candidates(board), key=lambda each: (-each.typical_fps, each.power_mw())):
        above = levels[-1]
        slower = above.typical_fps / level.typical_fps
        cheaper = above.power_mw() / level.power_mw()
        distinct = min(slower, cheaper) > 1 and max(slower, cheaper) >= _FINEST
        if distinct and level.typical_fps >= _LEAST_FPS:
            levels.append(level)
    return tuple(reversed(levels))


def setting_for(
    levels: Sequence[Level], level: int, paced: bool, scheduling: Scheduling
) -> Setting:
    """A floor is paid for by the frames that are not drawn, so near the full rate there is none.

    A paced page above the highest band keeps that band's floor, as far as its own cap allows, or
    the governor would slow down with the frame rate on the very pages that can least afford it.
    """
    _, (cap, *bigger), gpu_khz, cluster = levels[level].setting
    floor = min(max(each.setting.min_khz[0] for each in levels[: level + 1]), cap) if paced else 0
    floors = (floor, *[0] * len(bigger))
    if scheduling == "cap-aware" or not bigger:
        return levels[level].parked._replace(min_khz=floors)
    caps = (levels[-1].setting.max_khz[0], *bigger)
    return Setting(floors, caps, gpu_khz, cluster if scheduling == "plain" else None)


def typical_fps(speed: float, cores: float) -> float:
    """What so many cores of this speed could sustain on a typical frame."""
    return speed / max(*_THREADS_S, sum(_THREADS_S) / cores)


def efficient(steps: Sequence[Step]) -> list[Step]:
    """Without those that a faster step matches in energy for the same work, as cpufreq does."""
    costs = [_mj(step, 1) for step in steps]
    kept = [i for i in range(len(steps) - 1) if costs[i] * _SAME_COST < min(costs[i + 1 :])]
    return [steps[index] for index in (*kept, -1)]


def _candidates(board: Board) -> Iterator[Level]:
    little, *bigger = (efficient(cluster.steps) for cluster in board.clusters)
    for floor in little:
        cap = _at_least(little, floor.speed * _BAND)
        yield _band(board, floor, [cap, *(_at_least(steps, cap.speed) for steps in bigger)])
    beyond = little[-1].speed * _BEYOND
    for speed in {step.speed for steps in bigger for step in steps if step.speed >= beyond}:
        caps = [_at_least(steps, speed) for steps in bigger]
        most_mj = _LITTLE_COST * min(_mj(cap, 1) for cap in caps)
        cheap = next((step for step in reversed(little) if _mj(step, 1) <= most_mj), little[0])
        yield _capped(board, [cheap, *caps], _gpu_for(board, speed))


def _band(board: Board, floor: Step, caps: Sequence[Step]) -> Level:
    slowest, *bigger = board.clusters
    gpu, lowest = _gpu_for(board, floor.speed), [cluster.steps[0] for cluster in bigger]
    floors = (floor.khz, *[0] * len(bigger))
    parked = Setting(floors, _khz([caps[0], *lowest]), gpu.khz if gpu else None, None)
    confined = parked._replace(max_khz=_khz(caps), renderer_cluster=0 if bigger else None)
    fps = typical_fps(caps[0].speed, len(slowest.cpus))
    return Level(confined, parked, fps, *_costs(floor, [floor, *lowest], gpu))


def _capped(board: Board, caps: Sequence[Step], gpu: Step | None) -> Level:
    setting = Setting((0,) * len(caps), _khz(caps), gpu.khz if gpu else None, None)
    fastest = max(caps, key=lambda step: step.speed)
    fps = typical_fps(fastest.speed, len(_THREADS_S))
    return Level(setting, setting, fps, *_costs(fastest, caps, gpu))


def _costs(working: Step, idling: Sequence[Step], gpu: Step | None) -> tuple[float, float]:
    """A typical frame's energy, and the idle power."""
    gpu_mj, gpu_idle_mw = (_mj(gpu, _GPU_S), gpu.idle_mw) if gpu else (0, 0)
    idle_mw = sum(step.idle_mw for step in idling)
    return _mj(working, sum(_THREADS_S)) + gpu_mj, idle_mw + gpu_idle_mw


def _gpu_for(board: Board, cpu_speed: float) -> Step | None:
    return _at_least(board.gpu, cpu_speed * _GPU_OVER_FLOOR) if board.gpu else None


def _at_least(steps: Sequence[Step], speed: float) -> Step:
    return next((step for step in steps if step.speed >= speed), steps[-1])


def _khz(steps: Sequence[Step]) -> tuple[int, ...]:
    return tuple(step.khz for step in steps)


def _mj(step: Step, work_s: float) -> float:
    return step.active_mw * work_s / step.speed
