"""What the installer has added to this machine, so that exactly that can be taken away."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from cameld.errors import UserError

PREFIX = Path("/opt/cameld")
VERSION = 1


@dataclass
class Record:
    path: Path
    files: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)
    packages: set[str] = field(default_factory=set)
    users: set[str] = field(default_factory=set)
    groups: set[str] = field(default_factory=set)
    # The config as shipped: a file that differs from it has been edited.
    default_config: str | None = None
    # After the first install, whether the service is enabled is for the operator to say.
    enabled_once: bool = False

    @classmethod
    def load(cls, path: Path = PREFIX / "installed.json") -> "Record":
        if not path.exists():
            return cls(path)
        try:
            stored = json.loads(path.read_text())
        except ValueError as error:
            raise UserError(f"{path} is damaged ({error}). Restore it from a backup.") from error
        if stored.pop("version") != VERSION:
            raise UserError(f"{path} is from a newer cameld. Run `cameld-uninstall` first.")
        sets = {name: set(value) for name, value in stored.items() if isinstance(value, list)}
        return cls(path, **(stored | sets))

    def save(self) -> None:
        stored = {name: value for name, value in vars(self).items() if name != "path"}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.with_suffix(".new").open("w") as file:
            json.dump({"version": VERSION, **stored}, file, indent=1, default=sorted)
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, self.path)

    @contextmanager
    def noting(self, added: set[str], present: Callable[[], set[str]]) -> Iterator[None]:
        """Put into `added` whatever appears during the block, also if it fails half way."""
        before = present()
        try:
            yield
        finally:
            added |= present() - before
            self.save()

    def make_parents(self, file: Path) -> None:
        self.folders |= {str(folder) for folder in file.parents if not folder.exists()}
        self.save()
        file.parent.mkdir(parents=True, exist_ok=True)

    def check_free(self, files: set[Path]) -> None:
        for file in sorted(files):
            if os.path.lexists(file) and str(file) not in self.files:
                raise UserError(f"{file} was not put there by this installer. Move it away first.")

    def replace_files(self, files: dict[Path, str | Path]) -> None:
        """Make these the installed files: text is written, and a path is linked to."""
        old = set(self.files)
        self.files |= set(map(str, files))
        for name in old:
            Path(name).unlink(missing_ok=True)
        for file, content in files.items():
            self.make_parents(file)
            if isinstance(content, Path):
                file.symlink_to(content)
            else:
                file.write_text(content)
        self.files = set(map(str, files))
        self.save()

    def config_is_edited(self, config: Path) -> bool:
        return config.exists() and config.read_text(errors="replace") != self.default_config
