"""How many threads a browser should style a page with, judged from the shape of its DOM."""

import hashlib
import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import structlog

from cameld.paths import MODELS
from cameld.predict.network import DamagedModel, Floats, open_session

FORMAT = "1"
SHIPPED = MODELS / "layout" / "layout.onnx"
TRAINED_NAME = "layout.onnx"  # in the state directory

# A model has one output for each way of labelling pages that the service uses.
ON_MAINS, ON_BATTERY = "performance", "performance-energy"

# All nine features follow from these, which every client can send.
BASIC = ("nodes", "attributes", "html_bytes", "depth", "leaves", "max_width")
SHAPE = (*BASIC, "avg_width", "max_avg_width_ratio", "work_per_level")

log = structlog.get_logger()


def shape(features: Mapping[str, float]) -> Floats:
    """A model's input: the `SHAPE` features as logarithms, since pages differ a thousandfold."""
    basic = [max(features.get(name, 0.0), 0.0) for name in BASIC]
    nodes, _, _, depth, _, max_width = basic
    # The paper defines average width and work per level alike, and keeps both.
    avg_width = nodes / max(depth, 1.0)
    values = (*basic, avg_width, max_width / max(avg_width, 1.0), avg_width)
    return np.array([math.log1p(value) for value in values], dtype=np.float32)


class LayoutModel:
    """One exported file: feature selection, scaling and a classifier for each power source."""

    def __init__(self, model: bytes) -> None:
        self._session = open_session(model)
        self.digest = hashlib.sha256(model).hexdigest()[:8]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        found = self.metadata.get("layout_format")
        if found != FORMAT:
            raise DamagedModel(f"its layout format is {found}; this release reads {FORMAT}")
        try:
            for labelling in (ON_MAINS, ON_BATTERY):
                self.threads({}, labelling)
        except Exception as error:  # onnxruntime's exceptions share no narrower base
            raise DamagedModel(f"it does not run: {error}") from None

    def threads(self, features: Mapping[str, float], labelling: str) -> int:
        (threads,) = self._session.run([labelling], {"shape": shape(features)[None]})
        return int(threads[0])


class LayoutAdvisor:
    """Uses the operator's model if there is a sound one, else the shipped one, else one thread."""

    def __init__(self, state_dir: Path) -> None:
        self._trained = state_dir / TRAINED_NAME
        self._stamp = self._read_stamp()
        self._load()

    @property
    def version(self) -> str:
        self._refresh()
        return self._version

    def threads(self, features: Mapping[str, float], external_power: bool, online_cpus: int) -> int:
        self._refresh()
        if self._model is None or not features.get("nodes"):
            return 1
        advice = self._model.threads(features, ON_MAINS if external_power else ON_BATTERY)
        return max(1, min(advice, online_cpus))

    def _refresh(self) -> None:
        # One stat for each page is cheaper than a watch, and costs nothing while idle.
        if (stamp := self._read_stamp()) != self._stamp:
            self._stamp = stamp
            self._load()

    def _read_stamp(self) -> tuple[int, int, int] | None:
        try:
            status = self._trained.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_ctime_ns

    def _load(self) -> None:
        self._model: LayoutModel | None = None
        self._version = "serial"
        for origin, path in (("trained", self._trained), ("shipped", SHIPPED)):
            try:
                self._model = LayoutModel(path.read_bytes())
            except FileNotFoundError:
                continue
            except (OSError, DamagedModel) as error:
                log.warning("layout model ignored", path=str(path), reason=str(error))
                continue
            self._version = f"{origin}-{self._model.digest}"
            return
