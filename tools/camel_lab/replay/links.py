"""Ways from the simulated relay to cameld: over a socket, and with a record of what was decided."""

import time
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

from camel_lab.sim.relay import Link
from cameld.board import Board, Setting
from cameld.protocol.client import Client
from cameld.relay.conversation import Message


class SocketLink(Link):
    """A running daemon keeps time by the clock, so a gesture is sent as slowly as it was made."""

    def __init__(self, client: Client, board: Board) -> None:
        self._client = client
        self._board = board
        self._origin_s = 0.0

    def started(self, now_s: float) -> None:
        self._origin_s = time.monotonic() - now_s  # pauses between gestures are skipped

    def send(self, message: Message, now_s: float) -> list[Message]:
        if message["type"] == "hello":
            self._client.request(message, "welcome")
        elif message["type"] == "page":
            # The simulated browser's pid is some real process's too.
            self._client.request(message | {"browser_pid": None}, "layout")
            return self._tables()
        elif message["type"] == "gesture":
            time.sleep(max(self._origin_s + now_s - time.monotonic(), 0))
            decision = self._client.request(message, "decision")
            self.setting = self._read_setting()
            return [*self._tables(), decision]
        # Frame reports stop here, or the daemon would learn from them as if they were real.
        return []

    def _tables(self) -> list[Message]:
        """Whoever replays into a running daemon wants it to see even the shortest gestures."""
        self._client.sync()
        unasked = iter(partial(self._client.receive, 0), None)
        return [each | {"quiet_s": 0} for each in unasked if each["type"] == "targets"]

    def _read_setting(self) -> Setting | None:
        """None too if the daemon's machine is not the simulated board."""
        status = self._client.status()
        asked = status["setting"] if status["board"] == self._board.name else None
        if asked is None or len(asked["max_khz"]) != len(self._board.clusters):
            return None
        gpu_max_khz = asked["gpu_max_khz"] if self._board.gpu else None
        floors, caps = tuple(asked["min_khz"]), tuple(asked["max_khz"])
        return Setting(floors, caps, gpu_max_khz, asked["renderer_cluster"])


@dataclass
class Decided:
    """What cameld did in one gesture."""

    decisions: int = 0  # a gesture that was paced from the table alone counts as one
    # Each setting, with the time from which it held. The last entry marks the gesture's end.
    settings: list[tuple[float, Setting | None]] = field(default_factory=list)

    @property
    def longest_setting(self) -> Setting | None:
        """None if the gesture was over before the hardware was set."""
        held_ms: Counter[Setting | None] = Counter()
        for (start_s, setting), (end_s, _) in pairwise(self.settings):
            if setting:
                held_ms[setting] += round((end_s - start_s) * 1000)
        return max(held_ms, key=held_ms.__getitem__, default=None)


class WatchedLink(Link):
    def __init__(self, link: Link) -> None:
        self.gestures: list[Decided] = []
        self._link = link
        self._began_s = 0.0

    def started(self, now_s: float) -> None:
        self._link.started(now_s)
        self._began_s = now_s
        self.gestures.append(Decided(0, [(0.0, None)]))

    def send(self, message: Message, now_s: float) -> list[Message]:
        replies = self._link.send(message, now_s)
        self.setting = self._link.setting
        if message["type"] in ("gesture", "frames") and message.get("phase") != "end":
            self.gestures[-1].settings.append((now_s - self._began_s, self.setting))
            self.gestures[-1].decisions += sum(each["type"] == "decision" for each in replies)
        return replies

    def ended(self, now_s: float) -> None:
        decided = self.gestures[-1]
        decided.decisions = max(decided.decisions, 1)
        decided.settings.append((now_s - self._began_s, None))
