"""One client's two streams: requests are only watched, and events may be held or restated.

A message can be read only by knowing its object's interface, so the few objects that matter are
followed from the request that makes them to the `delete_id` that frees them. A client cannot use an
id again before that event, so it is the one place where anything is forgotten. All other messages,
keys, titles and the clipboard among them, are stepped over by their length and never decoded.

Frames are paced with two levers. A `wl_callback.done` that tells a surface to draw is held until
its `Cadence` allows, with its `delete_id` behind it. And `wp_presentation_feedback.presented` gives
the target's interval as the display's, which slows Chromium's own frame clock.

The relay runs for some microseconds at a time, always with cold caches, so code that runs once in a
wake-up costs several times as much as code that runs again. A read that holds nothing but a
gesture's moves is therefore passed on unread, and is decoded with the others at the next frame.

If anything here raises, `surrender` returns every event that the client is still owed.
"""

import math
from functools import partial
from struct import Struct

from cameld.relay.backlog import Backlog
from cameld.relay.batching import Batching
from cameld.relay.cadence import Cadence
from cameld.relay.devices import InputDevice, Pointer, TouchpadPinch, Touchscreen
from cameld.relay.engines import Engine
from cameld.relay.merging import Merger
from cameld.relay.pacer import Pacer, Window
from cameld.relay.screens import Screens
from cameld.relay.wire import DISPLAY, HEADER, WORD, Edit, Handler, dispatch

_PAIR = Struct("=II")
_TRIPLE = Struct("=III")
_PRESENTED_REFRESH_AT = 12

# When it is released, when the next will be, and a `done`, with its `delete_id` once that has come.
_Held = tuple[float, float, bytes]


