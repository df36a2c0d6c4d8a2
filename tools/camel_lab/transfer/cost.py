"""Times the real training process, start-up included, on a full store of reports."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from camel_lab.bench.inputs import add_reports
from cameld.board import load_board
from cameld.errors import UserError
from cameld.learn.store import Store
from cameld.learn.store_fps import MOST_SAMPLES, fingerprint
from cameld.learn.trainer import command, environment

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
    board = load_board(_BOARD)
    with tempfile.TemporaryDirectory(prefix="camel-lab-") as scratch:
        user = add_reports(Store(Path(scratch)), 0, board, MOST_SAMPLES)
        trainer = command(Path(scratch), fingerprint(board), ["0"])
        never_written, kept_open = os.pipe()
        try:
            printed = subprocess.check_output(
                [sys.executable, "-c", _WATCHER, *trainer],
                stdin=never_written,
                env=environment(),
            )
        finally:
            os.close(never_written)
            os.close(kept_open)
        if not user.shelf.generations():
            raise UserError("the trainer made no model, so its cost means nothing")
    return dict(zip(("retraining_s", "retraining_mb"), map(float, printed.split()), strict=True))
