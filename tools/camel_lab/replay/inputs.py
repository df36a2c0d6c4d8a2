"""Finds the traces, the page and the board that a replay's arguments name."""

import difflib
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from camel_lab.common.pages import page_name
from camel_lab.traces import NotATrace, Trace, TraceGesture, measurements, read_trace
from camel_lab.traces.measurements import SHIPPED, PageData
from cameld.board import Board, load_board
from cameld.chromium.saved_page import read_page
from cameld.errors import UserError
from cameld.text import printable

DEFAULT_PAGE = "accenture-com"
DEFAULT_BOARD = "odroid-xu3"


class Recording(NamedTuple):
    name: str  # safe to print
    gestures: Sequence[TraceGesture]


def find_recordings(paths: Sequence[Path], description: Path | None) -> list[Recording]:
    """Each goes by its file's name, or by its path if another has the same name."""
    # Several traces may come from several devices, so each then keeps a description of its own.
    alone = len(paths) == 1 and not paths[0].is_dir()
    read = partial(read_trace, description=description, overrule=alone)
    found: dict[Path, list[TraceGesture]] = {}
    for path in paths:
        found |= _read_folder(path, read) if path.is_dir() else {path: read(path).gestures}
    unique = len({path.name for path in found}) == len(found)
    return [Recording(printable(path.name if unique else path), found[path]) for path in found]


def _read_folder(folder: Path, read: Callable[[Path], Trace]) -> dict[Path, list[TraceGesture]]:
    """A folder may hold notes beside its traces. A damaged trace is an error all the same."""
    found, others = {}, []
    for path in sorted(folder.iterdir(), key=_in_counting_order):
        if path.name.startswith("."):
            continue
        if path.is_file():
            with suppress(NotATrace):
                found[path] = read(path).gestures
        if path not in found:
            others.append(printable(path.name) + "/" * path.is_dir())
    if not found:
        raise UserError(
            f"{printable(folder)} itself holds no trace. Name the folders that do, "
            "or ask `camel-lab gestures FILE` what is wrong with a file."
        )
    if others:
        print(f"Left out, as folders or other files: {', '.join(others)}.", file=sys.stderr)
    return found


def _in_counting_order(path: Path) -> list[str]:
    """run-2 comes before run-10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)]


def find_page(page: str) -> PageData:
    """A saved page, or the name of one with shipped measurements. A new page is measured now."""
    path = Path(page)
    file = measurements.page_file(SHIPPED, page_name(path))
    if not path.exists():
        if page == page_name(path) and file.exists():
            return measurements.load_page(file)
        close = difflib.get_close_matches(page_name(path).lower(), measurements.names(SHIPPED), n=1)
        advice = f"did you mean {close[0]}?" if close else f"their names are in {SHIPPED}"
        raise UserError(f"{page} is neither a file nor a measured page: {advice}")
    saved = read_page(path)
    if file.exists() and (known := measurements.load_page(file)).digest == saved.digest:
        return known
    from camel_lab.browsers.profiling.session import profile_page

    print(f"Measuring {printable(path.name)} in Chromium, which takes about 15 s.", file=sys.stderr)
    return profile_page(path)


def find_board(name: str) -> Board:
    board = load_board(name)
    if not board.clusters:
        raise UserError(f"{name} describes no CPU cluster, so there is nothing to simulate")
    cpus = [cpu for cluster in board.clusters for cpu in cluster.cpus]
    if len(set(cpus)) < len(cpus):
        raise UserError(f"{name} lists a CPU twice: give each to one cluster")
    # A file may follow the CPUs' numbers, but the controller takes the first for the slowest.
    slowest_first = sorted(board.clusters, key=lambda cluster: cluster.steps[-1].speed)
    return replace(board, clusters=tuple(slowest_first))