class WaylandConnection:
    def __init__(self, pacer: Pacer, pid: int, engine: Engine) -> None:
        self.screens = Screens()
        self.is_browser = True  # other programs that the browser starts are not paced
        self.deadline_s = math.inf  # when `release` is due
        self.pacer, self._pid, self._engine = pacer, pid, engine
        self.batching = Batching(pacer) if engine.batches_moves else None
        self._mergers: dict[int, Merger] = {}  # by device
        self._move_sizes: dict[bytes, int] = {}  # by header, of the events that may be postponed
        self._backlog = Backlog()
        self._now_s = 0.0
        self._just_sent = True  # of the events in hand
        self._on_request: dict[int, Handler] = {DISPLAY: self._display_request}
        self._on_event: dict[int, Handler] = {DISPLAY: self._display_event}
        self._partial_request = self._partial_event = b""
        self._window: Window | None = None  # of its last gesture, which may be over
        self._on_done: dict[int, Handler] = {}  # for each of that window's surfaces
        self._cadences: dict[int, Cadence] = {}  # by surface
        self._attached: set[int] = set()  # surfaces whose next commit is a frame
        self._held: dict[int, _Held] = {}  # by callback
        self._to_hold: dict[int, _Held] = {}  # from the buffer in hand
        self._edits: list[Edit] = []  # of that buffer

    def requests(self, data: bytes, now_s: float) -> None:
        """Watch what the client has sent. It has been passed on already."""
        data, self._now_s = self._partial_request + data, now_s
        self._partial_request = data[dispatch(data, self._on_request) :]

    def postpone(self, data: bytes, now_s: float) -> bool:
        """Keep these events to read later, if they are all moves. Returns whether they were.

        Call only before the pacer's `postpones_until_s`.
        """
        at, sizes = 0, self._move_sizes
        while (header := data[at : at + 8]) in sizes:
            at += sizes[header]
        if at != len(data) or self._partial_event:
            return False
        self.pacer.postponed.append((self._read_moves, data, now_s))
        return True

    def events(self, data: bytes, now_s: float, just_sent: bool = True) -> bytes:
        """What to pass on now, of what the compositor has sent: always whole messages."""
        data = self._partial_event = self._partial_event + data
        self._now_s, self._just_sent = now_s, just_sent
        length = dispatch(data, self._on_event)
        if self.pacer.has_moved:
            self.pacer.review(now_s)
        if self.batching:
            allowed = not just_sent and self.batching.may_merge()
            for merger in self._mergers.values():
                if merger.events:
                    self._edits += merger.edits(data, allowed)
        passed = self._edited(data, length) if self._edits else data[:length]
        self._partial_event = data[length:]
        return passed

    def release(self, now_s: float) -> bytes:
        """The held events whose time has come."""
        released, kept = b"", {}
        for callback, held in self._held.items():
            release_s, next_release_s, messages = held
            if release_s > now_s:
                kept[callback] = held
                continue
            released += messages
            self._backlog.released_s = now_s
            if self.batching:
                self.batching.expect_release(next_release_s, now_s)
        self._held = kept
        self.deadline_s = min(kept.values())[0] if kept else math.inf
        return released

    def surrender(self) -> bytes:
        """Everything that was held back. The connection is of no use afterwards."""
        return b"".join(messages for _, _, messages in self._held.values()) + self._partial_event

    def _read_moves(self, data: bytes, came_s: float) -> None:
        now_s, self._now_s = self._now_s, came_s
        dispatch(data, self._on_event)
        self._now_s = now_s

    def _edited(self, data: bytes, length: int) -> bytes:
        passed, at = b"", 0
        self._edits.sort()
        for start, end, replacement in self._edits:
            passed += data[at:start] + replacement
            at = end
        self._edits = []
        for callback, held in self._to_hold.items():
            self._held[callback] = held
            if held[0] < self.deadline_s:
                self.deadline_s = held[0]
        self._to_hold = {}
        return passed + data[at:length]

    def _find_surfaces(self) -> None:
        """Call when the window changes, or what belongs to it."""
        screens, root = self.screens, self._window and self._window.surface
        self._on_done = {
            surface: partial(self._done, surface)
            for surface in screens.surfaces
            if screens.root(surface) == root
        }

    # Requests. The numbers are the opcodes in each interface's XML.

    def _display_request(self, _display: int, opcode: int, data: bytes, at: int) -> None:
        if opcode == 1:  # get_registry
            self._on_request[WORD.unpack_from(data, at)[0]] = self._bind
        elif self.batching:  # sync
            self.batching.interrupt(self._now_s)

    def _bind(self, _registry: int, _opcode: int, data: bytes, at: int) -> None:
        _, length = _PAIR.unpack_from(data, at)
        interface = data[at + 8 : at + 7 + length]
        _, new_id = _PAIR.unpack_from(data, at + 8 + (length + 3 & ~3))
        handlers: dict[bytes, Handler] = {
            b"wl_compositor": self._compositor_request,
            b"wl_subcompositor": self._subcompositor_request,
            b"wl_seat": partial(self._get_device, {0: Pointer, 2: Touchscreen}),
            b"zwp_pointer_gestures_v1": partial(self._get_device, {1: TouchpadPinch}),
            b"wp_presentation": self._presentation_request,
            b"wp_fractional_scale_manager_v1": self._fractional_scale_request,
        }
        if interface in handlers:
            self._on_request[new_id] = handlers[interface]
        elif interface == b"wl_output":
            self._on_event[new_id] = self.screens.output_event

    def _compositor_request(self, _compositor: int, opcode: int, data: bytes, at: int) -> None:
        if opcode == 0:  # create_surface
            (surface,) = WORD.unpack_from(data, at)
            self.screens.surfaces[surface] = set()
            self._on_event[surface] = self.screens.surface_event
            self._on_request[surface] = self._surface_request

    def _subcompositor_request(self, _sender: int, opcode: int, data: bytes, at: int) -> None:
        if opcode == 1:  # get_subsurface
            _, surface, parent = _TRIPLE.unpack_from(data, at)
            self.screens.parents[surface] = parent
            self._find_surfaces()

    def _get_device(
        self, kinds: dict[int, type[InputDevice]], _sender: int, opcode: int, data: bytes, at: int
    ) -> None:
        if opcode in kinds:
            device, (new_id,) = kinds[opcode](self._engine), WORD.unpack_from(data, at)
            self._on_event[new_id] = partial(self._input, device)
            if not self.batching:  # which must know the speed at all times
                for move, size in device.MOVE_SIZES.items():
                    self._move_sizes[HEADER.pack(new_id, size << 16 | move)] = size
            elif not isinstance(device, TouchpadPinch):
                self._mergers[new_id] = Merger(isinstance(device, Pointer))

    def _presentation_request(self, _sender: int, opcode: int, data: bytes, at: int) -> None:
        if opcode == 1 and self.pacer.target_fps:  # feedback
            surface, feedback = _PAIR.unpack_from(data, at)
            if surface in self._on_done:
                self._on_event[feedback] = self._presented

    def _fractional_scale_request(self, _sender: int, opcode: int, data: bytes, at: int) -> None:
        if opcode == 1:  # get_fractional_scale
            new_id, surface = _PAIR.unpack_from(data, at)
            self._on_event[new_id] = partial(self.screens.fraction_event, surface)

    def _surface_request(self, surface: int, opcode: int, data: bytes, at: int) -> None:
        pacer = self.pacer
        if not pacer.window or pacer.window is not self._window:
            del self._on_request[surface]  # its many requests are of interest only in a gesture
        elif surface not in self._on_done:
            if opcode == 3 and self.batching:  # frame
                self.batching.interrupt(self._now_s)
        elif opcode == 3:  # frame
            self._on_event[WORD.unpack_from(data, at)[0]] = self._on_done[surface]
        elif opcode == 1:  # attach
            if WORD.unpack_from(data, at)[0]:
                self._attached.add(surface)
        elif opcode == 6 and surface in self._attached:  # commit
            self._attached.remove(surface)
            pacer.frame(self._now_s)
            if self._engine.draws_ahead:
                self._backlog.frame(self._now_s, pacer.motion.driver in ("touch", "touchpad"))

    # Events

    def _input(self, device: InputDevice, sender: int, opcode: int, data: bytes, at: int) -> None:
        pacer = self.pacer
        if pacer.postponed:
            pacer.catch_up()
        if sender in self._mergers:
            self._mergers[sender].events.append((opcode, at))
        if (motion := device.event(opcode, data, at)) and self.is_browser:
            window = pacer.window
            if not (window and window is self._window and device.surface in self._on_done):
                window = self._window_of(device.surface)
            pacer.move(window, motion, self._now_s)

    def _window_of(self, surface: int) -> Window:
        screens, window = self.screens, self.pacer.window
        root = screens.root(surface)
        if window and window is self._window and window.surface == root:
            return window
        refresh_hz, scale = screens.refresh_hz(root), screens.scale(root)
        self._window = Window(self, root, refresh_hz, scale, self._pid, self._engine)
        self._cadences.clear()
        self._attached.clear()
        self._find_surfaces()
        self._on_request |= dict.fromkeys(screens.surfaces, self._surface_request)
        return self._window

    def _done(self, surface: int, callback: int, _opcode: int, data: bytes, at: int) -> None:
        del self._on_event[callback]
        window, target_fps, now_s = self.pacer.window, self.pacer.target_fps, self._now_s
        if not (window and target_fps and window is self._window and surface in self._on_done):
            return
        if surface not in self._cadences:
            self._cadences[surface] = Cadence(window.refresh_hz, now_s, *WORD.unpack_from(data, at))
        cadence = self._cadences[surface]
        release_s, next_release_s = cadence.release_s(now_s, target_fps, self._just_sent), 0.0
        if self.batching:
            next_release_s = cadence.next_s(target_fps)
            self.batching.expect_release(release_s if release_s > now_s else next_release_s, now_s)
        done = data[at - 8 : at] + WORD.pack(cadence.stamp_ms(release_s))
        if release_s > now_s:
            self._to_hold[callback], done = (release_s, next_release_s, done), b""
        self._edits.append((at - 8, at + 4, done))

    def _presented(self, feedback: int, opcode: int, _data: bytes, at: int) -> None:
        if opcode != 1:  # presented
            return
        del self._on_event[feedback]
        window, target_fps = self.pacer.window, self.pacer.target_fps
        if window and target_fps and window is self._window:
            at += _PRESENTED_REFRESH_AT
            interval_s = self._backlog.interval_s(target_fps, window.refresh_hz, self._now_s)
            self._edits.append((at, at + 4, WORD.pack(round(1e9 * interval_s))))

    def _display_event(self, _display: int, opcode: int, data: bytes, at: int) -> None:
        if opcode != 1:  # delete_id
            return
        (freed,) = WORD.unpack_from(data, at)
        if freed in self._to_hold or freed in self._held:
            release_s, next_release_s, done = self._to_hold.get(freed) or self._held[freed]
            self._to_hold[freed] = release_s, next_release_s, done + data[at - 8 : at + 4]
            self._edits.append((at - 8, at + 4, b""))
        elif freed in self._on_event or freed in self._on_request:
            self._forget(freed)

    def _forget(self, freed: int) -> None:
        self.pacer.catch_up()
        self._on_request.pop(freed, None)
        self._on_event.pop(freed, None)
        self._mergers.pop(freed, None)
        self._attached.discard(freed)
        self.screens.forget(freed)
        if freed in self._on_done:
            self._find_surfaces()
        sender = WORD.pack(freed)
        self._move_sizes = {
            header: size for header, size in self._move_sizes.items() if header[:4] != sender
        }
