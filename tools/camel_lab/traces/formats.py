"""The text formats of kernel input events. Each is recognised by its first event."""

import re
from collections import defaultdict
from itertools import islice
from typing import ClassVar

from camel_lab.traces import input_codes as codes
from camel_lab.traces.model import Axis, Device, NoEvents, Unreadable
from camel_lab.traces.text import (
    MAX_OTHER_LINES,
    Line,
    is_cut_short,
    lines_of,
    unreadable,
    unwrapped,
)

_SECONDS = r"(\d{1,12}\.\d{1,9})"
_INT = r"(-?\d{1,10})"
# The end of an event's comment, which an e-mail moved to the next line.
_COMMENT_END = re.compile(r"(?:-+ )?\+\d+ms$|-?\d+(?: \([-+]\d+\))?$")
_DASHES = "-\N{EN DASH}\N{EM DASH}"  # a blog makes long dashes of runs of hyphens


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.ASCII | re.IGNORECASE)


def _signed(value: int) -> int:
    return (value + 2**31) % 2**32 - 2**31


class _OtherDevice(Exception):
    """A second header would change the scale of the events that were read under the first."""


def _set_axis(device: Device, code: int, axis: Axis) -> None:
    if device.events and device.axes.get(code, axis) != axis:
        raise _OtherDevice
    device.axes[code] = axis


class _Format:
    name: ClassVar[str]
    example: ClassVar[str]
    opening: ClassVar[re.Pattern[str]]  # a line that starts so is an event, or a broken one
    event: ClassVar[re.Pattern[str]]
    chatter: ClassVar[re.Pattern[str]]  # what else the recorder prints between events

    def __init__(self) -> None:
        self.devices: defaultdict[str, Device] = defaultdict(Device)
        self.node = ""

    def add_event(self, match: re.Match[str]) -> None:
        raise NotImplementedError

    def describe(self, line: str) -> None:
        """Take what a line that is not an event says about a device."""
        raise NotImplementedError

    def read(self, text: str) -> Line | None:
        """Returns the line from which the rest was left out, as prose or as cut short.

        Prose may come before and after the events. Among them, it may be a damaged one.
        """
        last_event = ""
        prose: list[Line] = []  # since the last event
        match_event, add_event, lines = self.event.fullmatch, self.add_event, lines_of(text)
        for found in lines:
            line = found[0].rstrip()
            match = match_event(line) or match_event(line := unwrapped(line))
            if not match and self.opening.match(line):
                if last_event and is_cut_short(found):
                    return prose[0] if prose else found
                # An e-mail breaks a long line in two.
                rest = next(lines, None)
                if not (rest and (match := match_event(f"{line} {unwrapped(rest[0])}"))):
                    raise self._unreadable(prose[0] if prose else found)
            if match:
                if prose:
                    raise self._unreadable(prose[0])
                add_event(match)
                last_event = match[0]
            elif not line or line[0] == "#" or ("#" in last_event and _COMMENT_END.match(line)):
                continue
            elif self.chatter.match(line):
                try:
                    self.describe(line)
                except _OtherDevice:
                    raise unreadable(found, "another device starts here. Split the file") from None
            elif self.event.search(line[:200]):
                raise self._unreadable(prose[0] if prose else found)
            elif not last_event:
                self.describe(line)
            elif not found[0].startswith(("^C", "```")):
                prose.append(found)
                if len(prose) > MAX_OTHER_LINES:
                    raise self._unreadable(prose[0])
        return prose[0] if prose else None

    def _unreadable(self, line: Line) -> Unreadable:
        return unreadable(
            line,
            f"{line[0][:100].rstrip()!r} is not an event in {self.name} format, such as "
            f"{self.example!r}. Correct or delete the line",
        )


