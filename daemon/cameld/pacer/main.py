"""The `cameld-pacer` entry point."""

import importlib.util
import os
from pathlib import Path

import click

from cameld import paths
from cameld.service import logs


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--socket",
    "socket_path",
    type=click.Path(path_type=Path),
    default=paths.SOCKET,
    show_default=True,
    help="The daemon's socket.",
)
@click.version_option(package_name="cameld")
def main(socket_path: Path) -> None:
    """Thin touchscreen moves to the rate that cameld asks for, so that stock browsers save too.

    Run it with `systemctl enable --now cameld-pacer`: only systemd can free the screen if it hangs.
    """
    if importlib.util.find_spec("evdev") is None:
        raise click.ClickException("the evdev package is missing: `apt install python3-evdev`.")
    if not os.access("/dev/uinput", os.R_OK | os.W_OK):
        raise click.ClickException("cannot use /dev/uinput: run as root, after `modprobe uinput`.")
    from cameld.pacer.loop import run

    logs.configure("info")
    run(socket_path)
