"""Wayland messages, and a scripted client and compositor on either side of the relay's core."""

import struct

from cameld.policy.events import Advise, TargetTable
from cameld.protocol.messages import KINDS
from cameld.relay.connection import WaylandConnection
from cameld.relay.conversation import Conversation
from cameld.relay.engines import CHROMIUM
from cameld.relay.pacer import Pacer
from cameld.relay.wire import message

DISPLAY, REGISTRY, COMPOSITOR, SUBCOMPOSITOR, SEAT, OUTPUT, PRESENTATION, GESTURES = range(1, 9)
POINTER, KEYBOARD, TOUCH, PINCH, WINDOW, CONTENT, OTHER_WINDOW, FIRST_FREE = range(9, 17)


def words(object_id, opcode, *values):
    return message(object_id, opcode, b"".join(struct.pack("=I", v & 0xFFFFFFFF) for v in values))


def fixed(value):
    return round(value * 256)


def bind(interface, new_id):
    name = interface.encode() + b"\0"
    text = struct.pack("=I", len(name)) + name + bytes(-len(name) % 4)
    return message(REGISTRY, 0, struct.pack("=I", new_id) + text + struct.pack("=II", 1, new_id))


def split(data):
    """Each message in `data`, as its object, opcode and words."""
    at = 0
    while at < len(data):
        sender, word = struct.unpack_from("=II", data, at)
        yield sender, word & 0xFFFF, struct.unpack_from(f"={(word >> 16) // 4 - 2}I", data, at + 8)
        at += word >> 16


def done(callback, time_ms=0):
    return words(callback, 0, time_ms) + words(DISPLAY, 1, callback)


def mode(output, hz):
    return words(output, 1, 1, 600, 960, round(hz * 1000))


def touch_down(time_ms, x, y, finger=0, surface=WINDOW):
    return words(TOUCH, 0, 0, time_ms, surface, finger, fixed(x), fixed(y)) + words(TOUCH, 3)


def touch_move(time_ms, *points):
    moves = [words(TOUCH, 2, time_ms, n, fixed(x), fixed(y)) for n, (x, y) in enumerate(points)]
    return b"".join(moves) + words(TOUCH, 3)


def touch_up(time_ms, finger=0):
    return words(TOUCH, 1, 0, time_ms, finger) + words(TOUCH, 3)


def touchpad(time_ms, units):
    return words(POINTER, 6, 1) + words(POINTER, 4, time_ms, 0, fixed(units)) + words(POINTER, 5)


def wheel(time_ms, notches=1):
    steps = words(POINTER, 6, 0) + words(POINTER, 9, 0, 120 * notches)
    return steps + words(POINTER, 4, time_ms, 0, fixed(15 * notches)) + words(POINTER, 5)


OPENING = b"".join(
    [
        words(DISPLAY, 1, REGISTRY),
        bind("wl_compositor", COMPOSITOR),
        bind("wl_subcompositor", SUBCOMPOSITOR),
        bind("wl_seat", SEAT),
        bind("wl_output", OUTPUT),
        bind("wp_presentation", PRESENTATION),
        bind("zwp_pointer_gestures_v1", GESTURES),
        words(SEAT, 0, POINTER),
        words(SEAT, 1, KEYBOARD),
        words(SEAT, 2, TOUCH),
        words(GESTURES, 1, PINCH, POINTER),
        *(words(COMPOSITOR, 0, surface) for surface in (WINDOW, CONTENT, OTHER_WINDOW)),
        words(SUBCOMPOSITOR, 1, 1000, CONTENT, WINDOW),
    ]
)


def frame(surface, callback, buffer=999):
    attach = words(surface, 1, buffer, 0, 0) if buffer else b""
    return attach + words(surface, 3, callback) + words(surface, 6)


class Stage:
    """The relay's core, a daemon that always gives one target, and time that only we move."""

    def __init__(self, target_fps=30, refresh_hz=60, engine=CHROMIUM):
        self.refresh_hz = refresh_hz
        self.speeds, self.targets, self.quiet_s, self.suited = [], [target_fps], 0.0, {}
        self.conversation = Conversation()
        self.pacer = Pacer(self.conversation)
        self.connection = WaylandConnection(self.pacer, 4321, engine)
        self.now_s, self.said, self.answers = 100.0, [], True
        self.requests(OPENING)
        self.events(mode(OUTPUT, refresh_hz) + words(POINTER, 0, 0, WINDOW, 0, 0))

    @property
    def now_ms(self):
        return round(self.now_s * 1000)

    def requests(self, data):
        self.connection.requests(data, self.now_s)
        self._converse()

    def events(self, data):
        may_wait = data and self.now_s < self.pacer.postpones_until_s
        if may_wait and self.connection.postpone(data, self.now_s):
            return data
        passed = self.connection.events(data, self.now_s)
        self._converse()
        return passed

    def wait(self, seconds):
        """Returns what was released meanwhile."""
        end_s, released = self.now_s + seconds, b""
        while (due_s := min(self.pacer.deadline_s, self.connection.deadline_s)) <= end_s:
            self.now_s = max(self.now_s, due_s)
            if self.now_s >= self.pacer.deadline_s:
                self.pacer.tick(self.now_s)
            released += self.connection.release(self.now_s)
            self._converse()
        self.now_s = end_s
        return released

    def sent(self, type_name, **fields):
        return [m for m in self.said if m["type"] == type_name and fields.items() <= m.items()]

    def play(self, seconds, hand=lambda: b"", draws=lambda: True, surface=CONTENT):
        """A browser draws whenever it is told to and `draws()`. Returns the frames' times."""
        times, callback, told = [], None, True
        for _ in range(round(seconds * self.refresh_hz)):
            passed = self.events(done(callback, self.now_ms)) if callback else b""
            callback = None
            passed += self.events(hand()) + self.wait(0.002)
            told |= any(sender == FIRST_FREE for sender, _, _ in split(passed))
            if told and draws():
                callback, told = FIRST_FREE, False
                self.requests(frame(surface, callback))
                times.append(self.now_s)
            told |= bool(self.wait(1 / self.refresh_hz - 0.002))
        return times

    def drag(self, speed_px_s):
        """Puts a finger down, and returns a `hand` that moves it."""
        self.events(touch_down(self.now_ms, 0, 0))
        start_s = self.now_s
        return lambda: touch_move(self.now_ms, (0, (self.now_s - start_s) * speed_px_s))

    def _converse(self):
        while self.conversation.outgoing:
            said = self.conversation.outgoing.pop(0)
            self.said.append(said)
            if said["type"] == "page" and self.answers:
                targets = dict.fromkeys(KINDS, self.targets)
                table = TargetTable(said["page"], self.speeds, targets, self.quiet_s, 0.5)
                self.conversation.hear(Advise(0, table).message())
                self.pacer.tick(self.now_s)
            elif said["type"] == "gesture" and self.answers:
                self.conversation.hear({"type": "decision", "seq": said["seq"]} | self.suited)
                self.pacer.tick(self.now_s)
