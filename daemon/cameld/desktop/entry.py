"""Reads a desktop entry, and changes it so that its commands start through a wrapper.

An entry is edited line by line, so that translations, comments and unknown keys stay as they are.
The wrapper goes in front of each `Exec` value, whose own quoting is therefore never touched.
"""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

MAIN = "Desktop Entry"
WRAPPER_NAME = "camelctl-run"

_KEY = re.compile(r"\s*([^#=\s][^=]*?)\s*=\s*(.*)")
_ESCAPES = {"s": " ", "n": "\n", "t": "\t", "r": "\r", "\\": "\\"}
_WRAPPED = re.compile(rf'^/bin/sh (".*?/{WRAPPER_NAME}"|\S*/{WRAPPER_NAME}) ')
_CHANGED = "X-Cameld-Changed"  # the keys besides `Exec` that `unwrap` must change back


def _scan(text: str) -> Iterator[tuple[str, str, str, str]]:
    """Each line, with its group, key and value. The key is empty on any other kind of line."""
    group = ""
    for line in text.removeprefix("\ufeff").removesuffix("\n").split("\n"):
        line = line.removesuffix("\r")
        if header := re.fullmatch(r"\s*\[(.*)\]\s*", line):
            group = header[1]
        pair = None if header else _KEY.fullmatch(line)
        yield (line, group, pair[1], pair[2]) if pair else (line, group, "", "")


def groups(text: str) -> dict[str, dict[str, str]]:
    """The keys and values of any file in the desktop entries' syntax."""
    found: dict[str, dict[str, str]] = {}
    for _, group, key, value in _scan(text):
        if key:
            found.setdefault(group, {})[key] = value.rstrip()
    return found


def items(value: str) -> list[str]:
    return [item.strip() for item in value.split(";") if item.strip()]


def words(command: str) -> list[str]:
    """An `Exec` value's words, from its program on. There are none if its quotes do not close."""
    try:
        found = shlex.split(re.sub(r"\\([sntr\\])", lambda match: _ESCAPES[match[1]], command))
    except ValueError:
        return []
    # Inside double quotes, a shell would drop these backslashes too, but shlex keeps them.
    found = [re.sub(r"\\([$`])", r"\1", word).replace("%%", "%") for word in found]
    if found and os.path.basename(found[0]) == "env":
        for index, word in enumerate(found[1:], 1):
            if "=" not in word and word[:1] != "-" and found[index - 1] not in ("-u", "--unset"):
                return found[index:]
    return found


def quote(word: str) -> str:
    """As one word of an `Exec` value. Only where needed, because xdg-open reads no quotes."""
    if re.search(r"""[\s"'\\><~|&;$*?#()`]""", word):
        word = '"' + re.sub(r'["`$\\]', r"\\\g<0>", word) + '"'
    return _escape(word).replace("%", "%%")


def _escape(value: str) -> str:
    for letter in "\\ntr":
        value = value.replace(_ESCAPES[letter], f"\\{letter}")
    return value


def is_launcher(group: str) -> bool:
    return group == MAIN or group.startswith("Desktop Action ")


def is_wrapped(text: str) -> bool:
    commands = (value for _, _, key, value in _scan(text) if key == "Exec")
    return WRAPPER_NAME in text and any(map(_WRAPPED.match, commands))


def wrap(text: str, wrapper: Path) -> str:
    main = groups(text)[MAIN]
    changes = {}
    if main.get("DBusActivatable") == "true":  # the desktop would ignore `Exec`
        changes["DBusActivatable"] = "false"
    if "TryExec" not in main:  # which hides our copy once the browser is uninstalled
        changes["TryExec"] = _escape(words(main["Exec"])[0])
    lines = []
    for line, group, key, value in _scan(text):
        if key == "Exec" and is_launcher(group):
            # By way of sh, since a home folder may be mounted noexec.
            lines.append(f"Exec=/bin/sh {quote(str(wrapper))} {value}")
            if group == MAIN and changes:
                lines += [f"{name}={new}" for name, new in changes.items()]
                lines.append(f"{_CHANGED}={';'.join(changes)};")
        elif not (group == MAIN and key in changes):
            lines.append(line)
    return "\n".join(lines) + "\n"


def unwrap(text: str) -> str:
    """Takes our changes out of an entry that has been edited since, and leaves the edits in."""
    changed = items(groups(text).get(MAIN, {}).get(_CHANGED, ""))
    lines = []
    for line, group, key, value in _scan(text):
        if key == "Exec":
            lines.append(f"Exec={_WRAPPED.sub('', value)}")
        elif group != MAIN or key not in (_CHANGED, *changed):
            lines.append(line)
        elif key == "DBusActivatable":
            lines.append("DBusActivatable=true")
    return "\n".join(lines) + "\n"
