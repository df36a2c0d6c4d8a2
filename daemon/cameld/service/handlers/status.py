"""The `status` reply: the machine's state, and as much of the users' as the peer may see."""

import math
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from cameld.protocol.messages import Status
from cameld.service.governor import Governor
from cameld.service.io.connection import Connection
from cameld.service.io.peers import Peer
from cameld.service.lease import ProfilingLease
from cameld.service.models.loaded import LoadedModels
from cameld.service.scheduler import TrainingScheduler
from cameld.service.sessions import ClientSession, ClientSessions
from cameld.service.statistics import Account
from cameld.text import printable

Part = dict[str, Any]


class StatusHandler:
    def __init__(
        self,
        sessions: ClientSessions,
        governor: Governor,
        models: LoadedModels,
        scheduler: TrainingScheduler,
        lease: ProfilingLease,
        config_problems: Callable[[], list[str]],
    ) -> None:
        self._sessions = sessions
        self._governor = governor
        self._models = models
        self._scheduler = scheduler
        self._lease = lease
        self._config_problems = config_problems

    def status(self, connection: Connection, _message: Status, now_s: float) -> None:
        governor, peer = self._governor, connection.peer
        governor.review()
        sessions = [each for each in self._sessions.values() if peer.sees(each.uid)]
        accounts = [each for uid, each in self._sessions.accounts.items() if peer.sees(uid)]
        problems, power = self._problems(peer), governor.power()
        connection.send(
            {
                "type": "status",
                "board": governor.board.name,
                "board_source": governor.board.source,
                "dry_run": governor.dry_run,
                "degraded": bool(problems),
                "problems": problems,
                "mode": self._mode(),
                "smoothness": self._models.qoe.choice(peer.uid),
                "calibrated": self._models.qoe.is_calibrated(peer.uid),
                "external_power": power.external,
                "battery_percent": power.percent,
                "clients": [self._client(session) for session in sessions],
                "last_decision": _last_decision(accounts, now_s),
                "setting": governor.setting and governor.setting._asdict(),
                **governor.hardware_status([session.client for session in sessions]),
                "gestures": sum(account.gestures for account in accounts),
                "frames": {
                    "presented": round(sum(account.presented_frames for account in accounts)),
                    "missed": round(sum(account.missed_frames for account in accounts)),
                },
                "energy": _energy(accounts, governor.sensor),
                "models": self._versions(peer.uid),
                "learning": self._learning(peer.uid),
            }
        )

    def _problems(self, peer: Peer) -> list[str]:
        problems = [
            *self._governor.problems(),
            *(fault for each in self._config_problems() for fault in each.split("\n")),
            *self._models.problems(peer.sees),
            *self._scheduler.problems(peer.sees),
        ]
        return list(map(printable, problems))  # a path may hold bytes that could not even be sent

    def _mode(self) -> Part:
        chosen, pause_left_s = self._governor.mode.chosen, self._governor.mode.pause_left_s
        return {
            "name": chosen.mode,
            "below_percent": chosen.below_percent if chosen.mode == "low-battery" else None,
            "paused": pause_left_s > 0,
            "resumes_in_s": pause_left_s if 0 < pause_left_s < math.inf else None,
            "active": not self._governor.inhibit_reason,
            "obstacle": self._governor.inhibit_reason,
        }

    def _client(self, session: ClientSession) -> Part:
        return {
            "id": session.client,
            "uid": session.uid,
            "pid": session.connection.peer.pid,
            "gesturing": session.client in self._governor.gesturing,
            "resting": session.resting,
            **asdict(session.hello),
        }

    def _versions(self, uid: int) -> Part:
        models = self._models.for_user(uid)
        return {
            "fps": {kind: model.version for kind, model in models.fps.items()},
            "qoe": {kind: model.version for kind, model in models.qoe.items()},
            "layout": self._models.layout.version,
        }

    def _learning(self, uid: int) -> Part:
        return {
            "profiled": self._models.fps.profiled,
            "profiling": self._lease.holder is not None,
            "training": self._scheduler.training,
            "flagged": self._models.fps.flags(uid),
        }


def _energy(accounts: list[Account], sensor: tuple[str, str] | None) -> Part:
    reference_j = sum(account.reference_j for account in accounts)
    saved_j = reference_j - sum(account.estimated_j for account in accounts)
    used_j = sum(account.measured_j for account in accounts)
    return {
        "saved_j": saved_j,
        "saving": saved_j / reference_j if reference_j else None,
        "basis": "estimated",  # no sensor can read what would have been used without us
        "measured": sensor and {"used_j": used_j, "sensor": sensor[0], "scope": sensor[1]},
    }


def _last_decision(accounts: list[Account], now_s: float) -> Part | None:
    latest = max(accounts, key=lambda account: account.last_s, default=None)
    if not (latest and latest.last):
        return None
    return {
        **asdict(latest.last.decision),
        "client": latest.last.client,
        "reason": latest.last.reason,
        "age_s": max(now_s - latest.last_s, 0.0),
    }
