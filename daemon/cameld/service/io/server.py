"""Lets clients in, within limits that keep one user from crowding out the others.

A file's mode cannot say "whoever is at the seat", so everyone may connect and the check is made
here. It admits the socket's group, and programs started from a log-in at a seat. Anyone else is
told why and hung up on before a byte is read, and so holds no place. A user's sessions are in
memory and are looked up at once. A process's cgroup may take a while, and is left to a thread.
"""

import contextlib
import grp
import itertools
import socket
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import structlog

from cameld.protocol import limits
from cameld.service.io import logind
from cameld.service.io.bucket import Bucket
from cameld.service.io.connection import Connection, pack
from cameld.service.io.listener import required_group
from cameld.service.io.loop import Loop
from cameld.service.io.peers import Peer
from cameld.service.io.turns import Turns
from cameld.service.io.worker import Worker

log = structlog.get_logger()

_RETRY_S = 1.0


class Server:
    def __init__(
        self,
        listener: socket.socket,
        loop: Loop,
        on_message: Callable[[Connection, Any, float], None],
        on_close: Callable[[Connection], None],
    ) -> None:
        self._listener = listener
        self._loop = loop
        self._on_message = on_message
        self._on_close = on_close
        self._gid = required_group(listener)
        self._advice = _advice(self._gid)
        self._lookups = Worker(loop)  # not the disk's, where it could wait behind an fsync
        self._turns = Turns(loop)
        self._numbers = itertools.count(1)
        self._connections: set[Connection] = set()
        self._open: Counter[int] = Counter()
        self._arrivals: dict[int, Bucket] = defaultdict(
            lambda: Bucket(limits.CONNECTIONS_PER_S, burst=limits.CONNECTIONS_PER_S)
        )
        listener.setblocking(False)
        self._listen()

    def close(self) -> None:
        """Hang up on everybody, once the loop has stopped."""
        for connection in self._connections:
            connection.abandon()
        self._lookups.close()

    def _listen(self) -> None:
        self._loop.watch(self._listener.fileno(), self._accept)

    def _accept(self, _events: int) -> None:
        try:
            stream, _ = self._listener.accept()
        except BlockingIOError:
            return
        except OSError as error:  # out of descriptors or memory: trying at once would spin
            log.error("cannot accept a client", why=str(error))
            self._loop.unwatch(self._listener.fileno())
            self._loop.call_later(_RETRY_S, self._listen)
            return
        stream.setblocking(False)
        peer = Peer.of(stream)
        if not self._arrivals[peer.uid].admit(self._loop.now_s()):
            why = f"a user may connect {limits.CONNECTIONS_PER_S} times a second; slow down"
            _turn_away(stream, peer, "busy", why)
            return
        sessions = [] if peer.is_system else logind.seat_sessions(peer.uid, in_front=False)
        if not (sessions or self._is_member(peer)):
            _turn_away(stream, peer, "forbidden", self._advice)
        elif objection := self._objection(peer.uid):
            _turn_away(stream, peer, "busy", objection)
        else:
            self._open[peer.uid] += 1
            if sessions:
                self._lookups.submit(
                    partial(logind.belongs_to_seat, peer.pid, peer.uid, sessions),
                    lambda local: self._let_in(stream, replace(peer, local=local.result())),
                )
            else:
                self._let_in(stream, peer)

    def _is_member(self, peer: Peer) -> bool:
        return self._gid is None or peer.is_system or self._gid in peer.gids

    def _let_in(self, stream: socket.socket, peer: Peer) -> None:
        if peer.local or self._is_member(peer):
            number, loop = next(self._numbers), self._loop
            self._connections.add(
                Connection(number, stream, peer, loop, self._turns, self._on_message, self._closed)
            )
        else:
            self._open[peer.uid] -= 1
            _turn_away(stream, peer, "forbidden", self._advice)

    def _objection(self, uid: int) -> str | None:
        if self._open[uid] >= limits.CONNECTIONS_PER_USER:
            return f"a user may have {limits.CONNECTIONS_PER_USER} connections; close one"
        if uid != 0 and self._open.total() >= limits.CONNECTIONS:
            return f"all {limits.CONNECTIONS} connections are in use; try again later"
        return None

    def _closed(self, connection: Connection) -> None:
        self._connections.remove(connection)
        self._open[connection.peer.uid] -= 1
        self._on_close(connection)


def _turn_away(stream: socket.socket, peer: Peer, code: str, why: str) -> None:
    log.warning("turned a client away", uid=peer.uid, why=why)
    with stream, contextlib.suppress(OSError):
        stream.send(pack({"type": "error", "code": code, "message": why}))


def _advice(gid: int | None) -> str:
    """Made once, because a directory service could stall the loop."""
    group = str(gid)
    with contextlib.suppress(KeyError):
        group = grp.getgrgid(gid or 0).gr_name
    return (
        "cameld serves whoever is logged in at this machine's own screen. A remote user or a "
        f"service must join the group {group} (`sudo usermod -aG {group} USER`) and log in again"
    )
