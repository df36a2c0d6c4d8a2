"""One module per `camel-lab` command. `--help` imports them all, so each defers what is slow."""

import click

from cameld.cli import EXISTING_FOLDER

data_option = click.option(
    "--data",
    type=EXISTING_FOLDER,
    help="The output of `camel-lab profile`.  [default: the shipped measurements]",
)
