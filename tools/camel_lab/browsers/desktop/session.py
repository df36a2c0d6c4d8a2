"""A running headless desktop: a compositor, a hand, and instruments."""

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from camel_lab.browsers.desktop import tree
from camel_lab.browsers.desktop.browser import ARTICLE, Browser, Page, launch
from camel_lab.browsers.desktop.compositors import COMPOSITORS, SOCKET, Screen
from camel_lab.browsers.desktop.group import Group, group
from camel_lab.browsers.desktop.hand import Hand
from camel_lab.browsers.desktop.probe import Probe, Seen
from camel_lab.browsers.desktop.wire import WaylandClient
from camel_lab.browsers.firefox import Prefs
from cameld.chromium.browser import unwind_on_signals
from cameld.chromium.cpu import cpu_clock
from cameld.errors import UserError

_START_TIMEOUT_S = 60
_QUIET_S = 0.2  # with no frame for this long, a gesture is over
_WITH_BUS = """
setpriv --pdeathsig KILL dbus-daemon --session --address="$DBUS_SESSION_BUS_ADDRESS" &
until [ -S "$XDG_RUNTIME_DIR/bus" ]; do kill -0 $!; sleep 0.01; done
exec setpriv --pdeathsig KILL "$@"
"""


@dataclass(frozen=True)
class Played:
    seen: Seen
    start_s: float
    lift_s: float
    end_s: float
    distance_px: float
    cpu_s: dict[str, float]  # browser, compositor, relay and daemon

    @property
    def fps(self) -> float:
        """From the first frame to the last."""
        return rate_hz(self.seen.frames_s)


def rate_hz(times_s: Sequence[float]) -> float:
    return (len(times_s) - 1) / (times_s[-1] - times_s[0]) if len(times_s) > 1 else 0.0


@dataclass(frozen=True)
class Desktop:
    screen: Screen
    folder: Path  # its XDG_RUNTIME_DIR
    environment: dict[str, str]  # for its clients
    hand: Hand
    probe: Probe
    group: Group

    def browser(
        self,
        name: str,
        prefix: Sequence[str] = (),
        page: Page = ARTICLE,
        prefs: Prefs | None = None,
    ) -> contextlib.AbstractContextManager[Browser]:
        """Start chromium, firefox (with `prefs`) or webkit, behind a prefix if one is given."""
        return launch(name, self.screen, self.environment, prefix, page, prefs or {})

    def play(
        self,
        browser: Browser,
        gesture: Callable[[Hand], object],
        daemon_pid: int | None = None,
        tail_s: float = 5,
    ) -> Played:
        """Play a gesture, and watch until its frames stop or `tail_s` have passed."""
        start_px = browser.scrolled_px()
        before_s, start_s = self.cpu_s(browser, daemon_pid), time.monotonic()
        gesture(self.hand)
        lift_s = time.monotonic()
        self.settle(tail_s)
        after_s, end_s = self.cpu_s(browser, daemon_pid), time.monotonic()
        used_s = {part: after_s[part] - before_s[part] for part in after_s}
        seen = self.probe.seen(start_s, end_s)
        return Played(seen, start_s, lift_s, end_s, browser.await_still() - start_px, used_s)

    def settle(self, limit_s: float = 5) -> None:
        """Wait until no more frames come. An animation never stops, hence the limit."""
        last_s = time.monotonic()
        deadline_s = last_s + limit_s
        while (wait_s := min(last_s + _QUIET_S, deadline_s) - time.monotonic()) > 0:
            time.sleep(wait_s)
            last_s = max([last_s, *self.probe.seen(last_s).frames_s])

    def cpu_s(self, browser: Browser, daemon_pid: int | None = None) -> dict[str, float]:
        """Running totals."""
        pids = {"relay": relay.pid if (relay := browser.relay()) else None, "daemon": daemon_pid}
        used_s = {
            part: time.clock_gettime(cpu_clock(pid)) if pid else 0.0 for part, pid in pids.items()
        }
        browser_s = browser.group.cpu_s() - used_s["relay"]
        return {"browser": browser_s, "compositor": self.group.cpu_s(), **used_s}


@contextlib.contextmanager
def desktop(name: str, screen: Screen = Screen()) -> Iterator[Desktop]:  # noqa: B008
    """Start sway, kwin or mutter, and leave no process, mount or file behind."""
    with contextlib.ExitStack() as stack:
        unwind_on_signals(stack)
        folder = Path(
            stack.enter_context(tempfile.TemporaryDirectory("", "camel-desktop-", tree.SHARED))
        )
        members = stack.enter_context(group())
        probe, compositor = Probe(folder, screen.refresh_hz), COMPOSITORS[name](screen, folder)
        common = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "XDG_RUNTIME_DIR": str(folder)}
        bus = {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/bus"}
        process = subprocess.Popen(
            [
                *(*members.prefix, "unshare", "--net", *tree.inside()),
                *("sh", "-ec", _WITH_BUS, "sh", *probe.prefix, *compositor.command()),
            ],
            env=common | bus | compositor.environment | {"HOME": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=stack.enter_context((folder / "log").open("wb")),
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        stack.callback(process.wait)
        stack.callback(process.kill)
        client = stack.enter_context(contextlib.closing(_connect(process, folder)))
        compositor.connect(client)
        stack.callback(compositor.close)
        client.roundtrip()
        environment = common | {
            "WAYLAND_DISPLAY": SOCKET,
            "XDG_SESSION_TYPE": "wayland",
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
            "NO_AT_BRIDGE": "1",
        }
        yield Desktop(screen, folder, environment, Hand(compositor, screen), probe, members)


def _connect(process: subprocess.Popen[bytes], folder: Path) -> WaylandClient:
    deadline_s = time.monotonic() + _START_TIMEOUT_S
    while process.poll() is None and time.monotonic() < deadline_s:
        with contextlib.suppress(OSError, UserError):
            return WaylandClient(folder / SOCKET)
        time.sleep(0.05)
    raise UserError(f"The compositor did not start. It said:\n{(folder / 'log').read_text()}")
