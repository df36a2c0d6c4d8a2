"""Tells a client to stop watching for gestures while nobody has a use for them.

Watching costs a browser energy. Gestures are of use if the controller can save anything on them,
if somebody is recording them, or if training or profiling must give way to them. An extension's
pages are of use only while its user has a relay.
"""

from cameld.service.governor import Governor
from cameld.service.recorders import Recorders
from cameld.service.scheduler import TrainingScheduler
from cameld.service.sessions import ClientSession, ClientSessions

_GESTURES_BEFORE_REST = 20  # enough for somebody to see that a new installation works


class Rests:
    def __init__(
        self,
        sessions: ClientSessions,
        governor: Governor,
        scheduler: TrainingScheduler,
        recorders: Recorders,
    ) -> None:
        self._sessions = sessions
        self._governor = governor
        self._scheduler = scheduler
        self._recorders = recorders

    def review(self) -> None:
        for session in self._sessions.values():
            if session.hello.can_rest:
                self._review(session)

    def _review(self, session: ClientSession) -> None:
        recorded, can_help = self._recorders.watch(session.connection), self._governor.can_help
        if session.hello.describes_pages:
            others = self._sessions.of_user(session.uid)
            resting = not recorded and not any(
                each.hello.paces_frames and can_help(each.client) for each in others
            )
        else:
            if can_help(session.client) or recorded or self._scheduler.heeds_gestures:
                session.futile_gestures = 0
            resting = session.futile_gestures >= _GESTURES_BEFORE_REST
        gesturing = session.client in self._governor.gesturing
        if resting != session.resting and not (resting and gesturing):
            session.resting = resting
            session.connection.send({"type": "rest", "resting": resting})
