"""Times the daemon from outside, through its socket."""

import socket
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import msgpack
import numpy as np
import psutil

from camel_lab.bench import references
from camel_lab.bench.rig import connect_browser
from camel_lab.common.daemon import Daemon
from cameld.errors import UserError
from cameld.protocol.messages import KINDS, Frames, Gesture, Page, to_map

# A frame passes between messages, which is long enough for caches and cores to go cold.
_FRAME_S = 1 / 60
_SPEEDS_PX_S = (80.0, 250.0, 600.0, 1500.0, 4000.0)
_FRAMES_A_REPORT = 15
_UNSTEADINESS = 0.15  # of a real finger's speed: an even one would let most updates be skipped
_WARMING_ROUNDS = 2


def replies(daemon: Daemon, pages: Sequence[Page], rounds: Iterable[int]) -> dict[str, Any]:
    """Median and p99 microseconds. Each round takes one of each, so that noise hits all alike."""
    samples_us: dict[str, list[float]] = defaultdict(list)

    def clock(name: str, work: Callable[[], object]) -> None:
        start_ns = time.perf_counter_ns()
        work()
        samples_us[name].append((time.perf_counter_ns() - start_ns) / 1000)

    def spaced(name: str, work: Callable[[], object]) -> None:
        clock(name, work)
        time.sleep(_FRAME_S)

    search = references.paper_search()
    with connect_browser(daemon) as client, references.echo() as echo:
        daemon_end = client.socket
        daemon_end.setblocking(True)  # as the echo's is: a timeout would add a poll to each call
        for number in rounds:
            page = replace(pages[number % len(pages)], page=number)
            kind, speed = KINDS[number % len(KINDS)], _SPEEDS_PX_S[number % len(_SPEEDS_PX_S)]
            begin = Gesture(number, number, kind, "begin", speed, scroll_y=0.0)
            before_ns, _ = scheduled(daemon)
            spaced("page", exchange(daemon_end, page, b"layout"))
            samples_us["page_cpu"].append((scheduled(daemon)[0] - before_ns) / 1000)
            time.sleep(_FRAME_S)
            first = exchange(daemon_end, begin, b"decision")
            spaced("first_gesture", first)
            end = exchange(daemon_end, replace(begin, phase="end"), b"decision")
            clock("gesture_end", end)
            for _ in range(_WARMING_ROUNDS):
                first()
                end()
            clock("first_gesture_hot", first)
            end()
            time.sleep(_FRAME_S)
            spaced("echo", exchange(echo, begin, b"gesture"))
            clock("paper_search", search)
            spaced("paper_search_hot", search)
    return {
        name: {"median": median(values), "p99": float(np.percentile(values, 99))}
        for name, values in samples_us.items()
    }


def each_with_a_process(rounds: Iterable[int]) -> Iterator[int]:
    """A page often comes with a new renderer, and the daemon then has to search /proc."""
    for number in rounds:
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE):
            time.sleep(_FRAME_S)
            yield number


def exchange(peer: socket.socket, message: Page | Gesture, expected: bytes) -> Callable[[], None]:
    data = msgpack.packb(to_map(message))

    def once() -> None:
        peer.sendall(data)
        heard = b""
        while expected not in heard:  # a table of targets may come first
            heard += (more := peer.recv(65536))
            if not more or b"error" in heard:
                raise UserError(f"expected {expected.decode()} from cameld: {heard[-200:]!r}")

    return once


def scrolling_share(daemon: Daemon, page: Page, seconds: float, frames_an_update: int) -> float:
    """The share of one core that the daemon uses during one long scroll."""
    with connect_browser(daemon) as client:
        client.page(page)
        decision = client.gesture(Gesture(page.page, 0, "scroll", "begin", 400.0, 0.0))
        random = np.random.default_rng(0)
        before_ns, _ = scheduled(daemon)
        start_s, scroll_y = time.monotonic(), 0.0
        for frame in range(1, round(seconds / _FRAME_S) + 1):
            time.sleep(max(0, start_s + frame * _FRAME_S - time.monotonic()))
            speed = (500 + 300 * float(np.sin(frame / 20))) * random.lognormal(sigma=_UNSTEADINESS)
            scroll_y += speed * _FRAME_S
            if frame % frames_an_update == 0:
                update = Gesture(page.page, frame, "scroll", "update", speed, scroll_y)
                decision = client.gesture(update)
            if frame % _FRAMES_A_REPORT == 0:
                client.send(
                    Frames(page.page, decision.target_fps, _FRAMES_A_REPORT * _FRAME_S * 1e3)
                )
        return (scheduled(daemon)[0] - before_ns) / 1e9 / (time.monotonic() - start_s)


def idle(daemon: Daemon, page: Page, seconds: float) -> dict[str, float]:
    """Wake-ups and memory with a browser connected, starting just after a gesture."""
    with connect_browser(daemon) as client:
        client.page(page)
        client.gesture(Gesture(page.page, 0, "scroll", "begin", 400.0))
        client.gesture(Gesture(page.page, 1, "scroll", "end", 0.0))
        time.sleep(0.2)
        _, before = scheduled(daemon)
        time.sleep(seconds)
        return {
            "seconds": seconds,
            "wakeups": scheduled(daemon)[1] - before,
            "resident_mb": psutil.Process(daemon.pid).memory_info().rss / 1e6,
        }


def ready_s(daemon: Daemon, repeats: int) -> float:
    def restart() -> float:
        daemon.stop()
        daemon.start()
        return daemon.ready_s

    return median(restart() for _ in range(repeats))


def scheduled(daemon: Daemon) -> tuple[int, int]:
    """Nanoseconds on a CPU and times scheduled, over all threads. psutil counts in 10 ms ticks."""
    files = Path(f"/proc/{daemon.pid}/task").glob("*/schedstat")
    rows = [file.read_text().split() for file in files]
    return sum(int(row[0]) for row in rows), sum(int(row[2]) for row in rows)
