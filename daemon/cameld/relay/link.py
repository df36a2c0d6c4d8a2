"""The relay's socket to the daemon. It never blocks, and losing it costs only the pacing."""

import socket
from select import EPOLLIN, epoll

import msgpack

from cameld.relay.conversation import Conversation

_RETRY_S = 0.5


class DaemonLink:
    def __init__(self, path: str, poller: epoll, conversation: Conversation) -> None:
        self.fd = -1
        self._path, self._poller, self._conversation = path, poller, conversation
        self._socket: socket.socket | None = None
        self._packer, self._unpacker = msgpack.Packer(), msgpack.Unpacker()
        self._retry_s = 0.0

    def send(self, now_s: float) -> None:
        """Send what the conversation has to say, connecting first if need be."""
        outgoing = self._conversation.outgoing
        data = b"".join(map(self._packer.pack, outgoing))
        outgoing.clear()
        if not self._socket and now_s < self._retry_s:
            self.close()
            return
        try:
            (self._socket or self._connect(now_s)).sendall(data, socket.MSG_NOSIGNAL)
        except OSError:  # even a full socket means a daemon that has stopped reading
            self.close()

    def receive(self) -> None:
        try:
            data = self._socket.recv(16384) if self._socket else b""
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self.close()
            return
        self._unpacker.feed(data)
        for reply in self._unpacker:
            self._conversation.hear(reply)

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket, self.fd = None, -1
        self._conversation.restart()

    def _connect(self, now_s: float) -> socket.socket:
        self._retry_s = now_s + _RETRY_S
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        self._socket.connect(self._path)
        self.fd, self._unpacker = self._socket.fileno(), msgpack.Unpacker()
        self._poller.register(self.fd, EPOLLIN)
        return self._socket
