"""Runs in the guest: a touchscreen, a desktop that reads it and its twin, and a browser.

    touch_rig.py SCENARIO RECORDINGS.json

prints what the scenario saw, as JSON.
"""

import contextlib
import fcntl
import json
import os
import signal
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

import evdev
from evdev import ecodes as e

from cameld.errors import UserError
from cameld.pacer.stream import EVENT, pack
from cameld.protocol.client import Client
from cameld.protocol.messages import Gesture, Page

SYN = (e.EV_SYN, e.SYN_REPORT, 0)
EVIOCSCLOCKID = 0x400445A0


def until(look, what, timeout_s=60):
    end_s = time.monotonic() + timeout_s
    while not (seen := look()):
        if time.monotonic() > end_s:
            sys.exit(f"gave up waiting for {what}")
        time.sleep(0.05)
    return seen


def pid(unit):
    return int(subprocess.check_output(["systemctl", "show", "-P", "MainPID", unit]))


def make_screen(name, keys=()):
    ranges = {e.ABS_MT_SLOT: 9, e.ABS_MT_TRACKING_ID: 65535, e.ABS_MT_PRESSURE: 255}
    axes = [(code, (0, 0, high, 0, 0, 0)) for code, high in ranges.items()]
    positions = (e.ABS_X, e.ABS_Y, e.ABS_MT_POSITION_X, e.ABS_MT_POSITION_Y)
    axes += [(code, (0, 0, 2559, 0, 0, 11)) for code in positions]
    events = {e.EV_KEY: [e.BTN_TOUCH, *keys], e.EV_ABS: axes}
    return evdev.UInput(events, name=name, input_props=[e.INPUT_PROP_DIRECT])


def twin_of(node):
    for event in Path("/sys/class/input").glob("event*"):
        with contextlib.suppress(OSError):
            if (event / "device/phys").read_text().strip() == f"cameld-pacer/{node}":
                return f"/dev/input/{event.name}"
    return None


class Rig:
    def __init__(self):
        self.screen = make_screen("Test screen")
        self.node = self.screen.device.path
        self.readers = {"screen": self.open(self.node)}
        self.find_twin()

    def open(self, node):
        fd = os.open(node, os.O_RDONLY | os.O_NONBLOCK)
        fcntl.ioctl(fd, EVIOCSCLOCKID, struct.pack("i", time.CLOCK_MONOTONIC))
        return fd

    def find_twin(self):
        self.readers["twin"] = self.open(until(lambda: twin_of(self.node), "the twin"))
        self.await_route("twin")

    def send(self, *events, t_s=0.0):
        os.write(self.screen.fd, pack(t_s, [*events, SYN]))

    def finger(self, down):
        tracking_id = time.monotonic_ns() // 1000 % 65535 if down else -1
        self.send((e.EV_ABS, e.ABS_MT_SLOT, 0), (e.EV_ABS, e.ABS_MT_TRACKING_ID, tracking_id))

    def read(self, seen):
        for name, fd in self.readers.items():
            with contextlib.suppress(OSError):  # nothing yet, or the twin has gone
                while data := os.read(fd, 4096 * EVENT.size):
                    seen[name] += [
                        (s + us / 1e6, *rest) for s, us, *rest in EVENT.iter_unpack(data)
                    ]
        return seen

    def settle(self, seen=None):
        """What the desktop has read, once it has been quiet for a while."""
        seen = seen or {"screen": [], "twin": []}
        count = -1
        while count != (count := sum(map(len, self.read(seen).values()))):
            time.sleep(0.3)
        return seen

    def await_route(self, name):
        """Tap until the desktop reads a tap from this device; return how long that took."""

        def tap():
            seen = self.read({"screen": [], "twin": []})
            self.finger(True)
            self.finger(False)
            return seen[name]

        start_s = time.monotonic()
        until(tap, f"a tap on the {name}")
        waited_s = time.monotonic() - start_s
        self.settle()
        return waited_s

    def play(self, reports):
        """In real time. Each report bears its exact time, however late the guest sends it."""
        seen, start_s = {"screen": [], "twin": []}, time.monotonic()
        for t_s, events in reports:
            time.sleep(max(0, start_s + t_s - time.monotonic()))
            self.send(*events, t_s=start_s + t_s)
            self.read(seen)
        self.settle(seen)
        return {
            name: [(t - start_s, *rest) for t, *rest in events] for name, events in seen.items()
        }


