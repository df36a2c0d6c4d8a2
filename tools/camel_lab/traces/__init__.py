"""Reads recordings of touchscreens, touchpads and wheels, and finds the gestures in them."""

import re
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from camel_lab.traces.contacts import Report, read_reports
from camel_lab.traces.formats import Evemu, opens_event, read_devices
from camel_lab.traces.model import Device, Frame, NoEvents, TraceGesture, Unreadable
from camel_lab.traces.recognise import find_gestures
from camel_lab.traces.surface import Surface, identify
from camel_lab.traces.text import (
    MAX_OTHER_LINES,
    Line,
    line_number,
    lines_of,
    unwrapped,
    with_plain_spacing,
)
from camel_lab.traces.wheel import read_turns, wheel_gestures
from cameld.errors import UserError
from cameld.text import printable

__all__ = ["DEMO", "Frame", "NotATrace", "Trace", "TraceGesture", "read_gestures", "read_trace"]

DEMO = Path(__file__).parents[1] / "demo" / "trace.evemu"
MAX_BYTES = 64 * 2**20
_RECORDED = re.compile(r'\{\s*"(?:cameld_trace|t_s)"')  # its header, or a message without that


class NotATrace(UserError):
    """A file of some other kind."""


@dataclass(frozen=True, slots=True)
class Trace:
    format: str
    gestures: list[TraceGesture]
    surfaces: list[tuple[Surface, list[Frame]]]
    left_out_from: int | None  # the number of the first line of any text after the events


def read_trace(path: Path, description: Path | None = None, *, overrule: bool = True) -> Trace:
    """`description` is an evemu description. It may `overrule` the recording's own."""
    try:
        described = _described(description) if description else None
        trace = parse(_read(path), described, overrule=overrule)
    except Unreadable as error:
        kind = NotATrace if isinstance(error, NoEvents) else UserError
        raise kind(f"{printable(path)}, {error}.") from None
    if number := trace.left_out_from:
        said = f"left out line {number}, which is not an event, and any after it"
        print(f"{printable(path)}: {said}.", file=sys.stderr)
    return trace


def read_gestures(path: Path) -> list[TraceGesture]:
    return read_trace(path).gestures


def parse(text: str, described: Device | None = None, *, overrule: bool = True) -> Trace:
    text = with_plain_spacing(text)
    if (null := text.find("\0")) >= 0:
        cause = "this is binary, compressed or UTF-16 data. Save the recording as UTF-8 text"
        raise NoEvents(text.count("\n", 0, null) + 1, cause)
    lines = lines_of(text)
    for line in islice(lines, MAX_OTHER_LINES):
        if opens_event(plain := unwrapped(line[0])):
            break
        if _RECORDED.match(plain):
            from camel_lab.traces.recorded import read_recorded  # pydantic is slow to import

            return _trace("camelctl record", [], *read_recorded(chain([line], lines)))

    name, devices, rest = read_devices(text)
    origin_s = min((next(iter(device.events))[0] for device in devices), default=0.0)
    surfaces, gestures = [], []
    for device in devices:
        if described and (overrule or not device.axes):
            device.name = described.name or device.name
            device.axes |= described.axes
            device.properties |= described.properties
        if reports := deque(read_reports(device.events)):
            surface = identify(device, reports)
            frames = surface.frames(_drained(reports), origin_s)
            surfaces.append((surface, frames))
            gestures += [replace(each, source=surface.source) for each in find_gestures(frames)]
        gestures += wheel_gestures(read_turns(device.events, origin_s))
    return _trace(name, surfaces, gestures, rest)


def _drained(reports: deque[Report]) -> Iterator[Report]:
    """Each is let go once it is read, so that a long trace is not held twice."""
    while reports:
        yield reports.popleft()


def _trace(
    name: str,
    surfaces: list[tuple[Surface, list[Frame]]],
    gestures: list[TraceGesture],
    rest: Line | None,
) -> Trace:
    gestures.sort(key=lambda gesture: gesture.start_s)
    return Trace(name, gestures, surfaces, line_number(rest) if rest else None)


def _read(path: Path) -> str:
    with open(path, "rb") as file:
        data = file.read(MAX_BYTES + 1)
    if (null := data.find(b"\0")) >= 0:
        return data[: null + 1].decode(errors="replace")  # enough to refuse it, whatever its size
    if len(data) > MAX_BYTES:
        raise UserError(f"{printable(path)} is over the limit of {MAX_BYTES >> 20} MiB. Split it.")
    return data.decode("utf-8-sig", errors="replace")


def _described(path: Path) -> Device:
    reader = Evemu()
    for line in islice(lines_of(with_plain_spacing(_read(path))), MAX_OTHER_LINES):
        reader.describe(unwrapped(line[0]))
    if not reader.devices[""].axes:
        raise UserError(f"{path} has no `A:` lines. Make a description with evemu-describe.")
    return reader.devices[""]
