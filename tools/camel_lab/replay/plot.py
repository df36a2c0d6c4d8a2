"""A replay over time: speed, frame rates, each cluster's clock, placement and power."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from camel_lab.common import plotting
from camel_lab.replay.lanes import OURS, REFERENCE
from camel_lab.replay.run import Played, Setup
from camel_lab.sim.engine import Outcome
from camel_lab.sim.scoring import WINDOW_S
from camel_lab.sim.soc import Array
from cameld.board import Board

_GAP_S = 0.15  # stands for the pause between two gestures, however long that was
_MOST_LABELS = 25
_TWIN = "+target"
_RIVAL_COLOURS = (
    *(plotting.BASELINE, "#3a8f5c", "#8a5fb0", "#b59a1c", "#e377c2", "#17becf"),
    *("#6b3e26", "#8fd14f", "#1b1b6f"),
)


class _Timeline:
    """The gestures end to end, with one value for each refresh."""

    def __init__(self, played: Sequence[Played], refresh_hz: float) -> None:
        self._played = played
        self._gap = np.full(round(_GAP_S * refresh_hz), np.nan)
        self.t_s = np.arange(len(self.join(lambda each: each.speed_px_s))) / refresh_hz
        refreshes = np.array([len(each.speed_px_s) for each in played])
        ends = np.cumsum(refreshes + len(self._gap))
        self.starts_s = (ends - refreshes) / refresh_hz
        self.middles_s = (ends - refreshes / 2) / refresh_hz

    def join(self, values: Callable[[Played], Array]) -> Array:
        parts = (part for each in self._played for part in (values(each), self._gap))
        return np.concatenate([self._gap, *parts])

    def of_policy(self, name: str, values: Callable[[Outcome], Array]) -> Array:
        return self.join(lambda each: values(each.outcomes[name]))


def draw(path: Path, title: str, setup: Setup, traces: Mapping[str, Sequence[Played]]) -> None:
    played = [each for trace in traces.values() for each in trace]
    clusters, timeline = setup.board.clusters, _Timeline(played, setup.refresh_hz)
    width_in = min(max(timeline.t_s[-1] * 0.8, 10), 40)
    figure = plotting.new_figure(width_in, 6.5 + 1.3 * len(clusters))
    heights = [1, 1.6, *[1.2] * len(clusters), 0.7, 1.1]
    speed, rate, *clocks, placement, power = figure.subplots(
        len(heights), sharex=True, height_ratios=heights
    )
    colours = _colours(setup.policies)

    def lines(axes: Axes, values: Callable[[Outcome], Array], apart: float = 0) -> None:
        for number, (name, colour) in enumerate(colours.items()):
            y = timeline.of_policy(name, values) + apart * number / len(colours)
            # The reference is wide and lies lowest, so that it shows where the others equal it.
            order, width = {OURS: (3, 1.3), REFERENCE: (1.8, 2.6)}.get(name, (2, 1.0))
            style = "--" if name.endswith(_TWIN) else "-"
            axes.step(
                timeline.t_s, y, style, where="post", label=name, c=colour, lw=width, zorder=order
            )

    speeds_px_s = timeline.join(lambda each: each.speed_px_s)
    speed.fill_between(timeline.t_s, speeds_px_s, step="post", color=plotting.REFERENCE, lw=0)
    speed.set_ymargin(0.15)
    speed.set(ylabel="speed, px/s", ylim=0)
    _label_gestures(speed, played, timeline)
    _label_traces(speed, traces, timeline)

    lines(rate, lambda outcome: _windowed_fps(outcome, setup.refresh_hz))
    needed_fps = timeline.join(lambda each: each.needed_fps)
    rate.plot(timeline.t_s, needed_fps, "k:", label="what the user needs", zorder=4)
    rate.set(ylabel="frames a second\n(250 ms mean)", ylim=(0, setup.refresh_hz * 1.1))
    _mark_violations(rate, played, timeline, colours)

    for index, axes in enumerate(clocks):
        mhz = np.array([step.khz / 1000 for step in clusters[index].steps])
        lines(axes, _clock(mhz, index))
        floor, cap = (timeline.join(_limit(setup, index, which)) for which in (0, 1))
        band = {"color": plotting.OURS, "alpha": 0.13, "lw": 0, "label": "cameld's floor to cap"}
        axes.fill_between(timeline.t_s, floor, cap, step="post", **band)
        axes.set_ylabel(f"{_cluster_name(setup.board, index)}\nMHz", parse_math=False)
        axes.set_ylim(0, mhz[-1] * 1.08)

    lines(placement, lambda outcome: outcome.placement[:, 0], apart=-0.25)
    names = [_cluster_name(setup.board, index) for index in range(len(clusters))]
    placement.set_yticks(range(len(clusters)), names, parse_math=False)
    placement.set(ylabel="browser on", ylim=(-0.5, len(clusters) - 0.6))

    lines(power, lambda outcome: (outcome.joules / outcome.seconds).repeat(len(outcome.shown)))
    power.set(ylabel="SoC power, W\n(gesture's mean)", xlim=(0, timeline.t_s[-1]), ylim=0)
    power.set_xlabel("seconds, with the pauses between gestures cut short")

    entries = {
        label: handle
        for axes in (rate, clocks[0])
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=6, frameon=False)
    figure.suptitle(title, parse_math=False, fontsize=10)
    plotting.save(figure, path)


def _colours(policies: Sequence[str]) -> dict[str, str]:
    """A policy that is given cameld's target has its own colour still, and is dashed."""
    families = {OURS: plotting.OURS, REFERENCE: "#666"}
    spare = cycle(_RIVAL_COLOURS)
    colours = {}
    for name in policies:
        if (family := name.removesuffix(_TWIN)) not in families:
            families[family] = next(spare)
        colours[name] = families[family]
    return colours | {REFERENCE: plotting.REFERENCE}


