"""Chromium and Firefox behind one interface, and the daemon's view of what they send."""

import base64
import contextlib

from camel_lab.browsers import firefox
from camel_lab.browsers.extension import setup
from cameld.chromium.devtools import BrowserError
from cameld.chromium.tab import Tab
from cameld.protocol.messages import Record
from cameld.webext.install import chromium_id
from support.service import until

PATIENCE_S = 90


def eventually(probe, what):
    return until(probe, PATIENCE_S, what, pause_s=0.05)  # each probe is work for the browser


class Heard:
    """What the daemon has accepted from its clients."""

    def __init__(self, daemon):
        self.client = daemon.connect()
        self.client.request(Record())
        self.events = []

    def all(self, **fields):
        while push := self.client.receive(0):
            self.events.append(push["event"])
        return [event for event in self.events if fields.items() <= event.items()]

    def forget(self):
        self.all()
        self.events.clear()

    def page(self, image_share):
        """Wait until the page in front is the one with so much of it under pictures."""

        def in_front():
            pages = self.all(type="page")
            if pages and pages[-1]["features"].get("image_share") == image_share:
                return pages[-1]
            return None

        return eventually(in_front, f"a page with an image_share of {image_share}")

    def typical_page(self):
        return self.page(None)


class Chromium:
    name = "chromium"

    def __init__(self, browser):
        self.browser = browser
        self.pid = browser.pid
        self.devtools = browser.devtools
        self.tabs = []
        self.files = {}
        self.new_tab()

    def _attach(self, url, **options):
        target = self.devtools.call("Target.createTarget", {"url": url, **options})["targetId"]
        return target, Tab(self.browser, target)

    @property
    def tab(self):
        return self.tabs[-1][1]

    def new_tab(self):
        size = {} if self.tabs else {"newWindow": True, "width": 600, "height": 900}
        self.tabs.append(self._attach("about:blank", **size))
        tab = self.tab

        def serve(request):
            body = self.files.get(request["request"]["url"], "")
            tab.send(
                "Fetch.fulfillRequest",
                requestId=request["requestId"],
                responseCode=200,
                responseHeaders=[{"name": "Content-Type", "value": "text/html"}],
                body=base64.b64encode(body.encode()).decode(),
            )

        self.devtools.handlers[tab._session, "Fetch.requestPaused"] = serve
        tab.call("Fetch.enable")

    def close_tab(self):
        self.devtools.call("Target.closeTarget", {"targetId": self.tabs.pop()[0]})
        self.tab.call("Page.bringToFront")

    def open(self, html, path="/", host="127.0.0.1"):
        url = f"http://{host}{path}"
        self.files[url] = html
        self.tab.call("Page.navigate", url=url)

    def run(self, expression, tab=None):
        call = (tab or self.tab).call
        reply = call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        return reply["result"].get("value")

    def extension_listeners(self):
        worlds = []
        self.devtools.handlers[self.tab._session, "Runtime.executionContextCreated"] = worlds.append
        self.tab.call("Runtime.enable")
        (ours,) = (each["context"] for each in worlds if each["context"]["name"] == "cameld")
        listeners = []
        for name in ("window", "document"):
            target = self.tab.call("Runtime.evaluate", expression=name, contextId=ours["id"])
            object_id = target["result"]["objectId"]
            listeners += self.tab.call("DOMDebugger.getEventListeners", objectId=object_id)[
                "listeners"
            ]
        return {each["type"] for each in listeners}

    @contextlib.contextmanager
    def popup(self):
        """As a tab in the background, which sees the same active tab as a popup does."""
        url = f"chrome-extension://{chromium_id()}/popup.html"
        target, self.popup_tab = self._attach(url, background=True)
        yield lambda expression: self.run(expression, self.popup_tab)
        with contextlib.suppress(BrowserError):  # it may have closed itself
            self.devtools.call("Target.closeTarget", {"targetId": target})


class Firefox:
    name = "firefox"

    def __init__(self, browser, extension_id):
        self.browser = browser
        self.pid = browser.pid
        self.extension_id = extension_id
        self.tabs = [browser.call("WebDriver:GetWindowHandle")]

    def new_tab(self):
        self.tabs.append(self.browser.call("WebDriver:NewWindow", type="tab")["handle"])
        self.browser.call("WebDriver:SwitchToWindow", handle=self.tabs[-1])

    def close_tab(self):
        self.browser.call("WebDriver:CloseWindow")
        self.tabs.pop()
        self.browser.call("WebDriver:SwitchToWindow", handle=self.tabs[-1])

    def open(self, html, path="/", host="127.0.0.1"):
        self.browser.open(self.browser.serve(path, html.encode()).replace("127.0.0.1", host))

    def run(self, expression):
        return self.browser.run(f"return {expression}")

    @contextlib.contextmanager
    def popup(self):
        before = self.browser.call("WebDriver:GetWindowHandles")
        self.browser.run_privileged(
            """
            const url = WebExtensionPolicy.getByID(arguments[0]).getURL("popup.html");
            gBrowser.addTrustedTab(url, { inBackground: true });
            """,
            self.extension_id,
        )
        (handle,) = eventually(
            lambda: set(self.browser.call("WebDriver:GetWindowHandles")) - set(before), "the popup"
        )

        def run(expression):
            self.browser.call("WebDriver:SwitchToWindow", handle=handle, focus=False)
            try:
                return self.run(expression)
            finally:
                self.browser.call("WebDriver:SwitchToWindow", handle=self.tabs[-1], focus=False)

        yield run
        self.browser.call("WebDriver:SwitchToWindow", handle=handle, focus=False)
        self.browser.call("WebDriver:CloseWindow")
        self.browser.call("WebDriver:SwitchToWindow", handle=self.tabs[-1])


@contextlib.contextmanager
def start(name, installation):
    if name == "chromium":
        with setup.chromium(installation) as browser:
            yield Chromium(browser)
        return
    prefs = {"xpinstall.signatures.required": False}
    with firefox.launch(prefs, env={"HOME": str(installation.home)}) as browser:
        # For good, not as a temporary add-on: the way that `camelctl browser install` describes.
        yield Firefox(browser, browser.call("Addon:Install", path=str(installation.xpi)))
