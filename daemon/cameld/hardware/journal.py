"""The undo journal: what we have changed, written down before we change it.

The file is a header and two areas of text, a record to a line. An update fills the idle area, then
flips the one byte that names the live one, so a kill at any instant leaves a whole journal. It is
memory-mapped: the page cache outlives the process, and an update makes no system call. Nothing is
synced, because whatever loses the page cache also resets the hardware.
"""

import errno
import fcntl
import mmap
import os
import time
from collections.abc import Callable, Container
from functools import lru_cache
from pathlib import Path

from cameld.errors import UserError
from cameld.hardware.affinity import Affinity
from cameld.hardware.cpuset import Cpuset
from cameld.hardware.limit import Limit
from cameld.hardware.sysfs import read_line

FILE_NAME = "undo.journal"

Record = Limit | Affinity | Cpuset
_PARSERS: dict[str, Callable[[str], Record]] = {
    "request": Limit.parse,
    "placement": Affinity.parse,
    "cpuset": Cpuset.parse,
    "limit": Limit.parse_format_1,
    "affinity": Affinity.parse_format_1,
}

_MAGIC, _VERSION = "cameld-journal", "2"
_READABLE = ("1", _VERSION)
_HEADER_BYTES, _AREA_BYTES = 8192, 65536
_SELECTOR = _HEADER_BYTES - 1  # 0: empty; 1 or 2: the live area
_FILE_BYTES = _HEADER_BYTES + 2 * _AREA_BYTES
_LOCK_WAIT_S = 1.0  # a process that was just killed may not have let go yet


class Journal:
    """Opening it takes its lock, and loads what an earlier process left in this boot."""

    def __init__(self, root: Path, directory: Path) -> None:
        self.root = root
        self.records: dict[str, Record] = {}
        self._lines: dict[str, bytes] = {}
        self._path = directory / FILE_NAME
        try:
            directory.mkdir(parents=True, exist_ok=True)
            self._fd = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        except OSError as error:
            raise UserError(
                f"cannot open the undo journal {self._path}: {error.strerror}. "
                "Run as root, or give a --state-dir of your own."
            ) from None
        try:
            self._lock()
            self._load()
            self._map = mmap.mmap(self._fd, _FILE_BYTES)
        except BaseException:
            os.close(self._fd)
            raise
        self._commit()

    def put(self, key: str, record: Record | None) -> None:
        """Replace a record, or with None, remove it."""
        before = self.records.get(key)
        if record is None:
            del self.records[key], self._lines[key]
        else:
            self._lines[key] = _line(record)
            self.records[key] = record
        try:
            self._commit()
        except OSError:
            self.put(key, before)
            raise

    def undo(self, key: str) -> None:
        """Give one thing back. If that raises OSError, its record stays for another try."""
        if record := self.records.get(key):
            record.undo(self.root)
            self.put(key, None)

    def undo_all(self, but: Container[str] = ()) -> dict[str, OSError]:
        """Give everything back, and return what could not be."""
        failed = {}
        # A floor reads no higher than its cap, so caps go first.
        for key in sorted(self.records, key=lambda key: key.endswith("min_freq")):
            try:
                if key not in but:
                    self.undo(key)
            except OSError as error:
                failed[key] = error
        return failed

    def close(self) -> None:
        self._map.close()
        os.close(self._fd)

    def _commit(self) -> None:
        text = b"\n".join(self._lines.values()) + b"\0"
        if len(text) > _AREA_BYTES:
            raise OSError(errno.ENOSPC, "The undo journal is full")
        idle = 2 if self._map[_SELECTOR] == 1 else 1
        start = _HEADER_BYTES + (idle - 1) * _AREA_BYTES
        self._map[start : start + len(text)] = text
        self._map[_SELECTOR] = idle

    def _lock(self) -> None:
        deadline_s = time.monotonic() + _LOCK_WAIT_S
        while True:
            try:
                return fcntl.flock(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() > deadline_s:
                    raise UserError(
                        f"a running cameld holds {self._path}. Stop it first: "
                        "it gives everything back as it ends."
                    ) from None
                time.sleep(0.02)

    def _load(self) -> None:
        data = os.pread(self._fd, _FILE_BYTES, 0).ljust(_FILE_BYTES, b"\0")
        magic, version, boot, root, *_ = [*_text(data, 0).split("\n"), "", "", ""]
        if magic == _MAGIC and version not in _READABLE:
            raise UserError(
                f"{self._path} has format {version}, and this cameld knows none after {_VERSION}. "
                "Run `cameld --restore` of the version that wrote it, then delete it."
            )
        this_boot = read_line("/proc/sys/kernel/random/boot_id")
        this_root = str(self.root.resolve())
        if (magic, boot) == (_MAGIC, this_boot) and data[_SELECTOR] in (1, 2):
            self._parse(_text(data, _HEADER_BYTES + (data[_SELECTOR] - 1) * _AREA_BYTES))
        if self.records and root != this_root:
            raise UserError(f"{self._path} has changes to undo under {root}. Give --root {root}.")
        # Without its blocks, a store into the map on a full disk would be a SIGBUS.
        os.posix_fallocate(self._fd, 0, _FILE_BYTES)
        if not self.records:
            os.pwrite(self._fd, b"\0", _SELECTOR)  # first, lest old records pass for this boot's
        os.pwrite(self._fd, os.fsencode(f"{_MAGIC}\n{_VERSION}\n{this_boot}\n{this_root}\0"), 0)

    def _parse(self, text: str) -> None:
        for line in filter(None, text.split("\n")):
            kind, _, fields = line.partition(" ")
            try:
                record = _PARSERS[kind](fields)
            except (KeyError, ValueError):
                raise UserError(
                    f"{self._path} is damaged at {line[:80]!r}. Check the limits with "
                    "`camelctl doctor`, then delete it."
                ) from None
            self.records[record.key], self._lines[record.key] = record, os.fsencode(line)


@lru_cache(maxsize=256)
def _line(record: Record) -> bytes:
    """Gestures write the same few limits again and again."""
    return os.fsencode(record.line())


def _text(data: bytes, start: int) -> str:
    return os.fsdecode(data[start:].partition(b"\0")[0])
