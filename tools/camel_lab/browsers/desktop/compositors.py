"""How each compositor is started without a display, and how input is put into it.

sway and Mutter take touchpad scrolls and a wheel, and KWin takes touches. None of them can be given
a touchpad pinch.
"""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from camel_lab.browsers.desktop.wire import WaylandClient
from cameld.errors import UserError

SOCKET = "wayland-1"  # the name that sway takes


@dataclass(frozen=True)
class Screen:
    """Outputs are alike and side by side. Sizes and places are in logical pixels."""

    width: int = 600
    height: int = 960
    scale: int = 1
    refresh_hz: int = 60
    outputs: int = 1

    @property
    def mode(self) -> str:
        return f"{self.width * self.scale}x{self.height * self.scale}"


class Compositor:
    environment: ClassVar[dict[str, str]] = {}

    def __init__(self, screen: Screen, folder: Path) -> None:
        self._screen = screen
        self._folder = folder

    def command(self) -> list[str]:
        raise NotImplementedError

    def connect(self, client: WaylandClient) -> None:
        """Add the input devices, which a browser must find when it starts."""
        raise NotImplementedError

    def close(self) -> None:
        """Let go of what `connect` opened."""

    def point(self, x: float, y: float) -> None:
        raise NotImplementedError

    def swipe(self, distance_px: float) -> None:
        """Move two fingers on the touchpad. A positive distance scrolls down."""
        raise NotImplementedError

    def stop_swipe(self) -> None:
        raise NotImplementedError

    def turn_wheel(self, notches: int) -> None:
        raise NotImplementedError

    def touch(self, fingers: list[tuple[float, float]]) -> None:
        """Put the fingers at these places. An empty list lifts them."""
        raise NotImplementedError


class Sway(Compositor):
    """Takes input through `zwlr_virtual_pointer_v1`."""

    environment: ClassVar = {"WLR_BACKENDS": "headless", "WLR_RENDERER": "pixman"}

    _MOTION_ABSOLUTE, _AXIS, _FRAME, _AXIS_SOURCE, _AXIS_STOP, _AXIS_DISCRETE = 1, 3, 4, 5, 6, 7
    _VERTICAL, _WHEEL, _FINGER = 0, 0, 1
    _NOTCH_PX = 15.0  # as libinput reports most wheels
    _SETTINGS = "xwayland disable\nswaybg_command -\ndefault_border none\n"

    def command(self) -> list[str]:
        screen, config = self._screen, self._folder / "sway.conf"
        outputs = (
            f"output HEADLESS-{index + 1} mode {screen.mode}@{screen.refresh_hz}Hz "
            f"scale {screen.scale} position {index * screen.width} 0\n"
            for index in range(screen.outputs)
        )
        config.write_text(self._SETTINGS + "".join(outputs))
        return ["env", f"WLR_HEADLESS_OUTPUTS={screen.outputs}", "sway", "-c", str(config)]

    def connect(self, client: WaylandClient) -> None:
        self._client = client
        manager = client.bind("zwlr_virtual_pointer_manager_v1", 1)
        self._pointer = client.new_id()
        client.send(manager, 0, 0, self._pointer)  # create_virtual_pointer, on the default seat
        self.point(1, 1)  # a new window opens on the output that has the pointer

    def point(self, x: float, y: float) -> None:
        extent = self._screen.width * self._screen.outputs, self._screen.height
        self._client.send(self._pointer, self._MOTION_ABSOLUTE, _now_ms(), int(x), int(y), *extent)
        self._client.send(self._pointer, self._FRAME)

    def swipe(self, distance_px: float) -> None:
        self._axis(self._FINGER, self._AXIS, float(distance_px))

    def stop_swipe(self) -> None:
        self._axis(self._FINGER, self._AXIS_STOP)

    def turn_wheel(self, notches: int) -> None:
        self._axis(self._WHEEL, self._AXIS_DISCRETE, notches * self._NOTCH_PX, notches)

    def _axis(self, source: int, opcode: int, *values: float) -> None:
        self._client.send(self._pointer, opcode, _now_ms(), self._VERTICAL, *values)
        self._client.send(self._pointer, self._AXIS_SOURCE, source)
        self._client.send(self._pointer, self._FRAME)


