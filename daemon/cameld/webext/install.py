"""Puts the extension and its host's manifests where Chromium and Firefox look for them."""

import base64
import hashlib
import io
import json
import os
import shlex
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cameld import paths

HOST_NAME = "cameld"  # as in link.js


@dataclass(frozen=True)
class Places:
    """The installed files' paths, as the browsers will see them."""

    data: Path
    unpacked: Path
    chromium_hosts: tuple[Path, ...]
    firefox_hosts: tuple[Path, ...]

    @classmethod
    def for_user(cls) -> Self:
        home = Path.home()
        config = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
        data = Path(os.environ.get("XDG_DATA_HOME") or home / ".local/share") / "cameld/browser"
        return cls(
            data,
            data / "extension",
            tuple(config / name / "NativeMessagingHosts" for name in ("chromium", "google-chrome")),
            (home / ".mozilla/native-messaging-hosts",),
        )

    @classmethod
    def for_system(cls) -> Self:
        return cls(
            Path("/usr/local/share/cameld/browser"),
            Path("/usr/share/chromium/extensions/cameld"),  # Debian's Chromium loads all of these
            tuple(
                Path("/etc", name, "native-messaging-hosts") for name in ("chromium", "opt/chrome")
            ),
            (Path("/usr/lib/mozilla/native-messaging-hosts"),),
        )

    @property
    def launcher(self) -> Path:
        return self.data / "host"

    @property
    def xpi(self) -> Path:
        return self.data / "cameld.xpi"


def bundle() -> dict[str, bytes]:
    """The extension's files, by name. Folders beside them belong to other tools."""
    files = sorted(path for path in paths.BROWSER.iterdir() if path.is_file())
    return {path.name: path.read_bytes() for path in files}


def chromium_id() -> str:
    """Chromium names an extension after its public key: 32 digits of the hash, written a to p."""
    key = json.loads((paths.BROWSER / "manifest.json").read_bytes())["key"]
    digits = hashlib.sha256(base64.b64decode(key)).hexdigest()[:32]
    return "".join(chr(ord("a") + int(digit, 16)) for digit in digits)


def install(places: Places, host: Path, socket: Path, root: Path = Path("/")) -> list[Path]:
    """Write every file below `root`, in place of an earlier installation, and list them."""
    extension = bundle()
    gecko_id = json.loads(extension["manifest.json"])["browser_specific_settings"]["gecko"]["id"]
    # A manifest cannot give its host arguments or an environment, so a script does.
    script = f"#!/bin/sh\nCAMELD_SOCKET={shlex.quote(str(socket))} exec {shlex.quote(str(host))}\n"
    files = {places.launcher: os.fsencode(script), places.xpi: _zipped(extension)}
    files |= {places.unpacked / name: data for name, data in extension.items()}
    for folders, allowed in (
        (places.chromium_hosts, {"allowed_origins": [f"chrome-extension://{chromium_id()}/"]}),
        (places.firefox_hosts, {"allowed_extensions": [gecko_id]}),
    ):
        manifest = {
            "name": HOST_NAME,
            "description": "Relays between the cameld extension and the cameld service",
            "path": str(places.launcher),
            "type": "stdio",
            **allowed,
        }
        text = json.dumps(manifest, indent=2) + "\n"
        files |= {folder / f"{HOST_NAME}.json": text.encode() for folder in folders}

    written = []
    for path, data in files.items():
        target = _below(root, path)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.new")
        draft.write_bytes(data)
        draft.chmod(0o755 if path == places.launcher else 0o644)
        written.append(draft.replace(target))
    for stale in set(_installed(places, root)) - set(written):
        stale.unlink()
    return written


def uninstall(places: Places, root: Path = Path("/")) -> list[Path]:
    """Remove what `install` wrote, and list it. The browsers' own folders stay."""
    removed = _installed(places, root)
    for path in removed:
        path.unlink()
    for folder in (_below(root, ours) for ours in (places.unpacked, places.data)):
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()
    return removed


def _installed(places: Places, root: Path) -> list[Path]:
    hosts = (*places.chromium_hosts, *places.firefox_hosts)
    fixed = (places.launcher, places.xpi, *(folder / f"{HOST_NAME}.json" for folder in hosts))
    found = (*(_below(root, path) for path in fixed), *_below(root, places.unpacked).glob("*"))
    return [path for path in found if path.is_file()]


def _below(root: Path, path: Path) -> Path:
    return root / path.relative_to(path.anchor)


def _zipped(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data)  # undated, so that builds repeat
    return buffer.getvalue()
