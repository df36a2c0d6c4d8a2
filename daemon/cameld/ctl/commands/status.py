"""`camelctl status`."""

from pathlib import Path

import click

from cameld.cli import json_option, print_json
from cameld.ctl.describe import describe_status
from cameld.protocol.client import Client


@click.command()
@json_option
@click.pass_obj
def command(socket: Path, as_json: bool) -> None:
    """Show what the daemon is doing, and why.

    Clients, decisions, frames and savings are your own; root sees everyone's.
    """
    with Client(socket) as client:
        status = client.status()
    if as_json:
        print_json(status)
    else:
        click.echo(describe_status(status))
