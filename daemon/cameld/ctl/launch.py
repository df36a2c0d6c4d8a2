"""Starts a browser behind a relay, in a systemd scope of its user's own.

`launch` becomes systemd-run, which becomes this module inside the scope, which starts the relay and
becomes the browser. So the browser keeps the caller's pid, terminal and exit status, and owes the
daemon nothing. The scope has a cpuset for the processes that draw. Whatever fails on the way, the
browser still starts: with no scope it is placed by affinity, and with no relay it is not paced.

Python and this package both set variables for their own use, such as a limit on BLAS threads. So
what is handed on is the environment that this process was started with, not `os.environ`.
"""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from cameld.errors import UserError
from cameld.hardware.cpuset import MAIN, MOUNT, RENDER, UNIT_PREFIX
from cameld.hardware.processes import cgroup_of
from cameld.text import printable

_COMMAND = "CAMELD_RUN_COMMAND"  # not as arguments, in which systemd-run would expand `$NAME`
_PROBE_TIMEOUT_S = 3


def launch(command: Sequence[str], daemon: Path) -> NoReturn:
    if not shutil.which(command[0]):
        raise UserError(f"cannot run {command[0]!r}: give a program on PATH, or its full path")
    manager = "--user" if os.getuid() else "--system"
    scope = ["systemd-run", manager, "--scope", "--quiet", "--collect", "-p", "Delegate=yes"]
    unit = f"--unit={UNIT_PREFIX}{secrets.token_hex(4)}.scope"
    with suppress(OSError, subprocess.SubprocessError):
        subprocess.run([*scope, "true"], check=True, capture_output=True, timeout=_PROBE_TIMEOUT_S)
        inside = [sys.executable, "-P", "-m", __name__]
        _become([*scope, unit, *inside], {_COMMAND: json.dumps([str(daemon), *command])})
    _browse(command, daemon)


def split_scope(scope: Path) -> None:
    """A cgroup that hands out a controller may hold no process, so we first move to a leaf."""
    for leaf in (MAIN, RENDER):
        (scope / leaf).mkdir()
    (scope / MAIN / "cgroup.procs").write_text(f"{os.getpid()}\n")
    (scope / "cgroup.subtree_control").write_text("+cpuset\n")


def _enter() -> NoReturn:
    scope = Path(f"/{MOUNT}{cgroup_of(os.getpid())}")
    if scope.name.startswith(UNIT_PREFIX):
        with suppress(OSError):  # cpuset is not delegated to this user, as `doctor` will say
            split_scope(scope)
    daemon, *command = json.loads(os.environ[_COMMAND])
    _browse(command, Path(daemon))


def _browse(command: Sequence[str], daemon: Path) -> NoReturn:
    variables = {}
    try:
        from cameld.relay.start import start  # slow, and not needed before the scope is entered

        variables = start(command, daemon)
    except Exception as error:  # even a fault of ours must not keep the browser from starting
        why = error if isinstance(error, UserError) else f"it failed with {error!r}"
        line = f"camelctl run: starting without the relay: {printable(why)}\n"
        with suppress(OSError):  # a launcher's standard error may lead nowhere
            os.write(2, os.fsencode(line))
    try:
        _become(command, variables)
    except OSError as error:
        sys.exit(f"camelctl run: cannot run {command[0]!r}: {error.strerror}")


def _become(command: Sequence[str], variables: Mapping[str, str]) -> NoReturn:
    settings = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    environment = dict(each.split("=", 1) for each in settings if each.find("=") > 0)
    environment.pop(_COMMAND, None)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these; exec would keep that
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(command[0], list(command), {**environment, **variables})


if __name__ == "__main__":
    _enter()
