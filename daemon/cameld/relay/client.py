"""One Wayland client's pair of sockets, and the bytes and descriptors on their way between them."""

import math
import os
import socket
from array import array
from collections.abc import Iterable
from select import EPOLLIN, EPOLLOUT, epoll

from cameld.relay.connection import WaylandConnection
from cameld.relay.wire import Outbox

_READ_BYTES = 16384
_ANCILLARY_BYTES = socket.CMSG_SPACE(253 * 4)  # the most descriptors that one message can bring
_LOST_FDS = int(socket.MSG_CTRUNC)
_SEND_FLAGS = int(socket.MSG_NOSIGNAL)


class End:
    """One of the two sockets. What is read from it is written to its `peer`."""

    peer: "End"

    def __init__(self, sock: socket.socket, poller: epoll) -> None:
        sock.setblocking(False)
        self.socket = sock
        self.outbox = Outbox()
        self.ended = False  # it has nothing more to say
        self.paused = False  # it is not read for now
        self._deaf = False  # it takes nothing more
        self._poller = poller
        self._interest = EPOLLIN
        poller.register(sock, EPOLLIN)

    def receive(self) -> bytes:
        """Descriptors go straight into the peer's queue, and leave with its next bytes."""
        try:
            data, ancillary, flags, _ = self.socket.recvmsg(_READ_BYTES, _ANCILLARY_BYTES)
        except BlockingIOError:
            return b""
        except OSError:
            data, ancillary, flags = b"", [], 0
        if ancillary or flags or not data:
            self.peer.outbox.fds += array("i", b"".join(part[2] for part in ancillary))
            # With a descriptor lost, every later one would be taken for another.
            self.ended |= not data or bool(flags & _LOST_FDS)
        return data

    def send(self, data: bytes) -> None:
        outbox = self.outbox
        if not (outbox.data or outbox.fds):
            try:  # the usual case, with no queueing
                if not data or not (data := data[self.socket.send(data, _SEND_FLAGS) :]):
                    return
            except OSError:
                pass
        outbox.put(data)
        self.flush()

    def flush(self) -> None:
        outbox = self.outbox
        while outbox.data and not self._deaf:
            data, fds = outbox.next()
            rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array("i", fds))] if fds else []
            try:
                count = self.socket.sendmsg([data], rights, _SEND_FLAGS)
            except BlockingIOError:
                break
            except OSError:
                self._deaf = True  # but what it said before it closed is still to be read
            else:
                _close(outbox.sent(count))
        if self._deaf:
            self._discard()
        self.watch()
        self.peer.watch()

    def watch(self) -> None:
        """Read only while the peer keeps up, and wait to write only while something is queued."""
        reads = not (self.paused or self.ended or self.peer.outbox.full)
        interest = EPOLLIN * reads | EPOLLOUT * bool(self.outbox.data)
        if interest == self._interest:
            return
        # A hang-up is reported whatever the interest, so a socket that must wait is taken out.
        if not interest:
            self._poller.unregister(self.socket)
        elif self._interest:
            self._poller.modify(self.socket, interest)
        else:
            self._poller.register(self.socket, interest)
        self._interest = interest

    def close(self) -> None:
        self._discard()
        self.socket.close()

    def _discard(self) -> None:
        _close(self.outbox.fds)
        self.outbox = Outbox()


class WaylandClient:
    """`connection` is None once the relay only forwards."""

    def __init__(
        self,
        app: socket.socket,
        compositor: socket.socket,
        poller: epoll,
        connection: WaylandConnection,
    ) -> None:
        self.app, self.compositor = End(app, poller), End(compositor, poller)
        self.app.peer, self.compositor.peer = self.compositor, self.app
        self.connection: WaylandConnection | None = connection
        self._batch_s = math.inf  # when the last batch that was read was due

    @property
    def finished(self) -> bool:
        """One side has closed, and the other has been given all that it said."""
        return any(end.ended and not end.peer.outbox.data for end in (self.app, self.compositor))

    def pass_requests(self, now_s: float) -> bool:
        """Like `pass_events`, returns whether a deadline may have changed: any request can."""
        data = self.app.receive()
        self.compositor.send(data)
        if self.connection:
            self.connection.requests(data, now_s)
        return True

    def pass_events(self, now_s: float, just_sent: bool = True) -> bool:
        data = self.compositor.receive()
        connection = self.connection
        if not (data and connection) or (
            now_s < connection.pacer.postpones_until_s and connection.postpone(data, now_s)
        ):
            self.app.send(data)
            return False
        self.app.send(connection.events(data, now_s, just_sent))
        return True

    def keep_time(self, now_s: float) -> float:
        """Read a batch and release what is held, if it is time. Returns the next deadline."""
        if not (connection := self.connection):
            return math.inf
        if now_s >= connection.deadline_s:
            self.app.send(connection.release(now_s))
        if not (batching := connection.batching):
            return connection.deadline_s
        read_s = batching.read_s
        if self.compositor.paused and now_s >= read_s and read_s != self._batch_s:
            self._batch_s = read_s or math.inf
            self.pass_events(now_s, just_sent=False)
            read_s = batching.read_s
        if now_s < read_s:
            self._pause(True)
            return min(connection.deadline_s, read_s)
        # Between a batch and its release there is nothing to listen for either.
        self._pause(bool(read_s) and connection.deadline_s < math.inf)
        return connection.deadline_s

    def _pause(self, paused: bool) -> None:
        if paused != self.compositor.paused:
            self.compositor.paused = paused
            self.compositor.watch()

    def only_forward(self) -> None:
        self._pause(False)
        if connection := self.connection:
            self.connection = None
            self.app.send(connection.surrender())


def _close(fds: Iterable[int]) -> None:
    for fd in fds:
        os.close(fd)
