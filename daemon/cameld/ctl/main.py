"""The `camelctl` entry point."""

from pathlib import Path

import click

from cameld.cli import Commands, socket_option


@click.group(cls=Commands, package="cameld.ctl.commands")
@socket_option
@click.version_option(package_name="cameld")
@click.pass_context
def main(ctx: click.Context, socket: Path) -> None:
    """Inspect and steer the cameld service."""
    ctx.obj = socket
