"""Lends the hardware and the power sensor to one client, for profiling or measuring.

The client only plays gestures. It asks for a performance level to be held, plays one, lets go, and
reports the frame rate, which becomes a sample. The governor sets every limit behind the undo
journal, so the limits go when the client does, however it ends.

The lease also ends when anybody else begins a gesture, when cameld is paused or turned off, and
when its client falls silent. The client learns the reason from its next request. Training is
suspended for as long as the lease lasts, because it would skew the measurements.
"""

from dataclasses import dataclass

from cameld.policy.events import Held
from cameld.policy.frontier import Level, frontier
from cameld.predict.fps import config_inputs
from cameld.protocol.messages import Page, ProtocolError, Tried
from cameld.service.governor import Governor
from cameld.service.io.connection import Connection
from cameld.service.io.loop import Loop
from cameld.service.scheduler import TrainingScheduler
from cameld.store.fps import MOST_PROFILE_SAMPLES, ProfileSample, Sample, factory_fps, page_inputs

_CHECK_EVERY_S = 0.1  # a sensor that gives power, not energy, must be read often
_LONGEST_HOLD_S = 10.0
_LONGEST_SILENCE_S = 300.0


@dataclass
class _Hold:
    page: Page
    level: Level
    since_s: float
    since_j: float | None
    throttled: bool = False
    measured_mw: float | None = None


class ProfilingLease:
    def __init__(self, loop: Loop, governor: Governor, scheduler: TrainingScheduler) -> None:
        self.holder: Connection | None = None
        self.samples: list[ProfileSample] = []
        self._loop = loop
        self._governor = governor
        self._scheduler = scheduler
        self._heard_s = 0.0
        self._own_browsers = False  # whether all of the holder's user's gestures are the holder's
        self._hold: _Hold | None = None
        self._unreported: _Hold | None = None  # the last hold, until its frames are reported
        self._lost: tuple[Connection, str] | None = None  # the last holder, and why it lost it

    def begin(self, connection: Connection, own_browsers: bool) -> None:
        why = (
            ("another client is profiling or measuring" if self.holder else None)
            or self._forbidden()
            or self._scheduler.inhibit_reason(on_battery_too=True)
        )
        if why:
            raise ProtocolError("not_now", f"cannot start while {why}: try again later")
        self.holder, self._heard_s, self._unreported = connection, self._loop.now_s(), None
        self._own_browsers = own_browsers
        self._scheduler.suspend("the board is being measured")
        self.check()

    def end(self, why: str) -> None:
        if self.holder:
            self.release()
            self._lost, self.holder, self.samples = (self.holder, why), None, []
            self._loop.call_at(None, self.check)
            self._scheduler.resume()

    def renew(self, connection: Connection) -> None:
        """Note that the holder is alive, or refuse a connection that is not the holder."""
        if connection is not self.holder:
            if self._lost and self._lost[0] is connection:
                raise ProtocolError("interrupted", f"stopped, as {self._lost[1]}: try again later")
            raise ProtocolError("invalid", "send `borrow` first")
        self._heard_s = self._loop.now_s()

    def make_way(self, connection: Connection) -> None:
        """Call before this connection's gesture is decided."""
        same_user = self.holder is not None and connection.peer.uid == self.holder.peer.uid
        if connection is self.holder or (same_user and self._own_browsers):
            self.release()
        else:
            self.end("somebody is using a browser")

    def drop(self, connection: Connection) -> None:
        if connection is self.holder:
            self.end("its client has gone")

    def check(self) -> None:
        """Read the sensor, look for throttling, and end a lease that may not go on."""
        if not self.holder:
            return
        self._loop.call_later(_CHECK_EVERY_S, self.check)
        self._governor.joules()
        if self._hold:
            self._hold.throttled |= self._governor.throttled()
        longest_s = _LONGEST_HOLD_S if self._hold else _LONGEST_SILENCE_S
        if why := self._forbidden():
            self.end(why)
        elif self._loop.now_s() - self._heard_s > longest_s:
            self.end("its client fell silent")

    def hold(self, client: int, index: int) -> None:
        """Set that performance level for the client's last page, until `release`."""
        governor = self._governor
        levels, pages = frontier(governor.board), governor.pages(client)
        if not pages or index >= len(levels):
            raise ProtocolError("invalid", f"send a `page`, then a level below {len(levels)}")
        if governor.gesturing:
            raise ProtocolError("not_now", "a gesture is in progress")
        governor.hold(Held(levels[index].setting, ((client, pages[-1].renderer_pid),)))
        self._hold = _Hold(pages[-1], levels[index], self._loop.now_s(), governor.joules())

    def release(self) -> None:
        if hold := self._hold:
            hold.throttled |= self._governor.throttled()
            if hold.since_j is not None and (now_j := self._governor.joules()) is not None:
                seconds = self._loop.now_s() - hold.since_s
                hold.measured_mw = 1000 * (now_j - hold.since_j) / seconds
            self._unreported, self._hold = hold, None
            self._governor.hold(Held(None))

    def record(self, tried: Tried, limited: bool) -> bool:
        """Make a sample of the last hold. False if something else was limiting the clocks."""
        hold, self._unreported = self._unreported, None
        if not hold or len(self.samples) >= MOST_PROFILE_SAMPLES:
            advice = f"report each `hold` once, and {MOST_PROFILE_SAMPLES} at most"
            raise ProtocolError("invalid", advice)
        if hold.throttled:
            return False
        level = hold.level
        page, features = page_inputs(factory_fps()[tried.kind], hold.page.features)
        row = config_inputs(self._governor.board, level.setting, tried.speed)
        sample = Sample(tried.kind, page, features, row, tried.asked_fps, tried.fps, limited)
        busy_mw = level.power_mw(level.typical_fps) - level.idle_mw
        self.samples.append(ProfileSample(sample, level.idle_mw, busy_mw, hold.measured_mw))
        return True

    def _forbidden(self) -> str | None:
        governor = self._governor
        if governor.mode.held_off:
            return f"cameld is standing by ({governor.inhibit_reason})"
        return None
