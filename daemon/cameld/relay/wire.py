"""Wayland's wire format, and the queue in front of a socket.

A message is an object's id, a word that holds the size and the opcode, and then the arguments, all
in the machine's byte order. File descriptors travel beside the bytes. They may arrive before their
message but never after it, so a queue sends them with the first bytes that it can.
"""

from collections.abc import Callable, Iterable, Mapping
from struct import Struct

HEADER = Struct("=II")
WORD = Struct("=I")
FIXED = 256  # a wl_fixed_t counts 256ths
DISPLAY = 1  # the object that exists from the start

MOST_FDS = 28  # libwayland accepts no more in one read
# A compositor disconnects a client that falls behind, so a busy browser is given plenty of room.
_FULL_BYTES = 4 * 1024 * 1024
_FULL_FDS = 128

Edit = tuple[int, int, bytes]  # of a buffer: the start, the end, and what goes in their place
# A handler is given the object's id, the opcode, the buffer, and where the arguments start.
Handler = Callable[[int, int, bytes, int], None]

_unpack_header = HEADER.unpack_from


class WireError(Exception):
    """The stream is not Wayland, so its messages can no longer be told apart."""


def message(object_id: int, opcode: int, arguments: bytes = b"") -> bytes:
    return HEADER.pack(object_id, (HEADER.size + len(arguments)) << 16 | opcode) + arguments


def dispatch(data: bytes, handlers: Mapping[int, Handler]) -> int:
    """Give each whole message to its object's handler, if it has one. Returns where they end."""
    at, length = 0, len(data)
    while at + 8 <= length:
        sender, word = _unpack_header(data, at)
        if (end := at + (word >> 16)) > length:
            break
        if word < 0x80000:
            raise WireError("a message is shorter than its header")
        if sender in handlers:
            handlers[sender](sender, word & 0xFFFF, data, at + 8)
        at = end
    return at


class Outbox:
    """Bytes and descriptors that a socket has not taken yet."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.fds: list[int] = []

    @property
    def full(self) -> bool:
        """Whoever fills this queue should stop reading until it has drained."""
        return len(self.data) >= _FULL_BYTES or (len(self.fds) >= _FULL_FDS and bool(self.data))

    def put(self, data: bytes, fds: Iterable[int] = ()) -> None:
        self.data += data
        self.fds += fds

    def next(self) -> tuple[bytearray, list[int]]:
        """What to send now. While descriptors are left over, one byte carries each batch."""
        if len(self.fds) > MOST_FDS:
            return self.data[:1], self.fds[:MOST_FDS]
        return self.data, self.fds

    def sent(self, byte_count: int) -> list[int]:
        """The socket took this much of `next`. Returns the descriptors that went, to be closed."""
        gone = self.fds[:MOST_FDS]
        del self.data[:byte_count], self.fds[:MOST_FDS]
        return gone
