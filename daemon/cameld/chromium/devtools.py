"""The DevTools protocol on a pair of pipes: JSON messages, each ended by a zero byte."""

import json
import os
import select
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from cameld.errors import UserError

Json = dict[str, Any]

TIMEOUT_S = 60.0


class BrowserError(UserError):
    """The browser died, hung or refused a command."""


class DevTools:
    """One connection. It has no thread: events are handled while `call` or `wait` reads."""

    def __init__(self, read_fd: int, write_fd: int) -> None:
        self._read_fd = read_fd
        self._write_fd = write_fd
        self._partial = bytearray()
        self._unread: deque[bytes] = deque()
        self._last_id = 0
        self.handlers: dict[tuple[str | None, str], Callable[[Json], None]] = {}

    def send(self, method: str, params: Json, session: str | None = None) -> int:
        """Send a command whose reply nobody waits for."""
        self._last_id += 1
        message: Json = {"id": self._last_id, "method": method, "params": params}
        if session:
            message["sessionId"] = session
        data = memoryview(json.dumps(message).encode() + b"\0")
        try:
            while data:
                data = data[os.write(self._write_fd, data) :]
        except BrokenPipeError:
            raise BrowserError("Chromium has exited.") from None
        return self._last_id

    def call(self, method: str, params: Json, session: str | None = None) -> Json:
        sent_id = self.send(method, params, session)
        deadline_s = time.monotonic() + TIMEOUT_S
        while (message := self._next(deadline_s, method)).get("id") != sent_id:
            pass
        if "error" in message:
            raise BrowserError(f"Chromium refused {method}: {message['error']['message']}.")
        result: Json = message["result"]
        return result

    def wait(self, done: Callable[[], object], what: str) -> None:
        """Handle events until `done()` is true."""
        deadline_s = time.monotonic() + TIMEOUT_S
        while not done():
            self._next(deadline_s, what)

    def _next(self, deadline_s: float, what: str) -> Json:
        while not self._unread:
            if not select.select([self._read_fd], [], [], max(0, deadline_s - time.monotonic()))[0]:
                raise BrowserError(f"Chromium did not finish {what} in {TIMEOUT_S:.0f} s.")
            if not (data := os.read(self._read_fd, 1 << 20)):
                raise BrowserError("Chromium has exited.")
            self._partial += data
            if b"\0" in data:
                *whole, rest = bytes(self._partial).split(b"\0")
                self._unread.extend(whole)
                self._partial = bytearray(rest)
        message: Json = json.loads(self._unread.popleft())
        if message.get("method") == "Inspector.targetCrashed":
            raise BrowserError("The page's renderer crashed.")
        if handler := self.handlers.get((message.get("sessionId"), message.get("method", ""))):
            handler(message["params"])
        return message
