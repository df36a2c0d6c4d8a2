"""From timings to the model file that the service reads."""

import os
import tempfile
from pathlib import Path

from camel_lab.layout.export import to_onnx
from camel_lab.layout.labels import Thresholds
from camel_lab.layout.problem import pose
from camel_lab.layout.selection import Choice, choose
from camel_lab.layout.timings import Timings
from cameld.predict.layout import ON_BATTERY, ON_MAINS


def train(timings: Timings, thresholds: Thresholds) -> tuple[bytes, dict[str, Choice]]:
    choices = {
        labelling: choose(pose(timings.pages, labelling, thresholds))
        for labelling in (ON_MAINS, ON_BATTERY)
    }
    notes = {"origin": timings.origin} | {name: each.name for name, each in choices.items()}
    return to_onnx({name: each.classifier for name, each in choices.items()}, notes), choices


def install(model: bytes, path: Path) -> None:
    """Replace `path` in one step, since the service may read it at any moment."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch) / path.name
        with draft.open("wb") as file:
            file.write(model)
            file.flush()
            os.fsync(file.fileno())
        draft.chmod(0o644)  # root trains it, and the service's own user reads it
        draft.replace(path)
