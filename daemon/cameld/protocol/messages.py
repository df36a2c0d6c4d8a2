"""The messages of protocol version 1, with the range of each field.

Clients import this, so it does not import pydantic; `cameld.protocol.parse` enforces the ranges.
"""

from dataclasses import asdict, dataclass, fields
from typing import Annotated, Any, Literal, get_args

from cameld.errors import UserError
from cameld.protocol import limits
from cameld.protocol.fields import Kind as Kind
from cameld.protocol.fields import Strictly as Strictly
from cameld.protocol.limits import VERSION as VERSION
from cameld.protocol.ratings import Rating, UserModel

KINDS: tuple[Kind, ...] = get_args(Kind)
Phase = Literal["begin", "update", "end"]
ModeName = Literal["always", "battery", "low-battery", "off"]
ModelStoreName = Literal["board", "fps", "taste"]
Features = dict[str, float]
Speed = Annotated[float, Strictly(ge=0, le=limits.MOST_SPEED_PX_S)]  # CSS px/s
Choice = (
    Literal["auto", "full"] | Annotated[float, Strictly(ge=limits.LOWEST_FPS, le=limits.MOST_FPS)]
)

_Flag = Annotated[bool, Strictly()]
_Id = Annotated[int, Strictly(ge=0, le=2**64 - 1)]
_RecordId = Annotated[int, Strictly(ge=0, le=2**63 - 1)]
_Pid = Annotated[int, Strictly(ge=1, le=2**22)]
_Name = Annotated[str, Strictly(max_length=limits.NAME_CHARS)]
_Amount = Annotated[float, Strictly(ge=0, le=1e15)]
_Viewport = Annotated[dict[_Name, _Amount], Strictly(max_length=limits.VIEWPORT_FEATURES)]


@dataclass(frozen=True, slots=True)
class Hello:
    """Opens a conversation. Sent again, it reports a new display or input rate."""

    version: _Id
    client: _Name = ""
    refresh_hz: Annotated[float, Strictly(ge=1, le=1000)] = 60.0
    input_hz: Annotated[float, Strictly(ge=1, le=8000)] = 60.0
    can_drop_events: _Flag = False
    reports_frames: _Flag = False
    can_rest: _Flag = False  # stops watching for gestures when told that they serve no purpose
    paces_frames: _Flag = False  # follows a table of targets by speed, as the relay does
    describes_pages: _Flag = False  # sends only pages, for the gestures of its user's relay


@dataclass(frozen=True, slots=True)
class Page:
    page: _Id
    features: Annotated[dict[_Name, _Amount], Strictly(max_length=limits.FEATURES)]
    # The page in bands of `viewport_px`, from the top.
    viewports: Annotated[
        tuple[_Viewport, ...], Strictly(max_length=limits.VIEWPORTS, strict=False)  # or a list
    ] = ()
    viewport_px: Annotated[float, Strictly(ge=0, le=1e9)] = 0.0
    renderer_pid: _Pid | None = None
    browser_pid: _Pid | None = None  # if the client is not the browser, nor started by it


@dataclass(frozen=True, slots=True)
class Gesture:
    page: _Id
    seq: _Id
    kind: Kind
    phase: Phase
    speed: Speed
    # CSS px from the top of the page; negative in an overscroll.
    scroll_y: Annotated[float, Strictly(ge=-1e9, le=1e9)] | None = None
    # With `begin`: how long the client has already been pacing this gesture by itself.
    lasted_ms: Annotated[float, Strictly(ge=0, le=1000)] | None = None


@dataclass(frozen=True, slots=True)
class Frames:
    page: _Id
    fps: Annotated[float, Strictly(ge=0, le=1000)]
    ms: Annotated[float, Strictly(ge=0.001, le=3_600_000)]
    asked_fps: Annotated[float, Strictly(ge=1, le=1001)] | None = None  # the window's mean target


@dataclass(frozen=True, slots=True)
class Complaint:
    """The user found their last gesture choppy: the one on this page, or else the last of all."""

    page: _Id | None = None


@dataclass(frozen=True, slots=True)
class Smoothness:
    """Asks for this user's choice of frame rate, after storing a new one if it is given."""

    choice: Choice | None = None
    refresh_hz: Annotated[float, Strictly(ge=1, le=1000)] = 60.0  # the reply's `pays` is for this


@dataclass(frozen=True, slots=True)
class Calibrating:
    """Gives this user's browsers every frame until the connection closes, or sends `on` false."""

    on: _Flag = True


@dataclass(frozen=True, slots=True)
class Ping:
    """Its `ok` shows that everything sent before it has been answered."""


@dataclass(frozen=True, slots=True)
class Status:
    """Asks for the daemon's state."""


