"""The daemon's orders. One that is not repeated lapses, so a hung daemon slows nothing."""

import math
from pathlib import Path

import structlog

from cameld.errors import UserError
from cameld.protocol.client import Client
from cameld.protocol.messages import Pacer

LEASE_S = 1.0
_RETRY_S = 2.0
_LONGEST_WAIT_S = 0.01  # touches wait behind anything that blocks
_log = structlog.get_logger()


class Orders:
    def __init__(self, socket_path: Path) -> None:
        self.client: Client | None = None
        self.subscribed = False
        self._socket_path = socket_path
        self._hz = 0.0
        self._heard_s = self._tried_s = -math.inf

    def hz(self, now_s: float) -> float:
        return self._hz if now_s - self._heard_s < LEASE_S else 0.0

    def connect(self, now_s: float) -> None:
        if self.client or now_s - self._tried_s < _RETRY_S:
            return
        self._tried_s = now_s
        try:
            self.client = Client(self._socket_path, _LONGEST_WAIT_S)
            self.client.send(Pacer())
        except UserError as error:
            self._hang_up(str(error))

    def receive(self, now_s: float) -> None:
        try:
            while self.client and (message := self.client.receive(0)):
                if message["type"] == "pace":
                    self._hz, self._heard_s, self.subscribed = message["hz"], now_s, True
                    self._tried_s = -math.inf
                elif message["type"] == "error":
                    self._hang_up(message["message"])
        except UserError as error:
            self._hang_up(str(error))

    def _hang_up(self, reason: str) -> None:
        _log.warning("not pacing; will ask again at the next touch", reason=reason)
        self.disconnect()

    def disconnect(self) -> None:
        if self.client:
            self.client.close()
        self.client, self.subscribed, self._hz = None, False, 0.0
