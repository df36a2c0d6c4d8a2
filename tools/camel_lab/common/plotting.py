"""The look that the lab's plots share."""

import warnings
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from cameld.errors import UserError

OURS, BASELINE, REFERENCE = "#c2571a", "#2a6f97", "#9a9a9a"

matplotlib.rcParams.update(
    {
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "grid.color": "#ececec",
        "font.size": 9,
        "savefig.dpi": 120,
    }
)


def new_figure(width_in: float, height_in: float) -> Figure:
    return Figure((width_in, height_in), layout="constrained")


def save(figure: Figure, path: Path) -> None:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # in a name; it shows as a box
            figure.savefig(path, format=path.suffix[1:] or "png")
    except ValueError as error:
        raise UserError(f"cannot draw {path}: {error}") from None
