"""Just enough of a Wayland client to bind a global and send it requests."""

import itertools
import socket
import struct
from collections.abc import Iterator
from pathlib import Path

from cameld.errors import UserError

_DISPLAY = 1
_SYNC, _GET_REGISTRY, _BIND = 0, 1, 0
_ERROR, _GLOBAL = 0, 0


class WaylandClient:
    def __init__(self, path: Path) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(60)
        self._socket.connect(str(path))
        self._events = self._socket.makefile("rb")
        self._ids = itertools.count(_DISPLAY + 1)
        self._registry = self.new_id()
        self.send(_DISPLAY, _GET_REGISTRY, self._registry)
        self._globals: dict[str, int] = {}
        for sender, opcode, body in self._until_sync():
            if (sender, opcode) == (self._registry, _GLOBAL):
                name, length = struct.unpack_from("II", body)
                self._globals[body[8 : 8 + length - 1].decode()] = name

    def new_id(self) -> int:
        return next(self._ids)

    def bind(self, interface: str, version: int) -> int:
        bound = self.new_id()
        self.send(self._registry, _BIND, self._globals[interface], interface, version, bound)
        return bound

    def send(self, target: int, opcode: int, *arguments: int | float | str) -> None:
        """A float goes as Wayland's fixed-point number."""
        body = b"".join(map(_encode, arguments))
        self._socket.sendall(struct.pack("II", target, (8 + len(body)) << 16 | opcode) + body)

    def roundtrip(self) -> None:
        for _ in self._until_sync():
            pass

    def close(self) -> None:
        self._events.close()
        self._socket.close()

    def _until_sync(self) -> Iterator[tuple[int, int, bytes]]:
        callback = self.new_id()
        self.send(_DISPLAY, _SYNC, callback)
        while header := self._events.read(8):
            sender, word = struct.unpack("II", header)
            opcode, body = word & 0xFFFF, self._events.read((word >> 16) - 8)
            if sender == callback:
                return
            if (sender, opcode) == (_DISPLAY, _ERROR):
                raise UserError(f"The compositor refused a request: {body[12:]!r}")
            yield sender, opcode, body
        raise UserError("The compositor closed the connection.")


def _encode(argument: int | float | str) -> bytes:
    if isinstance(argument, str):
        text = argument.encode() + b"\0"
        return struct.pack("I", len(text)) + text + bytes(-len(text) % 4)
    number = round(argument * 256) if isinstance(argument, float) else argument
    return struct.pack("I", number & 0xFFFFFFFF)
