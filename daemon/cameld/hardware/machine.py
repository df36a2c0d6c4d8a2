"""All that the service needs of the hardware. No method raises for a hardware fault.

`apply` and `release` are on a gesture's path, and only write. Everything that looks around happens
in `handle_events` and `retry`, which the service calls when `events_fd` is readable and when
`retry_in_s` has passed. Those may replace `board`, when a cluster appears or a standing limit
changes. A change of limits waits until the gesture is over. An idle machine asks for neither.
"""

import errno
import math
import os
import select
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil
import structlog

from cameld.board import Board, Scheduling, Setting, load_board
from cameld.hardware.clock import STANDING_S
from cameld.hardware.clocks import Clocks, asked_of
from cameld.hardware.cpu_time import CpuTimes
from cameld.hardware.cpufreq import Policy
from cameld.hardware.describe import describe
from cameld.hardware.devices import list_devices
from cameld.hardware.faults import Faults
from cameld.hardware.inventory import Inventory
from cameld.hardware.journal import Journal
from cameld.hardware.limit import HIDDEN
from cameld.hardware.owners import SETTLE_S
from cameld.hardware.placement import Placement, Query
from cameld.hardware.scheduler import read_scheduling
from cameld.hardware.speed import Speed, find_speed
from cameld.hardware.supplies import Power, read_power
from cameld.hardware.sysfs import read_int
from cameld.hardware.thermal import is_hot
from cameld.hardware.uevents import Uevents
from cameld.hardware.writes import Writes

_log = structlog.get_logger()

_POWER_FRESH_S = 30.0  # not every battery announces each percent
_PIN_EVERY_S = 60.0
_RETRY_S = _SEARCH_EVERY_S = 1.0
_ANYWHERE: frozenset[int] = frozenset()

Renderers = Iterable[tuple[int, int | None]]