@dataclass(frozen=True, slots=True)
class Record:
    """Subscribes to `event` copies of what this user's browsers send."""


@dataclass(frozen=True, slots=True)
class Pause:
    seconds: Annotated[float, Strictly(gt=0, le=366 * 86400)] | None = None


@dataclass(frozen=True, slots=True)
class Resume:
    """Ends a pause."""


@dataclass(frozen=True, slots=True)
class Mode:
    mode: ModeName
    below_percent: Annotated[int, Strictly(ge=1, le=100)] = 30  # for "low-battery"


@dataclass(frozen=True, slots=True)
class Sleep:
    """The machine is about to suspend, or has just resumed."""

    asleep: _Flag


@dataclass(frozen=True, slots=True)
class Questions:
    """Asks how many contexts wait for this user's rating."""


@dataclass(frozen=True, slots=True)
class Recall:
    """Asks for this user's `History`."""


@dataclass(frozen=True, slots=True)
class Rate:
    rating: Rating
    settles: _Flag = False  # takes the contexts that have been rated off the queue
    after: _RecordId | None = None  # store it only if this is still the id of the last answer


@dataclass(frozen=True, slots=True)
class Retract:
    """Takes back this user's answers, from the one with this id on."""

    first: _RecordId


@dataclass(frozen=True, slots=True)
class Adopt:
    """The result of retraining on this user's ratings, up to the one with this id."""

    upto: _RecordId
    outcome: Annotated[str, Strictly(pattern="^[ -~]{0,200}$")]
    taste: UserModel | None = None


@dataclass(frozen=True, slots=True)
class DailyTotals:
    """Asks for this user's totals of each day."""


@dataclass(frozen=True, slots=True)
class Export:
    """Asks for the names of the parts of this user's data, or for some rows of one."""

    part: _Name | None = None
    after_id: _RecordId = 0


@dataclass(frozen=True, slots=True)
class Erase:
    """Erases all that is kept about this user."""


@dataclass(frozen=True, slots=True)
class Retrain:
    """Retrains this user's models now."""


@dataclass(frozen=True, slots=True)
class Models:
    """Asks for the versions of learned models, after withdrawing some of one model store's."""

    action: Literal["list", "rollback", "reset"] = "list"
    shelf: ModelStoreName = "fps"


@dataclass(frozen=True, slots=True)
class Borrow:
    """Asks for the hardware and the power sensor, for as long as nobody else needs them."""

    own_browsers: bool = False  # it plays gestures into browsers that have their own connections


@dataclass(frozen=True, slots=True)
class Hold:
    """Holds a level of the frontier for the last page, or lets go."""

    rung: _Id | None = None


@dataclass(frozen=True, slots=True)
class Tried:
    """The gesture that was played during the last `hold`."""

    kind: Kind
    speed: Speed
    asked_fps: Annotated[float, Strictly(ge=1, le=1000)]
    fps: Annotated[float, Strictly(ge=0, le=1000)]
    ms: Annotated[float, Strictly(ge=1, le=60_000)]


@dataclass(frozen=True, slots=True)
class Meter:
    """Asks for the power sensor's running total."""


@dataclass(frozen=True, slots=True)
class Fit:
    """Ends a profile: fine-tunes the board's FPS models on what was tried."""


@dataclass(frozen=True, slots=True)
class Decision:
    seq: int
    erf: float
    target_fps: float


# What a client may send, by `type`.
REQUESTS: dict[str, type[Any]] = {
    "hello": Hello,
    "page": Page,
    "gesture": Gesture,
    "frames": Frames,
    "choppy": Complaint,
    "smoothness": Smoothness,
    "calibrating": Calibrating,
    "ping": Ping,
    "status": Status,
    "record": Record,
    "pause": Pause,
    "resume": Resume,
    "mode": Mode,
    "sleep": Sleep,
    "questions": Questions,
    "recall": Recall,
    "rate": Rate,
    "retract": Retract,
    "adopt": Adopt,
    "days": DailyTotals,
    "export": Export,
    "erase": Erase,
    "retrain": Retrain,
    "models": Models,
    "borrow": Borrow,
    "hold": Hold,
    "tried": Tried,
    "meter": Meter,
    "fit": Fit,
}
_TYPE_NAMES = {cls: name for name, cls in REQUESTS.items()}


class ProtocolError(UserError):
    """An `error` message: raised in the daemon to send one, and in a client on receiving one."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def to_map(message: Any) -> dict[str, Any]:
    """A request as it goes on the wire."""
    if isinstance(message, Rate | Adopt):
        values = asdict(message)  # a deep copy, which would be slow for a page
    else:
        values = {field.name: getattr(message, field.name) for field in fields(message)}
    given = {name: value for name, value in values.items() if value is not None}
    return {"type": _TYPE_NAMES[type(message)], **given}
