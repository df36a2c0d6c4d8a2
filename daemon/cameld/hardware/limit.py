"""The journal's record of one frequency limit that we hold, and how to give it back.

A running daemon sees who writes to a limit (see `request`), and simply calls `give_back`. After a
kill nobody was watching, so `undo` has to tell from the limit in force whether the request is
still ours:

- If it shows our value, or what that value has read back as, it is ours.
- If it is looser than our value, somebody has written since, and their value stays.
- If it is tighter, it is either an operator's request or the kernel's own limit on top of ours.
  Heat, or a cap that the firmware publishes, settles that. Otherwise any write could raise an
  operator's cap, so the record stays until the limit has moved.
"""

import errno
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from cameld.hardware import cpufreq, devfreq
from cameld.hardware.sysfs import Node, is_plain, read_int
from cameld.hardware.thermal import is_cooling

_NO_LIMIT = {cpufreq.CAP: cpufreq.NO_CAP, cpufreq.FLOOR: 0, devfreq.CAP: 0, devfreq.FLOOR: 0}
HIDDEN = errno.EAGAIN  # what `undo` raises while it cannot tell whose the request is

# cpufreq applies a write through a work item, usually within microseconds.
_SETTLE_PAUSES_S = (0.0002, 0.001, 0.004, 0.015, 0.03, 0.05)


class Limit(NamedTuple):
    path: str  # under the root
    found: int  # what it read before our first write
    was_open: bool  # nobody had asked for a limit; otherwise `found` was somebody's request
    # Our last write comes last. Before it are the one that it replaces, in case we die in between,
    # and how those two have read back, if that was different.
    ours: tuple[int, ...]
    slack: int  # how far the driver may round

    @classmethod
    def parse(cls, text: str) -> "Limit":
        state, found, ours, slack, path = text.split(" ", 4)
        if Path(path).name not in _NO_LIMIT:
            raise ValueError(f"{path} is not a frequency limit")
        values = tuple(map(int, ours.split(",")))
        return cls(path, int(found), state == "open", values, int(slack))

    @classmethod
    def parse_format_1(cls, text: str) -> "Limit":
        return cls.parse(f"set {text}")

    def line(self) -> str:
        state = "open" if self.was_open else "set"
        ours = ",".join(map(str, self.ours))
        return f"request {state} {self.found} {ours} {self.slack} {self.path}"

    @property
    def key(self) -> str:
        return self.path

    def shows_ours(self, value: int) -> bool:
        return any(abs(value - ours) <= self.slack for ours in self.ours)

    def give_back(self, node: Node, may_boost: bool = True) -> int:
        """Replace our request with the one that was there before. Returns the last write."""
        if self.was_open:
            no_limit = _NO_LIMIT[node.path.name]
            request = cpufreq.open_cap(node.path.parent) if may_boost and no_limit else no_limit
            node.write(request)
            # Some files show a request as it was written. Leave those reading as we found them.
            if node.read() != no_limit or self.found == no_limit:
                return request
        node.write(self.found)
        return self.found

    def undo(self, root: Path) -> None:
        """This waits for the kernel, since until it has caught up our cap could hide a floor."""
        with closing(Node(root / self.path)) as node:
            now = node.read()
            if self.undo_through(node, root) and self.shows_ours(now):
                _await_change(node, now)

    def undo_through(self, node: Node, root: Path) -> bool:
        """Give the limit back if the request is still ours, and say whether it was."""
        if is_ours := self._is_still_ours(root, node, node.read()):
            self.give_back(node)
        return is_ours

    @property
    def _is_floor(self) -> bool:
        return self.path.endswith("min_freq")

    def _is_tighter(self, value: int, than: int) -> bool:
        return value > than if self._is_floor else value < than

    def _is_still_ours(self, root: Path, node: Node, now: int) -> bool:
        if self.shows_ours(now) or (self.was_open and now == _NO_LIMIT[node.path.name]):
            return True
        if not self._is_tighter(now, self.ours[-1]):
            # A floor never reads above the cap, so a low cap can hide ours.
            return self._is_floor and now == read_int(
                str(node.path).replace("min_freq", "max_freq")
            )
        if not self._is_floor and (
            is_cooling(root, node.path.parent) or now == read_int(node.path.with_name("bios_limit"))
        ):
            return True
        if is_plain(node.path):
            return False
        raise OSError(HIDDEN, "A tighter limit is in force, which may be yours")


def _await_change(node: Node, before: int) -> None:
    for pause_s in _SETTLE_PAUSES_S:
        if node.read() != before:
            return
        time.sleep(pause_s)
