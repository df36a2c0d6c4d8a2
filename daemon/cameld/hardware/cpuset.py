"""Confines all the drawing processes of a browser that `camelctl run` started, with one write.

They stay inside their user's own scope, which `launch` has split into two leaves. The user names
those directories, so we write only to files that the user owns and could have written anyway.
Whatever a process in the render leaf starts is born there, so the one write frees that too.
"""

import errno
import os
import re
from pathlib import Path
from typing import NamedTuple

from cameld.hardware.processes import Process, cgroup_of
from cameld.hardware.sysfs import CPU, format_cpus, parse_cpus, read_cpus

MOUNT = "sys/fs/cgroup"
UNIT_PREFIX = "app-cameld-"
MAIN, RENDER = "main", "render"

_LEAF = re.compile(rf"/((?:[^/]+/)*{UNIT_PREFIX}[^/]+\.scope)/({MAIN}|{RENDER})")


class Leaf(NamedTuple):
    path: str  # under the root
    uid: int

    def write(self, root: Path, name: str, text: str) -> None:
        fd = os.open(f"{root}/{self.path}/{name}", os.O_WRONLY | os.O_NOFOLLOW)
        try:
            if os.fstat(fd).st_uid != self.uid:
                raise OSError(errno.EPERM, "The cgroup belongs to another user")
            os.pwrite(fd, f"{text}\n".encode(), 0)
        finally:
            os.close(fd)


def adopt(root: Path, process: Process, uid: int) -> Leaf | None:
    """Move a process to its scope's render leaf, once. None if it has no such leaf."""
    match = _LEAF.fullmatch(cgroup_of(process.pid))
    if not match or ".." in match[1].split("/"):
        return None
    leaf = Leaf(f"{MOUNT}/{match[1]}/{RENDER}", uid)
    try:
        if (root / leaf.path / "cpuset.cpus").lstat().st_uid != uid:
            return None
        if match[2] == MAIN and process.is_alive():
            leaf.write(root, "cgroup.procs", str(process.pid))
    except OSError:
        return None  # affinity will do
    return leaf


class Cpuset(NamedTuple):
    leaf: Leaf
    home: frozenset[int]
    ours: frozenset[int]

    @classmethod
    def plan(cls, root: Path, leaf: Leaf, cpus: frozenset[int]) -> "Cpuset | None":
        """None if it has gone, may not use those CPUs, or is confined to them already."""
        path = f"{root}/{leaf.path}/cpuset.cpus"
        if not os.path.exists(path):
            return None
        # An empty cpuset inherits, but one that has processes cannot be emptied again.
        home = read_cpus(path) or read_cpus(f"{root}/{CPU}/possible")
        ours = home & cpus
        return cls(leaf, home, ours) if ours and ours != home else None

    @classmethod
    def parse(cls, text: str) -> "Cpuset":
        uid, home, ours, path = text.split(" ", 3)
        return cls(Leaf(path, int(uid)), parse_cpus(home), parse_cpus(ours))

    def line(self) -> str:
        masks = f"{format_cpus(self.home)} {format_cpus(self.ours)}"
        return f"cpuset {self.leaf.uid} {masks} {self.leaf.path}"

    @property
    def key(self) -> str:
        return self.leaf.path

    def apply(self, root: Path) -> None:
        self.leaf.write(root, "cpuset.cpus", format_cpus(self.ours))

    def undo(self, root: Path) -> None:
        if read_cpus(f"{root}/{self.leaf.path}/cpuset.cpus") == self.ours:
            self.leaf.write(root, "cpuset.cpus", format_cpus(self.home))
