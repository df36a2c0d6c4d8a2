"""Traces saved by `camelctl record`: the messages that browsers sent, one JSON object a line."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field, ValidationError

from camel_lab.traces.model import TraceGesture, distance_px
from camel_lab.traces.text import MAX_OTHER_LINES, Line, is_cut_short, unreadable, unwrapped
from cameld.protocol.messages import REQUESTS, Kind, Phase, Speed

VERSION = 1
_SILENT_S = 3.0  # a gesture that sends nothing for this long has lost its end
_SHORTEST_S = 1 / 60
_MESSAGE = re.compile(r'^\{\s*(?:"|\w+"?\s*:|$)|"(?:t_s|type|phase)"')  # or a damaged one
_Model = TypeVar("_Model", bound=BaseModel)


class _Header(BaseModel):
    cameld_trace: int


class _Line(BaseModel):
    type: str


class _Gesture(_Line, extra="forbid"):  # a mistyped key must not pass for an absent one
    t_s: Annotated[float, Field(ge=0, le=1e12)]
    client: int
    page: int = 0
    seq: int = 0
    kind: Kind
    phase: Phase
    speed: Speed
    scroll_y: float | None = None
    lasted_ms: Annotated[float, Field(ge=0, le=1000)] | None = None
    touch: bool = False  # in the first release's traces


def read_recorded(lines: Iterable[Line]) -> tuple[list[TraceGesture], Line | None]:
    """The gestures, and where any text after the messages starts."""
    runs: list[list[_Gesture]] = []
    under_way: dict[tuple[int, int], list[_Gesture]] = {}
    rest: list[Line] = []
    for message in _messages(lines, rest):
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
    return [_gesture(run) for run in runs if run[0].phase != "end"], next(iter(rest), None)


def _messages(lines: Iterable[Line], prose: list[Line]) -> Iterator[_Gesture]:
    """`prose` is welcome after the last message, and not before it."""
    origin_s = latest_s = 0.0
    for line in lines:
        text = unwrapped(line[0])
        if not text:
            continue
        if not _MESSAGE.search(text) and len(prose) < MAX_OTHER_LINES:
            prose.append(line)
        elif prose:
            raise unreadable(prose[0], "this is not a message. Correct or delete the line")
        elif is_cut_short(line) and text.count("{") > text.count("}"):
            prose.append(line)
        elif '"cameld_trace"' in text[:100]:
            if (version := _parsed(_Header, line, text).cameld_trace) != VERSION:
                raise unreadable(line, f"this is trace version {version}. Upgrade cameld")
            # Recordings that were joined each count from zero.
            origin_s = latest_s and latest_s + _SILENT_S
        elif (kind := _parsed(_Line, line, text).type) == "gesture":
            message = _parsed(_Gesture, line, text)
            message.t_s = latest_s = message.t_s + origin_s
            yield message
        elif kind not in REQUESTS:
            raise unreadable(line, f"type: {kind[:40]!r} is unknown. Correct or delete the line")


def _parsed(model: type[_Model], line: Line, text: str) -> _Model:
    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"].replace("line 1 ", "")])
        raise unreadable(line, f"{cause}. Correct or delete the line") from None


def _gesture(run: Sequence[_Gesture]) -> TraceGesture:
    first = run[0]
    # The relay paces the start of a gesture before it says so.
    start_s = max(first.t_s - (first.lasted_ms or 0) / 1000, 0)
    duration_s = max(run[-1].t_s - start_s, _SHORTEST_S)
    later = ((m.t_s - start_s, m.speed) for m in run[1:] if m.phase != "end")
    samples = ((0.0, first.speed), *later)
    mean = distance_px(samples, duration_s) / duration_s
    speed = max(m.speed for m in run) if first.kind == "fling" else mean
    places = [m.scroll_y for m in run if m.scroll_y is not None]
    direction = -1 if places and places[-1] < places[0] else 1
    return TraceGesture(first.kind, start_s, duration_s, speed, samples, direction)
