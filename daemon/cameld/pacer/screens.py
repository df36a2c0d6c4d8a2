"""The machine's touchscreens, as udev announces them."""

import contextlib
import errno
from collections.abc import Iterator

import evdev
import pyudev
import structlog

from cameld.pacer.touchscreen import TWIN_PHYS, Touchscreen, Unsuitable

_log = structlog.get_logger()

# If udev sets one of these differently for the twin, its touches would land in the wrong place.
_PLACING = ("LIBINPUT_CALIBRATION_MATRIX", "LIBINPUT_IGNORE_DEVICE", "WL_OUTPUT", "ID_SEAT")


class Screens:
    def __init__(self) -> None:
        self.ready: dict[str, Touchscreen] = {}  # those whose twin the desktop can see
        self._open: dict[str, tuple[Touchscreen, pyudev.Device]] = {}
        context = pyudev.Context()
        self._monitor = pyudev.Monitor.from_netlink(context)
        self._monitor.filter_by("input")
        self._monitor.start()
        for device in context.list_devices(subsystem="input"):
            self._found(device)

    def fileno(self) -> int:
        return int(self._monitor.fileno())

    def update(self) -> None:
        while device := self._monitor.poll(0):
            if device.action == "remove":
                self._drop(device.device_node)
            else:
                self._found(device)

    @contextlib.contextmanager
    def guard(self, node: str) -> Iterator[None]:
        """A screen that fails is given back to the desktop, and the others carry on."""
        try:
            yield
        except (OSError, Unsuitable, evdev.UInputError) as error:
            if getattr(error, "errno", None) not in (errno.ENODEV, errno.ENOENT):  # unplugged
                _log.warning("leaving a device alone", node=node, reason=str(error))
            self._drop(node)

    def _found(self, device: pyudev.Device) -> None:
        # Going by udev's word means that a keyboard is never so much as opened.
        properties = device.properties
        if not device.sys_name.startswith("event") or "ID_INPUT_TOUCHSCREEN" not in properties:
            return
        if device.parent is None:  # unplugged already
            return
        phys = device.parent.properties.get("PHYS", "").strip('"')
        node = phys.removeprefix(TWIN_PHYS) if phys.startswith(TWIN_PHYS) else device.device_node
        with self.guard(node):
            if node != device.device_node:
                self._twin_found(node, device)
            elif "ID_INPUT_KEY" in properties:
                raise Unsuitable("it has keyboard keys")
            elif node not in self._open:
                self._open[node] = Touchscreen(node), device

    def _twin_found(self, node: str, twin: pyudev.Device) -> None:
        if node not in self._open or node in self.ready:
            return
        screen, device = self._open[node]
        for name in _PLACING:
            if twin.properties.get(name) != device.properties.get(name):
                raise Unsuitable(f"its udev rule for {name} must match ATTRS{{name}} to be paced")
        self.ready[node] = screen
        _log.info("touchscreen ready", node=node, name=screen.name)

    def _drop(self, node: str) -> None:
        self.ready.pop(node, None)
        if entry := self._open.pop(node, None):
            entry[0].close()