@contextlib.contextmanager
def browser_scrolling():
    """A stock browser, which cannot drop events itself, in a slow touch scroll."""
    done = threading.Event()
    client = Client(timeout_s=60)
    client.hello("rig", input_hz=120.0)
    client.page(Page(1, {"nodes": 300.0, "text_share": 0.8}))
    client.gesture(Gesture(1, 0, "scroll", "begin", 100.0, touch=True))

    def keep_on():
        seq = 0
        while not done.wait(0.2):
            seq += 1
            with contextlib.suppress(UserError, OSError):
                client.send(Gesture(1, seq, "scroll", "update", 100.0, touch=True))
                client.receive(0)

    thread = threading.Thread(target=keep_on)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        client.close()


def recordings(traces):
    rig = Rig()
    idle = {name: rig.play(reports) for name, reports in traces.items()}
    with browser_scrolling():
        return {
            "idle": idle,
            "paced": {name: rig.play(reports) for name, reports in traces.items()},
        }


def devices(_):
    keyboard = evdev.UInput({e.EV_KEY: range(1, 120)}, name="Test keyboard")
    hybrid = make_screen("Test screen with keys", [e.KEY_A])
    rig = Rig()
    pacer = pid("cameld-pacer")
    held = [os.readlink(fd) for fd in Path(f"/proc/{pacer}/fd").iterdir()]
    for device in (keyboard, hybrid):
        device.write(e.EV_KEY, e.KEY_A, 1)
        device.syn()
    typed = [device.device.read_one().code for device in (keyboard, hybrid)]

    # More than the kernel will queue, while the pacer is not reading: it misses the lift.
    rig.finger(True)
    rig.settle()
    flood = [ev for y in range(3000) for ev in ((e.EV_ABS, e.ABS_MT_POSITION_Y, y % 999), SYN)]
    flood = pack(0, [(e.EV_ABS, e.ABS_MT_TRACKING_ID, -1), SYN, *flood])
    os.kill(pacer, signal.SIGSTOP)
    os.write(rig.screen.fd, flood)
    os.kill(pacer, signal.SIGCONT)
    overrun = rig.settle()

    rig.finger(True)
    rig.screen.close()
    until(lambda: not twin_of(rig.node), "the twin to go with its screen")
    return {
        "opened": [device.device.path in held for device in (keyboard, hybrid)],
        "typed": typed,
        "overrun": overrun,
        "survived": pid("cameld-pacer") == pacer,
    }


def daemon_fails(traces):
    rig, daemon = Rig(), pid("cameld")
    with browser_scrolling():
        os.kill(daemon, signal.SIGSTOP)
        time.sleep(1.5)
        hung = rig.play(traces["swipe"])
    rig.finger(True)
    os.kill(daemon, signal.SIGKILL)
    time.sleep(0.5)
    rig.finger(False)
    return {"hung": hung, "across_death": rig.settle(), "after": rig.play(traces["swipe"])}


def pacer_fails(_):
    rig = Rig()
    os.kill(pid("cameld-pacer"), signal.SIGKILL)
    killed_s = rig.await_route("screen")

    # It comes back while a finger is down, and must let that touch finish where it began.
    rig.finger(True)
    until(lambda: twin_of(rig.node), "the pacer to restart")
    time.sleep(2)
    rig.finger(False)
    across_restart = rig.settle()
    rig.find_twin()

    os.kill(pid("cameld-pacer"), signal.SIGSTOP)
    stopped_s = rig.await_route("screen")
    return {"killed_s": killed_s, "stopped_s": stopped_s, "across_restart": across_restart}


def idle(_):
    def switches():
        lines = Path(f"/proc/{pacer}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith("voluntary_ctxt"))

    pacer = pid("cameld-pacer")
    before = switches()
    time.sleep(3)
    return {"wakeups": switches() - before, "survived": pid("cameld-pacer") == pacer}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](json.loads(Path(sys.argv[2]).read_text()))))
