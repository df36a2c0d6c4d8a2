"""`camelctl record`."""

import contextlib
import json
import math
import os
import signal
import time
from collections import Counter
from pathlib import Path

import click

from cameld.cli import json_option, print_json
from cameld.errors import UserError
from cameld.protocol.client import Client
from cameld.protocol.messages import Record
from cameld.text import printable

_HEADER = {"cameld_trace": 1}


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


@click.command()
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@click.option("--seconds", type=click.FloatRange(0, 86400), help="Stop after this long.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@json_option
@click.pass_obj
def command(socket: Path, file: Path, seconds: float | None, force: bool, as_json: bool) -> None:
    """Save live gestures to FILE for `camel-lab replay`, until Ctrl-C.

    The trace holds your own browsers' gestures, frame reports and page features (root gets
    everyone's), and neither URLs nor text.
    """
    if file.exists() and not force:
        raise UserError(f"{file} exists: choose another name, or replace it with --force")
    counts: Counter[str] = Counter()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Client(socket) as client:
        client.request(Record())
        end_s = time.monotonic() + (math.inf if seconds is None else seconds)
        # Line by line, so that the trace is whole however the recording ends.
        with (
            open(file, "w" if force else "x", buffering=1, opener=_private) as trace,
            contextlib.suppress(KeyboardInterrupt),
        ):
            trace.write(json.dumps(_HEADER) + "\n")
            click.echo(f"Recording to {printable(file)}. Press Ctrl-C to stop.", err=True)
            while (left_s := end_s - time.monotonic()) > 0:
                if push := client.receive(None if seconds is None else left_s):
                    event = push["event"]
                    counts["events"] += 1
                    counts["gestures"] += event.get("phase") == "begin"
                    trace.write(json.dumps(event) + "\n")
    if as_json:
        print_json({"file": str(file), "events": counts["events"], "gestures": counts["gestures"]})
    else:
        saved = f"gestures: {counts['gestures']}, events: {counts['events']}"
        click.echo(f"Saved {printable(file)} ({saved}).")
