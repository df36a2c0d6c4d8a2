"""Keeps the processes that draw for the gesturing clients on one cluster.

Searching /proc is slow, so it is done when a page arrives (`track`) or after a reply (`refresh`),
and never before one (`set`). A process in a scope made by `camelctl run` is confined through that
scope's cpuset, with one write for all of them. Any other is confined by affinity.
"""

import os
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from cameld.hardware.affinity import Affinity
from cameld.hardware.cpuset import Cpuset, Leaf, adopt
from cameld.hardware.faults import Faults
from cameld.hardware.journal import Journal
from cameld.hardware.processes import (
    MAX_PROCESSES,
    Finder,
    Process,
    born_since,
    last_pid,
    parent_of,
)
from cameld.hardware.sysfs import format_cpus

_SUBJECT = "placement"
_MAX_REFRESHED = 4  # browsers of one client, latest first
_NAMING_S = 0.5  # by when a new process has its own command line, and no longer its parent's

Target = Process | Leaf


class Query(NamedTuple):
    """What `Finder.find` is asked."""

    uid: int
    pid: int
    renderer_pid: int | None
    browser_pid: int | None


@dataclass(slots=True)
class _Look:
    """What one search found."""

    targets: dict[Process, Target]
    visited: set[int]
    last_pid: int  # the newest process that it has allowed for; 0 if the kernel does not say
    birth_s: float  # when the browser was last seen to have started one
    searched_s: float

    def catch_up(self, now_s: float) -> bool:
        """Whether it still stands: the browser has started no process that it could have missed."""
        since, self.last_pid = self.last_pid, last_pid()
        if not since or (
            since != self.last_pid
            and not self.visited.isdisjoint(map(parent_of, born_since(since)))
        ):
            self.birth_s = now_s
        return self.searched_s >= self.birth_s + _NAMING_S


class Placement:
    def __init__(self, journal: Journal, faults: Faults, now_s: Callable[[], float]) -> None:
        self._journal, self._faults, self._now_s = journal, faults, now_s
        self._finder = Finder()
        self._looks: dict[int, dict[Query, _Look]] = {}  # by client
        self._placed: dict[Target, Affinity | Cpuset | None] = {}
        self._cpus: frozenset[int] = frozenset()

    def track(self, client: int, query: Query) -> None:
        """Looks again only if the answer may have changed."""
        looks = self._looks.setdefault(client, {})
        look = looks.pop(query, None)
        if look and query.renderer_pid:
            stands = bool(look.targets) and all(process.is_alive() for process in look.targets)
        else:
            stands = bool(look and look.catch_up(self._now_s()))
        looks[query] = look if look and stands else self._search(query, look)
        if len(looks) > MAX_PROCESSES:
            del looks[next(iter(looks))]

    def refresh(self, client: int) -> None:
        """Look for new tabs' renderers, which a client that sees no pages cannot announce."""
        queries = [query for query in self._looks.get(client, ()) if not query.renderer_pid]
        for query in queries[-_MAX_REFRESHED:]:
            self.track(client, query)

    def pids(self, client: int) -> set[int]:
        looks = self._looks.get(client, {}).values()
        return {process.pid for look in looks for process in look.targets}

    def all_may_use(self, cpus: frozenset[int]) -> bool:
        """False if a mask, such as one from `taskset`, keeps a tracked process off all of them."""
        for pid in {pid for client in self._looks for pid in self.pids(client)}:
            with suppress(OSError):  # it has ended
                if cpus.isdisjoint(os.sched_getaffinity(pid)):
                    return False
        return True

    def untrack(self, client: int) -> None:
        self._looks.pop(client, None)

    def set(self, cpus: frozenset[int], renderers: Iterable[tuple[int, int | None]]) -> None:
        """Confine these clients' processes and no others; with no CPUs, none."""
        wanted: dict[Target, int] = {}  # with its user
        if cpus:
            for client, renderer_pid in renderers:
                for query, look in self._looks.get(client, {}).items():
                    if query.renderer_pid == renderer_pid:
                        wanted |= dict.fromkeys(look.targets.values(), query.uid)
        if not (wanted or self._placed):
            return
        self._faults.current.pop(_SUBJECT, None)
        for target in list(self._placed):
            if cpus != self._cpus or target not in wanted:
                self._release(target)
        self._cpus = cpus
        for target in wanted.keys() - self._placed.keys():
            self._place(target, wanted[target])

    def forget(self) -> None:
        """The journal has given every process back."""
        self._placed.clear()

    def report(self, clients: Collection[int] | None) -> list[dict[str, str]]:
        theirs = {
            target
            for client in clients or ()
            for look in self._looks.get(client, {}).values()
            for target in look.targets.values()
        }
        return [
            {
                "method": type(record).__name__.lower(),
                "target": record.key,
                "cpus": format_cpus(record.ours),
            }
            for target, record in self._placed.items()
            if record and (clients is None or target in theirs)
        ]

    def _search(self, query: Query, before: _Look | None) -> _Look:
        root, now_s = self._journal.root, self._now_s()
        look = before or _Look({}, set(), last_pid(), now_s, now_s)
        look.targets = {
            process: look.targets.get(process) or adopt(root, process, query.uid) or process
            for process in self._finder.find(*query)
        }
        look.visited, look.searched_s = self._finder.visited, now_s
        return look

    def _place(self, target: Target, uid: int) -> None:
        root = self._journal.root
        self._placed[target] = None
        try:
            record = (
                Cpuset.plan(root, target, self._cpus)
                if isinstance(target, Leaf)
                else Affinity.plan(target, uid, self._cpus)
            )
            # A record that is still owed holds the true original.
            if record and record.key not in self._journal.records:
                self._journal.put(record.key, record)
                self._placed[target] = record
                record.apply(root)
        except OSError as error:
            self._faults.report(_SUBJECT, error)

    def _release(self, target: Target) -> None:
        if record := self._placed.pop(target):
            try:
                self._journal.undo(record.key)
            except OSError as error:
                self._faults.report(_SUBJECT, error)
