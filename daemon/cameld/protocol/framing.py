"""Cuts a byte stream into MessagePack values. No I/O."""

from typing import Any

import msgpack

from cameld.protocol import limits
from cameld.protocol.messages import ProtocolError

INCOMPLETE = object()

_PAIR_BYTES = 256  # the relay sends a report of frames and a gesture's message in one write


class BrokenStream(ProtocolError):
    """The next message's start cannot be found, so the connection has to end."""


class Framer:
    def __init__(self) -> None:
        self.pending = bytearray()  # received, and not yet returned
        # The scanner finds where a value ends without building it, and resumes where it stopped,
        # so a message that comes byte by byte still costs linear time.
        self._scanner = msgpack.Unpacker(read_size=1024)
        self._fed_bytes = 0  # how much of `pending` the scanner has
        self._start = 0  # where `pending` starts, as the scanner counts

    def take(self) -> tuple[Any, int]:
        """Remove the next value from `pending`: it and its size, or `INCOMPLETE` and 0.

        After a `ProtocolError` other than `BrokenStream`, the next call goes on behind the value.
        """
        pending = self.pending
        if not self._fed_bytes and (size := len(pending)) <= limits.MESSAGE_BYTES:
            try:
                # Nearly every read is one whole message. The decoder allocates whatever length
                # an array claims, so longer ones wait until the scanner has seen them whole.
                value = msgpack.unpackb(pending, max_array_len=limits.VIEWPORTS)
            except msgpack.ExtraData as more:
                if size <= _PAIR_BYTES:  # or a flood would be copied again for each message
                    size -= len(more.extra)
                    del pending[:size]
                    return more.unpacked, size
            except (ValueError, OverflowError):
                pass
            else:
                pending.clear()
                return value, size
        size = self._scan()
        if not size:
            return INCOMPLETE, 0
        frame = pending[:size]
        del pending[:size]
        self._start += size
        self._fed_bytes -= size
        return _decode(frame), size

    def _scan(self) -> int:
        self._scanner.feed(self.pending[self._fed_bytes :])
        self._fed_bytes = len(self.pending)
        try:
            self._scanner.skip()
            size: int = self._scanner.tell() - self._start
        except msgpack.OutOfData:
            size = 0
        except msgpack.StackError:
            raise BrokenStream(
                "too_deep", f"a message may nest {limits.NESTING} levels deep"
            ) from None
        except ValueError:
            raise BrokenStream("malformed", "the stream is not MessagePack") from None
        if (size or len(self.pending)) > limits.MESSAGE_BYTES:
            raise BrokenStream("too_large", f"a message may have {limits.MESSAGE_BYTES} bytes")
        return size


def _decode(frame: bytearray) -> Any:
    try:
        try:
            return msgpack.unpackb(frame)
        except ValueError:  # perhaps only for a key that is not a string
            return msgpack.unpackb(frame, strict_map_key=False, object_pairs_hook=_named_only)
    except (ValueError, OverflowError):
        raise ProtocolError(
            "malformed", "a string is not UTF-8, or an extension value is broken"
        ) from None


def _named_only(pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    """Drops other keys before they are hashed: a sender could make those collide."""
    return {key: value for key, value in pairs if type(key) is str}
