"""A browser's conversation, and `record`, which subscribes to copies of it."""

from collections.abc import Iterator

from cameld.predict.layout import LayoutAdvisor
from cameld.protocol.messages import VERSION, Frames, Gesture, Hello, Page, Record
from cameld.service.descriptions import Descriptions
from cameld.service.governor import Governor
from cameld.service.io.connection import OK, Connection
from cameld.service.lease import ProfilingLease
from cameld.service.recorders import Recorders
from cameld.service.rests import Rests
from cameld.service.sessions import ClientSessions

_PAGES_RECAPPED = 4  # a recording starts with each client's latest pages; all would overflow it


class BrowserHandlers:
    def __init__(
        self,
        sessions: ClientSessions,
        governor: Governor,
        layout: LayoutAdvisor,
        lease: ProfilingLease,
        recorders: Recorders,
        rests: Rests,
        descriptions: Descriptions,
    ) -> None:
        self._sessions = sessions
        self._governor = governor
        self._layout = layout
        self._lease = lease
        self._recorders = recorders
        self._rests = rests
        self._descriptions = descriptions

    def hello(self, connection: Connection, hello: Hello, now_s: float) -> None:
        session = self._sessions.open(connection, hello)
        if hello.describes_pages:
            self._descriptions.welcome(session)
        else:
            connection.send({"type": "welcome", "version": VERSION})
        self._governor.join(session)
        self._recorders.copy(connection, hello, now_s)
        self._rests.review()

    def page(self, connection: Connection, page: Page, now_s: float) -> None:
        session, governor = self._sessions.require(connection), self._governor
        session.account.make_room(page, lambda: self._pages_of(session.uid))
        external = governor.power().external
        threads = self._layout.threads(page.features, external, governor.online_cpus)
        # The reply goes first: the browser may be waiting for it, and no gesture comes that soon.
        connection.send({"type": "layout", "page": page.page, "threads": threads})
        if session.hello.describes_pages:
            self._descriptions.describe(session, page, now_s)
        else:
            governor.page(session, self._descriptions.join(session, page), now_s)
        self._recorders.copy(connection, page, now_s)
        governor.review()

    def gesture(self, connection: Connection, gesture: Gesture, now_s: float) -> None:
        session = self._sessions.require(connection)
        if self._lease.holder:
            self._lease.make_way(connection)
        self._governor.gesture(session, gesture, now_s)
        if gesture.phase == "end":
            self._governor.review()  # many batteries run down without an event
        self._recorders.copy(connection, gesture, now_s)

    def frames(self, connection: Connection, frames: Frames, now_s: float) -> None:
        self._governor.frames(self._sessions.require(connection), frames, now_s)
        self._recorders.copy(connection, frames, now_s)

    def record(self, connection: Connection, _message: Record, now_s: float) -> None:
        self._recorders.started_s[connection] = now_s
        connection.send(OK)
        for client, session in self._sessions.items():
            for message in (session.hello, *self._governor.pages(client)[-_PAGES_RECAPPED:]):
                self._recorders.copy_to(connection, session.connection, message, now_s)
        self._governor.review()

    def drop(self, connection: Connection, now_s: float) -> None:
        if self._recorders.started_s.pop(connection, None) is not None:
            self._governor.review()
        if session := self._sessions.get(connection.number):
            self._governor.leave(session.client)
            if session.described:
                self._descriptions.describe(session, None, now_s)
            self._rests.review()

    def _pages_of(self, uid: int) -> Iterator[Page]:
        for session in self._sessions.of_user(uid):
            yield from self._governor.pages(session.client)
