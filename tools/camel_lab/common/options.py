"""Types of option that several commands take."""

from pathlib import Path
from typing import Any

import click

from cameld.text import printable


class NewFile(click.Path):
    """Checked before the work is done, so that a long run does not end with nowhere to write."""

    def __init__(self, *suffixes: str) -> None:
        super().__init__(dir_okay=False, writable=True, path_type=Path)
        self._suffixes = suffixes  # which keep an input from being overwritten by mistake

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(value)
        if self._suffixes and path.suffix.lower() not in self._suffixes:
            self.fail(f"end {printable(path)} in {' or '.join(self._suffixes)}", param, ctx)
        if not path.parent.is_dir():
            self.fail(f"there is no folder {printable(path.parent)}", param, ctx)
        return super().convert(value, param, ctx)
