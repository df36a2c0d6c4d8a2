"""How much CPU time each client's drawing processes have used since it was last read."""

from collections.abc import Iterable

from cameld.hardware.processes import cpu_time_s


class CpuTimes:
    def __init__(self) -> None:
        self._last_s: dict[int, dict[int, float]] = {}  # by client, then by pid

    def take_s(self, client: int, pids: Iterable[int]) -> float | None:
        """None unless some process was there at both readings."""
        before_s, total_s = self._last_s.get(client, {}), None
        now_s = self._last_s[client] = {}
        for pid in pids:
            if (used_s := cpu_time_s(pid)) is not None:
                now_s[pid] = used_s
                if pid in before_s:
                    total_s = (total_s or 0.0) + max(used_s - before_s[pid], 0.0)
        return total_s

    def forget(self, client: int) -> None:
        self._last_s.pop(client, None)
