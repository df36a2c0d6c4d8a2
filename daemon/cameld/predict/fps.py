"""The FPS model: how many frames a second a page gets under a configuration.

The network predicts *capacity*, the frame rate that a setting could sustain if events never ran
short. The event rate then only clips that. Keeping this corner out of the network leaves it a
smooth function to learn, and one answer serves every user and every target.

The shipped networks read no page features, which tell little about the cost of a frame. They answer
for a typical page, and `cameld.predict.work` fits that answer to the page in hand. A model that was
tuned under an earlier release may still read a few.
"""

import math

from cameld.board import Board, Setting, Step
from cameld.predict.network import DamagedModel, Floats, Network
from cameld.protocol.messages import Features

CONFIG_INPUTS = ("log_px_s", "log_renderer", "log_others", "log_gpu", "renderer_cores", "moving")

_BUSY_THREADS = 3  # more cores than that hardly help
_FREE_GPU_SPEED = 2.0  # a GPU that we cannot cap is taken never to be the limit


def config_inputs(
    board: Board, setting: Setting, speed_px_s: float, cluster_now: int = 0
) -> tuple[float, ...]:
    """A setting as speeds rather than clocks, so that one model carries over between boards."""
    speeds = [
        step_at(cluster.steps, khz).speed
        for cluster, khz in zip(board.clusters, setting.max_khz, strict=True)
    ]
    home = setting.renderer_cluster
    cores = _BUSY_THREADS if home is None else len(board.clusters[home].cpus)
    gpu = step_at(board.gpu, setting.gpu_max_khz).speed if setting.gpu_max_khz else _FREE_GPU_SPEED
    return (
        math.log1p(speed_px_s),
        math.log(max(speeds) if home is None else speeds[home]),
        math.log(max(speeds)),
        math.log(gpu),
        min(cores, _BUSY_THREADS),
        float(setting.renderer_cluster not in (None, cluster_now)),
    )


def step_at(steps: tuple[Step, ...], max_khz: int) -> Step:
    """The fastest step that a cap allows. Like the kernel, this rounds down."""
    return next((step for step in reversed(steps) if step.khz <= max_khz), steps[0])


class FpsModel:
    def __init__(self, model: bytes) -> None:
        self._network = Network(model)
        if tuple(self._network.manifest.get("knobs", ())) != CONFIG_INPUTS:
            raise DamagedModel("not an FPS model")
        self.version: str = self._network.manifest["version"]
        # Reports, and the models made from them, outlive a factory model whose successor names it.
        self.lineage: str = self._network.manifest.get("lineage", self.version)
        self.feature_names = self._network.names

    def capacity(self, features: Features, rows: Floats) -> Floats:
        """One figure for each row of `config_inputs`."""
        return self._network.run(self._network.vector(features), rows)[:, 0]