class KWin(Compositor):
    """Takes input through `org_kde_kwin_fake_input`."""

    environment: ClassVar = {"KWIN_COMPOSE": "Q", "KWIN_WAYLAND_NO_PERMISSION_CHECKS": "1"}

    _AUTHENTICATE, _DOWN, _MOTION, _UP, _FRAME = 0, 4, 5, 6, 8

    def command(self) -> list[str]:
        screen = self._screen
        if (screen.refresh_hz, screen.scale) != (60, 1):
            raise UserError("KWin's virtual outputs have 60 Hz and a scale of 1. Use sway.")
        (self._folder / ".config").mkdir()
        (self._folder / ".config/kwinrc").write_text("[Windows]\nPlacement=Maximizing\n")
        return [
            *("kwin_wayland", "--virtual", "--no-lockscreen", "--no-global-shortcuts"),
            *(f"--socket={SOCKET}", f"--width={screen.width}", f"--height={screen.height}"),
            f"--output-count={screen.outputs}",
        ]

    def connect(self, client: WaylandClient) -> None:
        self._client = client
        self._input = client.bind("org_kde_kwin_fake_input", 4)
        self._fingers = 0
        client.send(self._input, self._AUTHENTICATE, "camel-lab", "to play gestures")

    def touch(self, fingers: list[tuple[float, float]]) -> None:
        for finger, (x, y) in enumerate(fingers):
            opcode = self._MOTION if finger < self._fingers else self._DOWN
            self._client.send(self._input, opcode, finger, float(x), float(y))
        for finger in range(len(fingers), self._fingers):
            self._client.send(self._input, self._UP, finger)
        self._client.send(self._input, self._FRAME)
        self._fingers = len(fingers)


class Mutter(Compositor):
    """Takes input through its remote desktop interface on D-Bus."""

    environment: ClassVar = {"GSETTINGS_BACKEND": "memory"}

    _NAME = "org.gnome.Mutter.RemoteDesktop"
    _VERTICAL, _FINISH, _FINGER = 0, 1, 4

    def command(self) -> list[str]:
        screen = self._screen
        if screen.scale != 1:
            raise UserError("Mutter's virtual monitors have a scale of 1. Use sway.")
        return [
            *("mutter", "--headless", "--wayland", "--no-x11", f"--wayland-display={SOCKET}"),
            *[f"--virtual-monitor={screen.mode}@{screen.refresh_hz}"] * screen.outputs,
        ]

    def connect(self, client: WaylandClient) -> None:
        from jeepney import DBusAddress, message_bus, new_method_call
        from jeepney.io.blocking import open_dbus_connection

        self._bus = open_dbus_connection(f"unix:path={self._folder}/bus")
        while not self._bus.send_and_get_reply(message_bus.NameHasOwner(self._NAME)).body[0]:
            client.roundtrip()  # fails if Mutter has gone
            time.sleep(0.05)
        manager = DBusAddress("/" + self._NAME.replace(".", "/"), self._NAME, self._NAME)
        (path,) = self._bus.send_and_get_reply(new_method_call(manager, "CreateSession")).body
        self._session = DBusAddress(path, self._NAME, f"{self._NAME}.Session")
        self._call("Start")
        self.point(0, 0)  # the device is made on first use

    def close(self) -> None:
        self._bus.close()

    def point(self, x: float, y: float) -> None:
        # An absolute move needs a screen cast, so start from the corner.
        self._call("NotifyPointerMotionRelative", "dd", -1e4, -1e4)
        self._call("NotifyPointerMotionRelative", "dd", x, y)

    def swipe(self, distance_px: float) -> None:
        self._call("NotifyPointerAxis", "ddu", 0, distance_px, self._FINGER)

    def stop_swipe(self) -> None:
        self._call("NotifyPointerAxis", "ddu", 0, 0, self._FINGER | self._FINISH)

    def turn_wheel(self, notches: int) -> None:
        self._call("NotifyPointerAxisDiscrete", "ui", self._VERTICAL, notches)

    def _call(self, method: str, signature: str | None = None, *arguments: Any) -> None:
        from jeepney import MessageFlag, new_method_call

        message = new_method_call(self._session, method, signature, arguments)
        message.header.flags |= MessageFlag.no_reply_expected  # so that input keeps its pace
        self._bus.send(message)


COMPOSITORS: dict[str, type[Compositor]] = {"sway": Sway, "kwin": KWin, "mutter": Mutter}


def _now_ms() -> int:
    return time.monotonic_ns() // 1_000_000
