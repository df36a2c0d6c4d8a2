"""The Chromium that a board is profiled and measured in: on the GPU, and never as root."""

import os
import pwd
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cameld.chromium.browser import HEADLESS, launch
from cameld.chromium.saved_page import read_page
from cameld.chromium.tab import Tab, open_tab


@contextmanager
def opened(path: Path) -> Iterator[Tab]:
    """In a browser of its own, which draws with the GPU if it can, as a user's would."""
    page = read_page(path)
    flags = ("--headless", "--enable-gpu") if _render_nodes() else HEADLESS
    with ExitStack() as stack:
        with _as_browser_user():
            browser = stack.enter_context(launch(flags))
        yield stack.enter_context(open_tab(browser, page))


def uses_gpu(tab: Tab) -> bool:
    found = tab.browser.devtools.call("SystemInfo.getInfo", {})
    return str(found["gpu"]["featureStatus"].get("gpu_compositing")).startswith("enabled")


def browser_user() -> pwd.struct_passwd | None:
    """Chromium has no sandbox as root. Whoever ran sudo can at least read their own pages."""
    if os.geteuid():
        return None
    uid = int(os.environ.get("SUDO_UID", 0))
    return pwd.getpwuid(uid) if uid else pwd.getpwnam("nobody")


@contextmanager
def _as_browser_user() -> Iterator[None]:
    """Root stays only as our saved uid, which a program that we start does not inherit."""
    if not (user := browser_user()):
        yield
        return
    uids, gids, groups = os.getresuid(), os.getresgid(), os.getgroups()
    gpu_groups = {node.stat().st_gid for node in _render_nodes()} - {0}
    os.setgroups([*os.getgrouplist(user.pw_name, user.pw_gid), *gpu_groups])
    os.setresgid(user.pw_gid, user.pw_gid, user.pw_gid)
    os.setresuid(user.pw_uid, user.pw_uid, 0)
    try:
        yield
    finally:
        os.setresuid(*uids)
        os.setresgid(*gids)
        os.setgroups(groups)


def _render_nodes() -> list[Path]:
    return list(Path("/dev/dri").glob("renderD*"))
