"""Finds the saved pages in a folder, and the site that each came from."""

import csv
import random
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from publicsuffix2 import get_sld

from cameld.chromium.saved_page import read_page
from cameld.errors import UserError
from cameld.profiling.pages import write_pages

_ENDING = re.compile(r"(\.(x?html?|mht(ml)?))?(\.gz)?$", re.I)
# Where a saved page gives its own address: MHTML's header, a browser's note, the page's own word.
_ADDRESS = re.compile(
    rb"""(?:^(?:Snapshot-)?Content-Location:\s*|saved\ from\ url=\(\d+\)
    |rel=["']?canonical["']?\s+href=["']?|og:url["']\s+content=["'])(https?://[\w.-]+)""",
    re.I | re.M | re.X,
)


@dataclass(frozen=True)
class PageFile:
    path: Path
    name: str
    site: str


def registrable_domain(host: str) -> str:
    """en.wikipedia.org gives wikipedia.org, and news.bbc.co.uk gives bbc.co.uk."""
    return str(get_sld(host, strict=True) or host.lower())


def page_name(path: Path) -> str:
    return _ENDING.sub("", path.name, count=1)


def page_file(path: Path, host: str | None = None) -> PageFile:
    """With no host given or found in the page, news.html and news-2.html count as one site."""
    name = page_name(path)
    host = host or _own_host(path) or re.sub(r"-\d+$", "", name)
    return PageFile(path, name, registrable_domain(host))


def find_pages(folder: Path) -> list[PageFile]:
    """The files that are named as pages are, or are listed in `index.tsv`."""
    hosts = _read_index(folder / "index.tsv")
    pages = [
        page_file(path, hosts.get(path.name))
        for path in sorted(folder.iterdir())
        if path.name in hosts or page_name(path) != path.name
        if path.is_file() and not path.name.startswith(".")
    ]
    if not pages:
        raise UserError(f"{folder} holds no pages: no .html, .mhtml or .gz files.")
    uses = Counter(page.name for page in pages)
    return [page if uses[page.name] == 1 else replace(page, name=page.path.name) for page in pages]


@contextmanager
def given_or_generated(folder: Path | None) -> Iterator[Path]:
    """A folder of pages: that of a `--pages` option, or else one of cameld's own."""
    if folder:
        yield folder
        return
    print("Using generated pages. --pages takes a folder of saved ones.", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="camel-lab-") as scratch:
        write_pages(Path(scratch))
        yield Path(scratch)


def one_per_site(pages: Sequence[PageFile], count: int, seed: int = 0) -> list[PageFile]:
    """A sample of pages, no two from one site."""
    shuffled = random.Random(seed).sample(pages, len(pages))
    return list({page.site: page for page in shuffled}.values())[:count]


def _read_index(index: Path) -> dict[str, str]:
    if not index.exists():
        return {}
    with index.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = filter(str.strip, file)
        header, *rows = [
            [cell.strip() for cell in row] for row in csv.reader(lines, delimiter="\t")
        ] or [[]]
    columns = [cell.lower() for cell in header]
    if "name" not in columns:
        raise UserError(
            f"The first line of {index} must name its tab-separated columns: name, site."
        )
    records = (dict(zip(columns, row, strict=False)) for row in rows)
    return {record.get("name", ""): record.get("site", "") for record in records}


def _own_host(path: Path) -> str | None:
    try:
        found = _ADDRESS.search(read_page(path).body)
    except (UserError, OSError):
        return None  # it is reported when its turn comes
    return urlsplit(found[1].decode()).hostname if found else None
