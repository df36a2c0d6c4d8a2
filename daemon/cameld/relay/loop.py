"""The relay's one thread. It sleeps until a socket is ready or a held frame is due.

The browser dies if this loop does, so the loop trusts nothing around it. If the core raises, every
client is handed what was held back from it, and from then on bytes are only forwarded.

The relay lasts for as long as it has a client, or some process has its name to connect to.
"""

import math
import os
import socket
import struct
import syslog
from collections.abc import Callable
from select import EPOLLIN, EPOLLOUT, epoll
from time import monotonic

from cameld.relay.client import End, WaylandClient
from cameld.relay.connection import WaylandConnection
from cameld.relay.conversation import Conversation
from cameld.relay.engines import UNKNOWN
from cameld.relay.link import DaemonLink
from cameld.relay.pacer import Pacer
from cameld.relay.processes import engine_of, heirs

_LINGER_S = 1.0  # a browser that restarts itself may for a moment show no sign of its name
_POLL_S = 10.0  # for an heir's end, on kernels without pidfd_open
_ACCEPT_AGAIN_S = 0.5  # after running out of descriptors
_MOST_READY = 8  # in one wait; the default allocates room for a thousand
_CREDENTIALS = struct.Struct("iII")


class Relay:
    def __init__(
        self, listener: socket.socket, compositor: str, daemon: str, launched_pid: int
    ) -> None:
        self._listener, self._compositor_path = listener, compositor
        self._display = os.path.basename(listener.getsockname())
        self._poller = epoll()
        self._conversation = Conversation()
        self._pacer = Pacer(self._conversation)
        self._link = DaemonLink(daemon, self._poller, self._conversation)
        self._clients: list[WaylandClient] = []
        self._ends: dict[int, tuple[WaylandClient, End, Callable[[float], bool]]] = {}
        self._knows_browser = self._only_forwards = self._stopping = False
        self._heir_fd = -1
        self._look_s = math.inf  # when to look for heirs
        self._accept_s = math.inf  # when to listen again
        listener.setblocking(False)
        self._poller.register(listener, EPOLLIN)
        self._await(launched_pid)

    def stop_when_unused(self, *_signal: object) -> None:
        """A browser that is told to stop along with us needs its connection to save its session."""
        self._stopping = True
        if not self._clients:
            raise SystemExit

    def run(self) -> None:
        poll, ends, pacer, conversation = (
            self._poller.poll,
            self._ends,
            self._pacer,
            self._conversation,
        )
        never_s, deadline_s = math.inf, self._look_s
        while self._clients or (not self._stopping and self._is_awaited()):
            if deadline_s == never_s:
                ready = poll(None, _MOST_READY)
            else:
                wait_s = deadline_s - monotonic()
                ready = poll(wait_s if wait_s > 0.0 else 0.0, _MOST_READY)
            now_s = monotonic()
            changed = now_s >= deadline_s
            try:
                for fd, events in ready:
                    if fd not in ends:
                        self._serve_other(fd, now_s)
                        deadline_s, changed = now_s, True  # so that the next is worked out afresh
                        continue
                    client, end, pass_on = ends[fd]
                    if events & EPOLLOUT:
                        end.flush()
                    if events != EPOLLOUT and pass_on(now_s):
                        changed = True
                    if (end.ended or end.peer.ended) and self._close_if_finished(client, now_s):
                        deadline_s, changed = now_s, True
                        break  # its descriptors' numbers may be used again
                if changed and (pacer.window or deadline_s != never_s):
                    deadline_s = self._keep_time(now_s)
                if conversation.outgoing:
                    self._link.send(now_s)
            except Exception as error:
                self._give_up(error)
                deadline_s = now_s

    def _keep_time(self, now_s: float) -> float:
        """Do what is due, and return the next deadline."""
        if now_s >= self._pacer.deadline_s:
            self._pacer.tick(now_s)
        if now_s >= self._accept_s:
            self._accept_s = math.inf
            self._poller.register(self._listener, EPOLLIN)
        deadline_s = self._accept_s
        for client in self._clients:
            if (due_s := client.keep_time(now_s)) < deadline_s:
                deadline_s = due_s
            # A batch may have been its last word.
            if client.compositor.ended and self._close_if_finished(client, now_s):
                return now_s  # for the other clients
        if self._pacer.deadline_s < deadline_s:
            deadline_s = self._pacer.deadline_s
        return deadline_s if deadline_s < self._look_s else self._look_s

    def _serve_other(self, fd: int, now_s: float) -> None:
        if fd == self._link.fd:
            self._link.receive()
            self._pacer.tick(now_s)
        elif fd == self._listener.fileno():
            self._accept(now_s)
        elif fd == self._heir_fd:
            os.close(fd)
            self._heir_fd = -1
            self._look_s = math.inf if self._clients else now_s + _LINGER_S

    def _accept(self, now_s: float) -> None:
        compositor = None
        try:
            compositor = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
            app, _ = self._listener.accept()
        except OSError:
            # The client stays in the queue, where it would wake us again at once.
            if compositor:
                compositor.close()
            self._poller.unregister(self._listener)
            self._accept_s = now_s + _ACCEPT_AGAIN_S
            return
        try:
            compositor.connect(self._compositor_path)
        except OSError:
            app.close()
            compositor.close()
            return
        peer = app.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        pid = _CREDENTIALS.unpack(peer)[0]
        engine = engine_of(pid)
        connection = WaylandConnection(self._pacer, pid, engine)
        connection.is_browser = engine is not UNKNOWN or not self._knows_browser
        if engine is not UNKNOWN and not self._knows_browser:
            # The daemon gets ready for the first gesture. Later clients are mostly the browser's
            # helpers, which it must not take for the browser.
            self._knows_browser = True
            if not (self._only_forwards or self._pacer.window):
                self._conversation.introduce(pid)
        client = WaylandClient(app, compositor, self._poller, connection)
        if self._only_forwards:
            client.only_forward()
        self._clients.append(client)
        self._ends[app.fileno()] = client, client.app, client.pass_requests
        self._ends[compositor.fileno()] = client, client.compositor, client.pass_events
        self._look_s = math.inf

    def _close_if_finished(self, client: WaylandClient, now_s: float) -> bool:
        if not client.finished:
            client.app.watch()
            client.compositor.watch()
            return False
        self._clients.remove(client)
        for end in (client.app, client.compositor):
            del self._ends[end.socket.fileno()]
            end.close()
        if not self._clients and self._heir_fd < 0:
            self._look_s = now_s + _LINGER_S
        if self._pacer.window and self._pacer.window.connection is client.connection:
            self._pacer.stop(now_s)
        return True

    def _is_awaited(self) -> bool:
        """With no client left: whether one may yet come."""
        if self._heir_fd >= 0 or monotonic() < self._look_s:
            return True
        if heir := next(heirs(self._display), None):
            self._await(heir)
        return bool(heir)

    def _await(self, pid: int) -> None:
        try:
            self._heir_fd = os.pidfd_open(pid)
        except OSError as error:
            gone = isinstance(error, ProcessLookupError)
            self._look_s = monotonic() + (_LINGER_S if gone else _POLL_S)
        else:
            self._poller.register(self._heir_fd, EPOLLIN)
            self._look_s = math.inf

    def _give_up(self, error: Exception) -> None:
        if not self._only_forwards:
            # Only the kind of error and its place are logged: its text could quote a message.
            place = error.__traceback__
            assert place
            while place.tb_next:
                place = place.tb_next
            file = os.path.basename(place.tb_frame.f_code.co_filename)
            syslog.syslog(
                syslog.LOG_ERR,
                f"{type(error).__name__} at {file}:{place.tb_lineno}; "
                "frames are no longer paced until the browser is restarted",
            )
        self._only_forwards = True
        self._link.close()
        self._pacer.abandon()
        for client in self._clients:
            client.only_forward()
