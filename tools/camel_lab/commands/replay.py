"""`camel-lab replay`"""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from camel_lab.common.options import NewFile
from cameld.cli import EXISTING_FILE, json_option, print_json
from cameld.errors import UserError

# The options that mean nothing beside each of these.
_EXCLUDES = {
    "browser": ("policy", "config", "user", "plot"),
    "socket": ("config", "user"),
}


def _a_refresh_rate(_context: Any, _option: Any, rate_hz: float) -> float:
    if not 30 <= rate_hz <= 240:  # click's own range lets "nan" through
        raise click.BadParameter("give a rate from 30 to 240")
    return rate_hz


@click.command("replay")
@click.argument("traces", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--device", type=EXISTING_FILE, help="An evemu description of the traces' device.")
@click.option(
    "--page",
    metavar="NAME|FILE",
    type=click.Path(dir_okay=False),
    help="A saved page (HTML or MHTML), or a measured one's name.  [default: accenture-com]",
)
@click.option("--board", metavar="NAME|FILE", help="The board to simulate.  [default: odroid-xu3]")
@click.option(
    "--policy",
    metavar="NAME|all",
    multiple=True,
    help="Other policies to compare, such as ondemand,fixed-cap,perfect. May be repeated.",
)
@click.option("--config", type=EXISTING_FILE, help="A cameld.toml, for its [policy] table.")
@click.option(
    "--user",
    metavar="NAME|FILE",
    default="typical",
    show_default=True,
    help="tolerant, typical, median, demanding, uncalibrated, or the output of `camelctl export`.",
)
@click.option(
    "--refresh",
    metavar="HZ",
    type=float,
    callback=_a_refresh_rate,
    default=60,
    show_default=True,
    help="The display's refresh rate, from 30 to 240.",
)
@click.option(
    "--client",
    type=click.Choice(["relay", "extension", "patched"]),
    default="relay",
    show_default=True,
    help="A stock browser behind the relay, that with the extension, or a patched browser.",
)
@click.option(
    "--socket",
    type=click.Path(path_type=Path, readable=False),
    help="Ask this running daemon, in real time.",
)
@click.option(
    "--csv",
    type=NewFile(".csv"),
    help="Write a row for each gesture and policy.",
)
@click.option(
    "--plot",
    type=NewFile(".png", ".svg", ".pdf"),
    help="Draw the timeline (.png, .svg or .pdf).",
)
@click.option(
    "--browser", is_flag=True, help="Play it into a real browser instead, with and without cameld."
)
@click.option(
    "--engine",
    type=click.Choice(["chromium", "firefox", "webkit"]),
    help="The stock browser for --browser.  [default: chromium]",
)
@json_option
@click.pass_context
def command(
    ctx: click.Context,
    traces: tuple[Path, ...],
    device: Path | None,
    page: str | None,
    board: str | None,
    policy: tuple[str, ...],
    config: Path | None,
    user: str,
    refresh: float,
    client: Any,
    socket: Path | None,
    csv: Path | None,
    plot: Path | None,
    browser: bool,
    engine: str | None,
    as_json: bool,
) -> None:
    """Play recordings on a simulated board under cameld, schedutil and any other policies.

    TRACES are files that `camel-lab gestures` reads, or folders of them.
    """
    from camel_lab.replay import figures, inputs, run, tables, users
    from camel_lab.traces.model import NO_GESTURES
    from cameld.policy.tuning import Tuning
    from cameld.protocol.client import Client
    from cameld.service.config import load_config

    _refuse_idle_options(ctx)
    recordings = inputs.find_recordings(traces, device)
    if engine and not (browser and client == "relay"):
        raise click.UsageError("--engine needs --browser, with the relay as the client.")
    if browser:
        from camel_lab.replay import compare, stock

        if client == "extension" or (client == "patched" and refresh != 60):
            raise click.UsageError("--browser takes --client relay, or patched at 60 Hz.")
        if not any(each.gestures for each in recordings):
            raise UserError(NO_GESTURES)
        saved = Path(page) if page else None
        if saved and not saved.is_file():
            raise UserError(f"There is no file {page}. With --browser, --page takes a saved page.")
        if client == "patched":
            measured, show = compare.compare(recordings, saved, board, socket), compare.print_table
        else:
            engine = engine or "chromium"
            measured = stock.compare(recordings, saved, board, socket, engine, round(refresh))
            show = stock.print_table
        (print_json if as_json else show)(measured)
        if csv:
            tables.write_measured_csv(csv, measured)
        return

    settings = load_config(config) if config else None
    board = board or (settings.service.board if settings else None)
    policies, viewer = run.chosen_policies(policy), users.find_viewer(user)
    if socket:
        viewer = viewer._replace(description="this daemon's user, judged by a typical one's needs")
    with Client(socket) if socket else nullcontext() as daemon:
        setup = run.Setup(
            run.board_of(daemon, board)
            if daemon
            else inputs.find_board(board or inputs.DEFAULT_BOARD),
            inputs.find_page(page or inputs.DEFAULT_PAGE),
            viewer,
            refresh,
            client,
            settings.policy if settings else Tuning(),
            policies,
        )
        played = run.replay(setup, recordings, daemon)
    result = figures.figures(setup, played)
    (print_json if as_json else tables.print_tables)(result)
    if csv:
        tables.write_csv(csv, result)
    if plot:
        from camel_lab.replay.plot import draw

        draw(plot, tables.summary(result), setup, played)


def _refuse_idle_options(ctx: click.Context) -> None:
    for option, excluded in _EXCLUDES.items():
        for other in excluded if ctx.params.get(option) else ():
            if ctx.get_parameter_source(other) is ParameterSource.COMMANDLINE:
                raise click.UsageError(f"--{other} has no effect with --{option}: leave one out.")
