"""What `camel-lab replay --browser --client patched` does: traces with and without cameld."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from camel_lab.browsers.reference.client import Played, play
from camel_lab.common.terminal import with_progress
from camel_lab.replay.inputs import Recording
from camel_lab.replay.stock import daemon_socket
from camel_lab.replay.tables import measured_table
from camel_lab.traces import TraceGesture
from cameld.chromium.browser import launch
from cameld.chromium.saved_page import SavedPage, read_page
from cameld.chromium.tab import open_tab
from cameld.profiling.lease import page_files
from cameld.protocol.client import Client
from cameld.text import printable

_HEADINGS = {"target_fps": "aim fps", "fps": "fps", "cpu_ms": "CPU ms"}


def compare(
    recordings: Sequence[Recording], page: Path | None, board: str | None, socket: Path | None
) -> dict[str, Any]:
    named = [(name, gesture) for name, found in recordings for gesture in found]
    gestures = [gesture for _, gesture in named]
    saved = _read(page)
    with daemon_socket(board, socket) as path, Client(path) as client:
        paced = _pass("With cameld", saved, gestures, client)
        plain = _pass("Without cameld", saved, gestures, None)
    return {
        "page": saved.path.name,
        "basis": "measured",
        "decisions": sum(each.decisions for each in paced),
        "cpu_saving": 1 - sum(p.cpu_ms for p in paced) / sum(p.cpu_ms for p in plain),
        "gestures": [
            {"trace": trace, "kind": gesture.kind}
            | {"start_s": gesture.start_s, "speed": gesture.speed}
            | {"with": asdict(ours), "without": {"fps": theirs.fps, "cpu_ms": theirs.cpu_ms}}
            for (trace, gesture), ours, theirs in zip(named, paced, plain, strict=True)
        ],
    }


def _read(page: Path | None) -> SavedPage:
    if page:
        return read_page(page)
    with page_files(None) as generated:
        return read_page(generated[0])


def _pass(
    title: str, page: SavedPage, gestures: Sequence[TraceGesture], client: Client | None
) -> list[Played]:
    """In a new browser, so that neither pass finds the other's tiles."""
    with launch() as browser, open_tab(browser, page) as tab:
        return list(with_progress(play(tab, gestures, client), title, len(gestures)))


def print_table(result: dict[str, Any]) -> None:
    click.echo(
        f"{measured_table(result, _HEADINGS)}\n\n"
        f"{printable(result['page'])} in Chromium, {result['decisions']} decisions: "
        f"{result['cpu_saving']:.1%} of the browser's CPU time saved (measured)."
    )
