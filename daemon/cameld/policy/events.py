"""What goes into the controller, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from cameld.board import Scheduling, Setting
from cameld.policy.energy import Usage
from cameld.policy.tuning import Tuning
from cameld.predict.models import Models
from cameld.protocol.messages import Decision, Features, Frames, Gesture, Hello, Kind, Page


@dataclass(frozen=True, slots=True)
class Joined:
    """A client said hello, or its user's models or choice changed. Its pages are kept."""

    client: int
    hello: Hello
    models: Models
    chosen_fps: float | None = None  # in place of the learned target; infinite for every frame


class Received(NamedTuple):
    client: int
    message: Page | Gesture | Frames
    # With frames: the CPU time of the drawing processes since the last report, if known.
    cpu_s: float | None = None


@dataclass(frozen=True, slots=True)
class Choppy:
    """The user complained about this client's last gesture, which must be on `page` if given."""

    client: int
    page: int | None


@dataclass(frozen=True, slots=True)
class Erased:
    """The user's data is gone, and complaints with it."""

    client: int


@dataclass(frozen=True, slots=True)
class Left:
    client: int


@dataclass(frozen=True, slots=True)
class Held:
    """A profiler wants this setting while nobody is in a gesture. None lets go."""

    setting: Setting | None
    renderers: tuple[tuple[int, int | None], ...] = ()


@dataclass(frozen=True, slots=True)
class Conditions:
    """The state of the machine, sent whenever any of it changes."""

    enabled: bool = True  # false while paused, off, or about to sleep
    profiled: bool = False  # the FPS models were fitted on this very board
    recording: bool = False  # somebody wants to hear of every gesture, from its start
    scheduling: Scheduling = "plain"


@dataclass(frozen=True, slots=True)
class Tick:
    """`Controller.deadline_s` has come."""


Event = Joined | Received | Choppy | Erased | Left | Held | Conditions | Tuning | Tick


class Apply(NamedTuple):
    """Set the hardware, or give it back if `setting` is None. Only changes are asked for."""

    setting: Setting | None
    renderers: tuple[tuple[int, int | None], ...]  # each gesturing client, and its renderer's pid


class TargetTable(NamedTuple):
    """What a client that paces frames needs in order to pace a page's gestures without asking."""

    page: int
    speeds: Sequence[float]  # CSS px/s: each target holds up to its speed, and the last beyond it
    targets: Mapping[Kind, Sequence[float]]
    quiet_s: float  # a gesture need not be reported until it has lasted this long
    renew_s: float  # and then this often


class Advise(NamedTuple):
    """Replace a client's table of targets."""

    client: int
    table: TargetTable

    def message(self) -> dict[str, Any]:
        return {"type": "targets", **self.table._asdict()}


class RateRange(NamedTuple):
    """The targets that the hardware's setting suits."""

    least_fps: float  # below this, cheaper hardware would do
    most_fps: float  # and above this, the hardware must be raised


class Decide(NamedTuple):
    """Answer a client. Comes after the `Apply` that it relies on."""

    client: int
    decision: Decision
    reason: str
    suited: RateRange | None = None  # for a client that paces frames

    def message(self) -> dict[str, Any]:
        decision = self.decision
        message = {
            "type": "decision",
            "seq": decision.seq,
            "erf": decision.erf,
            "target_fps": decision.target_fps,
        }
        return message | self.suited._asdict() if self.suited else message


class Refuse(NamedTuple):
    """Answer a client with an error."""

    client: int
    code: str
    message: str


@dataclass(frozen=True, slots=True)
class RawContext:
    """What a user was looking at and doing: the input of a QoE prediction."""

    kind: Kind
    speed_px_s: float
    here: Features
    coming: Features


class UncertainSample(NamedTuple):
    """The QoE bound was too wide here, so a rating would help. Sent after a gesture ends."""

    client: int
    raw_context: RawContext


class Rejected(NamedTuple):
    """The answer to `Choppy`: this frame rate was too low for this user in this context."""

    client: int
    raw_context: RawContext
    fps: float


class Observed(NamedTuple):
    """One `frames` report, with the one setting that was in force for its whole window."""

    client: int
    kind: Kind
    features: Features
    config_inputs: tuple[float, ...]  # the FPS model's other inputs; see `predict.fps`
    asked_fps: float  # the event rate
    fps: float
    ms: float
    limited: bool  # the setting, not the event rate, decided the frame rate
    beat_model: bool  # a cheaper setting than the model asked for was tried, and held


class Began(NamedTuple):
    """A gesture has begun. It comes after the `Spent` of any gesture that it replaces."""

    client: int


class Spent(NamedTuple):
    """A gesture has ended. Its `usage` gives the estimate of its energy."""

    client: int
    usage: Usage


Action = Apply | Advise | Decide | Refuse | UncertainSample | Rejected | Observed | Began | Spent
