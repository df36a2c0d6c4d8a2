"""Run this folder, in a checkout or inside a wheel, with the system's Python."""

import argparse
import os
import subprocess
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description="Install, upgrade or remove the cameld service.")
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
    sys.dont_write_bytecode = True  # or root's files would be left in a user's checkout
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


if __name__ == "__main__":
    main()
