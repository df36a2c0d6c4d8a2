"""`camel-lab features`: what the extractor sees in a saved page."""

from dataclasses import asdict
from pathlib import Path

import click

from cameld.cli import EXISTING_FILE, json_option, print_json


@click.command()
@click.argument("page", type=EXISTING_FILE)
@json_option
def command(page: Path, as_json: bool) -> None:
    """Print the features of PAGE: HTML or MHTML, gzipped or not."""
    from cameld.chromium.browser import launch
    from cameld.chromium.saved_page import read_page
    from cameld.chromium.tab import open_tab

    saved = read_page(page)
    with launch() as browser, open_tab(browser, saved) as tab:
        found = tab.features()
    if as_json:
        print_json(asdict(found))
        return
    width = max(map(len, found.features))
    for name, value in sorted(found.features.items(), key=lambda item: "." in item[0]):
        click.echo(f"{name:<{width}}  {round(value, 3)}")
    click.echo(f"\n{len(found.viewports)} viewports of {found.viewport_px} px; --json lists them.")
