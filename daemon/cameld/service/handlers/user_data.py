"""Requests about a user's own stored data. A peer reaches only that of its own uid."""

from dataclasses import asdict

from cameld.predict.user_model import Posterior
from cameld.protocol import messages
from cameld.protocol.messages import ProtocolError
from cameld.protocol.ratings import Rating
from cameld.service.governor import Governor
from cameld.service.handlers.disk import DiskRequests, Reply
from cameld.service.history import History
from cameld.service.io.connection import OK, Connection
from cameld.service.models.loaded import LoadedModels
from cameld.service.models.qoe import context_from
from cameld.service.scheduler import TrainingScheduler
from cameld.service.sessions import ClientSessions
from cameld.store.records import dump
from cameld.store.users import Store, UserStore

_EXPORT_ROWS = 50


class UserDataHandlers:
    def __init__(
        self,
        sessions: ClientSessions,
        governor: Governor,
        models: LoadedModels,
        scheduler: TrainingScheduler,
        history: History,
        store: Store,
        disk: DiskRequests,
    ) -> None:
        self._sessions = sessions
        self._governor = governor
        self._models = models
        self._scheduler = scheduler
        self._history = history
        self._store = store
        self._disk = disk

    def complaint(self, connection: Connection, choppy: messages.Complaint, now_s: float) -> None:
        own = self._sessions.get(connection.number)
        if choppy.page is None or (own and own.hello.describes_pages):
            session, page = self._sessions.latest_to_gesture(connection.peer.uid), None
        else:
            session, page = self._sessions.require(connection), choppy.page
        rejected = self._governor.complain(session, page, now_s)
        context, fps = context_from(rejected.raw_context), round(max(rejected.fps, 1), 1)
        rating = Rating(context, fps, acceptable=False, source="choppy")
        unsaved = "you get more frames now, but the complaint was not saved"
        self._disk.serve(
            connection, lambda user: user.ratings.append([rating]), OK.copy, unsaved=unsaved
        )
        self._scheduler.note_pending_data()
        self._scheduler.review()

    def questions(self, connection: Connection, _message: object, _now_s: float) -> None:
        qoe, uid = self._models.qoe, connection.peer.uid
        connection.send(
            {"type": "questions", "count": qoe.queued(uid), "calibrated": qoe.is_calibrated(uid)}
        )

    def recall(self, connection: Connection, _message: object, _now_s: float) -> None:
        reply = {"type": "history", "margin": self._governor.margin}
        self._disk.serve(connection, lambda user: reply | asdict(user.history()))

    def rate(self, connection: Connection, rate: messages.Rate, _now_s: float) -> None:
        self._disk.serve(
            connection,
            lambda user: user.rate(rate.rating, rate.settles, rate.after),
            reloads=rate.settles,
        )
        self._scheduler.note_pending_data()
        self._scheduler.note_activity()
        self._governor.review()

    def retract(self, connection: Connection, retract: messages.Retract, _now_s: float) -> None:
        self._disk.serve(connection, lambda user: user.retract(retract.first))

    def adopt(self, connection: Connection, adopt: messages.Adopt, _now_s: float) -> None:
        if adopt.taste:
            try:
                Posterior.of(adopt.taste)
            except ValueError:
                raise ProtocolError("invalid", "adopt.taste: it has the wrong size") from None
        self._disk.serve(
            connection,
            lambda user: user.conclude(adopt.taste, adopt.outcome, adopt.upto),
            reloads=True,
        )

    def export(self, connection: Connection, export: messages.Export, _now_s: float) -> None:
        uid = connection.peer.uid

        def read(user: UserStore) -> Reply:
            files = self._store.record_files(uid)
            if export.part is not None:
                path = files.get(export.part)
                rows = dump(path, export.after_id, _EXPORT_ROWS) if path else []
                return {"type": "export", "rows": rows}
            user_model = user.user_model().value
            model = asdict(user_model) if user_model else None
            return {"type": "export", "uid": uid, "parts": list(files), "model": model}

        self._models.fps.write(uid)
        if export.part is None:  # once, or a day that is rewritten meanwhile would come twice
            self._history.write(uid)
        self._disk.serve(connection, read)

    def erase(self, connection: Connection, _message: object, _now_s: float) -> None:
        uid = connection.peer.uid
        self._scheduler.forget(uid)
        self._models.fps.forget(uid)
        self._history.forget(uid)
        self._models.qoe.choose(uid, None)
        self._disk.serve(connection, lambda _: self._store.erase(uid), reloads=True)
        self._models.fps.reload()
        self._governor.forget_complaints(uid)
