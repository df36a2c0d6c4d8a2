"""`cameld --restore`. It must work on a broken install, so it imports only the standard library."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from cameld.hardware.journal import FILE_NAME, Journal
from cameld.hardware.limit import HIDDEN

_IF_OFFLINE = "If its CPUs are offline, bring them online; then"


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
        f"cannot restore {key}: {error.strerror}. "
        + ("Once it has lifted," if error.errno == HIDDEN else _IF_OFFLINE)
        + " run `cameld --restore` again, or start the service."
        for key, error in failed.items()
    ]
    return Restored(held - len(failed), owed)
