"""The daemon's CPU time for each thing that the relay says to it, with the wake-up that it causes.

This is what the simulator charges as energy. It includes whatever follows the reply: statistics,
learning, looking for new renderers, and reviewing the limits after a gesture.
"""

import contextlib
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean, median

import msgpack

from camel_lab.bench.speed import scheduled
from camel_lab.common.daemon import Daemon
from cameld.errors import UserError
from cameld.protocol.client import Client
from cameld.protocol.messages import Frames, Gesture, Page, Smoothness, to_map

_TARGET_FPS = 50.0
_PAUSE_S = 0.21  # a report of a shorter window is neither weighed nor learned from
_BROWSER = """
import subprocess
kinds = "gpu-process", "renderer", "renderer"
children = [subprocess.Popen(["sh", "-c", "read _", f"--type={kind}"]) for kind in kinds]
print(flush=True)
for child in children:
    child.wait()
"""

Step = tuple[str, list[Page | Gesture | Frames]]


def of_messages(daemon: Daemon, rounds: Iterable[int]) -> dict[str, dict[str, float]]:
    """Median and mean microseconds."""
    samples_us: dict[str, list[float]] = defaultdict(list)
    with browser() as pid, relay(daemon) as client:
        for number in rounds:
            for name, messages in steps(pid, number):
                before_ns, _ = scheduled(daemon)
                say(client, messages)
                samples_us[name].append((scheduled(daemon)[0] - before_ns) / 1000)
    return {name: {"median": median(us), "mean": fmean(us)} for name, us in samples_us.items()}


def steps(pid: int, number: int) -> list[Step]:
    """One page and one scroll. The messages of a step are sent in one write, as the relay's are."""
    seq, frames = 4 * number, Frames(pid, _TARGET_FPS, _PAUSE_S * 1000, _TARGET_FPS)
    return [
        ("page", [Page(pid, {}, browser_pid=pid)]),
        ("first_gesture", [Gesture(pid, seq, "scroll", "begin", 500.0, lasted_ms=150.0)]),
        ("frames", [frames]),
        ("renewal", [Gesture(pid, seq + 1, "scroll", "update", 600.0)]),
        ("frames_and_renewal", [frames, Gesture(pid, seq + 2, "scroll", "update", 500.0)]),
        ("gesture_end", [Gesture(pid, seq + 3, "scroll", "end", 0.0)]),
    ]


def say(client: Client, messages: list[Page | Gesture | Frames]) -> None:
    """Returns once the daemon has had time to finish with them."""
    client.socket.sendall(b"".join(msgpack.packb(to_map(each)) for each in messages))
    time.sleep(_PAUSE_S)
    while reply := client.receive(0):
        if reply["type"] == "error":
            raise UserError(f"cameld refused a message: {reply['message']}")


@contextlib.contextmanager
def relay(daemon: Daemon) -> Iterator[Client]:
    """A client that paces frames, for a user who accepts fewer than the display shows."""
    with daemon.connect() as client:
        client.request(Smoothness(_TARGET_FPS), "smoothness")
        client.hello("camel-lab", can_drop_events=True, reports_frames=True, paces_frames=True)
        yield client
        client.request(Smoothness("auto"), "smoothness")


@contextlib.contextmanager
def browser() -> Iterator[int]:
    """Idle processes that pass for Chromium's, so that the daemon has some to keep track of."""
    command = [sys.executable, "-Sc", _BROWSER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        yield process.pid
