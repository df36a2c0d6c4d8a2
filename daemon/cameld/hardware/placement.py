"""Keeps the gesturing clients' renderers on one cluster."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from cameld.hardware.affinity import Affinity
from cameld.hardware.cpuset import Cpuset, Leaf, adopt
from cameld.hardware.faults import Faults
from cameld.hardware.journal import Journal
from cameld.hardware.processes import MAX_RENDERERS, Process, RendererFinder
from cameld.hardware.sysfs import format_cpus

_SUBJECT = "renderer placement"

Target = Process | Leaf


class _Look(NamedTuple):
    uid: int
    census: int | None  # of a search for all of a browser's renderers
    targets: dict[Process, Target]


class Placement:
    def __init__(self, journal: Journal, faults: Faults) -> None:
        self._journal, self._faults = journal, faults
        self._finder = RendererFinder()
        self._looks: dict[int, dict[int | None, _Look]] = {}  # by client, then by pid named
        self._placed: dict[Target, Affinity | Cpuset | None] = {}
        self._cpus: frozenset[int] = frozenset()

    def track(self, client: int, uid: int, pid: int, renderer_pid: int | None) -> None:
        """Looks again only if the answer may have changed."""
        looks = self._looks.setdefault(client, {})
        last = looks.pop(renderer_pid, None)
        known = last.targets if last and last.uid == uid else {}
        if renderer_pid:
            census = None
            stands = bool(known) and all(process.is_alive() for process in known)
        else:
            census = self._finder.census()
            stands = last is not None and (last.uid, last.census) == (uid, census)
        if not stands:
            known = {
                process: known.get(process) or adopt(self._journal.root, process, uid) or process
                for process in self._finder.find(uid, pid, renderer_pid)
            }
        looks[renderer_pid] = _Look(uid, census, known)
        if len(looks) > MAX_RENDERERS:
            del looks[next(iter(looks))]

    def untrack(self, client: int) -> None:
        self._looks.pop(client, None)

    def set(self, cpus: frozenset[int], renderers: Iterable[tuple[int, int | None]]) -> None:
        """Confine these renderers and no others; with no CPUs, none."""
        wanted: set[Target] = set()
        if cpus:
            for client, renderer_pid in renderers:
                if look := self._looks.get(client, {}).get(renderer_pid):
                    wanted.update(look.targets.values())
        if not (wanted or self._placed):
            return
        self._faults.current.pop(_SUBJECT, None)
        for target in list(self._placed):
            if cpus != self._cpus or target not in wanted:
                self._release(target)
        self._cpus = cpus
        for target in wanted - self._placed.keys():
            self._place(target)

    def forget(self) -> None:
        """The journal has given every renderer back."""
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

    def _place(self, target: Target) -> None:
        root = self._journal.root
        self._placed[target] = None
        try:
            record = (
                Cpuset.plan(root, target, self._cpus)
                if isinstance(target, Leaf)
                else Affinity.plan(target, self._cpus)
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
