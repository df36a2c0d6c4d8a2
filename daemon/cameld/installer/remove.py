"""Takes away what the installer added. If it is interrupted, it can be run again."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from cameld import paths
from cameld.errors import UserError
from cameld.hardware.restore import restore
from cameld.installer import packages, systemd
from cameld.installer.record import PREFIX, Record
from cameld.webext import install as extension

_NO_SUCH_ACCOUNT = 6


def remove(purge: bool) -> None:
    record = Record.load()
    were_running = systemd.stop_all()
    # The journal is about to go, and nothing would lift a limit after that.
    if owed := restore(Path("/"), paths.RUNTIME_DIR).owed:
        if were_running:
            systemd.live("start", *were_running)
        raise UserError(
            f"Nothing was removed, because a limit cannot be lifted yet: {'; '.join(owed)}. "
            "Bring all CPUs online, or reboot, and run this again."
        )

    files = [Path(name) for name in record.files]
    units = [
        file.name for file in files if file.suffix in (".service", ".socket") and file.exists()
    ]
    if units:
        systemd.offline("disable", *units)
    places = extension.Places.for_system()
    extension.uninstall(places)
    record.folders.add(str(places.data.parent))
    _remove_data(record, purge)
    _remove_accounts(record)
    packages.remove_unneeded(record.packages)
    record.replace_files({})
    systemd.live("daemon-reload")
    systemd.live("reset-failed", "cameld*")
    for folder in sorted(record.folders, reverse=True):
        with suppress(OSError):  # it holds somebody else's files by now
            os.rmdir(folder)
    shutil.rmtree(PREFIX)
    print("cameld is removed.")


def _remove_data(record: Record, purge: bool) -> None:
    for folder in [paths.RUNTIME_DIR, *([paths.STATE_DIR, paths.CONFIG.parent] if purge else [])]:
        if folder.exists():
            shutil.rmtree(folder)

    if record.config_is_edited(paths.CONFIG):
        print(f"Keeping your edited {paths.CONFIG}")
    else:
        paths.CONFIG.unlink(missing_ok=True)

    if any(file.is_file() for file in paths.STATE_DIR.rglob("*")):
        # The service's user id may be given to another account next.
        subprocess.run(["chown", "--recursive", "root:root", paths.STATE_DIR], check=True)
        print(f"Keeping ratings and what was learned in {paths.STATE_DIR}")
    elif paths.STATE_DIR.exists():
        shutil.rmtree(paths.STATE_DIR)


def _remove_accounts(record: Record) -> None:
    for program, names in (("userdel", record.users), ("groupdel", record.groups)):
        for name in sorted(names):
            done = subprocess.run([program, name], stderr=subprocess.PIPE, text=True)
            if done.returncode not in (0, _NO_SUCH_ACCOUNT):
                raise UserError(f"{done.stderr.strip()}. Put that right, and run this again.")
