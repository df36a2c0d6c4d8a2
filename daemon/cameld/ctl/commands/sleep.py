"""`camelctl sleep`."""

from pathlib import Path

import click

from cameld.protocol.client import Client, Disconnected
from cameld.protocol.messages import Sleep


@click.command(hidden=True)
@click.argument("when", type=click.Choice(["pre", "post"]))
@click.pass_obj
def command(socket: Path, when: str) -> None:
    """Release the hardware before a suspend, or take up work after it. systemd runs this."""
    try:
        client = Client(socket)
    except Disconnected as error:  # a daemon that is not running holds nothing
        click.echo(error, err=True)
        return
    with client:
        client.request(Sleep(asleep=when == "pre"))
