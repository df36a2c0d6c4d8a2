"""One saved page, open in a touch-screen tab with its scripts off."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from cameld import paths
from cameld.chromium.browser import HEIGHT_PX, WIDTH_PX, Browser
from cameld.chromium.devtools import BrowserError, Json
from cameld.chromium.saved_page import SavedPage
from cameld.protocol.messages import Features


@dataclass(frozen=True)
class PageFeatures:
    features: Features
    viewports: tuple[Features, ...]
    viewport_px: float
    widths: tuple[int, ...]  # elements at each level of the tree, root first


class Tab:
    def __init__(self, browser: Browser, target: str) -> None:
        self.browser = browser
        attach = {"targetId": target, "flatten": True}
        self._session: str = browser.devtools.call("Target.attachToTarget", attach)["sessionId"]
        self._frame = target  # a tab's main frame has the tab's id
        self._world = 0

    def call(self, method: str, **params: Any) -> Json:
        return self.browser.devtools.call(method, params, self._session)

    def send(self, method: str, **params: Any) -> None:
        self.browser.devtools.send(method, params, self._session)

    def evaluate(self, script: str) -> Any:
        """Run our own script beside the page, as an extension's would run."""
        reply = self.call(
            "Runtime.evaluate", expression=script, contextId=self._world, returnByValue=True
        )
        if "exceptionDetails" in reply:
            raise BrowserError(f"A script failed in the page: {reply['result'].get('description')}")
        return reply["result"].get("value")

    def features(self) -> PageFeatures:
        extractor = (paths.BROWSER / "features.js").read_text()
        found = self.evaluate(f"{extractor}; cameldFeatures.extract(document)")
        features = dict(sorted(found["features"].items()))
        return PageFeatures(
            features, tuple(found["viewports"]), found["viewport_px"], tuple(found["widths"])
        )

    def load(self, page: SavedPage) -> None:
        devtools = self.browser.devtools
        served: list[Json] = []
        stopped: list[Json] = []

        def serve(request: Json) -> None:
            # Only the first document is let through: no frames, and no redirect by a meta tag.
            if served:
                self.send(
                    "Fetch.failRequest", requestId=request["requestId"], errorReason="Aborted"
                )
                return
            served.append(request)
            self.send(
                "Fetch.fulfillRequest",
                requestId=request["requestId"],
                responseCode=200,
                responseHeaders=[{"name": "Content-Type", "value": page.content_type}],
                body=base64.b64encode(page.body).decode(),
            )

        def note_stop(event: Json) -> None:
            if served and event["frameId"] == self._frame:
                stopped.append(event)

        devtools.handlers[self._session, "Fetch.requestPaused"] = serve
        devtools.handlers[self._session, "Page.frameStoppedLoading"] = note_stop
        self.send("Inspector.enable")
        self.call("Page.enable")
        # Awaited: a setting that is still on its way when the page starts to load comes too late.
        self.call("Emulation.setScriptExecutionDisabled", value=True)
        self.call("Emulation.setTouchEmulationEnabled", enabled=True, maxTouchPoints=10)
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=WIDTH_PX,
            height=HEIGHT_PX,
            deviceScaleFactor=1,
            mobile=False,  # so that a finger's pixel is a CSS pixel on desktop pages too
        )
        self.call("Fetch.enable", patterns=[{"resourceType": "Document"}])
        # Under its own address, so that the pictures and style sheets saved beside it are found.
        if error := self.call("Page.navigate", url=page.path.absolute().as_uri()).get("errorText"):
            raise BrowserError(f"Chromium could not open {page.path}: {error}.")
        devtools.wait(lambda: stopped, "loading the page")
        self.send("Page.disable")
        world = self.call("Page.createIsolatedWorld", frameId=self._frame, grantUniveralAccess=True)
        self._world = world["executionContextId"]


@contextmanager
def open_tab(browser: Browser, page: SavedPage) -> Iterator[Tab]:
    """After an error the tab is left open: the browser is then not fit for further use."""
    window = {"url": "about:blank", "newWindow": True, "width": WIDTH_PX, "height": HEIGHT_PX + 200}
    target = browser.devtools.call("Target.createTarget", window)["targetId"]
    tab = Tab(browser, target)
    tab.load(page)
    yield tab
    browser.devtools.call("Target.closeTarget", {"targetId": target})
    browser.devtools.handlers.clear()
