"""What /proc says about a process, and which processes are a browser's renderers."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cameld.hardware.sysfs import read_text

MAX_RENDERERS = 64  # of one client
_MAX_HOPS = 3  # from a native host up to its browser, through wrapper scripts
_LAST_PID = "/proc/sys/kernel/ns_last_pid"  # of any new process or thread; some kernels lack it
_WEBKIT_RENDERERS = ("WebKitWebProcess", "WPEWebProcess")
_SANDBOXES = ("bwrap", "chrome-sandbox", "chrome_sandbox")


class Process(NamedTuple):
    """Pids are reused; a pid with its start time is not."""

    pid: int
    start_ticks: int

    def is_alive(self) -> bool:
        return _stat(self.pid)[1] == self.start_ticks

    def threads(self) -> set[int]:
        try:
            return set(map(int, os.listdir(f"/proc/{self.pid}/task")))
        except (FileNotFoundError, ProcessLookupError):
            return set()


class RendererFinder:
    """Remembers the process tree, so that only what is new in it has to be read."""

    def __init__(self) -> None:
        self._last_pid = ""
        self._census = 0
        self._parents: dict[int, int] = {}
        self._children: dict[int, list[int]] = {}

    def census(self) -> int:
        """Bring the tree up to date. The number returned changes whenever the tree has."""
        last_pid = read_text(_LAST_PID)
        if last_pid and last_pid == self._last_pid:
            return self._census
        self._last_pid, pids, known = last_pid, all_pids(), self._parents
        if pids != known.keys():
            self._census += 1
            self._parents = {pid: known[pid] if pid in known else _stat(pid)[0] for pid in pids}
            self._children = defaultdict(list)
            for pid, parent in self._parents.items():
                self._children[parent].append(pid)
        return self._census

    def find(self, uid: int, peer_pid: int, renderer_pid: int | None) -> list[Process]:
        """The renderer that a peer names, or else all of its browser's. Only ever `uid`'s own."""
        peer_pids = _status(peer_pid, "NSpid")
        if renderer_pid is None:
            pids = self._renderers(uid, peer_pid)
        elif len(peer_pids) > 1:  # the peer means a pid in its own namespace
            level = len(peer_pids) - 1
            pids = [
                pid
                for pid in self._renderers(uid, peer_pid)
                if _status(pid, "NSpid")[level : level + 1] == [renderer_pid]
            ]
        else:
            words = command_of(renderer_pid)  # none for a kernel thread
            # Every later renderer would inherit a zygote's placement.
            pids = [renderer_pid] if words and "--type=zygote" not in words else []
        # The start time is read first: if the pid changes hands meanwhile, it will not match.
        found = [Process(pid, _stat(pid)[1]) for pid in pids[:MAX_RENDERERS] if pid != os.getpid()]
        return [process for process in found if _belongs(process.pid, uid)]

    def _renderers(self, uid: int, pid: int) -> list[int]:
        self.census()
        for _ in range(_MAX_HOPS + 1):
            if not _belongs(pid, uid):
                break
            if renderers := list(self._descend(pid)):
                return renderers
            pid = _stat(pid)[0]
        return []

    def _descend(self, browser: int) -> Iterator[int]:
        """Only through a browser's helpers, or a shell would own every browser that it started."""
        pending, seen = list(self._children.get(browser, ())), {browser}
        while pending:
            pid = pending.pop()
            if pid in seen or not (words := command_of(pid)):
                continue
            seen.add(pid)
            if _is_renderer(words):
                yield pid
            elif _is_helper(words):
                pending += self._children.get(pid, ())


def all_pids() -> set[int]:
    return set(map(int, filter(str.isdecimal, os.listdir("/proc"))))


def cgroup_of(pid: int) -> str:
    """Its place in the cgroup v2 tree."""
    lines = read_text(f"/proc/{pid}/cgroup").split("\n")
    return next((line[3:] for line in lines if line.startswith("0::")), "")


def _is_renderer(words: list[str]) -> bool:
    return (
        ("--type=renderer" in words and "--extension-process" not in words)
        or ("-contentproc" in words and words[-1] == "tab")
        or words[0].endswith(_WEBKIT_RENDERERS)
    )


def _is_helper(words: list[str]) -> bool:
    return "--type=zygote" in words or "-contentproc" in words or words[0].endswith(_SANDBOXES)


def command_of(pid: int) -> list[str]:
    # Chromium rewrites its arguments as one string.
    return read_text(f"/proc/{pid}/cmdline").replace("\0", " ").split()


def _belongs(pid: int, uid: int) -> bool:
    """All of its uids count: a set-uid program that the user started is not the user's."""
    status = read_text(f"/proc/{pid}/status")
    return set(_field(status, "Uid")) == {uid} and _field(status, "Tgid") == [pid]


def _status(pid: int, name: str) -> list[int]:
    return _field(read_text(f"/proc/{pid}/status"), name)


def _field(status: str, name: str) -> list[int]:
    return [int(word) for word in status.partition(f"\n{name}:")[2].partition("\n")[0].split()]


def _stat(pid: int) -> tuple[int, int]:
    """The parent and the start time, or (0, -1) once it has gone."""
    fields = read_text(f"/proc/{pid}/stat").rpartition(")")[2].split()
    return (int(fields[1]), int(fields[19])) if fields else (0, -1)
