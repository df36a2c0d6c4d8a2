"""One touchscreen and its uinput twin.

While the screen is grabbed, its events reach the desktop only through the twin. The grab changes
only with no finger down, so the desktop sees each touch whole on one device or the other. When
this process ends, however it ends, the kernel drops the grab and removes the twin.
"""

import array
import contextlib
import fcntl
import os
import struct
import time
from collections.abc import Collection, Mapping
from typing import Any

import evdev

from cameld import input_codes as codes
from cameld.pacer.stream import EVENT, NO_SLOT, SLOT_AXES, Axis, Stream, Values
from cameld.screen import physical_scale, screen_scale

TWIN_PHYS = "cameld-pacer/"
_POSITION = (codes.ABS_MT_POSITION_X, codes.ABS_MT_POSITION_Y)
_BUTTONS = range(0x100, 0x160)  # every other EV_KEY code is a keyboard's
_EVIOCSCLOCKID = 0x400445A0
_EVIOCGMTSLOTS = 0x8000450A  # with the buffer's size in bits 16 and up
_READ_BYTES = 512 * EVENT.size


class Unsuitable(Exception):
    """The device must be left alone, for the reason given."""


def check(capabilities: Mapping[int, Collection[int]], properties: Collection[int]) -> None:
    keys = capabilities.get(codes.EV_KEY, ())
    if any(key not in _BUTTONS for key in keys):
        raise Unsuitable("it has keyboard keys")
    if codes.INPUT_PROP_DIRECT not in properties or evdev.ecodes.BTN_TOOL_PEN in keys:
        raise Unsuitable("it is not a screen for fingers alone")
    needed = {codes.ABS_MT_SLOT, codes.ABS_MT_TRACKING_ID, *_POSITION}
    if not needed <= set(capabilities.get(codes.EV_ABS, ())):
        raise Unsuitable("it does not use multitouch protocol B")
    if capabilities.keys() - {codes.EV_SYN, codes.EV_KEY, codes.EV_ABS, codes.EV_MSC}:
        raise Unsuitable("it does more than report touches")


class Touchscreen:
    def __init__(self, node: str) -> None:
        with contextlib.ExitStack() as opened:
            self._device = opened.enter_context(contextlib.closing(evdev.InputDevice(node)))
            capabilities = self._device.capabilities(absinfo=False)
            check(capabilities, self._device.input_props())
            self._keys = capabilities.get(codes.EV_KEY, [])
            self._axes = {code: self._device.absinfo(code) for code in capabilities[codes.EV_ABS]}
            # From Linux 6.5, uinput keeps a time that is on this clock; before, it sets its own.
            fcntl.ioctl(self, _EVIOCSCLOCKID, struct.pack("i", time.CLOCK_MONOTONIC))
            self._twin = opened.enter_context(self._make_twin(capabilities))
            self._opened = opened.pop_all()
        x, y = (self._axes[code] for code in _POSITION)
        size = (x.max - x.min + 1, y.max - y.min + 1)
        scale = physical_scale(size, (x.resolution, y.resolution)) or (screen_scale(size),) * 2
        self._stream = Stream(Axis(x.min, x.max, scale[0]), Axis(y.min, y.max, scale[1]))
        self.name: str = self._device.name
        self.grabbed = False

    def _make_twin(self, capabilities: Mapping[int, list[int]]) -> evdev.UInput:
        info = self._device.info
        # The kernel has smoothed the events once already.
        axes = [(code, axis._replace(fuzz=0)) for code, axis in self._axes.items()]
        events: dict[int, Any] = {**capabilities, codes.EV_ABS: axes}
        del events[codes.EV_SYN]
        return evdev.UInput(
            events,
            # The same name and numbers, so that the desktop's settings apply to it.
            name=self._device.name.encode()[:79].decode(errors="ignore"),
            vendor=info.vendor,
            product=info.product,
            version=info.version,
            bustype=info.bustype,
            phys=TWIN_PHYS + os.fsdecode(self._device.path),
            input_props=self._device.input_props(),
            max_effects=0,
        )

    def fileno(self) -> int:
        return int(self._device.fd)

    def close(self) -> None:
        self._opened.close()

    @property
    def deadline_s(self) -> float | None:
        return self._stream.merger.deadline_s

    def relay(self, hz: float) -> None:
        """Deal with the events that are waiting."""
        data = self._read()
        if self.grabbed:
            self._stream.merger.hz = hz
            self._write(self._stream.feed(data))
            if self._stream.overrun:
                self._write(self._stream.restart(time.monotonic(), *self._settled_state()))

    def flush(self, now_s: float) -> None:
        self._write(self._stream.flush(now_s))

    def grab(self) -> None:
        """Take the screen over, unless a finger is on it."""
        if max(self._slots(codes.ABS_MT_TRACKING_ID)) >= 0:
            return
        state, slot = self._settled_state()
        self._device.grab()
        if self._read() or max(self._slots(codes.ABS_MT_TRACKING_ID)) >= 0:
            self._device.ungrab()  # one landed just now, and the desktop must see it lift
            return
        self.grabbed = True
        self._write(self._stream.restart(time.monotonic(), state, slot))

    def release(self) -> None:
        """Give the screen back, unless a finger is on it."""
        if not self._stream.touched and max(self._slots(codes.ABS_MT_TRACKING_ID)) < 0:
            self._device.ungrab()
            self.grabbed = False

    def _settled_state(self) -> tuple[Values, int]:
        """The device's state and current slot, with no earlier event left in the queue."""
        while True:
            state: Values = {}
            for code in self._axes:
                if code in SLOT_AXES:
                    state |= {(s, codes.EV_ABS, code): v for s, v in enumerate(self._slots(code))}
                elif code != codes.ABS_MT_SLOT:
                    state[NO_SLOT, codes.EV_ABS, code] = self._device.absinfo(code).value
            pressed = self._device.active_keys()
            state |= {(NO_SLOT, codes.EV_KEY, key): int(key in pressed) for key in self._keys}
            slot = self._device.absinfo(codes.ABS_MT_SLOT).value
            if not self._read():
                return state, slot

    def _slots(self, code: int) -> list[int]:
        values = array.array("i", [code] + [0] * (self._axes[codes.ABS_MT_SLOT].max + 1))
        fcntl.ioctl(self, _EVIOCGMTSLOTS | len(values) * values.itemsize << 16, values)
        return values[1:].tolist()

    def _read(self) -> bytes:
        try:
            return os.read(self._device.fd, _READ_BYTES)
        except BlockingIOError:
            return b""

    def _write(self, data: bytes) -> None:
        if data:
            os.write(self._twin.fd, data)
