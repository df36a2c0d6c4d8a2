"""One client's byte stream. Nothing here blocks, and no client gets a long turn.

Messages are handled as they are read. A client that has used up its turn or its rate allowance is
no longer read from, and a timer comes back to the messages that it has already sent. The kernel's
buffer then fills and slows the client down, so nothing is lost. Replies that a client does not read
are buffered up to a limit, beyond which it is dropped. A costly message may have to wait in the
same way, for a queue that all connections share: see `turns`.
"""

import select
import socket
from collections.abc import Callable
from typing import Any

import msgpack
import structlog

from cameld.protocol import limits
from cameld.protocol.framing import INCOMPLETE, BrokenStream, Framer
from cameld.protocol.messages import ProtocolError
from cameld.protocol.parse import parse
from cameld.service.io.bucket import Bucket
from cameld.service.io.loop import READ, WRITE, Loop
from cameld.service.io.peers import Peer
from cameld.service.io.turns import Place, Turns
from cameld.text import printable

log = structlog.get_logger()

_READ_BYTES = 65536
_TURN_S = 0.0005
_SHORTEST_THROTTLE_S = 0.01  # a flood is served in batches, not with a wake-up for each message
_OF_A_GESTURE = ("gesture", "frames")

OK = {"type": "ok"}

pack: Callable[[dict[str, Any]], bytes] = msgpack.Packer().pack


class Connection:
    """Calls `on_message(self, message, now_s)` for each valid message, then `on_close(self)`.

    `on_close` comes straight from the loop and never from inside `send`, so a caller may send
    to any connection in the middle of its own work.
    """

    def __init__(
        self,
        number: int,
        stream: socket.socket,
        peer: Peer,
        loop: Loop,
        turns: Turns,
        on_message: Callable[["Connection", Any, float], None],
        on_close: Callable[["Connection"], None],
    ) -> None:
        self.number = number
        self.peer = peer
        self._stream = stream
        self._loop = loop
        self._on_message = on_message
        self._on_close = on_close
        self._framer = Framer()
        self._allowance = Bucket(limits.MESSAGES_PER_S, burst=limits.MESSAGES_PER_S)
        self._place = Place(turns, peer.pid, self._resume)
        self._waiting: tuple[Any, int] | None = None  # a value in the queue, and its size
        self._unsent = bytearray()
        self._reading = True  # false while messages already read wait for their turn
        self._mid_message = False
        self._said_all = False  # it has shut its sending side, and still has replies to read
        self._closing = False
        self._watch()

    def send(self, message: dict[str, Any]) -> None:
        if self._closing:
            return
        data = pack(message)
        if self._unsent:
            self._unsent += data
            if len(self._unsent) > limits.UNREAD_BYTES:
                log.warning("dropped a client that does not read", uid=self.peer.uid)
                self.close()
        elif (sent := self._write(data)) < len(data):
            self._unsent += data[sent:]
            self._watch()

    def refuse(self, code: str, message: str) -> None:
        self.send({"type": "error", "code": code, "message": printable(message)})
        log.info("refused a message", uid=self.peer.uid, code=code, why=message)

    def close(self) -> None:
        if not self._closing:
            self._closing = True
            self._loop.call_at(0, self._finish)

    def abandon(self) -> None:
        """Close at once and tell nobody, since the loop has stopped."""
        self._stream.close()

    def _finish(self) -> None:
        self._place.leave()
        self._loop.call_at(None, self._resume)
        self._loop.call_at(None, self._give_up)
        self._loop.unwatch(self._stream.fileno())
        self._write(self._unsent)
        self._stream.close()
        self._on_close(self)

    def _watch(self) -> None:
        events = (READ if self._reading else 0) | (WRITE if self._unsent else 0)
        self._loop.watch(self._stream.fileno(), self._ready, events)

    def _write(self, data: bytes | bytearray) -> int:
        try:
            return self._stream.send(data)
        except BlockingIOError:
            return 0
        except OSError:
            self.close()
            return len(data)

    def _ready(self, events: int) -> None:
        if events & WRITE:
            del self._unsent[: self._write(self._unsent)]
            self._watch()
        if not self._reading:
            if self._said_all and not self._unsent:
                self.close()
        elif events & READ:
            try:
                data = self._stream.recv(_READ_BYTES)
            except BlockingIOError:
                return
            except OSError:
                data = b""
            if data:
                self._framer.pending += data
                self._take_turn()
            elif self._mid_message:
                self._give_up()
            elif self._unsent:
                self._said_all, self._reading = True, False
                self._watch()
            else:
                self.close()

    def _take_turn(self) -> None:
        """Handle what has been read, until the turn or the allowance is used up."""
        framer, place = self._framer, self._place
        now_s = start_s = self._loop.now_s()
        handled = 0
        while (self._waiting or framer.pending) and not self._closing:
            size, kind = 0, None
            try:
                if self._waiting:
                    (value, size), self._waiting = self._waiting, None
                else:
                    value, size = framer.take()
                    if value is INCOMPLETE:
                        if not self._mid_message:
                            self._mid_message = True
                            self._loop.call_at(now_s + limits.MESSAGE_S, self._give_up)
                        break
                    kind = value.get("type") if type(value) is dict else None
                    if kind in _OF_A_GESTURE:
                        place.note_gesture(now_s)
                    elif kind != "ping" and not place.begin(now_s):
                        self._waiting = value, size
                        self._arrived_whole()
                        self._yield_until(None)
                        return
                self._on_message(self, parse(value), now_s)
            except ProtocolError as error:
                self.refuse(error.code, str(error))
                if isinstance(error, BrokenStream):
                    self.close()
            except Exception:
                log.exception("failed on a message", uid=self.peer.uid)
                self.refuse("internal", "cameld failed on this message; its log has the cause")
                self.close()
            place.end()
            self._arrived_whole()
            self._allowance.spend(1 + size / limits.BYTES_PER_EXTRA_MESSAGE)
            now_s = self._loop.now_s()
            if wait_s := self._allowance.wait_s(now_s):
                self._yield_until(now_s + max(wait_s, _SHORTEST_THROTTLE_S))
                return
            handled += 1
            paired = handled == 1 and kind == "frames"  # with the gesture's message that follows it
            if framer.pending and now_s - start_s > _TURN_S and not paired:
                self._yield_until(now_s)
                return
        if not self._reading:
            self._reading = True
            self._watch()

    def _arrived_whole(self) -> None:
        if self._mid_message:
            self._mid_message = False
            self._loop.call_at(None, self._give_up)

    def _yield_until(self, when_s: float | None) -> None:
        """With None, until the queue calls."""
        self._loop.call_at(when_s, self._resume)
        if self._reading:
            self._reading = False
            self._watch()

    def _resume(self) -> None:
        """The backlog of a client that has hung up must not delay the release of its limits."""
        probe = select.poll()
        probe.register(self._stream, 0)  # a hang-up is reported whether asked for or not
        if probe.poll(0):
            self.close()
        else:
            self._take_turn()

    def _give_up(self) -> None:
        self.refuse("incomplete", f"a message must arrive whole within {limits.MESSAGE_S:g} s")
        self.close()
