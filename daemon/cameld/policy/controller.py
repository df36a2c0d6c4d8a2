"""The controller. Every state transition is in this file.

An event and the time go in, and a list of actions comes out. Each client has its remembered pages,
and at most one active gesture, which works out the frame rate and the performance level that it
needs (`cameld.policy.gesture`). After every change, `_arbitrate` derives the hardware's setting
from all active gestures, so there is no state to keep in step with them.

Invariants:
- The hardware is limited only while some client is in a gesture, and only if every such client
  allows it. The most demanding of them sets the limits. The one exception is a profiler's `Held`,
  which counts only while nobody is in a gesture.
- A gesture ends when its client says so, begins another, leaves, or is silent for
  `Tuning.silence_s`. An `end` for another page does not end it. Each `Began` gets one `Spent`.
- `Apply` is issued only for changes, and before the `Decide` that relies on it.
- A client that paces frames always holds the current table of targets for the page that it used
  last. `Advise` too is issued only for changes, and before the `Decide` of a gesture on a new page.
"""

from collections.abc import Collection, Iterable
from weakref import WeakKeyDictionary

from cameld.board import Board, Setting
from cameld.policy.client import ClientState
from cameld.policy.events import (
    Action,
    Advise,
    Apply,
    Began,
    Choppy,
    Conditions,
    Decide,
    Erased,
    Event,
    Held,
    Joined,
    Left,
    Received,
    Refuse,
    Rejected,
    Spent,
    TargetTable,
    Tick,
    UncertainSample,
)
from cameld.policy.frontier import frontier
from cameld.policy.gesture import ActiveGesture
from cameld.policy.predictions import STEPS_PX_S, LevelTable, PredictionCache
from cameld.policy.probing import Probe
from cameld.policy.tuning import Tuning
from cameld.predict.fps import FpsModel
from cameld.predict.models import Models
from cameld.protocol.messages import KINDS, Decision, Frames, Gesture, Kind, Page

GESTURE_ENDED = "the gesture ended"

_RELEASED = Apply(None, ())
_COMPLAINT_BOOST = 1.25
_LATE_S = 0.1  # a report this soon after a gesture's end is still about it
_MOST_BOOST = 100.0
# Waking the daemon twice costs as much as half a frame. Pacing has paid for that by this time.
_QUIET_S = 0.15
_PAGES_PREPARED = 4  # for new models; a client's older pages wait until they are used


