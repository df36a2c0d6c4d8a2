"""What /proc says about a process, and which processes draw a browser's frames.

A frame passes through a renderer, a GPU or compositing process, and the browser's own process,
which takes the input and talks to the display. Each is known by its command line, except for the
browser itself, which is the process that the renderers descend from. The search passes only
through a browser's helpers (zygotes, fork servers, sandboxes), and never returns one of those.
"""

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from cameld.hardware.sysfs import read_int, read_text

MAX_PROCESSES = 64  # of one client
_MAX_HOPS = 3  # from a native host up to its browser, through wrapper scripts
_LAST_PID = "/proc/sys/kernel/ns_last_pid"  # of any new process or thread; some kernels lack it
_MOST_TRIED = 64  # new pids; beyond this, it is cheaper to list /proc
_CPUCLOCK_SCHED = 2
_WEBKIT_RENDERERS = ("WebKitWebProcess", "WPEWebProcess")
_WEBKIT_GPU_PROCESSES = ("WebKitGPUProcess", "WPEGPUProcess")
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


class Finder:
    """Remembers the process tree, so that only what is new in it has to be read."""

    def __init__(self) -> None:
        self._last_pid = 0
        self.visited: set[int] = set()  # by the last search; only their children could change it
        self._parents: dict[int, int] = {}
        self._children: dict[int, list[int]] = {}

    def find(
        self, uid: int, peer_pid: int, renderer_pid: int | None, browser_pid: int | None = None
    ) -> list[Process]:
        """A browser's drawing processes, with all its renderers or the one that the peer names.

        They are only ever `uid`'s own. The search for the browser starts at the peer, or at
        `browser_pid`, which a peer in another pid namespace cannot give.
        """
        self.visited = set()
        level = len(_status(peer_pid, "NSpid")) - 1
        if renderer_pid is not None and level < 1:
            pids = self._around(uid, renderer_pid)
        else:
            given = browser_pid and level < 1 and belongs(browser_pid, uid)
            shared, renderers = self._search(
                uid, browser_pid if browser_pid and given else peer_pid
            )
            if renderer_pid is not None:  # the peer means a pid in its own namespace
                inner = {pid: _status(pid, "NSpid")[level : level + 1] for pid in renderers}
                renderers = [pid for pid in renderers if inner[pid] == [renderer_pid]]
            pids = shared + renderers if renderers else []
        # The start time is read first: if the pid changes hands meanwhile, it will not match.
        found = [process_of(pid) for pid in pids[:MAX_PROCESSES] if pid != os.getpid()]
        return [process for process in found if belongs(process.pid, uid)]

    def _update_tree(self) -> None:
        newest = last_pid()
        if newest and newest == self._last_pid:
            return
        self._last_pid, pids, known = newest, all_pids(), self._parents
        if pids != known.keys():
            self._parents = {pid: known[pid] if pid in known else parent_of(pid) for pid in pids}
            self._children = defaultdict(list)
            for pid, parent in self._parents.items():
                self._children[parent].append(pid)

    def _around(self, uid: int, renderer: int) -> list[int]:
        """A named renderer, after its browser's shared processes if we can tell its browser."""
        words = command_of(renderer)  # none for a kernel thread
        if not (words and belongs(renderer, uid)) or _is_zygote(words):
            return []
        if not _is_renderer(words):
            return [renderer]
        ancestors = lineage(renderer)[1:]
        browser = next((pid for pid in ancestors if not _is_helper(command_of(pid))), 0)
        return [*self._search(uid, browser, hops=0)[0], renderer]

    def _search(self, uid: int, pid: int, hops: int = _MAX_HOPS) -> tuple[list[int], list[int]]:
        """The browser at or above `pid` with its GPU process, and then its renderers."""
        self._update_tree()
        for _ in range(hops + 1):
            if not belongs(pid, uid):
                break
            below = dict(self._descend(pid))
            self.visited.update([pid], below)
            renderers = [child for child, words in below.items() if _is_renderer(words)]
            if renderers and not _is_helper(command_of(pid)):
                return [pid, *(each for each, words in below.items() if _is_gpu(words))], renderers
            pid = parent_of(pid)
        return [], []

    def _descend(self, browser: int) -> Iterator[tuple[int, list[str]]]:
        """Only through a browser's helpers, or a shell would own every browser that it started."""
        pending, seen = list(self._children.get(browser, ())), {browser}
        while pending:
            pid = pending.pop()
            if pid in seen or not (words := command_of(pid)):
                continue
            seen.add(pid)
            yield pid, words
            if _is_helper(words):
                pending += self._children.get(pid, ())


def last_pid() -> int:
    """The number that the newest process or thread got, or 0 if the kernel does not say."""
    return read_int(_LAST_PID) or 0


def born_since(pid: int) -> list[int]:
    """The processes that started after `last_pid` gave `pid`; with 0, all of them."""
    if not (pid and (newest := last_pid())):
        return list(all_pids())
    if 0 <= newest - pid <= _MOST_TRIED:
        return [each for each in range(pid + 1, newest + 1) if cpu_time_s(each) is not None]
    pids = _pids_up_to(newest)
    if newest < pid:  # the numbers have wrapped around
        return [each for each in pids if not newest < each <= pid]
    return [each for each in pids if pid < each <= newest]


@lru_cache(maxsize=1)
def _pids_up_to(newest: int) -> set[int]:
    """One listing of /proc serves every process that a gesture's end frees."""
    return all_pids()


def lineage(pid: int) -> list[int]:
    """A process and its ancestors, nearest first."""
    pids: list[int] = []
    while pid and pid not in pids:
        pids.append(pid)
        pid = parent_of(pid)
    return pids


def parent_of(pid: int) -> int:
    return _stat(pid)[0]


def cpu_time_s(pid: int) -> float | None:
    """Of all its threads. None if it has gone, or if the number is a mere thread's."""
    try:
        # The id that clock_getcpuclockid(3) makes. Unlike /proc, it counts in nanoseconds.
        return time.clock_gettime(~pid << 3 | _CPUCLOCK_SCHED)
    except OSError:
        return None


def process_of(pid: int) -> Process:
    return Process(pid, _stat(pid)[1])


def owner_of(pid: int) -> int:
    return next(iter(_status(pid, "Uid")), -1)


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


def _is_gpu(words: list[str]) -> bool:
    return (
        "--type=gpu-process" in words
        or ("-contentproc" in words and words[-1] == "gpu")
        or words[0].endswith(_WEBKIT_GPU_PROCESSES)
    )


def _is_zygote(words: list[str]) -> bool:
    return "--type=zygote" in words or ("-contentproc" in words and words[-1] == "forkserver")


def _is_helper(words: list[str]) -> bool:
    return bool(words) and (_is_zygote(words) or words[0].endswith(_SANDBOXES))


def command_of(pid: int) -> list[str]:
    # Chromium rewrites its arguments as one string.
    return read_text(f"/proc/{pid}/cmdline").replace("\0", " ").split()


def belongs(pid: int, uid: int) -> bool:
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
