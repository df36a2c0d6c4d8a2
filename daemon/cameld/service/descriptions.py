"""Joins the pages that an extension describes to the gestures that a relay reports.

The relay cannot see a page, so it announces one without features for each browser. Whenever that
browser's extension describes the page in front, the relay's page is announced afresh with those
features. The two are matched by user, and by the extension's host descending from the browser.
"""

from contextlib import suppress
from dataclasses import replace

import psutil

from cameld.predict.page_inputs import page_inputs
from cameld.protocol.messages import VERSION, Page
from cameld.service.governor import Governor
from cameld.service.models.loaded import LoadedModels
from cameld.service.sessions import ClientSession, ClientSessions

_BROWSERS_PER_RELAY = 4


class Descriptions:
    def __init__(self, sessions: ClientSessions, governor: Governor, models: LoadedModels) -> None:
        self._sessions = sessions
        self._governor = governor
        self._models = models

    def welcome(self, session: ClientSession) -> None:
        """Tell an extension which features to compute."""
        with suppress(psutil.Error):
            peer = psutil.Process(session.connection.peer.pid)
            session.ancestors = {process.pid for process in (peer, *peer.parents())}
        session.page_inputs = None
        self.models_changed()

    def models_changed(self) -> None:
        for session in self._sessions.values():
            if session.hello.describes_pages:
                wanted = page_inputs(self._models.for_user(session.uid))
                if wanted != session.page_inputs:
                    session.page_inputs = wanted
                    welcome = {"type": "welcome", "version": VERSION, **wanted._asdict()}
                    session.connection.send(welcome)

    def describe(self, session: ClientSession, page: Page | None, now_s: float) -> None:
        """This page has come to the front, or with None, its extension has gone."""
        session.described, session.described_s = page, now_s
        for relay in self._sessions.of_user(session.uid):
            for blank in relay.blank_pages.values():
                self._governor.page(relay, self._filled(relay, blank), now_s)

    def join(self, relay: ClientSession, page: Page) -> Page:
        """A page as the controller should know it."""
        relay.blank_pages.pop(page.page, None)
        if page.features or not relay.hello.paces_frames:
            return page
        relay.blank_pages[page.page] = page
        if len(relay.blank_pages) > _BROWSERS_PER_RELAY:
            del relay.blank_pages[next(iter(relay.blank_pages))]
        return self._filled(relay, page)

    def _filled(self, relay: ClientSession, blank: Page) -> Page:
        for each in sorted(self._sessions.of_user(relay.uid), key=lambda each: -each.described_s):
            if each.described and blank.browser_pid in (None, *each.ancestors):
                return replace(blank, features=each.described.features)
        return blank