class Controller:
    def __init__(self, board: Board, tuning: Tuning = Tuning()) -> None:  # noqa: B008 (frozen)
        self._level_table = LevelTable(board, frontier(board))
        self._tuning = tuning
        self._conditions = Conditions()
        self._probes: WeakKeyDictionary[FpsModel, Probe] = WeakKeyDictionary()
        self._clients: dict[int, ClientState] = {}
        self._active: dict[int, ActiveGesture] = {}  # gestures in progress, by client
        # Each client's last gesture, which is what a complaint is about.
        self._finished: dict[int, ActiveGesture] = {}
        self._applied = self._held = _RELEASED

    @property
    def deadline_s(self) -> float | None:
        """When a `Tick` is due. None while idle, so that nothing wakes up."""
        if not self._active:
            return None
        silence_s = self._tuning.silence_s
        return min(
            [
                active.heard_s + (0 if active.state.predictions.missing else silence_s)
                for active in self._active.values()
            ]
        )

    @property
    def gesturing(self) -> Collection[int]:
        """The clients that are in a gesture."""
        return self._active.keys()

    @property
    def setting(self) -> Setting | None:
        """What the hardware was last asked for."""
        return self._applied.setting

    def due_fps(self, client: int) -> float | None:
        """The frame rate that this client should be presenting, if it is in a gesture."""
        active = self._active.get(client)
        return active.due_fps if active else None

    def pages(self, client: int) -> list[Page]:
        """Those that are still remembered."""
        known = self._clients.get(client)
        return [state.predictions.page for state in known.pages.values()] if known else []

    def can_help(self, client: int) -> bool:
        """Whether this client's gestures are worth watching for, while cameld is enabled.

        Caps that no report checks need so much headroom that, at the full frame rate, they save
        less than it costs a client to watch for gestures.
        """
        known = self._clients[client]
        checked_caps = bool(self._level_table.levels) and known.hello.reports_frames
        return checked_caps or known.hello.can_drop_events

    def handle(self, event: Event, now_s: float) -> list[Action]:
        match event:
            case Received(client, Gesture() as gesture):
                return self._gesture(client, gesture, now_s)
            case Received(client, Frames() as frames, cpu_s):
                return self._frames(client, frames, cpu_s, now_s)
            case Received(client, Page() as page):
                self._clients[client].remember(self._predict(self._clients[client], page))
                return self._advise([client])
            case Joined():
                self._join(event)
                return self._reconsider(now_s) + self._advise([event.client])
            case Choppy(client, page):
                return self._complaint(client, page, now_s)
            case Erased(client):
                self._clients[client].boost = 1.0
                return self._advise([client])
            case Left(client):
                epilogue = self._finish(client, now_s)
                self._clients.pop(client, None)
                self._finished.pop(client, None)
                return self._arbitrate() + epilogue
            case Held(setting, renderers):
                self._held = Apply(setting, renderers)
                return self._arbitrate()
            case Conditions():
                self._conditions = event
                self._level_table.scheduling = event.scheduling
                return self._reconsider(now_s) + self._advise(self._clients)
            case Tuning():
                self._tuning = event
                return self._advise(self._clients)
            case Tick():
                return self._expire(now_s) + self._complete(now_s)
        raise TypeError(f"{event!r} is not an event")

    def _join(self, event: Joined) -> None:
        client = self._clients.setdefault(event.client, ClientState(event.hello, event.models))
        client.hello, client.chosen_fps = event.hello, event.chosen_fps
        if client.models != event.models:
            if client.models.qoe != event.models.qoe:
                client.boost = 1.0
            client.models = event.models
            for state in client.pages.values():
                state.predictions = PredictionCache(
                    state.predictions.page, event.models, self._level_table
                )
        for state in list(client.pages.values())[-_PAGES_PREPARED:]:
            self._prepare(client, state.predictions)

    def _predict(self, client: ClientState, page: Page) -> PredictionCache:
        predictions = PredictionCache(page, client.models, self._level_table)
        self._prepare(client, predictions)
        return predictions

    def _prepare(self, client: ClientState, predictions: PredictionCache) -> None:
        if self._conditions.enabled:
            targets = client.hello.can_drop_events
            predictions.prepare(targets=targets, capacities=bool(self._level_table.levels))
            for kind in KINDS if targets and client.hello.paces_frames else ():
                predictions.target_steps(kind, client.rule(kind, self._tuning.margin))

    def _advise(self, clients: Iterable[int]) -> list[Action]:
        actions: list[Action] = []
        for number in clients:
            client, active = self._clients[number], self._active.get(number)
            if client.hello.paces_frames and client.pages:
                state = active.state if active else next(reversed(client.pages.values()))
                if (table := self._table(client, state.predictions)) != client.table:
                    client.table = table
                    actions.append(Advise(number, table))
        return actions

    def _table(self, client: ClientState, predictions: PredictionCache) -> TargetTable:
        conditions, tuning = self._conditions, self._tuning
        targets = {
            kind: predictions.target_steps(kind, client.rule(kind, tuning.margin))
            if conditions.enabled and client.hello.can_drop_events
            else [client.hello.refresh_hz]
            for kind in KINDS
        }
        quiet_s = 0.0 if conditions.recording else _QUIET_S
        renew_s = tuning.silence_s / 2
        return TargetTable(predictions.page.page, STEPS_PX_S, targets, quiet_s, renew_s)

    def _complete(self, now_s: float) -> list[Action]:
        """Run the models for a view that a gesture has reached, now that it has been answered."""
        waiting = [each.state.predictions for each in self._active.values()]
        if not any(predictions.missing for predictions in waiting):
            return []
        for predictions in waiting:
            predictions.complete()
        return self._reconsider(now_s)

    def _gesture(self, client: int, gesture: Gesture, now_s: float) -> list[Action]:
        active = self._active.get(client)
        continues = active and active.state.predictions.page.page == gesture.page
        state = active.state if active and continues else self._clients[client].recall(gesture.page)
        if state is None:
            return [_unknown_page(client, gesture.page)]
        if gesture.phase == "end":
            epilogue = self._finish(client, now_s) if continues else []
            decision = Decision(gesture.seq, 1.0, self._clients[client].hello.refresh_hz)
            return [*self._arbitrate(), Decide(client, decision, GESTURE_ENDED), *epilogue]
        advice, epilogue = [], []
        if active and continues and active.kind == gesture.kind and gesture.phase == "update":
            if not active.follow(gesture, now_s):
                return [active.decide(client)]
        else:
            epilogue = [*self._finish(client, now_s), Began(client)]
            owner = self._clients[client]
            probe = self._probe(owner.models, gesture.kind)
            active = ActiveGesture(owner, state, self._level_table, probe, gesture, now_s)
            self._active[client] = active
            active.follow(gesture, now_s)
            if owner.table and owner.table.page != gesture.page:
                advice = self._advise([client])
        active.steer(self._conditions, self._tuning, now_s)
        return [*self._arbitrate(), *advice, active.decide(client), *epilogue]

    def _probe(self, models: Models, kind: Kind) -> Probe | None:
        """One for each user's own model, so that it is shared by their clients and no others."""
        if not models.board_fps or models.fps[kind] is models.board_fps[kind]:
            return None
        return self._probes.setdefault(models.fps[kind], Probe())

    def _frames(
        self, client: int, frames: Frames, cpu_s: float | None, now_s: float
    ) -> list[Action]:
        active = self._active.get(client)
        if active is None or active.state.predictions.page.page != frames.page:
            last = self._finished.get(client)
            if (
                last
                and last.state.predictions.page.page == frames.page
                and now_s < last.ended_s + _LATE_S
            ):
                last.report(client, frames, last.ended_s)  # too late for it, but not for the next
            known = frames.page in self._clients[client].pages
            return self._advise([client]) if known else [_unknown_page(client, frames.page)]
        if cpu_s:
            active.weigh(frames, cpu_s, now_s)
        cushion = self._clients[client].cushion
        margin = cushion.margin
        observed = active.report(client, frames, now_s)
        actions = self._reconsider(now_s)
        if cushion.margin != margin:
            actions += self._advise([client])
        return [*actions, observed] if observed else actions

    def _complaint(self, client: int, page: int | None, now_s: float) -> list[Action]:
        active = self._active.get(client) or self._finished.get(client)
        if active is None or page not in (None, active.state.predictions.page.page):
            return [Refuse(client, "no_gesture", "scroll the page first, then say how it felt")]
        owner = self._clients[client]
        owner.boost = min(owner.boost * _COMPLAINT_BOOST, _MOST_BOOST)
        trust = active.state.trust[active.kind]  # the clocks may be to blame, not the target
        trust.fall(trust.share / _COMPLAINT_BOOST)
        rejected = Rejected(client, *active.fastest())
        return [*self._reconsider(now_s), *self._advise([client]), rejected]

    def _expire(self, now_s: float) -> list[Action]:
        epilogues: list[Action] = []
        for client, active in list(self._active.items()):
            if now_s >= active.heard_s + self._tuning.silence_s:
                epilogues += self._finish(client, active.heard_s)
        return self._arbitrate() + epilogues

    def _finish(self, client: int, now_s: float) -> list[Action]:
        active = self._active.pop(client, None)
        if active is None:
            return []
        self._finished[client] = active
        active.finish(now_s)
        spent = Spent(client, active.usage)
        return (
            [spent, UncertainSample(client, active.uncertain_sample)]
            if active.uncertain_sample
            else [spent]
        )

    def _reconsider(self, now_s: float) -> list[Action]:
        """Steer every gesture afresh, and tell the clients for which something changed."""
        decisions: list[Action] = []
        for client, active in self._active.items():
            before = active.decide(client), active.level
            active.steer(self._conditions, self._tuning, now_s)
            if (active.decide(client), active.level) != before:
                decisions.append(active.decide(client))
        return self._arbitrate() + decisions

    def _arbitrate(self) -> list[Action]:
        level, limited, paced = 0, bool(self._active), True
        renderers = []
        for client, active in self._active.items():
            renderers.append((client, active.state.predictions.page.renderer_pid))
            paced &= active.paced
            if active.level is None:
                limited = False
            elif active.level > level:
                level = active.level
        apply = _RELEASED if self._active else self._held
        if limited:
            apply = Apply(self._level_table.setting(level, paced), tuple(renderers))
        if apply == self._applied:
            return []
        self._applied = apply
        return [apply]


def _unknown_page(client: int, page: int) -> Refuse:
    return Refuse(client, "unknown_page", f"page {page} is not known: send its `page` message")
