"""`camel-lab replay --browser`: traces in a stock browser, with and without the relay in turn."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from camel_lab.browsers.desktop import ARTICLE, Played, Screen
from camel_lab.browsers.evaluation import playback
from camel_lab.browsers.evaluation.pages import saved_page
from camel_lab.browsers.evaluation.station import Service, calibrated_daemon
from camel_lab.common.terminal import with_still_progress
from camel_lab.replay.inputs import DEFAULT_BOARD, Recording, find_board
from camel_lab.replay.tables import measured_table
from cameld.errors import UserError
from cameld.protocol.client import Client
from cameld.protocol.messages import Record
from cameld.text import printable

_TAIL_S = 4.0  # longer than any browser's fling
_HEADINGS = {"fps": "fps", "distance_px": "moved px", "cpu_ms": "CPU ms"}


def compare(
    recordings: Sequence[Recording],
    page: Path | None,
    board: str | None,
    socket: Path | None,
    browser: str,
    refresh_hz: int,
) -> dict[str, Any]:
    named = [(name, stroke) for name, found in recordings for stroke in playback.strokes(found)]
    strokes = [stroke for _, stroke in named]
    if refresh_hz != 60 and any(stroke.compositor == "kwin" for stroke in strokes):
        raise UserError(
            "A real browser can be given touches and pinches only at 60 Hz. Leave out --refresh, "
            "or give a recording of touchpad scrolls or a wheel."
        )
    shown = saved_page(page, page.name) if page else ARTICLE
    screen, decisions = Screen(refresh_hz=refresh_hz), 0
    rows: list[dict[str, Any]] = []
    with (
        daemon_socket(board, socket) as path,
        playback.stations(strokes, browser, screen, None) as without,
        playback.stations(strokes, browser, screen, Service.at(path)) as behind,
        playback.showing(without, shown),
        playback.showing(behind, shown),
        Client(path) as recorder,
    ):
        recorder.request(Record())
        sides = [("without", without), ("with", behind)]
        for trace, stroke in with_still_progress(named, "Playing", len(strokes)):
            sides.reverse()
            gesture = stroke.gesture
            rows.append(
                {"trace": trace, "kind": stroke.kind}
                | {"start_s": gesture.start_s, "speed": gesture.speed}
                | {name: _figures(playback.play(side, stroke, _TAIL_S)) for name, side in sides}
            )
            # The daemon answers each of the relay's gesture messages with a decision.
            while push := recorder.receive(0):
                decisions += push["event"]["type"] == "gesture"
    with_ms, without_ms = (sum(row[side]["cpu_ms"] for row in rows) for side in ("with", "without"))
    return {
        "page": shown.name,
        "browser": browser,
        "basis": "measured",
        "decisions": decisions,
        "cpu_saving": 1 - with_ms / without_ms,
        "gestures": rows,
    }


@contextlib.contextmanager
def daemon_socket(board: str | None, socket: Path | None) -> Iterator[Path]:
    """The one given, or that of a calibrated daemon of our own on a board of plain files."""
    if socket:
        yield socket
        return
    find_board(board or DEFAULT_BOARD)  # which explains a wrong name
    with calibrated_daemon(board or DEFAULT_BOARD) as ours:
        yield ours.socket


def _figures(played: Played) -> dict[str, float]:
    cpu_ms = sum(played.cpu_s.values()) * 1e3
    return {"fps": played.fps, "distance_px": played.distance_px, "cpu_ms": cpu_ms}


def print_table(result: dict[str, Any]) -> None:
    click.echo(
        f"{measured_table(result, _HEADINGS)}\n"
        "A fling includes the scroll that launched it, and has that scroll's speed.\n\n"
        f"{printable(result['page'])} in {result['browser']}, {result['decisions']} decisions: "
        f"{result['cpu_saving']:.1%} of the CPU time of browser, compositor and cameld saved "
        "(measured)."
    )
