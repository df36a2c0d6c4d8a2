"""One frequency limit that we hold, and how to give it back.

The kernel keeps one request per limit for all of userspace, and shows only the limit in force:
the tighter of that request and its own, such as a thermal cap. So:

- We take a limit only while it is wide open (see `clock`). Giving it back then means asking for
  no limit, and a value that we merely read can never become a request.
- Whoever writes after us has replaced our request. Their value stays.
"""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from cameld.hardware import cpufreq, devfreq
from cameld.hardware.sysfs import Node, read_int
from cameld.hardware.thermal import is_cooling

_NO_LIMIT = {cpufreq.CAP: 2**31 - 1, cpufreq.FLOOR: 0, devfreq.CAP: 0, devfreq.FLOOR: 0}

# cpufreq applies a write through a work item, usually within microseconds.
_SETTLE_PAUSES_S = (0.0002, 0.001, 0.004, 0.015, 0.03, 0.05)


class Limit(NamedTuple):
    path: str  # under the root
    found: int  # what it read before our first write
    ours: tuple[int, ...]  # our last write, after those earlier ones that it may still show
    slack: int  # how far the driver may round

    @classmethod
    def parse(cls, text: str) -> "Limit":
        found, ours, slack, path = text.split(" ", 3)
        if Path(path).name not in _NO_LIMIT:
            raise ValueError(f"{path} is not a frequency limit")
        return cls(path, int(found), tuple(map(int, ours.split(","))), int(slack))

    def line(self) -> str:
        return f"limit {self.found} {','.join(map(str, self.ours))} {self.slack} {self.path}"

    @property
    def key(self) -> str:
        return self.path

    @property
    def is_floor(self) -> bool:
        return self.path.endswith("min_freq")

    def shows_ours(self, value: int) -> bool:
        return value in self.ours or any(abs(value - ours) <= self.slack for ours in self.ours)

    def undo(self, root: Path) -> None:
        with closing(Node(root / self.path)) as node:
            self.undo_through(node, root)

    def undo_through(self, node: Node, root: Path) -> None:
        now = node.read()
        if node.plain:
            if self.shows_ours(now) or self._hidden_by_heat(root, now):
                node.write(self.found)
            return
        if not self._is_expected(root, now):
            now = _settle(node, lambda value: self._is_expected(root, value))
            if not (self._is_expected(root, now) or self._survives(node, now)):
                return
        directory, _, name = str(node.path).rpartition("/")
        node.write(_NO_LIMIT[name])
        if name == cpufreq.CAP and self._hides_floor(directory):
            _settle(node, lambda value: value != now)

    def _is_expected(self, root: Path, now: int) -> bool:
        """Whether `now` is what we would see if nobody had written since we did."""
        if self.shows_ours(now) or now == self.found:
            return True
        if self.is_floor:
            cap = read_int(root / (self.path.removesuffix("min_freq") + "max_freq"))
            return now == cap and now < max(self.ours)  # a floor never reads above the cap
        return self._hidden_by_heat(root, now)

    def _hidden_by_heat(self, root: Path, now: int) -> bool:
        below = not self.is_floor and now < max(self.ours)
        return below and is_cooling(root, (root / self.path).parent)

    def _survives(self, node: Node, now: int) -> bool:
        """Whether our request is still there, hidden behind a tighter limit of the kernel's.

        Only repeating it can tell. If the limit then moves, it was an operator's, and goes back.
        """
        if (now < self.ours[-1]) == self.is_floor:
            return False  # looser than ours, which only another write can bring about
        node.write(self.ours[-1])
        if _settle(node, lambda value: value != now) == now:
            return True
        node.write(now)
        return False

    def _hides_floor(self, policy: str) -> bool:
        """A floor that is pressed against this cap shows its own value only once the cap lifts."""
        floor = read_int(f"{policy}/{cpufreq.FLOOR}") or 0
        return self.shows_ours(floor) and floor != read_int(f"{policy}/cpuinfo_min_freq")


def _settle(node: Node, done: Callable[[int], bool]) -> int:
    for pause_s in _SETTLE_PAUSES_S:
        if done(value := node.read()):
            return value
        time.sleep(pause_s)
    return node.read()
