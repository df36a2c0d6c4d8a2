"""Predicts the lowest frame rate that a user accepts."""

import copy
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cameld import paths
from cameld.predict.contexts import SHARE_NAMES, alike_at, shares
from cameld.predict.network import Network
from cameld.predict.user_model import SIZE, UNCERTAIN_WIDTH, Inputs, Posterior, Reals, bound, inputs
from cameld.protocol.messages import KINDS, Features, Kind
from cameld.protocol.ratings import FASTEST_PX_S, SLOWEST_PX_S, Context, UserModel

LEAST_FPS = 20.0  # no target is lower, whatever the ratings say

_ABOVE_COMPLAINT = 1.1


class QoeModel:
    """One gesture kind's factory network, and the user's own last layer if there is one."""

    def __init__(self, model: bytes) -> None:
        self._network = Network(model)
        self._columns = [SHARE_NAMES.index(name) for name in self._network.names]
        self._kind = KINDS.index(self._network.manifest["kind"])
        self._personal: tuple[UserModel, Posterior, float] | None = None
        self.version: str = self._network.manifest["version"]

    def personalised(
        self, user_model: UserModel, label: str, uncertain_width: float = UNCERTAIN_WIDTH
    ) -> Self:
        """A model for one user, which shares this one's network."""
        model = copy.copy(self)
        model._personal = user_model, Posterior.of(user_model), uncertain_width
        model.version = f"{self.version}+{label}"
        return model

    @property
    def calibrated(self) -> bool:
        """Whether the user has finished a calibration, and so has seen uneven frame rates."""
        return self._personal is not None and self._personal[0].calibrated

    def targets(
        self, here: Features, coming: Features, speeds_px_s: NDArray[Any]
    ) -> tuple[Reals, NDArray[np.bool_]]:
        """For each speed, the rate to aim for before any margin, and whether to ask about it."""
        seen = np.array([shares(here) + shares(coming)])
        typical_fps, cautious_fps = self._run(seen, speeds_px_s)
        none_uncertain = np.zeros(len(speeds_px_s), dtype=bool)
        if self._personal is None:
            return cautious_fps, none_uncertain

        user_model, posterior, uncertain_width = self._personal
        x = self._inputs(seen.repeat(len(speeds_px_s), axis=0), speeds_px_s, typical_fps)
        expected = bound(user_model, posterior, x)
        floor_fps = self._floor(user_model, seen[0].tolist(), speeds_px_s)
        if not user_model.calibrated:
            # A few answers leave a bound so wide that its target would save nothing.
            return np.max([cautious_fps, expected.fps, floor_fps], axis=0), none_uncertain
        return np.maximum(expected.target_fps, floor_fps), expected.wider_than(uncertain_width)

    def inputs(self, seen: Reals, speeds_px_s: Reals) -> Inputs:
        """The last layer's inputs, for one row of `Context.shares` per speed."""
        return self._inputs(seen, speeds_px_s, self._run(seen, speeds_px_s)[0])

    def _floor(self, user_model: UserModel, seen: Sequence[float], speeds_px_s: Reals) -> Reals:
        """A rate that the user has called choppy is not given again at a similar context."""
        speeds_px_s = speeds_px_s.clip(SLOWEST_PX_S, FASTEST_PX_S)
        floor_fps = np.full(len(speeds_px_s), LEAST_FPS)
        for complaint in user_model.complaints:
            applies = alike_at(complaint.scene, KINDS[self._kind], seen, speeds_px_s)
            floor_fps = np.maximum(floor_fps, applies * complaint.fps * _ABOVE_COMPLAINT)
        return floor_fps

    def _inputs(self, seen: Reals, speeds_px_s: Reals, typical_fps: Reals) -> Inputs:
        return inputs(np.full(len(seen), self._kind), speeds_px_s, seen, typical_fps)

    def _run(self, seen: Reals, speeds_px_s: Reals) -> Reals:
        """Two rows: the typical user's rates, and the cautious ones."""
        vectors = seen[:, self._columns].astype(np.float32)
        return self._network.run(vectors, speed_inputs(speeds_px_s)).T.astype(np.float64)


def speed_inputs(speeds_px_s: Reals) -> NDArray[np.float32]:
    return np.log(np.maximum(speeds_px_s, SLOWEST_PX_S)).astype(np.float32)[:, None]


@cache
def factory_qoe() -> Mapping[Kind, QoeModel]:
    return {kind: QoeModel((paths.MODELS / f"qoe-{kind}.onnx").read_bytes()) for kind in KINDS}


def personal_qoe(
    user_model: UserModel, label: str, uncertain_width: float = UNCERTAIN_WIDTH
) -> Mapping[Kind, QoeModel]:
    factory = factory_qoe()
    return {kind: factory[kind].personalised(user_model, label, uncertain_width) for kind in KINDS}


def context_inputs(contexts: Sequence[Context]) -> Inputs:
    """The last layer's inputs for contexts of any kinds."""
    x = Inputs(np.empty((len(contexts), SIZE)), np.empty(len(contexts)))
    for kind, model in factory_qoe().items():
        if rows := [row for row, context in enumerate(contexts) if context.kind == kind]:
            seen = np.array([contexts[row].shares for row in rows])
            speeds_px_s = np.array([contexts[row].speed_px_s for row in rows])
            x.basis[rows], x.typical[rows] = model.inputs(seen, speeds_px_s)
    return x
