"""The `camel-lab` entry point."""

import click

from cameld.cli import Commands


@click.group(cls=Commands, package="camel_lab.commands")
@click.version_option(package_name="cameld")
def main() -> None:
    """Replay traces, measure pages, train models and evaluate cameld."""
