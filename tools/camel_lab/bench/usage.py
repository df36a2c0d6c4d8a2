"""What one run of a program costs."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any, NamedTuple

from cameld.errors import UserError

_MOST_RUNS = 7
# The kernel's peak for a child starts from its parent's size, so the parent must be small.
# It also adopts orphans, or Chromium's helpers would not be counted.
_WATCHER = """
import contextlib, ctypes, os, resource, sys, time
PR_SET_CHILD_SUBREAPER = 36
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start_s = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status = os.waitpid(child, 0)
wall_s = time.perf_counter() - start_s
with contextlib.suppress(ChildProcessError):
    while os.waitpid(-1, os.WNOHANG)[0]:
        pass
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(wall_s, used.ru_utime + used.ru_stime, used.ru_maxrss)
sys.exit(status != 0)
"""


class Usage(NamedTuple):
    wall_ms: float
    cpu_ms: float
    peak_mb: float | None  # resident, in the largest process


def run(command: Sequence[str | os.PathLike[str]], **options: Any) -> Usage:
    """From the start of its process to the end. `options` are those of `subprocess.run`."""
    watched = [sys.executable, "-Sc", _WATCHER, *command]
    done = subprocess.run(watched, capture_output=True, text=True, errors="replace", **options)
    if done.returncode:
        raise UserError(f"{command[0]} failed: {done.stderr.strip()[-500:]}")
    wall_s, cpu_s, peak_kib = map(float, done.stdout.split())
    return Usage(wall_s * 1e3, cpu_s * 1e3, peak_kib * 1024 / 1e6)


def typical(once: Callable[[], Usage], patience_s: float = 1.5) -> Usage:
    """The medians of a few runs, or of fewer if they have taken `patience_s`."""
    runs = [once()]
    while len(runs) < _MOST_RUNS and sum(each.wall_ms for each in runs) < patience_s * 1e3:
        runs.append(once())
    wall_ms, cpu_ms, peak_mb = zip(*runs, strict=True)
    return Usage(median(wall_ms), median(cpu_ms), peak_mb[0] and median(peak_mb))
