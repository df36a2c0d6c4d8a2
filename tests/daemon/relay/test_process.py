"""The relay as a process, between real sockets: what it forwards, and how long it lives."""

import mmap
import os
import resource
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import msgpack
import psutil
import pytest

from support import wayland as wl

NAME = "wayland-7-cameld"
HELPER = """
import mmap, socket, sys
with open(sys.argv[1]) as library, socket.socket(socket.AF_UNIX) as display:
    mapped = mmap.mmap(library.fileno(), 0, access=mmap.ACCESS_READ)
    display.connect(sys.argv[2])
    sys.stdin.read()
"""


class Running:
    def __init__(self, folder):
        self.path = folder / NAME
        self.listener = socket.create_server(str(folder / "wayland-0"), family=socket.AF_UNIX)
        self.listener.settimeout(20)
        self.launched = self.program({})
        arguments = [self.path, folder / "wayland-0", folder / "daemon", self.launched.pid]
        subprocess.run([sys.executable, "-m", "cameld.relay", *map(str, arguments)], check=True)
        (self.process,) = (
            process
            for process in psutil.process_iter(["cmdline"])
            if str(self.path) in (process.info["cmdline"] or ())
        )
        self.pidfd = os.pidfd_open(self.process.pid)

    def program(self, environment):
        return subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, env=environment)

    def connect(self):
        app = socket.socket(socket.AF_UNIX)
        app.connect(str(self.path))
        compositor, _ = self.listener.accept()
        for sock in (app, compositor):
            sock.settimeout(20)
        return app, compositor

    def exits(self, within_s):
        return bool(select.select([self.pidfd], [], [], within_s)[0])


@pytest.fixture
def relay():
    with tempfile.TemporaryDirectory() as folder:  # short enough for a socket's name
        running = Running(Path(folder))
        yield running
        running.launched.communicate()
        if not running.exits(0):
            running.process.kill()


def read(sock, count):
    data, fds = b"", []
    while len(data) < count:
        piece, more, _, _ = socket.recv_fds(sock, count - len(data), 28)
        assert piece
        data, fds = data + piece, fds + more
    return data, fds


def crosses(sender, receiver, data):
    sender.sendall(data)
    return read(receiver, len(data))[0] == data


def test_descriptors_cross_both_ways_and_are_not_kept(relay):
    app, compositor = relay.connect()
    assert crosses(app, compositor, wl.OPENING)
    before = relay.process.num_fds()
    files = [os.memfd_create(str(number)) for number in range(40)]
    keymap = wl.words(wl.KEYBOARD, 0, 1, 2) * 40
    for sender, receiver in ((app, compositor), (compositor, app)):
        socket.send_fds(sender, [keymap[:3]], files)
        sender.sendall(keymap[3:])
        data, fds = read(receiver, len(keymap))
        assert data == keymap
        assert [os.fstat(fd).st_ino for fd in fds] == [os.fstat(fd).st_ino for fd in files]
    assert crosses(app, compositor, wl.words(1, 0, 99))
    assert relay.process.num_fds() == before


def test_a_client_that_does_not_read_holds_up_only_itself_and_loses_nothing(relay):
    (slow, its_compositor), (app, compositor) = relay.connect(), relay.connect()
    flood = b"".join(wl.words(50, 0, number, *[0] * 250) for number in range(6000))

    def say_and_close():
        its_compositor.sendall(flood)
        its_compositor.close()

    flooding = threading.Thread(target=say_and_close)
    flooding.start()
    flooding.join(0.3)
    assert flooding.is_alive()
    assert crosses(compositor, app, wl.words(50, 0, 1))
    assert slow.makefile("rb").read() == flood
    flooding.join()


def test_after_an_error_of_its_own_it_goes_on_forwarding(relay):
    app, compositor = relay.connect()
    assert crosses(app, compositor, wl.OPENING)
    assert crosses(compositor, app, wl.words(wl.TOUCH, 0))  # a `down` without its arguments
    assert crosses(compositor, app, b"no longer")
    assert crosses(*relay.connect(), b"nor this")


@pytest.mark.parametrize("spare", [0, 1])
def test_out_of_descriptors_it_sleeps_and_serves_the_newcomer_later(relay, spare):
    app, compositor = relay.connect()
    assert crosses(app, compositor, wl.OPENING)
    limits = relay.process.rlimit(resource.RLIMIT_NOFILE)
    used = set(map(int, os.listdir(f"/proc/{relay.process.pid}/fd")))
    free = sorted(set(range(max(used) + 3)) - used)
    relay.process.rlimit(resource.RLIMIT_NOFILE, (free[spare], limits[1]))
    with socket.socket(socket.AF_UNIX) as newcomer:
        newcomer.connect(str(relay.path))
        before_s = sum(relay.process.cpu_times()[:2])
        time.sleep(0.7)
        assert sum(relay.process.cpu_times()[:2]) - before_s < 0.05
        assert crosses(app, compositor, wl.words(1, 0, 99))
        relay.process.rlimit(resource.RLIMIT_NOFILE, limits)
        assert crosses(newcomer, relay.listener.accept()[0], wl.OPENING)


def test_a_gesture_with_no_daemon_holds_nothing(relay):
    app, compositor = relay.connect()
    assert crosses(app, compositor, wl.OPENING)
    assert crosses(compositor, app, wl.touch_down(0, 0, 0))
    for step in range(1, 20):
        assert crosses(app, compositor, wl.frame(wl.CONTENT, 30))
        assert crosses(compositor, app, wl.touch_move(8 * step, (0, 9 * step)) + wl.done(30, step))


def test_the_daemon_is_told_of_the_browser_and_not_of_its_helpers(relay):
    folder = relay.path.parent
    daemon = socket.create_server(str(folder / "daemon"), family=socket.AF_UNIX)
    (folder / "libxul.so").write_bytes(b"Firefox")
    with open(folder / "libxul.so") as library:
        mapped = mmap.mmap(library.fileno(), 0, access=mmap.ACCESS_READ)
    with mapped:
        app, compositor = relay.connect()
        assert crosses(app, compositor, wl.OPENING)
    helper = subprocess.Popen(
        [sys.executable, "-c", HELPER, folder / "libxul.so", relay.path], stdin=subprocess.PIPE
    )
    with relay.listener.accept()[0]:
        assert crosses(app, compositor, wl.words(1, 0, 99))
        helper.communicate()
    relay.process.terminate()
    app.close()
    said = msgpack.Unpacker(daemon.accept()[0].makefile("rb"))
    assert [each["browser_pid"] for each in said if each["type"] == "page"] == [os.getpid()]


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM])
def test_told_to_stop_it_lets_the_browser_finish_first(relay, number):
    app, compositor = relay.connect()
    assert crosses(app, compositor, wl.words(1, 0, 2))
    relay.process.send_signal(number)
    assert crosses(app, compositor, wl.words(1, 0, 3))
    app.close()
    assert relay.exits(20)
    assert not relay.path.exists()


def test_it_serves_what_the_browser_started_and_then_leaves_nothing(relay):
    heir = relay.program({"WAYLAND_DISPLAY": NAME})
    app, _ = relay.connect()
    app.close()
    relay.launched.kill()
    assert not relay.exits(1.5)
    app, compositor = relay.connect()
    assert crosses(app, compositor, wl.words(1, 0, 2))
    compositor.close()
    assert app.recv(1) == b""
    heir.communicate()
    assert relay.exits(20)
    assert not relay.path.exists()
