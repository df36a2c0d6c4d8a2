"""What profiling and measuring share: the service's hardware on loan, and a browser to play in."""

import os
import pwd
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from cameld.chromium.browser import HEADLESS, launch
from cameld.chromium.saved_page import read_page
from cameld.chromium.tab import Tab, open_tab
from cameld.errors import UserError
from cameld.profiling.pages import write_pages
from cameld.protocol.client import Client
from cameld.protocol.messages import Borrow, ProtocolError

MOST_PAGES = 100
_PATIENCE_S = 900  # the last reply waits for training
_SUFFIXES = tuple(f"{s}{z}" for s in (".html", ".htm", ".mhtml", ".mht") for z in ("", ".gz"))


@dataclass(frozen=True)
class Loan:
    client: Client
    rungs: int
    profiled: bool
    sensor: str | None


@contextmanager
def borrow(socket: Path, when_idle: bool = False) -> Iterator[Loan]:
    user = _browser_user()
    with Client(socket, _PATIENCE_S) as client:
        client.send(Borrow(when_idle, user.pw_uid if user else None))
        reply = client.receive()
        assert reply
        if reply["type"] == "error":
            raise ProtocolError(reply["code"], reply["message"])
        yield Loan(client, reply["rungs"], reply["profiled"], reply["sensor"])


@contextmanager
def page_files(folder: Path | None, fewest: int = 1) -> Iterator[list[Path]]:
    """An operator's saved pages, or else ours."""
    if folder is None:
        with tempfile.TemporaryDirectory(prefix="cameld-") as scratch:
            yield write_pages(Path(scratch))
        return
    # Not from subfolders, where browsers save a page's frames.
    files = sorted(
        path
        for path in folder.iterdir()
        if path.name.lower().endswith(_SUFFIXES) and not path.name.startswith(".")
    )
    if not fewest <= len(files) <= MOST_PAGES:
        raise UserError(
            f"{folder} holds {len(files)} HTML or MHTML pages: give {fewest} to {MOST_PAGES}"
        )
    yield files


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


def _browser_user() -> pwd.struct_passwd | None:
    """Chromium has no sandbox as root. Whoever ran sudo can at least read their own pages."""
    if os.geteuid():
        return None
    uid = int(os.environ.get("SUDO_UID", 0))
    return pwd.getpwuid(uid) if uid else pwd.getpwnam("nobody")


@contextmanager
def _as_browser_user() -> Iterator[None]:
    """Root stays only as our saved uid, which a program that we start does not inherit."""
    if not (user := _browser_user()):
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
