"""The Camel paper's settings: it places the browser and sets its clock outright."""

from functools import cache

from cameld.board import Board, Setting
from cameld.policy.frontier import efficient, frontier, typical_fps

_LEAST_FPS = 30


@cache
def fixed_clocks(board: Board) -> tuple[Setting, ...]:
    """Slowest first: each useful clock of the slowest cluster, and then those of the others."""
    slowest, *bigger = board.clusters
    levels = frontier(board)
    bands = [level.parked for level in levels if any(level.parked.min_khz)]
    settings = []
    for step in efficient(slowest.steps) if bands else ():
        if typical_fps(step.speed, len(slowest.cpus)) >= _LEAST_FPS:
            # The other clusters and the GPU are as in cameld's first band that reaches this clock.
            band = next((each for each in bands if each.max_khz[0] >= step.khz), bands[-1])
            floors, caps = (step.khz, *band.min_khz[1:]), (step.khz, *band.max_khz[1:])
            settings.append(Setting(floors, caps, band.gpu_max_khz, 0 if bigger else None))
    above = (level.setting for level in levels[len(bands) :])
    return (*settings, *(each._replace(min_khz=each.max_khz) for each in above))
