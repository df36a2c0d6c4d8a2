"""Times the real training process, start-up included, on a full store of reports."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from cameld.board import load_board
from cameld.errors import UserError
from cameld.learn.store import Store
from cameld.learn.store_fps import MOST_SAMPLES, BoardFps, Report, Sample, UserFps, today
from cameld.learn.trainer import command, environment
from cameld.policy.frontier import frontier
from cameld.predict.fps import knobs
from cameld.protocol.messages import KINDS

_BOARD = "odroid-xu3"
# The kernel's peak for a child starts from its parent's size, so the parent must be small.
_WATCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


def retraining_cost() -> dict[str, float]:
    """CPU seconds, which on one core are its duration, and the peak of resident memory."""
    with tempfile.TemporaryDirectory(prefix="camel-lab-") as scratch:
        user = _fill(Store(Path(scratch)))
        never_written, kept_open = os.pipe()
        try:
            printed = subprocess.check_output(
                [sys.executable, "-c", _WATCHER, *command(Path(scratch), _BOARD, ["0"])],
                stdin=never_written,
                env=environment(),
            )
        finally:
            os.close(never_written)
            os.close(kept_open)
        if not user.shelf.generations():
            raise UserError("the trainer made no model, so its cost means nothing")
    return dict(zip(("retraining_s", "retraining_mb"), map(float, printed.split()), strict=True))


def _fill(store: Store) -> UserFps:
    """With what a board would report that is a third as fast as the models think."""
    random, board = np.random.default_rng(0), load_board(_BOARD)
    base, rungs = BoardFps(store, _BOARD).load()[0], frontier(board)
    reports = []
    for number in range(MOST_SAMPLES):
        kind, page = KINDS[number % len(KINDS)], number // 40
        features = dict.fromkeys(base.models[kind].names, float(page))
        row = knobs(board, rungs[random.integers(len(rungs))].setting, random.uniform(100, 3000))
        most_fps = base.models[kind].capacity(features, np.array([row], dtype=np.float32))[0]
        fps = min(float(most_fps) * random.lognormal(0, 0.1) / 3, 60)
        sample = Sample(kind, page, features, row, 60, fps, fps < 60)
        reports.append(Report(sample, base.basis(kind), today(), sample.limited, capped=True))
    user = UserFps(store, 0)
    user.reports.append(reports)
    return user
