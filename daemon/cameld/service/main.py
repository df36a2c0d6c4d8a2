"""The `cameld` entry point. It imports little, so that `--restore` works on a broken install."""

import gc
import os
import signal
import sys
from pathlib import Path

import click

from cameld import paths
from cameld.errors import UserError

# click's own test, access(2), takes no account of the service's capabilities.
_PATH = click.Path(path_type=Path, readable=False)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--config", type=_PATH, help=f"The config file.  [default: {paths.CONFIG}]")
@click.option(
    "--socket",
    type=_PATH,
    default=paths.SOCKET,
    show_default=True,
    help="Where to listen, unless systemd passes a socket.",
)
@click.option(
    "--state-dir",
    type=_PATH,
    help=f"Keep everything here, not in {paths.STATE_DIR} and {paths.RUNTIME_DIR}.",
)
@click.option(
    "--root",
    type=click.Path(path_type=Path, exists=True, file_okay=False),
    default="/",
    help="Use this directory's sys/ in place of /sys.",
)
@click.option("--board", metavar="NAME|FILE", help="The board's description, if not recognised.")
@click.option("--dry-run", is_flag=True, help="Decide and answer, but change no hardware.")
@click.option("--restore", is_flag=True, help="Undo what a dead daemon left behind, and exit.")
@click.version_option(package_name="cameld")
def main(
    config: Path | None,
    socket: Path,
    state_dir: Path | None,
    root: Path,
    board: str | None,
    dry_run: bool,
    restore: bool,
) -> None:
    """Lower clocks and event rates during a browser's gestures, as far as goes unnoticed."""
    if restore and dry_run:
        raise click.UsageError("--restore always changes the hardware: leave out --dry-run.")
    journal_dir = state_dir or paths.RUNTIME_DIR
    try:
        if restore:
            _restore(root, journal_dir)
            return
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the config has yet to be read anyway
        _economise()
        from cameld.service.run import Options, run

        run(
            Options(config, socket, state_dir or paths.STATE_DIR, journal_dir, root, board, dry_run)
        )
    except (UserError, OSError) as error:
        raise click.ClickException(str(error)) from error


def _economise() -> None:
    """Keep out what our libraries would load only because it is installed: 5 MB and 30 ms."""
    sys.modules.update(dict.fromkeys(("rich", "ssl"), None))  # type: ignore[arg-type]
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"
    gc.disable()  # until ready: imports make many objects, and next to no garbage


def _restore(root: Path, journal_dir: Path) -> None:
    from cameld.hardware.restore import restore

    undone, owed = restore(root, journal_dir)
    click.echo(f"Changes undone: {undone}." if undone or owed else "Nothing to undo.")
    if owed:
        raise UserError("\n".join(owed))
