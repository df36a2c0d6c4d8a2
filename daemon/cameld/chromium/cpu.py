"""The CPU time that a browser has used, by group of threads."""

import os
import random
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from cameld.chromium.browser import Browser, process_type
from cameld.chromium.devtools import BrowserError
from cameld.chromium.runs import THREADS

_BROWSER, _COMPOSITOR, _MAIN, _RASTER, _GPU = range(len(THREADS))

# By `--type`. What a renderer does outside its named threads is nearly all raster and decoding.
# Utility processes are left out: with the network off, only tracing keeps one busy.
_PROCESS_GROUPS = {"": _BROWSER, "renderer": _RASTER, "gpu-process": _GPU}
_RENDERER_GROUPS = {"Compositor": _COMPOSITOR, "Chrome_ChildIOT": _COMPOSITOR}
_OUR_OVERHEAD = {"DevToolsPipeHan", "PerfettoTrace"}

# At rest: under this much CPU time, in a wait that is longer than a frame.
_REST_MS, _REST_S = 2.0, 0.02

_PROBE = bytes(random.Random(0).choices(range(16), k=3000))


def probe_ms() -> float:
    """The CPU time of a small fixed job, which tells how fast this machine is just now."""
    before_s = time.thread_time()
    zlib.compress(_PROBE)
    return (time.thread_time() - before_s) * 1e3


def cpu_clock(pid: int) -> int:
    """What clock_getcpuclockid(3) gives, which Python does not wrap."""
    return (~pid << 3) | 2


class CpuMeter:
    """Reads whole processes, so that threads that come and go count, less their named threads."""

    def __init__(self, browser: Browser) -> None:
        self._clocks: list[tuple[int, int]] = []
        self._threads: list[tuple[int, int, int | None]] = []  # descriptor, from group, to group
        for process in browser.processes():
            with suppress(psutil.Error, OSError):
                if (group := _PROCESS_GROUPS.get(process_type(process))) is not None:
                    self._add(process.pid, group)

    def _add(self, pid: int, group: int) -> None:
        self._clocks.append((cpu_clock(pid), group))
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                name = (task / "comm").read_text().strip()
                own = _MAIN if int(task.name) == pid else _RENDERER_GROUPS.get(name)
                if name in _OUR_OVERHEAD:
                    self._threads.append((os.open(task / "schedstat", os.O_RDONLY), group, None))
                elif group == _RASTER and own is not None:
                    self._threads.append((os.open(task / "schedstat", os.O_RDONLY), group, own))

    def read_ms(self) -> list[float]:
        """Running totals, in the order of THREADS."""
        totals = [0.0] * len(THREADS)
        try:
            for descriptor, source, target in self._threads:
                used_ms = int(os.pread(descriptor, 64, 0).split()[0]) / 1e6
                totals[source] -= used_ms
                if target is not None:
                    totals[target] += used_ms
            for clock, group in self._clocks:
                totals[group] += time.clock_gettime_ns(clock) / 1e6
        except OSError:
            raise BrowserError("One of Chromium's processes ended during a gesture.") from None
        return totals

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for descriptor, _source, _target in self._threads:
            os.close(descriptor)


def settle(browser: Browser, limit_s: float = 0.15) -> None:
    """Wait until the browser rests. A page with an animation never does, hence the limit."""
    deadline_s = time.monotonic() + limit_s
    with suppress(BrowserError), CpuMeter(browser) as meter:
        used_ms = sum(meter.read_ms())
        while time.monotonic() < deadline_s:
            time.sleep(_REST_S)
            before_ms, used_ms = used_ms, sum(meter.read_ms())
            if used_ms - before_ms < _REST_MS:
                return
