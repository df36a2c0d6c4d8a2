"""systemctl, also where systemd is not running, as when a board's image is prepared in a chroot."""

import subprocess
from pathlib import Path


def running() -> bool:
    return Path("/run/systemd/system").exists()


def offline(*args: str) -> None:
    """A command that only edits files."""
    subprocess.run(["systemctl", "--quiet", "--no-reload", *args], check=True)


def live(*args: str) -> None:
    """A command for the running system, if there is one."""
    if running():
        subprocess.run(["systemctl", *args], check=True)


def stop_all() -> list[str]:
    """Stop cameld's units, and name those that were running."""
    if not running():
        return []
    listing = subprocess.check_output(
        [
            "systemctl",
            "list-units",
            "--plain",
            "--no-legend",
            "--state=active,activating",
            "cameld*",
        ],
        text=True,
    )
    units = [line.split()[0] for line in listing.splitlines()]
    if units:
        live("stop", *units)
    return units
