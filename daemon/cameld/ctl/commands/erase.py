"""`camelctl erase`."""

from pathlib import Path

import click

from cameld.cli import json_option, print_json
from cameld.protocol.client import Client
from cameld.protocol.messages import Erase


@click.command()
@click.confirmation_option("--yes", prompt="Erase your ratings, samples and models for good?")
@json_option
@click.pass_obj
def command(socket: Path, as_json: bool) -> None:
    """Erase all that cameld keeps about you.

    The factory's frame rates apply again at once. `camelctl export` saves a copy first.
    """
    with Client(socket, timeout_s=30) as client:
        client.request(Erase(), "saved")
    if as_json:
        print_json({"erased": True})
    else:
        click.echo("Erased. The factory's frame rates apply again.")
