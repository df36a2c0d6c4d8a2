"""What `pause`, `resume` and `mode` share."""

from pathlib import Path

import click

from cameld.cli import print_json
from cameld.ctl.describe import describe_mode
from cameld.protocol.client import Client
from cameld.protocol.messages import Mode, Pause, Resume


def steer(socket: Path, order: Mode | Pause | Resume | None, as_json: bool) -> None:
    """Give the order, if there is one, and show whether cameld is now at work."""
    with Client(socket) as client:
        if order:
            client.request(order)
        mode = client.status()["mode"]
    if as_json:
        print_json(mode)
    else:
        click.echo(describe_mode(mode))