class _Getevent(_Format):
    name = "getevent"
    example = "[ 12.345678] /dev/input/event1: 0003 0035 0000007b"
    opening = _pattern(r"\[\s*\d+\.\d+\]\s+(?:/dev/input/|EV_|00[01][\da-f]\s)|\d+-\d+: ")
    event = _pattern(
        rf"(?:\[\s*{_SECONDS}\]|(\d{{1,12}})-(\d{{1,6}}):)\s+(?:(/\S+):\s+)?"
        r"(EV_\w+|[\da-f]{4})\s+(\w+)\s+([\da-f]{8}|DOWN|UP|REPEAT)(?:\s+rate \d+)?"
    )
    chatter = _pattern(r"(?:add|remove) device|name:|could not ")
    _ADDED = _pattern(r"add device \d+: (\S+)")
    _AXIS = _pattern(rf"(\w+)\s*: value -?\d+, min {_INT}, max {_INT},")
    _HEX = _pattern(r"[\da-f]{4}")
    _KEY_STATES: ClassVar = {"UP": 0, "DOWN": 1, "REPEAT": 2}

    def __init__(self) -> None:
        super().__init__()
        self.devices.default_factory = lambda: Device(android=True)
        self._numbers: dict[str, int] = {}

    def _number(self, label: str) -> int:
        """-1 for a label that touch devices do not use."""
        if label not in self._numbers:
            numeric = self._HEX.fullmatch(label)
            self._numbers[label] = int(label, 16) if numeric else vars(codes).get(label.upper(), -1)
        return self._numbers[label]

    def add_event(self, match: re.Match[str]) -> None:
        seconds, whole, micros, node, kind, code, value = match.groups()
        t_s = float(seconds) if seconds else int(whole) + int(micros) / 1e6
        number = _signed(int(value, 16)) if len(value) == 8 else self._KEY_STATES[value.upper()]
        event = (t_s, self._number(kind), self._number(code), number)
        self.devices[node or self.node].events.append(event)

    def describe(self, line: str) -> None:
        if added := self._ADDED.match(line):
            self.node = added[1]
        elif line.startswith("name:"):
            self.devices[self.node].name = line.removeprefix("name:").strip(' "')
        elif axis := self._AXIS.match(line.rpartition("):")[2].strip()):  # from `getevent -p`
            self.devices[self.node].axes[self._number(axis[1])] = Axis(
                int(axis[2]), int(axis[3]), 0
            )


class _Reran(_Format):
    name = "RERAN"
    example = "2,3,53,179"
    opening = _pattern(r"\d+,\d+,\d+,-?\d+$")
    event = _pattern(rf"(\d{{1,4}}),(\d{{1,5}}),(\d{{1,5}}),{_INT}")
    chatter = _pattern(r"-?\d{1,18}$")

    def __init__(self) -> None:
        super().__init__()
        self.devices.default_factory = lambda: Device(android=True)
        self._t_ns = self._delay_ns = 0

    def add_event(self, match: re.Match[str]) -> None:
        node, kind, code, value = match.groups()
        self._t_ns += self._delay_ns
        self._delay_ns = 0
        event = (self._t_ns / 1e9, int(kind), int(code), _signed(int(value)))
        self.devices[node].events.append(event)

    def describe(self, line: str) -> None:
        if self.chatter.match(line):  # the event count comes first, and the first delay replaces it
            self._delay_ns = int(line)


class Evemu(_Format):
    name = "evemu"
    example = "E: 0.008818 0003 0035 0825"
    opening = _pattern(r"E:\s+\d")
    event = _pattern(rf"E:\s+{_SECONDS}\s+([\da-f]{{1,4}})\s+([\da-f]{{1,4}})\s+{_INT}\s*(?:#.*)?")
    chatter = _pattern(r"[NIPBALS]: ")
    _AXIS = _pattern(rf"A:\s+([\da-f]{{2}})\s+{_INT}\s+{_INT}\s+\d+\s+\d+(?:\s+{_INT})?")
    _PROPERTIES = _pattern(r"P:\s+([\da-f]{2})")

    def add_event(self, match: re.Match[str]) -> None:
        seconds, kind, code, value = match.groups()
        self.devices[""].events.append((float(seconds), int(kind, 16), int(code, 16), int(value)))

    def describe(self, line: str) -> None:
        device = self.devices[""]
        if line.startswith("N:") and not line.startswith("N: Name="):  # as /proc lists any device
            device.name = line[2:].strip()
        elif axis := self._AXIS.match(line):
            _set_axis(device, int(axis[1], 16), Axis(int(axis[2]), int(axis[3]), int(axis[4] or 0)))
        elif mask := self._PROPERTIES.match(line):
            device.properties |= {bit for bit in range(8) if int(mask[1], 16) >> bit & 1}


