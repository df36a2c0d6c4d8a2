"""The `camelctl` entry point."""

from pathlib import Path

import click

from cameld import paths
from cameld.cli import Commands


@click.group(cls=Commands, package="cameld.ctl.commands")
@click.option(
    "--socket",
    type=click.Path(path_type=Path, readable=False),
    default=paths.SOCKET,
    envvar="CAMELD_SOCKET",
    show_default=True,
    help="The daemon's socket.",
)
@click.version_option(package_name="cameld")
@click.pass_context
def main(ctx: click.Context, socket: Path) -> None:
    """Inspect and steer the cameld service."""
    ctx.obj = socket
