"""A browser behind the relay: the relay's own conversation with cameld, on simulated time.

What is said and when is decided by `cameld.relay`, and what is answered by `cameld.policy`, so the
simulation runs the code that ships. Only the recognition of gestures is left out: the relay is
given each gesture's true speed.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Literal

from camel_lab.sim import assumptions
from camel_lab.sim.browser import page_message
from camel_lab.sim.engine import Simulation, Steer
from camel_lab.sim.strokes import Stroke
from camel_lab.traces.measurements import PageData
from cameld.board import Board, Setting
from cameld.policy import costs
from cameld.policy.controller import Controller
from cameld.policy.events import Advise, Apply, Conditions, Decide, Event, Joined, Received
from cameld.policy.tuning import Tuning
from cameld.predict.models import Models
from cameld.protocol.messages import Hello, to_map
from cameld.protocol.parse import parse
from cameld.relay.conversation import Conversation, Message
from cameld.relay.frames import FrameCounter

# The relay alone sees nothing of the page. The extension adds the page's average features. A
# patched browser needs no relay. It sends each viewport and the scroll position, but follows a
# table of targets as the relay does, and that table is for the top of the page.
ClientKind = Literal["relay", "extension", "patched"]

_PAGE_ID = 1
_REVIEW_S = 0.03
_PAUSE_S = 1.0  # between gestures


class Link(ABC):
    """The way to cameld."""

    setting: Setting | None = None  # what it has asked of the hardware

    @abstractmethod
    def send(self, message: Message, now_s: float) -> list[Message]:
        """Returns the decisions and tables that this message brought."""

    def started(self, now_s: float) -> None:  # noqa: B027
        """A stroke begins, whether or not cameld will hear of it."""

    def ended(self, now_s: float) -> None:  # noqa: B027
        """And it is over."""


class DirectLink(Link):
    """The daemon's own controller, in this process."""

    def __init__(
        self,
        board: Board,
        models: Models,
        tuning: Tuning,
        conditions: Conditions,
        reads_cpu_time: bool,
    ) -> None:
        self._reads_cpu_time = reads_cpu_time
        self._models = models
        self._controller = Controller(board, tuning)
        self._controller.handle(conditions, 0.0)

    def send(self, message: Message, now_s: float) -> list[Message]:
        request = parse(message)
        cpu_s = message.get("cpu_s") if self._reads_cpu_time else None
        joins = isinstance(request, Hello)
        event: Event = Joined(0, request, self._models) if joins else Received(0, request, cpu_s)
        replies = []
        for action in self._controller.handle(event, now_s):
            if isinstance(action, Apply):
                self.setting = action.setting
            elif isinstance(action, Advise | Decide):
                replies.append(action.message())
        return replies


class Relay:
    """One browser on one page. `start` a stroke, steer its lane, and then `finish` it."""

    def __init__(self, link: Link, page: PageData, client: ClientKind = "relay") -> None:
        self._link = link
        self._page = page
        self._client = client
        self._conversation = Conversation()
        self._began_s = 0.0
        # Host seconds since the last `finish`: what any paced browser pays, and the daemon's own.
        self._pacing_s = assumptions.EXTRACTION_S[client]
        self._daemon_s = 0.0

    def start(self, stroke: Stroke) -> None:
        self._stroke = stroke
        self._speeds_px_s = stroke.speed_px_s.tolist()
        self._frames = FrameCounter(stroke.refresh_hz)
        self._counted = 0  # refreshes
        self._reported_cpu_s = 0.0
        self._rate_hz = stroke.refresh_hz
        self._conversation.introduce(_PAGE_ID, stroke.refresh_hz)
        self._flush(0.0, 0, self._began_s)
        self._link.started(self._began_s)

    def steer(self, simulation: Simulation, lane: int, refresh: int) -> None:
        if refresh >= len(self._speeds_px_s):
            return
        now_s = self._count_frames(simulation, lane, refresh)
        state = _PAGE_ID, self._stroke.kind, self._speeds_px_s[refresh], self._frames, now_s
        target_fps = self._conversation.follow(*state)
        if self._conversation.outgoing:
            self._flush(float(simulation.cpu_s(lane)), refresh, now_s)
            simulation.limit(lane, self._link.setting)
            target_fps = self._conversation.follow(*state)
        simulation.rate_hz[lane] = self._rate_hz = target_fps or self._stroke.refresh_hz

    def finish(self, simulation: Simulation, lane: int) -> tuple[float, float]:
        """Returns the host seconds spent on pacing this stroke, and those spent by the daemon."""
        refreshes = len(self._speeds_px_s)
        now_s = self._count_frames(simulation, lane, refreshes)
        self._conversation.end(self._frames, now_s)
        self._flush(float(simulation.cpu_s(lane)), refreshes - 1, now_s)
        self._link.ended(now_s)
        self._began_s = now_s + _PAUSE_S
        if self._client != "patched":
            self._pacing_s += costs.relay_s(self._stroke.seconds, simulation.shown[:, lane].sum())
        spent_s = self._pacing_s, self._daemon_s
        self._pacing_s = self._daemon_s = 0.0
        return spent_s

    def _count_frames(self, simulation: Simulation, lane: int, refresh: int) -> float:
        """Catch up with the frames before this refresh, and return its time."""
        refresh_s = 1 / self._stroke.refresh_hz
        for earlier in range(self._counted, refresh):
            if simulation.shown[earlier, lane]:
                self._frames.frame(self._began_s + earlier * refresh_s, self._rate_hz, True)
        self._counted = refresh
        return self._began_s + refresh * refresh_s

    def _flush(self, cpu_s: float, refresh: int, now_s: float) -> None:
        outgoing, self._conversation.outgoing = self._conversation.outgoing, []
        # A relay introduces itself once, when the browser starts, and not for each page.
        if of_gestures := sum(message["type"] in ("gesture", "frames") for message in outgoing):
            self._daemon_s += costs.WAKE_UP_S + costs.MESSAGE_S * of_gestures
        for message in outgoing:
            if message["type"] == "page" and self._client != "relay":
                self._daemon_s += assumptions.PAGE_MESSAGE_S
                message |= to_map(page_message(self._page, _PAGE_ID))
                if self._client == "extension":
                    message["viewports"] = ()
            elif message["type"] == "frames":
                # A real daemon reads this from the kernel, and ignores the key.
                message["cpu_s"], self._reported_cpu_s = cpu_s - self._reported_cpu_s, cpu_s
            elif message["type"] == "gesture" and self._client == "patched":
                message["scroll_y"] = float(self._stroke.scroll_y[refresh])
            before = _placed(self._link.setting)
            for reply in self._link.send(message, now_s):
                self._conversation.hear(reply)
                if reply["type"] == "targets" and message["type"] == "frames":
                    self._daemon_s += assumptions.TABLE_S
            self._daemon_s += costs.PLACEMENT_S * (_placed(self._link.setting) != before)


def _placed(setting: Setting | None) -> int | None:
    return setting.renderer_cluster if setting else None


def steer_all(relays: Mapping[int, Relay]) -> Steer:
    """Each relay drives its lane."""

    def steer(simulation: Simulation, refresh: int) -> None:
        if refresh % max(round(_REVIEW_S * simulation.refresh_hz), 1) == 0:
            for lane, relay in relays.items():
                relay.steer(simulation, lane, refresh)

    return steer
