"""Stock Chromium, Firefox and WebKitGTK on a headless desktop, with only a loopback network."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from camel_lab.browsers.desktop import tree
from camel_lab.browsers.desktop.compositors import Screen
from camel_lab.browsers.desktop.group import Group, group, new_scope
from camel_lab.browsers.desktop.site import SilentPageError, Site
from camel_lab.browsers.firefox import Prefs
from camel_lab.browsers.loopback import offline
from cameld.errors import UserError

_START_TIMEOUT_S = 90
_REST_S, _REST_SHARE = 0.2, 0.04  # at rest, it uses under this share of a core for this long
_STILL_POSITION = """(async () => {
  for (let last; last !== visualViewport.pageTop; await new Promise(go => setTimeout(go, 100)))
    last = visualViewport.pageTop;
  return visualViewport.pageTop;
})()"""
# If a page is left while a CSS animation runs, Firefox often goes on drawing every frame of the
# next pages, unchanged, for tens of seconds. That would be counted as their work.
_LEAVE = """(async url => {
  const running = document.getAnimations();
  running.forEach(animation => animation.cancel());
  if (running.length) await new Promise(go => setTimeout(go, 100));
  window.leaving = true;
  location.replace(url);
})"""

# These only keep first-run pages, prompts and background chores out of the measurement.
_CHROMIUM_FLAGS = (
    *("--ozone-platform=wayland", "--start-maximized", "--no-first-run", "--test-type"),
    *("--password-store=basic", "--disable-popup-blocking", "--disable-component-update"),
    "--no-sandbox",  # it refuses to start as root otherwise
    "--disable-gpu",  # there is none, and it would try to emulate one
    "--disable-features=Translate,MediaRouter,OptimizationHints",
)
_FIREFOX_PREFS: Prefs = {
    "browser.aboutwelcome.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.preonboarding.enabled": False,
    "browser.shell.checkDefaultBrowser": False,
    "browser.startup.homepage_override.mstone": "ignore",
    "browser.translations.enable": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.disable_open_during_load": False,
    "network.manage-offline-status": False,
    "security.sandbox.warn_unprivileged_namespaces": False,
    "termsofuse.bypassNotification": True,
}
_MAXIMISED = {"chrome://browser/content/browser.xhtml": {"main-window": {"sizemode": "maximized"}}}


@dataclass(frozen=True)
class Page:
    name: str
    body: bytes
    content_type: str = "text/html; charset=utf-8"
    scripts: bool = True
    files: Mapping[str, bytes] = field(default_factory=dict)  # by absolute path


ARTICLE = Page(
    "article",
    b"<!doctype html><body style='font: 18px/1.5 sans-serif'>"
    + b"".join(
        b"<p style='background: hsl(%d 60%% 90%%)'>%b"
        % (row * 37, b"Line %d of the text. " % row * 20)
        for row in range(400)
    ),
)


class Window:
    def __init__(self, site: Site, page: str) -> None:
        self._site = site
        self._page = page

    def run(self, script: str) -> Any:
        """The value of a script in the page. A promise is awaited."""
        self._site.send(self._page, script)
        return self._site.answer(self._page)

    def scrolled_px(self) -> float:
        return float(self.run("visualViewport.pageTop"))

    def await_still(self) -> float:
        """Where the page has scrolled to, once it has stopped."""
        return float(self.run(_STILL_POSITION))

    def open(self, page: Page) -> None:
        name, url = _offer(self._site, page)
        self._site.send(self._page, f"{_LEAVE}({json.dumps(url)})")
        del self._site.files[f"/{self._page}"]
        self._page = name
        self._site.answer(name)

    def open_another(self, page: Page = ARTICLE) -> "Window":
        name, url = _offer(self._site, page)
        self.run(f"void open({json.dumps(url)}, '_blank', 'noopener,width=600,height=900')")
        self._site.answer(name)
        return Window(self._site, name)


class Browser(Window):
    """Its first window, and its processes."""

    def __init__(
        self,
        name: str,
        site: Site,
        page: str,
        process: subprocess.Popen[bytes],
        members: Group,
        log: Path,
    ) -> None:
        super().__init__(site, page)
        self.name = name
        self.process = process
        self.group = members  # with whatever the prefix started, such as the relay
        self._log = log

    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def relay(self) -> psutil.Process | None:
        for pid in self.group.pids():
            with contextlib.suppress(psutil.Error):
                if "cameld.relay" in (process := psutil.Process(pid)).cmdline():
                    return process
        return None

    def await_rest(self, limit_s: float) -> None:
        """Wait for the work that follows a start or a page load. A live page never rests."""
        deadline_s = time.monotonic() + limit_s
        while time.monotonic() < deadline_s:
            before_s = self.group.cpu_s()
            time.sleep(_REST_S)
            if self.group.cpu_s() - before_s < _REST_S * _REST_SHARE:
                return

    def await_first_page(self) -> None:
        deadline_s = time.monotonic() + _START_TIMEOUT_S
        while self.process.poll() is None and time.monotonic() < deadline_s:
            with contextlib.suppress(SilentPageError):
                self._site.answer(self._page, 0.5)
                return
        raise UserError(f"The browser did not start. It said:\n{self.log()[-2000:]}")


@contextlib.contextmanager
def launch(
    name: str,
    screen: Screen,
    environment: Mapping[str, str],
    prefix: Sequence[str],
    page: Page,
    prefs: Prefs,
) -> Iterator[Browser]:
    with contextlib.ExitStack() as stack:
        home = Path(
            stack.enter_context(tempfile.TemporaryDirectory("", "camel-browser-", tree.SHARED))
        )
        members = stack.enter_context(group())
        # It must not ask for its page before we listen, which we can do only once it has started.
        os.mkfifo(gate := home / "gate")
        wait = ["sh", "-c", 'read url <"$0"; exec "$@" "$url"', str(gate)]
        command = [*members.prefix, *wait, *prefix, *_command(name, screen, home, prefs)]
        environment = {**environment, "HOME": str(home), "TMPDIR": str(home)}
        process, _, listener = stack.enter_context(offline(command, environment, home / "log"))
        site = stack.enter_context(Site(listener))
        first, url = _offer(site, page)
        stack.enter_context(gate.open("r+b", buffering=0)).write(f"{url}\n".encode())
        browser = Browser(name, site, first, process, members, home / "log")
        browser.await_first_page()
        if scope := new_scope(process.pid):
            browser.group = scope
            stack.callback(scope.empty)
        yield browser


def _command(name: str, screen: Screen, home: Path, prefs: Prefs) -> list[str]:
    profile = home / "profile"
    profile.mkdir()
    if name == "chromium":
        return [_program("chromium"), *_CHROMIUM_FLAGS, f"--user-data-dir={profile}"]
    if name == "firefox":
        lines = (
            f"user_pref({json.dumps(pref)}, {json.dumps(value)});\n"
            for pref, value in {**_FIREFOX_PREFS, **prefs}.items()
        )
        (profile / "user.js").write_text("".join(lines))
        (profile / "xulstore.json").write_text(json.dumps(_MAXIMISED))
        return [_program("firefox-esr", "firefox"), "--no-remote", "--profile", str(profile)]
    return [*tree.inside(), "MiniBrowser", f"--geometry={screen.width}x{screen.height}"]


def _program(*names: str) -> str:
    for program in filter(None, map(shutil.which, names)):
        return program
    raise UserError(f"There is no {names[0]} on PATH. Install it: apt install {names[0]}")


def _offer(site: Site, page: Page) -> tuple[str, str]:
    for path, body in page.files.items():
        site.add_file(path, body)
    return site.add_page(page.body, page.content_type, page.scripts)
