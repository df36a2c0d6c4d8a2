"""What kind of surface a device is, and how its units become CSS pixels."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from camel_lab.traces import input_codes as codes
from camel_lab.traces.contacts import Report
from camel_lab.traces.model import Axis, Device, Frame, Source
from camel_lab.traces.screen import physical_scale, screen_scale

_TOUCHPAD_NAME = re.compile("touch ?pad|track ?pad|click ?pad|glidepoint", re.IGNORECASE)
_SCREEN_NAME = re.compile("screen|panel", re.IGNORECASE)
_TOUCHPAD_PX = 630  # 100 mm wide
_TOUCHPAD_MIN_UNITS = 1200
_TOUCHPAD_MM = 100
_EDGE_MM = 7  # the strip on the right in which one finger scrolls
# Android panels: the short and long side, and the usual pixels to a CSS px.
_PHONES = ((720, 1600, 2.0), (1080, 2400, 3.0), (1440, 3200, 4.0))
_PHONE_LONG_PX = 800


@dataclass(frozen=True, slots=True)
class Surface:
    name: str
    touchpad: bool
    px_per_unit: tuple[float, float]
    basis: str  # what the scale rests on
    edge_x: float | None = None  # where a touchpad's scrolling strip starts, if that is known

    @property
    def source(self) -> Source:
        return "touchpad" if self.touchpad else "touchscreen"

    def frames(self, reports: Iterable[Report], origin_s: float) -> list[Frame]:
        """The touches that can move a page."""
        scale_x, scale_y = self.px_per_unit
        frames: list[Frame] = []
        for t_s, contacts, _, _ in self._scrolling(reports) if self.touchpad else reports:
            touches = {key: (x * scale_x, y * scale_y) for key, (x, y) in contacts.items()}
            if touches != (frames[-1].touches if frames else {}):
                frames.append(Frame(max(0.0, t_s - origin_s), touches))
        return frames

    def _scrolling(self, reports: Iterable[Report]) -> Iterator[Report]:
        """On a touchpad, that takes exactly two fingers, or one that keeps to the right edge."""
        for _, group in itertools.groupby(reports, lambda report: bool(report.contacts)):
            touch = list(group)
            on_edge = all(map(self._on_edge, touch))
            for report in touch:
                if on_edge:
                    # The edge works as a scroll bar does: down it is down the page.
                    yield report._replace(
                        contacts={key: (0, -y) for key, (_, y) in report.contacts.items()}
                    )
                elif report.clicked or max(report.fingers, len(report.contacts)) != 2:
                    yield report._replace(contacts={})
                else:
                    yield report

    def _on_edge(self, report: Report) -> bool:
        if self.edge_x is None or report.clicked or max(report.fingers, len(report.contacts)) > 1:
            return False
        return all(x >= self.edge_x for x, _ in report.contacts.values())

    def __str__(self) -> str:
        kind = self.source.capitalize()
        name = f" {self.name!r}" if self.name else ""
        return f"{kind}{name}: {self.px_per_unit[1]:.3g} CSS px a unit, {self.basis}."


def identify(device: Device, reports: Sequence[Report]) -> Surface:
    touchpad = _is_touchpad(device, reports)
    x = _axis(device, codes.ABS_MT_POSITION_X, codes.ABS_X)
    y = _axis(device, codes.ABS_MT_POSITION_Y, codes.ABS_Y)
    edge_x = None
    if x and y:
        size = (x.high - x.low + 1, y.high - y.low + 1)
        scale = physical_scale(size, (x.units_per_mm, y.units_per_mm))
        edge_x = x.high - _EDGE_MM * (x.units_per_mm if scale else size[0] / _TOUCHPAD_MM)
        if scale:
            return Surface(device.name, touchpad, scale, "from its stated resolution", edge_x)
        basis = "assumed from its axis ranges"
    else:
        xs, ys = zip(
            (1, 1), *(p for report in reports for p in report.contacts.values()), strict=True
        )
        size = (max(xs), max(ys))
        basis = "assumed from the largest coordinates in the trace"

    if touchpad:
        factor = _TOUCHPAD_PX / max(*size, _TOUCHPAD_MIN_UNITS)
    elif device.android:
        fitting = (
            1 / ratio for short, long, ratio in _PHONES if min(size) <= short and max(size) <= long
        )
        factor = next(fitting, _PHONE_LONG_PX / max(size))
    else:
        factor = screen_scale(size)
    return Surface(device.name, touchpad, (factor, factor), basis, edge_x)


def _axis(device: Device, *wanted: int) -> Axis | None:
    axes = (device.axes.get(code) for code in wanted)
    return next((axis for axis in axes if axis and axis.high > axis.low), None)


def _is_touchpad(device: Device, reports: Sequence[Report]) -> bool:
    if codes.INPUT_PROP_DIRECT in device.properties or _SCREEN_NAME.search(device.name):
        return False
    if codes.INPUT_PROP_POINTER in device.properties or _TOUCHPAD_NAME.search(device.name):
        return True
    # Touchpads count their fingers with BTN_TOOL_*. So do many Android screens, and N-Trig
    # screens, whose count is one too high.
    return not device.android and any(0 < r.fingers == len(r.contacts) for r in reports)
