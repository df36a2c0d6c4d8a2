"""The energy study's plots."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from camel_lab.energy.scores import Scores
from camel_lab.plotting import OURS, REFERENCE, RIVAL, new_figure

_COLOURS = {"cameld": OURS, "oracle": REFERENCE, "perfect": REFERENCE}
_LINEAR_PERCENT = 25  # beyond it the axis is squeezed, or `interactive` would crowd all others
_SAVING_TICKS = (-60, -40, -25, -10, 0, 10, 20, 30, 40)


def trade_off(result: Mapping[str, Any]) -> Figure:
    figure = new_figure(8, 5.6)
    axes = figure.subplots()
    for name, curve in result["margins"].items():
        label = f"{name} at margins from {curve[0]['margin']:.0%} to {curve[-1]['margin']:.0%}"
        axes.plot(*_points(curve), ".-", c=_COLOURS.get(name, RIVAL), alpha=0.45, label=label)
    policies = result["policies"]
    colours = [_COLOURS.get(name, RIVAL) for name in policies]
    violations, savings = _points(policies.values())
    axes.scatter(violations, savings, c=colours, zorder=3)
    axes.set_yscale("symlog", linthresh=_LINEAR_PERCENT, linscale=0.6)
    axes.set_yticks(_SAVING_TICKS, [f"{tick}".replace("-", "−") for tick in _SAVING_TICKS])
    axes.set(
        xlim=0,
        xlabel="Gestures below the user's minimum frame rate, %",
        ylabel="SoC energy saved against schedutil, %",
        title="Saving against violations (simulated boards and users; grey has hindsight)",
    )
    axes.legend(loc="lower right", frameon=False)
    _name_points(axes, policies)
    return figure


def models(studies: Mapping[str, Any]) -> Figure:
    figure = new_figure(9, 3.2)
    for axes, (title, errors) in zip(
        figure.subplots(1, len(studies)), studies.items(), strict=True
    ):
        for key, colour in (("overall", OURS), ("limited", RIVAL)):
            axes.plot(
                list(errors), [100 * e[key] for e in errors.values()], "o", c=colour, label=key
            )
        axes.set(title=title, ylim=0, ylabel="FPS error, % (simulated)")
        axes.tick_params(axis="x", labelrotation=45)
    figure.axes[0].legend()
    return figure


def _points(scored: Iterable[Scores]) -> list[list[float]]:
    scored = list(scored)
    return [[100 * each[key] for each in scored] for key in ("violation_rate", "saving")]


def _name_points(axes: Axes, policies: Mapping[str, Scores]) -> None:
    """Each name takes the first place around its point where it covers nothing."""
    axes.figure.canvas.draw()  # settles the layout
    points = list(zip(*_points(policies.values()), strict=True))
    taken = [Bbox([at, at]).padded(3) for at in axes.transData.transform(points)]
    for name, point in zip(policies, points, strict=True):
        text = axes.annotate(name, point, (0, 0), textcoords="offset points", va="center")
        text.set_color(_COLOURS.get(name, RIVAL))
        for rise, (shift, side) in product((0, 8, -8, 16, -16), ((6, "left"), (-6, "right"))):
            text.set(position=(shift, rise), ha=side)
            if not text.get_window_extent().count_overlaps(taken):
                break
        taken.append(text.get_window_extent())
