"""Runs the controller on the real machine. No other part of the service calls the hardware.

The controller (`cameld.policy`) has no I/O. The governor gives it each event, and carries out the
actions that come back, in order: the hardware is set, the client is answered, and only then is
anything counted or learned. So nothing but the decision stands between a gesture and its reply.

The controller alone knows who is in a gesture and what the hardware was asked for. The governor
keeps no second copy of who is gesturing, and a profiler's hold is one more event for the
controller, so the two cannot disagree.

Whether cameld may act at all depends on the mode, a pause and the power supply. Not every change
of supply is announced, so `review` is called whenever it is cheap or matters: after a page or a
gesture, on a kernel event, and before a status reply.
"""

import math
from collections.abc import Callable, Collection
from typing import Any

import structlog

from cameld.board import Board, Setting
from cameld.hardware.energy import Meter
from cameld.hardware.machine import Machine
from cameld.hardware.supplies import Power
from cameld.policy import events
from cameld.policy.controller import GESTURE_ENDED, Controller
from cameld.policy.tuning import Tuning
from cameld.protocol.messages import Frames, Gesture, Page, ProtocolError
from cameld.service.history import History
from cameld.service.hook import Hook
from cameld.service.io.loop import Loop
from cameld.service.mode import OperatingMode
from cameld.service.models.loaded import LoadedModels
from cameld.service.recorders import Recorders
from cameld.service.sessions import ClientSession, ClientSessions

log = structlog.get_logger()

_NAMED_CHOICES = {"auto": None, "full": math.inf}
_SHORTEST_WINDOW_MS = 100  # in less, one frame more or fewer decides whether it was limited


