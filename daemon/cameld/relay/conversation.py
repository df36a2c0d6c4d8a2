"""The relay's side of the socket protocol: what to tell the daemon, and when.

Every message costs the daemon a wake-up, so the relay says little. The daemon keeps it supplied
with a table of targets by speed, and the relay paces every gesture from that by itself. It reports
a gesture only once it has lasted long enough to be worth setting the hardware for, or at once if
the last one was long, since long gestures come in runs. The decision gives the range of frame rates
that the setting suits, and the relay speaks again when the target leaves that range, when frames
are late, and otherwise about once a second.

Nothing is paced while an answer is overdue, so a daemon that hangs slows nothing for long.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cameld.protocol.fields import Kind
from cameld.protocol.limits import LOWEST_FPS, MOST_SPEED_PX_S, VERSION
from cameld.relay.frames import FrameCounter
from cameld.relay.screens import USUAL_HZ

Message = dict[str, Any]

ANSWER_S = 0.25
_URGENT_S = 0.05  # between messages that ask for faster hardware
_PATIENT_S = 0.25  # and between those that offer to do with less, or report late frames
_LONG_S = 0.5  # the gesture after one of this length is reported at once
_DWELL_S = 0.08
_LATE_FRAMES = 1.5


class _Table(NamedTuple):
    """A `targets` message."""

    page: int | None = None
    speeds: Sequence[float] = ()  # each target holds up to its speed, and the last one beyond it
    targets: Mapping[Kind, Sequence[float]] = {}
    quiet_s: float = 0.0
    renew_s: float = 0.5


class Conversation:
    def __init__(self) -> None:
        self.outgoing: list[Message] = []
        self._seq = 0
        self._began_s = self._said_s = self._needed_s = -math.inf
        self._fps = 0.0
        self._last_was_long = False
        self.restart()

    def restart(self) -> None:
        """There is a new connection to the daemon, or none: it knows nothing of us."""
        self.outgoing.clear()
        self._refresh_hz = 0.0
        self._pages: set[int] = set()
        self._table = _Table()
        self._gesture: tuple[int, Kind] | None = None
        self._told = False  # whether the daemon knows that a gesture is in progress
        self._suited_fps = 0.0, math.inf
        self._overdue_s = math.inf

    def introduce(self, browser_pid: int, refresh_hz: float | None = None) -> None:
        """The relay cannot see pages, so each browser counts as one, with its pid for an id."""
        refresh_hz = refresh_hz or self._refresh_hz or USUAL_HZ
        if refresh_hz != self._refresh_hz:
            self._refresh_hz = refresh_hz
            self._say(
                "hello",
                version=VERSION,
                client="relay",
                refresh_hz=refresh_hz,
                input_hz=refresh_hz,
                can_drop_events=True,
                reports_frames=True,
                paces_frames=True,
            )
        if browser_pid not in self._pages:
            self._pages.add(browser_pid)
            self._say("page", page=browser_pid, features={}, browser_pid=browser_pid or None)

    def follow(
        self, page: int, kind: Kind, speed_px_s: float, frames: FrameCounter, now_s: float
    ) -> float | None:
        """A gesture goes on at this speed. Returns the frame rate to pace it to, if any."""
        table, target_fps = self._table, None
        if table.page == page and now_s < self._overdue_s:
            targets = table.targets[kind]
            step = bisect_left(table.speeds, speed_px_s, hi=len(targets) - 1)
            target_fps = self._settle(max(targets[step], LOWEST_FPS), now_s)
        if not self._gesture:
            self._began_s = now_s
        if self._told and self._gesture == (page, kind):
            if now_s >= self._said_s + self._patience_s(target_fps, frames):
                self._tell("update", page, kind, speed_px_s, frames, now_s)
        elif self._told or table.page != page or self._is_worth_telling(now_s):
            self._tell("begin", page, kind, speed_px_s, frames, now_s)
        self._gesture = page, kind
        return target_fps

    def end(self, frames: FrameCounter, now_s: float) -> None:
        if not self._gesture:
            return
        if self._told:
            self._tell("end", *self._gesture, 0.0, frames, now_s)
        self._last_was_long = now_s >= self._began_s + _LONG_S
        self._gesture = None

    def hear(self, reply: Message) -> None:
        self._overdue_s = math.inf
        if reply["type"] == "targets":
            self._table = _Table(*(reply[name] for name in _Table._fields))
        elif reply["type"] == "decision" and reply["seq"] == self._seq:
            self._suited_fps = reply.get("least_fps", 0.0), reply.get("most_fps", math.inf)
        elif reply["type"] == "error" and reply["code"] == "unknown_page":
            self._pages.clear()  # it keeps only so many, and they are announced again

    def _is_worth_telling(self, now_s: float) -> bool:
        return self._last_was_long or now_s >= self._began_s + self._table.quiet_s

    def _settle(self, fps: float, now_s: float) -> float:
        """The rate rises at once, but does not flicker with a speed at the edge of a step."""
        if fps >= self._fps or now_s >= self._needed_s + _DWELL_S:
            self._fps, self._needed_s = fps, now_s
        return self._fps

    def _patience_s(self, target_fps: float | None, frames: FrameCounter) -> float:
        """How long after the last message the next is due."""
        least_fps, most_fps = self._suited_fps
        if target_fps and target_fps > most_fps:
            return _URGENT_S
        if target_fps and (target_fps < least_fps or frames.late_frames >= _LATE_FRAMES):
            return _PATIENT_S
        return self._table.renew_s

    def _tell(
        self,
        phase: str,
        page: int,
        kind: Kind,
        speed_px_s: float,
        frames: FrameCounter,
        now_s: float,
    ) -> None:
        """The frames go first, since they belong to the gesture as it was."""
        if (report := frames.take()) and self._gesture and self._told:
            fps, asked_fps, ms = report
            self._say(
                "frames", page=self._gesture[0], fps=min(fps, 1000), asked_fps=asked_fps, ms=ms
            )
        lasted_ms = None if self._told else min(1000 * (now_s - self._began_s), 1000) or None
        self._seq, self._said_s, self._told = self._seq + 1, now_s, phase != "end"
        self._overdue_s = min(self._overdue_s, now_s + ANSWER_S)
        speed = min(speed_px_s, MOST_SPEED_PX_S)
        self._say(
            "gesture",
            page=page,
            seq=self._seq,
            kind=kind,
            phase=phase,
            speed=speed,
            lasted_ms=lasted_ms,
        )

    def _say(self, type_name: str, **fields: object) -> None:
        self.outgoing.append({"type": type_name, **fields})
