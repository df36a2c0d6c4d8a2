"""`camel-lab bench`."""

from typing import TYPE_CHECKING

import click

from cameld.cli import json_option, print_json

if TYPE_CHECKING:
    from rich.table import Table

_REPLIES = {
    "echo": "Bare socket echo (the floor)",
    "first_gesture": "First gesture message, hardware writes included",
    "first_gesture_hot": "The same, back to back",
    "gesture_end": "Gesture end, release included",
    "page": "Page, to its reply",
    "page_cpu": "Page, all CPU time",
    "paper_search": "Paper's search alone, spaced alike",
    "paper_search_hot": "Paper's search alone, back to back",
}
_RELAYED = {
    "first_gesture": "First gesture message",
    "frames": "Frames report",
    "renewal": "Renewal",
    "frames_and_renewal": "Both in one write",
    "gesture_end": "Gesture end",
    "page": "Page without features",
}


@click.command()
@click.option(
    "--commands",
    is_flag=True,
    help="Time the commands, the native host and the extractor instead, on inputs of "
    "the usual size and of ten times that.",
)
@click.option(
    "--only",
    metavar="TEXT",
    help="With --commands: those with TEXT in their name. Only this runs the slow ones, such as "
    "`train` and most of `evaluate`.",
)
@click.option(
    "--quick", is_flag=True, help="Fewer repeats, and noisier. The daemon takes under 45 s."
)
@click.option("--board", default="odroid-xu3", show_default=True, help="The board to simulate.")
@json_option
def command(commands: bool, only: str | None, quick: bool, board: str, as_json: bool) -> None:
    """Time a real daemon beside the paper's search and a bare echo.

    Messages are a frame apart, as a browser's are, so each finds the caches cold. Run it on an
    otherwise idle machine, and trust the ratios more than the times.
    """
    if commands:
        _commands(only, quick, board, as_json)
    elif only is None:
        _daemon(quick, board, as_json)
    else:
        raise click.UsageError("--only goes with --commands")


def _daemon(quick: bool, board: str, as_json: bool) -> None:
    from rich.console import Console

    from camel_lab.bench import suite

    results = suite.measure(board, quick)
    if as_json:
        print_json(results)
        return
    replies = _table(f"Over {results['rounds']} rounds", "median µs", "p99 µs")
    rows = [(label, results["replies_us"][name]) for name, label in _REPLIES.items()]
    tenfold = results["tenfold_page_us"]
    rows += [
        ("Page after a process has started, all CPU time", results["new_process_page_us"]),
        ("Page of ten times the size, all CPU time", tenfold["page_cpu"]),
        ("First gesture message on it", tenfold["first_gesture"]),
    ]
    rows += [
        (f"First gesture message {case}", times) for case, times in results["flood_us"].items()
    ]
    for label, times_us in rows:
        replies.add_row(label, f"{times_us['median']:.0f}", f"{times_us['p99']:.0f}")
    cpu = _table("CPU time for the relay, wake-up included", "median µs", "mean µs")
    for name, label in _RELAYED.items():
        cpu.add_row(label, *(f"{us:.0f}" for us in results["cpu_us"][name].values()))
    idle, share = results["idle"], results["scrolling_share"]
    costs = _table("Cost", "")
    costs.add_row("Scrolling, 10 updates a second", f"{share['10_hz']:.2%} of a core")
    costs.add_row("Scrolling, 60 updates a second", f"{share['60_hz']:.2%} of a core")
    costs.add_row(f"Wake-ups in {idle['seconds']} s idle", str(idle["wakeups"]))
    costs.add_row("Resident memory", f"{idle['resident_mb']:.0f} MB")
    costs.add_row("Start to ready", f"{results['ready_s']:.2f} s")
    costs.add_row("camelctl status", f"{results['commands_ms']['camelctl status']:.0f} ms")
    Console().print(replies, cpu, costs, f"All {results['basis']}.")


def _commands(only: str | None, quick: bool, board: str, as_json: bool) -> None:
    from rich.console import Console

    from camel_lab.bench import commands
    from camel_lab.common.terminal import with_still_progress

    jobs = commands.jobs(only)
    timing = commands.measure(jobs, board, patience_s=0 if quick else 1.5)
    rows = list(with_still_progress(timing, "Timing", len(jobs)))
    if as_json:
        print_json({"basis": "measured", "rows": [row.as_map() for row in rows]})
    else:
        table = _table(
            "Measured: usual → tenfold", "usual size", "ms", "CPU ms", "peak MB", "growth"
        )
        for row in rows:
            figures = (
                " → ".join(map(_figure, filter(None, each))) for each in zip(*row.used, strict=True)
            )
            growth = f"{row.growth:.1f}×" if row.growth else ""
            table.add_row(row.name, row.usual_size, *figures, growth)
        Console(width=200).print(table)  # or a narrow terminal would have rich cut digits off
    if failures := [f"{row.name}: {row.failure}" for row in rows if row.failure]:
        raise click.ClickException("\n".join(failures))


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _table(first: str, *numeric: str) -> "Table":
    from rich import box
    from rich.table import Column, Table

    return Table(first, *(Column(name, justify="right") for name in numeric), box=box.SIMPLE)
