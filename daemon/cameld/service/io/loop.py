"""The event loop: epoll, and one timer for each callback.

The daemon wakes with cold caches and does little, so every layer between the kernel and a handler
shows in its CPU time. There are only a few timers, and every message from a gesture moves one of
them. So they are a plain dictionary of deadlines, and moving one wakes nothing.

An exception that escapes from a callback ends `run`. The daemon then releases the hardware and
exits, which is safer than steering from a broken state.
"""

import math
import os
import select
import signal
from collections.abc import Callable

from cameld.service.io.clock import SYSTEM_CLOCK, Clock

READ = select.EPOLLIN
WRITE = select.EPOLLOUT

_BROKEN = select.EPOLLHUP | select.EPOLLERR
_LONGEST_WAIT_S = 86400.0  # epoll counts milliseconds in an int
_MOST_EVENTS = 32  # in one round; epoll gives the others theirs in the next
_STOP = 0  # no signal has this number

Callback = Callable[[], None]


class Loop:
    def __init__(self, clock: Clock = SYSTEM_CLOCK) -> None:
        self.clock = clock
        self.now_s = clock.monotonic_s
        self._poller = select.epoll()
        self._watches: dict[int, tuple[Callable[[int], None], int]] = {}
        self._deadlines_s: dict[Callback, float] = {}
        self._running = False
        # A signal, or another thread, wakes the loop by writing its number to this pipe.
        self._numbers, self._bell = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._by_number: dict[int, Callback] = {_STOP: self._halt}
        self.watch(self._numbers, self._answer_bell)

    @property
    def has_timers(self) -> bool:
        return bool(self._deadlines_s)

    def watch(self, fd: int, handler: Callable[[int], None], events: int = READ) -> None:
        """Call `handler` with those of `events` that `fd` is ready for. Replaces its last watch."""
        self.unwatch(fd)
        if events:
            self._poller.register(fd, events)
            self._watches[fd] = handler, events

    def unwatch(self, fd: int) -> None:
        if self._watches.pop(fd, None):
            self._poller.unregister(fd)

    def call_at(self, when_s: float | None, callback: Callback) -> None:
        """Call once, when `now_s()` gets there. Replaces the callback's timer; None cancels it."""
        if when_s is None:
            self._deadlines_s.pop(callback, None)
        else:
            self._deadlines_s[callback] = when_s

    def call_later(self, delay_s: float, callback: Callback) -> None:
        self._deadlines_s[callback] = self.now_s() + delay_s

    def watch_signals(self, handlers: dict[int, Callback]) -> None:
        """Run these from the loop, so that none interrupts a change to the hardware."""
        self._by_number |= handlers
        signal.set_wakeup_fd(self._bell)
        for number in handlers:
            signal.signal(number, lambda *_: None)
            signal.siginterrupt(number, False)

    def run(self) -> None:
        """A timer that is set in one round waits for the next, so descriptors never starve."""
        deadlines_s, self._running = self._deadlines_s, True
        while self._running:
            next_s, wait_s = math.inf, None
            if deadlines_s:
                next_s = min(deadlines_s.values())
                wait_s = min(max(next_s - self.now_s(), 0), _LONGEST_WAIT_S)
            ready = self._poller.poll(wait_s, _MOST_EVENTS)
            now_s = self.now_s()
            due = self._due(now_s) if next_s <= now_s else ()
            for fd, events in ready:
                if watch := self._watches.get(fd):
                    handler, wanted = watch
                    handler(wanted if events & _BROKEN else events)
            for callback in due:
                if deadlines_s.get(callback, math.inf) <= now_s:  # it may have been moved since
                    del deadlines_s[callback]
                    callback()

    def stop(self) -> None:
        """May be called from any thread."""
        os.write(self._bell, bytes([_STOP]))

    def close(self) -> None:
        self._poller.close()
        os.close(self._numbers)
        os.close(self._bell)

    def _due(self, now_s: float) -> list[Callback]:
        due = [callback for callback, when_s in self._deadlines_s.items() if when_s <= now_s]
        return sorted(due, key=self._deadlines_s.__getitem__)

    def _answer_bell(self, _events: int) -> None:
        for number in os.read(self._numbers, 4096):
            self._by_number[number]()

    def _halt(self) -> None:
        self._running = False
