"""The energy study's plots."""

from collections.abc import Iterable

import numpy as np
from matplotlib.figure import Figure

from camel_lab.common.plotting import BASELINE, OURS, REFERENCE, new_figure
from camel_lab.studies.energy.scores import Scores
from camel_lab.studies.energy.tables import Result, percent, ranked

_COLOURS = {"cameld": OURS, "oracle": REFERENCE, "perfect": REFERENCE}
_NEAREST = {"schedutil": "s", "schedutil+target": "^", "ebs+target": "D"}
# One outlier would flatten every other bar, so bars stop here. Their labels give the figure.
_LEAST_SAVING, _MOST_VIOLATIONS = -0.25, 0.2


def policies(result: Result) -> Figure:
    """A row for each policy: its saving, and beside that its violations."""
    scored = ranked(result["policies"])
    figure = new_figure(8, 5.4)
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    colours = [_COLOURS.get(name, BASELINE) for name in scored]
    for axes, key, interval in (
        (left, "saving", "saving_interval"),
        (right, "violation_rate", "violation_interval"),
    ):
        values = np.array([[each[key], *each[interval]] for each in scored.values()]).T
        bounds = (_LEAST_SAVING, 1) if axes is left else (0, _MOST_VIOLATIONS)
        middle, low, high = 100 * values.clip(*bounds)
        spread = np.abs([middle - low, high - middle])
        bars = axes.barh(list(scored), middle, color=colours, xerr=spread, ecolor="#444")
        axes.bar_label(bars, list(map(percent, values[0])), padding=3)
        axes.margins(x=0.24, y=0.01)
        axes.grid(axis="y", visible=False)
    right.axvline(100 * scored["schedutil"]["violation_rate"], c="#444", lw=0.8, ls=":")
    left.invert_yaxis()
    left.set_xlabel("SoC energy saved in gestures against schedutil, %")
    right.set_xlabel("Gestures with too few frames, %")
    figure.suptitle(
        "Simulated: a stock browser behind the relay, 60 Hz, calibrated users\n"
        "Whiskers are 95% intervals over users. Grey has hindsight. The longest bars are cut.",
        fontsize="medium",
    )
    return figure


def trade_off(result: Result) -> Figure:
    """No wider than a phone's screen, so that its text is not scaled down."""
    figure = new_figure(3.3, 4.1)
    axes = figure.subplots()
    for name, curve in result["margins"].items():
        label = f"{name}, margin {curve[0]['margin']:.0%} to {curve[-1]['margin']:.0%}"
        axes.plot(*_points(curve), ".-", c=_COLOURS.get(name, BASELINE), label=label)
    ours = _points([result["generated_policies"]["cameld"]])
    axes.plot(*ours, "*", c=OURS, ms=12, label="cameld as it is shipped")
    for name, marker in _NEAREST.items():
        axes.plot(*_points([result["generated_policies"][name]]), marker, c="#444", label=name)
    axes.set(xlim=0, xlabel="Violations, %", ylabel="Saving, %")
    figure.legend(loc="outside lower center", frameon=False)
    return figure


def _points(scored: Iterable[Scores]) -> list[list[float]]:
    scored = list(scored)
    return [[100 * each[key] for each in scored] for key in ("violation_rate", "saving")]
