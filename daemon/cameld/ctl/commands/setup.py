"""`camelctl setup`."""

import os
import sys
import sysconfig
from pathlib import Path

import click

from cameld.cli import json_option, print_json
from cameld.ctl.commands import calibrate
from cameld.desktop import setup
from cameld.desktop.browsers import Launcher, find_browsers
from cameld.desktop.folders import Folders
from cameld.errors import UserError
from cameld.protocol.client import Client
from cameld.protocol.messages import Smoothness
from cameld.relay.start import NoRelay, compositor_socket
from cameld.text import printable

_JSON_FIELDS = ("name", "desktop_id", "program", "set_up", "unsupported")


@click.command()
@click.option("--undo", is_flag=True, help="Put your launchers back as they were.")
@json_option
@click.pass_context
def command(context: click.Context, undo: bool, as_json: bool) -> None:
    """Make your browsers' launchers and links go through `camelctl run`.

    Run it as yourself, without sudo, and again after you install a browser. It changes only files
    in your home folder, and the launchers keep working if cameld is removed.
    """
    if os.geteuid() == 0 and os.environ.get("SUDO_UID", "0") != "0":
        raise UserError("this would set up root's launchers, and not yours: run it without sudo")
    folders = Folders.of_user()
    if undo:
        restored = setup.undo(folders)
        lines = [f"{printable(path.name)}: put back" for path in restored] or ["Nothing to undo."]
    else:
        setup.set_up(folders, _camelctl(), context.obj)
    browsers = find_browsers(folders)
    if as_json:
        rows = [{name: getattr(each, name) for name in _JSON_FIELDS} for each in browsers]
        print_json({"browsers": rows})
    elif undo:
        click.echo("\n".join(lines))
    else:
        _report(context, browsers)


def _camelctl() -> Path:
    """This program, which need not be on the desktop's PATH."""
    called = Path(sys.argv[0]).absolute()
    return called if called.name == "camelctl" else Path(sysconfig.get_path("scripts"), "camelctl")


def _report(context: click.Context, browsers: list[Launcher]) -> None:
    for browser in browsers:
        outcome = "set up" if browser.set_up else f"left alone: {browser.unsupported}"
        click.echo(printable(f"{browser.name} ({browser.desktop_id}): {outcome}"))
    if not any(browser.set_up for browser in browsers):
        click.echo("Found no launcher to set up. Start a browser with `camelctl run -- BROWSER`.")
        return
    click.echo()
    try:
        compositor_socket(os.environ)
    except NoRelay as why:
        click.echo(f"Browsers are paced only on Wayland, and {why}.")
    _offer_calibration(context)
    click.echo("Finally, close any browser that is open, and start it again as you usually do.")


def _offer_calibration(context: click.Context) -> None:
    try:
        with Client(context.obj) as client:
            answer = client.request(Smoothness(), "smoothness")
    except UserError as error:
        click.echo(f"Nothing is saved yet: {printable(error)}")
        return
    if answer["calibrated"] or answer["choice"] != "auto":
        return
    click.echo("Nothing is saved until cameld knows which frame rates you accept.")
    if sys.stdin.isatty() and click.confirm(
        "Calibrate now? It takes about two minutes.", default=True
    ):
        context.invoke(calibrate.command)
    else:
        click.echo("Run `camelctl calibrate`, or choose a rate: `camelctl smoothness 30`.")
