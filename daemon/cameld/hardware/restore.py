"""`cameld --restore`. It must work on a broken install, so it imports only the standard library."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from cameld.hardware.journal import FILE_NAME, Journal


class Restored(NamedTuple):
    undone: int
    owed: list[str]  # what stays in the journal for the next start or restore


def restore(root: Path, journal_dir: Path) -> Restored:
    """Undo whatever a daemon that died left behind."""
    if not (journal_dir / FILE_NAME).exists():
        return Restored(0, [])
    with closing(Journal(root, journal_dir)) as journal:
        held = len(journal.records)
        failed = journal.undo_all()
    owed = [
        f"cannot restore {key}: {error.strerror}. If its CPUs are offline, bring them online; "
        "then run `cameld --restore` again."
        for key, error in failed.items()
    ]
    return Restored(held - len(failed), owed)
