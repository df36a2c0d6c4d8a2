"""`camel-lab bench`."""

from dataclasses import asdict

import click

from cameld.cli import json_option, print_json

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


@click.command()
@click.option("--quick", is_flag=True, help="Fewer repeats: under 45 s, and noisier.")
@click.option("--board", default="odroid-xu3", show_default=True, help="The board to simulate.")
@json_option
def command(quick: bool, board: str, as_json: bool) -> None:
    """Time a real daemon beside the paper's search and a bare echo.

    Messages are a frame apart, as a browser's are, so each finds the caches cold. Run it on an
    otherwise idle machine, and trust the ratios more than the times.
    """
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    from camel_lab.bench import suite

    results = suite.measure(board, quick)
    checks = suite.checks(results)
    if as_json:
        print_json({**results, "checks": [asdict(check) for check in checks]})
        return

    def table(first: str, *numeric: str) -> Table:
        return Table(first, *(Column(name, justify="right") for name in numeric), box=box.SIMPLE)

    replies = table(f"Over {results['rounds']} rounds", "median µs", "p99 µs")
    rows = [(label, results["replies_us"][name]) for name, label in _REPLIES.items()]
    tenfold = results["tenfold_page_us"]
    rows += [
        ("Page of ten times the size, all CPU time", tenfold["page_cpu"]),
        ("First gesture message on it", tenfold["first_gesture"]),
    ]
    for label, times_us in rows:
        replies.add_row(label, f"{times_us['median']:.0f}", f"{times_us['p99']:.0f}")
    commands = table("Command", "ms")
    for name, ms in results["commands_ms"].items():
        commands.add_row(name, f"{ms:.0f}")
    for name, ms in results["start_up_ms"].items():
        commands.add_row(f"{name} --help", f"{ms:.0f}")
    targets = table("Check", "value", "target", "")
    for check in checks:
        value = f"{check.value:.3g} {check.unit}".strip()
        targets.add_row(check.what, value, check.target, "met" if check.met else "[red]missed")
    Console().print(replies, commands, targets, f"All {results['basis']}.")
