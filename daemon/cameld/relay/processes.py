"""Finds the programs that may yet connect to a relay, and tells which engine a client is."""

import os
from collections.abc import Iterator
from contextlib import suppress

from cameld.relay.engines import UNKNOWN, Engine, identify


def heirs(display: str) -> Iterator[int]:
    """This user's processes that inherited the relay's name, such as a browser that restarts."""
    setting = f"\0WAYLAND_DISPLAY={display}\0".encode()
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError):  # it has gone, or is somebody else's
            if setting in b"\0" + _read(f"/proc/{pid}/environ"):
                yield int(pid)


def engine_of(pid: int) -> Engine:
    try:
        return identify(_read(f"/proc/{pid}/maps"))
    except OSError:
        return UNKNOWN


def _read(path: str) -> bytes:
    """Importing pathlib would make the relay's start a fifth longer."""
    with open(path, "rb") as file:
        return file.read()
