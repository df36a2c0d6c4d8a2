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
    """One connection. It has no thread: events are handled during `call`, `wait` and `poll`."""

    def __init__(self, read_fd: int, write_fd: int) -> None:
        self._read_fd = read_fd
        self._write_fd = write_fd
        self._partial = bytearray()
        self._unread: deque[bytes] = deque()
        self._last_id = 0
        self._awaited: dict[int, Callable[[], None]] = {}
        self.handlers: dict[tuple[str | None, str], Callable[[Json], None]] = {}

    def send(
        self,
        method: str,
        params: Json,
        session: str | None = None,
        then: Callable[[], None] | None = None,
    ) -> int:
        """Send a command without waiting. `then` is called once its reply has been read."""
        self._last_id += 1
        if then:
            self._awaited[self._last_id] = then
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

    def poll(self) -> None:
        """Handle what has come already."""
        self._read(0)
        while self._unread:
            self._handle()

    def _next(self, deadline_s: float, what: str) -> Json:
        while not self._unread:
            if not self._read(max(0, deadline_s - time.monotonic())):
                raise BrowserError(f"Chromium did not finish {what} in {TIMEOUT_S:.0f} s.")
        return self._handle()

    def _read(self, timeout_s: float) -> bool:
        if not select.select([self._read_fd], [], [], timeout_s)[0]:
            return False
        if not (data := os.read(self._read_fd, 1 << 16)):
            raise BrowserError("Chromium has exited.")
        self._partial += data
        if b"\0" in data:
            *whole, rest = bytes(self._partial).split(b"\0")
            self._unread.extend(whole)
            self._partial = bytearray(rest)
        return True

    def _handle(self) -> Json:
        message: Json = json.loads(self._unread.popleft())
        if message.get("method") == "Inspector.targetCrashed":
            raise BrowserError("The page's renderer crashed.")
        if then := self._awaited.pop(message.get("id", 0), None):
            then()
        if handler := self.handlers.get((message.get("sessionId"), message.get("method", ""))):
            handler(message["params"])
        return message
