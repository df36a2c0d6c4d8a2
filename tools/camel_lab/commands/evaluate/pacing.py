"""`camel-lab evaluate pacing`: what halving the event rate saves in real Chromium."""

from pathlib import Path

import click

from cameld.cli import EXISTING_FOLDER, json_option, print_json


@click.command("pacing")
@click.option(
    "--pages",
    type=EXISTING_FOLDER,
    help="Saved pages.  [default: generated ones]",
)
@click.option("--data", type=EXISTING_FOLDER, help="Take cpu_saving from this output of `profile`.")
@click.option("--quick", is_flag=True, help="Four pages, within 45 s.")
@json_option
def command(pages: Path | None, data: Path | None, quick: bool, as_json: bool) -> None:
    """Measure CPU time and distance at 60 and at 30 touch events a second."""
    from camel_lab.browsers.reference import pacing
    from camel_lab.common.pages import find_pages, given_or_generated, one_per_site
    from camel_lab.traces import measurements

    profiled = pacing.profiled_cpu_saving(measurements.load(data)) if data else None
    with given_or_generated(pages) as folder:
        chosen = one_per_site(find_pages(folder), 4 if quick else 12)
        result = pacing.evaluate(chosen)
    if profiled is not None:
        result |= {"cpu_saving": profiled, "live_cpu_saving": result["cpu_saving"]}
    if as_json:
        print_json(result)
    else:
        pacing.print_table(result)