def _windowed_fps(outcome: Outcome, refresh_hz: float) -> Array:
    """Each frame stands for one over the time until the next, so that an even cadence is level."""
    refreshes = len(outcome.shown)
    gaps = np.diff(np.flatnonzero(outcome.shown[:, 0]), prepend=-1, append=refreshes)
    if len(gaps) < 3:
        return outcome.fps.repeat(refreshes)
    lengths = gaps.copy()
    lengths[0] -= 1
    gaps[[0, -1]] = np.maximum(gaps[[0, -1]], gaps[[1, -2]])  # the ends cut these two short
    fps = np.repeat(refresh_hz / gaps, lengths)
    window = np.ones(min(round(WINDOW_S * refresh_hz), refreshes))
    mean: Array = np.convolve(fps, window, "same") / np.convolve(np.ones(refreshes), window, "same")
    return mean


def _clock(mhz: Array, cluster: int) -> Callable[[Outcome], Array]:
    return lambda outcome: mhz[outcome.steps[:, cluster, 0]]


def _limit(setup: Setup, cluster: int, which: int) -> Callable[[Played], Array]:
    """cameld's floor (0) or cap (1) in MHz at each refresh, where it set one."""

    def limit(played: Played) -> Array:
        starts_s, settings = zip(*played.decided.settings, strict=True)
        mhz = np.array([each[which][cluster] / 1000 if each else np.nan for each in settings])
        middles_s = (np.arange(len(played.speed_px_s)) + 0.5) / setup.refresh_hz
        return mhz[np.searchsorted(starts_s, middles_s) - 1]

    return limit


def _cluster_name(board: Board, index: int) -> str:
    cpus = board.clusters[index].cpus
    return f"CPUs {cpus[0]}-{cpus[-1]}" if len(cpus) > 1 else f"CPU {cpus[0]}"


def _label_gestures(axes: Axes, played: Sequence[Played], timeline: _Timeline) -> None:
    if len(played) <= _MOST_LABELS:
        for each, middle_s in zip(played, timeline.middles_s, strict=True):
            top_px_s = each.speed_px_s.max()
            axes.text(middle_s, top_px_s, each.gesture.kind, ha="center", va="bottom", size=7)


def _label_traces(axes: Axes, traces: Mapping[str, Sequence[Played]], timeline: _Timeline) -> None:
    counts = {name: len(played) for name, played in traces.items() if played}
    if 1 < len(counts) <= _MOST_LABELS:
        starts_s = timeline.starts_s[np.cumsum([0, *counts.values()])[:-1]]
        top = axes.secondary_xaxis("top")
        names = [name if len(name) <= 30 else f"…{name[-29:]}" for name in counts]
        top.set_xticks(starts_s, names, rotation=60, ha="left", size=6, parse_math=False)


def _mark_violations(
    axes: Axes, played: Sequence[Played], timeline: _Timeline, colours: Mapping[str, str]
) -> None:
    """Under each gesture, a cross for each policy that showed too few frames in it."""
    guilty = [name for name in colours if any(each.violated[name] for each in played)]
    for row, name in enumerate(guilty):
        times_s = timeline.middles_s[[each.violated[name] for each in played]]
        height = np.full(len(times_s), 0.05 + row * min(0.06, 0.3 / len(guilty)))
        axes.plot(times_s, height, "x", c=colours[name], ms=5, transform=axes.get_xaxis_transform())
    if guilty:
        axes.plot([], [], "kx", ms=5, label="a violation")
