"""The messages of protocol version 1 that steer the controller."""

from dataclasses import dataclass
from typing import Literal, get_args

VERSION = 1

Kind = Literal["scroll", "fling", "pinch"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Phase = Literal["begin", "update", "end"]
Features = dict[str, float]


@dataclass(frozen=True, slots=True)
class Hello:
    """Opens a conversation. Sent again, it reports a new display or input rate."""

    version: int
    client: str = ""
    refresh_hz: float = 60.0
    input_hz: float = 60.0
    can_drop_events: bool = False
    reports_frames: bool = False


@dataclass(frozen=True, slots=True)
class Page:
    page: int
    features: Features
    viewports: tuple[Features, ...] = ()  # the page in bands of `viewport_px`, from the top
    viewport_px: float = 0.0
    renderer_pid: int | None = None


@dataclass(frozen=True, slots=True)
class Gesture:
    page: int
    seq: int
    kind: Kind
    phase: Phase
    speed: float  # CSS px/s
    scroll_y: float | None = None  # CSS px from the top of the page
    touch: bool = False  # made on a touchscreen, so the input pacer can thin it


@dataclass(frozen=True, slots=True)
class Frames:
    page: int
    fps: float
    ms: float


@dataclass(frozen=True, slots=True)
class Decision:
    seq: int
    erf: float
    target_fps: float
