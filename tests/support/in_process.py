"""The real service on a thread of the test's process, with a clock that the test can move on."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from structlog.testing import capture_logs

from cameld.hardware.machine import Machine
from cameld.protocol.client import Client
from cameld.protocol.messages import Ping
from cameld.service.app import App
from cameld.service.config import Config, LearningConfig
from cameld.service.io.clock import Clock
from cameld.service.io.listener import listening
from cameld.service.io.loop import Loop
from cameld.service.io.server import Server


class InProcess:
    def __init__(self, directory, root, idle_s):
        self.socket, self.state_dir = directory / "cameld.sock", directory / "state"
        self._root, self._config = root, Config(learning=LearningConfig(idle_s=idle_s))
        self._skipped_s = 0.0

    def start(self):
        self.state_dir.mkdir(mode=0o700, exist_ok=True)
        self._stack = stack = ExitStack()
        self.logged = stack.enter_context(capture_logs())
        self.loop = Loop(Clock(self._now_s, self._now_s))
        stack.callback(self.loop.close)
        listener = stack.enter_context(listening(self.socket, ""))
        machine = Machine(self._root, self.state_dir, "odroid-xu3", now_s=self._now_s)
        stack.enter_context(machine)
        app = App(self.loop, machine, None, self._config, self.state_dir, dry_run=False)
        stack.callback(app.close)
        stack.callback(Server(listener, self.loop, app.handle, app.drop).close)
        self._running = stack.enter_context(ThreadPoolExecutor(1)).submit(self.loop.run)
        self._waker = stack.enter_context(self.connect())

    def stop(self):
        with self._stack:
            self.loop.stop()
            self._running.result()
        assert not [entry for entry in self.logged if entry.get("exc_info")]

    def connect(self):
        return Client(self.socket, 200)

    def skip(self, seconds):
        """Move the clock on, and return once the timers that fall due have run."""
        self._waker.request(Ping())  # a handler may still be setting timers after its reply
        self._skipped_s += seconds
        for _ in range(2):  # the first wakes the loop, which runs its timers before the second
            self._waker.request(Ping())

    def _now_s(self):
        return time.monotonic() + self._skipped_s