class _Evtest(_Format):
    name = "evtest"
    example = "Event: time 2.039094, type 3 (EV_ABS), code 53 (ABS_MT_POSITION_X), value 11"
    opening = _pattern(r"Event:\s+t")
    event = _pattern(
        rf"Event: time {_SECONDS}, (?:type (\d{{1,5}}) \([^)]*\), code (\d{{1,5}}) \([^)]*\), "
        rf"value (-?[\da-f]{{1,10}})"
        rf"|[{_DASHES}+>]+ ((?:SYN|EV)_\w+|Report Sync|Config Sync) [{_DASHES}+<]+)"
    )
    chatter = _pattern(r"expected \d+ bytes|evtest: ")
    _SYNCS: ClassVar = {
        "SYN_REPORT": codes.SYN_REPORT,
        "REPORT SYNC": codes.SYN_REPORT,
        "SYN_MT_REPORT": codes.SYN_MT_REPORT,
        "CONFIG SYNC": codes.SYN_MT_REPORT,  # old versions print every other kind of sync so
        "SYN_DROPPED": codes.SYN_DROPPED,
        # Some versions look a sync's code up among the names of types.
        "EV_SYN": codes.SYN_REPORT,
        "EV_REL": codes.SYN_MT_REPORT,
        "EV_ABS": codes.SYN_DROPPED,
    }
    _FIELD = _pattern(rf"(Event code|Property type|Min|Max|Resolution)\s+{_INT}")
    _AXIS_FIELDS: ClassVar = {"min": "low", "max": "high", "resolution": "units_per_mm"}
    _code = -1

    def add_event(self, match: re.Match[str]) -> None:
        seconds, kind, code, value, sync = match.groups()
        if sync:
            event = (float(seconds), codes.EV_SYN, self._SYNCS.get(sync.upper(), -1), 0)
        elif value.removeprefix("-").isdigit():
            event = (float(seconds), int(kind), int(code), int(value))
        else:
            return  # a scan code, in hex
        self.devices[""].events.append(event)

    def describe(self, line: str) -> None:
        device = self.devices[""]
        if line.startswith("Input device name:"):
            device.name = line.partition(":")[2].strip(' "')
        elif match := self._FIELD.match(line):
            label, value = match[1].lower(), int(match[2])
            if label == "event code":
                self._code = value
            elif label == "property type":
                device.properties.add(value)
            else:
                axis = device.axes.get(self._code, Axis(0, 0, 0))
                device.axes[self._code] = axis._replace(**{self._AXIS_FIELDS[label]: value})


class _Libinput(_Format):
    """YAML, but read by line: a YAML parser is a hundred times slower."""

    name = "libinput record"
    example = "- [  0,   9967,   3,  53,   326]"
    opening = _pattern(r"- \[\s*\d+,")
    event = _pattern(r"- \[" + ",".join([rf"\s*{_INT}"] * 5) + r"\s*\]\s*(?:#.*)?")
    chatter = _pattern(r"- [^\[]|[\w-]+:|(?:0x[\da-f]{2}|\d+)(?:,|\s*\]|\s+#|$)|\]")
    _AXIS = _pattern(rf"(\d{{1,2}}): \[{_INT}, {_INT}, \d+, \d+, {_INT}\]")
    _section = ""

    def add_event(self, match: re.Match[str]) -> None:
        seconds, micros, kind, code, value = map(int, match.groups())
        self.devices[self.node].events.append((seconds + micros / 1e6, kind, code, value))

    def describe(self, line: str) -> None:
        key, _, value = line.partition(":")
        if key == "- node":
            self.node = value.strip()
        elif key == "name":
            self.devices[self.node].name = value.strip(' "')
        elif key == "properties":
            self.devices[self.node].properties |= set(map(int, re.findall(r"\b\d\d?\b", value)))
        elif not value:
            self._section = key
        elif self._section == "absinfo" and (axis := self._AXIS.match(line)):
            _set_axis(self.devices[self.node], int(axis[1]), Axis(*map(int, axis.groups()[1:])))


_FORMATS = (_Getevent, _Reran, Evemu, _Evtest, _Libinput)
_UNTIMED = _pattern(r"(?:/dev/input/\w+: )?(?:EV_\w+\s+\w+\s+|[\da-f]{4} [\da-f]{4} )[\da-f]{8}$")


def opens_event(line: str) -> bool:
    return any(kind.opening.match(line) for kind in _FORMATS)


def read_devices(text: str) -> tuple[str, list[Device], Line | None]:
    """The format's name, the devices that sent events, and where any text after those starts."""
    for found in islice(lines_of(text), MAX_OTHER_LINES):
        line = unwrapped(found[0])
        for kind in _FORMATS:
            if kind.opening.match(line):
                reader = kind()
                rest = reader.read(text)
                return kind.name, [each for each in reader.devices.values() if each.events], rest
        if _UNTIMED.match(line):
            raise unreadable(found, "these events have no times. Record with `getevent -t`")
    if not any(lines_of(text)):
        raise NoEvents(1, "the file is blank. Record again, and look for the recorder's errors")
    raise NoEvents(
        1,
        f"no input events in the first {MAX_OTHER_LINES:,} lines of text. Give a recording made by "
        "getevent -t, RERAN, evemu-record, evtest, libinput record or camelctl record",
    )
