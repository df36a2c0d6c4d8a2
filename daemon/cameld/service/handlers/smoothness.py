"""A user's own choice of frame rate, and the pause in pacing that a calibration needs."""

from functools import partial

from cameld.policy.targets import TargetRule, pacing_pays
from cameld.protocol.messages import Calibrating, Smoothness
from cameld.service.governor import Governor
from cameld.service.handlers.disk import DiskRequests
from cameld.service.io.connection import OK, Connection
from cameld.service.models.loaded import LoadedModels
from cameld.service.sessions import ClientSessions
from cameld.store.users import ChosenRate

_UNSAVED = "your choice holds until cameld restarts, but was not saved"


class SmoothnessHandlers:
    def __init__(
        self,
        sessions: ClientSessions,
        governor: Governor,
        models: LoadedModels,
        disk: DiskRequests,
    ) -> None:
        self._sessions = sessions
        self._governor = governor
        self._qoe = models.qoe
        self._disk = disk

    def smoothness(self, connection: Connection, request: Smoothness, _now_s: float) -> None:
        answer = partial(self._answer, connection.peer.uid, request.refresh_hz)
        if request.choice is None:
            connection.send(answer())
        else:
            chosen = ChosenRate(request.choice)
            self._disk.serve(
                connection,
                lambda user: user.chosen_rates.append([chosen]),
                answer,
                unsaved=_UNSAVED,
            )
            self._qoe.choose(connection.peer.uid, request.choice)

    def calibrating(self, connection: Connection, request: Calibrating, _now_s: float) -> None:
        if request.on:
            self._sessions.calibrating.add(connection)
            self._governor.take_up_models()
        else:
            self.drop(connection)
        connection.send(OK)

    def drop(self, connection: Connection) -> None:
        if connection in self._sessions.calibrating:
            self._sessions.calibrating.remove(connection)
            self._governor.take_up_models()

    def _answer(self, uid: int, refresh_hz: float) -> dict[str, object]:
        choice, calibrated = self._qoe.choice(uid), self._qoe.is_calibrated(uid)
        chosen_fps = None if isinstance(choice, str) else choice
        rule = TargetRule(refresh_hz, self._governor.margin, 1.0, calibrated, chosen_fps)
        return {
            "type": "smoothness",
            "choice": choice,
            "calibrated": calibrated,
            "pays": choice != "full" and pacing_pays(self._qoe.models(uid).values(), rule),
            "off": self._governor.mode.chosen.mode == "off",
        }
