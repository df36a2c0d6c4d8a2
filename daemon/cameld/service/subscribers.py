"""Connections that asked to be told things: recorders and the input pacer."""

from typing import Any

from cameld.protocol.messages import Hello, to_map
from cameld.service.connection import Connection
from cameld.service.loop import Loop

_PACE_REPEAT_S = 0.25  # a pacer that hears nothing for longer passes every event


class Recorders:
    def __init__(self) -> None:
        self.started_s: dict[Connection, float] = {}

    def watch(self, source: Connection) -> bool:
        return any(recorder.peer.sees(source.peer.uid) for recorder in self.started_s)

    def copy(self, source: Connection, message: Any, now_s: float) -> None:
        for recorder in self.started_s:
            self.copy_to(recorder, source, message, now_s)

    def copy_to(self, recorder: Connection, source: Connection, message: Any, now_s: float) -> None:
        if not recorder.peer.sees(source.peer.uid):
            return
        event = {"t_s": round(max(0, now_s - self.started_s[recorder]), 6), **to_map(message)}
        event.pop("renderer_pid", None)  # in a replay it would be some other process
        if isinstance(message, Hello):
            event["name"] = message.client
        event["client"] = source.number
        recorder.send({"type": "event", "event": event})


class Pacers:
    def __init__(self, loop: Loop) -> None:
        self.connections: set[Connection] = set()
        self.hz = 0.0
        self._loop = loop

    def order(self, hz: float) -> None:
        self.hz = hz
        self.announce()

    def announce(self) -> None:
        for pacer in self.connections:
            pacer.send({"type": "pace", "hz": self.hz})
        if self.hz and self.connections:
            self._loop.call_later(_PACE_REPEAT_S, self.announce)
        else:
            self._loop.call_at(None, self.announce)
