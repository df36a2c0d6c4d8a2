"""Helpers for tests that talk to a real daemon."""

import itertools
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from cameld.protocol.messages import Gesture, Page

PAGE = Page(1, {"nodes": 800.0, "depth": 14.0, "text_share": 0.4})
# A display on which even an uncalibrated user, who gets only even cadences, is given fewer frames
# in a slow scroll.
AT_120_HZ = {"refresh_hz": 120, "input_hz": 120}
_SEQ = itertools.count(1)


@contextmanager
def short_folder():
    """For what tmp_path cannot do: hold a socket, whose path must be short, and admit others."""
    with tempfile.TemporaryDirectory(prefix="cameld-") as directory:
        Path(directory).chmod(0o755)
        yield Path(directory)


def until(condition, timeout_s=30, what="the condition", pause_s=0.005):
    """Returns the first true `condition()`. For a state of which no event tells."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, f"gave up waiting for {what}"
        time.sleep(pause_s)
    return value


def browse(client, name="browser", **abilities):
    """Make `client` a browser with one page open."""
    client.hello(name, **{"can_drop_events": True, "reports_frames": True, **abilities})
    client.page(PAGE)
    return client


def scroll(client, phase="begin", speed=80.0, **more):
    return client.gesture(Gesture(PAGE.page, next(_SEQ), "scroll", phase, speed, **more))


def program(module, *args, **options):
    """Run an entry point to its end."""
    command = [sys.executable, "-c", f"from {module} import main; main()", *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
