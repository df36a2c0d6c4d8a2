"""Reads recordings of touch input, and finds the gestures in them."""

import re
from dataclasses import dataclass
from pathlib import Path

from camel_lab.traces.contacts import read_reports
from camel_lab.traces.formats import Evemu, read_devices
from camel_lab.traces.model import Device, Frame, TraceGesture, Unreadable
from camel_lab.traces.recognise import find_gestures
from camel_lab.traces.surface import Surface, identify
from cameld.errors import UserError

__all__ = ["DEMO", "Frame", "Trace", "TraceGesture", "read_gestures", "read_trace"]

DEMO = Path(__file__).parents[1] / "demo" / "trace.evemu"
MAX_BYTES = 64 * 2**20
_RECORDED = re.compile(r'\{.*"cameld_trace"')


@dataclass(frozen=True, slots=True)
class Trace:
    format: str
    gestures: list[TraceGesture]
    surfaces: list[tuple[Surface, list[Frame]]]


def read_trace(path: Path, description: Path | None = None) -> Trace:
    """`description` is an evemu description, for a recording that leaves its device out."""
    try:
        described = _described(description) if description else None
        return parse(_read(path), described)
    except Unreadable as error:
        raise UserError(f"{path}, {error}.") from None


def read_gestures(path: Path) -> list[TraceGesture]:
    return read_trace(path).gestures


def parse(text: str, described: Device | None = None) -> Trace:
    lines = _lines(text)
    if (null := text.find("\0")) >= 0:
        cause = "this is binary, compressed or UTF-16 data. Save the recording as UTF-8 text"
        raise Unreadable(len(_lines(text[:null])), cause)
    header = next((i for i, line in enumerate(lines[:100]) if _RECORDED.match(line)), None)
    if header is not None:
        from camel_lab.traces.recorded import read_recorded  # pydantic is slow to import

        return _trace("camelctl record", read_recorded(lines, header), [])

    name, devices = read_devices(lines)
    del text, lines  # a quarter of the peak memory
    origin_s = min((device.events[0][0] for device in devices), default=0.0)
    surfaces = []
    for device in devices:
        if described:
            device.name = described.name or device.name
            device.axes |= described.axes
            device.properties |= described.properties
        if reports := list(read_reports(device.events)):
            surface = identify(device, reports)
            surfaces.append((surface, surface.frames(reports, origin_s)))
    return _trace(name, [g for _, frames in surfaces for g in find_gestures(frames)], surfaces)


def _trace(
    name: str, gestures: list[TraceGesture], surfaces: list[tuple[Surface, list[Frame]]]
) -> Trace:
    return Trace(name, sorted(gestures, key=lambda gesture: gesture.start_s), surfaces)


def _read(path: Path) -> str:
    with open(path, "rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB. Split it into parts.")
    return data.decode("utf-8-sig", errors="replace")


def _lines(text: str) -> list[str]:
    # `adb shell` ends lines with CR CR LF.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return [line.strip() for line in text.split("\n")]


def _described(path: Path) -> Device:
    reader = Evemu()
    for line in _lines(_read(path)):
        reader.describe(line)
    if not reader.devices[""].axes:
        raise UserError(f"{path} has no `A:` lines. Make a description with evemu-describe.")
    return reader.devices[""]
