"""`camelctl doctor`."""

from pathlib import Path
from typing import Any

import click

from cameld.cli import json_option, print_json
from cameld.hardware.sysfs import format_cpus

_COLOURS = {"ok": "green", "note": "cyan", "warning": "yellow"}
_INDENT = 9


@click.command()
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default="/",
    help="Look at ROOT/sys instead of /sys.",
)
@json_option
def command(root: Path, as_json: bool) -> None:
    """Show what this machine supports and what is in the way.

    Changes nothing and needs no daemon. Exits with 0 whenever it could look, whatever it found.
    """
    from cameld.hardware.checkup import examine

    report = examine(root)
    if as_json:
        print_json(report)
    else:
        _show(report)


def _show(report: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    facts = Table.grid(padding=(0, 2))
    facts.add_column(style="bold")
    facts.add_row("Board", report["board"])
    for cluster in report["clusters"]:
        facts.add_row(f"cpu{format_cpus(cluster['cpus'])}", _clock(cluster))
    gpu = report["gpu"]
    facts.add_row("GPU", f"{_clock(gpu)} ({gpu['name']})" if gpu else "no devfreq device")
    power = "external" if report["external_power"] else "unplugged"
    if (percent := report["battery_percent"]) is not None:
        power += f", battery at {percent:.0f}%"
    facts.add_row("Power", power)
    facts.add_row("Energy", report["energy_sensor"] or "no sensor, so savings are estimated")

    console = Console(markup=False, emoji=False, highlight=False)
    console.print(facts, "")
    # The terminal wraps these lines, not rich: a fix's command must survive being copied.
    for finding in report["findings"]:
        level = Text(finding["level"].ljust(_INDENT), _COLOURS[finding["level"]])
        console.print(Text.assemble(level, finding["message"]), soft_wrap=True)
        if finding["fix"]:
            console.print(" " * _INDENT + finding["fix"], style="dim", soft_wrap=True)


def _clock(clock: dict[str, Any]) -> str:
    span = f"{clock['min_khz'] // 1000}–{clock['max_khz'] // 1000} MHz in {clock['steps']} steps"
    return f"{span}, {clock['governor']}" if clock["governor"] else span
