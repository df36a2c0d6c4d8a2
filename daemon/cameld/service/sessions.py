"""The connections that have said hello."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from cameld.predict.page_inputs import PageInputs
from cameld.protocol.messages import Frames, Hello, Page, ProtocolError
from cameld.service.io.connection import Connection
from cameld.service.statistics import Account


@dataclass(slots=True)
class ClientSession:
    connection: Connection
    client: int  # the connection's number, by which the controller knows it
    uid: int
    hello: Hello
    account: Account
    futile_gestures: int = 0  # in a row, for which watching served no purpose
    resting: bool = False
    target_fps: float = math.inf  # of its latest decision
    began_s: float = -math.inf  # when its latest gesture did
    # A relay's pages that wait for features, and what an extension knows: see `descriptions`.
    blank_pages: dict[int, Page] = field(default_factory=dict)
    described: Page | None = None
    described_s: float = -math.inf
    ancestors: set[int] = field(default_factory=set)
    page_inputs: PageInputs | None = None
    _meter_j: float | None = None  # the power sensor's latest reading during its gesture

    def begin_gesture(self, meter_j: float | None, now_s: float) -> None:
        self.began_s = now_s
        self.account.gestures += 1
        self.futile_gestures += 1  # until `Rests.review` finds otherwise
        self._meter_j = meter_j

    def frames_not_drawn(self, frames: Frames) -> float:
        """Refreshes that pacing skipped between presented frames. A miss or a rest adds none."""
        full_fps = min(self.hello.refresh_hz, self.hello.input_hz)
        paced_fps = max(frames.asked_fps or self.target_fps, frames.fps)
        return frames.fps * frames.ms / 1000 * max(full_fps / paced_fps - 1, 0)

    def add_reading(self, meter_j: float | None) -> None:
        """Charge the user with what the power sensor has counted since its last reading."""
        if self._meter_j is not None and meter_j is not None:
            self.account.measured_j += meter_j - self._meter_j
        self._meter_j = meter_j


class ClientSessions(dict[int, ClientSession]):
    """By client number."""

    def __init__(self) -> None:
        super().__init__()
        self.accounts: dict[int, Account] = defaultdict(Account)  # by uid; they outlive sessions
        self.calibrating: set[Connection] = set()  # their users are not paced meanwhile

    def open(self, connection: Connection, hello: Hello) -> ClientSession:
        """A second hello on the same connection updates its session."""
        client, uid = connection.number, connection.peer.uid
        new = ClientSession(connection, client, uid, hello, self.accounts[uid])
        session = self.setdefault(client, new)
        session.hello = hello
        return session

    def require(self, connection: Connection) -> ClientSession:
        if session := self.get(connection.number):
            return session
        raise ProtocolError("no_hello", "send `hello` first")

    def latest_to_gesture(self, uid: int) -> ClientSession:
        if gestured := [each for each in self.of_user(uid) if each.began_s > -math.inf]:
            return max(gestured, key=lambda each: each.began_s)
        raise ProtocolError(
            "no_gesture",
            "cameld has seen no gesture: scroll in a browser that `camelctl run` started",
        )

    def of_user(self, uid: int) -> list[ClientSession]:
        return [session for session in self.values() if session.uid == uid]
