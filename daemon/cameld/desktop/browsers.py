"""Finds the launchers that start a browser, and whether each goes through `camelctl run`.

A browser that is running takes over every later window, so any launcher may be the one that counts:
the menu's, the one that opens links, an installed web app's, or one that runs at log-in.
"""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cameld.desktop import entry, overrides
from cameld.desktop.folders import Folders, entries_in

_LINKS = ("x-scheme-handler/http", "x-scheme-handler/https")
_WEB_APP_OPTIONS = ("--app=", "--app-id=", "--application-mode")
_SIGNS = ("WebBrowser", "x-scheme-handler/http", "--app")  # `_is_browser` needs one of these


@dataclass(frozen=True, slots=True)
class Launcher:
    name: str  # from its launcher, so it needs `printable`
    desktop_id: str
    program: str
    set_up: bool
    unsupported: str | None  # why `setup` leaves it alone
    override: Path  # the user's own launcher of this id, which need not exist
    text: str  # of the launcher, without our changes


def find_browsers(folders: Folders | None = None) -> list[Launcher]:
    """The calling user's browsers. This only reads, and needs no daemon."""
    folders = folders or Folders.of_user()
    link_openers = _link_openers(folders)
    found = []
    for desktop_id, override, text in _launchers(folders):
        if not (desktop_id in link_openers or any(sign in text for sign in _SIGNS)):
            continue  # unread, as parsing every program's translations takes most of the time
        groups = entry.groups(text)
        main = groups.get(entry.MAIN, {})
        if main.get("Type") != "Application" or "true" in (
            main.get("Hidden"),
            main.get("Terminal"),
        ):
            continue
        words = entry.words(main.get("Exec", ""))
        if not (desktop_id in link_openers or _is_browser(main, words)):
            continue
        if not all(map(shutil.which, words[:1])):
            continue
        set_up = entry.is_wrapped(overrides.read(override) or "") and folders.wrapper.is_file()
        name, program = main.get("Name", desktop_id), words[0] if words else ""
        set_up = set_up or Path(program).name == "camelctl"
        why = _unsupported(groups, words)
        found.append(Launcher(name, desktop_id, program, set_up, why, override, text))
    return found


def _launchers(folders: Folders) -> Iterator[tuple[str, Path, str]]:
    """Of several entries with one id, the one in the earliest folder counts."""
    seen = set()
    for folder in (folders.applications, *folders.system_applications):
        for path in entries_in(folder):
            relative = path.relative_to(folder)
            desktop_id = "-".join(relative.parts)
            if desktop_id not in seen and (text := overrides.without_ours(path)) is not None:
                seen.add(desktop_id)
                yield desktop_id, folders.applications / relative, text
    for path in entries_in(folders.autostart):
        if text := overrides.without_ours(path):
            yield f"autostart/{path.name}", path, text


def _link_openers(folders: Folders) -> set[str]:
    """Firefox makes itself the default with an entry that has neither categories nor types."""
    choices = entry.groups(overrides.read(folders.config / "mimeapps.list") or "")
    defaults = choices.get("Default Applications", {})
    chosen = (name for link in _LINKS for name in entry.items(defaults.get(link, "")))
    return {name for name in chosen if name.startswith("userapp-")}


def _is_browser(main: dict[str, str], words: list[str]) -> bool:
    types = entry.items(main.get("MimeType", ""))
    return (
        "WebBrowser" in entry.items(main.get("Categories", ""))
        or ("text/html" in types and any(link in types for link in _LINKS))
        or ("StartupWMClass" in main and any(word.startswith(_WEB_APP_OPTIONS) for word in words))
    )


def _unsupported(groups: dict[str, dict[str, str]], words: list[str]) -> str | None:
    if not words or any("Exec" not in groups[name] for name in filter(entry.is_launcher, groups)):
        return "its launcher has no command that can be read"
    if "X-Flatpak" in groups[entry.MAIN] or Path(words[0]).name == "flatpak":
        return "a Flatpak cannot be paced; your distribution's own package can"
    return None
