"""Makes the user's launchers start their browsers through `camelctl run`, and takes that back.

A launcher in the user's data folder hides the system's of the same name, so menus, docks and links
all follow it, and no root is needed. It names a small wrapper script beside it, and not `camelctl`,
so it keeps working when cameld is removed.
"""

import shlex
from contextlib import suppress
from pathlib import Path

from cameld import paths
from cameld.desktop import entry, overrides
from cameld.desktop.browsers import Launcher, find_browsers
from cameld.desktop.folders import Folders, entries_in

_CACHE, _CACHE_GROUP = "mimeinfo.cache", "MIME Cache"
_WRAPPER = """\
#!/bin/sh
# Starts a browser through cameld, or directly if cameld has been removed or is broken.
for camelctl in {camelctl} camelctl; do
    if "$camelctl" run --help >/dev/null 2>&1; then
        exec "$camelctl" {options}run -- "$@"
    fi
done
exec "$@"
"""


def set_up(folders: Folders, camelctl: Path, socket: Path) -> None:
    """Each run starts from the launchers as they would be without us, and so follows upgrades."""
    browsers = [
        browser
        for browser in find_browsers(folders)
        if not browser.unsupported and Path(browser.program).name != "camelctl"
    ]
    options = "" if socket == paths.SOCKET else f"--socket {shlex.quote(str(socket.absolute()))} "
    script = _WRAPPER.format(camelctl=shlex.quote(str(camelctl)), options=options)
    files = {folders.wrapper: script} if browsers else {}
    if cache := _type_cache(folders, browsers):
        files[folders.applications / _CACHE] = cache
    files |= {browser.override: entry.wrap(browser.text, folders.wrapper) for browser in browsers}
    for path, text in files.items():  # in this order, every launcher works at every moment
        overrides.place(path, text)
    for path in _candidates(folders):
        if path not in files:
            overrides.remove(path)


def undo(folders: Folders) -> list[Path]:
    """Returns the launchers that were changed back."""
    icons = folders.home.glob("*/*.desktop")  # copied to the desktop, whatever its name
    removed = [path for path in (*icons, *_candidates(folders)) if overrides.remove(path)]
    with suppress(OSError):  # the extension may be in there
        folders.wrapper.parent.rmdir()
    return [path for path in removed if path.suffix == ".desktop"]


def _candidates(folders: Folders) -> list[Path]:
    launchers = (*entries_in(folders.applications), *entries_in(folders.autostart))
    return [*launchers, folders.applications / _CACHE, folders.wrapper]


def _type_cache(folders: Folders, browsers: list[Launcher]) -> str | None:
    """Keeps links and files opening in the same programs as before.

    GLib ignores what the system's cache says about an entry that the user's folder hides, so the
    user's cache must name the browser. With the browser alone in it, as update-desktop-database
    would leave it, the browser would come first for pictures and PDFs too. So each of its types
    gets the system's whole list, in order.
    """

    def read(folder: Path) -> dict[str, list[str]]:
        cache = entry.groups(overrides.without_ours(folder / _CACHE) or "").get(_CACHE_GROUP, {})
        return {kind: entry.items(names) for kind, names in cache.items()}

    ours = {browser.desktop_id for browser in browsers}
    caches = [read(folder) for folder in folders.system_applications]
    kinds = {kind for cache in caches for kind, names in cache.items() if ours.intersection(names)}
    if not kinds:
        return None
    merged = read(folders.applications)
    for kind in sorted(kinds):
        names = [name for cache in (merged, *caches) for name in cache.get(kind, [])]
        merged[kind] = list(dict.fromkeys(names))
    lines = (f"{kind}={';'.join(names)};\n" for kind, names in merged.items())
    return f"[{_CACHE_GROUP}]\n{''.join(lines)}"
