"""Finds the saved pages in a folder, and the site that each came from."""

import csv
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from publicsuffixlist import PublicSuffixList

from cameld.chromium.saved_page import read_page
from cameld.errors import UserError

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


@cache
def _suffixes() -> PublicSuffixList:
    # Blogs on one host share their templates, so they count as one site.
    return PublicSuffixList(only_icann=True)


def registrable_domain(host: str) -> str:
    """en.wikipedia.org gives wikipedia.org, and news.bbc.co.uk gives bbc.co.uk."""
    return _suffixes().privatesuffix(host) or host.lower()


def page_name(path: Path) -> str:
    return _ENDING.sub("", path.name, count=1)


def find_pages(folder: Path) -> list[PageFile]:
    """The files that are named as pages are, or are listed in `index.tsv`."""
    hosts = _read_index(folder / "index.tsv")
    paths = [
        path
        for path in sorted(folder.iterdir())
        if path.is_file() and (path.name in hosts or page_name(path) != path.name)
        if not path.name.startswith(".")
    ]
    if not paths:
        raise UserError(f"{folder} holds no pages: no .html, .mhtml or .gz files.")
    names = [page_name(path) for path in paths]
    return [
        PageFile(
            path,
            name if names.count(name) == 1 else path.name,
            registrable_domain(
                hosts.get(path.name) or _own_host(path) or re.sub(r"-\d+$", "", name)
            ),
        )
        for path, name in zip(paths, names, strict=True)
    ]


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
