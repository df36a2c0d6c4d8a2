"""`camelctl run`."""

import click

from cameld.hardware.launch import launch


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("browser", nargs=-1, required=True, metavar="-- BROWSER [ARGUMENTS]...")
def command(browser: tuple[str, ...]) -> None:
    """Start a browser whose renderers cameld can move in one step.

    The browser gets a systemd scope of your own, with a cpuset for its renderers. It does not
    depend on the daemon. Browsers started in other ways work too, and are moved thread by thread.

    \b
    Example:
      camelctl run -- chromium https://example.org
    """
    launch(browser)
