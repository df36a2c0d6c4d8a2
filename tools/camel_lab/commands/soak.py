"""`camel-lab soak`."""

from dataclasses import asdict
from functools import partial

import click

from cameld.cli import json_option, print_json


@click.command()
@click.option("--events", type=click.IntRange(0), default=1_000_000, show_default=True)
@click.option("--clients", type=click.IntRange(1, 100), default=8, show_default=True)
@click.option("--kills", type=click.IntRange(0), default=200, show_default=True)
@click.option("--board", default="odroid-xu3", show_default=True, help="The board to simulate.")
@json_option
def command(events: int, clients: int, kills: int, board: str, as_json: bool) -> None:
    """Load a real daemon for long, then kill it again and again.

    Exits with 1 if its memory or descriptors grow, or if a limit is left behind. The board is
    simulated, so this machine's clocks are not touched.
    """
    from rich.console import Console
    from rich.progress import Progress

    from camel_lab.bench import rig, soak

    pages = rig.real_pages()
    with rig.simulated_daemon(board) as daemon, Progress(console=Console(stderr=True)) as progress:
        advance = partial(progress.advance, progress.add_task("Events", total=events))
        load = soak.load(daemon, pages, events, clients, advance)
        advance = partial(progress.advance, progress.add_task("Kills", total=kills))
        killed = soak.kill(daemon, pages, kills, advance)
    passed = load.flat and load.released and not killed.left_behind
    if as_json:
        print_json({**asdict(load), **asdict(killed), "passed": passed})
    else:
        click.echo(
            f"{load.events:,} events from {clients} clients; measured after each tenth:\n"
            f"  resident MB  {' '.join(f'{mb:5.1f}' for mb in load.resident_mb)}\n"
            f"  descriptors  {' '.join(f'{count:5}' for count in load.descriptors)}\n"
            f"  {'flat' if load.flat else 'GROWING'}; "
            f"limits {'released' if load.released else 'LEFT BEHIND'}\n"
            f"{kills} SIGKILLs, {killed.while_limited} of them with limits in force: "
            f"{killed.left_behind} left one behind"
        )
    if not passed:
        raise SystemExit(1)
