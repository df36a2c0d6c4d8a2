"""`camelctl watch`."""

import contextlib
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import click

from cameld.ctl.describe import describe_status
from cameld.protocol.client import Client, Reply


def _statuses(client: Client, interval_s: float, count: int | None) -> Iterator[Reply]:
    shown = 1
    yield client.status()
    while shown != count:
        time.sleep(interval_s)
        shown += 1
        yield client.status()


@click.command()
@click.option(
    "--interval",
    "interval_s",
    type=click.FloatRange(0.05, 3600),
    default=0.5,
    show_default=True,
    help="Seconds between updates.",
)
@click.option("--count", type=click.IntRange(1), help="Stop after this many updates.")
@click.option("--json", "as_json", is_flag=True, help="Print each update as one line of JSON.")
@click.pass_obj
def command(socket: Path, interval_s: float, count: int | None, as_json: bool) -> None:
    """Show the status live, until Ctrl-C."""
    with Client(socket) as client, contextlib.suppress(KeyboardInterrupt):
        statuses = _statuses(client, interval_s, count)
        if as_json or not sys.stdout.isatty():
            for status in statuses:
                click.echo(json.dumps(status) if as_json else describe_status(status) + "\n")
            return
        from rich.live import Live
        from rich.text import Text

        with Live(auto_refresh=False) as live:
            for status in statuses:
                live.update(Text(describe_status(status)), refresh=True)
