"""asyncio's event loop, used through plain callbacks, with one timer for each callback.

Every message from a gesture moves that gesture's deadline later. Cancelling a timer and making a
new one each time would cost CPU time, so a small move is only noted. If the old timer fires, it
finds that it is early and sets itself again. That wake-up costs more still, so the timer is made
anew once its deadline has moved far, and a gesture's renewals never let it fire.

An exception that escapes from a callback ends `run`, where asyncio would log it and go on. The
daemon then releases the hardware and exits, which is safer than steering from a broken state.
"""

import asyncio
import select
from collections.abc import Callable
from typing import Any

from cameld.service.io.clock import SYSTEM_CLOCK, Clock

READ = select.POLLIN
WRITE = select.POLLOUT

_LEAST_COVERED = 0.75  # of the wait for a moved deadline, by a timer that is kept

Callback = Callable[[], None]


class _ClockedLoop(asyncio.SelectorEventLoop):
    def __init__(self, now_s: Callable[[], float]) -> None:
        super().__init__()
        self._now_s = now_s

    def time(self) -> float:
        return self._now_s()


class Loop:
    def __init__(self, clock: Clock = SYSTEM_CLOCK) -> None:
        self.clock = clock
        self.now_s = clock.monotonic_s
        self._asyncio = _ClockedLoop(self.now_s)
        self._asyncio.set_exception_handler(self._fail)
        self._timers: dict[Callback, tuple[float, asyncio.TimerHandle]] = {}  # with its deadline
        self._failure: BaseException | None = None

    @property
    def has_timers(self) -> bool:
        return bool(self._timers)

    def watch(self, fd: int, handler: Callable[[int], None], events: int = READ) -> None:
        """Call `handler(READ)` or `handler(WRITE)` when `fd` is ready. Replaces its last watch."""
        self.unwatch(fd)
        if events & READ:
            self._asyncio.add_reader(fd, handler, READ)
        if events & WRITE:
            self._asyncio.add_writer(fd, handler, WRITE)

    def unwatch(self, fd: int) -> None:
        self._asyncio.remove_reader(fd)
        self._asyncio.remove_writer(fd)

    def call_at(self, when_s: float | None, callback: Callback) -> None:
        """Call once, when `now_s()` gets there. Replaces the callback's timer; None cancels it."""
        if timer := self._timers.pop(callback, None):
            _, handle = timer
            if when_s is not None and self._serves(handle.when(), when_s):
                self._timers[callback] = when_s, handle
                return
            handle.cancel()
        if when_s is not None:
            self._timers[callback] = when_s, self._asyncio.call_at(when_s, self._fire, callback)

    def call_later(self, delay_s: float, callback: Callback) -> None:
        self.call_at(self.now_s() + delay_s, callback)

    def watch_signals(self, handlers: dict[int, Callback]) -> None:
        """Run these from the loop, so that none interrupts a change to the hardware."""
        for number, handler in handlers.items():
            self._asyncio.add_signal_handler(number, handler)

    def run(self) -> None:
        self._asyncio.run_forever()
        if self._failure:
            raise self._failure

    def stop(self) -> None:
        """May be called from any thread."""
        self._asyncio.call_soon_threadsafe(self._asyncio.stop)

    def close(self) -> None:
        self._asyncio.close()

    def _serves(self, timer_s: float, deadline_s: float) -> bool:
        now_s = self.now_s()
        covered_s = max(timer_s - now_s, 0)
        return timer_s <= deadline_s and covered_s >= _LEAST_COVERED * (deadline_s - now_s)

    def _fire(self, callback: Callback) -> None:
        when_s, _ = self._timers.pop(callback)
        if when_s > self.now_s():
            self.call_at(when_s, callback)
        else:
            callback()

    def _fail(self, _loop: object, context: dict[str, Any]) -> None:
        self._failure = context.get("exception") or RuntimeError(context["message"])
        self._asyncio.stop()