class Governor:
    def __init__(
        self,
        loop: Loop,
        machine: Machine,
        meter: Meter | None,
        mode: OperatingMode,
        sessions: ClientSessions,
        models: LoadedModels,
        history: History,
        recorders: Recorders,
        dry_run: bool,
    ) -> None:
        self.gesture_began = Hook()
        self.gesture_ended = Hook()
        self.reviewed = Hook()  # the mode or the power supply may have changed
        self.board_changed = Hook()  # a cluster has appeared, or a standing limit has changed
        self.mode = mode
        self.dry_run = dry_run
        self.sensor = (meter.name, meter.scope) if meter else None
        self.inhibit_reason: str | None = None  # why cameld is standing by
        self._loop = loop
        self._machine = machine
        self._meter = meter
        self._sessions = sessions
        self._models = models
        self._history = history
        self._recorders = recorders
        self._tuning = Tuning()
        self._log_decisions = False
        self._controller = Controller(machine.board)
        self._conditions: events.Conditions | None = None
        self._actions: dict[type, Callable[[Any], None]] = {
            events.Apply: self._apply,
            events.Advise: self._advise,
            events.Decide: self._decide,
            events.Refuse: self._refuse,
            events.Began: self._began,
            events.Spent: self._spent,
            events.Observed: self._observed,
            events.UncertainSample: self._uncertain_sample,
        }

    @property
    def margin(self) -> float:
        return self._tuning.margin

    def configure(self, tuning: Tuning, log_decisions: bool) -> None:
        self._tuning, self._log_decisions = tuning, log_decisions
        self._feed(tuning, self._loop.now_s())

    def start(self) -> None:
        self._loop.watch(self._machine.events_fd, self.machine_changed)
        self.review()
        self._retry_later()

    # Events for the controller

    def join(self, session: ClientSession) -> None:
        """A client has said hello."""
        self._introduce(session)
        self.review()
        self._machine.pin_self()

    def leave(self, client: int) -> None:
        if client in self._sessions:
            self._feed(events.Left(client), self._loop.now_s())
            self._machine.forget(client)
            del self._sessions[client]

    def page(self, session: ClientSession, page: Page, now_s: float) -> None:
        self._feed(events.Received(session.client, page), now_s)
        peer = session.connection.peer
        self._machine.track(session.client, peer.uid, peer.pid, page.renderer_pid, page.browser_pid)
        self._follow_scheduler()

    def gesture(self, session: ClientSession, gesture: Gesture, now_s: float) -> None:
        self._feed(events.Received(session.client, gesture), now_s)

    def frames(self, session: ClientSession, frames: Frames, now_s: float) -> None:
        # This is read first, because the report may change the decision that it was made under.
        due_fps = self._controller.due_fps(session.client)
        not_drawn = session.frames_not_drawn(frames)
        cpu_s = self._machine.cpu_s(session.client)
        self._feed(events.Received(session.client, frames, cpu_s), now_s)
        if due_fps is not None:
            session.account.count_frames(frames, frames.asked_fps or due_fps)
            self._history.count_frames(session.uid, frames.fps * frames.ms / 1000, not_drawn)
            session.add_reading(self.joules())

    def complain(self, session: ClientSession, page: int | None, now_s: float) -> events.Rejected:
        """Raise this client's frame rate at once, and return what the user rejected."""
        actions = self._feed(events.Choppy(session.client, page), now_s)
        return next(action for action in actions if isinstance(action, events.Rejected))

    def forget_complaints(self, uid: int) -> None:
        for session in self._sessions.of_user(uid):
            self._feed(events.Erased(session.client), self._loop.now_s())

    def hold(self, held: events.Held) -> None:
        self._feed(held, self._loop.now_s())

    def take_up_models(self) -> None:
        """Give every client its user's models and choice. The controller skips unchanged ones."""
        for session in self._sessions.values():
            self._introduce(session)

    def review(self) -> None:
        """Work out afresh whether cameld may act."""
        # The timer is set first, or a pause that ends between the two would never be noticed.
        left_s, now_s = self.mode.pause_left_s, self._loop.now_s()
        self._loop.call_at(now_s + left_s if 0 < left_s < math.inf else None, self.review)
        self.inhibit_reason = self.mode.inhibit_reason(self._machine.power)
        profiled, recording = self._models.fps.profiled, bool(self._recorders.started_s)
        before = self._conditions
        conditions = events.Conditions(
            not self.inhibit_reason, profiled, recording, self._machine.scheduling()
        )
        if conditions != before:
            self._conditions = conditions
            self._feed(conditions, now_s)
        if before is None or conditions.enabled != before.enabled:
            if self.inhibit_reason:
                log.info("standing by", why=self.inhibit_reason)
            else:
                log.info("active")
        self.reviewed.fire()

    def machine_changed(self, _events: int = 0) -> None:
        """A device, a supply or a limit has changed, or the machine has resumed."""
        if self._machine.handle_events():
            self._replan()
        self.review()
        self._retry_later()

    # What the controller knows

    @property
    def gesturing(self) -> Collection[int]:
        """The clients that are in a gesture."""
        return self._controller.gesturing

    @property
    def setting(self) -> Setting | None:
        return self._controller.setting

    def pages(self, client: int) -> list[Page]:
        return self._controller.pages(client)

    def can_help(self, client: int) -> bool:
        return self._controller.can_help(client) and not self.mode.held_off

    # Readings

    @property
    def board(self) -> Board:
        return self._machine.board

    @property
    def online_cpus(self) -> int:
        return self._machine.online_cpus

    def power(self, *, fresh: bool = False) -> Power:
        return self._machine.power(fresh=fresh)

    def hot(self) -> bool:
        return self._machine.hot()

    def throttled(self) -> bool:
        return self._machine.throttled()

    def joules(self) -> float | None:
        """The power sensor's running total, if there is a sensor and it gives a reading."""
        return self._meter.joules() if self._meter else None

    def problems(self) -> list[str]:
        return [*self._machine.problems(), *filter(None, [self.mode.problem])]

    def hardware_status(self, clients: Collection[int]) -> dict[str, Any]:
        return {"limits": self._machine.limits(), "placement": self._machine.placement(clients)}

    # The controller's actions

    def _feed(self, event: events.Event, now_s: float) -> list[events.Action]:
        actions = self._controller.handle(event, now_s)
        for action in actions:
            if perform := self._actions.get(type(action)):
                perform(action)
        if events.Apply in map(type, actions):
            self._retry_later()
        self._loop.call_at(self._controller.deadline_s, self._tick)
        return actions

    def _tick(self) -> None:
        self._feed(events.Tick(), self._loop.now_s())

    def _introduce(self, session: ClientSession) -> None:
        choice, models = self._models.qoe.choice(session.uid), self._models.for_user(session.uid)
        if any(each.peer.uid == session.uid for each in self._sessions.calibrating):
            choice = "full"
        chosen_fps = _NAMED_CHOICES[choice] if isinstance(choice, str) else choice
        joined = events.Joined(session.client, session.hello, models, chosen_fps)
        self._feed(joined, self._loop.now_s())

    def _apply(self, apply: events.Apply) -> None:
        self._machine.apply(apply.setting, apply.renderers)

    def _advise(self, advise: events.Advise) -> None:
        self._sessions[advise.client].connection.send(advise.message())

    def _decide(self, decide: events.Decide) -> None:
        session, decision = self._sessions[decide.client], decide.decision
        session.connection.send(decide.message())
        session.target_fps = decision.target_fps
        if decide.reason != GESTURE_ENDED:  # every end is answered alike, which tells nothing
            session.account.last, session.account.last_s = decide, self._loop.now_s()
        if self._log_decisions:
            log.debug("decided", client=decide.client, decision=decision, why=decide.reason)

    def _refuse(self, refuse: events.Refuse) -> None:
        raise ProtocolError(refuse.code, refuse.message)  # it is about the message in hand

    def _began(self, began: events.Began) -> None:
        self._sessions[began.client].begin_gesture(self.joules(), self._loop.now_s())
        self._machine.place_newcomers(began.client)
        self._machine.cpu_s(began.client)  # what came before the gesture is not its work
        self.gesture_began.fire()

    def _spent(self, spent: events.Spent) -> None:
        session = self._sessions[spent.client]
        estimate, scale = spent.usage.estimate(), self._models.fps.power_scale
        joules, reference_j = estimate.joules * scale, estimate.reference_joules * scale
        session.account.count_energy(joules, reference_j)
        saved_j = reference_j - joules
        self._history.count_gesture(
            session.uid, estimate.seconds, reference_j, saved_j, self.power()
        )
        session.add_reading(self.joules())
        self._models.fps.write_if_full(session.uid)
        self.gesture_ended.fire()

    def _observed(self, seen: events.Observed) -> None:
        # With two gestures at once, the clocks may have been chosen for the other.
        alone = len(self.gesturing) == 1
        if seen.ms >= _SHORTEST_WINDOW_MS and alone and not self.throttled():
            self._models.fps.observe(self._sessions[seen.client].uid, seen)

    def _uncertain_sample(self, sample: events.UncertainSample) -> None:
        self._models.qoe.queue(self._sessions[sample.client].uid, sample.raw_context)

    def _replan(self) -> None:
        """Start a controller for the new board. Its clients and their pages carry over."""
        pages = {client: self.pages(client) for client in self._sessions}
        self.board_changed.fire()
        self._models.fps.use(self.board)
        self._controller = Controller(self.board, self._tuning)
        self._conditions = None
        self.take_up_models()
        for client, known in pages.items():
            for page in known:
                self._feed(events.Received(client, page), self._loop.now_s())

    def _follow_scheduler(self) -> None:
        """No event tells of a write to `sched_energy_aware`, or of a browser's own mask."""
        if self._conditions and self._conditions.scheduling != self._machine.scheduling():
            self.review()

    def _retry_later(self) -> None:
        delay_s = self._machine.retry_in_s
        self._loop.call_at(None if delay_s is None else self._loop.now_s() + delay_s, self._retry)

    def _retry(self) -> None:
        if self._machine.retry():
            self._replan()
            self.review()
        elif not self.gesturing:
            self._follow_scheduler()
        self._retry_later()
