"""Traces saved by `camelctl record`: the messages that browsers sent, one JSON object a line."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from camel_lab.traces.model import TraceGesture, Unreadable, distance_px
from cameld.protocol.messages import Kind, Phase, Speed

VERSION = 1
_SILENT_S = 3.0  # a gesture that sends nothing for this long has lost its end
_SHORTEST_S = 1 / 60


class _Header(BaseModel):
    cameld_trace: int


class _Line(BaseModel):
    type: str


class _Gesture(BaseModel):
    t_s: Annotated[float, Field(ge=0, le=1e12)]
    client: int
    page: int
    kind: Kind
    phase: Phase
    speed: Speed
    scroll_y: float | None = None


def read_recorded(lines: Sequence[str], header_index: int) -> list[TraceGesture]:
    runs: list[list[_Gesture]] = []
    under_way: dict[tuple[int, int], list[_Gesture]] = {}
    for message in _messages(lines, header_index):
        key = (message.client, message.page)
        run = under_way.get(key)
        if (
            run is None
            or message.phase == "begin"
            or message.kind != run[-1].kind
            or not 0 <= message.t_s - run[-1].t_s < _SILENT_S
        ):
            run = under_way[key] = []
            runs.append(run)
        run.append(message)
        if message.phase == "end":
            del under_way[key]
    return [_gesture(run) for run in runs if run[0].phase != "end"]


def _messages(lines: Sequence[str], header_index: int) -> Iterator[_Gesture]:
    for number, line in enumerate(lines[header_index:], header_index + 1):
        try:
            if number == header_index + 1:
                if (version := _Header.model_validate_json(line).cameld_trace) != VERSION:
                    raise Unreadable(
                        number, f"this is trace version {version}, not {VERSION}. Upgrade cameld"
                    )
            elif line and _Line.model_validate_json(line).type == "gesture":
                yield _Gesture.model_validate_json(line)
        except ValidationError as error:
            first = error.errors()[0]
            if first["type"] == "json_invalid" and header_index + 1 < number == len(lines):
                return  # the recorder was stopped in the middle of a line
            cause = ": ".join([*map(str, first["loc"]), first["msg"]])
            raise Unreadable(number, f"{cause}. Correct or delete the line") from None


def _gesture(run: Sequence[_Gesture]) -> TraceGesture:
    first = run[0]
    duration_s = max(run[-1].t_s - first.t_s, _SHORTEST_S)
    samples = tuple((m.t_s - first.t_s, m.speed) for m in run if m.phase != "end")
    mean = distance_px(samples, duration_s) / duration_s
    speed = max(m.speed for m in run) if first.kind == "fling" else mean
    places = [m.scroll_y for m in run if m.scroll_y is not None]
    direction = -1 if places and places[-1] < places[0] else 1
    return TraceGesture(first.kind, first.t_s, duration_s, speed, samples, direction)