class Machine:
    board: Board

    def __init__(
        self,
        root: Path,
        journal_dir: Path,
        board: str | None = None,
        dry_run: bool = False,
        speed_file: Path | None = None,
        now_s: Callable[[], float] = time.monotonic,
    ) -> None:
        self._root = root = root.resolve()
        self._named = load_board(board) if board else None
        self._real = root == Path("/")
        self._speed_file, self._now_s = speed_file, now_s
        self._speed: Speed | None = None
        self._faults = Faults()
        self._cpu_times = CpuTimes()
        self._owed: dict[str, OSError] = {}
        self._asked: tuple[Setting | None, Renderers] = (None, ())
        self._power: Power | None = None
        self._power_read_s = self._pinned_s = self._reviewed_s = self._searched_s = -math.inf
        self._look_again = False  # something has changed, and its effect may not show yet
        self._idle_s: dict[int, float] = {}
        self.all_cpus = frozenset(os.sched_getaffinity(0))
        self._journal = journal = None if dry_run else Journal(root, journal_dir)
        self._clocks: Clocks | None = None
        self._placement = Placement(journal, self._faults, now_s) if journal else None
        self._writes = Writes()
        self.release()  # whatever an earlier daemon left
        # Listen before looking, or a change between the two would be missed.
        self._uevents = self._listen() if self._real else None
        self._events = select.epoll()
        for source in (self._uevents, self._writes):
            if source and source.fd >= 0:
                self._events.register(source.fd, select.EPOLLIN)
        self.events_fd = self._events.fileno()
        self._inventory = Inventory(root, self._writes)
        self._inventory.update()
        self._clocks = Clocks(journal, self._writes, self._faults, now_s) if journal else None
        self._lay_out()
        self.board = self._review()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if not self._events.closed:
            self.release()
            self._close_files()

    def track(
        self,
        client: int,
        uid: int,
        pid: int,
        renderer_pid: int | None,
        browser_pid: int | None = None,
    ) -> None:
        """Find the processes that draw for a client now, so that `apply` need not.

        The search starts from `browser_pid` if that is one of `uid`'s own processes, and otherwise
        from the client's `pid`.
        """
        if self._placement and self.board.clusters:
            self._placement.track(client, Query(uid, pid, renderer_pid, browser_pid))

    def place_newcomers(self, client: int) -> None:
        """Call once a gesture's first message has been answered: this may search /proc."""
        setting, renderers = self._asked
        if self._placement and setting and self._now_s() - self._searched_s >= _SEARCH_EVERY_S:
            self._searched_s = self._now_s()
            self._placement.refresh(client)
            if setting.renderer_cluster is not None:
                self.apply(setting, renderers)

    def cpu_s(self, client: int) -> float | None:
        """The CPU time of the processes that draw for a client, since the last call."""
        pids = self._placement.pids(client) if self._placement else ()
        return self._cpu_times.take_s(client, pids)

    def forget(self, client: int) -> None:
        self._cpu_times.forget(client)
        if self._placement:
            self._placement.untrack(client)

    def apply(self, setting: Setting | None, renderers: Renderers) -> None:
        if setting is None:
            self.release()
            return
        self._asked = setting, renderers
        cpus = _ANYWHERE
        if setting.renderer_cluster is not None and self._places:
            cpus = self._cluster_cpus[setting.renderer_cluster]
            if cpus.isdisjoint(self._inventory.online):
                self._undo()  # these caps were chosen for a renderer on that cluster
                return
        if self._clocks:
            self._notice_writes()
            self._clocks.set(setting)
        if self._placement:
            self._placement.set(cpus, renderers)

    def release(self) -> None:
        self._asked = None, ()
        self._undo()

    @property
    def retry_in_s(self) -> float | None:
        """When to call `retry`, if at all. Ask after each call that takes or gives back."""
        if self._asked[0] is None:
            is_due = self._review_is_due()
        else:
            is_due = bool(self._clocks and self._clocks.need_reading_back)
        if is_due or self._look_again:
            return SETTLE_S
        if not self._owed:
            return None
        announced = (errno.EBUSY, errno.ENOENT) if self._uevents else ()
        causes = {error.errno for error in self._owed.values()}.difference(announced)
        if causes == {HIDDEN}:
            return STANDING_S
        return _RETRY_S if causes else None

    def retry(self) -> bool:
        """Give back what is owed, and follow the limits. True if `board` has been replaced."""
        self._notice_writes()
        if self._clocks:
            self._clocks.read_back()
        changed = self._look_again or bool(self._owed)
        self._look_again = bool(self._clocks and self._clocks.are_settling)
        return self._follow(look_around=changed)

    def handle_events(self) -> bool:
        """Call when `events_fd` is readable, and on resume. True if `board` has been replaced."""
        self._power = None
        subsystems = self._uevents.drain() if self._uevents else frozenset()
        if not self._notice_writes() and subsystems == {"power_supply"}:
            return False
        self._look_again = True
        return self._follow(look_around=True)

    @property
    def online_cpus(self) -> int:
        return len(self._inventory.online) or os.cpu_count() or 1

    def power(self, *, fresh: bool = False) -> Power:
        now_s = self._now_s()
        known = self._uevents and now_s - self._power_read_s < _POWER_FRESH_S
        if fresh or not (self._power and known):
            self._power, self._power_read_s = read_power(self._root), now_s
        return self._power

    def hot(self) -> bool:
        return is_hot(self._root)

    def scheduling(self) -> Scheduling:
        """A browser that may not use the slowest cluster would be left on a parked one."""
        found = read_scheduling(self._root)
        if found == "cap-aware" and self._placement and self._places:
            return found if self._placement.all_may_use(self._cluster_cpus[0]) else "energy-aware"
        return found

    def throttled(self) -> bool:
        """Whether the clocks are not as last asked, so that frames say nothing of that setting."""
        as_asked = self._clocks and self._clocks.are_at(self._asked[0])
        return bool(self.board.clusters) and not as_asked

    def limits(self) -> list[dict[str, str | int | None]]:
        rows: dict[str, dict[str, str | int | None]] = {}
        for device in self._devices:
            low_khz, high_khz = asked_of(device, self._asked[0])
            floor, cap = read_int(device.floor), read_int(device.cap)
            rows[device.name] = {
                "name": device.name,
                "asked_min_khz": low_khz or None,
                "asked_max_khz": high_khz,
                "effective_min_khz": floor and floor // device.per_khz,
                "effective_max_khz": None
                if cap is None
                else device.cap_meant_by(cap) // device.per_khz,
                "left_alone": self._clocks.left_alone(device) if self._clocks else None,
            }
        return list(rows.values())

    def placement(self, clients: Collection[int] | None = None) -> list[dict[str, str]]:
        """Where these clients' processes are confined; by default, everybody's."""
        return self._placement.report(clients) if self._placement else []

    def problems(self) -> list[str]:
        """Why the service is degraded, if it is."""
        owed = [f"cannot restore {key} yet: {error.strerror}" for key, error in self._owed.items()]
        return [*self._faults.current.values(), *owed]

    def pin_self(self) -> None:
        """Move to the efficient cluster's core that has idled most since the last move."""
        now_s = self._now_s()
        if not (self._real and self._places) or now_s - self._pinned_s < _PIN_EVERY_S:
            return
        self._pinned_s = now_s
        times = zip(sorted(self._inventory.online), psutil.cpu_times(percpu=True), strict=False)
        before_s, self._idle_s = self._idle_s, {cpu: spent.idle for cpu, spent in times}
        if cpus := self._cluster_cpus[0] & self.all_cpus & self._idle_s.keys():
            idlest = max(cpus, key=lambda cpu: self._idle_s[cpu] - before_s.get(cpu, 0.0))
            with suppress(OSError):  # it has just gone offline
                os.sched_setaffinity(0, {idlest})

    def _listen(self) -> Uevents | None:
        try:
            return Uevents()
        except (ImportError, OSError) as error:  # no libudev, or no netlink in this container
            _log.warning("no hotplug or charger events", error=str(error))
            return None

    def _notice_writes(self) -> bool:
        if (written := self._writes.drain()) and self._clocks:
            self._clocks.notice(written)
        self._look_again |= bool(written)
        return bool(written)

    def _undo(self) -> None:
        if not self._journal:
            return
        owed: dict[str, OSError] = {}
        if self._clocks:
            self._notice_writes()
            owed = self._clocks.release()
        if self._journal.records:
            owed |= self._journal.undo_all(but=self._clocks.keys if self._clocks else ())
        for key in owed.keys() - self._owed.keys():
            _log.warning("cannot restore yet; will retry", what=key, error=owed[key].strerror)
        self._owed = owed
        if self._placement:
            self._placement.forget()

    def _follow(self, *, look_around: bool) -> bool:
        """Bring the hardware and `board` in line with what has changed."""
        setting, renderers = self._asked
        online = self._inventory.online
        if look_around and self._inventory.update():
            self.release()  # the setting was for other clusters
            self._lay_out()
            setting = None
        elif look_around and self._clocks:
            self._clocks.fit(self._devices, self._inventory.tops_khz)
        if self._owed or online != self._inventory.online:
            self.release()
            self.apply(setting, renderers)
        if setting is None:
            before, self.board = self.board, self._review()
            return self.board != before
        self._reviewed_s = -math.inf  # so that the gesture's end brings a review
        if self._clocks and self._clocks.is_set:
            self._clocks.set(setting, again=True)
        return False

    def _review_is_due(self) -> bool:
        """The kernel announces no change of its own limits, so we look after some gestures."""
        old = self._now_s() - self._reviewed_s >= STANDING_S
        return bool(self._clocks and self._devices and (old or self._clocks.need_review))

    def _review(self) -> Board:
        self._reviewed_s = self._now_s()
        if not self._clocks:
            return self._whole
        self._clocks.review()
        return self._clocks.limit(self._whole)

    def _lay_out(self) -> None:
        policies, gpu = self._inventory.policies, self._inventory.gpu
        layout = describe(self._root, policies, gpu, self._named, self._find_speed)
        self._whole = layout.board
        self._places = len(layout.groups) > 1
        self._cluster_cpus = [frozenset(cluster.cpus) for cluster in layout.board.clusters]
        self._devices = list_devices(layout.groups, gpu)
        if self._clocks:
            self._clocks.fit(self._devices, self._inventory.tops_khz)
        if not layout.groups:
            _log.info("no cpufreq on this machine: advising event rates only")

    def _find_speed(self, fastest: Policy) -> Speed:
        """Measured once, at the start: a later measurement would hold up the loop."""
        self._speed = self._speed or find_speed(fastest, self._speed_file)
        return self._speed

    def _close_files(self) -> None:
        for part in (self._clocks, self._journal, self._writes, self._events):
            if part:
                part.close()
        self._clocks = self._journal = self._placement = None
