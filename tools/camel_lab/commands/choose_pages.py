"""`camel-lab choose-pages`"""

import json
from pathlib import Path

import click

from camel_lab.commands import data_option
from camel_lab.common.options import NewFile
from cameld.cli import json_option, print_json
from cameld.text import printable


@click.command("choose-pages")
@data_option
@click.option("--clusters", type=click.IntRange(2), help="[default: by the BIC]")
@click.option(
    "--out",
    type=NewFile(),
    help="Write the specs of pages like them, as in models/profile-pages.json.",
)
@json_option
def command(data: Path | None, clusters: int | None, out: Path | None, as_json: bool) -> None:
    """Choose the pages that stand for all the others when a board is profiled."""
    from camel_lab.studies.transfer.choose import choose, playable
    from camel_lab.traces import measurements
    from cameld.profiling.pages import FEATURES

    choice = choose(playable(measurements.load(data or measurements.SHIPPED)), clusters)
    if out:
        specs = (
            json.dumps({name: float(f"{page.features.get(name, 0):.2g}") for name in FEATURES})
            for page in dict.fromkeys(choice.pages)
        )
        out.write_text('{"format": 1, "pages": [\n' + ",\n".join(specs) + "\n]}\n")
    pairs = [
        (printable(a.name), printable(b.name))
        for a, b in zip(choice.typical, choice.distinct, strict=True)
    ]
    if as_json:
        print_json({"bic": choice.bic, "clusters": pairs})
        return
    click.echo("BIC by K: " + ", ".join(f"{k}: {score:.0f}" for k, score in choice.bic.items()))
    for number, (typical, distinct) in enumerate(pairs, 1):
        click.echo(f"{number:2}  typical  {typical}\n    distinct {distinct}")
