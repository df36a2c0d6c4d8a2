"""Userspace's request for one frequency limit, which the kernel does not let anybody read.

The kernel keeps a single request per limit for all of userspace, and shows only the limit in
force: the tighter of that request and its own limits, such as a thermal cap. cpufreq also shows a
write late, and some drivers show less than was written. So a reading cannot say what to put back
after a gesture, and writing one back could make a thermal cap permanent.

Instead we work the request out once (see `clock`), and remember it until somebody else writes to
the file. Taking the limit and giving it back are then plain writes, with nothing to wait for. Two
things reveal another's write: inotify, and the file's modification time, which changes when a
shell or `fopen` opens it for writing, even from a sandbox that inotify cannot see into.
"""

import errno
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from cameld.hardware.journal import Journal
from cameld.hardware.limit import Limit
from cameld.hardware.sysfs import Node
from cameld.hardware.writes import Writes

_T = TypeVar("_T")
_Args = TypeVarTuple("_Args")


class LimitRequest:
    def __init__(self, path: Path, slack: int, journal: Journal, writes: Writes) -> None:
        self.path = path
        self.key = str(path.relative_to(journal.root))
        self.found: int | None = None  # how it reads without us; None while the request is unknown
        self.is_open = False  # nobody has asked for a limit, so any in force is the kernel's
        self.held: Limit | None = None
        self._slack = slack
        self._journal, self._writes = journal, writes
        self._may_boost = path.with_name("scaling_boost_frequencies").exists()
        self._node: Node | None = None
        self._modified_ns = 0
        # These three hold for the request that is known now.
        self._records: dict[tuple[int, ...], Limit] = {}  # by our last writes
        self._read_backs: dict[int, int] = {}  # how each value that we have written reads
        self._lifting: int | None = None  # the write that gives it back
        # An earlier daemon could not give this back, as when its CPUs were offline.
        if isinstance(owed := journal.records.get(self.key), Limit):
            self.held = owed

    @property
    def is_inherited(self) -> bool:
        """Whether an earlier daemon's request may still be in place. Nobody has watched since."""
        return self.held is not None and self.found is None

    @property
    def theirs(self) -> int | None:
        """The limit that an operator has asked for, if we know of one."""
        return None if self.is_open else self.found

    def read(self) -> int:
        return self._use(Node.read)

    def hold(self, value: int | None) -> None:
        """Ask for `value`, or with None, put back what was there. The request must be known."""
        held = self.held
        if value is None:
            if held:
                self._give_back(held)
            return
        if self.found is None or (held and held.ours[-1] == value):
            return
        written = (held.ours[-1], value) if held else (value,)
        self._record(self._records.get(written) or self._describe(self.found, written))
        try:
            # In a plain file this moves the time, but `was_modified` then finds our own value.
            self._use(Node.write, value)
        except OSError:
            self._record(held)
            raise

    @property
    def needs_reading_back(self) -> bool:
        held = self.held
        return bool(held and self.found is not None and held.ours[-1] not in self._read_backs)

    def read_back(self) -> None:
        """Journal how our value reads, or after a kill it could pass for an operator's."""
        if self.held and self.found is not None:
            value = self.held.ours[-1]
            self._read_backs[value] = value
            self._records.clear()
            with suppress(OSError):  # its CPUs are offline
                self._read_backs[value] = self.read()
                self._record(self._describe(self.found, (value,)))

    def forget_read_backs(self) -> None:
        self._records, self._read_backs = {}, {}

    def was_modified(self) -> bool:
        """Whether the file's own times say that somebody else has written it, or replaced it."""
        if self._node is None:
            return False
        status = os.fstat(self._node.fd)
        if not status.st_nlink:
            self.close()
        elif status.st_mtime_ns == self._modified_ns:
            return False
        self._modified_ns = status.st_mtime_ns
        if not self.held:
            return True
        try:
            # A change of owner moves the time too.
            return abs(self.read() - self.held.ours[-1]) > self._slack
        except OSError as error:
            return error.errno == errno.ENODATA  # being rewritten; if it has gone, we still owe it

    @property
    def is_watched(self) -> bool:
        return self._node is not None

    def forget(self) -> None:
        """Somebody else has replaced the request, ours included. Their value stays."""
        self._record(None)
        self.found, self.is_open, self._lifting = None, False, None
        self.forget_read_backs()
        self._note_time()

    def close(self) -> None:
        if self._node:
            self._writes.unwatch(self.path)  # first, or our own close would pass for a write
            self._node.close()
            self._node = None

    def _give_back(self, held: Limit) -> None:
        if self.is_inherited:
            self._use(held.undo_through, self._journal.root)
        elif self._lifting is None or self._may_boost:
            self._lifting = self._use(held.give_back, self._may_boost)
        else:
            self._use(Node.write, self._lifting)
        self._note_time()
        self._record(None)

    def _describe(self, found: int, written: tuple[int, ...]) -> Limit:
        shown = {self._read_backs.get(value, value) for value in written}.difference(written)
        limit = Limit(self.key, found, self.is_open, (*shown, *written), self._slack)
        self._records[written] = limit
        return limit

    def _record(self, limit: Limit | None) -> None:
        if limit or self.held:
            self._journal.put(self.key, limit)
            self.held = limit

    def _note_time(self) -> None:
        if self._node:
            self._modified_ns = os.fstat(self._node.fd).st_mtime_ns

    def _use(self, action: Callable[[Node, *_Args], _T], *arguments: *_Args) -> _T:
        if self._node:
            try:
                return action(self._node, *arguments)
            except OSError as error:
                if error.errno != errno.ENODEV:
                    raise
                self.close()  # the kernel has made the file anew, as after a suspend
        self._node = Node(self.path)
        self._writes.watch(self.path)
        self._note_time()
        return action(self._node, *arguments)
