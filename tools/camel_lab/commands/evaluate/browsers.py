"""`camel-lab evaluate browsers`: what cameld saves and costs in stock browsers."""

import json
from pathlib import Path
from typing import Any

import click

from camel_lab.common.options import NewFile
from cameld.cli import EXISTING_FOLDER, json_option, print_json

_USUAL_PARTS = ("scrolling", "flicks", "fast-display", "overhead", "delay", "mixed")
_USUAL_BROWSERS = ("chromium", "firefox")
_GESTURES = ("touchpad", "wheel", "drag", "fling")


@click.command("browsers")
@click.option(
    "--pages",
    type=EXISTING_FOLDER,
    help="Saved pages.  [default: generated ones]",
)
@click.option(
    "--part",
    "parts",
    type=click.Choice([*_USUAL_PARTS, "curve"]),
    multiple=True,
    default=_USUAL_PARTS,
    help="Repeat it to choose several.  [default: all but curve]",
)
@click.option(
    "--browser",
    "browsers",
    type=click.Choice([*_USUAL_BROWSERS, "webkit"]),
    multiple=True,
    default=_USUAL_BROWSERS,
    help="Repeat it to choose several.  [default: chromium and firefox]",
)
@click.option(
    "--gesture",
    "gestures",
    type=click.Choice(_GESTURES),
    multiple=True,
    default=_GESTURES,
    help="Repeat it to choose several.  [default: all]",
)
@click.option(
    "--rounds", type=click.IntRange(1, 100), default=5, show_default=True, help="Pages for a case."
)
@click.option(
    "--out",
    type=NewFile(),
    help="Write the JSON here too, again after every result.",
)
@click.option(
    "--data", type=EXISTING_FOLDER, expose_value=False, help="Unused: no model is scored."
)
@click.option("--quick", is_flag=True, help="Four cases at 30 fps on one page, within 45 s.")
@json_option
def command(
    pages: Path | None,
    parts: tuple[str, ...],
    browsers: tuple[str, ...],
    gestures: tuple[str, ...],
    rounds: int,
    out: Path | None,
    quick: bool,
    as_json: bool,
) -> None:
    """Measure frames and CPU time in stock browsers, with and without cameld in turn.

    Runs them on headless compositors, with a real daemon on a simulated board. Needs root, an
    idle machine and about 18 minutes. The first run also fetches the compositors.
    """
    from camel_lab.browsers.evaluation import costs, report, study
    from camel_lab.browsers.profiling.host import processor

    rows: dict[str, list[dict[str, Any]]] = {}
    result: dict[str, Any] = {}
    for name, row in study.run(["quick"] if quick else parts, browsers, gestures, pages, rounds):
        rows.setdefault(name, []).append(row)
        result = {"basis": "measured", "processor": processor(), "summary": report.summary(rows)}
        if "curve" in rows:
            result["relay_costs"] = costs.relay_costs(rows["curve"])
        result |= rows
        click.echo(report.describe(name, row), err=as_json)
        if out:
            out.write_text(json.dumps(result, indent=1) + "\n")
    if not rows:
        raise click.UsageError("None of these parts plays these gestures in these browsers.")
    if as_json:
        print_json(result)
    else:
        fitted = [costs.describe(*each) for each in result.get("relay_costs", {}).items()]
        lines = ["All measured.", *report.describe_summary(result["summary"]), *fitted]
        click.echo("\n".join(lines))
