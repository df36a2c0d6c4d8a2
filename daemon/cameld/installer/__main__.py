"""Run this folder, in a checkout or inside a wheel, with the system's Python."""

import argparse
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def main() -> None:
    _leave_no_bytecode()
    parser = argparse.ArgumentParser(
        description="Install or upgrade the cameld service. `cameld-uninstall` gives it --remove."
    )
    parser.add_argument("--remove", action="store_true", help="remove it instead")
    parser.add_argument("--purge", action="store_true", help="remove ratings and config too")
    args = parser.parse_args()
    if args.purge and not args.remove:
        parser.error("--purge goes with --remove")
    if sys.version_info < (3, 11):  # noqa: UP036 - pip has not checked the version yet
        sys.exit("cameld needs Python 3.11 or newer, as in Debian 12 or Ubuntu 24.04.")
    if os.geteuid() != 0:
        sys.exit("This needs root. Run it again with sudo.")

    os.umask(0o022)
    import_root = Path(__file__).resolve().parents[2]
    sys.path[0] = str(import_root)
    from cameld.errors import UserError
    from cameld.installer.install import install
    from cameld.installer.remove import remove

    try:
        if args.remove:
            remove(purge=args.purge)
        else:
            install(import_root if import_root.is_file() else import_root.parent)
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")
    except subprocess.CalledProcessError as error:
        sys.exit(f"Error: {error.cmd[0]} failed. Put right what it reported, and run this again.")


def _leave_no_bytecode() -> None:
    """A folder of root's in a user's checkout would keep that user from deleting it."""
    sys.dont_write_bytecode = True
    if __spec__ and __spec__.cached:  # Python wrote this one before any of our code ran
        with suppress(OSError):
            os.unlink(__spec__.cached)
            os.rmdir(os.path.dirname(__spec__.cached))


if __name__ == "__main__":
    main()
