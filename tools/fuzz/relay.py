"""Fuzzes the relay's parser, and the gestures and pacing behind it, with atheris.

    python tools/fuzz/relay.py -max_total_time=60

The input is a list of requests, events and pauses, after a client's usual opening. A message of the
wrong length may raise, since the relay then only forwards. Any other exception is a finding, and so
is an event that is lost or held for too long, or a message that the daemon would refuse.
"""

import contextlib
import struct
import sys

import atheris

with atheris.instrument_imports(include=["cameld.relay", "cameld.velocity"]):
    from cameld.relay.connection import WaylandConnection
    from cameld.relay.conversation import Conversation
    from cameld.relay.engines import CHROMIUM, FIREFOX
    from cameld.relay.pacer import Pacer
    from cameld.relay.wire import WORD, WireError, message

from cameld.policy.events import Advise, TargetTable
from cameld.protocol.messages import KINDS
from cameld.protocol.parse import parse

GLOBALS = (b"wl_compositor", b"wl_subcompositor", b"wl_seat", b"wl_output", b"wp_presentation")


def opening() -> bytes:
    """Objects 3 to 8 are globals, 9 to 11 input devices, and 12 and 13 surfaces."""
    requests = [message(1, 1, WORD.pack(2))]
    for new_id, name in enumerate((*GLOBALS, b"zwp_pointer_gestures_v1"), start=3):
        text = WORD.pack(len(name) + 1) + name + bytes(4 - len(name) % 4)
        requests.append(message(2, 0, WORD.pack(0) + text + WORD.pack(1) + WORD.pack(new_id)))
    for new_id, (maker, opcode) in enumerate([(5, 0), (5, 2), (8, 1), (3, 0), (3, 0)], start=9):
        requests.append(message(maker, opcode, WORD.pack(new_id)))
    return b"".join(requests)


OPENING = opening()


def check(data: bytes) -> None:
    provider, conversation = atheris.FuzzedDataProvider(data), Conversation()
    number = provider.ConsumeIntInRange
    pacer = Pacer(conversation)
    connection = WaylandConnection(pacer, 1, FIREFOX if number(0, 1) else CHROMIUM)
    connection.requests(OPENING, 0.0)
    now_s, owed = 0.0, 0
    with contextlib.suppress(struct.error, WireError):
        while provider.remaining_bytes():
            now_s += number(0, 40) / 1000
            values = [number(0, 20 if number(0, 1) else 2**32 - 1) for _ in range(number(0, 7))]
            piece = message(number(1, 20), number(0, 9), b"".join(map(WORD.pack, values)))
            if not number(0, 30):
                piece = provider.ConsumeBytes(number(0, 12))
            if number(0, 1):
                connection.requests(piece, now_s)
            elif not (now_s < pacer.postpones_until_s and connection.postpone(piece, now_s)):
                owed += len(piece)
                owed -= len(connection.events(piece, now_s))
            owed -= len(connection.release(now_s))
            if now_s >= pacer.deadline_s or not number(0, 3):
                pacer.tick(now_s)
            assert connection.deadline_s < now_s + 0.2 or connection.deadline_s == float("inf")
            while conversation.outgoing:
                said = conversation.outgoing.pop(0)
                parse(said)
                if said["type"] == "page":
                    table = TargetTable(said["page"], [], dict.fromkeys(KINDS, (30,)), 0.15, 1)
                    conversation.hear(Advise(0, table).message())
                conversation.hear({"type": "decision", "seq": said.get("seq", 0)})
    assert owed == len(connection.surrender())


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
